"""Compares dbweir's messages with Debezium's. Every difference that it allows is in the docs."""

import json
import re
import struct
from decimal import Decimal

# What a connector has by default, and `--format debezium` only on request.
CONNECTOR_DEFAULTS = {"replace.null.with.default": "true", "enable.time.adjuster": "true"}


def format_options(settings):
    return [word for pair in settings.items() for word in ("--format-option", "=".join(pair))]


def parse(text):
    return json.loads(text, parse_float=Decimal)


def json_document(text):
    """Debezium spells the doubles, times and bytes inside a document in its own way."""
    text = re.sub(r"base64:type\d+:", "", text)
    text = re.sub(r'(\d\d:\d\d:\d\d\.\d*?)0+"', r'\1"', text)
    return json.loads(text, parse_int=float)


def settle_row(row):
    for name, value in (row or {}).items():
        if value is None:
            continue
        if name == "j" or name.endswith("JSON"):
            row[name] = json_document(value)
        elif name.endswith(" FLOAT"):  # Java 17 does not always print the fewest digits.
            row[name] = struct.pack("f", value)
        elif name.endswith(" DOUBLE"):
            row[name] = struct.pack("d", value)
        elif name.endswith("VARCHAR(9) CHARACTER"):  # Java's latin1 has holes that MySQL's lacks.
            row[name] = re.sub("[\x81\x9d]", "\ufffd", value)


def settle_columns(change):
    """Debezium repeats what the statement said; dbweir gives what the server made of it."""
    table = change["table"] or {"columns": []}
    table.pop("defaultCharsetName", None)
    for column in table["columns"]:
        del column["charsetName"]
        if column["length"] == 0 or "INT(9)" in column["name"]:
            column["length"] = None


def comparable(message):
    """The topic, the bytes of the key, the key in a header, and the value without its clock."""
    value = message["value"] and parse(message["value"])
    payload = value["payload"] if value and "schema" in value else value
    if payload and "source" in payload:
        del payload["source"]["version"]
        payload["source"]["snapshot"] = payload["source"]["snapshot"] or "false"
        for clock in ("ts_ms", "ts_us", "ts_ns"):
            assert isinstance(payload.pop(clock, 0), int)
        settle_row(payload.get("before"))
        settle_row(payload.get("after"))
        for change in payload.get("tableChanges", []):
            settle_columns(change)
    # The embedded engine gives headers a schema, and Kafka Connect does not.
    headers = {
        name: parse(text).get("payload", parse(text))
        for name, text in message["headers"].items()
        if ".context." not in name
    }
    is_tombstone = message["value"] is None
    return [message["topic"], message["key"], headers, is_tombstone, value]


def differences(theirs, ours, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict) and list(theirs) == list(ours):
        for name in theirs:
            yield from differences(theirs[name], ours[name], f"{path}.{name}")
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for at, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from differences(*pair, f"{path}[{at}]")
    elif theirs != ours or type(theirs) is not type(ours):
        yield f"{path}: Debezium has {str(theirs)[:300]}, dbweir {str(ours)[:300]}"


def assert_same_messages(theirs, ours):
    assert theirs
    found = []
    for a, b in zip(theirs, ours, strict=False):
        found += differences(comparable(a), comparable(b), a["topic"])
    assert not found, "\n".join(list(dict.fromkeys(found))[:25])
    # Debezium is stopped at the last row, before the end of its transaction.
    assert len([m for m in ours[len(theirs) :] if not m["topic"].endswith(".transaction")]) == 0
    assert len(ours) >= len(theirs)
