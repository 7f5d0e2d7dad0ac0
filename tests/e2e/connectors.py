"""What the tests of job files, files, plug-ins and the library share."""

import gzip
import json
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from sqlite3 import OperationalError, connect

import pytest

from harness import SEED, parse_json
from testbed import ROOT, selected_kinds

one_kind = pytest.mark.parametrize(
    "kind", selected_kinds()[:1], indirect=True, scope="session", ids=lambda kind: kind.name
)

PROBE = ROOT / "tests/e2e/plugin_probe.c"

# Every transaction adds one row to `journal`, which has no key: so a repeat or a gap shows.
LEDGER = """
CREATE DATABASE app;
USE app;
CREATE TABLE account (id INT PRIMARY KEY, card VARCHAR(30), balance DECIMAL(12,2));
CREATE TABLE journal (serial INT, note VARCHAR(2000));
INSERT INTO account VALUES (1, '4111 1111 1111 1234', 10), (2, NULL, 0), (3, 'é"5,', -0.5);
"""


def write_ledger(server, serials, note="x"):
    chance = random.Random(SEED + serials[0])
    with server.connect("app") as connection, connection.cursor() as cursor:
        for serial in serials:
            connection.begin()
            cursor.execute("INSERT INTO journal VALUES (%s, %s)", (serial, note))
            cursor.execute(
                "INSERT INTO account VALUES (%s, NULL, 1) ON DUPLICATE KEY UPDATE"
                " balance = balance + 0.25",
                (chance.randrange(1, 30),),
            )
            cursor.execute("DELETE FROM account WHERE id = %s", (chance.randrange(4, 90),))
            connection.commit()


@contextmanager
def ledger_load(server):
    """Writes until the block ends."""
    stop = threading.Event()

    def write():
        for start in range(1_000_000, 1_000_000_000, 5):
            write_ledger(server, range(start, start + 5))
            if stop.wait(0.005):
                return

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(write)
        try:
            yield
        finally:
            stop.set()
        outcome.result()


def job_file(folder, **keys):
    path = folder / "job.json"
    path.write_text(json.dumps(keys, indent=1, default=str))
    return path


def build_plugin(folder, source, *flags):
    """Compiles an example by its name, or any source by its path."""
    path = ROOT / f"examples/plugins/{source}.c" if isinstance(source, str) else source
    built = folder / f"{path.stem}.so"
    command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", f"-I{ROOT}/include", *flags, path]
    subprocess.run([*command, "-o", built, "-lsqlite3"], check=True)
    return built


def files_in(folder):
    return sorted(folder.glob("[0-9]*"))


def unpacked(path):
    if ".zst" in path.suffixes:
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
    return gzip.decompress(path.read_bytes()) if ".gz" in path.suffixes else path.read_bytes()


def json_lines(folder):
    """Copied rows are given as inserts."""
    lines = [parse_json(line) for path in files_in(folder) for line in unpacked(path).splitlines()]
    return [{**line, "op": "insert"} if line["op"] == "read" else line for line in lines]


def journal_lines(folder):
    """How many journal rows plain files hold so far. A file may be renamed while it is read."""
    try:
        return sum(path.read_bytes().count(b'"journal","key"') for path in files_in(folder))
    except FileNotFoundError:
        return -1


def sqlite_rows(path, table):
    try:
        with closing(connect(f"file:{path}?mode=ro", uri=True)) as db:
            return sorted(db.execute(f'SELECT * FROM "{table}"'), key=repr)
    except OperationalError:
        return None


def sqlite_is_same(path, server):
    return all(
        sqlite_rows(path, f"app.{table}")
        == sorted(server.query(f"SELECT * FROM app.{table}"), key=repr)
        for table in server.tables("app")
    )
