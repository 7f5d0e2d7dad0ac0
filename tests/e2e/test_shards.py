"""Several tables of the source into one of the target."""

import random
import threading
from contextlib import contextmanager

from connectors import json_lines
from harness import CAUGHT_UP, COPYING, FAILED, NO, SCALE, SEED, UNTIL_CAUGHT_UP
from transformed import KEY, KEYED, bag, hmac_sql, wait_for_rows

SHARDS = [f"shop_{db}.orders_{table}" for db in range(2) for table in range(2)]
MERGE = ("--tables", "shop_*.*", "--merge", "shop_*.orders_*=sales.orders")
ORIGIN = ("--add-column", "db=meta:db", "--add-column", "part=meta:table")
JOB = """
source: {source}
target: {target}
name: sales
hash-key: ${{SALES_KEY}}
tables:
  shop_*.orders_*:
    merge: sales.orders
    where: status <> 'void' AND total >= 10
    drop-columns: [note]
    hash: [email]
"""


def create_shards(source, rows, overlapping=False):
    for number, shard in enumerate(SHARDS):
        ids = range(rows) if overlapping else range(number, rows * len(SHARDS), len(SHARDS))
        values = (f"({n}, 'u{n}@example.com', 'paid', {n % 40}.5, 'note')" for n in ids)
        source.query(f"CREATE DATABASE IF NOT EXISTS {shard.split('.')[0]}")
        source.query(
            f"CREATE TABLE {shard} (id INT PRIMARY KEY, email VARCHAR(40), status VARCHAR(8),"
            " total DECIMAL(8,2), note TEXT) CHARSET utf8mb4"
        )
        source.query(f"INSERT INTO {shard} VALUES {', '.join(values)}")


def union(columns, shards=SHARDS, where="TRUE"):
    return " UNION ALL ".join(f"SELECT {columns} FROM {shard} WHERE {where}" for shard in shards)


@contextmanager
def writing(source, ids):
    """Seeded, model-written changes: rows cross the filter, and move between shards."""
    chance, ending, done, failures = random.Random(SEED), threading.Event(), [0], []

    def statements():
        n, (one, other) = chance.randrange(ids), chance.sample(SHARDS, 2)
        status = chance.choice(["'paid'", "'VOID'", "NULL", "'new'"])
        everywhere = [f"DELETE FROM {shard} WHERE id = {n}" for shard in SHARDS]
        near = f"id BETWEEN {n} AND {n + 40}"
        return chance.choice(
            [
                [*everywhere, f"INSERT INTO {one} VALUES ({n}, 'é{n}', {status}, {n % 30}, NULL)"],
                [f"UPDATE {one} SET status = {status}, email = NULL WHERE {near}"],
                [f"UPDATE {shard} SET total = 25 - total WHERE {near}" for shard in (one, other)],
                everywhere,
            ]
        )

    def write():
        try:
            with source.connect() as connection, connection.cursor() as cursor:
                while not ending.is_set():
                    connection.begin()
                    for sql in statements():
                        cursor.execute(sql)
                    connection.commit()
                    done[0] += 1
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield done
    finally:
        ending.set()
        thread.join()
    assert not failures


def test_a_job_file_merges_shards_under_load_and_kills(
    dbweir, one_flavour, source, postgres, tmp_path
):
    rows = int(100_000 * SCALE)
    create_shards(source, rows)
    path = tmp_path / "sales.yaml"
    path.write_text(JOB.format(source=source.url(), target=postgres.url()))
    env, chance = {"SALES_KEY": KEY}, random.Random(SEED)
    with writing(source, rows * 5) as done:
        for moment in (COPYING, f"{COPYING}shop_1", *[CAUGHT_UP] * 4):
            job = dbweir.start("run", path, env=env).says(moment, CAUGHT_UP)
            goal = done[0] + (chance.randrange(200) if moment == CAUGHT_UP else 0)
            job.until(lambda goal=goal: done[0] >= goal, "more writes").kill()
    dbweir("run", path, *UNTIL_CAUGHT_UP, env=env)

    columns = f"id, {hmac_sql('email')}, status, total"
    expected = bag(source, union(columns, where="status <> 'void' AND total >= 10"))
    assert 0 < len(expected) < len(bag(source, union("id")))
    assert bag(postgres, "SELECT * FROM sales.orders") == expected
    verify = ("run", path, "--command", "verify", "--format", "json")
    assert dbweir(*verify, env=env).report["result"] == "equal"
    postgres.query("UPDATE sales.orders SET total = 0 WHERE id = %s", int(expected[-1][0]))
    tables = dbweir(*verify, env=env, status=NO).report["tables"]
    assert [sum(t[count] for t in tables) for count in ("missing", "extra", "changed")] == [0, 0, 1]


def test_shards_are_altered_one_by_one(dbweir, one_flavour, source, either_target):
    create_shards(source, 5, overlapping=True)
    shards = list(SHARDS)
    pair = (source.url(), either_target.url(), *MERGE, *ORIGIN, "--hash", "email")
    job = dbweir.start("migrate", *pair, env=KEYED).says(CAUGHT_UP)

    def roll(change, columns):
        for shard in shards:
            source.query(change.format(shard))
            for other in shards:
                source.query(f"INSERT INTO {other} (id) SELECT IFNULL(MAX(id), 0) + 1 FROM {other}")
        check(columns)

    def check(columns):
        got = f"SELECT {columns} FROM sales.orders"
        wait_for_rows(job, source, union(columns, shards), either_target, got)

    source.query("SET sql_mode = ''")
    try:
        roll("ALTER TABLE {} ADD n INT NOT NULL, ADD m INT DEFAULT 7, ADD KEY (n)", "id, n, m")
        roll("ALTER TABLE {} MODIFY status VARCHAR(20), DROP n", "id, status, m")
    finally:
        source.query("SET sql_mode = DEFAULT")
    shards.append("shop_1.orders_2")
    source.query(f"CREATE TABLE {shards[-1]} LIKE {shards[0]}")
    source.query(f"INSERT INTO {shards[-1]} SELECT * FROM {shards[0]}")
    check("id, status, m")
    assert "again" not in job.err

    # Each of these leaves rows that no statement on the shared table would.
    for change in (
        f"TRUNCATE {shards[1]}",
        f"ALTER TABLE {shards[2]} DROP m; ALTER TABLE {shards[2]} ADD m INT DEFAULT 7",
        f"DROP TABLE {shards[0]}",
    ):
        source.query(f"UPDATE {SHARDS[2]} SET m = m + 1")
        source.script(change)
        shards = shards[change.startswith("DROP") :]
        check("id, status, m")
    job.stop()
    dbweir("verify", *pair, env=KEYED)


def test_values_of_a_dropped_column_do_not_return_in_a_later_run(
    dbweir, one_flavour, source, target
):
    create_shards(source, 2)
    job = ("migrate", source.url(), target.url(), *MERGE, *UNTIL_CAUGHT_UP)
    dbweir(*job)
    source.query(f"ALTER TABLE {SHARDS[1]} DROP note")
    dbweir(*job)
    source.query(f"ALTER TABLE {SHARDS[1]} ADD note TEXT")
    dbweir(*job)
    assert bag(target, "SELECT id, note FROM sales.orders") == bag(source, union("id, note"))


def test_a_shard_made_before_the_copy_ends_reaches_a_stream(dbweir, one_flavour, source, tmp_path):
    create_shards(source, 200)
    job = ("migrate", source.url(), f"file:{tmp_path / 'out'}", *MERGE)
    dbweir.start(*job, "--rows-per-second", "1").says(f"{COPYING}shop_0").kill()
    source.query(f"CREATE TABLE shop_1.orders_2 LIKE {SHARDS[0]}")
    source.query("INSERT INTO shop_1.orders_2 (id) VALUES (800)")
    for times, more in enumerate([(), ("--recopy", SHARDS[0])], 1):  # One shard brings them all.
        dbweir(*job, *more, *UNTIL_CAUGHT_UP)
        ids = [line["after"]["id"] for line in json_lines(tmp_path / "out") if "after" in line]
        assert sorted(ids) == sorted([*range(801)] * times)


def test_shards_that_share_a_key_stop_the_job(dbweir, one_flavour, source, either_target):
    create_shards(source, 3, overlapping=True)
    run = dbweir("copy", source.url(), either_target.url(), *MERGE, status=FAILED)
    assert "sales.orders" in run.error
    assert "meta:table" in run.err


def test_schema_prints_one_table_for_all(dbweir, one_flavour, source, either_target):
    create_shards(source, 1)
    source.query(f"ALTER TABLE {SHARDS[3]} ADD extra INT")
    script = dbweir("schema", source.url(), "--to", either_target.url(), *MERGE, *ORIGIN).out
    either_target.script(script)
    either_target.query(
        "INSERT INTO sales.orders (id, extra, db, part) VALUES (1, 1, 'a', 'b'), (1, 1, 'a', 'c')"
    )
    assert script.count("CREATE TABLE") == 1
