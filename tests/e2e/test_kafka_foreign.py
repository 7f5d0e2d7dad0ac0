"""Kafka as a source of Debezium's and Canal's messages. Those below are model-written."""

import json

import pytest

from debezium_samples import PLAIN
from harness import FAILED, UNTIL_CAUGHT_UP
from judge import assert_same
from kafka_judge import ONE_KIND
from test_types import LENIENT, TYPES, table_of
from testbed.debezium import Debezium, connector

pytestmark = ONE_KIND

PARCEL = (
    "CREATE TABLE parcel (id INT PRIMARY KEY, label CHAR(20), fee DECIMAL(8,2),"
    " state ENUM('new','sent','lost'), packed DATETIME(3))"
)
ON_POSTGRES = (
    "CREATE SCHEMA depot; CREATE TABLE depot.parcel (id int PRIMARY KEY, label varchar(20),"
    " fee numeric(8,2), state text, packed timestamp(3))"
)
ROW = {"id": 41, "label": None, "fee": "+x4=", "state": "sent", "packed": 1741529107250}
PRINTED = ("-12.50", "sent", "2025-03-09 14:05:07.25")


def debezium(op, before=None, after=None, **more):
    source = {"connector": "mysql", "db": "depot", "table": "parcel", "ts_ms": 1741529160000}
    row = after or before
    key = json.dumps({"id": row["id"]}) if row else ""
    value = {"before": before, "after": after, "source": source, "op": op, **more}
    return key.encode(), json.dumps(value).encode()


def canal(kind, data=None, old=None, sql=""):
    types = {"id": "int", "label": "char(20)", "fee": "decimal(8,2)"}
    types |= {"state": "enum('new','sent','lost')", "packed": "datetime(3)"}
    value = {"data": data, "database": "depot", "es": 1741529160000, "id": 1, "isDdl": bool(sql)}
    value |= {"mysqlType": types, "old": old, "pkNames": ["id"], "sql": sql}
    return b"", json.dumps({**value, "table": "parcel", "type": kind}).encode()


def parcels(postgres):
    return postgres.query(
        "SELECT id, label, fee::text, state, packed::text FROM depot.parcel ORDER BY id"
    )


def test_debezium_without_a_schema(dbweir, kind, postgres, kafka, prefix, tmp_path):
    topic, definitions = f"{prefix}.depot.parcel", tmp_path / "tables.sql"
    definitions.write_text(PARCEL)
    postgres.script(ON_POSTGRES)
    kafka.create(topic, 2)
    oak, gone = {**ROW, "label": "oak"}, {**ROW, "id": 42}
    history = [debezium("r", after=ROW), debezium("u", ROW, oak), debezium("c", after=gone)]
    history += [debezium("d", gone), (b'{"id": 42}', b"")]
    kafka.write(topic, history)
    consume = ("sync", kafka.url(prefix), postgres.url(), *UNTIL_CAUGHT_UP)
    assert "--define" in dbweir(*consume, status=FAILED).err
    consume += ("--define", definitions)
    dbweir(*consume)
    assert parcels(postgres) == [(41, "oak", *PRINTED)]

    # Debezium repeats itself after a restart.
    kafka.write(topic, [*history, debezium("c", after={**ROW, "id": 43})])
    dbweir(*consume)
    assert parcels(postgres) == [(41, "oak", *PRINTED), (43, None, *PRINTED)]

    # Compaction may leave only the tombstone of a delete.
    kafka.write(topic, [(b'{"id": 43}', b"")])
    dbweir(*consume)
    assert parcels(postgres) == [(41, "oak", *PRINTED)]

    kafka.write(topic, [debezium("c", after={**ROW, "id": 44, "fee": "12.50"})])
    assert "decimals=string" in dbweir(*consume, status=FAILED).err
    dbweir("sync", kafka.url(prefix) + "?decimals=string", *consume[2:])
    assert parcels(postgres)[1][:3] == (44, None, "12.50")

    kafka.write(topic, [debezium("t")])
    assert "TRUNCATE" in dbweir(*consume, status=FAILED).error
    assert "by hand" in dbweir(*consume, "--on-ddl", "truncate=skip").err


def test_messages_with_another_key_are_refused(dbweir, kind, postgres, kafka, prefix):
    postgres.script(ON_POSTGRES)
    kafka.create(prefix)
    _, value = canal("INSERT", [{"id": "1", "label": "a"}, {"id": "2", "label": "a"}])
    kafka.write(prefix, [(b"", value.replace(b'["id"]', b'["label"]'))])
    run = dbweir("sync", kafka.url(prefix), postgres.url(), *UNTIL_CAUGHT_UP, status=FAILED)
    assert "another key" in run.error and parcels(postgres) == []


def test_canal(dbweir, kind, postgres, kafka, prefix):
    postgres.script(ON_POSTGRES)
    kafka.create(prefix)
    row = {"id": "41", "label": None, "fee": "-12.50", "state": "2"}
    row["packed"] = "2025-03-09 14:05:07.250"
    moved = {**row, "id": "7", "label": "é"}
    kafka.write(
        prefix,
        [
            canal("INSERT", [row, {**row, "id": "42"}, {**row, "id": "43"}]),
            canal("ALTER", sql="ALTER TABLE parcel COMMENT 'x'"),
            canal("UPDATE", [moved], [{"id": "41", "label": None}]),
            canal("DELETE", [{**row, "id": "42"}]),
        ],
    )
    run = dbweir("sync", kafka.url(prefix), postgres.url(), *UNTIL_CAUGHT_UP)
    assert "not applied" in run.err
    assert parcels(postgres) == [(7, "é", *PRINTED), (43, None, *PRINTED)]

    lines = dbweir.tail(kafka.url(prefix), "earliest").lines
    assert [line["op"] for line in lines] == [*["insert"] * 3, "ddl", "update", "delete"]
    assert lines[4]["before"] == {**row, "id": 41, "state": "sent"}
    assert dbweir.tail(kafka.url(prefix), f"offsets:{prefix}=3").lines == lines[5:]


@pytest.mark.parametrize(
    "value, complaint",
    [
        (b"\x00\x00\x00\x00\x07avro", "nor JSON"),
        (b'{"id": 1, "__deleted": "false"}', "not read"),
        (canal("INSERT", [{"id": "1", "fee": "1.234"}])[1], "depot.parcel.fee: 1.234"),
        (canal("INSERT", [{"id": "1", "state": "4"}])[1], "depot.parcel.state: 4"),
        (canal("INSERT", [7])[1], "has no row"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_named(dbweir, kind, kafka, prefix, value, complaint):
    kafka.create(prefix)
    kafka.write(prefix, [(b"", value)])
    run = dbweir("tail", kafka.url(prefix), "--from", "earliest", status=FAILED)
    assert f"topic {prefix}, partition 0, offset 0" in run.error and complaint in run.error


def surviving_types():
    """Debezium loses zero and impossible dates, the error value of an ENUM, and some latin1."""
    lost = ("0000-00-00", "-00-00", "-00 ", "02-31", "no such label", "80819DFF")
    return {
        name: [value for value in values if not any(text in str(value) for text in lost)]
        for name, values in TYPES.items()
    }


def write_all_types(source, target, types):
    definition, changes = table_of(types, "PRIMARY KEY")
    for server in (source, target):
        server.script(f"CREATE DATABASE shop; USE shop; {definition}")
    return LENIENT + "\n".join(changes)


@pytest.mark.parametrize("name", ["canal", "debezium"])
def test_every_type_comes_back_from_our_own_messages(dbweir, source, target, kafka, prefix, name):
    changes = write_all_types(source, target, TYPES if name == "canal" else surviving_types())
    start = source.position()
    source.script(changes, "shop")
    large = kafka.url(prefix) + "?message.max.bytes=9000000"
    dbweir("sync", source.url("shop"), large, "--format", name, "--from", start, *UNTIL_CAUGHT_UP)
    dbweir("sync", kafka.url(prefix), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")


@pytest.mark.peers
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"time.precision.mode": "isostring", "bigint.unsigned.handling.mode": "precise"},
        PLAIN,
        {**PLAIN, "decimal.handling.mode": "string"},
    ],
    ids=["usual", "iso", "no-schema", "no-schema-strings"],
)
def test_every_type_comes_back_from_the_real_debezium(
    dbweir, source, target, kafka, prefix, tmp_path, settings
):
    types = surviving_types()
    if "time.precision.mode" in settings:  # It has only times of day.
        types = {name: ["'14:05:07.25'"] if "TIME(" in name[:5] else types[name] for name in types}
    changes = write_all_types(source, target, types)
    (text,) = (name for name, *_ in source.query("DESCRIBE shop.t") if name.endswith(" TINYTEXT"))
    source.query(f"INSERT INTO shop.t (id, `{text}`) VALUES (998, 'the first row')")
    config = connector(source, prefix, tmp_path / "peer") | settings
    config |= {"database.include.list": "shop", "enable.time.adjuster": "false"}
    with Debezium(tmp_path / "peer.log") as peer:
        peer.run(config, kafka=kafka.address, until="the first row")
        source.script(changes, "shop")
        source.query(f"INSERT INTO shop.t (id, `{text}`) VALUES (999, 'the last row')")
        peer.run(config, kafka=kafka.address, until="the last row")
    url = kafka.url(prefix) + ("?decimals=string" if "decimal.handling.mode" in settings else "")
    dbweir("sync", url, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")
