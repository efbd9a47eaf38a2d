"""A running `basketwatch` command.

Most of a short command's time is its imports. So a command is forked from a process that has done
them, unless it is `fresh`, for the tests that measure it.
"""

import json
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys

from tests.conftest import ROOT
from tests.daemon.broker import wait_until

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.daemon.preloaded"])


def _main(module, arguments, log, env):
    with log.open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__")


class _Forked(_forks.Process):
    """With the methods of a `subprocess.Popen`."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)


class Command:
    def __init__(self, arguments, log, module="basketwatch", env=None, fresh=False):
        self._log, env, arguments = log, {"COLUMNS": "200"} | (env or {}), [*map(str, arguments)]
        with log.open("w") as file:
            if fresh:
                command, streams = [sys.executable, "-m", module], {"stdout": file, "stderr": file}
                self.process = subprocess.Popen(
                    command + arguments, cwd=ROOT, env=os.environ | env, **streams
                )
            else:
                self.process = _Forked(target=_main, args=(module, arguments, log, env))
                self.process.start()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    def entries(self, message):
        """The log lines whose message starts so."""
        lines = [json.loads(line) for line in self.output.split("\n")[:-1]]
        return [line for line in lines if line["message"].startswith(message)]

    def wait_for(self, message):
        wait_until(lambda: message in self.output or not self.alive, repr(message), 300)
        assert message in self.output, self.output
        return self

    def wait(self, status=0):
        assert self.process.wait(1200 if os.environ.get("FAULTS") else 150) == status, self.output
        assert "Traceback" not in self.output, self.output
        return self

    def peak_memory(self):
        """Wait for a fresh command to succeed, and return the most bytes that were resident."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        self.wait()
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def stop(self):
        return self.terminate().wait()

    def terminate(self):
        """Not before it has started: until then, the signal may find no handler."""
        self.wait_for("started").process.send_signal(signal.SIGTERM)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
