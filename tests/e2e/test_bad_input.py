"""Bad input gives one clear error and a non-zero status, never a crash or a skipped row."""

import random

import pytest

from harness import FAILED, NO, SEED, TRY_AGAIN, USAGE

HEADER_BYTES, TYPE_AT, SIZE_AT = 19, 4, 9
ROWS = 5


def write_log(source):
    """A closed log of one-row transactions, and where the third one's rows event starts."""
    source.rotate()
    source.script("""
        CREATE DATABASE app;
        CREATE TABLE app.t (id INT PRIMARY KEY, v VARCHAR(300), d DECIMAL(30,5), t TIME(3), j JSON);
    """)
    for id_ in range(ROWS):
        source.query(
            "INSERT INTO app.t VALUES (%s, 'text', -1.5, '-1:2:3.4', '{\"a\": [1, \"b\"]}')", id_
        )
    log = source.rotate()
    events = source.query("SHOW BINLOG EVENTS IN %s", log.name)
    starts = [start for _, start, kind, *_ in events if kind.startswith("Write_rows")]
    return log.read_bytes(), starts[2]


def patched(log, at, replacement):
    return log[:at] + replacement + log[at + len(replacement) :]


DAMAGE = {
    "cut inside a header": lambda log, at: log[: at + 7],
    "cut inside a body": lambda log, at: log[: at + HEADER_BYTES + 15],
    "changed value": lambda log, at: patched(log, log.index(b"text", at), b"next"),
    "changed event type": lambda log, at: patched(log, at + TYPE_AT, b"\x1c"),
    "length of zero": lambda log, at: patched(log, at + SIZE_AT, bytes(4)),
    "length of 4 GiB": lambda log, at: patched(log, at + SIZE_AT, b"\xff" * 4),
    "bytes lost": lambda log, at: log[: at + 25] + log[at + 30 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_log_stops_at_the_damage(dbweir, source, tmp_path, damage):
    log, at = write_log(source)
    path = tmp_path / "damaged.000001"
    path.write_bytes(DAMAGE[damage](log, at))
    run = dbweir("tail", path, status=FAILED)
    assert path.name in run.error and str(at) in run.error
    assert [row["after"]["id"] for row in run.rows] == [0, 1]


def test_random_damage_with_no_checksums_never_crashes(dbweir, source, set_global, tmp_path):
    set_global(source, "binlog_checksum", "NONE")
    log, _ = write_log(source)
    generator = random.Random(SEED)
    for attempt in range(60):
        path = tmp_path / f"damaged.{attempt}"
        path.write_bytes(patched(log, generator.randrange(4, len(log)), generator.randbytes(2)))
        run = dbweir("tail", path, status=(0, FAILED))
        assert run.process.returncode == 0 or run.error


@pytest.mark.parametrize(
    "content",
    [
        random.Random(0).randbytes(4096),
        b"id,name\n1,one\n",
        b"\xfebi",
        b"\xfebin" + bytes(100),
        None,
    ],
    ids=["noise", "text", "half the magic", "magic, then zeros", "no such file"],
)
def test_file_that_is_no_binlog(dbweir, tmp_path, content):
    path = tmp_path / "input"
    if content is not None:
        path.write_bytes(content)
    run = dbweir("tail", path, status=(USAGE, FAILED))
    assert str(path) in run.error and run.out == ""


@pytest.mark.parametrize("command", ["tail", "check", "migrate", "copy", "sync", "verify"])
def test_closed_source_port(dbweir, closed_port, command):
    url = f"mysql://root@127.0.0.1:{closed_port}"
    ends = [f"{url}/app"] if command in ("tail", "check") else [f"{url}/app", f"{url}/moved"]
    assert str(closed_port) in dbweir(command, *ends, status=TRY_AGAIN).error


@pytest.mark.any_flavour
def test_closed_target_port(dbweir, app, closed_port):
    run = dbweir("migrate", app, f"mysql://root@127.0.0.1:{closed_port}", status=TRY_AGAIN)
    assert str(closed_port) in run.error


def test_database_that_is_not_there(dbweir, source, target):
    assert "nowhere" in dbweir("copy", source.url("nowhere"), target.url(), status=(NO, FAILED)).err


def test_database_is_never_copied_onto_itself(dbweir, source, app):
    before = source.checksums("app")
    dbweir("copy", app, source.url(), "--existing", "drop", status=(NO, USAGE, FAILED))
    assert source.checksums("app") == before


@pytest.mark.any_flavour
def test_output_that_cannot_be_written_is_an_error(dbweir, source, tmp_path):
    path = tmp_path / "binlog.000001"
    path.write_bytes(write_log(source)[0])
    with open("/dev/full", "wb") as full:
        assert dbweir("tail", path, stdout=full, status=(FAILED, TRY_AGAIN)).error
