"""Tries every route that the server has with a store's token and a region's."""

from itertools import product
from unittest.mock import MagicMock, patch

from basketwatch.web import routes
from basketwatch.web.views import VIEWS
from tests.web import trade

OPEN = {"/", "/static", "/healthz", "/readyz"}
NARROWED = {"/api/state", "/api/choices", "/api/products", "/api/alerts"}
ANSWERS = {"/api/alerts/acknowledge": {}, "/api/alerts/snooze": {"seconds": 60}}
OWN = {"osaka": ["osaka"], "west": ["harbour", "soho"]}


def every_path():
    with patch.object(routes, "Dashboard"), patch.object(routes.metrics, "registry"):
        return {route.path for route in routes.application(MagicMock(), MagicMock()).routes}


def check_narrow_tokens(server, alert_at_ginza):
    """A route that is added later must refuse them, until it is listed here."""
    for token, own in OWN.items():
        for path in every_path() - OPEN - NARROWED - ANSWERS.keys() - {"/api/views/{name}"}:
            assert server.ask(path, token=token)[0] == 403, path
        for path, body in ANSWERS.items():
            assert server.ask(path, body | {"id": alert_at_ginza}, token)[0] == 404

        store = {"today": own[0], "rooms": own[0]}
        views = [f"/api/views/{name}?item=sku:belt&store={store.get(name, '')}" for name in VIEWS]
        for path in [*views, *(NARROWED - {"/api/products"}), "/api/products?text=belt"]:
            status, answer = server.ask(path, token=token)
            assert status == 200, (path, answer)
            others = [name for name in trade.STORES if name not in own and name in str(answer)]
            assert not others, path
            assert "spoon" not in str(answer), "only ginza sells those"
        assert server.ask("/api/state", token=token)[1].keys() == {"access", "freshness"}
        assert server.view("totals", token)["visits"] == len(trade.counted(own))

        for name, place in product(VIEWS, ("store=ginza", "region=east", "scope=all", "store=x")):
            assert server.ask(f"/api/views/{name}?{place}", token=token)[0] == 403
