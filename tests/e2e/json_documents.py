"""Seeded random JSON documents and updates, as SQL expressions."""

import json
import random
import struct

# Types that reach a document only from a column. Expressions are selected FROM this table.
TYPED_TABLE = """
    CREATE TABLE typed (stamp TIMESTAMP(3) NULL, zero_stamp TIMESTAMP NULL, bits BIT(12),
        wide_bits BIT(64), padded BINARY(4), tiny TINYBLOB, plain BLOB, medium MEDIUMBLOB,
        huge LONGBLOB, zero_day DATE, odd_day DATE, zero_moment DATETIME)
"""
TYPED_ROW = """
    INSERT INTO typed VALUES ('2038-01-19 03:14:07.999', 0, 258, ~0, X'ff20', X'00', '',
        REPEAT(X'fe0a', 100), X'275c', 0, '2021-02-31', 0)
"""
EXACT_EVERYWHERE = ["zero_day", "odd_day", "zero_moment"]
EXACT_FROM_8 = ["stamp", "zero_stamp", "bits", "wide_bits", "padded"]
EXACT_FROM_8 += ["tiny", "plain", "medium", "huge"]

EDGE_INTEGERS = [
    sign * 2**bits + step for bits in (15, 16, 31, 32) for sign in (1, -1) for step in (-1, 0)
]
EDGE_INTEGERS += [0, 1, 2**63 - 1, -(2**63)]
WORDS = ["a", "id", "k1", "1st", "a b", "a.b", "it's", 'q"q', "back\\", "\n", "\0", "é", "键", "🎂"]
WORDS += ["*", "[0]", "{,", "last", "2020-01-02", "base64:type15:yv4=", "*/"]


def text(value):
    return f"CONVERT(X'{value.encode().hex()}' USING utf8mb4)"


def path_leg(step):
    return f"[{step}]" if isinstance(step, int) else "." + json.dumps(step, ensure_ascii=False)


def walk(value, path="$"):
    """Each path of a parsed document, with the value there."""
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, path + path_leg(step))


class Documents:
    """With `modern` false, only what MySQL 5.7 can print and be given exactly."""

    def __init__(self, seed, modern=True):
        self.random = random.Random(seed)
        self.columns = EXACT_FROM_8 + EXACT_EVERYWHERE if modern else EXACT_EVERYWHERE
        self.words = [*WORDS, "", "\x1f"] if modern else WORDS

    def double(self):
        pick = self.random
        (any_bits,) = struct.unpack("<d", struct.pack("<Q", pick.randrange(0x7FF << 52)))
        value = pick.choice(
            [
                any_bits,
                pick.random() * 10 ** pick.randint(-17, 18),
                float(f"{pick.randrange(10 ** pick.randint(1, 16))}e{pick.randint(-30, 25)}"),
                2.0 ** pick.randint(-1074, 1023),
                float(f"1e{pick.randint(-25, 25)}"),
                pick.choice([0.0, 1.5, 100.0, 999999999999999.0, 1.7976931348623157e308]),
            ]
        )
        return f"{value * pick.choice([1, -1]):.17e}"

    def decimal(self):
        pick = self.random
        scale = pick.choice([0, 1, 2, pick.randint(0, 30)])
        precision = pick.randint(max(scale, 1), pick.choice([scale + 3, 65]))
        digits = str(pick.randrange(10 ** pick.randint(0, precision))).zfill(scale + 1)
        point = len(digits) - scale
        literal = f"{pick.choice('-+')}{digits[:point]}.{digits[point:]}"
        return pick.choice([literal, f"CAST({literal} AS DECIMAL({precision}, {scale}))"])

    def temporal(self):
        pick = self.random.randint
        day = f"{pick(1, 9999):04}-{pick(1, 12)}-{pick(1, 28)}"
        rest = f"{pick(0, 59)}:{pick(0, 59)}.{pick(0, 999999):06}"
        hours = self.random.choice([pick(0, 40), pick(0, 837), 831])
        return self.random.choice(
            [
                f"DATE'{day}'",
                f"TIMESTAMP'{day} {pick(0, 23)}:{rest}'",
                f"TIME'{self.random.choice(['', '-'])}{hours}:{rest}'",
            ]
        )

    def scalar(self):
        pick = self.random
        integer = pick.choice(
            [pick.choice(EDGE_INTEGERS), pick.randrange(2 ** pick.randint(1, 63))]
        )
        return pick.choice(
            [
                pick.choice(["TRUE", "FALSE", "CAST('null' AS JSON)"]),
                text("".join(pick.choices(self.words, k=pick.choice([1, 1, 3, 40])))),
                str(integer),
                f"CAST('{integer}' AS JSON)",
                f"CAST({integer % 2**64} AS UNSIGNED)",
                self.double(),
                self.decimal(),
                self.temporal(),
                f"_binary X'{pick.randbytes(pick.choice([0, 1, 2, 57, 58, 200])).hex()}'",
                pick.choice(self.columns),
            ]
        )

    def value(self, depth):
        if depth == 0 or self.random.random() < 0.3:
            return self.scalar()
        return self.container(depth)

    def container(self, depth):
        values = [self.value(depth - 1) for _ in range(self.random.randint(0, 5))]
        if self.random.random() < 0.5:
            return f"JSON_ARRAY({', '.join(values)})"
        members = (f"{text(self.random.choice(self.words))}, {value}" for value in values)
        return f"JSON_OBJECT({', '.join(members)})"

    def document(self):
        roll = self.random.random()
        if roll < 0.02:  # Over 64 KiB, so that the containers on the way are of the large kind.
            inner = f"JSON_ARRAY(REPEAT('x', 66000), 70000, {self.value(2)})"
            return (
                f"JSON_OBJECT('big', {inner}, 'n', CAST(70000 AS UNSIGNED), 'z', {self.value(2)})"
            )
        return f"JSON_EXTRACT(JSON_ARRAY({self.value(3)}), '$[0]')"

    def path_in(self, parsed):
        """Mostly of a value that is there, or of a new child; else one that does not fit."""
        pick = self.random
        path, value = pick.choice(list(walk(parsed)))
        member = path_leg(pick.choice(self.words))
        element = pick.choice(["[0]", "[2]", "[10]", "[last]", "[last-1]", "[last-9]"])
        if path != "$" and pick.random() < 0.5:
            return path
        if isinstance(value, dict | list) and pick.random() < 0.9:
            return path + (member if isinstance(value, dict) else element)
        return path + pick.choice([member, element])

    def update(self, column, parsed):
        expression = column
        for _ in range(self.random.randint(1, 3)):
            name = self.random.choice(["JSON_SET", "JSON_SET", "JSON_REPLACE", "JSON_REMOVE"])
            arguments = [expression]
            for _ in range(self.random.randint(1, 3)):
                arguments.append(text(self.path_in(parsed)))
                if name != "JSON_REMOVE":
                    arguments.append(self.value(1))
            expression = f"{name}({', '.join(arguments)})"
        return expression
