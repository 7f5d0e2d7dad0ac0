"""Oracle's DDL in the redo, and changes that it or their order makes hard to place."""

from dataclasses import replace

import pytest

from harness import COPYING, FAILED, UNTIL_CAUGHT_UP
from oracle.database import Database, Table
from oracle.judge import assert_equal
from oracle.server import Oracle
from oracle.shop import SHOP, add_item, insert
from oracle.values import Column
from oracle.workload import ID
from testbed import Postgres

SPLIT = "alter table item split partition late at (9) into (partition a, partition b)"


@pytest.fixture
def oracle():
    with Oracle(Database()) as server:
        yield server


@pytest.fixture
def migrate(dbweir, oracle, postgres):
    def run(*more, until=UNTIL_CAUGHT_UP, **named):
        return dbweir("migrate", oracle.url(), postgres.url(), *SHOP, *until, *more, **named)

    return run


def test_a_split_table_is_copied_again_only_if_rows_may_be_unread(migrate, oracle, postgres):
    item = add_item(oracle)
    migrate("--no-store")
    # To LogMiner, a partition that has been split is an object that has been dropped.
    partition = replace(oracle.db.add_partition(item), is_dropped=True)
    insert(oracle, partition, 1)
    for _ in range(2):
        oracle.db.switch_log()
    between = oracle.db.scn
    oracle.db.ddl(item, SPLIT)
    migrate("--no-store", until=("--until", f"scn:{between}"))
    migrate()
    assert_equal(oracle.db, postgres)

    oracle.db.ddl(item, SPLIT)
    assert COPYING not in migrate().err


def test_a_new_partition_is_found_after_its_table_is_renamed(migrate, oracle, postgres):
    item = add_item(oracle)
    other = oracle.db.add(Table("OTHER", item.columns, ("ID",)))
    migrate()
    insert(oracle, replace(oracle.db.add_partition(item), name="OTHER"), 1)
    oracle.db.rename(other, "OLD")
    oracle.db.rename(item, "OTHER")
    assert COPYING not in migrate().err
    assert_equal(oracle.db, postgres)


@pytest.mark.parametrize(
    "ddl",
    [
        "alter table item exchange partition p with table shop.other without validation",
        "alter table item drop partition p update indexes",
    ],
    ids=["exchange", "drop"],
)
def test_rows_that_go_with_another_tables_partition(migrate, oracle, postgres, ddl):
    item = add_item(oracle)
    other = oracle.db.add(Table("OTHER", item.columns, ("ID",)))
    if "drop" in ddl:  # It is partitioned by reference.
        other.foreign = {"PARENT": (("ID",), item, "NO ACTION")}
    for table in (item, other):
        insert(oracle, table, 1)
    migrate()
    oracle.db.ddl(item, ddl)
    other.versions.clear()
    migrate()
    assert_equal(oracle.db, postgres)


def test_columns_that_trade_names(migrate, oracle, postgres):
    item = add_item(oracle, Column("NOTE", "VARCHAR2(40)"))
    migrate()
    insert(oracle, item, 1, NOTE="hot")
    oracle.db.rename_column(item, "NOTE", "HINT")
    assert COPYING not in migrate().err
    assert_equal(oracle.db, postgres)

    insert(oracle, item, 2, HINT="cold")
    for old, new in (("NAME", "SPARE"), ("HINT", "NAME"), ("SPARE", "HINT")):
        oracle.db.rename_column(item, old, new)
    migrate()
    assert_equal(oracle.db, postgres)

    insert(oracle, item, 3, HINT="warm")
    for old, new in (("NAME", "OLD"), ("HINT", "NAME")):
        oracle.db.rename_column(item, old, new)
    assert "--recopy" in migrate(status=FAILED).err


def test_an_update_that_passes_through_a_duplicate_key(migrate, oracle, postgres):
    item = add_item(oracle)
    first, second = (insert(oracle, item, number, NAME=f"n{number}") for number in (1, 2))
    migrate()
    harmless = ((second, 3), (first, 2), (first, 11), (second, 12))
    for moves in (harmless, ((first, 12), (second, 13))):
        with oracle.db.begin() as transaction:
            for row_id, number in moves:
                transaction.update(item, row_id, ID=number)
        run = migrate(status=0 if moves is harmless else FAILED)
    assert "the same key" in run.err
    migrate("--recopy", "SHOP.ITEM")
    assert_equal(oracle.db, postgres)


def test_a_row_is_replaced_under_a_deferrable_key(dbweir, oracle):
    item = add_item(oracle, is_deferrable=True)
    old = insert(oracle, item, 1)
    with oracle.db.begin() as transaction:
        transaction.insert(item, ID=1, NAME="new")
        transaction.delete(item, old)
    assert "the same key" in dbweir.tail(oracle.url(), "earliest", *SHOP).err


def test_a_table_made_by_a_query_is_emptied(migrate, oracle, postgres):
    add_item(oracle)
    migrate()
    made = oracle.db.add(Table("MADE", (ID,), ("ID",), versions={"row": [(0, {"ID": 1})]}))
    oracle.db.ddl(made, "create table made as select 1 id from dual")
    migrate()
    assert_equal(oracle.db, postgres)
    oracle.db.truncate(made)
    migrate()
    assert_equal(oracle.db, postgres)


# The simulator does not read these, so the target alone shows what they have done.
STATEMENTS = """
create table kind (id number(4) primary key, tag char(3) default 'a' not null, gone number(2))
alter table kind add (twice as (id * 2), made date default date '2024-05-06')
alter table item add price number(5,2) default -1.5 add kind number(4)
alter table item modify price check (price < 9)
alter table item add constraint item_kind foreign key (kind) references kind on delete set null
alter table item add constraint one_name unique (name) using index tablespace users enable
alter table item add constraint cheap check (price between -2 and 2) add constraint x check (id > 9)
alter table item rename constraint one_name to item_name
alter table item disable constraint item_name drop constraint cheap
alter table item modify (name varchar2(80) default 'none' not null, price number(9,3))
alter table item rename column price to cost
alter table kind rename column id to code
alter table kind set unused (gone, twice)
alter table kind drop unused columns checkpoint 250
create unique index by_cost on item (cost desc, kind)
alter index by_cost rename to by_cost_2
drop index by_cost_2
comment on column item.cost is 'It''s net'
alter table item move tablespace cold
alter table item modify partition p add values ('x')
alter table item add supplemental log data (all) columns
alter table kind rename to sort
"""


def assert_statements_are_followed(dbweir, oracle, target):
    def query(sql):
        sql = sql if isinstance(target, Postgres) else sql.replace('"', "`")
        return [tuple(map(str, row)) for row in target.query(sql)]

    item = add_item(oracle)
    insert(oracle, item, 10)
    migrate = ("migrate", oracle.url(), target.url(), *SHOP, *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    for text in STATEMENTS.strip().splitlines():
        oracle.db.ddl(item, text)
    assert COPYING not in dbweir(*migrate).err
    query('INSERT INTO "SHOP"."SORT" ("CODE") VALUES (7)')
    query("""INSERT INTO "SHOP"."ITEM" VALUES (11, 'tea', 5.125, NULL)""")
    query('INSERT INTO "SHOP"."ITEM" ("ID") VALUES (12)')
    assert query('SELECT * FROM "SHOP"."SORT"') == [("7", "a  ", "2024-05-06 00:00:00")]
    assert query('SELECT * FROM "SHOP"."ITEM" ORDER BY 1') == [
        ("10", "tea", "-1.500", "None"),
        ("11", "tea", "5.125", "None"),
        ("12", "none", "-1.500", "None"),
    ]
    for values in ("9, 'a', 0, NULL", "13, 'a', 9, NULL", "13, 'a', 0, 8", "13, NULL, 0, NULL"):
        with pytest.raises(Exception, match=r"(?i)constraint|null"):
            query(f'INSERT INTO "SHOP"."ITEM" VALUES ({values})')


def test_statements_are_followed_on_postgres(dbweir, oracle, postgres):
    assert_statements_are_followed(dbweir, oracle, postgres)


@pytest.mark.any_flavour
def test_statements_are_followed_on_mysql(dbweir, oracle, target):
    assert_statements_are_followed(dbweir, oracle, target)
