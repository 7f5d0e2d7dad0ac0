"""The server versions that scripts/setup.sh installs, and their initialised data directories."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(
    os.environ.get("DBWEIR_TOOLS")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dbweir-dev"
)
ALL_KINDS = ("5.7", "8.0", "8.4", "9.6", "mariadb")
DEFAULT_KINDS = ("8.4", "mariadb")
MARIADB_PROGRAMS = {
    "mysqld": "sbin/mariadbd",
    "mysql": "bin/mariadb",
    "mysqlbinlog": "bin/mariadb-binlog",
    "mysqldump": "bin/mariadb-dump",
}


@dataclass(frozen=True)
class Kind:
    """A server version: a MySQL series such as "8.4", or "mariadb"."""

    name: str

    def __str__(self) -> str:
        return "MariaDB" if self.is_mariadb else f"MySQL {self.name}"

    @property
    def is_mariadb(self) -> bool:
        return self.name == "mariadb"

    def is_mysql(self, at_least: str = "5.7") -> bool:
        return not self.is_mariadb and float(self.name) >= float(at_least)

    @property
    def installed(self) -> bool:
        return (self._folder / ".ready").exists()

    @property
    def _folder(self) -> Path:
        return TOOLS / ("mariadb" if self.is_mariadb else f"mysql-{self.name}")

    @property
    def _prefix(self) -> Path:
        return self._folder / "usr" if self.is_mariadb else self._folder

    def program(self, name: str) -> Path:
        """This version's mysqld, mysql, mysqlbinlog or mysqldump."""
        return self._prefix / (MARIADB_PROGRAMS[name] if self.is_mariadb else f"bin/{name}")

    def base_options(self, datadir: Path) -> list[str]:
        """Options for initialising and for running: small, quick and unsafe for real data."""
        options = [
            "--no-defaults",
            f"--basedir={self._prefix}",
            f"--datadir={datadir}",
            "--innodb-buffer-pool-size=128M",
            "--innodb-doublewrite=OFF",
            "--innodb-flush-log-at-trx-commit=2",
        ]
        if os.geteuid() == 0:
            options.append("--user=root")
        if self.is_mariadb:
            return [*options, "--innodb-log-file-size=32M"]
        options += ["--innodb-flush-method=nosync", "--performance-schema=OFF"]
        if self.is_mysql("8.0"):
            return [*options, "--innodb-redo-log-capacity=64M", "--loose-mysqlx=OFF"]
        messages = self._prefix / "share/mysql"
        return [*options, "--innodb-log-file-size=16M", f"--lc-messages-dir={messages}"]

    def template(self, init_options: Sequence[str]) -> Path:
        """A data directory to copy, which is several times quicker than initialising one."""
        built = self.program("mysqld").stat().st_mtime_ns
        digest = hashlib.sha256(repr((built, *init_options)).encode()).hexdigest()[:12]
        template = TOOLS / "templates" / f"{self.name}-{digest}"
        template.parent.mkdir(exist_ok=True)
        with open(f"{template}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not template.exists():
                unfinished = Path(f"{template}.new")
                shutil.rmtree(unfinished, ignore_errors=True)
                self._initialise(unfinished, init_options)
                unfinished.rename(template)
        return template

    def _initialise(self, datadir: Path, init_options: Sequence[str]) -> None:
        if self.is_mariadb:
            program = self._prefix / "bin/mariadb-install-db"
            how = ["--auth-root-authentication-method=normal", "--skip-test-db", "--force"]
        else:
            program, how = self.program("mysqld"), ["--initialize-insecure"]
        command = [str(program), *self.base_options(datadir), *init_options, *how]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise RuntimeError(f"cannot initialise {self}:\n{done.stdout}{done.stderr}")
        # Without this file each copy makes up a server uuid of its own.
        (datadir / "auto.cnf").unlink(missing_ok=True)


def selected_kinds() -> list[Kind]:
    """The versions that DBWEIR_TEST_SERVERS asks for, installed or not."""
    names = os.environ.get("DBWEIR_TEST_SERVERS", "").replace(",", " ").split() or DEFAULT_KINDS
    return [Kind(name) for name in (ALL_KINDS if "all" in names else names)]


def best_kind() -> Kind:
    """MySQL 8.4 where it is installed, otherwise MariaDB."""
    for kind in map(Kind, DEFAULT_KINDS):
        if kind.installed:
            return kind
    raise RuntimeError("no database server is installed: run `make setup`")
