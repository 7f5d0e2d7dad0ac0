"""SQL_REDO and transactions, through dumps. tests/logminer/README.md describes the cases."""

import base64
import json
import os
import re
from decimal import Decimal
from pathlib import Path

import pytest

from harness import FAILED, REFUSED, USAGE, only_if
from oracle import dumps
from testbed import ROOT

CORPUS = ROOT / "tests/logminer"
STATEMENTS = [json.loads(line) for line in (CORPUS / "statements.jsonl").read_bytes().splitlines()]
STREAMS = [json.loads(path.read_text()) for path in sorted(CORPUS.glob("streams/*.json"))]
ITEM = {"SHOP.ITEM": dumps.table(["ID"], ID="NUMBER(10)", NAME="VARCHAR2(4000)")}
END = {"end_scn": 10**9}


def item(number, name="kettle"):
    return f"""insert into "SHOP"."ITEM"("ID","NAME") values ('{number}','{name}')"""


def by_id(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["id"])


def same_value(kind, got, expected):
    if expected is None or got is None:
        return got is expected
    match expected:
        case {"hex": digits}:
            return base64.b64decode(got).hex() == digits
        case {"empty_lob": True}:
            return got == ""
        case {"float": text}:
            return repr(float(got)) == repr(float(text)) or (
                kind == "BINARY_FLOAT" and got == pytest.approx(float(text), rel=1e-7)
            )
        case {"months": months}:
            sign, years, rest = re.fullmatch(r"(-?)P(?:(\d+)Y)?(?:(\d+)M)?", got).groups("0")
            return int(f"{sign}{int(years) * 12 + int(rest)}") == months
        case {"seconds": seconds}:
            return Decimal(re.sub("[PTS]", "", got)) == Decimal(seconds)
    if kind.startswith(("NUMBER", "FLOAT", "INT")):
        return Decimal(got) == Decimal(expected)
    if kind.startswith("TIMESTAMP"):
        day, time, fraction, zone = re.fullmatch(r"(.{10}).(.{8})\.?(\d*)(.*)", got).groups()
        zone = "" if "LOCAL" in kind or not zone else " " + zone.replace("Z", "+00:00")
        return f"{day} {time}.{fraction:0<9}{zone}" == expected
    return got == expected


def assert_row(got, expected, columns):
    kinds = {column["name"]: column["type"] for column in columns}
    assert got["op"] == expected["op"].lower()
    for side in ("before", "after"):
        known = {n: v for n, v in (expected[side] or {}).items() if v != {"unavailable": True}}
        assert set(got.get(side) or {}) == set(known), got
        for name, value in known.items():
            assert same_value(kinds.get(name, ""), got[side][name], value), (name, got)


def replay(dbweir, folder, case, *earlier, status=0, **fields):
    row = {name: case[name] for name in ("operation_code", "status", "rollback", "sql_redo")}
    tables = {f"{case['owner']}.{case['table']}": {"key": [], "columns": case["columns"]}}
    rows = dumps.transaction(1000, case["owner"], case["table"], *earlier, row | fields)
    return dbweir("tail", dumps.write(folder / "dump", tables, [*rows, END]), status=status)


def is_lob(case):
    return case["expected"].get("op", "").startswith("LOB")


@by_id([case for case in STATEMENTS if not (is_lob(case) or case["rollback"])])
def test_a_statement(dbweir, tmp_path, case):
    if "error" in case["expected"]:
        assert not replay(dbweir, tmp_path, case, status=FAILED).rows
    else:
        (row,) = replay(dbweir, tmp_path, case).rows
        assert_row(row, case["expected"], case["columns"])


@by_id([case for case in STATEMENTS if case["rollback"]])
def test_an_undo_row_cancels_its_change(dbweir, tmp_path, case):
    undone = {
        "DELETE": """insert into "SHOP"."PRODUCT"("ID") values ('7')""",
        "UPDATE": """update "SHOP"."PRODUCT" set "NAME" = 'pot' where "ID" = '7'""",
        "INSERT": """delete from "SHOP"."PRODUCT" where "ID" = '7'""",
    }
    assert not replay(dbweir, tmp_path, case, undone[case["expected"]["op"]]).rows


@by_id([case for case in STATEMENTS if is_lob(case)])
def test_a_lob_operation_changes_a_known_value(dbweir, tmp_path, case):
    expected, text, data = case["expected"], "x" * 5100, b"\x01" * 1100
    locator = next(each for each in STATEMENTS if each["id"] == "lob-locator")["sql_redo"]
    blob_locator = locator.replace('"BODY" into loc_c', '"PIC" into loc_b')
    earlier = [
        (
            1,
            """insert into "SHOP"."DOC"("ID","TITLE","BODY","PIC") """
            """values ('3','manual',EMPTY_CLOB(),EMPTY_BLOB())""",
        ),
        (9, blob_locator),
        (10, f" buf_b := HEXTORAW('{data.hex()}'); dbms_lob.write(loc_b, {len(data)}, 1, buf_b);"),
        (9, locator),
        (10, f" buf_c := '{text}'; dbms_lob.write(loc_c, {len(text)}, 1, buf_c);"),
    ]
    earlier = [{"operation_code": code, "sql_redo": sql, "row_id": None} for code, sql in earlier]
    start = expected.get("offset", 1) - 1
    end, written = start + expected.get("amount", 0), expected.get("data", "")
    if isinstance(written, dict):
        data = data[:start] + bytes.fromhex(written["hex"]) + data[end:]
    else:
        text = text[:start] + (written or " " * (end - start)) + text[end:]

    after = replay(dbweir, tmp_path, case, *earlier, row_id=None).rows[0]["after"]
    assert after["BODY"] == text[: expected.get("length")]
    assert base64.b64decode(after["PIC"]) == data


def lines_of(steps):
    for step in steps:
        yield from [step] if "restart" in step else [*step["rows"], {"end_scn": step["end_scn"]}]


@by_id(STREAMS)
def test_a_stream(dbweir, tmp_path, case):
    expected = []
    for count, step in enumerate(case["steps"], 1):
        expected += step.get("expected_events", [])
        dump = dumps.write(tmp_path / "dump", case["tables"], lines_of(case["steps"][:count]))
        run = dbweir("tail", dump, "--markers", status=FAILED if "expected_error" in step else 0)
        events = [line for line in run.lines if line["op"] not in ("begin", "commit")]
        assert [event["txn"] for event in events] == [event["xid"] for event in expected]
        for got, event in zip(events, expected, strict=True):
            assert f"{got['db']}.{got['table']}" == event["table"]
            assert got.get("sql") == event.get("sql")
            assert_row(got, event, case["tables"][event["table"]]["columns"])
        if "restart_scn_at_most" in step and "expected_error" not in step:
            assert int(run.lines[-1]["pos"].split(":")[2]) <= step["restart_scn_at_most"]


@by_id([case for case in STREAMS if not any("expected_error" in step for step in case["steps"])])
def test_a_stream_resumes_after_each_commit(dbweir, tmp_path, case):
    dump = dumps.write(tmp_path / "dump", case["tables"], lines_of(case["steps"]))
    whole = dbweir("tail", dump, "--markers").lines
    for at, line in enumerate(whole):
        if line["op"] == "commit":
            rest = dbweir("tail", dump, "--markers", "--from", line["pos"]).lines
            assert [each | {"pos": 0} for each in rest] == [
                each | {"pos": 0} for each in whole[at + 1 :]
            ]


# A type, its stored bytes, and the value.
STORED = [
    ("BINARY_FLOAT", "403fffff", -1.5),
    ("BINARY_DOUBLE", "bff8000000000000", 1.5),
    ("INTERVAL YEAR(2) TO MONTH", "8000000747", "P7Y11M"),
    ("INTERVAL DAY(2) TO SECOND(1)", "800000003c3b3762329b00", "-PT65.5S"),
    ("TIMESTAMP(0) WITH TIME ZONE", "787c050608090a000000001969", "2024-05-06T12:53:09+05:45"),
    ("ROWID", "00016ab7030002a30001", "AAAWq3AAMAAAAKjAAB"),
    ("NVARCHAR2(3)", "8336d83cdf75", "茶🍵"),
    ("RAW(2)", "00ff", "AP8="),
]


def test_stored_bytes_of_the_types_that_the_workload_lacks(dbweir, tmp_path):
    kinds = {f"C{at}": kind for at, (kind, _, _) in enumerate(STORED)}
    names = ",".join(f'"COL {at + 1}"' for at in range(len(STORED)))
    values = ",".join(f"HEXTORAW('{digits}')" for _, digits, _ in STORED)
    insert = f'insert into "SHOP"."ALL"({names}) values ({values})'
    lines = [*dumps.transaction(1000, "SHOP", "ALL", insert), END]
    dump = dumps.write(tmp_path / "dump", {"SHOP.ALL": dumps.table(**kinds)}, lines)
    (row,) = dbweir("tail", dump).rows
    assert list(row["after"].values()) == [value for _, _, value in STORED]


def test_text_from_a_real_server_parses(dbweir, tmp_path):
    path = Path(os.environ.get("DBWEIR_SHARED", "-"), "data/logminer/public/oso-types-and-lobs.txt")
    only_if(path.exists(), "the captured text is not part of this repository")
    kinds = (
        "CHAR(10)",
        "NCHAR(10)",
        "VARCHAR2(100)",
        "NVARCHAR2(100)",
        "NUMBER",
        "NUMBER(10,2)",
        "FLOAT",
        "BINARY_FLOAT",
        "BINARY_DOUBLE",
        "DATE",
        "TIMESTAMP(6)",
        "TIMESTAMP(9)",
        "TIMESTAMP(6) WITH TIME ZONE",
        "TIMESTAMP(6) WITH LOCAL TIME ZONE",
        "INTERVAL YEAR(4) TO MONTH",
        "INTERVAL DAY(5) TO SECOND(6)",
        "RAW(100)",
        "CLOB",
        "NCLOB",
        "BLOB",
        "XMLTYPE",
    )
    columns = {f"T{n}": {"VAL": kind} for n, kind in enumerate(kinds)}
    classic = {f"C{n}": kind for n, kind in enumerate(kinds)}
    columns |= {"CLASSIC_ALL": classic, "CLASSIC_PK": classic}
    columns["LONGROW"] = dict.fromkeys("ABC", "VARCHAR2(4000)")
    tables = {f"T_SCHEMA.{n}": dumps.table(["ID"], ID="NUMBER", **c) for n, c in columns.items()}
    found = re.findall(
        r'^((?:insert into|update|delete from) "\w+"\."(\w+)".*)', path.read_text(), re.M
    )
    rows = [
        row
        for number, (text, name) in enumerate(found)
        for row in dumps.transaction(1000 + 2 * number, "T_SCHEMA", name, text)
    ]
    got = dbweir("tail", dumps.write(tmp_path / "dump", tables, [*rows, END])).rows
    assert [row["table"] for row in got] == [name for _, name in found]
    assert "plain 'quoted' text" in [row["after"].get("VAL") for row in got if "after" in row]


def test_a_transaction_larger_than_memory_keeps_its_savepoints(dbweir, tmp_path):
    def change(number, **fields):
        address = {
            "rs_id": f" 0x000001.{2**20 + len(rows):08x}.0010 ",
            "row_id": f"AAAWq3AAM{number:09}",
        }
        rows.append(template | address | fields)

    start, template, commit = dumps.transaction(1000, "SHOP", "ITEM", item(0))
    rows = [start]
    for number in range(12_000):
        change(number, sql_redo=item(number, "x" * 1000))
    for number in reversed(range(3_000, 12_000)):
        change(number, operation_code=2, rollback=1, sql_redo='delete from "SHOP"."ITEM"')
    rows += [commit | {"rs_id": " 0x000002.00000001.0010 "}, END]
    run = dbweir("tail", dumps.write(tmp_path / "dump", ITEM, rows), "--memory", "4MiB")
    assert [row["after"]["ID"] for row in run.rows] == [str(number) for number in range(3_000)]


@pytest.mark.parametrize(("undone", "kept"), [("B", [{"ID": "1", "A": "a"}]), ("AB", [])])
def test_an_undo_row_takes_back_only_the_lobs_that_it_names(dbweir, tmp_path, undone, kept):
    rows = [
        {"operation_code": code, "sql_redo": sql, "row_id": None}
        for name in "AB"
        for code, sql in (
            (9, f"""select "{name}" into loc_c from "SHOP"."DOC" where "ID" = '1' for update;"""),
            (10, f"buf_c := '{name.lower()}'; dbms_lob.write(loc_c, 1, 1, buf_c);"),
            (11, "dbms_lob.trim(loc_c, 1);"),
        )
    ]
    values = ", ".join(f'"{name}" = NULL' for name in undone)
    rows.append({"sql_redo": f'update "SHOP"."DOC" set {values}', "rollback": 1})
    tables = {"SHOP.DOC": dumps.table(["ID"], ID="NUMBER(10)", A="CLOB", B="CLOB")}
    lines = [*dumps.transaction(1000, "SHOP", "DOC", *rows), END]
    run = dbweir("tail", dumps.write(tmp_path / "dump", tables, lines))
    assert [row["after"] for row in run.rows] == kept


def test_events_leaves_out_the_password_of_an_account(dbweir, tmp_path):
    ddl = {"operation_code": 5, "sql_redo": "create user app IDENTIFIED BY VALUES 'S:5EC2E7'"}
    dump = dumps.write(tmp_path / "dump", ITEM, [*dumps.transaction(1000, None, None, ddl), END])
    out = dbweir("events", dump, "--format", "json").out
    assert "create user app" in out
    assert "5EC2E7" not in out


@pytest.mark.parametrize("objects", [(7,), (7, 8)])
def test_a_dropped_object_is_reported_if_it_may_be_a_partition(dbweir, tmp_path, objects):
    storage = "stored ID\nstored NAME\n" + "".join(f"object {each}\n" for each in objects)
    tables = {"SHOP.ITEM": ITEM["SHOP.ITEM"] | {"storage": storage}}
    lines = [*dumps.transaction(1000, "UNKNOWN", "OBJ# 9", item(1)), END]
    run = dbweir("tail", dumps.write(tmp_path / "dump", tables, lines))
    assert not run.rows
    assert ("partition of a selected table" in run.err) == (len(objects) > 1)


def test_a_damaged_dump_names_its_line(dbweir, tmp_path):
    dump = dumps.write(tmp_path / "dump", ITEM, dumps.transaction(1000, "SHOP", "ITEM", item(1)))
    dump.write_text(dump.read_text() + '{"scn": 10')
    assert "line 5" in dbweir("tail", dump, status=FAILED).error


def test_what_a_dump_cannot_give_is_refused(dbweir, tmp_path):
    dump = dumps.write(tmp_path / "dump", ITEM, [])
    assert "kind of source" in dbweir("tail", dump, "--format", "sql", status=USAGE).error
    dbweir("tail", dump, "--undo", status=REFUSED)
