"""The real Debezium and dbweir read the same log, and dbweir takes over its topics."""

import json
import shutil

import pytest

from debezium_judge import CONNECTOR_DEFAULTS, assert_same_messages, format_options
from debezium_samples import END, MODES, tables
from harness import NO, UNTIL_CAUGHT_UP
from testbed import Workload, best_kind, run_workload
from testbed.debezium import Debezium, connector

pytestmark = pytest.mark.peers


@pytest.fixture
def debezium(tmp_path):
    with Debezium(tmp_path / "debezium.log") as peer:
        yield peer


@pytest.fixture
def mysql(new_server):
    if not best_kind().is_mysql("8.0"):
        pytest.skip("this connector of Debezium's needs MySQL 8")
    return new_server(best_kind())


def note_the_schema(debezium, config):
    """Takes a snapshot without rows, which leaves an offset and a history."""
    debezium.run({**config, "heartbeat.interval.ms": "100"}, until="Heartbeat")


def saved(path, config):
    path.write_text(json.dumps({"name": config["name"], "config": config}))
    return path


def test_messages_are_debeziums_in_every_mode(dbweir, mysql, debezium, tmp_path):
    schema, changes = tables("shop")
    own = {"database.include.list": "shop", "snapshot.mode": "no_data"}
    mysql.script(schema)
    note_the_schema(debezium, {**connector(mysql, "wh", tmp_path / "start"), **own})
    mysql.script(changes)
    for name, settings in MODES.items():
        state = shutil.copytree(tmp_path / "start", tmp_path / name)
        config = {**connector(mysql, "wh", state), **own, **settings}
        path = saved(tmp_path / f"{name}.json", config)
        shown = ("--format-option", "show-keys=true")
        ours = dbweir("run", path, "--command", "tail", *shown, *UNTIL_CAUGHT_UP).lines
        assert_same_messages(debezium.messages(config, until=END), ours)

    # Without a snapshot, both know the tables only as their statements were written.
    config = {**connector(mysql, "wh", tmp_path / "never"), **own, "snapshot.mode": "never"}
    options = format_options({**CONNECTOR_DEFAULTS, "topic.prefix": "wh", "show-keys": "true"})
    ours = dbweir.tail(mysql.url("shop"), "earliest", "--format", "debezium", *options).lines
    assert_same_messages(debezium.messages(config, until=END), ours)


def by_partition(kafka, topic):
    return [
        {
            "topic": f"partition {message.partition}",
            "key": message.key,
            "value": message.value,
            "headers": {},
        }
        for message in sorted(kafka.read(topic), key=lambda m: (m.partition, m.offset))
    ]


def test_dbweir_carries_on_where_debezium_stopped(dbweir, mysql, kafka, debezium, tmp_path):
    topic = "over.bench_orders.orders"
    for name in (topic, "over-expected"):
        kafka.create(name, 5)
    run_workload(mysql, "orders", 0.004, "setup")
    mysql.query(
        "INSERT INTO bench_orders.orders SET id = -1, order_no = '', customer_id = 0,"
        " quantity = 0, amount = 0, recipient = 'never copied', address = '', attrs = '{}',"
        " created_at = NOW(), updated_at = NOW()"
    )
    mysql.purge_logs()  # Only Debezium's history says what the table was.

    def config_in(state):
        config = connector(mysql, "over", state)
        del config["schema.history.internal"], config["schema.history.internal.file.filename"]
        return config | {
            "schema.history.internal": "io.debezium.storage.kafka.history.KafkaSchemaHistory",
            "schema.history.internal.kafka.bootstrap.servers": kafka.address,
            "schema.history.internal.kafka.topic": "over-history",
            "table.include.list": r"bench_orders\.orders",
            "include.schema.changes": "false",
            "snapshot.mode": "no_data",
        }

    config = config_in(tmp_path / "state")
    note_the_schema(debezium, config)
    shutil.copytree(tmp_path / "state", tmp_path / "unbroken")
    with Workload(mysql, "orders", 0.004, "run") as writer:
        # A transaction is 60 inserts, 30 updates, and 10 deletes with their tombstones.
        debezium.run(config, kafka=kafka.address, count=3 * 110 + 17)
        writer.wait()
    offsets = tmp_path / "state/offsets.dat"
    assert b'"row":' in offsets.read_bytes()
    mysql.script(
        """USE bench_orders;
        ALTER TABLE orders DROP COLUMN address, ADD COLUMN gift BOOLEAN AFTER id;
        UPDATE orders SET gift = TRUE WHERE id % 50 = 0;"""
        f"UPDATE orders SET note = '{END}' WHERE id > 0 LIMIT 1;"
    )

    # What a Debezium that never stopped would have written. It adds the ALTER to the history too.
    aside = {
        "transforms": "aside",
        "transforms.aside.type": "org.apache.kafka.connect.transforms.RegexRouter",
        "transforms.aside.regex": topic,
        "transforms.aside.replacement": "over-expected",
    }
    debezium.run(config_in(tmp_path / "unbroken") | aside, kafka=kafka.address, until=END)

    del config["offset.storage.file.filename"]
    job = ("run", saved(tmp_path / "connector.json", config), "--from", f"debezium:{offsets}")
    checks = dbweir(*job, "--command", "check", "--format", "json").report["checks"]
    assert [check["level"] for check in checks if check["id"] == "topic-keys"] == ["ok"]
    other = ("--format-option", "key.converter.schemas.enable=false")
    assert 'would be like {"id":1}' in dbweir(*job, "--command", "check", *other, status=NO).out

    dbweir(*job, *UNTIL_CAUGHT_UP)
    dbweir(*job[:2], *UNTIL_CAUGHT_UP)  # From now on it has its own progress.
    assert_same_messages(by_partition(kafka, "over-expected"), by_partition(kafka, topic))
    assert len(kafka.read(topic)) > 40 * 100
