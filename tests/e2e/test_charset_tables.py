"""Character sets, collations, decimals and addresses, against what real servers make of them."""

import itertools
import random
import uuid

import pytest

from value_probe import ask, inserted, logged_rows, version_of

BYTES = range(256)
DIGITS = range(0x30, 0x3A)


def modern_name(name):
    return "utf8mb3" + name[4:] if name == "utf8" or name.startswith("utf8_") else name


def charsets(server):
    rows = server.query("SELECT character_set_name, maxlen FROM information_schema.character_sets")
    return {name: size for name, size in rows if name != "binary"}


def convert(server, data, source_set, target_set):
    """What the server makes of `data`, which must be well formed."""
    converted = f"CONVERT(_{source_set} X'{data.hex()}' USING {target_set})"
    return server.value(f"SELECT CAST({converted} AS BINARY)")


def assert_same_bytes(found, expected, what):
    if found != expected:
        pairs = itertools.zip_longest(found, expected)
        at = next(at for at, (one, other) in enumerate(pairs) if one != other)
        around = slice(max(at - 6, 0), at + 6)
        pytest.fail(f"{what}, byte {at}: {found[around].hex()} and not {expected[around].hex()}")


def check_reading(server, name, data):
    ((ours, exact),) = ask([("to_utf8", name, data)])
    assert_same_bytes(ours, convert(server, data, name, "utf8mb4"), name)
    return exact == b"1"


@pytest.fixture
def server(source):
    """With a table of the 256 bytes."""
    source.query("CREATE DATABASE codes")
    source.query("CREATE TABLE codes.bytes (n INT PRIMARY KEY)")
    source.query("INSERT INTO codes.bytes VALUES " + ", ".join(f"({n})" for n in BYTES))
    return source


def storable(server, name, parts):
    """The strings of one character among CHAR(`parts`), where a and b run through all bytes."""
    code = f"CHAR({parts})"
    # With a space after it, since MySQL overlooks some faults in the last byte of a string.
    followed = f"CHAR({parts}, 32)"
    as_text = f"CONVERT({followed} USING {name})"
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SET sql_mode = ''")
        cursor.execute(
            f"SELECT DISTINCT {code} FROM (SELECT n AS a FROM codes.bytes) AS one,"
            " (SELECT n AS b FROM codes.bytes) AS other"
            f" WHERE a > 127 AND CAST({as_text} AS BINARY) = {followed}"
            f" AND CHAR_LENGTH({as_text}) = 2"
        )
        return [row[0] for row in cursor.fetchall()]


def test_every_byte_of_the_one_byte_sets(source):
    names = [name for name, size in charsets(source).items() if size == 1]
    assert len(names) == 25
    replies = iter(ask([("to_utf8", name, bytes([byte])) for name in names for byte in BYTES]))
    for name in names:
        theirs = convert(source, bytes(BYTES), name, "utf8mb4").decode()
        for byte, character in zip(BYTES, theirs, strict=True):
            exact = character != "?" or byte == ord("?")
            assert next(replies) == (character.encode(), b"%d" % exact), (name, byte)


def test_every_code_of_the_larger_sets(server):
    names = [n for n, size in charsets(server).items() if size > 1 and n[:3] not in ("utf", "ucs")]
    assert len(names) >= 8
    for name in names:
        codes = [bytes([byte]) for byte in range(128)] + storable(server, name, "a")
        codes += storable(server, name, "a, b")
        if name in ("ujis", "eucjpms"):
            codes += storable(server, name, "143, a, b")
        assert len(codes) > 7000
        check_reading(server, name, b"".join(codes))


def test_every_four_byte_code_of_gb18030(source):
    if "gb18030" not in charsets(source):
        pytest.skip("this server has no gb18030")
    leads = range(0x81, 0xFF)
    codes = itertools.product(leads, DIGITS, leads, DIGITS)
    data = bytes(itertools.chain.from_iterable(codes))
    size = len(data) // 6  # Under the smallest max_allowed_packet, even in hex.
    for at in range(0, len(data), size):
        check_reading(source, "gb18030", data[at : at + size])


def some_unicode():
    """All of the first plane, and samples of the others."""
    numbers = [*range(0xD800), *range(0xE000, 0x10000), *range(0x10000, 0x110000, 257), 0x10FFFF]
    return "".join(map(chr, numbers))


def test_the_encodings_of_unicode(source):
    for name in charsets(source):
        if name[:3] in ("utf", "ucs"):
            assert check_reading(
                source, name, convert(source, some_unicode().encode(), "utf8mb4", name)
            )


def test_stored_surrogates_become_question_marks(source, kind):
    """CONVERT to utf8mb4 lets them through, which is not valid UTF-8; to utf16 it does not."""
    surrogates = "".join(f"{chr(number)}x" for number in range(0xD800, 0xE000)) + "\ud83d\ude00"
    cases = {"ucs2": "utf-16-be"}
    if not kind.is_mysql("8.0"):
        cases |= {"utf8": "utf-8", "utf8mb4": "utf-8", "utf32": "utf-32-be"}
    for name, codec in cases.items():
        data = surrogates.encode(codec, "surrogatepass")
        theirs = convert(source, data, name, "utf16").decode("utf-16-be")
        assert ask([("to_utf8", name, data)]) == [(theirs.encode(), b"0")], name


def test_writing_every_character_in_every_set(source):
    texts = dict.fromkeys(charsets(source), some_unicode().encode())
    # For tis620 the servers drop a character's plane, and so write another one. We do not.
    texts["tis620"] = "".join(c for c in some_unicode() if ord(c) < 0x10000).encode()
    replies = ask([("from_utf8", name, data) for name, data in texts.items()])
    for (name, data), (ours, exact) in zip(texts.items(), replies, strict=True):
        assert_same_bytes(ours, convert(source, data, "utf8mb4", name), name)
        assert (exact == b"1") == (name in ("utf8mb4", "utf16", "utf16le", "utf32", "gb18030"))


def test_names_numbers_and_defaults(source, kind):
    flavour = "mariadb" if kind.is_mariadb else "mysql"
    columns = (
        "id, collation_name, character_set_name, is_default FROM information_schema.collations"
    )
    if kind.is_mariadb:
        columns = columns.replace("collation_name", "full_collation_name")
        columns = columns.replace(".collations", ".collation_character_set_applicability")
    rows = [row for row in source.query(f"SELECT {columns}") if row[1] != "binary"]
    assert ask([("collation", row[0], flavour) for row in rows]) == [
        (modern_name(row[1]).encode(), modern_name(row[2]).encode()) for row in rows
    ]

    defaults = {row[2]: modern_name(row[1]) for row in rows if row[3] == "Yes"}
    version = version_of(source)
    assert ask([("default", name, flavour, version) for name in defaults]) == [
        (collation.encode(),) for collation in defaults.values()
    ]
    sizes = charsets(source)
    assert ask([("charset", name) for name in sizes]) == [
        (modern_name(name).encode(), b"%d" % size) for name, size in sizes.items()
    ]


def test_decimals_of_every_shape(source):
    pick = random.Random(1)
    source.query("CREATE DATABASE numbers")
    shapes = [(p, s) for p in range(1, 19) for s in range(p + 1) if (p + s) % 3 == 0]
    shapes += [(19, 0), (27, 9), (30, 30), (40, 17), (65, 0), (65, 30)]
    requests, expected = [], []
    for precision, scale in shapes:
        table = f"numbers.d{precision}_{scale}"
        source.query(f"CREATE TABLE {table} (d DECIMAL({precision}, {scale})) ENGINE=MyISAM")
        sizes = [0, 1, 10**precision - 1]
        sizes += [pick.randrange(10 ** pick.randint(1, precision)) for _ in range(20)]
        scaled = [size * sign for size in sizes for sign in (1, -1)]
        with logged_rows(source) as events:
            values = ", ".join(f"('{value}e-{scale}')" for value in scaled)
            source.query(f"INSERT INTO {table} VALUES {values}")
        (event,) = events
        size = len(event.left) // len(scaled) - 1
        for data in inserted(events, lambda row, size=size: row.take(size)):
            requests.append(("decimal", data, precision, scale))
        for value, (printed,) in zip(scaled, source.query(f"SELECT d FROM {table}"), strict=True):
            narrow = b"%d" % value if precision <= 18 else b""
            expected.append((b"%d" % size, printed.encode(), narrow))
    assert ask(requests) == expected


def test_addresses_as_mariadb_logs_and_prints_them(source, kind):
    if not kind.is_mariadb:
        pytest.skip("only MariaDB has these types")
    pick = random.Random(1)
    words = itertools.product([b"\0\0", None], repeat=8)
    inet6 = [b"".join(word or pick.randbytes(2) for word in each) for each in words]
    inet6 += [bytes(10) + bytes.fromhex(end) for end in ("ffff01020304", "ffff00000000")]
    inet6 += [number.to_bytes(16, "big") for number in (1, 0x10000, 0xFFFF0000, 0xA000B000C000D)]
    # MariaDB stores the UUIDs of versions 1 to 5 with their fields in another order.
    uuids = [uuid.UUID(bytes=pick.randbytes(16), version=1 + n % 5) for n in range(20)]
    uuids += ["0190a5c2-7b3e-7def-8abc-0123456789ab", "12345678-0000-0000-0000-000000000000"]
    cases = {
        "inet4": (4, ["'0.0.0.0'", "'255.255.255.255'", "'10.1.0.0'", "'1.20.100.9'"]),
        "inet6": (16, [f"X'{each.hex()}'" for each in inet6]),
        "uuid": (16, [f"'{each}'" for each in uuids]),
    }
    source.query("CREATE DATABASE addresses")
    for name, (size, literals) in cases.items():
        table = f"addresses.of_{name}"
        source.query(f"CREATE TABLE {table} (address {name})")
        with logged_rows(source) as events:
            source.query(f"INSERT INTO {table} VALUES ({'), ('.join(literals)})")
        logged = inserted(events, lambda row: row.counted(1))
        assert ask([(name, data.ljust(size, b"\0")) for data in logged]) == [
            (printed.encode(),) for (printed,) in source.query(f"SELECT address FROM {table}")
        ]
