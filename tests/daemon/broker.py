"""Real Kafka brokers, run by `scripts/broker` on free ports."""

import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from tests.conftest import ROOT


def free_ports(count):
    """The first of a row, below those that the system hands out while a broker is down."""
    while True:
        first = 20_000 + secrets.randbelow(10_000)
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + count):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def wait_until(condition, what, seconds=120, every=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(every)
    return result


def settle(broker):
    """Wait until what has been committed can be read. Kafka confirms a commit before that."""

    def settled():
        with suppress(KafkaError), broker.admin() as admin:
            ending = admin.list_transactions(state_filters=["PrepareCommit", "PrepareAbort"])
            return not any(ending.values())

    wait_until(settled, "the markers of transactions to be written", every=0.01)


class Node:
    """One broker's process."""

    def __init__(self, data, log, port, options):
        self.data, self.log, self.port, self.options = data, log, port, options
        self.address, self.process = f"127.0.0.1:{port}", None

    def launch(self):
        command = [sys.executable, ROOT / "scripts" / "broker", "--data", self.data]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, self.options)], stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        wait_until(self.answers, "the broker to start", 300)

    def stop(self):
        """Cleanly: it hands over what it leads first."""
        self.process.terminate()
        self.process.wait(120)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            with self.admin() as admin:
                admin.list_group_offsets("any")  # A new cluster makes its groups' topic now.
        except (OSError, KafkaError):
            return False
        return True


class Broker(Node):
    """A cluster of one, with a managed cluster's limits, and ACLs on its secure port."""

    def __init__(self, folder):
        port = free_ports(2)
        self.secure_port = port + 1
        options = ["--port", port, "--secure-port", self.secure_port, "--acls", "--managed"]
        super().__init__(folder / "data", folder / "broker.log", port, options)

    def thaw(self):
        """A long freeze ends its session with its own controller, and it takes no new topic."""

        def takes_topics():
            with suppress(KafkaError), self.admin() as admin:
                return admin.create_topics({"any": {"num_partitions": 1}}, validate_only=True)

        super().thaw()
        wait_until(takes_topics, "the broker to recover")


class Brokers:
    """A cluster of three, which keeps three copies of everything and needs two."""

    def __init__(self, folder):
        self.data, port = folder / "data", free_ports(6)
        options = ["--port", port, "--brokers", 3, "--node"]
        self.nodes = {
            n: Node(self.data, folder / f"broker-{n}.log", port + n - 1, [*options, n])
            for n in (1, 2, 3)
        }
        self.address = ",".join(node.address for node in self.nodes.values())

    def start(self):
        for node in self.nodes.values():
            node.launch()
        self.wait_until_whole()

    def kill(self):
        for node in self.nodes.values():
            node.kill()

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address.split(","))

    def wait_until_whole(self):
        """Until each broker says that every partition has all of its copies in sync."""

        def whole(node):
            with suppress(KafkaError), node.admin() as admin:
                partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
                return all(len(partition["isr_nodes"]) == 3 for partition in partitions)

        for node in self.nodes.values():
            wait_until(node.answers, "a broker to start", 300)
            wait_until(lambda node=node: whole(node), "the copies to catch up", 300, every=0.3)

    def restart_in_turn(self):
        for node in self.nodes.values():
            node.stop()
            node.launch()
            self.wait_until_whole()
