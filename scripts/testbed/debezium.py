"""The real Debezium MySQL connector, in its embedded engine and with Kafka Connect's converter."""

import itertools
import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .java import QUICK, Java
from .server import Server
from .throwaway import HOST

JAVA = Java("debezium")
_PROGRAM = Path(__file__).parent / "java/RunDebezium.java"
_reader_ids = itertools.count(70000)


class Delivery(NamedTuple):
    messages: int
    seconds: float  # From the first message to the last.


def connector(server: Server, prefix: str, state: Path) -> dict[str, str]:
    """The least configuration. Its offset and its schema history are files in `state`."""
    state.mkdir(exist_ok=True)
    return {
        "name": "peer",
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.hostname": HOST,
        "database.port": str(server.port),
        "database.user": "root",
        "database.password": "",
        "database.server.id": str(next(_reader_ids)),
        "database.ssl.mode": "disabled",
        "topic.prefix": prefix,
        "offset.storage.file.filename": str(state / "offsets.dat"),
        "offset.flush.interval.ms": "0",
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": str(state / "history.json"),
        "poll.interval.ms": "10",
    }


class Debezium:
    """One Java process, which runs connectors one after another. Use it in a `with`."""

    def __init__(self, log: Path, flags: Sequence[str] = QUICK) -> None:
        self._log = log
        flags = [*flags, "-Duser.timezone=UTC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        with log.open("wb") as errors:
            self.process = subprocess.Popen(
                JAVA.command(_PROGRAM, flags=flags),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def __enter__(self) -> "Debezium":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.communicate()

    def run(self, config: Mapping[str, str], **own: object) -> Delivery:
        """Runs a connector to its end. `own` are the run.* keys of RunDebezium.java."""
        assert self.process.stdin and self.process.stdout
        whole = {**config, **{f"run.{key}": str(value) for key, value in own.items()}}
        print(json.dumps(whole), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer[:1].isdigit():
            raise RuntimeError(f"Debezium {answer}\n{self._log.read_text()[-3000:]}")
        count, seconds = answer.split()
        return Delivery(int(count), float(seconds))

    def messages(self, config: Mapping[str, str], **own: object) -> list[dict[str, Any]]:
        """The same, giving the topic, key, value and headers of each message."""
        lines = self._log.with_suffix(".lines")
        self.run(config, lines=lines, **own)
        return [json.loads(line) for line in lines.read_bytes().splitlines()]
