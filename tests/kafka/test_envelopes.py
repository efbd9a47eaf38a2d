"""Items pass between the stages of a group in the order in which their input was written."""

from math import inf

from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack, structs

from basketwatch.kafka.envelopes import Cursor, Envelope, Packer, Sender, next_items

SENDERS = 3


@st.composite
def histories(draw):
    """Item n is written at time n. Each sender reads its own at its own pace, and commits."""
    owners = draw(st.lists(st.integers(0, SENDERS - 1), max_size=30))
    ahead = draw(st.sampled_from([-1000, 0, 1000]))  # record times need not be wall times
    sent = []
    for sender in range(SENDERS):
        reached = sorted(draw(st.lists(st.integers(0, len(owners)), max_size=8)))
        envelopes, start, seen = [], 0, 0
        for end in [*reached, len(owners)]:
            items = [n for n in range(start, end) if owners[n] == sender]
            seen = max(seen, end + draw(st.integers(0, 20)))
            clear = end - 1 - draw(st.integers(0, 20))
            envelopes.append(Envelope(items, [n + ahead for n in items], seen, clear))
            start = end
        sent.append([*envelopes, Envelope([], [], 100, 100)])
    return len(owners), sent


def received(sent, arrivals, restarts=False):
    """`arrivals` says whose envelope is fetched next. A restart keeps only what is checkpointed."""
    senders, fetched, items = [Sender(Cursor()) for _ in sent], [0] * len(sent), []
    rest = [n for n, envelopes in enumerate(sent) for _ in envelopes]
    for step, number in enumerate([*arrivals, *rest]):
        if restarts and step == len(arrivals):
            fetched = [
                at - len(sender.envelopes) for at, sender in zip(fetched, senders, strict=True)
            ]
            senders = [Sender(structs.replace(sender.cursor)) for sender in senders]
        if fetched[number] < len(sent[number]):
            senders[number].envelopes.append(sent[number][fetched[number]])
            fetched[number] += 1
        while run := next_items(senders):
            items += run
    return items


arrivals = st.lists(st.integers(0, SENDERS - 1), max_size=25)


@given(histories(), arrivals, st.booleans())
def test_items_come_in_the_order_of_writing(history, arrivals, restarts):
    count, sent = history
    assert received(sent, arrivals, restarts) == list(range(count))


@given(histories(), arrivals, st.randoms())
def test_with_any_stamps_the_order_does_not_depend_on_arrival(history, arrivals, random):
    count, sent = history
    for envelope in (envelope for envelopes in sent for envelope in envelopes):
        envelope.timestamps = sorted(random.randrange(4) for _ in envelope.items)
    order = received(sent, arrivals, restarts=True)
    assert order == received(sent, [])
    assert sorted(order) == list(range(count))


def test_a_silent_sender_holds_the_others_back_until_it_says_that_it_has_nothing():
    busy, silent = Sender(Cursor()), Sender(Cursor())
    busy.envelopes.append(Envelope(["receipt"], [5.0], seen=10, clear=10))
    silent.envelopes.append(Envelope([], [], seen=9, clear=9))
    assert next_items([busy, silent]) == []
    silent.envelopes.append(Envelope([], [], seen=11, clear=11))
    assert next_items([busy, silent]) == ["receipt"]


def test_a_sender_whose_stamps_run_ahead_waits_only_for_what_was_written_before():
    fast, *slow = senders = [Sender(Cursor()) for _ in range(3)]
    fast.envelopes.append(Envelope(["early"], [inf], seen=1, clear=1))
    for second in (1, 2, 3):
        for sender in slow:
            sender.envelopes.append(Envelope([second], [second], seen=second + 0.5, clear=second))
    assert [next_items(senders), next_items(senders)] == [[1, 1], ["early"]]


def test_a_large_commit_is_cut_into_envelopes_of_which_only_the_last_is_clear():
    packer = Packer(receivers=2)
    for number in range(100):
        packer.add(1, 50 - abs(50 - number), [number, bytes(10_000)])
    packed = [(to, msgpack.decode(raw, type=Envelope)) for to, raw in packer.pack(seen=8, clear=7)]

    assert packed[0] == (0, Envelope([], [], 8, 7))
    envelopes = [envelope for to, envelope in packed if to == 1]
    assert [item[0] for envelope in envelopes for item in envelope.items] == list(range(100))
    assert [envelope.clear for envelope in envelopes] == [0, 0, 0, 7]
    assert all(envelope.timestamps == sorted(envelope.timestamps) for envelope in envelopes)
    assert packer.size == 0
    assert len(packer.pack(9, 9)) == 2
