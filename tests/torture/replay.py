"""The judge of a stream: its lines must follow from each other, and make the source's tables."""

import re

from judge import as_json, assert_same_rows, bag, columns, printed, renames
from testbed import ident

# Their rows also change by cascades, which are not in the log.
CASCADED = re.compile(r"child\d")


class Replica:
    """One table. A key that has no entry has not been copied yet; None stands for a deleted row."""

    def __init__(self):
        self.keyed, self.keyless, self.read = {}, [], set()

    @property
    def rows(self):
        return [*filter(None, self.keyed.values()), *self.keyless]

    def apply(self, line):
        before, after = line.get("before"), line.get("after")
        if not line["key"]:
            if before:
                assert before in self.keyless, f"no such row, or it has gone already: {line}"
                self.keyless.remove(before)
            self.keyless += [dict(after)] if after else []
            return
        old, new = (row and tuple(row[name] for name in line["key"]) for row in (before, after))
        if before:
            known = self.keyed.get(old, before)
            assert known == before, f"the row is {known}, so this is out of place: {line}"
            self.keyed[old] = None
        if line["op"] == "read":
            assert new not in self.read, f"copied twice: {line}"
            assert self.keyed.get(new, after) == after, f"copied as {line}, not {self.keyed[new]}"
            self.read.add(new)
        elif after:
            assert not self.keyed.get(new), f"its key is there already: {line}"
        if after:
            self.keyed[new] = dict(after)

    def alter(self, verb, name, rest):
        for row in self.rows:
            if verb == "ADD":
                row[name] = 7 if "DEFAULT 7" in rest else None
            elif verb == "CHANGE":
                row[rest.split()[0]] = row.pop(name)
            else:
                del row[name]


def run_ddl(tables, sql):
    """Knows the statements of PlainSchema, and the definition that comes before a table's copy."""
    sql = re.sub(r"/\*.*?\*/|`|\bapp`?\.", "", sql)
    for old, new in renames(sql):
        tables[new] = tables.pop(old, None) or Replica()
    if found := re.match(r"(TRUNCATE|DROP) TABLE (\w+)", sql):
        tables.pop(found[2], None)
    elif (found := re.match(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)", sql)) and found[1] in tables:
        tables[found[1]].read.clear()
        if found[1].startswith("t"):  # Only DDL has a table copied again, and only these get any.
            tables[found[1]].keyless.clear()
    elif (found := re.match(r"ALTER TABLE (\w+) (\w+) (\w+)(.*)", sql)) and found[1] in tables:
        tables[found[1]].alter(*found.groups()[1:])


def assert_replays(lines, server):
    tables = {}
    for line in lines:
        if line["op"] == "ddl":
            run_ddl(tables, line["sql"])
        elif not CASCADED.fullmatch(line["table"]):
            tables.setdefault(line["table"], Replica()).apply(line)
    for table in server.tables("app"):
        if CASCADED.fullmatch(table):
            continue
        types = dict(columns(server, "app", table))
        fields = ", ".join(printed(*column) for column in types.items())
        selected = [
            {name: as_json(value, types[name]) for name, value in zip(types, row, strict=True)}
            for row in server.query(f"SELECT {fields} FROM {ident('app', table)}")
        ]
        assert_same_rows(bag(selected, types), bag(tables.pop(table, Replica()).rows, types), table)
    assert not any(left.rows for left in tables.values()), f"the source lacks {list(tables)}"
