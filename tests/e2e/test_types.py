"""Every type gives the same values through the copy, through the log and from SELECT."""

import math
import random
import struct

import pytest

from harness import SEED, UNTIL_CAUGHT_UP, only_if
from judge import assert_replays, assert_same
from testbed import ident


def integers(name, bits):
    half = 1 << (bits - 1)
    return {name: [-half, half - 1, -1, 0], f"{name} UNSIGNED": [2 * half - 1, half, 0]}


def quoted(*texts):
    return [f"'{text}'" for text in texts]


def labels(prefix, count):
    return ",".join(f"'{prefix}{number}'" for number in range(count))


def shapes(*texts):
    return [f"ST_GeomFromText('{text}')" for text in texts]


def with_fractions(name, *texts):
    """Each precision, with the six-digit fractions of `texts` cut to fit."""
    return {
        f"{name}({digits})": quoted(*(text[: len(text) - 6 + digits].rstrip(".") for text in texts))
        for digits in range(7)
    }


AWKWARD_TEXT = [r"'\0\b\t\n\r\Z\\\'\"%_'", r"'\\N'", "'NULL'", "''", "' a '", "'é中😀\u2028\x7f'"]
AWKWARD_BYTES = ["x''", "x'00'", "x'5C4E'", "x'FF00275C0A090D1A'", "x'2020'", "x'E4B8'"]

# Model-written: a column type, and SQL for its values.
TYPES = {
    **integers("TINYINT", 8),
    **integers("SMALLINT", 16),
    **integers("MEDIUMINT", 24),
    **integers("INT", 32),
    **integers("BIGINT", 64),
    "INT(9) ZEROFILL": [7, 4294967295],
    "DECIMAL(65,30)": [f"{sign}{'9' * 35}.{'9' * 30}" for sign in "+-"] + [f"-0.{'0' * 29}1", 0],
    "DECIMAL(65,0)": ["9" * 65, "-" + "9" * 65, 10**9, 0],
    "DECIMAL(18,9)": ["999999999.999999999", "-0.000000001", "-1.5"],
    "DECIMAL(19,0)": [10**19 - 1, -(2**63) - 1],
    "DECIMAL(4,4)": ["0.9999", "-0.05", 0],
    "FLOAT": ["3.4028234e38", "-3.4028234e38", "1.17549435e-38", "1e-45", "-0e0", 16777215, 0.1],
    "FLOAT(7,3)": [9999.999, -0.001, 1.1],
    "DOUBLE": ["1.7976931348623157e308", "-2.2250738585072014e-308", "5e-324", "-0e0", "1e23"],
    "DOUBLE(20,5)": [123456789.12345, -0.1],
    "BIT(1)": [0, 1],
    "BIT(9)": [256, 511, 0x5C],
    "BIT(64)": [2**64 - 1, 2**63, 0x3132, 0],
    "YEAR": [0, 1901, 2000, 2155],
    "DATE": quoted("0000-00-00", "0001-01-01", "9999-12-31", "2031-00-00", "2031-02-31"),
    **with_fractions(
        "TIME", "838:59:59.000000", "-838:59:59.000000", "-00:00:01.123456", "-00:00:00.999999"
    ),
    **with_fractions(
        "DATETIME",
        "0000-00-00 00:00:00.000000",
        "1000-01-01 00:00:00.000001",
        "9999-12-31 23:59:59.999999",
        "2031-04-00 01:02:03.100000",
    ),
    **with_fractions(
        "TIMESTAMP",
        "0000-00-00 00:00:00.000000",
        "1970-01-01 00:00:01.000001",
        "2038-01-19 03:14:07.999999",
        "2024-02-29 12:00:00.100000",
    ),
    "CHAR(0)": ["''"],
    "CHAR(20)": AWKWARD_TEXT,
    "CHAR(255)": ["REPEAT('😀', 255)", "'a  '"],
    "VARCHAR(63)": AWKWARD_TEXT,
    "VARCHAR(300)": ["REPEAT('中', 300)", "'a  '"],
    "VARCHAR(9) CHARACTER SET latin1": ["_latin1 x'80819DFF'", "'é'"],
    "CHAR(4) CHARACTER SET utf16": ["'😀a'", "'a '", "''"],
    "TINYTEXT": ["REPEAT('x', 255)", "''"],
    "TEXT": ["REPEAT('x', 65535)", *AWKWARD_TEXT],
    "MEDIUMTEXT": ["REPEAT('é', 40000)", "''"],
    "LONGTEXT": AWKWARD_TEXT,
    "BINARY(8)": AWKWARD_BYTES,
    "VARBINARY(300)": ["REPEAT(x'00', 300)", *AWKWARD_BYTES],
    "TINYBLOB": ["REPEAT(x'FF', 255)", "x''"],
    "BLOB": AWKWARD_BYTES,
    "MEDIUMBLOB": ["REPEAT(x'5C00', 40000)", "x''"],
    "LONGBLOB": AWKWARD_BYTES,
    "ENUM('2','1','','é''s')": [1, 2, 3, 4, "'no such label, so index 0'"],
    f"ENUM({labels('e', 300)})": [1, 256, 300],
    "SET('2','1','b c')": [0, 1, 2, 7],
    f"SET({labels('s', 64)})": [2**64 - 1, 2**63, 2**32 + 1, 0],
    "JSON": [
        *quoted("null", "{}", "[true, false, null]", '"text"', "-0.25"),
        "'[-9223372036854775808, 18446744073709551615, 32768, -32769, 1.5e300, 1e-7]'",
        r"""'{"bb": {"": [[], {}]}, "a": "\\u0000\\n\\"\\\\/é😀", "é": 1}'""",
        "JSON_ARRAY(REPEAT('x', 70000), 70000, JSON_OBJECT('k', 1))",
    ],
    "GEOMETRY": ["ST_GeomFromText('POINT(1 2)', 4326)", *shapes("LINESTRING(0 0,1e300 -0.1)")],
    "POINT": shapes("POINT(0.1 -179.99999999999997)"),
    "LINESTRING": shapes("LINESTRING(0 0,1 1,2 0)"),
    "POLYGON": shapes("POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))"),
    "MULTIPOINT": shapes("MULTIPOINT(0 0,1 1)"),
    "MULTILINESTRING": shapes("MULTILINESTRING((0 0,1 1),(2 2,3 3))"),
    "MULTIPOLYGON": shapes("MULTIPOLYGON(((0 0,1 0,1 1,0 0)))"),
    "GEOMETRYCOLLECTION": shapes("GEOMETRYCOLLECTION(POINT(1 1),LINESTRING(0 0,1 1))"),
}
MARIADB_TYPES = {
    "UUID": quoted("123e4567-e89b-12d3-a456-426614174000", "00000000-0000-0000-0000-000000000000"),
    "INET6": quoted("::", "2001:db8::", "::ffff:192.0.2.1"),
    "INET4": quoted("192.0.2.0", "255.255.255.255"),
    "TEXT COMPRESSED": ["REPEAT('abc', 500)", "'short'", "''"],
    "VARCHAR(500) COMPRESSED": ["REPEAT('é', 500)", "'short'", "''"],
}
MYSQL_9_TYPES = {"VECTOR(3)": ["STRING_TO_VECTOR('[1, -0.1, 3e38]')", "STRING_TO_VECTOR('[0]')"]}
LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';\n"


def table_of(types, key):
    """A column per type. Each value is inserted, and is the before and after of some change."""
    names = [ident(f"{number} {name[:20].strip()}") for number, name in enumerate(types)]
    height = max(map(len, types.values()))
    rows = [[values[n % len(values)] for values in types.values()] for n in range(height)]
    rows.append(["NULL"] * len(types))

    def assign(row):
        return ", ".join(f"{name} = {value}" for name, value in zip(names, row, strict=True))

    definitions = ", ".join(f"{name} {text} NULL" for name, text in zip(names, types, strict=True))
    changes = []
    for n, row in enumerate(rows):
        changes += [
            f"INSERT INTO t SET id = {id_}, {assign(row)};" for id_ in (n, n + 100, n + 200)
        ]
    for n in range(len(rows)):
        changes.append(f"UPDATE t SET {assign(rows[n - 1])} WHERE id = {n + 100};")
    changes.append("DELETE FROM t WHERE id >= 200;")
    return f"CREATE TABLE t (id INT {key}, {definitions});", changes


def all_types(kind, key="PRIMARY KEY"):
    extra = MARIADB_TYPES if kind.is_mariadb else MYSQL_9_TYPES if kind.is_mysql("9.0") else {}
    return table_of({**TYPES, **extra}, key)


def values_inside_json(kind):
    """Plain JSON text would turn these into doubles and strings."""
    values = ["-0.50", "12345678901234567890.123456789", "DATE '2031-02-03'", "TIME '-1:02:03.5'"]
    values += ["TIMESTAMP '2031-02-03 04:05:06.000007'", "x'CAFE'" if kind.is_mysql() else "'x'"]
    return table_of({"JSON": [f"JSON_OBJECT('v', {value})" for value in values]}, "PRIMARY KEY")


def random_floats():
    generator = random.Random(SEED)

    def finite(form):
        while True:
            (value,) = struct.unpack(form, generator.randbytes(struct.calcsize(form)))
            if math.isfinite(value):
                return f"{value:.17e}"

    rows = ", ".join(f"({n}, {finite('f')}, {finite('d')})" for n in range(3000))
    return "CREATE TABLE t (id INT PRIMARY KEY, f FLOAT, d DOUBLE);", [
        f"INSERT INTO t VALUES {rows};"
    ]


def every_character_set(server):
    """All of the basic plane and a few characters beyond, or '?' where a set lacks one."""
    sets = [row[0] for row in server.query("SHOW CHARACTER SET") if row[0] != "binary"]
    codes = [*range(0xD800), *range(0xE000, 0x10100), *range(0x20000, 0x20100), 0x10FFFF]
    texts = ["".join(map(chr, codes[at : at + 64])) for at in range(0, len(codes), 64)]
    rows = ", ".join(f"({n}, _utf8mb4 x'{text.encode().hex()}')" for n, text in enumerate(texts))
    create = ["CREATE TABLE original (id INT PRIMARY KEY, c TEXT);"]
    changes = [f"INSERT INTO original VALUES {rows};"]
    for name in sets:
        create.append(f"CREATE TABLE in_{name} (id INT PRIMARY KEY, c TEXT CHARACTER SET {name});")
        changes.append(
            f"INSERT INTO in_{name} SELECT id, CONVERT(c USING {name}) AS converted FROM original"
            " HAVING id = 0 OR HEX(converted) <> REPEAT('3F', 64);"
        )
    return "\n".join(create), changes


CASES = {
    "all types": lambda server: all_types(server.kind),
    "all types, keyless": lambda server: all_types(server.kind, key=""),
    "values inside JSON": lambda server: values_inside_json(server.kind),
    "random floats": lambda server: random_floats(),
    "every character set": every_character_set,
}


@pytest.fixture(params=CASES)
def changes(request, source, target, set_global):
    """Creates the case's empty tables in `types`, and gives the statements that fill them."""
    set_global(source, "time_zone", "+09:00")
    set_global(target, "time_zone", "-03:30")
    create, statements = CASES[request.param](source)
    source.script(f"CREATE DATABASE types; USE types; {LENIENT}{create}")
    return statements


def apply(source, statements):
    source.script(LENIENT + "\n".join(statements), "types")


def test_through_the_copy(dbweir, source, target, changes):
    apply(source, changes)
    dbweir("copy", source.url("types"), target.url())
    assert_same(source, target, "types")
    dbweir("verify", source.url("types"), target.url())


def test_through_the_log_into_a_target(dbweir, source, target, changes):
    dbweir("copy", source.url("types"), target.url())
    # In two runs, or changes to one row would collapse and no row would have to be found.
    inserts = [sql for sql in changes if sql.startswith("INSERT")]
    for statements in (inserts, changes[len(inserts) :]):
        apply(source, statements)
        dbweir("sync", source.url("types"), target.url(), *UNTIL_CAUGHT_UP)
        assert_same(source, target, "types")


def test_through_the_log_as_json(dbweir, source, changes):
    start = source.position()
    apply(source, changes)
    assert_replays(dbweir.tail(source.url("types"), start).lines, source, "types")


def test_values_inside_json_keep_their_types(dbweir, kind, source, target):
    only_if(kind.name != "5.7", "SELECT on MySQL 5.7 cannot tell the types within a document")
    create, statements = values_inside_json(kind)
    source.script(f"CREATE DATABASE types; USE types; {create}")
    apply(source, statements)
    dbweir("copy", source.url("types"), target.url())
    source.query("INSERT INTO types.t SELECT id + 1000, `0 JSON` FROM types.t")
    dbweir("sync", source.url("types"), target.url(), *UNTIL_CAUGHT_UP)
    types = "SELECT id, JSON_TYPE(JSON_EXTRACT(`0 JSON`, '$.v')) FROM types.t ORDER BY id"
    assert target.query(types) == source.query(types)


def test_json_numbers_are_the_shortest_that_read_back(dbweir, source):
    start = source.position()
    source.script("""
        CREATE DATABASE types;
        CREATE TABLE types.t (f FLOAT, d DOUBLE, big BIGINT UNSIGNED, small INT);
        INSERT INTO types.t VALUES (0.1, 0.3, 18446744073709551615, 7);
    """)
    plain = dbweir.tail(source.url("types"), start)
    assert '"after":{"f":0.1,"d":0.3,"big":18446744073709551615,"small":7}' in plain.out
    (row,) = dbweir.tail(source.url("types"), start, "--json-bigint", "string").rows
    assert (row["after"]["big"], row["after"]["small"]) == ("18446744073709551615", 7)
