"""libdbweir, installed, and the examples built against it outside the tree."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from connectors import one_kind
from harness import BINARY, UNTIL_CAUGHT_UP
from testbed import ROOT

BUILD = BINARY.parent
TABLE = """
CREATE DATABASE test;
CREATE TABLE test._test_123
    (id BIGINT PRIMARY KEY, col2 VARCHAR(50), col3 VARCHAR(50), col4 BIGINT, col5 DATETIME);
"""
CHANGES = """
INSERT INTO test._test_123 VALUES (1, 'a', '1', 2, '2024-01-01 08:00:00');
UPDATE test._test_123 SET col4 = 3;
DELETE FROM test._test_123;
"""


def output(*command, **named):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **named).stdout


def install(folder):
    """Gives the folder of the libraries, and the flags that their sanitizers need."""
    output("cmake", "--install", BUILD, "--prefix", folder / "prefix")
    shutil.copytree(ROOT / "examples", folder / "examples")
    sanitizers = re.search(r"DBWEIR_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    flags = ["-Wall", "-Werror", *([f"-fsanitize={sanitizers}"] if sanitizers else [])]
    return next(folder.glob("prefix/**/libdbweir.a")).parent, flags


def row_events(run):
    return [event for event in run.lines if event["type"].endswith("_rows")]


@one_kind
def test_listen_shows_the_changes_and_shows_them_again(dbweir, tmp_path, source):
    libraries, flags = install(tmp_path)
    env = {**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags += output("pkg-config", "--cflags", "--libs", "dbweir", env=env).split()
    listen = tmp_path / "listen"
    output("cc", tmp_path / "examples/listen.c", *flags, f"-Wl,-rpath,{libraries}", "-o", listen)
    source.script(TABLE)
    start = source.position()

    live = dbweir.start(source.url(), program=listen)
    live.until(lambda: len(live.lines) >= 2, "the first events")
    assert [event["type"] for event in live.lines[:2]] == ["rotate", "format_description"]
    assert (live.lines[0]["file"], live.lines[0]["offset"]) == start
    source.script(CHANGES)
    live.until(lambda: len(row_events(live)) == 3, "three changes").kill()
    insert, update, delete = events = row_events(live)
    old, new = ([1, "a", "1", number, "2024-01-01 08:00:00"] for number in (2, 3))
    assert [event["type"] for event in events] == ["write_rows", "update_rows", "delete_rows"]
    assert [list(row["after"].values()) for row in insert["rows"] + update["rows"]] == [old, new]
    assert [list(row["before"].values()) for row in update["rows"] + delete["rows"]] == [old, new]

    again = dbweir.start(source.url(), *start, program=listen)
    again.until(lambda: len(row_events(again)) == 3, "the same three changes").kill()
    assert row_events(again) == events
    assert live.err + again.err == ""

    for library, option in (("libdbweir.so", "-D"), ("libdbweir.a", "-g")):
        listing = output("nm", "--defined-only", "-j", option, libraries / library).split()
        # The build for coverage adds the compiler's own.
        names = {name for name in listing if not re.search(r":$|__llvm_pr|^lprof", name)}
        header = (ROOT / "include/dbweir/dbweir.h").read_text()
        assert names == set(re.findall(r"DBWEIR_API [^(]*?(dbweir_\w+)\(", header))


@one_kind
def test_examples_build_with_the_cmake_package_and_read_any_source(dbweir, tmp_path, source):
    _, flags = install(tmp_path)
    built = tmp_path / "built"
    settings = [f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", f"-DCMAKE_C_FLAGS={' '.join(flags)}"]
    output("cmake", "-G", "Ninja", "-S", tmp_path / "examples", "-B", built, *settings)
    output("cmake", "--build", built)
    assert len(list(built.glob("*.so"))) == 3
    source.script(TABLE)
    source.rotate()
    start = source.position()
    source.script(CHANGES)
    store = f"store:{tmp_path}/store"
    dbweir("sync", source.url("test"), store, "--from", start, *UNTIL_CAUGHT_UP)
    shutil.rmtree(dbweir.state, ignore_errors=True)

    old, new = (
        f"(id=1, col2='a', col3='1', col4={number}, col5='2024-01-01 08:00:00')"
        for number in (2, 3)
    )
    expected = [
        f"insert test._test_123 {old}",
        f"update test._test_123 {old} {new}",
        f"delete test._test_123 {new}",
    ]
    for address in (source.url("test"), store):
        run = dbweir.start(address, "from", start, program=built / "rows")
        run.until(lambda run=run: "delete" in run.out, "the delete").stop(signal.SIGINT)
        assert [line.split(" ", 1)[1] for line in run.out.splitlines()] == expected
    assert dbweir(source.rotate(), program=built / "rows").out.count("test._test_123") == 3
    assert not dbweir.state.exists()
    assert "--tables?" in dbweir(store, "tabels", "x", program=built / "rows", status=1).err


@one_kind
def test_clients_are_independent_silent_and_stopped_from_another_thread(dbweir, source, app):
    run = dbweir.start(app, program=BUILD / "client_probe", stdin=subprocess.PIPE)
    ready = ["first: following", "second: following", "second: event format_description"]
    run.until(lambda: all(text in run.out for text in ready), "both clients")
    source.query("INSERT INTO app.item (id) VALUES (10), (11)")
    source.query("DELETE FROM app.item WHERE id = 10")
    seen = ["first: ended", "second: delete", "second: event delete_rows"]
    run.until(lambda: all(text in run.out for text in seen), "the changes")
    run.process.stdin.close()
    lines = run.wait().out.splitlines()
    assert [line for line in lines if line.startswith("first")][1:] == [
        "first: insert",
        "first: insert",
        "first: ended",
    ]
    assert lines[-2:] == ["second: ended", "signals untouched"]
    assert run.err == ""


@pytest.mark.parametrize(
    ("address", "said"),
    [("mysql://127.0.0.1:PORT", "failure 1: "), ("nosuch://127.0.0.1", "failure 2: ")],
)
def test_a_failure_is_returned_and_not_printed(dbweir, closed_port, address, said):
    address = address.replace("PORT", str(closed_port))
    run = dbweir.start(address, program=BUILD / "client_probe", stdin=subprocess.PIPE)
    run.until(lambda: run.out.count(said) == 2, "both failures")
    run.process.stdin.close()
    assert run.wait().err == ""
