"""Several connections apply at once: exactly once, and as each consistency level promises."""

import random
import time

import pytest

import judge
import judge_postgres
from harness import FOLLOWING, SCALE, SEED, UNTIL_CAUGHT_UP, only_if
from random_writer import SCHEMA, RandomWriter
from testbed import Proxy, best_kind, run_workload

EIGHT = ("--workers", 8)


@pytest.fixture(params=["like", "postgres"])
def either(request, kind):
    """A target, with its judge. PostgreSQL is tried from one kind of source."""
    if request.param == "like":
        return request.getfixturevalue("target"), judge
    only_if(not kind.is_mariadb or kind == best_kind(), "tried from MySQL")
    return request.getfixturevalue("postgres"), judge_postgres


def worker_commits(target):
    """Those of the stream's workers; the copy's have numbers from 1000."""
    slots = "_dbweir._dbweir_slots WHERE worker BETWEEN 1 AND 999"
    return int(target.value(f"SELECT COALESCE(SUM(commits), 0) FROM {slots}"))


def kill_between_parts(dbweir, target, *job):
    """A lock on app.t holds one part back while others commit rows of app.log."""
    with target.connect() as holder, holder.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM app.t FOR UPDATE")
        run = dbweir.start("sync", *job)
        run.until(lambda: target.value("SELECT COUNT(*) FROM app.log") > 0, "some rows").kill()


@pytest.mark.parametrize("level", ["transaction", "strict", "row"])
def test_random_changes_with_kills_and_cuts(dbweir, source, either, level):
    target, its_judge = either
    source.script(SCHEMA)
    writer, chance = RandomWriter(source, SEED), random.Random(SEED)
    with Proxy(target.port) as proxy:
        job = (source.url("app"), proxy.url(target.url()), *EIGHT)
        dbweir("copy", *job)
        sync = ("sync", *job, "--consistency", level)
        for round_ in range(4):
            writer.write(700)
            if round_ % 2:
                writer.alter()
            if round_ % 3 == 0:
                proxy.cut_after(b"COMMIT")
            run = dbweir.start(*sync).says(FOLLOWING)
            time.sleep(chance.uniform(0, 0.15))
            proxy.cut()
            time.sleep(chance.uniform(0, 0.3))
            run.kill()
        writer.write(3000)
        dbweir(*sync, *UNTIL_CAUGHT_UP)
    its_judge.assert_same(source, target, "app")
    assert (worker_commits(target) > 0) == (level != "strict")


@pytest.mark.parametrize("level", ["transaction", "row"])
def test_parts_that_committed_are_not_applied_again(dbweir, source, either, level):
    """A keyless table would show a repeat."""
    target, its_judge = either
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, n INT);")
    source.script("CREATE TABLE log (n INT); INSERT INTO t VALUES (1, 0);", "app")
    job = (source.url("app"), target.url(), *EIGHT)
    dbweir("copy", *job)
    rows = "".join(f"INSERT INTO log VALUES ({n}), ({n});" for n in range(600))
    source.script(f"{rows} UPDATE t SET n = 1;", "app")
    kill_between_parts(dbweir, target, *job, "--consistency", level)
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    its_judge.assert_same(source, target, "app")
    assert target.value("SELECT COUNT(*) FROM _dbweir._dbweir_parts") == 0


@pytest.mark.parametrize("level", ["transaction", "strict"])
def test_reader_always_sees_the_same_total(dbweir, source, either, level):
    target, its_judge = either
    run_workload(source, "hot", SCALE, "setup")
    job = (source.url("bench_hot"), target.url(), *EIGHT)
    dbweir("copy", *job)
    total = "SELECT SUM(balance) FROM bench_hot.accounts"
    seen = {target.value(total)}
    run_workload(source, "hot", 2 * SCALE, "run")
    run = dbweir.start("sync", *job, "--consistency", level, "--memory", "1MiB", *UNTIL_CAUGHT_UP)
    while run.process.poll() is None:
        seen.add(target.value(total))
    run.wait()
    assert len(seen) == 1
    its_judge.assert_same(source, target, "bench_hot")


def test_characters_that_get_a_conflict_key_differ_in_their_collations(source):
    """What src/mysql/dialect/weight.c assumes, asked of the server."""
    kinds = "general_ci|unicode_ci|unicode_520_ci|0900_a[is]_c[is]|uca1400_ai_ci"
    names = source.query(
        "SELECT collation_name, character_set_name FROM information_schema.collations"
        " WHERE collation_name REGEXP %s",
        f"^(utf8(mb[34])?_({kinds})|latin1_swedish_ci|ascii_general_ci)$",
    )
    ascii_codes = [code for code in range(33, 127) if not chr(code).isupper()]
    source.script("CREATE DATABASE app; CREATE TABLE app.t (c VARCHAR(1) CHARSET utf8mb4)")
    values = ",".join(f"(_utf32 x'{code:08x}')" for code in [*ascii_codes, *range(0x4E00, 0x9FA6)])
    source.query(f"INSERT INTO app.t VALUES {values}")
    assert len(names) >= 8
    for name, charset in names:
        rows = "app.t" if "utf8" in charset else "app.t WHERE LENGTH(c) = 1"
        distinct = f"COUNT(DISTINCT CONVERT(c USING {charset}) COLLATE {name})"
        assert source.value(f"SELECT COUNT(*) - {distinct} FROM {rows}") in (0, "0"), name


def test_parts_are_forgotten_when_the_log_starts_again(dbweir, kind, source, target):
    """A source that was restored gives new transactions the ids of lost ones."""
    only_if(kind.is_mariadb, "the same on every server")
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, n INT);")
    source.script("CREATE TABLE log (n INT); INSERT INTO t VALUES (1, 0); RESET MASTER;", "app")
    job = (source.url("app"), target.url(), *EIGHT)
    dbweir("copy", *job)
    rows = "".join(f"INSERT INTO log VALUES ({n}), ({n});" for n in range(600))
    source.script(f"{rows} UPDATE t SET n = 1;", "app")
    copied = target.value("SELECT MAX(seq) FROM _dbweir._dbweir_ledger")
    kill_between_parts(dbweir, target, *job)
    # An earlier round may have moved the checkpoint to a place that the new log does not have.
    target.query("DELETE FROM _dbweir._dbweir_ledger WHERE seq > %s", copied)
    source.script("RESET MASTER")
    dbweir("copy", *job, "--recopy", "*")
    source.script(rows, "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    judge.assert_same(source, target, "app")


def test_primary_key_that_repeats_an_older_index(dbweir, kind, source, postgres):
    only_if(kind.is_mariadb, "the same from every server")
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, n INT);")
    source.script("INSERT INTO t VALUES (1, 0)", "app")
    job = (source.url("app"), postgres.url(), *EIGHT)
    dbweir("copy", *job)
    name = postgres.value(
        "SELECT conname FROM pg_constraint WHERE conrelid = 'app.t'::regclass AND contype = 'p'"
    )
    postgres.query(
        f'ALTER TABLE app.t DROP CONSTRAINT "{name}"; CREATE UNIQUE INDEX ON app.t (id);'
        "ALTER TABLE app.t ADD PRIMARY KEY (id)"
    )
    source.script("UPDATE t SET n = n + 1;" * 1000, "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert worker_commits(postgres) == 0
    judge_postgres.assert_same(source, postgres, "app")
