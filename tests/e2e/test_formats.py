"""What each version of the stored formats left behind opens; a newer version is refused."""

import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP, parse_json
from judge import assert_same
from testbed import ROOT

VERSIONS = sorted(path for path in (ROOT / "tests/formats").iterdir() if path.is_dir())
NEWER = "has format 99, and this dbweir knows up to"


@pytest.fixture(params=VERSIONS, ids=lambda path: f"v{path.name}")
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


def make_newer(file):
    preamble = b"DBWEIRST" + (99).to_bytes(4, "little")
    file.write_bytes(preamble + zlib.crc32(preamble).to_bytes(4, "little") + file.read_bytes()[16:])


def test_store_opens(dbweir, sample):
    store = f"store:{sample}/store"
    expected = [parse_json(line) for line in (sample / "changes.jsonl").read_text().splitlines()]
    assert [line["op"] for line in expected] == ["update", "ddl", "delete", "insert"]
    assert dbweir("tail", store, *UNTIL_CAUGHT_UP).lines == expected
    assert dbweir("tail", store, "--name", "reader", *UNTIL_CAUGHT_UP).lines == []
    report = dbweir("store", "verify", store, "--format", "json").report
    assert (report["segments"], report["rebuilt_indexes"]) == (2, 0)


def test_job_carries_on_from_its_progress(dbweir, sample, target):
    target.script(sample / "target.sql")
    dbweir("sync", f"store:{sample}/store", target.url(), *UNTIL_CAUGHT_UP)
    rows = target.query(
        "SELECT CONCAT_WS(' ', id, name, fee, seen, size) FROM app.item ORDER BY id"
    )
    assert rows == [("1 one -2.25 2026-01-31 08:00:00.125 m",), (f"3 {'é' * 300} 0.00 s",)]


def test_files_carry_on_from_their_progress(dbweir, sample):
    dbweir("sync", f"store:{sample}/store", f"file:{sample}/files", *UNTIL_CAUGHT_UP)
    first, second = (path.read_text() for path in sorted(sample.glob("files/*.json")))
    assert first + second == (sample / "changes.jsonl").read_text()


@pytest.mark.parametrize("file", ["head", "*1.seg", "*2.seg", "consumers/*.pos"])
def test_newer_store_is_refused(dbweir, sample, file):
    (path,) = (sample / "store").glob(file)
    make_newer(path)
    for command in ("info", "verify", "trim"):
        assert f"{path} {NEWER}" in dbweir("store", command, sample / "store", status=FAILED).error


def test_job_leaves_newer_state_alone(dbweir, source, target, app, tmp_path):
    state = tmp_path / "job"
    migrate = ("migrate", app, target.url(), "--state", state, *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    make_newer(state / "store/head")
    assert NEWER in dbweir(*migrate, status=FAILED).error
    assert (state / "store/head").read_bytes()[8] == 99
    shutil.rmtree(state)

    dbweir("tail", app, "--state", state, *UNTIL_CAUGHT_UP)
    with closing(sqlite3.connect(state / "history.db")) as history:
        history.execute("PRAGMA user_version = 99")
    before = (state / "history.db").read_bytes()
    assert NEWER in dbweir("tail", app, "--state", state, *UNTIL_CAUGHT_UP).err
    assert (state / "history.db").read_bytes() == before

    target.query("UPDATE _dbweir._dbweir_jobs SET version = 99")
    assert NEWER in dbweir(*migrate, status=FAILED).error
    assert_same(source, target, "app")
