"""Oracle as a source, against the simulator in oracle/."""

import datetime
import json
import subprocess
from contextlib import ExitStack
from decimal import Decimal

import pytest

from harness import BINARY, CAUGHT_UP, COPYING, FOLLOWING, NO, REFUSED, SEED, UNTIL_CAUGHT_UP
from oracle.database import Database, Table
from oracle.judge import assert_equal
from oracle.redo import CONTAINERS
from oracle.server import Fault, Oracle
from oracle.shop import SHOP, add_item, insert
from oracle.values import Column
from oracle.workload import ID, Workload

SETUPS = {
    "10g": {"release": 10},
    "11g-rac": {"release": 11, "threads": 2},
    "12c-cdb": {"release": 12, "is_cdb": True},
    "19c-cdb-rac": {"release": 19, "is_cdb": True, "threads": 2},
    "19c-standby": {"release": 19, "is_standby": True, "threads": 2},
}


LONG_RUN_ONLY = ("10g", "11g-rac", "12c-cdb")


@pytest.fixture
def simulate():
    with ExitStack() as stack:
        yield lambda **setup: stack.enter_context(Oracle(Database(**setup)))


def ids(run):
    return [int(row["after"]["ID"]) for row in run.rows]


def migrate_with_kills(dbweir, oracle, target, *parameters):
    workload = Workload(oracle, SEED)
    source = oracle.url("retry-times=10", *parameters)
    migrate = ("migrate", source, target.url(), *SHOP, "--chunk-size", "4KiB")
    workload.run_along()
    for phase, steps in ((COPYING, 60), (FOLLOWING, 250), (FOLLOWING, 250)):
        run = dbweir.start(*migrate).says(phase, FOLLOWING)
        goal, workload.alters = workload.steps + steps, phase == FOLLOWING
        run.until(lambda goal=goal: workload.steps >= goal, "the workload").kill()
        with oracle.lock:
            for _ in range(100):
                workload.step()
            workload.alter()
    workload.finish()
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert_equal(oracle.db, target)
    dbweir("verify", source, target.url(), *SHOP)


@pytest.mark.parametrize(
    "setup",
    [pytest.param(name, marks=[pytest.mark.peers] * (name in LONG_RUN_ONLY)) for name in SETUPS],
)
def test_postgres_ends_equal(dbweir, simulate, postgres, setup):
    migrate_with_kills(dbweir, simulate(**SETUPS[setup]), postgres)


@pytest.mark.any_flavour
def test_mysql_ends_equal(dbweir, simulate, target):
    oracle = simulate(**SETUPS["11g-rac"])
    migrate_with_kills(dbweir, oracle, target, "io-threads=3", "max-log-file-size=1")


@pytest.mark.peers
def test_oceanbase_ends_equal(dbweir, simulate, oceanbase):
    migrate_with_kills(dbweir, simulate(**SETUPS["19c-cdb-rac"]), oceanbase)


@pytest.mark.parametrize("how", ["is_deleted", "is_lost"])
def test_a_missing_log_stops_the_job(dbweir, simulate, postgres, how):
    oracle = simulate(threads=2)
    item = add_item(oracle)
    migrate = ("migrate", oracle.url("retry-times=1"), postgres.url(), *SHOP, *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    logs = []
    for number in range(6):
        insert(oracle, item, number, thread=2)
        logs.append(oracle.db.switch_log(2))

    setattr(logs[1], how, True)
    assert f"thread 2, sequence {logs[1].sequence}" in dbweir(*migrate, status=REFUSED).err
    assert postgres.value('SELECT count(*) FROM "SHOP"."ITEM"') <= 1
    setattr(logs[1], how, False)
    dbweir(*migrate)
    assert_equal(oracle.db, postgres)


def test_late_redo_and_a_failed_fetch_lose_and_repeat_nothing(dbweir, simulate):
    oracle = simulate()
    item = add_item(oracle)
    run = dbweir.start("tail", oracle.url(), *SHOP)
    run.until(lambda: any("V$LOGMNR" in sql for sql in oracle.statements), "a pass")
    with oracle.lock:
        late = oracle.db.begin(is_private=True)
        late.insert(item, ID=1)
        insert(oracle, item, 2)
    run.until(lambda: ids(run) == [2], "the first commit")
    with oracle.lock:
        late.commit()
        insert(oracle, item, 3)
        oracle.faults.append(Fault("V$LOGMNR_CONTENTS", 310, 0.8))
    run.until(lambda: 3 in ids(run), "the last commit").stop()
    assert ids(run) == [2, 1, 3]
    assert "ORA-00310" in run.err


# Each type that the workload lacks: a value as Oracle prints it, and as PostgreSQL does.
OTHER_TYPES = {
    "CHAR(4)": ("ab  ", "ab  "),
    "NCHAR(2)": ("茶 ", "茶 "),
    "NCLOB": ("🍵", "🍵"),
    "LONG": ("long", "long"),
    "LONG RAW": (b"\0\xff", "\\x00ff"),
    "ROWID": ("AAAWq3AAMAAAAKjAAB", "AAAWq3AAMAAAAKjAAB"),
    "NUMBER": ("-1.5E+40", "-15" + "0" * 39),
    "FLOAT": (".125", "0.125"),
    "BINARY_FLOAT": ("-Inf", "-Infinity"),
    "TIMESTAMP(3) WITH LOCAL TIME ZONE": (" 2024-05-06 07:08:09.5", "2024-05-06 07:08:09.5+00"),
    "INTERVAL YEAR(2) TO MONTH": ("-07-11", "-7 years -11 mons"),
}


def test_other_types_are_copied_and_streamed_alike(dbweir, simulate, postgres):
    oracle = simulate()
    values = {f"C{at}": value for at, (value, _) in enumerate(OTHER_TYPES.values())}
    item = add_item(oracle, *map(Column, values, OTHER_TYPES))
    for number in (1, 2):
        insert(oracle, item, number, **values)
        dbweir("migrate", oracle.url(), postgres.url(), *SHOP, *UNTIL_CAUGHT_UP)
    postgres.query("SET TimeZone = 'UTC'")
    texts = ", ".join(f'"{name}"::text' for name in values)
    expected = tuple(text for _, text in OTHER_TYPES.values())
    assert postgres.query(f'SELECT {texts} FROM "SHOP"."ITEM"') == [expected] * 2
    dbweir("verify", oracle.url(), postgres.url(), *SHOP)


def test_rows_from_before_ddl_are_decoded_from_the_history(dbweir, simulate, postgres):
    oracle = simulate()
    item = add_item(oracle)
    migrate = ("migrate", oracle.url(), postgres.url(), *SHOP, *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    insert(oracle, item, 1)
    oracle.db.add_column(item, Column("PRICE", "NUMBER(5,2)"))
    insert(oracle, item, 2, PRICE=Decimal("-1.5"))
    oracle.db.drop_column(item, "NAME")
    brief = oracle.db.create(Table("BRIEF", (ID,), ("ID",)))
    insert(oracle, brief, 3)
    oracle.db.drop(brief)
    assert COPYING not in dbweir(*migrate).err
    assert_equal(oracle.db, postgres)
    assert postgres.tables("SHOP") == ["ITEM"]


def test_places_to_start_from(dbweir, simulate):
    oracle = simulate()
    item = add_item(oracle)
    insert(oracle, item, 1)
    oracle.db.switch_log()
    insert(oracle, item, 2)
    scn = oracle.db.scn
    insert(oracle, item, 3)

    whole = dbweir.tail(oracle.url(), "earliest", *SHOP)
    assert ids(whole) == [1, 2, 3]
    assert ids(dbweir.tail(oracle.url(), f"scn:{scn}", *SHOP)) == [2, 3]
    assert ids(dbweir.tail(oracle.url(), whole.rows[2]["pos"], *SHOP)) == [3]
    assert ids(dbweir.tail(oracle.url(), "now", *SHOP)) == []
    committed = datetime.datetime.fromisoformat(whole.rows[0]["ts"])
    assert abs(datetime.datetime.now(datetime.UTC) - committed).total_seconds() < 600
    assert ids(dbweir.tail(oracle.url(), f"time:{whole.rows[0]['ts']}", *SHOP)) == [1, 2, 3]


def test_half_a_transaction_is_not_delivered_from_the_earliest_log(dbweir, simulate):
    oracle = simulate()
    item = add_item(oracle)
    old = oracle.db.begin()
    old.insert(item, ID=1)
    logs = [oracle.db.switch_log() for _ in range(4)]
    logs[0].is_deleted = True
    old.insert(item, ID=2)
    run = dbweir.start("tail", oracle.url(), *SHOP, "--from", "earliest")
    run.until(lambda: any("GV$TRANSACTION" in sql for sql in oracle.statements), "a census")
    for number in (3, 4, 5):  # Each needs a later pass.
        insert(oracle, item, number)
        run.until(lambda number=number: number in ids(run), "the row")
    with oracle.lock:
        old.commit()
        insert(oracle, item, 6)
    run.until(lambda: 6 in ids(run), "the last commit").stop()
    assert ids(run) == [3, 4, 5, 6]
    assert "began before the oldest log" in run.err


def test_changes_to_a_table_that_the_dictionary_lacks_are_reported(dbweir, simulate):
    oracle = simulate()
    add_item(oracle)
    insert(oracle, Table("UNSEEN", (ID,), id=7), 1)
    run = dbweir.tail(oracle.url(), "earliest", *SHOP)
    assert not run.rows
    assert "SHOP.UNSEEN" in run.err


def test_a_lob_is_found_under_the_key_that_its_row_gets_later(dbweir, simulate):
    oracle = simulate()
    item = add_item(oracle, Column("BODY", "CLOB"))
    row_id = insert(oracle, item, 1, BODY="start")
    with oracle.db.begin() as transaction:
        transaction.append(item, row_id, "BODY", " and end")
        transaction.update(item, row_id, ID=2)
    last = dbweir.tail(oracle.url(), "earliest", *SHOP).rows[-1]["after"]
    assert (last["ID"], last["BODY"]) == ("2", "start and end")


def test_a_dump_replays_as_the_server_reads(dbweir, simulate, tmp_path):
    oracle = simulate(threads=2)
    workload = Workload(oracle, SEED, rows=5)
    workload.append = lambda: None
    for _ in range(300):
        workload.step()
    workload.finish()
    options = ("--from", "earliest", *UNTIL_CAUGHT_UP)
    dump = tmp_path / "dump"
    dump.write_bytes(dbweir("events", oracle.url(), *options, "--format", "json").out_bytes)
    live, replayed = dbweir("tail", oracle.url(), *options), dbweir("tail", dump)
    assert live.rows
    assert [row | {"pos": 0} for row in replayed.rows] == [row | {"pos": 0} for row in live.rows]


def test_a_local_account_mines_in_its_pdb_only_from_19c(dbweir, simulate):
    for release in (19, 12):
        oracle = simulate(release=release, is_cdb=True)
        insert(oracle, add_item(oracle), 1)
        tail = ("tail", oracle.url(service="sales"), "--from", "earliest", *UNTIL_CAUGHT_UP)
        if release == 19:
            assert ids(dbweir(*tail)) == [1]
        else:
            assert "common account" in dbweir(*tail, status=REFUSED).err


def test_a_jdbc_url_and_a_wrong_password(dbweir, simulate):
    oracle = simulate()
    insert(oracle, add_item(oracle), 1)
    environment = {"DBWEIR_ORACLE_DRIVER": oracle.url().partition("driver=")[2]}
    url = f"jdbc:oracle:thin:miner/tiger@127.0.0.1:{oracle.port}:ORCL"
    run = dbweir("tail", url, "--from", "earliest", *UNTIL_CAUGHT_UP, env=environment)
    assert ids(run) == [1]
    assert "tiger" not in run.err
    assert "ORA-01017" in dbweir("tail", oracle.url(password="lion"), status=REFUSED).error


def test_another_pdb_is_another_source(dbweir, simulate, postgres, monkeypatch):
    oracle = simulate(is_cdb=True)
    add_item(oracle)
    migrate = (postgres.url(), *SHOP, *UNTIL_CAUGHT_UP)
    dbweir("migrate", oracle.url(), *migrate)
    monkeypatch.setitem(CONTAINERS, 3, "HR")
    other = oracle.url().replace("pdb=sales", "pdb=hr")
    assert "pluggable" in dbweir("migrate", other, *migrate, status=REFUSED).err


def test_a_new_incarnation_stops_the_job(dbweir, simulate, postgres):
    oracle = simulate()
    add_item(oracle)
    migrate = ("migrate", oracle.url(), postgres.url(), *SHOP, *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    oracle.db.resetlogs = oracle.db.scn
    assert "RESETLOGS" in dbweir(*migrate, status=REFUSED).err


def test_check_gives_the_statements_that_mend_the_source(dbweir, simulate, postgres):
    oracle = simulate()
    item = add_item(oracle, Column("SCAN", "BFILE"), Column("FORM", "XMLTYPE"), logging=None)
    oracle.db.settings = {"LOG_MODE": "NOARCHIVELOG", "SUPPLEMENTAL_LOG_DATA_MIN": "NO"}
    oracle.db.privileges -= {"LOGMINING", "FLASHBACK ANY TABLE"}
    oracle.faults.append(Fault(" AS OF SCN ", 1031))
    long = oracle.db.add(Table("L" * 31, (Column("BODY", "CLOB"),)))
    check = ("check", oracle.url(), postgres.url(), *SHOP, "--format", "json")
    report = dbweir(*check, status=NO).out
    for text in (
        "ALTER DATABASE ARCHIVELOG",
        "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA",
        'ALTER TABLE "SHOP"."ITEM" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS',
        "GRANT LOGMINING TO miner",
        'GRANT SELECT, FLASHBACK ON "SHOP"."ITEM" TO miner',
        "over 30 characters",
        "differ only in their LOBs",
        "SHOP.ITEM.SCAN",
        "SHOP.ITEM.FORM",
    ):
        assert json.dumps(text)[1:-1] in report

    oracle.db.settings, oracle.db.privileges = Database().settings, Database().privileges
    item.logging = "ALL COLUMN LOGGING"
    oracle.db.drop(long)
    assert "never against a real server" in dbweir(*check, "--drop-columns", "SCAN,FORM").out


@pytest.mark.any_flavour
def test_check_finds_values_that_the_target_cannot_hold(dbweir, simulate, target):
    oracle = simulate()
    item = add_item(oracle, Column("BARE", "NUMBER"), Column("FINE", "TIMESTAMP(9)"))
    insert(oracle, item, 1, BARE=Decimal("0.5"), FINE=" 2024-05-06 07:08:09.123456000")
    check = ("check", oracle.url(), target.url(), *SHOP, "--values")
    dbweir(*check)
    insert(oracle, item, 2, BARE=Decimal("1E+60"), FINE=" 2024-05-06 07:08:09.123456789")
    report = dbweir(*check, status=NO).out
    assert "BARE" in report
    assert "FINE" in report


@pytest.mark.any_flavour
def test_check_finds_keys_that_collide_once_converted(dbweir, simulate, target):
    oracle = simulate()
    table = oracle.db.add(Table("TICK", (Column("ID", "TIMESTAMP(9)"),), ("ID",)))
    for nanoseconds in (1, 2):
        insert(oracle, table, f" 2024-05-06 07:08:09.{nanoseconds:09}")
    report = dbweir("check", oracle.url(), target.url(), *SHOP, "--values", status=NO).out
    assert "collision" in report


def add_related_tables(oracle):
    price = Column("PRICE", "NUMBER(12,2)", required=True, default="0")
    item = add_item(oracle, price, Column("ADDED", "DATE", default="SYSDATE"), comment="Wares")
    item.unique, item.checks = {"ITEM_NAME": ("NAME",)}, {"ITEM_PRICE": "price >= 0"}
    line = Table(
        "LINE", (ID, Column("ITEM", "NUMBER(10)")), ("ID",), indexes={"BY_ITEM": ("ITEM",)}
    )
    oracle.db.add(line).foreign = {"LINE_ITEM": (("ITEM",), item, "CASCADE")}
    oracle.db.views["CHEAP"] = "select id, nvl(name, 'none') as label from item where price < 5"
    oracle.db.sequences["ITEM_IDS"] = 41
    return item, line


RELATED_TABLES = """
REM The shop's tables
ALTER SESSION SET CURRENT_SCHEMA = shop;
CREATE TABLE item (
  id NUMBER(10) CONSTRAINT item_pk PRIMARY KEY USING INDEX TABLESPACE users,
  name VARCHAR2(40 BYTE) CONSTRAINT item_name UNIQUE,
  price NUMBER(12,2) DEFAULT 0 NOT NULL ENABLE CONSTRAINT item_price CHECK (price >= 0),
  added DATE DEFAULT SYSDATE
) SEGMENT CREATION IMMEDIATE PCTFREE 10 STORAGE (INITIAL 65536) TABLESPACE users;
CREATE TRIGGER idle BEFORE DELETE ON item BEGIN NULL; END;
CREATE TABLE line (id NUMBER(10) PRIMARY KEY, item NUMBER(10));
ALTER TABLE line ADD CONSTRAINT line_item FOREIGN KEY (item) REFERENCES item ON DELETE CASCADE;
CREATE INDEX by_item ON line (item);
CREATE SEQUENCE item_ids START WITH 41 NOORDER;
CREATE OR REPLACE VIEW cheap AS select id, nvl(name, 'none') as label from item where price < 5;
"""


@pytest.fixture(params=["dictionary", "file"])
def schema_source(request, simulate, tmp_path):
    if request.param == "file":
        (tmp_path / "schema.sql").write_text(RELATED_TABLES)
        return tmp_path / "schema.sql"
    oracle = simulate()
    add_related_tables(oracle)
    return oracle.url()


def assert_schema_works(server, mark):
    def query(sql):
        return [tuple(row) for row in server.query(sql.replace('"', mark))]

    query('INSERT INTO "SHOP"."ITEM" ("ID") VALUES (1)')
    query('INSERT INTO "SHOP"."LINE" VALUES (1, 1)')
    assert query('SELECT "LABEL" FROM "SHOP"."CHEAP"') == [("none",)]
    query('DELETE FROM "SHOP"."ITEM" WHERE "ADDED" IS NOT NULL')
    assert not query('SELECT * FROM "SHOP"."LINE"')


def test_a_schema_works_on_postgres(dbweir, schema_source, postgres):
    postgres.script(dbweir("schema", schema_source, *SHOP, "--to", "postgres").out)
    assert_schema_works(postgres, '"')
    assert postgres.value("""SELECT nextval('"SHOP"."ITEM_IDS"')""") == 41


@pytest.mark.any_flavour
def test_a_schema_works_on_mysql(dbweir, schema_source, target):
    target.script(dbweir("schema", schema_source, *SHOP, "--to", target.url()).out)
    assert_schema_works(target, "`")


def test_a_schema_for_oceanbase_in_oracle_mode(dbweir, schema_source):
    script = dbweir("schema", schema_source, *SHOP, "--to", "oceanbase-oracle").out
    for text in ("NUMBER(12,2)", "ON DELETE CASCADE", '"BY_ITEM"', "START WITH 41", '"CHEAP"'):
        assert text in script


def test_text_that_is_no_statement_is_reported(dbweir, tmp_path):
    script = tmp_path / "shop.sql"
    script.write_text(
        "CREATE TABLE a (id NUMBER(9));\nGRANT SELECT ON a TO b;\n"
        "CREATE\N{NO-BREAK SPACE}TABLE b (id NUMBER(9));\n"
    )
    objects = dbweir("schema", script, "--to", "postgres", "--format", "json").report["objects"]
    left = [each["object"] for each in objects if each["result"] == "not converted"]
    assert left == [f"{script}:3"]


def test_a_logged_cascade_is_applied_once(dbweir, simulate, postgres):
    oracle = simulate()
    item, line = add_related_tables(oracle)
    parent = insert(oracle, item, 1, PRICE=1)
    child = insert(oracle, line, 1, ITEM=1)
    run = dbweir.start("migrate", oracle.url(), postgres.url(), *SHOP).says(CAUGHT_UP)
    with oracle.lock, oracle.db.begin() as transaction:
        transaction.delete(item, parent)
        transaction.delete(line, child)
    insert(oracle, item, 2, PRICE=2)
    run.until(lambda: postgres.query('SELECT "ID" FROM "SHOP"."ITEM"') == [(2,)], "the row").stop()
    assert_equal(oracle.db, postgres)


def test_kafka_gets_the_copy_and_the_changes(dbweir, simulate, kafka, prefix):
    oracle = simulate()
    item = add_item(oracle)
    migrate = ("migrate", oracle.url(), kafka.url(prefix), *SHOP, *UNTIL_CAUGHT_UP)
    for number in (1, 2):
        insert(oracle, item, number)
        dbweir(*migrate, "--format", "json")
    lines = [json.loads(message.value) for message in kafka.read(f"{prefix}.SHOP.ITEM")]
    rows = [(line["op"], line["after"]["ID"]) for line in lines if "after" in line]
    assert rows == [("read", "1"), ("insert", "2")]


def test_the_odbc_layer_works_with_an_independent_driver(postgres):
    port = postgres.url().rpartition(":")[2].partition("/")[0]
    user, database = postgres.query("SELECT current_user, current_database()")[0]
    settings = (
        f"Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={port};UID={user};Database={database}"
    )

    def probe(*arguments):
        command = [BINARY.parent / "odbc_probe", settings, *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, check=False, timeout=60
        ).stdout

    series = "SELECT n, NULLIF(repeat('茶', n % 3), '') FROM generate_series(1, 2500) n"
    expected = "".join(f"{n}|{'茶' * (n % 3) or 'NULL'}\n" for n in range(1, 2501))
    assert probe(series, "8", "8") == expected
    assert probe(series, "8", "0") == expected
    assert probe("SELECT repeat('茶x', 100000)", "0") == "茶x" * 100_000 + "\n"
    assert probe("SELECT 'longer than its buffer'", "4").startswith("error")
    failing = "DO $$ BEGIN RAISE 'ORA-01291: missing logfile'; END $$"
    assert probe(failing, "8").startswith("error 1291")
