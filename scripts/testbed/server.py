"""One throwaway server: a temporary folder, a free loopback port and a root with no password."""

import itertools
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pymysql
from pymysql.constants import FIELD_TYPE

from .kinds import Kind
from .throwaway import HOST, Throwaway, free_port
from .waiting import wait_until

Row = tuple[Any, ...]

# Integers arrive as int. All else stays as the server printed it, so that nothing is rounded.
_INTEGERS = (
    FIELD_TYPE.TINY,
    FIELD_TYPE.SHORT,
    FIELD_TYPE.INT24,
    FIELD_TYPE.LONG,
    FIELD_TYPE.LONGLONG,
    FIELD_TYPE.YEAR,
)
_CONVERSIONS: dict[Any, Any] = dict(pymysql.converters.encoders)
_CONVERSIONS.update(dict.fromkeys(_INTEGERS, int))
_server_ids = itertools.count(1)


class Position(NamedTuple):
    """A place in the binary log, printed as --from takes it."""

    file: str
    offset: int

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}"


def ident(*parts: str) -> str:
    """A quoted SQL name: ident("a", "b") is `a`.`b`."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


class Server(Throwaway):
    """`options` come after the defaults and so override them. `init_options` are those that must
    also be given when the data directory is made, such as --lower-case-table-names.
    """

    answer_timeout_s: float | None = None

    def __init__(self, kind: Kind | str, *options: str, init_options: Sequence[str] = ()) -> None:
        self.kind = Kind(kind) if isinstance(kind, str) else kind
        self.port = free_port()
        self.server_id = next(_server_ids)
        self._init_options, self._options = init_options, [*init_options, *options]
        self._connection: pymysql.Connection[Any] | None = None
        with self._making():
            self._make_datadir()
            self.start()

    def __repr__(self) -> str:
        return f"<{self.kind} on port {self.port}>"

    def _make_datadir(self) -> None:
        shutil.copytree(self.kind.template(self._init_options), self.datadir)

    def start(self, *options: str) -> None:
        """Starts a stopped server on the same port and data; `options` last for this run."""
        gtid = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"] if self.kind.is_mysql() else []
        command = [
            *("setpriv", "--pdeathsig", "KILL", str(self.kind.program("mysqld"))),
            *self.kind.base_options(self.datadir),
            f"--socket={self.folder / 'socket'}",
            f"--pid-file={self.folder / 'pid'}",
            f"--tmpdir={self.folder}",
            f"--secure-file-priv={self.folder}",
            f"--bind-address={HOST}",
            f"--port={self.port}",
            f"--server-id={self.server_id}",
            "--log-bin=binlog",
            "--binlog-format=ROW",
            "--sync-binlog=0",
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_general_ci",
            *gtid,
            *self._options,
            *options,
        ]
        self._launch(command, lambda: self.connect().close(), pymysql.OperationalError)

    def _disconnect(self) -> None:
        if self._connection is not None and self._connection.open:
            self._connection.close()
        self._connection = None

    def restart(self, *options: str) -> None:
        self.stop()
        self.start(*options)

    def renew(self) -> None:
        """Starts again with no data, at the same address."""
        self.kill()
        shutil.rmtree(self.datadir)
        self._make_datadir()
        self.start()

    def url(self, db: str = "", user: str = "root", password: str = "") -> str:
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"mysql://{login}@{HOST}:{self.port}" + (f"/{quote(db, safe='')}" if db else "")

    def connect(self, db: str | None = None) -> "pymysql.Connection[Any]":
        """A new root connection, in autocommit mode and in UTC."""
        return pymysql.connect(
            unix_socket=str(self.folder / "socket"),
            user="root",
            database=db,
            charset="utf8mb4",
            autocommit=True,
            conv=_CONVERSIONS,
            ssl_disabled=True,
            init_command="SET time_zone = '+00:00'",
            max_allowed_packet=1 << 30,
            read_timeout=self.answer_timeout_s,
        )

    def query(self, sql: str, *args: object) -> list[Row]:
        """Runs one statement, with `args` for its %s, on a connection that one thread keeps."""
        if self._connection is None:
            self._connection = self.connect()
        with self._connection.cursor() as cursor:
            cursor.execute(sql, args or None)
            return list(cursor.fetchall())

    def value(self, sql: str, *args: object) -> Any:
        """The first field of the first row."""
        return self.query(sql, *args)[0][0]

    def client_command(self, program: str = "mysql") -> list[str]:
        """The start of a command line that points mysql, mysqldump or mysqlbinlog here."""
        where = ["--protocol=tcp", f"--host={HOST}", f"--port={self.port}", "--user=root"]
        return [str(self.kind.program(program)), "--no-defaults", *where]

    def script(self, sql: str | bytes | Path, db: str = "") -> None:
        """Runs statements on one new connection of the real client, with comments kept."""
        if isinstance(sql, Path):
            sql = sql.read_bytes()
        command = [*self.client_command(), "--comments", "--default-character-set=utf8mb4"]
        done = subprocess.run(
            [*command, "--max-allowed-packet=1G", *([f"--database={db}"] if db else [])],
            input=sql.encode() if isinstance(sql, str) else sql,
            capture_output=True,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{self}: {done.stderr.decode(errors='replace')[-2000:]}")

    def position(self) -> Position:
        """The present end of the binary log."""
        what = "BINARY LOG" if self.kind.is_mysql("8.4") else "MASTER"
        file, offset, *_ = self.query(f"SHOW {what} STATUS")[0]
        return Position(file, offset)

    def gtid_set(self) -> str:
        """All that the server has logged, as `--from gtid:` takes it."""
        variable = "gtid_binlog_pos" if self.kind.is_mariadb else "gtid_executed"
        return str(self.value(f"SELECT @@GLOBAL.{variable}")).replace("\n", "")

    def rotate(self) -> Path:
        """Closes the present log file and returns its path."""
        closed = self.datadir / self.position().file
        self.query("FLUSH BINARY LOGS")
        return closed

    def purge_logs(self) -> None:
        """Deletes all that has been logged so far."""
        self.rotate()

        # A server keeps a file for as long as a reader or its own crash recovery may need it.
        def purged() -> bool:
            self.query("PURGE BINARY LOGS TO %s", self.position().file)
            return len(self.query("SHOW BINARY LOGS")) == 1

        wait_until(purged, f"{self} to purge its logs")

    def tables(self, db: str) -> list[str]:
        rows = self.query(
            "SELECT table_name FROM information_schema.tables"
            " WHERE table_schema = %s AND table_type <> 'VIEW'",
            db,
        )
        return sorted(name for (name,) in rows)

    def checksums(self, db: str) -> dict[str, int]:
        """The server's own CHECKSUM TABLE of each table in `db`."""
        return {
            table: self.query(f"CHECKSUM TABLE {ident(db, table)}")[0][1]
            for table in self.tables(db)
        }
