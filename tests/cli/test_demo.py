import json
import re
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

DEMO = [sys.executable, "-m", "basketwatch", "demo"]


def test_the_demo_moves_off_a_busy_port_fills_the_dashboard_and_stops_cleanly():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*DEMO, "--port", str(port), "--duration", "120"]
        demo = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        try:
            summary = ""
            while not (live := re.search(r"Live at (\S+),", summary)):
                line = demo.stdout.readline()
                assert line, summary
                summary += line
            snapshot, alerts, conversion = (
                json.load(build_opener(ProxyHandler({})).open(f"{live[1]}api/{part}"))
                for part in ("snapshot", "alerts", "conversion")
            )
            demo.send_signal(signal.SIGTERM)
            ending = demo.communicate()[0]
        finally:
            demo.kill()
    assert f"Port {port} is not free" in summary
    assert "→ bought" in summary
    assert len(snapshot["themes"]) >= 5
    assert len(snapshot["history"]["times"]) >= 4
    assert snapshot["fittings"]["unsold"]["themes"]
    assert conversion["sizes"]
    kinds = {alert["kind"] for alert in alerts["active"]}
    assert kinds >= {"pattern_emerged", "low_conversion", "silence", "unsold_exit"}
    assert (demo.returncode, "Stopped." in ending) == (0, True)
