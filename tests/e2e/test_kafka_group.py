"""The dbweir format, and consumer groups that apply it to one database."""

import re
import signal

import pytest

import judge
import judge_postgres
from harness import CAUGHT_UP, FAILED, UNTIL_CAUGHT_UP
from kafka_judge import LEDGER, ONE_KIND, Ledger
from testbed import Workload, run_workload

pytestmark = ONE_KIND
BINARY = ("--format", "dbweir")
# A killed member's partitions are free once its session has run out.
SOON = "?session.timeout.ms=3000"


def partitions_of(run):
    shares = re.findall(r"applying (\d+) of", run.err)
    return int(shares[-1]) if shares else 0


def share_out(members, total):
    def is_shared():
        shares = [partitions_of(run) for run in members]
        return all(shares) and sum(shares) == total

    for run in members:
        run.until(is_shared, "the partitions to be shared")


@pytest.mark.parametrize("scale, kills", [(0.02, 2), pytest.param(0.2, 8, marks=pytest.mark.peers)])
def test_three_consumers_end_equal_through_kills_and_an_alter(
    dbweir, source, postgres, kafka, prefix, scale, kills
):
    db = "bench_oltp"
    run_workload(source, "oltp", scale, "setup")

    for number in (1, 2, 3, 4) if scale < 0.1 else ():
        source.query(f"DELETE FROM {db}.sbtest{number} WHERE id > 2000")
    publish = ("migrate", source.url(db), kafka.url(prefix), *BINARY, "--partitions", 6)
    consume = ("sync", kafka.url(prefix) + SOON, postgres.url())
    producer = dbweir.start(*publish)
    members = [dbweir.start(*consume) for _ in range(3)]

    def applied():
        return postgres.value("SELECT sum(next_offset) FROM _dbweir._dbweir_partitions")

    for turn in range(kills):
        with Workload(source, "oltp", scale / kills, "run") as workload:
            share_out(members, 6)
            before = applied()
            source.query(f"ALTER TABLE {db}.sbtest2 ADD extra{turn} INT NOT NULL DEFAULT {turn}")
            source.query(f"UPDATE {db}.sbtest2 SET extra{turn} = id WHERE id % 7 = 0")
            producer.until(lambda before=before: applied() > before, "more to be applied")
            # Only the leader applies DDL; every other turn such a one is killed.
            members.sort(key=lambda run: 'applying "' not in run.err)
            members.pop(-(turn % 2)).kill()
            members.append(dbweir.start(*consume))
            workload.wait()
    producer.stop()
    dbweir(*publish, *UNTIL_CAUGHT_UP)
    dbweir(*consume, *UNTIL_CAUGHT_UP)
    judge_postgres.assert_same(source, postgres, db)
    for run in members:
        run.stop()


SHAPES = """
CREATE DATABASE shop; USE shop;
CREATE TABLE plain (id INT PRIMARY KEY, v VARCHAR(20), j JSON, d DECIMAL(30,5), b BLOB);
CREATE TABLE coded (id INT PRIMARY KEY, code INT NOT NULL UNIQUE);
CREATE TABLE named (name VARCHAR(20) PRIMARY KEY, v INT);
CREATE TABLE heap (v INT);
CREATE TABLE parent (id INT PRIMARY KEY);
CREATE TABLE child (id INT PRIMARY KEY, parent INT,
    FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO plain WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
    SELECT i, CONCAT('é', i), JSON_OBJECT('a', i), i / 7, UNHEX('00FF') FROM n;
INSERT INTO coded SELECT id, id FROM plain;
INSERT INTO named SELECT CONCAT('n', id), id FROM plain;
INSERT INTO heap SELECT id % 5 FROM plain;
INSERT INTO parent SELECT id FROM plain;
INSERT INTO child SELECT id, id FROM plain;
"""
CHANGES = """
UPDATE plain SET id = id + 100;
UPDATE coded SET code = code + 1 ORDER BY code DESC;
DELETE FROM named; INSERT INTO named SELECT CONCAT('N', id - 100), id FROM plain;
DELETE FROM heap WHERE v = 1 LIMIT 3;
UPDATE parent SET id = id + 100 WHERE id % 2; DELETE FROM parent WHERE id % 3 = 0;
CREATE TABLE late (id INT PRIMARY KEY, v INT); INSERT INTO late SELECT id, id FROM plain;
ALTER TABLE late ADD UNIQUE (v); UPDATE late SET v = v + 1 ORDER BY v DESC;
RENAME TABLE late TO later; DELETE FROM later WHERE id % 2;
SET binlog_row_image = MINIMAL;
UPDATE plain SET id = id + 100 WHERE id < 105; UPDATE plain SET v = 'x' WHERE id % 2;
CREATE TABLE paired (a INT, b INT DEFAULT 7, v INT, PRIMARY KEY (a, b));
INSERT INTO paired (a) SELECT id FROM plain ORDER BY id LIMIT 6; UPDATE paired SET v = 1;
"""


@pytest.mark.parametrize("family", ["mysql", "postgres"])
def test_order_that_matters_survives_the_partitions(dbweir, source, kafka, prefix, family, request):
    target = request.getfixturevalue("target" if family == "mysql" else "postgres")
    assert_same = (judge if family == "mysql" else judge_postgres).assert_same
    source.script(SHAPES)
    publish = ("migrate", source.url("shop"), kafka.url(prefix), *BINARY, "--partitions", 4)
    consume = ("sync", kafka.url(prefix), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*publish, *UNTIL_CAUGHT_UP)
    source.script(CHANGES, "shop")
    dbweir(*publish, *UNTIL_CAUGHT_UP)
    for run in [dbweir.start(*consume) for _ in range(2)]:
        run.wait()
    assert_same(source, target, "shop")
    # A table that is copied again replaces the target's.
    target.query("INSERT INTO shop.heap VALUES (99)")
    dbweir(*publish, *UNTIL_CAUGHT_UP, "--recopy", "heap")
    dbweir(*consume)
    assert_same(source, target, "shop")
    if family == "postgres":
        assert target.value("SELECT count(*) FROM pg_constraint WHERE contype = 'f'") == 1


def test_tail_gives_back_what_was_written(dbweir, source, kafka, prefix):
    start = source.position()
    source.script(SHAPES + CHANGES.replace("SET id = id + 100;", "SET v = NULL;"))
    publish = ("sync", source.url("shop"), kafka.url(prefix), *BINARY, "--from", start)
    dbweir(*publish, "--partitions", 3, *UNTIL_CAUGHT_UP)
    written = dbweir.tail(source.url("shop"), start).lines
    read = dbweir.tail(kafka.url(prefix), "earliest").lines

    def between_statements(lines):
        stretches = [[]]
        for line in lines:
            stretches += [[line], []] if "sql" in line else []
            stretches[-1] += [] if "sql" in line else [line]
        return [sorted(stretch, key=repr) for stretch in stretches]

    assert between_statements(read) == between_statements(written)
    for table in ("coded", "named", "heap", "parent|child"):
        of_table = [
            [line for line in lines if re.fullmatch(table, line.get("table") or "")]
            for lines in (read, written)
        ]
        assert of_table[0] == of_table[1] != []
    rows = [message for message in kafka.read(prefix) if message.value.startswith(b"\xdb\x01C")]
    assert {message.partition for message in rows} == {0, 1, 2}
    assert "a partition that is not there" in dbweir.tail(kafka.url(prefix), "offsets:typo=9").err


@pytest.mark.peers
def test_a_stalled_member_cannot_write_after_losing_its_partitions(
    dbweir, source, postgres, kafka, prefix
):
    source.script(LEDGER)
    publish = ("migrate", source.url("bank"), kafka.url(prefix), *BINARY, "--partitions", 2)
    consume = ("sync", kafka.url(prefix) + SOON, postgres.url())
    producer = dbweir.start(*publish).says(CAUGHT_UP)
    with Ledger(source):
        stalled = dbweir.start(*consume).says(CAUGHT_UP)
        stalled.process.send_signal(signal.SIGSTOP)
        other = dbweir.start(*consume).says(CAUGHT_UP)
        stalled.process.send_signal(signal.SIGCONT)
        share_out([stalled, other], 2)
    judge_postgres.wait_same(stalled, source, postgres, "bank")
    for run in (producer, stalled, other):
        run.stop()


def test_refusals(dbweir, source, postgres, kafka, prefix):
    source.script(f"{LEDGER}; INSERT INTO bank.ledger VALUES (1, 1)")
    publish = ("migrate", source.url("bank"), kafka.url(prefix), *BINARY, "--partitions", 1)
    consume = ("sync", kafka.url(prefix), postgres.url(), *UNTIL_CAUGHT_UP)
    assert "no topic" in dbweir(*consume, status=FAILED).error
    dbweir(*publish, *UNTIL_CAUGHT_UP)
    postgres.script(
        "CREATE SCHEMA bank; CREATE TABLE bank.ledger (id int PRIMARY KEY, n bigint NOT NULL);"
        "INSERT INTO bank.ledger VALUES (5, 5)"
    )
    assert "holds rows" in dbweir(*consume, status=FAILED).error
    assert postgres.query("SELECT * FROM bank.ledger") == [(5, 5)]
    dbweir(*consume, "--existing", "truncate")
    assert postgres.query("SELECT * FROM bank.ledger") == [(1, 1)]
    assert "other tables" in dbweir(*consume, "--tables", "bank.x", status=FAILED).error

    kafka.write(prefix, [(b"", b"\xdb\x01C\x00\xff")])
    (offset,) = (message.offset for message in kafka.read(prefix)[-1:])
    error = dbweir(*consume, status=FAILED).error
    assert f"partition 0, offset {offset}" in error and "damaged" in error

    kafka.delete(prefix)
    assert f"the topic {prefix} is gone" in dbweir(*consume, status=FAILED).error
    postgres.query("DELETE FROM _dbweir._dbweir_partitions")
    assert "no topic" in dbweir(*consume, status=FAILED).error


def test_changes_between_two_halves_of_a_copy(dbweir, source, postgres, kafka, prefix):
    """No reader has the parents, whose changes cascade, nor a table that is then renamed."""
    source.script(
        SHAPES + "CREATE TABLE rest (id INT PRIMARY KEY); INSERT INTO rest VALUES (1), (2)"
    )
    publish = ("migrate", source.url("shop"), kafka.url(prefix), *BINARY, "--partitions", 2)
    slowly = ("--workers", 1, "--rows-per-second", 30)
    dbweir.start(*publish, *slowly).says("copying shop.named").kill()
    source.script(
        """DELETE FROM parent WHERE id < 9; UPDATE parent SET id = id + 100 WHERE id % 2;
           DELETE FROM rest WHERE id = 1; RENAME TABLE rest TO moved; UPDATE moved SET id = 3""",
        "shop",
    )
    dbweir(*publish, *UNTIL_CAUGHT_UP)
    consume = ("sync", kafka.url(prefix), postgres.url(), *UNTIL_CAUGHT_UP)
    dbweir(*consume)
    judge_postgres.assert_same(source, postgres, "shop")
    source.query("DELETE FROM shop.parent WHERE id % 3 = 0")
    dbweir(*publish, *UNTIL_CAUGHT_UP, "--recopy", "parent")
    dbweir(*consume)
    judge_postgres.assert_same(source, postgres, "shop")
