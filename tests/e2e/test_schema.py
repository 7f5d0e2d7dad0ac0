"""`dbweir schema`: what it prints loads on real servers, takes every row, and keeps each view."""

import base64
import os
import re
from contextlib import closing
from pathlib import Path

import psycopg
import pymysql
import pytest

from conftest import emptied, require
from harness import only_if
from schema_judge import copy_rows, fates, select_all, unmatched
from testbed import ROOT, Kind, Postgres, Server, ident, selected_kinds
from view_queries import MODERN_QUERIES, QUERIES

DEPOT = Path(__file__).parent / "schemas/depot.sql"
SHARED = Path(os.environ.get("DBWEIR_SHARED") or ROOT.parent / "shared")
SAKILA = SHARED / "data/binlogs/mbcj-sakila.binlog"
DIALECTS = {"mariadb": "mariadb:10.11", "postgres": "postgres:15"}


@pytest.fixture(scope="module")
def servers():
    """One server of each kind that is asked for."""
    started = {}
    yield lambda kind: started.get(kind) or started.setdefault(kind, Server(require(kind)))
    for server in started.values():
        server.close()


@pytest.fixture(params=["postgres", "oceanbase", *(kind.name for kind in selected_kinds())])
def destination(request, servers):
    """An empty server, and what --to calls it."""
    name = request.param
    if name in ("postgres", "oceanbase"):
        server = request.getfixturevalue(name)
        return server, DIALECTS.get(name) or server.url()
    return emptied(servers(Kind(name))), DIALECTS.get(name, f"mysql:{name}")


@pytest.fixture
def depot(source):
    source.script(DEPOT)
    queries = QUERIES + (MODERN_QUERIES if source.kind.name != "5.7" else [])
    views = (f"CREATE VIEW q{number} AS {query};" for number, query in enumerate(queries))
    source.script("\n".join(views), "depot")
    return source


def views_of(server, db):
    sql = "SELECT table_name FROM information_schema.views WHERE table_schema = %s"
    return sorted(name for (name,) in server.query(sql, db))


def name_on_target(report, db, table):
    renamed = re.search(
        rf"renamed to {db}\.(\S+)", fates(report)["table", f"{db}.{table}"][1] or ""
    )
    return renamed[1] if renamed else table


def convert_and_load(dbweir, source, db, target, to):
    """As a user would: the tables, then the rows, then the rest. Gives the report."""
    arguments = ("schema", source.url(db), "--to", to)
    report = dbweir(*arguments, "--format", "json").report
    target.script(dbweir(*arguments, "--parts", "tables").out)
    names = {table: name_on_target(report, db, table) for table in source.tables(db)}
    for table, name in names.items():
        copy_rows(source, target, db, table, name)
    target.script(dbweir(*arguments, "--parts", "rest,cutover").out)
    for table, name in names.items():
        assert unmatched(select_all(source, db, table), select_all(target, db, name)) == ([], [])
    return report


def view_differences(source, target, db, shape=lambda rows: rows):
    found = {
        view: unmatched(shape(select_all(source, db, view)), shape(select_all(target, db, view)))
        for view in views_of(target, db)
    }
    return {view: rows for view, rows in found.items() if rows != ([], [])}


def left_out(report, *kinds):
    return {
        name.split(".", 1)[1]
        for (kind, name), (result, _) in fates(report).items()
        if result == "not converted" and kind in kinds
    }


def test_every_feature_converts_and_loads(dbweir, depot, destination):
    target, to = destination
    report = convert_and_load(dbweir, depot, "depot", target, to)
    lacking = {"doubled"} if isinstance(target, Postgres) else set()
    if to == "mysql:5.7" and depot.kind.name != "5.7":
        lacking = {f"q{len(QUERIES) + number}" for number in range(len(MODERN_QUERIES))}
    assert left_out(report, "view") == lacking, report["objects"]
    assert set(views_of(target, "depot")) == set(views_of(depot, "depot")) - lacking
    assert view_differences(depot, target, "depot") == {}


def load_sakila(dbweir, server):
    """Triggers come last, since their work is among the logged rows."""
    lines = dbweir("tail", SAKILA, "--format", "json").lines
    statements = [re.sub(r"DEFINER=`\w+`@`[^`]+`", "", o["sql"]) for o in lines if o["op"] == "ddl"]
    rows = {}
    for line in lines:
        if line["op"] == "insert":
            row = line["after"]
            if row.get("picture"):
                row["picture"] = base64.b64decode(row["picture"])
            row.update(
                {k: v.replace("T", " ")[:-1] for k, v in row.items() if k == "last_update" and v}
            )
            rows.setdefault(line["table"], []).append(list(row.values()))
    with closing(server.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SET foreign_key_checks = 0, sql_mode = ''")
        cursor.execute("CREATE DATABASE sakila")
        cursor.execute("USE sakila")
        for sql in statements[2:]:
            if " TRIGGER " not in sql:
                cursor.execute(sql)
        for table, values in rows.items():
            marks = ", ".join(["%s"] * len(values[0]))
            cursor.executemany(f"INSERT INTO {ident(table)} VALUES ({marks})", values)
        for sql in statements:
            if " TRIGGER " in sql:
                cursor.execute(sql)


@pytest.fixture(scope="module")
def sakila_server():
    only_if(SAKILA.exists(), f"{SAKILA} is not there")
    with Server(require(selected_kinds()[0])) as server:
        yield server


def in_any_order(rows):
    """Some of Sakila's views use GROUP_CONCAT without ORDER BY."""
    return [
        tuple(
            sorted(re.split("[,;:] ", v)).__repr__() if isinstance(v, str) and ", " in v else v
            for v in row
        )
        for row in rows
    ]


def test_sakila_converts_and_loads(dbweir, sakila_server, destination):
    target, to = destination
    if not sakila_server.tables("sakila"):
        load_sakila(dbweir, sakila_server)
    report = convert_and_load(dbweir, sakila_server, "sakila", target, to)
    assert len(views_of(target, "sakila")) == 7
    assert view_differences(sakila_server, target, "sakila", in_any_order) == {}
    assert left_out(report, "table", "primary key", "foreign key") == set()


@pytest.fixture
def depot_on_postgres(dbweir, depot, postgres):
    return convert_and_load(dbweir, depot, "depot", postgres, "postgres")


def test_the_tables_behave_alike_on_postgres(depot, depot_on_postgres, postgres):
    """Defaults, counters, generated columns, ON UPDATE and cascades."""
    depot.query("USE depot")
    postgres.query("SET search_path = depot")
    for sql in (
        "INSERT INTO supplier (name, changed) VALUES ('new', '2030-01-01 00:00:00')",
        "INSERT INTO part (id, supplier_id, title, stock) VALUES (9, 500, 'cap', 4)",
        "UPDATE part SET title = 'lid' WHERE id = 1",
        "UPDATE supplier SET active = active",
        "INSERT INTO every_type (a) VALUES (1)",
        "DELETE FROM supplier WHERE id = 3",
    ):
        depot.query(sql)
        postgres.query(sql)
    for table in ("part", "every_type"):
        assert unmatched(*(select_all(s, "depot", table) for s in (depot, postgres))) == ([], [])
    assert postgres.value("SELECT boss FROM supplier WHERE id = 4") is None
    recent = "SELECT id FROM supplier WHERE abs(extract(epoch FROM changed - now())) < 3600"
    postgres.query("UPDATE supplier SET active = 5 WHERE id = 2")
    assert (2,) in postgres.query(recent) and (1,) not in postgres.query(recent)

    refused = [
        "INSERT INTO supplier (name) VALUES ('Acme')",
        "INSERT INTO part (id, supplier_id) VALUES (10, 77)",
        "INSERT INTO part (id, supplier_id, size) VALUES (10, 1, 'huge')",
        "INSERT INTO part (id, supplier_id, notes)"
        " VALUES (10, 1, '0123456789a'), (11, 1, '0123456789b')",
        "INSERT INTO shelf VALUES (9, 9)",
        "UPDATE c_stocked SET supplier_id = NULL",
    ]
    if depot.kind.name != "5.7":
        refused.append("INSERT INTO part (id, supplier_id, price) VALUES (10, 1, -3)")
    for sql in refused:
        with pytest.raises(pymysql.Error):
            depot.query(sql)
        with pytest.raises(psycopg.IntegrityError):
            postgres.query(sql)
    shares = "SELECT count(*) FROM reading GROUP BY tableoid ORDER BY min(taken)"
    assert postgres.query(shares) == [(1,), (2,), (1,)]
    assert postgres.value("SELECT obj_description('supplier'::regclass)") == "Who sells to us"
    comment = postgres.value("SELECT col_description('supplier'::regclass, 2)")
    assert comment == "It's the name; as \\ printed"

    found = fates(depot_on_postgres)
    assert found["column", "depot.part.price"] == ("exact", None)
    assert "letter case" in found["column", "depot.supplier.name"][1]
    assert left_out(depot_on_postgres, "index") == {"article.words"}
    programs = left_out(depot_on_postgres, "function", "procedure", "trigger", "event")
    assert programs == {"twice", "restock", "shift", "sweep"}
