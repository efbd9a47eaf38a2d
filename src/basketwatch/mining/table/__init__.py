"""The closed table: one row for each closed itemset of the window at or above the floor.

A transaction that enters or leaves changes only the rows that are its subsets. In reading order:

    state         lays out the arrays, and `invariants` says what is always true of them
    update        takes one transaction in or out
    walk          finds its closed subsets, in two ways:
      candidates    from the `counters` of pairs and triples, with no transaction read
      columns       from the vertical `index`, where that leaves a doubt, for `closure` to search
    queue         looks those subsets up in the hash tables (`buckets`), and makes missing rows
    rows          changes a row, and drops one that is no longer closed
    links         remembers a transaction's rows, so that it leaves without a walk
    closed_table  owns the arrays and keeps the budgets; `allocation` grows the arrays, `review`
                  tunes them, and `rebuild` makes all the rows at once
    queries       and `results` read the table

Closure is decided by counts, never by utility.
"""
