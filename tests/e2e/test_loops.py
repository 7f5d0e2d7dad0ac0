"""Drift policies, and jobs that form pairs, chains and rings."""

import time

import pytest

from harness import CAUGHT_UP, FAILED, FOLLOWING, UNTIL_CAUGHT_UP, only_if
from judge import assert_same, wait_same

SCHEMA = """
    CREATE DATABASE app; USE app;
    CREATE TABLE t (id INT PRIMARY KEY, n INT, u INT UNIQUE);
    CREATE TABLE log (site INT, n INT);
    INSERT INTO t VALUES (1, 0, 1), (2, 0, 2), (3, 0, 3); INSERT INTO log VALUES (0, 0);
"""


@pytest.fixture
def mariadb_only(kind):
    only_if(kind.is_mariadb, "the same on every server")


def assert_quiet(*servers):
    """No log grows for longer than an idle job waits before it saves its checkpoint."""
    for _ in range(3):
        before = [server.position() for server in servers]
        time.sleep(2.2)
        if before == [server.position() for server in servers]:
            return
    pytest.fail("the jobs keep writing")


@pytest.mark.parametrize("policy", ["overwrite", "skip"])
@pytest.mark.parametrize("into", ["target", "postgres"])
def test_drift_is_settled_and_recorded(dbweir, mariadb_only, request, source, into, policy):
    target = request.getfixturevalue(into)
    source.script(SCHEMA)
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    target.script("DELETE FROM app.t WHERE id < 3; INSERT INTO app.t VALUES (4, 9, 9);")
    source.script(
        """UPDATE t SET n = 1; DELETE FROM t WHERE id = 2;
           INSERT INTO t VALUES (4, 4, NULL), (5, 5, 5); INSERT INTO log VALUES (1, 1);""",
        "app",
    )
    sync = ("sync", *job, *UNTIL_CAUGHT_UP)
    assert "row id=1" in dbweir(*sync, status=FAILED).error
    dbweir(*sync, "--on-drift", policy)
    expected = {
        "overwrite": [(1, 1, 1), (3, 1, 3), (4, 4, None), (5, 5, 5)],
        "skip": [(3, 1, 3), (4, 9, 9), (5, 5, 5)],
    }
    assert target.query("SELECT * FROM app.t ORDER BY id") == expected[policy]
    assert target.value("SELECT COUNT(*) FROM app.log") == 2
    cases = target.query(
        "SELECT row_key, problem, kept, source_row, target_row FROM _dbweir._dbweir_conflicts "
        "ORDER BY seq"
    )
    cases = [[f.decode() if isinstance(f, bytes) else f for f in case] for case in cases]
    kept = "source" if policy == "overwrite" else "target"
    assert cases[0] == ["id=1", "missing", kept, "id=1 n=1 u=1", None]
    assert cases[-1] == ["id=4", "present", kept, "id=4 n=4 u=NULL", "id=4 n=9 u=9"]
    assert len(cases) == (3 if policy == "overwrite" else 4)

    target.script("DELETE FROM app.log WHERE site = 0;")  # A table without a key.
    source.query("UPDATE app.log SET n = n + 5")
    dbweir(*sync, "--on-drift", policy)
    kept_rows = [(0, 5), (1, 6)] if policy == "overwrite" else [(1, 6)]
    assert target.query("SELECT * FROM app.log ORDER BY site") == kept_rows

    # Another row holds the unique value, and no policy says which of the two should go.
    target.script("INSERT INTO app.t VALUES (8, 0, 7);")
    source.query("INSERT INTO app.t VALUES (7, 0, 7)")
    assert "row id=7" in dbweir(*sync, "--on-drift", policy, status=FAILED).error


def test_reverse_job_sends_nothing_back(dbweir, kind, source, target, set_global):
    if kind.is_mariadb:
        set_global(source, "binlog_row_image", "MINIMAL")
        set_global(target, "binlog_row_image", "MINIMAL")
    source.script(SCHEMA)
    start = target.position()
    forth = ("migrate", source.url("app"), target.url())
    dbweir(*forth, *UNTIL_CAUGHT_UP)
    # From before the copy, which then drops and copies a table again.
    back = dbweir.start("sync", target.url("app"), source.url(), "--from", start).says(CAUGHT_UP)
    run = dbweir.start(*forth, "--recopy", "log").says(CAUGHT_UP)
    source.script(
        """CREATE TABLE gone (a INT); DROP TABLE gone; CREATE TABLE gone (b INT);
           INSERT INTO gone VALUES (1); TRUNCATE gone; INSERT INTO gone VALUES (2);
           RENAME TABLE gone TO kept; ALTER TABLE t ADD c INT; -- the end
           ALTER DATABASE app COLLATE utf8mb4_bin; INSERT INTO log VALUES (1, 1);""",
        "app",
    )
    wait_same(run, source, target, "app")
    target.script("INSERT INTO log VALUES (2, 2); UPDATE t SET c = id;", "app")
    wait_same(back, source, target, "app")
    assert_quiet(source, target)
    assert source.query("SELECT site FROM app.log ORDER BY 1") == [(0,), (1,), (2,)]
    assert source.query("SELECT * FROM app.kept") == [(2,)]
    assert_same(source, target, "app")
    run.stop()
    back.stop()


def test_ring_of_three(dbweir, mariadb_only, kind, source, target, new_server):
    sites = [source, target, new_server(kind)]
    source.script(SCHEMA)
    jobs = [(sites[i].url("app"), sites[(i + 1) % 3].url()) for i in range(3)]
    dbweir("copy", *jobs[0])
    dbweir("copy", *jobs[1])
    runs = [dbweir.start("sync", *job, "--from", "now").says(FOLLOWING) for job in jobs]
    for step in range(6):
        for number, site in enumerate(sites, 1):
            rows = f"INSERT INTO log VALUES ({number}, {step});" * 150
            site.script(f"{rows} UPDATE t SET n = n + 1 WHERE id = {number};", "app")
        if step < 3:
            runs[step].kill()
            runs[step] = dbweir.start("sync", *jobs[step])
    source.script("CREATE TABLE a (a INT); DROP TABLE a; CREATE TABLE a (b INT);", "app")
    count = "SELECT COUNT(*) FROM app.log"
    runs[0].until(lambda: all(site.value(count) >= 2701 for site in sites), "every row")
    wait_same(runs[1], source, sites[2], "app")
    assert_quiet(*sites)
    for site, run in zip(sites, runs, strict=True):
        assert site.value("SELECT COUNT(*) FROM app.log") == 2701
        assert site.query("SELECT n FROM app.t") == [(6,)] * 3
        assert_same(source, site, "app")
        run.stop()


def test_chain_may_return_to_a_server_under_another_name(dbweir, mariadb_only, source, target):
    source.script(SCHEMA)
    jobs = [(source.url(), target.url(), "--tables", "*pp.*"), (target.url("app"), source.url("b"))]
    for job in jobs:
        dbweir("copy", *job)
    source.script("ALTER TABLE t ADD c INT; UPDATE t SET c = 1;", "app")
    for job in jobs:
        dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert source.query("SELECT c FROM b.t") == [(1,)] * 3


def test_rows_may_return_to_a_table_that_their_first_job_excludes(dbweir, source, target):
    source.script(
        "CREATE DATABASE app; USE app; CREATE TABLE t (id INT); CREATE TABLE mirror LIKE t"
    )
    out = (source.url("app"), target.url("stage"), "--exclude", "mirror")
    back = (target.url("stage"), source.url("app"), "--rename", "t=mirror")
    dbweir("copy", *out)
    dbweir("copy", *back)
    home = (*back[:2], "--name", "home", "--from", target.position())
    source.query("INSERT INTO app.t VALUES (1)")
    for job in (out, back, home):
        dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert source.query("SELECT * FROM app.mirror") == [(1,)]
    assert source.query("SELECT * FROM app.t") == [(1,)]


def test_an_added_table_goes_both_ways_once(dbweir, mariadb_only, source, target):
    source.script(SCHEMA)
    job = (source.url("app"), target.url(), "--tables", "t")
    start = target.position()
    dbweir("copy", *job)
    dbweir("job", "add", "app", "log")
    dbweir("copy", *job)
    source.query("INSERT INTO app.log VALUES (1, 1)")
    target.query("INSERT INTO app.log VALUES (2, 2)")
    run = dbweir.start("sync", *job, "--two-way", "--back-from", start)

    def has(n):
        return lambda: all(
            each.query(f"SELECT 1 FROM app.log WHERE n = {n}") for each in (source, target)
        )

    run.until(has(1), "the source's row").until(has(2), "the target's row")
    source.query("INSERT INTO app.log VALUES (3, 3)")  # Any echo is before these in its log.
    target.query("INSERT INTO app.log VALUES (4, 4)")
    run.until(has(3), "the source's last row").until(has(4), "the target's last row").stop()
    for server in (source, target):
        assert server.query("SELECT n FROM app.log ORDER BY n") == [(n,) for n in range(5)]
