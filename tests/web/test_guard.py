from urllib.parse import urlsplit

import pytest

from basketwatch.settings import Secret
from basketwatch.web.settings import WebSettings
from basketwatch.web.views import VIEWS
from tests.web import trade
from tests.web.reach import check_narrow_tokens
from tests.web.shop import served

TOKEN = trade.TOKENS["chain"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(ValueError, match="needs a `token`"):
        WebSettings(host=host)
    assert WebSettings(host=host, token=Secret(TOKEN)).host == host


def test_a_short_token_is_refused():
    with pytest.raises(ValueError, match="at least 16"):
        WebSettings(token=Secret(""))


def test_with_a_token_only_the_probes_and_the_empty_page_are_open():
    with served(web=trade.WITH_TOKENS) as server:
        for path in ("/api/status", "/api/alerts", "/metrics"):
            for wrong in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é"):
                assert server.ask(path, authorization=wrong)[0] == 401
            assert server.ask(path, authorization=f"Bearer {TOKEN}", host="shop.example")[0] == 200
        assert server.ask("/api/alerts/acknowledge", {"id": "x"})[0] == 401
        assert server.ask("/static/../api/status")[0] == 404
        assert [server.ask(path)[0] for path in ("/", "/static/main.js", "/healthz")] == [200] * 3


def test_with_no_token_only_loopback_names_are_answered(server):
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:8750", "[::1]", "[::1]:8750"):
        assert server.ask("/api/status", host=host)[0] == 200
    for host in ("shop.example", "127.0.0.1.shop.example:8750", "localhost:1@shop.example"):
        assert [server.ask(path, host=host)[0] for path in ("/", "/api/status")] == [403, 403]


def test_requests_from_other_sites_are_refused(server):
    assert server.ask("/api/status", origin=server.url.rstrip("/"))[0] == 200
    for origin in ("http://shop.example", "null", "http://127.0.0.1:1"):
        assert server.ask("/api/status", origin=origin)[0] == 403
    assert server.ask("/api/status", sec_fetch_site="same-site")[0] == 403
    assert server.ask("/", sec_fetch_site="cross-site")[0] == 200
    assert "frame-ancestors 'none'" in server.headers["content-security-policy"]


def test_a_port_that_is_taken_names_the_setting(server, monkeypatch):
    monkeypatch.setenv("BASKETWATCH_WEB__PORT", str(urlsplit(server.url).port))
    with pytest.raises(OSError, match=r"in use\. Change .*`web.port`"), served():
        pass


def test_each_store_needs_a_token_of_its_own_and_so_does_the_chain():
    own = {"osaka": Secret(trade.TOKENS["osaka"])}
    with pytest.raises(ValueError, match="need the chain's `token`"):
        WebSettings(store_tokens=own)
    with pytest.raises(ValueError, match="two tokens are the same"):
        WebSettings(token=Secret(TOKEN), store_tokens=own, region_tokens=own)


def test_a_stores_or_regions_token_reaches_no_other_store_on_any_route():
    with served(trade.EVENTS, web=trade.WITH_TOKENS) as server:
        alert = server.shop.raise_alert()
        check_narrow_tokens(server, alert.id)
        assert not server.shop.engine.active_alerts()[0].acknowledged
        (gap,) = server.view("gaps", "osaka")["rows"]
        assert (gap["store"], gap["peers"], gap["peer_rates"]) == ("osaka", 3, None)
        assert server.view("rejects", "osaka")["count"] == 1
        assert server.view("rejects", "west")["count"] == 0
        assert server.view("resolved-alerts", "west", store="soho")["count"] == 2


def test_a_token_of_a_store_or_region_with_no_visits_reaches_nothing():
    tokens = trade.WITH_TOKENS.replace("tokens.osaka", "tokens.kobe").replace(".west", ".north")
    with served(trade.events(trade.TRIPS[:60]), web=tokens) as server:
        for name in VIEWS:
            answer = server.view(name, "osaka", item="sku:belt")
            assert not any(store in str(answer) for store in trade.STORES)
            assert not answer.get("visits")
            assert server.ask(f"/api/views/{name}", token="west")[0] == 404
