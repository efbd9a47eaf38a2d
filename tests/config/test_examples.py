"""The files under config/, each by whatever can run it here."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from basketwatch import config
from basketwatch.cli import app
from basketwatch.webhooks.delivery import Webhooks
from tests.conftest import ROOT
from tests.web.shop import served

CONFIG = ROOT / "config"


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"`{name}` was not found")
    result = subprocess.run([name, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_guides_sample_messages_give_the_alert_that_it_quotes(tmp_path, monkeypatch):
    guide = (ROOT / "docs" / "first-alert.md").read_text()
    monkeypatch.chdir(tmp_path)
    tool("sh", "-ec", re.search(r"```sh\n(.*?)```", guide, re.S)[1])
    options = ["--config", str(CONFIG / "impinj-shopify.toml"), "--out", "results"]
    files = [path.name for path in tmp_path.iterdir()]
    assert CliRunner().invoke(app, ["replay", *files, *options]).exit_code == 0
    alert = json.loads(Path("results", "alerts.jsonl").read_text())
    assert alert["message"] == " ".join(re.findall("(?m)^> (.*)", guide))


def test_the_guide_maps_shopify_as_its_own_example_does():
    guides = config.load(CONFIG / "impinj-shopify.toml").inputs[1].mapping
    assert replace(guides, stores={}) == config.load(CONFIG / "shopify.toml").inputs[0].mapping


@pytest.mark.parametrize("name", ["basketwatch.service", "Dockerfile", "compose.yaml"])
def test_the_variables_that_are_set_name_keys_of_the_config(name, monkeypatch):
    found = re.findall(r"(BASKETWATCH_\w+)(?:=|: )(\S+)", (CONFIG / name).read_text())
    for variable, value in found:
        monkeypatch.setenv(variable, value)
    assert config.load(None) != config.Config()


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "basketwatch.service"
    text = (CONFIG / unit.name).read_text()
    unit.write_text(text.replace("/opt/basketwatch/bin", str(Path(sys.executable).parent)))
    assert unit.name not in tool("systemd-analyze", "verify", unit)


def test_the_rules_name_only_metrics_and_outcomes_that_are_served():
    rules = (CONFIG / "prometheus-rules.yml").read_text()
    with (
        socket.create_server(("127.0.0.1", 0)) as unused,
        served(more=f'[[webhooks]]\nurl = "http://127.0.0.1:{unused.getsockname()[1]}"') as server,
    ):
        server.services.monitor.webhooks = Webhooks(server.shop.config.webhooks).tally
        server.shop.visit("ginza", ["belt"], ["belt"])
        families = list(text_string_to_metric_families(server.ask("/metrics")[1].decode()))
    samples = {(s.name, s.labels.get("outcome", "")) for one in families for s in one.samples}
    named = set(re.findall(r'\b(basketwatch_\w+)(?:\{outcome="(\w+)")?', rules))
    assert len(named) > 8
    assert named - samples - {(name, "") for name, _ in samples} == set()


def test_each_rule_fires_on_its_fault_alone():
    tool("promtool", "test", "rules", Path(__file__).with_name("prometheus-rules.test.yml"))
