"""Two readings of a schema in one comparable form: the probe's and information_schema's."""

import json
import re
import subprocess

from ddl_generator import PERIOD
from harness import BINARY

INTEGERS = {1: "tinyint", 2: "smallint", 3: "mediumint", 4: "int", 8: "bigint"}
SIZES = {1: "tiny", 2: "", 3: "medium", 4: "long"}
# In the order of their enums in src/model/.
KINDS = (
    *("int", "uint", "decimal", "float", "double", "bit", "year", "date", "datetime", "timestamp"),
    *("time", "text", "binary", "enum", "set", "json", "geometry", "vector", "uuid", "inet4"),
    "inet6",
)
GENERATED = (None, "virtual", "stored", "row start", "row end")
INDEX_KINDS = ("primary", "unique", "plain", "fulltext", "spatial")
ACTIONS = ("RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT")
# What is read of each view. The rest would take most of a run's time.
FIELDS = {
    "TABLES": "TABLE_TYPE ENGINE TABLE_COLLATION TABLE_COMMENT CREATE_OPTIONS",
    "COLUMNS": "ORDINAL_POSITION COLUMN_NAME COLUMN_TYPE CHARACTER_SET_NAME COLLATION_NAME"
    " IS_NULLABLE EXTRA GENERATION_EXPRESSION COLUMN_COMMENT",
    "STATISTICS": "SEQ_IN_INDEX INDEX_NAME INDEX_TYPE NON_UNIQUE COLUMN_NAME SUB_PART COLLATION",
    "TABLE_CONSTRAINTS": "CONSTRAINT_NAME CONSTRAINT_TYPE",
    "CHECK_CONSTRAINTS": "CONSTRAINT_NAME LEVEL",
    "REFERENTIAL_CONSTRAINTS": "CONSTRAINT_NAME DELETE_RULE UPDATE_RULE",
    "KEY_COLUMN_USAGE": "ORDINAL_POSITION CONSTRAINT_NAME COLUMN_NAME REFERENCED_TABLE_SCHEMA"
    " REFERENCED_TABLE_NAME REFERENCED_COLUMN_NAME",
    "PARTITIONS": "PARTITION_ORDINAL_POSITION PARTITION_NAME",
}
LABEL = re.compile(r"x'([0-9A-Fa-f]*)'|'((?:[^']|'')*)'", re.S)
LABEL_ESCAPES = {"\\\\": "\\", "\\0": "\0", "\\n": "\n", "\\r": "\r", "''": "'"}


class Probe:
    """Our catalogue, in a process of its own. `tables` follows the changes that it reports."""

    def __init__(self):
        self._process = subprocess.Popen(
            [BINARY.parent / "ddl_probe"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.tables = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.communicate()
        assert self._process.returncode == 0

    def set(self, **context):
        for name, value in context.items():
            text = int(value) if isinstance(value, bool) else value or ""
            self._process.stdin.write(f"set {name} {text}\n".encode())

    def _ask(self, request, sql):
        self._process.stdin.write(f"{request} {sql.hex()}\n".encode())
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def apply(self, sql):
        """Gives the error, if any."""
        answer = self._ask("apply", sql)
        for before, after in answer["changes"]:
            if before:
                del self.tables[before["db"], before["name"]]
            if after:
                self.tables[after["db"], after["name"]] = our_table(after)
        return answer["error"]

    def describe(self, sql):
        answer = self._ask("describe", sql)
        return {"error": answer["error"]} if answer["error"] else our_table(answer["changes"][0][1])


def our_type(column):
    kind, length, scale = KINDS[column["kind"]], column["length"], column["scale"]
    if kind in ("int", "uint"):
        name = INTEGERS[column["size"]]
    elif kind in ("text", "binary") and column["form"] == 2:
        name = SIZES[column["size"]] + ("text" if kind == "text" else "blob")
    elif kind in ("text", "binary"):
        name = f"{'' if column['form'] else 'var'}{'char' if kind == 'text' else kind}({length})"
    elif kind in ("decimal", "float", "double") and length:
        name = f"{kind}({length},{scale})"
    elif length or scale:
        name = f"{kind}({length or scale})"
    else:
        name = column["shape"] or kind
    column["unsigned"] = kind == "uint" or column["nonnegative"]
    marks = ("unsigned", "zerofill", "compressed", "legacy")
    return " ".join([name, *(mark for mark in marks if column[mark])])


def part(columns, name, prefix, descending):
    """Servers report arbitrary prefixes for geometries, so only those of strings are compared."""
    is_string = name and re.search("char|text|binary|blob", columns[name]["type"])
    return name, prefix if is_string else 0, bool(descending)


def our_partitions(text):
    if text is None:
        return []
    count = re.search(r" PARTITIONS (\d+)", text)
    names = re.findall(r"\bPARTITION (?!BY )`?(\w+)", text, re.I)
    return names or [f"p{i}" for i in range(int(count[1]) if count else 1)]


def our_table(table):
    columns = {
        column["name"]: {
            "type": our_type(column),
            "labels": [bytes.fromhex(label) for label in column["labels"]],
            "charset": column["charset"],
            "collation": column["collation"],
            "nullable": bool(column["nullable"]),
            "auto_increment": bool(column["auto_increment"]),
            "invisible": bool(column["invisible"]),
            "generated": GENERATED[column["generated"]],
            "comment": "" if table["sequence"] else column["comment"] or "",
        }
        for column in table["columns"]
    }
    return {
        "engine": table["engine"],
        "collation": None if table["sequence"] else table["collation"],
        "comment": table["comment"] or "",
        "versioned": bool(table["versioned"]),
        "sequence": bool(table["sequence"]),
        "partitions": our_partitions(table["partitioning"]),
        "order": list(columns),
        "columns": columns,
        "indexes": {
            index["name"]: {
                "kind": INDEX_KINDS[index["kind"]],
                "hashed": bool(index["hashed"]),
                "parts": [part(columns, *fields) for fields in index["parts"]],
            }
            for index in table["indexes"]
        },
        "foreign_keys": {
            key["name"]: {
                "parent": (key["parent_db"], key["parent_table"]),
                "columns": [(own.lower(), parent.lower()) for own, parent in key["columns"]],
                "actions": (ACTIONS[key["on_delete"]], ACTIONS[key["on_update"]]),
            }
            for key in table["foreign_keys"]
        },
        "checks": sorted(table["checks"]),
    }


def modern(name):
    """A character set or collation as the catalogue has it."""
    return None if name in (None, "binary") else re.sub(r"^utf8(?=_|$)", "utf8mb3", name)


def their_labels(text):
    if not text.startswith(("enum(", "set(")):
        return []
    return [
        re.sub(r"\\[\\0nr]|''", lambda m: LABEL_ESCAPES[m[0]], quoted).encode()
        or bytes.fromhex(digits)
        for digits, quoted in LABEL.findall(text)
    ]


def their_type(text):
    text = re.sub(r"^(enum|set)\(.*", r"\1", text, flags=re.S)
    text = re.sub(r"(int|year)\(\d+\)", r"\1", text)
    text = re.sub(r"/\*M?!100301 COMPRESSED\*/", "compressed", text)
    return text.replace("/* mariadb-5.3 */", "legacy").replace("geomcoll", "geometrycoll")


def their_column(row):
    extra = row["EXTRA"].lower()
    generated = re.search(r"(virtual|stored) generated", extra)
    expression = (row["GENERATION_EXPRESSION"] or "").lower()
    return {
        "type": their_type(row["COLUMN_TYPE"]),
        "labels": their_labels(row["COLUMN_TYPE"]),
        "charset": modern(row["CHARACTER_SET_NAME"]),
        "collation": modern(row["COLLATION_NAME"]),
        "nullable": row["IS_NULLABLE"] == "YES",
        "auto_increment": "auto_increment" in extra,
        "invisible": "invisible" in extra,
        "generated": expression if expression in GENERATED else generated and generated[1],
        "comment": row["COLUMN_COMMENT"],
    }


class InformationSchema:
    """What a server says about one table at a time."""

    def __init__(self, server):
        self.kind = server.kind
        self._cursor = server.connect().cursor()

    def _rows(self, view, name, order=None, schema="TABLE_SCHEMA"):
        fields = ["TABLE_NAME", *FIELDS[view].split()]
        self._cursor.execute(
            f"SELECT {', '.join(fields)} FROM information_schema.{view}"
            f" WHERE {schema} = %s AND TABLE_NAME = %s",
            name,
        )
        rows = [
            dict(zip(fields, (v.decode() if isinstance(v, bytes) else v for v in row), strict=True))
            for row in self._cursor.fetchall()
        ]
        rows = [row for row in rows if row["TABLE_NAME"] == name[1]]  # It may ignore letter case.
        return sorted(rows, key=lambda row: row[order] or 0) if order else rows

    def _indexes(self, name, engine, columns):
        indexes = {}
        for row in self._rows("STATISTICS", name, "SEQ_IN_INDEX"):
            kind = row["INDEX_TYPE"].lower()
            if kind not in INDEX_KINDS:
                kind = "plain" if int(row["NON_UNIQUE"]) else "unique"
            index = indexes.setdefault(
                row["INDEX_NAME"],
                {
                    "kind": "primary" if row["INDEX_NAME"] == "PRIMARY" else kind,
                    "hashed": row["INDEX_TYPE"] == "HASH" and engine != "MEMORY",
                    "parts": [],
                },
            )
            if row["COLUMN_NAME"] is None or row["COLUMN_NAME"] in columns:  # Not a hidden one.
                prefix, descending = row["SUB_PART"] or 0, row["COLLATION"] == "D"
                index["parts"].append(part(columns, row["COLUMN_NAME"], prefix, descending))
        return indexes

    def _foreign_keys(self, name):
        keys = {
            row["CONSTRAINT_NAME"]: {
                "columns": [],
                "actions": tuple(
                    row[rule].replace("NO ACTION", "RESTRICT")
                    for rule in ("DELETE_RULE", "UPDATE_RULE")
                ),
            }
            for row in self._rows("REFERENTIAL_CONSTRAINTS", name, schema="CONSTRAINT_SCHEMA")
        }
        for row in self._rows("KEY_COLUMN_USAGE", name, "ORDINAL_POSITION") if keys else ():
            if row["REFERENCED_TABLE_NAME"]:
                key = keys[row["CONSTRAINT_NAME"]]
                key["parent"] = (row["REFERENCED_TABLE_SCHEMA"], row["REFERENCED_TABLE_NAME"])
                pair = (row["COLUMN_NAME"].lower(), row["REFERENCED_COLUMN_NAME"].lower())
                key["columns"].append(pair)
        return keys

    def _checks(self, name, constraints):
        names = [row["CONSTRAINT_NAME"] for row in constraints if row["CONSTRAINT_TYPE"] == "CHECK"]
        if names and self.kind.is_mariadb:
            # A column's own check has no name that counts, and a period's is the period itself.
            names = [
                row["CONSTRAINT_NAME"] if row["LEVEL"] == "Table" else ""
                for row in self._rows("CHECK_CONSTRAINTS", name, schema="CONSTRAINT_SCHEMA")
                if row["CONSTRAINT_NAME"] != PERIOD
            ]
        return sorted(names)

    def _partitions(self, name):
        rows = self._rows("PARTITIONS", name, "PARTITION_ORDINAL_POSITION")
        return list(dict.fromkeys(row["PARTITION_NAME"] for row in rows))

    def table(self, name):
        (table,) = self._rows("TABLES", name)
        rows = self._rows("COLUMNS", name, "ORDINAL_POSITION")
        columns = {row["COLUMN_NAME"]: their_column(row) for row in rows}
        is_sequence = table["TABLE_TYPE"] == "SEQUENCE"
        if is_sequence:  # Its comments and its collation are of no account.
            columns = {key: {**column, "comment": ""} for key, column in columns.items()}
        constraints = self._rows("TABLE_CONSTRAINTS", name)
        has_foreign_keys = any(row["CONSTRAINT_TYPE"] == "FOREIGN KEY" for row in constraints)
        partitioned = "partitioned" in (table["CREATE_OPTIONS"] or "")
        return {
            "engine": table["ENGINE"],
            "collation": None if is_sequence else modern(table["TABLE_COLLATION"]) or "binary",
            "comment": table["TABLE_COMMENT"],
            "versioned": table["TABLE_TYPE"] == "SYSTEM VERSIONED",
            "sequence": is_sequence,
            "partitions": self._partitions(name) if partitioned else [],
            "order": list(columns),
            "columns": columns,
            "indexes": self._indexes(name, table["ENGINE"], columns),
            "foreign_keys": self._foreign_keys(name) if has_foreign_keys else {},
            "checks": self._checks(name, constraints),
        }


def differences(ours, theirs, path=""):
    if ours == theirs:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in {**ours, **theirs}:
            yield from differences(ours.get(key), theirs.get(key), f"{path}/{key}")
    else:
        yield f"{path}: we have {ours}, the server has {theirs}"[:400]
