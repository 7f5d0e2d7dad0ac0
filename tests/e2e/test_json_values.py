"""JSON documents from a real server's log and SELECT, into cells, and back in as SQL."""

import json
import os
from typing import NamedTuple

import pytest

from json_documents import TYPED_ROW, TYPED_TABLE, Documents, text, walk
from value_probe import PARTIAL_UPDATE_ROWS, ask, inserted, logged_rows, version_of

SEED = int(os.environ.get("DBWEIR_TEST_SEED", "1"))
SQL_MODE = "SET sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'"


class Cell(NamedTuple):
    text: bytes
    edits: bytes
    sql: bytes
    calls: bytes


class Bed:
    """Tables `original` and `copy`, and one connection set up as dbweir sets up its own."""

    def __init__(self, server):
        self.server = server
        self.version = version_of(server)
        server.query("CREATE DATABASE docs")
        self.user = server.connect("docs").cursor()
        self.ours = server.connect("docs").cursor()
        for table in ("original", "copy"):
            self.query(f"CREATE TABLE {table} (id INT PRIMARY KEY, document JSON NOT NULL)")
        for statement in (SQL_MODE, TYPED_TABLE, TYPED_ROW):
            self.query(statement)
        for statement in (SQL_MODE, "SET NAMES binary", "SET group_concat_max_len = 1 << 30"):
            self.ours.execute(statement)

    def query(self, sql):
        self.user.execute(sql)
        return self.user.fetchall()

    def apply(self, sql):
        self.ours.execute(sql)
        assert self.ours.warning_count == 0, (self.ours.connection.show_warnings(), sql)

    def cells(self, name, arguments):
        replies = ask([(name, self.version, *each) for each in arguments])
        assert [reply for reply in replies if len(reply) == 1] == []
        return [Cell(*reply) for reply in replies]

    def insert(self, expressions):
        """Adds rows to `original`, and returns their cells from the log."""
        with logged_rows(self.server) as events:
            for number, expression in enumerate(expressions):
                self.query(f"INSERT INTO original SELECT {number}, {expression} FROM typed")
        return self.cells("json_decode", inserted(events, lambda row: [read_document(row)]))

    def texts(self, table):
        rows = self.query(f"SELECT CAST(document AS BINARY) FROM {table} ORDER BY id")
        return [row[0] for row in rows]

    def selected(self, table):
        """The cells that the copy would read."""
        ((types,),) = ask([("json_query", "`document`", self.version)])
        self.apply(b"SELECT document, %s FROM %s ORDER BY id" % (types, table.encode()))
        return self.cells("json_text", self.ours.fetchall())

    def fill_copy(self, cells):
        rows = (b"(%d, %s)" % (number, cell.sql) for number, cell in enumerate(cells))
        self.apply(b"INSERT INTO copy VALUES " + b", ".join(rows))

    def assert_copy_is_equal(self):
        """Judged by the server alone: the text, the checksum and the type at every path."""
        originals = self.texts("original")
        assert_same(self.texts("copy"), originals)
        if self.server.kind.is_mysql("8.0"):  # The checksum of 5.7 does not cover a JSON text.
            checksums = self.server.checksums("docs")
            assert checksums["copy"] == checksums["original"]
        self.query("CREATE TEMPORARY TABLE paths (id INT, path TEXT) CHARSET utf8mb4")
        paths = [
            (number, path)
            for number, document in enumerate(originals)
            for path, _ in walk(json.loads(document, strict=False))
        ]
        self.user.executemany("INSERT INTO paths VALUES (%s, %s)", paths)
        types = self.query(
            "SELECT id, path, JSON_TYPE(JSON_EXTRACT(original.document, path)),"
            " JSON_TYPE(JSON_EXTRACT(copy.document, path))"
            " FROM paths JOIN original USING (id) JOIN copy USING (id)"
        )
        assert len(types) == len(paths)
        assert [row for row in types if row[2] is None or row[2] != row[3]] == []

    def update(self, expressions):
        """Updates `original`. Returns (id, old bytes, whether diffs, new bytes) from the log."""
        self.query("SET binlog_row_value_options = 'PARTIAL_JSON'")
        with logged_rows(self.server) as events:
            for number, expression in enumerate(expressions):
                self.query(f"UPDATE original SET document = {expression} WHERE id = {number}")
        return [read_update(event) for event in events]


def assert_same(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        assert one == other


def read_document(row):
    row.take(4)
    return row.counted(4)


def read_update(event):
    number = int.from_bytes(event.left[1:5], "little")
    event.take(1)
    old = read_document(event)
    is_partial = (
        event.event_type == PARTIAL_UPDATE_ROWS
        and event.take(1) == b"\1"
        and event.take(1) == b"\1"
    )
    event.take(1)
    return number, old, is_partial, read_document(event)


@pytest.fixture
def bed(source, kind):
    if kind.is_mariadb:
        pytest.skip("MariaDB's JSON is text")
    bed = Bed(source)
    yield bed
    bed.user.connection.close()
    bed.ours.connection.close()


@pytest.fixture
def modern_bed(bed, kind):
    if not kind.is_mysql("8.0"):
        pytest.skip("needs MySQL 8")
    return bed


def test_random_documents_arrive_as_they_were(bed, kind):
    modern = kind.is_mysql("8.0")
    documents = Documents(SEED, modern)
    cells = bed.insert([documents.document() for _ in range(600)])
    # 5.7 breaks the lines of base64 with a raw line feed, which is not valid JSON.
    printed = [each if modern else each.replace(b"\n", b"\\n") for each in bed.texts("original")]
    assert_same([cell.text for cell in cells], printed)

    selected = bed.selected("original")
    assert_same([cell.text for cell in selected], printed)
    if modern:
        assert_same(selected, cells)
    bed.fill_copy(cells)
    bed.assert_copy_is_equal()


def test_doubles_are_printed_and_stored_exactly(bed):
    documents = Documents(SEED)
    doubles = [documents.double() for _ in range(6000)]
    doubles += [f"{2.0**power:.17e}" for power in range(-1074, 1024)]
    doubles += [f"1e{power}" for power in range(-323, 309)]
    cells = bed.insert(f"JSON_ARRAY({', '.join(doubles[at::100])})" for at in range(100))
    assert_same([cell.text for cell in cells], bed.texts("original"))
    bed.fill_copy(cells)
    bed.assert_copy_is_equal()


def test_the_longest_decimals_and_times(bed):
    fraction = "CAST(0.5 AS DECIMAL(30, 30))" + " / 3" * 12
    times = (f"TIME'{sign}{hours}:59:59'" for sign in ("", "-") for hours in range(839))
    cells = bed.insert([f"JSON_ARRAY({fraction}, {'9' * 81})", f"JSON_ARRAY({', '.join(times)})"])
    bed.fill_copy(cells)
    bed.assert_copy_is_equal()


def test_scalars_that_no_sql_can_make_keep_their_text(bed):
    stamps = f"JSON_ARRAY({', '.join(['stamp'] * 1200)})"
    cells = bed.insert([stamps, "JSON_ARRAY(bits, padded, medium)", "JSON_ARRAY(_utf16 X'0041')"])
    assert cells[0].sql.count(b"JSON_TABLE") == 1000
    bed.fill_copy(cells)
    assert_same([cell.text for cell in bed.selected("copy")], [cell.text for cell in cells])
    assert_same([cell.text for cell in bed.selected("original")], [cell.text for cell in cells])


def test_ordinary_documents_need_no_more_than_their_text(modern_bed):
    bed = modern_bed
    ordinary = [
        '{"a": [1, -5, 4294967295, 4294967296], "b": {"c": 19.99, "d": null}, "e": "2020-01-02"}',
        "[" * 100 + "]" * 100,
        *("null", "true", "7", "1.5", '"text"', "{}", "[]"),
    ]
    cells = bed.insert(map(text, ordinary))
    assert [cell.sql for cell in cells] == [f"_utf8mb4'{each}'".encode() for each in ordinary]
    ((types,),) = ask([("json_query", "document", bed.version)])
    assert set(bed.query(b"SELECT %s FROM original" % types)) == {(None,)}


def test_a_list_of_types_that_was_cut_short_is_refused(modern_bed):
    bed = modern_bed
    bed.insert(["JSON_ARRAY(1.5, 2.5, 3.5)"])
    ((types,),) = ask([("json_query", "document", bed.version)])
    for limit in range(4, 33):
        bed.query(f"SET group_concat_max_len = {limit}")
        (row,) = bed.query(b"SELECT document, %s FROM original" % types)
        ((message,),) = ask([("json_text", bed.version, *row)])
        assert b"incomplete" in message


def check_updates(bed, expressions):
    """Follows the updates with and without the old documents. Returns the cells without."""
    bed.query("INSERT INTO copy SELECT * FROM original")
    updates = bed.update(expressions)
    partial = [(number, old, diffs) for number, old, is_partial, diffs in updates if is_partial]
    for number, _, is_partial, _ in updates:
        if not is_partial:
            bed.query(f"REPLACE INTO copy SELECT * FROM original WHERE id = {number}")

    whole = bed.cells("json_partial", [(old, diffs) for _, old, diffs in partial])
    blind = bed.cells("json_partial", [(None, diffs) for _, _, diffs in partial])
    selected = bed.selected("original")
    for (number, _, _), with_old, without in zip(partial, whole, blind, strict=True):
        assert (with_old.text, with_old.sql) == (selected[number].text, selected[number].sql)
        assert with_old.calls == without.calls
        bed.apply(b"UPDATE copy SET document = %s WHERE id = %d" % (without.sql, number))
    bed.assert_copy_is_equal()
    return blind


def test_random_partial_updates(modern_bed):
    bed = modern_bed
    documents = Documents(SEED)
    # The server logs diffs only where they are shorter than the document.
    bed.insert(f"JSON_ARRAY({documents.container(3)}, REPEAT('x', 2000))" for _ in range(400))
    documents.columns = [f"(SELECT {column} FROM typed)" for column in documents.columns]
    updates = [documents.update("document", json.loads(each)) for each in bed.texts("original")]
    calls = b" ".join(cell.calls for cell in check_updates(bed, updates))
    for name in (b"JSON_REPLACE(", b"JSON_INSERT(", b"JSON_ARRAY_INSERT(", b"JSON_REMOVE("):
        assert calls.count(name) > 30


def test_thousands_of_diffs_of_changing_kinds(modern_bed):
    bed = modern_bed
    bed.insert(["JSON_OBJECT('n', 0, 'list', JSON_ARRAY(), 'pad', REPEAT('x', 400000))"])
    pairs = (f"'$.n', {n}.50, '$.list[9999]', {n}, '$.k{n}', 'v'" for n in range(1500))
    (cell,) = check_updates(bed, [f"JSON_SET(document, {', '.join(pairs)})"])
    assert cell.calls.count(b"JSON_") == 4500


def test_diffs_are_shown_as_calls(modern_bed):
    bed = modern_bed
    bed.insert(
        ["""JSON_OBJECT('k', 1, 's', 'a', 'a', JSON_ARRAY(1, 2), 'pad', REPEAT('x', 200))"""]
    )
    changed = (
        """JSON_SET(document, '$.k', 5, '$.s', 'z', '$."n w"', JSON_ARRAY(), '$.a[2]', 1.50)"""
    )
    (cell,) = check_updates(bed, [f"JSON_REMOVE({changed}, '$.a[0]')"])
    assert cell.calls == (
        b"JSON_REMOVE(JSON_ARRAY_INSERT(JSON_INSERT(JSON_REPLACE(document, '$.k', 5, '$.s', \"z\"),"
        b" '$.\"n w\"', []), '$.a[2]', 1.50), '$.a[0]')"
    )
