"""Writes src/base/charset_tables.c from MySQL 8.4 and this system's iconv. Takes no arguments.

One-byte sets are listed whole. Of the larger ones only what differs from iconv is kept.
"""

import ctypes
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import c_source
from testbed import Server


class Large(NamedTuple):
    form: str
    iconv_name: str
    leads: str  # In hex: the first and the last byte of each range.
    trails: str


UNICODE = {  # The code relies on utf8mb4 being first.
    "utf8mb4": ("UTF8", 1),
    "utf8mb3": ("UTF8", 1),
    "ucs2": ("UTF16", 2),
    "utf16": ("UTF16", 2),
    "utf16le": ("UTF16LE", 2),
    "utf32": ("UTF32", 4),
}
LARGE = {
    "big5": Large("DOUBLE", "BIG5", "a1f9", "407e a1fe"),
    "cp932": Large("DOUBLE", "CP932", "819f e0fc", "407e 80fc"),
    "eucjpms": Large("EUC_JP", "EUC-JP-MS", "8e8e a1fe", "a1fe"),
    "euckr": Large("DOUBLE", "UHC", "81fe", "415a 617a 81fe"),
    "gb18030": Large("GB18030", "GB18030", "81fe", "407e 80fe"),
    "gb2312": Large("DOUBLE", "EUC-CN", "a1f7", "a1fe"),
    "gbk": Large("DOUBLE", "GBK", "81fe", "407e 80fe"),
    "sjis": Large("DOUBLE", "SJIS", "819f e0fc", "407e 80fc"),
    "ujis": Large("EUC_JP", "EUC-JP", "8e8e a1fe", "a1fe"),
}
# The editions of GB 18030, and so the versions of iconv, disagree about these characters. Their
# codes are always listed, so that the result does not depend on the system.
GB18030_UNSETTLED = {
    0x1E3F,
    0xE7C7,
    *range(0x9FB4, 0x9FBC),
    *range(0xE78D, 0xE797),
    *range(0xE816, 0xE865),
    *range(0xFE10, 0xFE1A),
}
GB18030_MAPPED_QUADS = 39420
BMP = [*range(0xD800), *range(0xE000, 0x10000)]


def code_bytes(code: int) -> bytes:
    return code.to_bytes(max(1, (code.bit_length() + 7) // 8), "big")


def in_ranges(bounds: str) -> list[int]:
    ranges = map(bytes.fromhex, bounds.split())
    return [byte for first, last in ranges for byte in range(first, last + 1)]


def well_formed_codes(name: str) -> Iterator[int]:
    """In rising order, as each_code in charset_mapped.c gives them."""
    yield from range(256)
    if name not in LARGE:
        return
    large = LARGE[name]
    leads, trails, digits = in_ranges(large.leads), in_ranges(large.trails), in_ranges("3039")
    longer: Iterator[tuple[int, ...]] = iter(())
    if large.form == "EUC_JP":
        longer = itertools.product([0x8F], trails, trails)
    elif large.form == "GB18030":
        longer = itertools.product(leads, digits, leads, digits)
        longer = itertools.islice(longer, GB18030_MAPPED_QUADS)
    for parts in itertools.chain(itertools.product(leads, trails), longer):
        yield int.from_bytes(bytes(parts), "big")


def ask_server(server: Server, expression: str, numbers: list[int]) -> dict[int, bytes]:
    """The bytes of `expression` for each `n` of `numbers`."""
    rows = server.query(
        f"SELECT n, CAST({expression} AS BINARY)"
        f" FROM JSON_TABLE('{numbers}', '$[*]' COLUMNS (n BIGINT PATH '$')) AS numbers"
    )
    return {number: result or b"" for number, result in rows}


def server_reading(server: Server, name: str) -> dict[int, int]:
    """The character of each code, or 0 if it has none."""
    expression = f"CONVERT(CONVERT(CHAR(n) USING {name}) USING utf16)"
    return {
        code: int.from_bytes(text, "big") if len(text) == 2 and text != b"\0?" else 0
        for code, text in ask_server(server, expression, list(well_formed_codes(name))).items()
    } | {ord("?"): ord("?")}


def iconv_reading(name: str) -> dict[int, int]:
    libc = ctypes.CDLL(None)
    libc.iconv_open.restype = ctypes.c_void_p
    converter = ctypes.c_void_p(libc.iconv_open(b"UTF-16BE", LARGE[name].iconv_name.encode()))
    unit = ctypes.create_string_buffer(2)

    def read(code: bytes) -> int:
        source = ctypes.c_char_p(code), ctypes.c_size_t(len(code))
        target = ctypes.c_void_p(ctypes.addressof(unit)), ctypes.c_size_t(2)
        status = libc.iconv(converter, *map(ctypes.byref, source), *map(ctypes.byref, target))
        return int.from_bytes(unit.raw, "big") if status == 0 and target[1].value == 0 else 0

    return {code: read(code_bytes(code)) for code in well_formed_codes(name)}


def read_fixes(name: str, reading: dict[int, int]) -> list[tuple[int, int]]:
    unsettled = GB18030_UNSETTLED if name == "gb18030" else set()
    return [
        (code, reading[code])
        for code, character in iconv_reading(name).items()
        if reading[code] != character or reading[code] in unsettled
    ]


def write_fixes(server: Server, name: str, reading: dict[int, int]) -> list[tuple[int, int]]:
    lowest = {character: code for code, character in sorted(reading.items(), reverse=True)}
    lowest[0] = 0
    written = ask_server(server, f"CONVERT(CHAR(n USING utf32) USING {name})", BMP)
    codes = {character: int.from_bytes(text, "big") for character, text in written.items()}
    return [(code, at) for at, code in codes.items() if code != lowest.get(at, ord("?"))]


def runs(pairs: list[tuple[int, int]]) -> list[str]:
    """Pairs of code and character as struct code_run initialisers."""
    found: list[list[int]] = []
    for code, character in sorted(pairs):
        if found:
            first_code, first, count = found[-1]
            if code == first_code + count and character == (first + count if first else 0):
                found[-1][2] += 1
                continue
        found.append([code, character, 1])
    return [f"{{{code:#x}, {character:#x}, {count}}}" for code, character, count in found]


def describe(server: Server, name: str, max_bytes: int, tables: list[str]) -> list[str]:
    """The members of the set's struct charset_spec. Adds the arrays they name to `tables`."""
    if name in UNICODE:
        form, min_bytes = UNICODE[name]
        is_utf8 = str(form == "UTF8").lower()
        return [f'{{"{name}", {min_bytes}, {max_bytes}, {is_utf8}}}', f"CHARSET_{form}"]

    reading = server_reading(server, name)
    members = [f'{{"{name}", 1, {max_bytes}, false}}']
    fixes = {"write_fixes": write_fixes(server, name, reading)}
    if name in LARGE:
        large = LARGE[name]
        members += [f"CHARSET_{large.form}", f'.iconv_name = "{large.iconv_name}"']
        for bounds in (large.leads, large.trails):
            members.append('"' + "".join(f"\\x{byte:02x}" for byte in bytes.fromhex(bounds)) + '"')
        fixes["read_fixes"] = read_fixes(name, reading)
    else:
        first = next(byte for byte in range(256) if reading[byte] != byte)
        listed = [f"{reading[byte]:#x}" for byte in range(first, 256)]
        tables += c_source.initialiser(f"static const uint16_t {name}[]", listed)
        members += ["CHARSET_BYTE", f"{first:#x}", name]
    for member, pairs in fixes.items():
        if pairs:
            declaration = f"static const struct code_run {name}_{member}[]"
            tables += c_source.initialiser(declaration, [*runs(pairs), "{0}"])
            members.append(f".{member} = {name}_{member}")
    return members


def main() -> None:
    tables: list[str] = []
    specs = ["const struct charset_spec charset_specs[CHARSET_SPEC_COUNT] = {"]
    with Server("8.4") as server:
        server.query("SET sql_mode = ''")
        rows = server.query(
            "SELECT character_set_name, maxlen FROM information_schema.character_sets"
        )
        max_bytes = {name: size for name, size in rows if name != "binary"}
        for name in [*UNICODE, *sorted(max_bytes.keys() - UNICODE.keys())]:
            line = "    {" + ", ".join(describe(server, name, max_bytes[name], tables)) + "},"
            while len(line) > c_source.WIDTH:
                cut = line.rindex(", ", 0, c_source.WIDTH) + 1
                specs.append(line[:cut])
                line = "    " + line[cut:]
            specs.append(line)
    lines = [*tables, "", *specs, "};"]
    c_source.write(
        "src/base/charset_tables.c", "generate_charsets.py", "base/charset_tables.h", lines
    )


if __name__ == "__main__":
    main()
