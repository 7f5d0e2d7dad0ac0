"""Seeded, model-written rows and row conditions, for the server and dbweir to judge alike."""

import random

WORDS = [
    "", " ", "a", "A", "a ", "a\t", "b", "ab", "AB", "aB ", "abc", "á", "Á", "ä", "ae", "å", "ß",
    "ss", "s", "é", "e", "E", "z", "Z", "ü", "y", "_", "%", "a%", "a_c", "-", "1", "10", "2", "1.5",
    "-3", " 7", "1e1", "12abc", "o'k", "a\\b", "ÿ", "Æ", "€",
]  # fmt: skip
WIDE_WORDS = [
    *WORDS,
    "中",
    "文",
    "中文",
    "한",
    "あ",
    "ア",
    "й",
    "и",
    "Й",
    "😀",
    "😁",
    "e\u0301",
    "ﬁ",
    "fi",
]
PATTERNS = [
    "%",
    "_",
    "a%",
    "%a%",
    "%B",
    "_b%",
    "a_",
    "a\\%",
    "a\\_c",
    "__",
    "%s%",
    "E%",
    "%é",
    "1%",
]
DATES = ["2024-02-29", "2024-03-01", "1999-12-31", "2031-01-01"]
CLOCKS = ["00:00:00", "00:00:00.001", "12:30:00", "23:59:59.999"]
MOMENTS = [f"{date} {clock}" for date in DATES for clock in CLOCKS]
TIMES = [*CLOCKS, "-01:00:00", "100:00:00"]
SMALL = ["0", "1", "2", "3", "7", "10"]
DECIMALS = ["0.00", "0.10", "1.00", "1.50", "-1.50", "2.25", "-3.00", "10.00", "19.99", "0.33"]
HUGE = "9" * 34 + "." + "9" * 29

COLLATIONS = [
    "utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci",
    "utf16_general_ci", "latin1_swedish_ci", "latin1_bin", "latin1_general_ci", "latin1_general_cs",
]  # fmt: skip
OF_MYSQL_8 = ["utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"]
OF_MARIADB = ["utf8mb4_uca1400_ai_ci", "utf8mb4_nopad_bin", "utf8mb4_general_nopad_ci"]


def quoted(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def each_quoted(texts):
    return [quoted(text) for text in texts]


class ConditionGenerator:
    def __init__(self, kind, seed):
        self._chance = random.Random(seed)
        more = {"mariadb": OF_MARIADB, "5.7": []}.get(kind.name, OF_MYSQL_8)
        self._collations = COLLATIONS + more
        self.columns = {
            "i": ("INT", [*SMALL, "-1", "-7", "2147483647", "-2147483648"]),
            "j": ("TINYINT", [*SMALL, "-2"]),
            "u": ("BIGINT UNSIGNED", [*SMALL, "18446744073709551615", "9007199254740993"]),
            "bits": ("BIT(8)", [*SMALL, "255"]),
            "y": ("YEAR", ["1999", "2024"]),
            "d": ("DECIMAL(10,2)", DECIMALS),
            "e": ("DECIMAL(24,4)", [*DECIMALS, "0.3333", "123456789012.1234"]),
            "w": ("DECIMAL(65,30)", [*DECIMALS, HUGE, "-" + HUGE]),
            "f": ("FLOAT", DECIMALS),
            "g": ("DOUBLE", [*DECIMALS, "1e20"]),
            "fixed": ("FLOAT(7,2)", DECIMALS),
            "dd": ("DATE", each_quoted(DATES)),
            "dt": ("DATETIME(3)", each_quoted(MOMENTS)),
            "ts": ("TIMESTAMP(3) NULL", each_quoted(MOMENTS)),
            "tm": ("TIME(3)", each_quoted(TIMES)),
            "en": ("ENUM('z','ab','E')", ["'z'", "'ab'", "'E'"]),
            "st": ("SET('a','b')", ["''", "'a'", "'b'", "'a,b'"]),
            "ch": ("CHAR(8) CHARSET utf8mb4", each_quoted(WIDE_WORDS)),
            "bin": ("VARBINARY(20)", each_quoted(WIDE_WORDS)),
            "doc": ("JSON", ["'null'", "'[1]'"]),
        }
        for name in self._collations:
            self.columns[name] = (f"VARCHAR(8) COLLATE {name}", self._words(name))

    def definition(self):
        columns = "".join(f", {name} {sql}" for name, (sql, _) in self.columns.items())
        return f"(id INT PRIMARY KEY{columns}) CHARSET utf8mb4"

    def row(self, number):
        values = (
            "NULL" if self._chance.random() < 0.15 else self._pick(choices)
            for _, choices in self.columns.values()
        )
        return f"({number}, {', '.join(values)})"

    def _pick(self, choices):
        return self._chance.choice(choices)

    def _words(self, column):
        return each_quoted(WORDS if column.startswith("latin1") else WIDE_WORDS)

    def _or_null(self, sql):
        return "NULL" if self._chance.random() < 0.05 else sql

    def _integer(self, depth):
        if depth <= 0:
            return self._or_null(self._pick(["i", "j", "j", "bits", *SMALL]))
        a, b, text = self._integer(depth - 1), self._integer(0), self._pick(self._collations)
        return self._pick(
            [
                f"({a} {self._pick(['+', '-', '*', '%', 'DIV', 'MOD'])} {b})",
                f"({self._pick(['i', 'u', 'bits', '~j'])} {self._pick(['&', '|', '^', '>>'])} 3)",
                f"{self._pick(['LENGTH', 'CHAR_LENGTH', 'CRC32'])}({self._text(text, depth - 1)})",
                f"{self._pick(['MONTH', 'DAY', 'HOUR', 'YEAR'])}({self._pick(['dt', 'ts'])})",
                f"({self.condition(depth - 1)})",
            ]
        )

    def _number(self, depth):
        if depth <= 0:
            return self._pick([self._integer(0), self._pick(DECIMALS), *"ddefg", "1e1"])
        a, b = self._number(depth - 1), self._number(0)
        return self._pick(
            [
                self._integer(depth),
                f"({a} {self._pick('+-*%')} {b})",
                f"({self._number(0)} / {b})",
                f"-({a})",
                f"ABS({a})",
                f"COALESCE({a}, {b})",
                f"IF({self.condition(depth - 1)}, {a}, {b})",
                f"CASE j WHEN 1 THEN {a} WHEN 2 THEN {b} END",
            ]
        )

    def _text(self, column, depth):
        if depth <= 0:
            return column
        inner, word = self._text(column, depth - 1), self._pick(self._words(column))
        count = self._pick(["0", "1", "2", "-1", "j"])
        return self._pick(
            [
                f"{self._pick(['LOWER', 'UPPER', 'TRIM', 'LTRIM', 'RTRIM'])}({inner})",
                f"{self._pick(['LEFT', 'RIGHT', 'SUBSTRING'])}({inner}, {count})",
                f"SUBSTRING({inner}, {count}, {self._pick(['1', '2', 'j'])})",
                f"CONCAT({inner}, {self._pick([word, column, 'j'])})",
                f"IFNULL({inner}, {word})",
            ]
        )

    def _comparison(self, subject, other):
        """`other` gives a new operand each time."""
        maybe_not = self._pick(["", "NOT "])
        operator = self._pick(["=", "=", "<>", "!=", "<", "<=", ">", ">=", "<=>"])
        return self._pick(
            [
                f"{subject} {operator} {other()}",
                f"{other()} {operator} {subject}",
                f"{subject} {maybe_not}IN ({other()}, {other()}, {self._or_null(other())})",
                f"{subject} {maybe_not}BETWEEN {other()} AND {other()}",
            ]
        )

    def _on_text(self, depth):
        column = self._pick([*self._collations, "ch", "bin"])
        subject, words = self._text(column, depth), self._words(column)
        return self._pick(
            [
                self._comparison(subject, lambda: self._pick(words)),
                self._comparison(subject, lambda: self._pick([*words[:9], f"UPPER({column})"])),
                f"{subject} {self._pick(['', 'NOT '])}LIKE '{self._pick(PATTERNS)}'",
                f"{subject} LIKE {self._pick(words)}",
                f"{column} LIKE 'a!%' ESCAPE '!'",
                f"BINARY {subject} {self._pick('=<')} {self._pick(words)}",
                f"ch COLLATE utf8mb4_bin {self._pick('=<')} {self._pick(words)}",
                f"utf8mb4_general_ci {self._pick('=<>')} {self._pick(SMALL)}",
            ]
        )

    def _on_column(self):
        column = self._pick(["u", "w", "y", "fixed", "dd", "dt", "ts", "tm", "en", "st", "d"])
        others = {
            "w": ["d", "e", "u"],
            "d": each_quoted(DECIMALS),
            "dd": ["dt", "DATE(ts)", *each_quoted(MOMENTS)],
            "dt": ["ts", "dd", "DATE '2024-03-01'", *each_quoted(DATES)],
            "ts": each_quoted(DATES),
            "en": ["'e'", "'b'"],
        }.get(column, [])
        choices = self._pick([self.columns[column][1], others or self.columns[column][1]])
        return self._comparison(column, lambda: self._pick(choices))

    def condition(self, depth):
        choice = self._chance.randrange(10 if depth > 0 else 7)
        below = self._chance.randrange(depth + 1)
        if choice < 2:
            return self._comparison(self._number(below), lambda: self._number(below // 2))
        if choice < 4:
            return self._on_text(below)
        if choice < 6:
            return self._on_column()
        if choice == 6:
            return self._pick(
                [
                    f"{self._pick(list(self.columns))} IS {self._pick(['', 'NOT '])}NULL",
                    f"{self._pick(['i', 'd', 'dd', 'dt', 'en'])} LIKE '{self._pick('12z')}%'",
                    f"en {self._pick('=<>')} 2",
                    f"j / 3 {self._pick('=<>')} {self._pick(['0.3333', '0.6667', 'e'])}",
                    self._pick("jdg"),
                ]
            )
        a, b = self.condition(depth - 1), self.condition(depth - 1)
        return self._pick(
            [
                f"{a} {self._pick(['AND', 'OR'])} {b}",
                f"({a}) {self._pick(['AND', 'OR', 'XOR'])} ({b})",
                f"NOT ({a})",
                f"({a}) IS {self._pick(['', 'NOT '])}{self._pick(['TRUE', 'FALSE', 'NULL'])}",
            ]
        )
