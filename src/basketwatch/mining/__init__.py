"""The sliding window, its closed table and the pattern miners. None knows of stores or events.

    miner      `Miner`: a `window` of transactions, and the closed `table` that follows it
    batch      `mine`: pattern `growth` over `baskets`, which come from lists or from `frames`
    ranking    orders patterns by interest, and `summary` groups them
    drift      finds the pairs that surge
    uncertain  mines measurements that are intervals

`compiled` says what kernels and steps are. Read it before any of those.
"""
