"""Several targets on one capture."""

import shutil

import pytest

from connectors import (
    LEDGER,
    PROBE,
    build_plugin,
    job_file,
    journal_lines,
    json_lines,
    ledger_load,
    one_kind,
    sqlite_is_same,
    write_ledger,
)
from harness import CAUGHT_UP, FAILED, NO, UNTIL_CAUGHT_UP, USAGE
from judge import assert_replays, assert_same, wait_same
from testbed import Proxy

pytestmark = one_kind


@pytest.fixture
def ledger(source, account):
    """Under a user of its own, so that its connections can be counted."""
    source.script(LEDGER)
    account(source, "fan")
    return source.url("app", "fan")


def readers(server):
    rows = server.query(
        "SELECT id FROM information_schema.processlist"
        " WHERE user = 'fan' AND command LIKE 'Binlog Dump%%'"
    )
    return [number for (number,) in rows]


def serials(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [int(line.split()[1]) for line in lines if line.startswith("journal")]


def test_a_stalled_target_holds_up_neither_of_the_others(dbweir, tmp_path, source, target, ledger):
    out, seen, gate = (tmp_path / name for name in ("out", "seen", "gate"))
    targets = {
        "db": target.url(),
        "files": "file:out",
        "plugin": f"plugin:{build_plugin(tmp_path, PROBE)}?file=seen&gate=gate",
    }
    job = dbweir.start("run", job_file(tmp_path, source=ledger, memory="1MiB", targets=targets))
    job.until(lambda: job.err.count(CAUGHT_UP) == 3, "all three to catch up")
    job.until(lambda: len(readers(source)) == 1, "one reader of the log")
    counts = {
        "db": lambda: target.value("SELECT COUNT(*) FROM app.journal"),
        "files": lambda: journal_lines(out),
        "plugin": lambda: len(serials(seen)),
    }
    written = 0

    def write_past(stalled):
        """Far more than the stalled target's queues can hold."""
        nonlocal written
        for _ in range(8):
            rows = ", ".join(f"({written + n}, REPEAT('x', 2000))" for n in range(250))
            source.query(f"INSERT INTO app.journal VALUES {rows}")
            written += 250
        for name in counts.keys() - {stalled}:
            job.until(lambda name=name: counts[name]() == written, f"{name} to pass {stalled}")
        assert counts[stalled]() < written

    gate.touch()
    write_past("plugin")
    gate.unlink()
    with target.connect() as holder, holder.cursor() as cursor:
        cursor.execute("LOCK TABLES app.journal READ")
        write_past("db")
    dbweir("job", "pause", "files")
    write_past("files")
    dbweir("job", "resume", "files")
    job.until(lambda: all(count() == written for count in counts.values()), "all three")
    assert len(readers(source)) == 1
    job.stop()
    assert_same(source, target, "app")
    assert_replays(json_lines(out), source, "app")
    assert serials(seen) == list(range(written))


def test_each_target_gets_its_own_tables_once_whenever_the_job_is_killed(
    dbweir, tmp_path, source, target, ledger
):
    plugin = f"plugin:{build_plugin(tmp_path, 'sqlite_sink')}?file=copy.db"
    targets = {
        "db": {"target": target.url("part"), "tables": "account"},
        "files": "file:out",
        "plugin": plugin,
    }
    path = job_file(tmp_path, source=ledger, state="own", targets=targets)
    dbweir("run", path, *UNTIL_CAUGHT_UP)
    with ledger_load(source):
        for attempt in range(4):
            goal = max(journal_lines(tmp_path / "out"), 0) + 15
            job = dbweir.start("run", path)
            job.until(lambda goal=goal: journal_lines(tmp_path / "out") >= goal, "rows").kill()
            if attempt == 2:
                shutil.rmtree(tmp_path / "own")
    dbweir("run", path, *UNTIL_CAUGHT_UP)
    assert target.checksums("part") == {"account": source.checksums("app")["account"]}
    assert_replays(json_lines(tmp_path / "out"), source, "app")
    assert sqlite_is_same(tmp_path / "copy.db", source)
    dbweir("run", path, "--command", "verify")
    target.query("DELETE FROM part.account WHERE id = 1")
    dbweir("run", path, "--command", "verify", status=NO)


def test_the_store_outlasts_the_log_for_a_target_that_is_away(
    dbweir, tmp_path, source, target, ledger
):
    with Proxy(target.port) as proxy:
        targets = {"db": proxy.url(target.url()), "files": "file:out"}
        path = job_file(tmp_path, source=ledger, targets=targets)
        job = dbweir.start("run", path)
        job.until(lambda: job.err.count(CAUGHT_UP) == 2, "both to catch up")
        proxy.stall()
        write_ledger(source, range(20))
        source.query("ALTER TABLE app.journal ADD extra INT")
        source.query("UPDATE app.journal SET extra = serial")
        job.until(lambda: journal_lines(tmp_path / "out") == 40, "the files")
        source.purge_logs()
        proxy.cut()
        proxy.resume()
        wait_same(job, source, target, "app")
        job.stop()


def test_a_full_store_lets_go_of_the_laggard_which_then_reads_the_source(
    dbweir, tmp_path, source, ledger
):
    seen, gate = tmp_path / "seen", tmp_path / "gate"
    targets = {
        "files": "file:out",
        "plugin": f"plugin:{build_plugin(tmp_path, PROBE)}?file=seen&gate=gate",
    }
    limits = {"store-limit": "1MiB", "memory": "1MiB"}
    job = dbweir.start("run", job_file(tmp_path, source=ledger, targets=targets, **limits))
    job.until(lambda: job.err.count(CAUGHT_UP) == 2, "both to catch up")
    gate.touch()
    for start in range(0, 3000, 50):
        rows = ", ".join(f"({start + n}, TO_BASE64(RANDOM_BYTES(1000)))" for n in range(50))
        source.query(f"INSERT INTO app.journal VALUES {rows}")
    job.until(lambda: journal_lines(tmp_path / "out") == 3000, "the files")
    assert "furthest behind" in job.err
    gate.unlink()
    job.until(lambda: len(serials(seen)) >= 3000, "the plug-in")
    assert "plugin: the shared store no longer has" in job.err
    write_ledger(source, [3000])
    job.until(lambda: serials(seen) == list(range(3001)), "each row once")
    job.until(lambda: len(readers(source)) == 1, "it to rejoin the others").stop()


def test_a_failed_target_is_reported_and_the_others_finish(dbweir, tmp_path, source, ledger):
    start = str(source.position())
    write_ledger(source, range(5))
    targets = ["file:out", f"plugin:{build_plugin(tmp_path, PROBE)}?file=seen&refuse=journal"]
    keys = {"command": "sync", "source": ledger, "from": start, "until": "caught-up"}
    run = dbweir("run", job_file(tmp_path, **keys, target=targets), status=FAILED)
    assert "refused as told" in run.err
    assert "1 of 2 targets failed: plugin:" in run.err
    assert journal_lines(tmp_path / "out") == 5
    twins = job_file(tmp_path, **keys, target=["file:out", "file:out/"])
    assert "a name of its own" in dbweir("run", twins, status=USAGE).err


def test_a_servers_own_table_is_captured_beside_all_others(dbweir, tmp_path, source, ledger):
    targets = {"all": "file:all", "own": {"target": "file:own", "tables": "mysql.help_keyword"}}
    path = job_file(tmp_path, source=source.url(), targets=targets)
    start = source.position()
    source.query("INSERT INTO mysql.help_keyword VALUES (999999, 'dbweir')")
    source.query("DELETE FROM mysql.help_keyword WHERE name = 'dbweir'")
    dbweir("run", path, "--command", "sync", "--from", start, *UNTIL_CAUGHT_UP)
    assert [line["op"] for line in json_lines(tmp_path / "own")] == ["insert", "delete"]


def test_a_target_in_a_dry_run_has_no_part_in_the_capture(dbweir, tmp_path, target, ledger):
    targets = {"db": {"target": target.url(), "dry-run": True}, "files": "file:out"}
    path = job_file(tmp_path, source=ledger, state="own", targets=targets)
    assert "nothing has been written" in dbweir("run", path, *UNTIL_CAUGHT_UP).out
    assert [entry.name for entry in (tmp_path / "own").iterdir()] == ["target-files"]
    assert target.tables("app") == []
