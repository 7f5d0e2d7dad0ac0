"""Writes LogMiner dumps without a server."""

import json

CODES = {"insert": 1, "delete": 2, "update": 3, "set": 6, "commit": 7}


def table(key=(), **columns):
    return {"key": list(key), "columns": [{"name": n, "type": t} for n, t in columns.items()]}


def transaction(scn, owner, name, *statements, timestamp="2024-05-06 10:00:00"):
    """A statement is its SQL_REDO, or the fields of its row."""
    for block, given in enumerate(("set transaction read write", *statements, "commit"), 1):
        fields = given if isinstance(given, dict) else {"sql_redo": given}
        code = fields.get("operation_code") or CODES[fields["sql_redo"].split()[0]]
        is_marker = code in (CODES["set"], CODES["commit"])
        yield {
            "scn": scn + (code == CODES["commit"]),
            "timestamp": timestamp,
            "thread": 1,
            "rs_id": f" 0x000001.{scn % 2**24:06x}{block:02x}.0010 ",
            "ssn": 0,
            "xidusn": 1,
            "xidslt": 1,
            "xidsqn": scn,
            "operation_code": code,
            "rollback": 0,
            "seg_owner": None if is_marker else owner,
            "table_name": None if is_marker else name,
            "row_id": "AAAWq3AAMAAAAKjAAB",
            "csf": 0,
            "status": 0,
        } | fields


def write(path, tables, lines):
    whole = [{"logminer": 1, "tables": tables}, *lines]
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in whole))
    return path
