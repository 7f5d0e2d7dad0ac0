"""Writes src/transform/condition/weights/ from MySQL 8.4 and MariaDB. Takes no arguments."""

import base64
import itertools
import zlib
from collections.abc import Iterator

import c_source
from testbed import Server

Weights = dict[int, tuple[int, ...]]

LAST_IDEOGRAPH = 0x323AF
POINTS = [(0, 0xD7FF), (0xE000, LAST_IDEOGRAPH), (0xE0000, 0xE01EF)]
# Under uca1400, these may weigh together with a neighbour, which a table cannot say.
CONTRACTING = [
    (0xB7, 0xB7), (0x306, 0x306), (0x387, 0x387), (0x653, 0x655), (0x980, 0x109F),
    (0x1980, 0x1BFF), (0xAA80, 0xAADF), (0x11000, 0x119FF),
]  # fmt: skip
# For each file: the server to ask, and the collations.
FILES = {
    "classic": ("8.4", [
        "ascii_general_ci", "latin1_bin", "latin1_general_ci", "latin1_general_cs",
        "latin1_swedish_ci", "utf8mb4_general_ci", "utf8mb4_unicode_520_ci", "utf8mb4_unicode_ci",
    ]),
    "uca0900": ("8.4", ["utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs"]),
    "uca1400": ("mariadb", ["utf8mb4_uca1400_ai_ci"]),
}  # fmt: skip


def ask(server: Server, collation: str) -> Iterator[tuple[int, bytes, int, int]]:
    """For each character: its code point, its weights, and its lower and upper case."""
    charset = collation.split("_")[0]
    is_unicode = charset == "utf8mb4"
    char = f"CHAR(n USING {'utf32' if is_unicode else charset})"
    ranges = POINTS if is_unicode else [(0, 127 if charset == "ascii" else 255)]
    points = ", ".join(f"ORD(CONVERT({x} USING utf32))" for x in ("c", "LOWER(c)", "UPPER(c)"))
    for first, last in ranges:
        for weights, point, lower, upper in server.query(
            "WITH RECURSIVE s (n) AS"
            f" (SELECT {first} UNION ALL SELECT n + 1 FROM s WHERE n < {last})"
            f" SELECT WEIGHT_STRING(c), {points}"
            f" FROM (SELECT CONVERT({char} USING {charset}) COLLATE {collation} AS c FROM s) AS t"
        ):
            yield point, weights, lower, upper


def split_levels(text: bytes, collation: str) -> list[tuple[int, ...]]:
    size = 2 if collation.startswith("utf8mb4") else 1
    numbers = [int.from_bytes(text[at : at + size], "big") for at in range(0, len(text), size)]
    if "_as_" not in collation:
        return [tuple(numbers)]
    levels: list[list[int]] = [[]]
    for number in numbers:
        if number:
            levels[-1].append(number)
        else:
            levels.append([])
    return [tuple(level) for level in levels]


def runs(weights: Weights) -> Iterator[tuple[int, int, int, tuple[int, ...]]]:
    """(first, count, step, weights): from one character to the next, the last weight gains step."""
    first = count = step = 0
    head: tuple[int, ...] = ()
    for point, own in sorted(weights.items()):
        if count and point == first + count and len(own) == len(head) and own[:-1] == head[:-1]:
            gain = own[-1] - head[-1] if own else 0
            if gain in ((0, 1) if count == 1 else (step * count,)):
                step, count = gain // count, count + 1
                continue
        if count:
            yield first, count, step, head
        first, count, step, head = point, 1, 0, own
    yield first, count, step, head


def pack(weights: Weights) -> bytes:
    """The layout that collation.c describes."""
    numbers, end, last = [], 0, [0] * 64
    for first, count, step, head in runs(weights):
        numbers += [first - end, count * 2 + step, len(head)]
        for at, weight in enumerate(head):
            change, last[at] = weight - last[at], weight
            numbers.append(change * 2 if change >= 0 else -change * 2 - 1)
        end = first + count
    packed = bytearray()
    for number in numbers:
        while number > 127:
            packed.append(number & 127 | 128)
            number >>= 7
        packed.append(number)
    return bytes(packed)


class Tables:
    """The C text of each distinct table."""

    def __init__(self) -> None:
        self.names: dict[bytes, str] = {}
        self.lines: list[str] = []

    def add(self, name: str, weights: Weights) -> str:
        packed = pack(weights)
        if packed not in self.names:
            self.names[packed] = name
            text = base64.b64encode(zlib.compress(packed, 9)).decode()
            self.lines.append(f"static const struct packed_weights {name} = {{{len(packed)},")
            self.lines += [f'"{text[at : at + 96]}"' for at in range(0, len(text), 96)]
            self.lines[-1] += "};"
        return f"&{self.names[packed]}"


def describe(server: Server, collation: str, tables: Tables) -> list[str]:
    levels: list[Weights] = [{}, {}, {}]
    lowers: Weights = {}
    uppers: Weights = {}
    for point, text, lower, upper in ask(server, collation):
        for level, own in zip(levels, split_levels(text, collation), strict=False):
            level[point] = own
        for cases, other in ((lowers, lower), (uppers, upper)):
            if other != point:
                cases[point] = (other,)
    if "uca1400" in collation:
        for point in itertools.chain(*(range(first, last + 1) for first, last in CONTRACTING)):
            del levels[0][point]
    name = collation.removeprefix("utf8mb4_")
    used = [tables.add(f"of_{name}_{at + 1}", level) for at, level in enumerate(levels) if level]
    cases_used = [tables.add(f"lower_{name}", lowers), tables.add(f"upper_{name}", uppers)]
    return [f'    {{"{name}", {{{", ".join(used)}}},', f"     {', '.join(cases_used)}}},"]


def main() -> None:
    for name, (kind, collations) in FILES.items():
        tables = Tables()
        with Server(kind) as server:
            depth = "max_recursive_iterations" if kind == "mariadb" else "cte_max_recursion_depth"
            server.query(f"SET {depth} = 1000000")
            entries = [line for each in collations for line in describe(server, each, tables)]
        declaration = f"const struct weight_family weights_{name}[] = {{"
        c_source.write(
            f"src/transform/condition/weights/{name}.c",
            "generate_weights.py",
            "transform/condition/weights/weights.h",
            [*tables.lines, "", declaration, *entries, "    {NULL},", "};"],
        )


if __name__ == "__main__":
    main()
