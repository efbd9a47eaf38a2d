import logging
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from email.message import Message
from hashlib import blake2b
from queue import Queue

import msgspec
import pytest
from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.ledger import Change, Ledger
from basketwatch.settings import convert_value
from basketwatch.webhooks.delivery import Delivery, Webhooks
from basketwatch.webhooks.endpoint import retry_after, signed
from basketwatch.webhooks.payloads import Payload
from basketwatch.webhooks.settings import WebhookSettings
from tests.webhooks.endpoint import receiving

# The example that the libraries of Standard Webhooks are tested with.
SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


def alert(id="a1", kind="silence", store="ginza", state="firing", message="It stopped."):
    time = datetime(2026, 3, 2, tzinfo=UTC)
    fields = {"time": time, "items": [], "tried": [], "figures": {}}
    return Alert(id=id, kind=kind, store=store, state=state, message=message, **fields)


def settings(**fields):
    return msgspec.convert(fields, WebhookSettings, dec_hook=convert_value)


class Daemon:
    """Makes checkpoints as the daemon's loop does, into the dict `rows`."""

    def __init__(self, hooks, rows):
        self.rows, self.webhooks = rows, Webhooks(hooks)
        self.ledger = Ledger([Change(*key, value) for key, value in rows.items()])
        self.delivery = Delivery(self.webhooks, self.ledger)

    @property
    def tally(self):
        return self.webhooks.tally()

    def send(self, alerts=(), **how):
        for *key, value in self.ledger.changes() + self.delivery.checkpoint(alerts, **how):
            self.rows[tuple(key)] = value
            if value is None:
                del self.rows[tuple(key)]
        self.delivery.committed()

    def run_until_posted(self, endpoint, count):
        deadline = time.monotonic() + 30
        while endpoint.posts.qsize() < count and time.monotonic() < deadline:
            if self.delivery.news:
                self.send()
            time.sleep(0.005)
        return [endpoint.posts.get_nowait() for _ in range(count)]


@contextmanager
def running(hooks, rows=None, *, killed=False):
    daemon = Daemon(hooks, {} if rows is None else rows)
    with daemon.delivery:
        yield daemon
        if not killed:
            daemon.send(last=True)
            daemon.delivery.drain()
            daemon.send()


@pytest.fixture
def endpoint():
    with receiving() as server:
        server.hook = lambda path="/s3cret", **fields: settings(url=server.url + path, **fields)
        yield server


@pytest.fixture
def log(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("basketwatch"), "propagate", True)
    return caplog


def test_an_alert_is_retried_under_one_key_and_resolved_under_another(endpoint, log):
    endpoint.statuses += [503, 429]
    with running([endpoint.hook(headers={"Authorization": "Bearer t"})]) as daemon:
        daemon.send([alert(), alert(state="resolved")])
        posts = [endpoint.next() for _ in range(4)]
    assert [headers["Idempotency-Key"] for _, headers, *_ in posts] == ["a1"] * 3 + ["a1-resolved"]
    assert posts[0][1]["Authorization"] == "Bearer t"
    assert msgspec.convert(posts[0][2], Alert) == alert()
    assert daemon.tally == {"delivered": 2, "held": 0, "failed": 0}
    assert [record.figures["problem"] for record in log.records] == ["HTTP 429"]


def test_slack_gets_names_as_text(endpoint):
    with running([endpoint.hook(format="slack")]) as daemon:
        daemon.send([alert(message="<!channel> & *Tee* left.")])
        body = endpoint.next()[2]
    assert (body["text"], body["mrkdwn"]) == ("Silence: &lt;!channel&gt; &amp; *Tee* left.", False)
    assert body["blocks"][0]["text"]["type"] == "plain_text"


def test_alerts_are_routed_by_store_kind_and_state(endpoint):
    hook = endpoint.hook(stores=["ginza"], kinds=["watch"], resolved=False)
    others = [alert(), alert(kind="watch", store="umeda"), alert(kind="watch", state="resolved")]
    others.append(structs.replace(alert(kind="watch"), figures={"promotion": "Denim week"}))
    with running([hook]) as daemon:
        daemon.send([*others, alert("wanted", "watch")])
        assert endpoint.next()[2]["id"] == "wanted"
    assert endpoint.posts.empty()


@pytest.mark.parametrize("per", ["1s", "1h"])
def test_what_the_cap_holds_back_is_summed_up_in_time_or_on_closing(endpoint, per):
    with running([endpoint.hook(limit=2, per=per)]) as daemon:
        daemon.send([*(alert(str(n)) for n in range(9)), alert(state="resolved")])
        posts = daemon.run_until_posted(endpoint, 3 if per == "1s" else 2)
    summary = (posts[2] if per == "1s" else endpoint.next())[2]
    assert summary["message"] == (
        "8 more alerts not sent one by one: 7 silence, 1 resolved. Most were at ginza (7)."
    )
    assert daemon.tally == {"delivered": 2, "held": 8, "failed": 0}


def test_an_endpoint_that_hangs_holds_up_neither_the_sender_nor_another_webhook(endpoint):
    with running([endpoint.hook("/stuck", timeout="1m"), endpoint.hook("/well")]) as daemon:
        daemon.send([alert("1"), alert("2")])
        assert [endpoint.next()[0] for _ in range(2)] == ["/well", "/well"]
        endpoint.released.set()


@pytest.mark.parametrize("killed", [False, True])
def test_posts_and_a_summary_that_wait_are_sent_in_order_by_the_next_start(endpoint, killed):
    alerts, rows = [alert("b"), alert("a"), alert("b", state="resolved"), alert("c")], {}
    with running([endpoint.hook(limit=3)], rows, killed=killed) as daemon:
        endpoint.status = 503
        daemon.send(alerts)
        endpoint.next()
    daemon.delivery.drain()
    endpoint.status, endpoint.posts = 200, Queue()

    with running([endpoint.hook("/other", kinds=[]), endpoint.hook()], rows):
        pass
    *posts, summary = endpoint.taken()
    assert [post.headers["Idempotency-Key"] for post in posts] == ["b", "a", "b-resolved"]
    assert (summary.body["held"], rows) == (1, {})


def test_a_summary_that_is_repeated_after_a_kill_has_the_same_key_and_counts(endpoint):
    hooks, rows = [endpoint.hook(limit=1, per="1h")], {}
    with running(hooks, rows, killed=True) as daemon:
        daemon.send([alert("a"), alert("b")], last=True)
        _, first = endpoint.next(), endpoint.next()
    with running(hooks, rows) as daemon:
        daemon.send([alert("c"), alert("d"), alert("e")])
        _, again, _ = daemon.run_until_posted(endpoint, 3)
    assert (again.body, again.body["held"], endpoint.next().body["held"]) == (first.body, 1, 2)


def test_nothing_is_posted_of_a_checkpoint_that_is_never_committed(endpoint):
    with running([endpoint.hook(limit=1)], killed=True) as daemon:
        daemon.delivery.checkpoint([alert("a"), alert("b")], last=True)
        daemon.delivery.drain()
    assert endpoint.posts.empty()


def test_what_waits_for_one_address_never_goes_to_another(endpoint):
    Daemon([endpoint.hook("/old")], rows := {}).send([alert("old")])
    with running([endpoint.hook("/new")], rows) as daemon:
        daemon.send([alert("new")])
    assert [post.body["id"] for post in endpoint.taken()] == ["new"]


def test_what_the_first_release_left_in_its_files_and_its_outbox_is_posted_once(endpoint, tmp_path):
    hook, rows, spool = endpoint.hook(limit=1), {}, tmp_path / "webhooks"
    folder = spool / f"0-{blake2b(hook.url.value.encode(), digest_size=8).hexdigest()}"
    folder.mkdir(parents=True)
    for number, id in enumerate("ba"):
        (folder / id).write_bytes(msgspec.json.encode((number, alert(id))))
    (folder / "c").write_text("[2")
    for _ in range(2):
        with running([hook], rows) as daemon:
            daemon.delivery.inherit(spool, [alert("a"), alert("c")])
    assert [post.body["id"] for post in endpoint.taken()] == ["b", "a", "c"]
    assert not spool.exists()


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ("120", 120),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("9" * 400, 86400),
        *((nonsense, 0) for nonsense in ("", "soon", "-5", "Sun, 06 Nov 99999 08:49:37 GMT")),
    ],
)
def test_retry_after_is_read_in_each_form_by_the_clock_of_the_response(asked, seconds):
    headers = Message()
    headers["Retry-After"], headers["Date"] = asked, "Sun, 06 Nov 1994 08:49:00 GMT"
    assert retry_after(headers) == seconds


@pytest.mark.parametrize("asked", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_retry_after_holds_back_the_later_posts_too_and_loses_none(endpoint, asked):
    endpoint.statuses, endpoint.headers, rows = [429], {"Retry-After": asked}, {}
    with running([endpoint.hook()], rows) as daemon:
        daemon.send([alert("a"), alert("b")])
        while daemon.tally["failed"] < 2 and not endpoint.taken():
            time.sleep(0.005)
    assert endpoint.taken() == []
    with running([endpoint.hook()], rows):
        pass
    assert [post.body["held"] for post in endpoint.taken()] == [2]


def test_a_signature_is_that_of_the_standards_example():
    keys = settings(url="https://example.com/", secret=SECRET).signing_keys
    payload = Payload("msg_p5jXN8AQM9LWM0D4loKWxJek", b'{"test": 2432232314}')
    signature = signed(payload, keys, 1614265330)["webhook-signature"]
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_each_post_is_signed_with_each_secret_as_it_is_sent(endpoint):
    hook = endpoint.hook(secret=f"{SECRET} whsec_{'A' * 43}=")
    with running([hook]) as daemon:
        daemon.send([alert(message="Café")])
    _, headers, _, raw, _ = endpoint.next()
    timestamp = int(headers["webhook-timestamp"])
    assert abs(timestamp - time.time()) < 60
    expected = signed(Payload("a1", raw), hook.signing_keys, timestamp)
    assert {name: headers[name] for name in expected} == expected
    assert len(set(headers["webhook-signature"].split())) == 2


def test_teams_gets_an_adaptive_card_with_names_as_text(endpoint):
    message = "[Tee](https://example.com) left."
    with running([endpoint.hook(format="teams")]) as daemon:
        daemon.send([alert(message=message)])
    body = endpoint.next().body
    (attachment,) = body["attachments"]
    assert body["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    title, text = attachment["content"]["body"]
    assert title["text"] == "Silence"
    assert text == {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": message}]}


def test_a_summary_that_is_given_up_is_posted_again(endpoint):
    endpoint.statuses += [404, 404]
    with running([endpoint.hook(per="10ms")]) as daemon:
        daemon.send([alert()])
        _, refused, taken = (post.body for post in daemon.run_until_posted(endpoint, 3))
    assert (taken, taken["held"]) == (refused, 1)


@pytest.mark.parametrize("status", [302, 404])
def test_a_refusal_is_not_retried_or_followed_and_no_secret_is_logged(endpoint, log, status):
    endpoint.statuses.append(status)
    with running([endpoint.hook(headers={"X-Key": "s3cret"}, per="10ms")]) as daemon:
        daemon.send([alert()])
        assert [post.body["kind"] for post in daemon.run_until_posted(endpoint, 2)] == [
            "silence",
            "summary",
        ]
    assert f"HTTP {status}" in log.records[0].figures["problem"]
    assert "s3cret" not in repr([vars(record) for record in log.records])
    assert daemon.tally == {"delivered": 0, "held": 0, "failed": 1}


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "file:///s3cret"},
        {"url": "https://example.com/s3cret path"},
        {"url": "https://user:s3cret@example.com/"},
        {"url": "https://example.com:s3cret/"},
        {"url": "https://example.com/", "headers": {"X-Key": "s3cret\r\nHost: a"}},
        {"url": "https://example.com/s3cret", "kinds": ["theft"]},
        {"url": "https://example.com/", "secret": "s3cret"},
        {"url": "https://example.com/", "secret": ""},
    ],
)
def test_bad_settings_are_refused_without_quoting_the_secret(fields):
    with pytest.raises(ValueError, match=r"url|header|kinds|secret") as error:
        settings(**fields)
    assert "s3cret" not in str(error.value)


def test_of_the_alerts_of_a_backlog_only_those_that_still_fire_are_posted_even_after_a_kill():
    now = msgspec.structs.replace(alert("now"), time=datetime.now(UTC))
    with receiving() as endpoint:
        hooks, rows = [settings(url=endpoint.url)], {}
        with running(hooks, rows) as daemon:
            daemon.send([alert("before")])
        with running(hooks, rows, killed=True) as daemon:
            daemon.send([alert("over"), alert("still"), alert("last")], behind=True)
        with running(hooks, rows) as daemon:
            ended = [alert(id, state="resolved") for id in ("over", "before", "last", "brief")]
            daemon.send([*ended[:2], now], behind=True)
            daemon.send([alert("brief"), *ended[2:]])
            posts = daemon.run_until_posted(endpoint, 4)
        assert endpoint.posts.empty()
    assert [(post.body["id"], post.body["state"]) for post in posts] == [
        ("before", "firing"),
        ("before", "resolved"),
        ("now", "firing"),
        ("still", "firing"),
    ]
    assert not rows
