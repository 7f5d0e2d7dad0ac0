"""OceanBase's own engine, as its makers' pylibseekdb wheel has it: one node, in MySQL mode."""

import fcntl
import os
import re
import subprocess
from contextlib import ExitStack
from urllib.parse import quote

import pymysql

from .kinds import TOOLS, best_kind
from .server import Server

_PROGRAM = TOOLS / "oceanbase/pylibseekdb/seekdb"
# It reports to its makers, so it gets a network of its own that leads nowhere. It will not start
# unless some interface there has a hardware address.
_ISOLATE = (
    "ip link add a0 type veth peer name a1 && ip addr add 192.0.2.1/32 dev a0"
    " && ip link set a0 up && ip link set lo up"
)
_UNSHARE = ["unshare", "--map-root-user", "--net", "sh", "-c"]
_DDL = re.compile(rb"\b(CREATE|ALTER|DROP|RENAME|TRUNCATE) ", re.IGNORECASE)


class OceanBase(Server):
    """Starts when made, like a Server, but is reached only through a socket in its folder.

    It hangs for good if a connection ends just after its DDL has committed; its log then says
    "Refresh schema failed continuously". So end a client only where runs_ddl() is false, or
    where the DDL is known to be held up.
    """

    answer_timeout_s = 120

    @staticmethod
    def obstacle() -> str | None:
        """Why it cannot run here, if it cannot."""
        if not (TOOLS / "oceanbase/.ready").exists():
            return "OceanBase is not installed; `make setup` says why"
        if subprocess.run([*_UNSHARE, _ISOLATE], capture_output=True).returncode != 0:
            return "OceanBase needs a network namespace, which this system does not allow"
        return None

    def __init__(self) -> None:
        self.kind = best_kind()  # Whose client programs are used.
        self._lease = ExitStack()
        self._connection = None
        with self._making():
            (self.folder / "socket").symlink_to(self.datadir / "run/sql.sock")
            self._make_datadir()
            self.start()

    def __repr__(self) -> str:
        return f"<OceanBase in {self.folder}>"

    def _make_datadir(self) -> None:
        (self.datadir / "run").mkdir(parents=True)
        # Embedded, it opens no port, and runs for as long as someone holds this lock.
        clients = self._lease.enter_context((self.datadir / "run/seekdb.clients").open("w"))
        fcntl.flock(clients, fcntl.LOCK_SH)

    def start(self, *options: str) -> None:
        sizes = ["--parameter=memory_budget=1G", "--parameter=log_disk_size=2G"]
        command = [
            *(*_UNSHARE, f'{_ISOLATE} && exec "$@"', "sh"),
            *("setpriv", "--pdeathsig", "KILL", str(_PROGRAM), f"--base-dir={self.datadir}"),
            *("--embedded", "--nodaemon", "--log-level=ERROR", *sizes, *options),
        ]

        def probe() -> None:
            with self.connect() as connection, connection.cursor() as cursor:
                cursor.execute("CREATE DATABASE IF NOT EXISTS test")

        self._launch(command, probe, pymysql.Error, {**os.environ, "TELEMETRY_ENABLED": "false"})

    def close(self) -> None:
        super().close()
        self._lease.close()

    def runs_ddl(self) -> bool:
        # As bytes, since a statement may hold binary values.
        running = self.query("SELECT CAST(info AS BINARY) FROM information_schema.processlist")
        return any(_DDL.search(sql or b"") for (sql,) in running)

    def url(self, db: str = "", user: str = "root", password: str = "") -> str:
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"oceanbase://{login}@/{quote(db, safe='')}?socket={self.folder / 'socket'}"

    def client_command(self, program: str = "mysql") -> list[str]:
        where = [f"--socket={self.folder / 'socket'}", "--user=root"]
        return [str(self.kind.program(program)), "--no-defaults", *where]
