"""The closed table: one row for each closed itemset of the window at or above the floor.

A transaction that enters or leaves changes only the rows that are its subsets. For each one,
`update` has `walk` find those subsets, `queue` look them up, and `rows` change them. The walk makes
`candidates` from the `counters`, and reads `columns` of the vertical `index` where those leave
doubt. `state` lays out the arrays, `allocation` grows them, `review` tunes them, and `closed_table`
owns them and keeps the budgets, with `rebuild` to bring the floor down. `queries` and `results`
read them.
"""
