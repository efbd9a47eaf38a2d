import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from uuid import UUID

import pytest

from basketwatch.kafka.registry import RegistryUnavailableError, schema_source
from tests.events.formats.reading import reader_of, reason, settings_of
from tests.events.formats.test_avro import MAPPING, MESSAGE, ORDER, ROW, SALE

FIRST = "/schemas/ids/1"
FOUND = 200, {"schema": json.dumps(ORDER)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        answer = self.server.answers.get(self.path, self.server.otherwise)
        status, body = answer.pop(0) if isinstance(answer, list) else answer
        if status is None:
            return
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = {}, []
        server.otherwise = 404, {"error_code": 40403}
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def reader(**table):
    settings = settings_of(format="avro", mapping=MAPPING, **table)
    return reader_of(settings, schema_source(settings))


def reader_with(registry, **login):
    return reader(registry={"url": f"http://127.0.0.1:{registry.server_port}/", **login})


def test_a_schema_is_fetched_once_with_the_login(registry):
    registry.answers[FIRST] = FOUND
    read = reader_with(registry, username="a", password="b")
    assert read(MESSAGE) == read(MESSAGE) == [SALE]
    assert registry.requests == [(FIRST, "Basic YTpi")]


def test_the_login_does_not_follow_a_redirect(registry):
    registry.answers = {FIRST: (302, {}), "/moved": FOUND}
    assert reader_with(registry, username="a", password="b")(MESSAGE) == [SALE]
    assert registry.requests[1] == ("/moved", None)


def test_references_are_followed(registry):
    order = json.dumps(ORDER).replace(json.dumps(ROW), '"Row"')
    references = [{"name": "Row", "subject": "shop/row", "version": 2}]
    registry.answers = {
        FIRST: (200, {"schema": order, "references": references}),
        "/subjects/shop%2Frow/versions/2?deleted=true": (200, {"schema": json.dumps(ROW)}),
    }
    assert reader_with(registry)(MESSAGE) == [SALE]


def test_an_unknown_or_foreign_schema_rejects_the_message_until_it_is_there(registry):
    read = reader_with(registry)
    assert FIRST in reason(read(MESSAGE))
    registry.answers[FIRST] = 200, {"schema": "message Order {}", "schemaType": "PROTOBUF"}
    assert "PROTOBUF" in reason(read(MESSAGE))
    registry.answers[FIRST] = FOUND
    assert read(MESSAGE) == [SALE]


@pytest.mark.parametrize(
    "answer", [(503, {}), (401, {}), (404, "Not Found"), (200, "<html>"), (None, None)]
)
def test_an_outage_raises_so_that_the_message_is_tried_again(registry, answer):
    read, registry.answers[FIRST] = reader_with(registry, username="a", password="hunter2"), answer
    with pytest.raises(RegistryUnavailableError) as raised:
        read(MESSAGE)
    assert "hunter2" not in str(raised.value)
    registry.answers[FIRST] = FOUND
    assert read(MESSAGE) == [SALE]


SECOND, OTHER_MESSAGE = "/schemas/ids/2", b"\0\0\0\0\2" + MESSAGE[5:]
DENIED = 403, {"error_code": 40301}


@pytest.mark.parametrize("answer", [DENIED, (422, {"error_code": 42201}), (404, "Not Found")])
@pytest.mark.parametrize("other", [FIRST, "/subjects/mine/versions/latest"])
def test_a_schema_that_alone_is_refused_rejects_its_messages(registry, answer, other):
    registry.answers = {SECOND: answer, other: FOUND, "/subjects": (200, ["theirs", "mine"])}
    assert f"answers {answer[0]} for {SECOND}" in reason(reader_with(registry)(OTHER_MESSAGE))


@pytest.mark.parametrize("answer", [DENIED, (401, {"error_code": 401}), (500, {}), (404, "")])
def test_nothing_is_rejected_while_every_schema_is_refused(registry, answer, monkeypatch):
    monkeypatch.setattr("basketwatch.kafka.registry._LASTING", 0)
    read, registry.answers[FIRST] = reader_with(registry), FOUND
    assert read(MESSAGE) == [SALE]
    registry.answers, registry.otherwise = {"/subjects": (200, ["theirs"])}, answer
    with pytest.raises(RegistryUnavailableError):
        read(OTHER_MESSAGE)


def test_a_refusal_that_ends_as_the_registry_is_tested_rejects_nothing(registry):
    registry.answers = {FIRST: FOUND, SECOND: [DENIED, FOUND]}
    assert reader_with(registry)(OTHER_MESSAGE) == [SALE]


def test_a_server_error_for_one_schema_is_waited_for_until_it_has_lasted(registry, monkeypatch):
    read, registry.answers = reader_with(registry), {FIRST: FOUND, SECOND: (500, {})}
    with pytest.raises(RegistryUnavailableError):
        read(OTHER_MESSAGE)
    monkeypatch.setattr("basketwatch.kafka.registry._LASTING", 0)
    assert "answers 500" in reason(read(OTHER_MESSAGE))
    registry.answers[SECOND] = 503, {}
    with pytest.raises(RegistryUnavailableError):
        read(OTHER_MESSAGE)


def test_a_schema_is_fetched_by_the_guid_in_a_header(registry):
    guid = UUID(int=7)
    registry.answers[f"/schemas/guids/{guid}"] = FOUND
    headers = [("__value_schema_id", b"\1" + guid.bytes)]
    assert reader_with(registry)(MESSAGE[5:], None, headers) == [SALE]


def test_schemas_may_come_from_files(tmp_path):
    (tmp_path / "order.avsc").write_text(json.dumps(ORDER))
    read = reader(schemas={"1": str(tmp_path / "order.avsc")})
    assert read(MESSAGE) == [SALE]
    assert "schema 2 is not in" in reason(read(b"\0\0\0\0\2"))


@pytest.mark.parametrize("url", ["registry:8081", "https://a:b@example.com"])
def test_an_address_that_is_not_plain_http_is_refused(url):
    with pytest.raises(ValueError, match="`url`"):
        settings_of(format="avro", mapping=MAPPING, registry={"url": url})
