"""One throwaway Kafka broker on loopback, which is its own controller."""

import socket
import struct
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .java import QUICK, Java
from .throwaway import HOST, Throwaway, free_port
from .waiting import wait_until

JAVA = Java("kafka")
_SETTINGS = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL
inter.broker.listener.name=PLAINTEXT
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=2500
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=262144
num.network.threads=2
num.io.threads=2
"""


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: str  # As kcat prints them: name=value,name=value.


def _text(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


class Kafka(Throwaway):
    """`settings`, such as "num.partitions=3", come after the defaults and so override them."""

    def __init__(
        self, *settings: str, flags: Sequence[str] = QUICK, listeners: Sequence[str] = ()
    ) -> None:
        self.port, controller_port = free_port(), free_port()
        self.address = f"{HOST}:{self.port}"
        self._flags = [*flags, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        with self._making():
            self._config = self.folder / "server.properties"
            usual = [f"PLAINTEXT://{self.address}", f"CONTROLLER://{HOST}:{controller_port}"]
            own = [
                f"listeners={','.join([*usual, *listeners])}",
                f"controller.quorum.voters=1@{HOST}:{controller_port}",
                f"log.dirs={self.folder / 'data'}",
            ]
            self._config.write_text("\n".join([_SETTINGS, *own, *settings, ""]))
            cluster = f"dbweir-test-{self.port}-0000A"
            JAVA.run("kafka.tools.StorageTool", "format", "-t", cluster, "-c", self._config)
            self.start()

    def __repr__(self) -> str:
        return f"<Kafka on port {self.port}>"

    def start(self) -> None:
        """Starts a stopped broker on the same port and data."""
        command = JAVA.command("kafka.Kafka", self._config, flags=self._flags)
        none, one = struct.pack(">i", 0), struct.pack(">i", 1)
        self._launch(command, lambda: self._ask(3, 1, none)[:4] == one, OSError)

    def url(self, prefix: str) -> str:
        return f"kafka://{self.address}/{prefix}"

    def _ask(self, api: int, version: int, body: bytes) -> bytes:
        """One request of Kafka's protocol, for what kcat cannot do and Java takes seconds over."""
        request = struct.pack(">hhi", api, version, 1) + _text("testbed") + body
        with socket.create_connection((HOST, self.port), timeout=60) as link:
            link.sendall(struct.pack(">i", len(request)) + request)
            with link.makefile("rb") as reply:
                return reply.read(int.from_bytes(reply.read(4), "big"))[4:]

    def create(self, topic: str, partitions: int = 1, *settings: str) -> None:
        """Makes a topic, with settings such as "cleanup.policy=compact"."""
        body = struct.pack(">i", 1) + _text(topic)
        body += struct.pack(">ihii", partitions, 1, 0, len(settings))
        body += b"".join(_text(part) for setting in settings for part in setting.split("=", 1))
        reply = self._ask(19, 2, body + struct.pack(">i?", 60000, False))
        outcome = reply[8 + len(_text(topic)) :]
        if outcome[:2] != b"\0\0":
            raise RuntimeError(f"{self} did not create {topic}: {outcome!r}")
        wait_until(lambda: topic in self.topics(), f"topic {topic}")

    def delete(self, topic: str) -> None:
        reply = self._ask(20, 1, struct.pack(">i", 1) + _text(topic) + struct.pack(">i", 60000))
        if reply[-2:] != b"\0\0":
            raise RuntimeError(f"{self} did not delete {topic}: {reply!r}")
        wait_until(lambda: topic not in self.topics(), f"topic {topic} to go")

    def kcat(self, *args: str, stdin: bytes = b"") -> bytes:
        command = ["kcat", "-q", "-m", "60", "-b", self.address, *args]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=300)
        if done.returncode != 0:
            raise RuntimeError(f"{self}: {done.stderr.decode(errors='replace')[-2000:]}")
        return done.stdout

    def topics(self) -> dict[str, int]:
        """The number of partitions of each."""
        lines = (line.split() for line in self.kcat("-L").decode().splitlines())
        return {words[1].strip('"'): int(words[3]) for words in lines if words[0] == "topic"}

    def read(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """All that a topic has by now, in order within each partition."""
        layout = "%p %o %K %S\\n%k%s%h\\n"
        options = ["-X", f"isolation.level={isolation}", "-X", "fetch.wait.max.ms=10"]
        data = self.kcat("-C", "-e", "-o", "beginning", "-t", topic, "-f", layout, *options)
        messages, at = [], 0
        while at < len(data):
            end = data.index(b"\n", at)
            partition, offset, *sizes = map(int, data[at:end].split())
            at = end + 1
            parts: list[bytes | None] = []
            for size in sizes:
                parts.append(data[at : at + size] if size >= 0 else None)
                at += max(size, 0)
            end = data.index(b"\n", at)
            headers = data[at:end].decode(errors="replace")
            messages.append(Message(topic, partition, offset, parts[0], parts[1], headers))
            at = end + 1
        return messages

    def write(
        self, topic: str, messages: Iterable[tuple[bytes, bytes]], partition: int | None = None
    ) -> None:
        """Sends keys and values of one line each, where Java's client would; empty means null."""
        lines = b"".join(key + b"\x1f" + value + b"\n" for key, value in messages)
        where = ["-X", "partitioner=murmur2"] if partition is None else ["-p", str(partition)]
        self.kcat("-P", "-Z", "-K", "\x1f", "-t", topic, *where, stdin=lines)
