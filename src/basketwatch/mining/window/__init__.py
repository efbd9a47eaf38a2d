"""The sliding window: which transactions are in it, and which leave next.

Each transaction has a slot, which is a small number. The window stores the transaction there, and
writes a journal in which `slot` enters and `~slot` leaves. The closed table follows that journal.
A slot that has left keeps its data until the journal is cleared. In reading order:

    state     lays out the arrays
    slide     is the kernel that stores, retracts and expires transactions
    order     keeps the slots in a heap, the earliest first
    window    owns the arrays, and makes them longer
    reading   copies transactions out again
"""
