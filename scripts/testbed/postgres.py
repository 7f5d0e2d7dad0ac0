"""One throwaway PostgreSQL server on loopback, with a database whose owner is no superuser."""

import os
import pwd
import shutil
import signal
import subprocess
from typing import Any
from urllib.parse import quote

import psycopg

from .kinds import TOOLS
from .server import Row
from .throwaway import HOST, Throwaway, free_port

SUPERUSER, OWNER, DATABASE = "postgres", "owner", "target"
_NOT_NEEDED = shutil.ignore_patterns("bitcode", "doc", "locale", "man", "llvmjit*")


def pg_ident(*parts: str) -> str:
    """A quoted SQL name: pg_ident("a", "b") is "a"."b"."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


class Postgres(Throwaway):
    """`settings`, such as "fsync=on", come after the defaults and so override them. Every login is
    trusted until `datadir`/pg_hba.conf says otherwise.
    """

    stop_signal, kill_signal = signal.SIGINT, signal.SIGQUIT

    def __init__(self, *settings: str) -> None:
        if not (TOOLS / "postgres/.ready").exists():
            raise RuntimeError("PostgreSQL is not installed: run `make setup`")
        self.port = free_port()
        self._settings = settings
        self._prefix = TOOLS / "postgres"
        self._run_as = ["setpriv", "--pdeathsig", "QUIT"]
        self._connection: psycopg.Connection[Row] | None = None
        with self._making():
            if os.geteuid() == 0:
                self._hand_to_nobody()
            self._initialise()
            self.start()
            self.as_superuser(f"CREATE ROLE {OWNER} LOGIN")
            self.reset()

    def __repr__(self) -> str:
        return f"<PostgreSQL on port {self.port}>"

    def _hand_to_nobody(self) -> None:
        """The server refuses to run as root, and other users cannot read root's home."""
        nobody = pwd.getpwnam("nobody")
        copy = self.folder / "programs"
        shutil.copytree(self._prefix, copy, symlinks=True, ignore=_NOT_NEEDED)
        self._prefix = copy
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self._run_as += [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]

    def _initialise(self) -> None:
        options = ["--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        command = [*self._run_as, self.program("initdb"), *options, "-U", SUPERUSER, "data"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            raise RuntimeError(f"cannot initialise PostgreSQL:\n{done.stdout}{done.stderr}")

    def program(self, name: str) -> str:
        """The path of postgres, psql, pg_dump and so on."""
        return str(next(self._prefix.glob(f"usr/lib/postgresql/*/bin/{name}")))

    def start(self, *settings: str) -> None:
        """Starts a stopped server on the same port and data; `settings` last for this run."""
        defaults = [f"listen_addresses={HOST}", f"port={self.port}", "unix_socket_directories="]
        defaults += ["fsync=off", "jit=off", "timezone=UTC"]
        options = [f"--{setting}" for setting in (*defaults, *self._settings, *settings)]
        command = [*self._run_as, self.program("postgres"), "-D", "data", *options]
        self._launch(command, lambda: self.as_superuser("SELECT 1"), psycopg.OperationalError)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def restart(self, *settings: str) -> None:
        self.stop()
        self.start(*settings)

    def reset(self) -> None:
        """Makes the owner's database anew, and empty."""
        self._disconnect()
        self.as_superuser(f"DROP DATABASE IF EXISTS {DATABASE} WITH (FORCE)")
        self.as_superuser(f"CREATE DATABASE {DATABASE} OWNER {OWNER}")

    def url(self, db: str = DATABASE, user: str = OWNER, password: str = "") -> str:
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"postgres://{login}@{HOST}:{self.port}/{quote(db, safe='')}"

    def connect(self, db: str = DATABASE, user: str = OWNER) -> psycopg.Connection[Row]:
        """A new connection, in autocommit mode and in UTC."""
        return psycopg.connect(self.url(db, user), autocommit=True, prepare_threshold=None)

    def query(self, sql: str, *args: object) -> list[Row]:
        """Runs `sql` as the owner, with `args` for its %s, on a connection one thread keeps."""
        if self._connection is None:
            self._connection = self.connect()
        cursor = self._connection.execute(sql.encode(), args or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, *args: object) -> Any:
        """The first field of the first row."""
        return self.query(sql, *args)[0][0]

    def as_superuser(self, sql: str, db: str = "postgres") -> list[Row]:
        with self.connect(db, SUPERUSER) as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def script(self, sql: str) -> None:
        """Runs statements as the owner through psql, up to the first that fails."""
        command = [self.program("psql"), "-Xq", "--set=ON_ERROR_STOP=1", self.url()]
        environment = {**os.environ, "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(command, input=sql.encode(), capture_output=True, env=environment)
        if done.returncode != 0:
            raise RuntimeError(f"{self}: {done.stderr.decode(errors='replace')[-2000:]}")

    def tables(self, schema: str) -> list[str]:
        rows = self.query("SELECT tablename FROM pg_tables WHERE schemaname = %s", schema)
        return sorted(name for (name,) in rows)
