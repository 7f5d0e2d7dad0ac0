"""Kafka as a target, on a real broker, read back with kcat."""

import json
import signal
import subprocess
from contextlib import closing

import pytest

import logproxy
from harness import FAILED, FOLLOWING, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE
from kafka_judge import LEDGER, ONE_KIND, Ledger, count, deliver_through_kills, history_in
from kafka_relay import FirstWriteRefused, LateCommit, OffsetsUnanswered
from testbed.kafka import Kafka
from testbed.throwaway import HOST, free_port

pytestmark = ONE_KIND


@pytest.fixture
def bank(source):
    """The arguments that follow bank.ledger from now on, less the target."""
    source.script(LEDGER)
    start = source.position()
    return lambda target, *more: ("sync", source.url("bank"), target, "--from", start, *more)


def values(kafka, topic):
    return [json.loads(message.value) for message in kafka.read(topic)]


@pytest.mark.parametrize(
    "job_kills, broker_kills", [(3, 1), pytest.param(8, 4, marks=pytest.mark.peers)]
)
def test_each_change_arrives_once_and_in_order_through_kills(
    dbweir, source, bank, kafka, prefix, job_kills, broker_kills
):
    command, topic = bank(kafka.url(prefix), "--partitions", 4), f"{prefix}.bank.ledger"
    with Ledger(source) as ledger:
        run = deliver_through_kills(dbweir, kafka, command, topic, job_kills, broker_kills)
    run.kill()
    dbweir(*command, *UNTIL_CAUGHT_UP)
    messages = kafka.read(topic)
    assert history_in(messages) == ledger.history
    assert len({message.partition for message in messages}) == 4


@pytest.mark.peers
def test_the_same_from_a_logproxy(dbweir, source, kafka, prefix, tmp_path):
    """No real LogProxy could be had, so dbweir's own server stands in for one."""
    source.script(LEDGER)
    server = logproxy.serve(dbweir, "sync", source.url(), f"store:{tmp_path / 'store'}")
    command = ("sync", logproxy.url(server.port, "t1.bank.*"), kafka.url(prefix))
    command += ("--from", "earliest", "--topic", prefix, "--partitions", 4)
    with Ledger(source) as ledger:
        run = deliver_through_kills(dbweir, kafka, command, prefix, 4, 3)
    changes = sum(map(len, ledger.history.values()))
    run.until(lambda: count(kafka, prefix) >= changes, "every change").stop()
    assert history_in(kafka.read(prefix)) == ledger.history


def test_at_least_once_loses_nothing_and_uses_no_transaction(dbweir, source, bank, kafka, prefix):
    command = bank(kafka.url(prefix), "--delivery", "at-least-once")
    topic = f"{prefix}.bank.ledger"
    with Ledger(source) as ledger:
        run = deliver_through_kills(dbweir, kafka, command, topic, 1, 0)
    run.stop()
    dbweir(*command, *UNTIL_CAUGHT_UP)
    messages = kafka.read(topic)
    firsts = {key: list(dict.fromkeys(past)) for key, past in history_in(messages).items()}
    assert firsts == ledger.history
    # The mark that ends a transaction would take up an offset.
    assert [message.offset for message in messages] == list(range(len(messages)))
    dbweir(*command, *UNTIL_CAUGHT_UP)
    assert count(kafka, topic) == len(messages)


def test_a_checkpoint_counts_where_compaction_has_dropped_the_one_before(
    dbweir, source, bank, kafka, prefix
):
    command = bank(kafka.url(prefix), "--delivery", "at-least-once", *UNTIL_CAUGHT_UP)
    source.query("INSERT INTO bank.ledger VALUES (1, 1)")
    dbweir(*command)
    (progress,) = (name for name in kafka.topics() if f".progress.{prefix}." in name)
    key = b"record/checkpoint"
    last = [message.value for message in kafka.read(progress) if message.key == key][-1]
    # As if the job had died before it wrote "commit", and only this checkpoint were left.
    kafka.write(progress, [(key, b""), (b"commit", b".")])
    kafka.kcat("-P", "-t", progress, "-k", key.decode(), "-D", "\x1e", stdin=last)
    source.query("INSERT INTO bank.ledger VALUES (2, 1)")
    dbweir(*command)
    assert count(kafka, f"{prefix}.bank.ledger") == 2


def test_a_second_process_fences_the_first(dbweir, source, bank, kafka, prefix, tmp_path):
    command = bank(kafka.url(prefix))
    first = dbweir.start(*command).says(FOLLOWING)
    first.process.send_signal(signal.SIGSTOP)
    source.query("INSERT INTO bank.ledger VALUES (1, 1)")
    dbweir(*command, *UNTIL_CAUGHT_UP, "--state", tmp_path / "other")
    first.process.send_signal(signal.SIGCONT)
    assert "one place at a time" in first.wait(FAILED).err
    assert history_in(kafka.read(f"{prefix}.bank.ledger")) == {1: [("insert", 1)]}


def test_copied_rows_ddl_and_templates(dbweir, source, kafka, prefix):
    source.script(f"{LEDGER}; INSERT INTO bank.ledger VALUES (1, 10), (2, 20)")
    source.script("CREATE TABLE bank.`día` (id INT PRIMARY KEY); INSERT INTO bank.`día` VALUES (7)")
    kafka.create(f"{prefix}-ledger", 3)
    target = kafka.url(prefix) + "?ddl-topic={prefix}-ddl"
    command = ("migrate", source.url("bank"), target, "--topic", "{prefix}-{table}")
    dbweir(*command, *UNTIL_CAUGHT_UP)
    source.query("ALTER TABLE bank.ledger ADD note TEXT")
    dbweir(*command, *UNTIL_CAUGHT_UP)

    rows = kafka.read(f"{prefix}-ledger")
    assert sorted(
        (message.key, json.loads(message.value)["op"], json.loads(message.value)["after"]["n"])
        for message in rows
    ) == [(b'{"id":1}', "read", 10), (b'{"id":2}', "read", 20)]
    # librdkafka's own copy of the Java client's partitioner agrees.
    kafka.create(f"{prefix}-peer", 3)
    kafka.write(f"{prefix}-peer", [(message.key, b"x") for message in rows])
    homes = {message.key: message.partition for message in kafka.read(f"{prefix}-peer")}
    assert {message.key: message.partition for message in rows} == homes
    (odd,) = (topic for topic in kafka.topics() if topic.startswith(f"{prefix}-d_a-"))
    assert [value["after"] for value in values(kafka, odd)] == [{"id": 7}]
    ddl = [value["sql"] for value in values(kafka, f"{prefix}-ddl")]
    assert [sql.split()[0] for sql in ddl] == ["CREATE", "CREATE", "ALTER"]


@pytest.mark.parametrize("name", ["json", "chunjun"])
def test_a_minimal_update_has_the_whole_new_key(dbweir, source, bank, kafka, prefix, name):
    source.script(
        """CREATE TABLE pair (a INT, b INT, v INT, PRIMARY KEY (a, b));
           INSERT INTO pair VALUES (1, 2, 0); SET binlog_row_image = MINIMAL;
           UPDATE pair SET b = 3; UPDATE pair SET v = 1""",
        "bank",
    )
    dbweir(*bank(kafka.url(prefix), "--format", name, "--partitions", 1, *UNTIL_CAUGHT_UP))
    keys = [json.loads(message.key) for message in kafka.read(f"{prefix}.bank.pair")]
    assert keys == [{"a": 1, "b": b} for b in (2, 3, 3)]


def test_a_job_keeps_its_topics_and_format_options(dbweir, source, bank, kafka, prefix):
    def command(topic=prefix, *settings, ending=""):
        options = [word for setting in settings for word in ("--format-option", setting)]
        target = kafka.url(prefix) + ending
        return (*bank(target, "--format", "debezium", "--topic", topic), *options, *UNTIL_CAUGHT_UP)

    own = ("tombstones.on.delete=false", "decimal.handling.mode=string")
    dbweir(*command(prefix, *own))
    source.query("INSERT INTO bank.ledger VALUES (1, 1)")
    for other in (
        command(f"{prefix}-other", *own),
        command(prefix, *own, ending="?ddl-topic=other"),
        command(prefix, own[0]),
        command(prefix, *own, "decimal.handling.mode=double"),
    ):
        assert "with other tables, names, topics or format" in dbweir(*other, status=FAILED).err
    dbweir(*command(prefix, *reversed(own)))
    assert count(kafka, prefix) == 1
    dbweir("job", "reset", "bank")
    dbweir(*command(f"{prefix}-other"))
    assert count(kafka, f"{prefix}-other") == 1


def test_a_topic_that_was_made_again_stops_the_job(dbweir, source, bank, kafka, prefix):
    topic, lost = f"{prefix}.bank.ledger", "has been deleted, or has lost messages"
    source.query("INSERT INTO bank.ledger VALUES " + ",".join(f"({n}, 0)" for n in range(1, 201)))
    run = dbweir.start(*bank(kafka.url(prefix)))
    run.until(lambda: topic in kafka.topics() and count(kafka, topic) == 200, "the rows")
    kafka.delete(topic)
    kafka.create(topic)
    assert kafka.read(topic) == []  # It is ready to be asked.
    source.query("INSERT INTO bank.ledger VALUES (201, 0)")
    assert lost in run.wait(FAILED).err
    assert lost in dbweir(*bank(kafka.url(prefix)), *UNTIL_CAUGHT_UP, status=FAILED).err
    assert count(kafka, topic) == 0

    assert lost in dbweir(*bank(kafka.url(prefix) + "?lost-topics=accept"), *UNTIL_CAUGHT_UP).err
    source.query("INSERT INTO bank.ledger VALUES (202, 0)")
    assert lost not in dbweir(*bank(kafka.url(prefix)), *UNTIL_CAUGHT_UP).err
    assert [value["after"]["id"] for value in values(kafka, topic)] == [201, 202]

    kafka.delete(topic)
    dbweir("job", "reset", "bank")
    dbweir(*bank(kafka.url(prefix)), *UNTIL_CAUGHT_UP)
    assert count(kafka, topic) == 202


@pytest.mark.parametrize("hindrance", ["another topic is gone", "no answer"])
def test_a_topic_that_was_made_again_is_noticed_past_a_hindrance(
    dbweir, source, bank, kafka, prefix, hindrance
):
    topic = f"{prefix}.bank.ledger"
    source.script("CREATE TABLE bank.old (id INT PRIMARY KEY); INSERT INTO bank.old VALUES (1)")
    source.query("INSERT INTO bank.ledger VALUES " + ",".join(f"({n}, 0)" for n in range(1, 201)))
    with closing(OffsetsUnanswered(kafka)) as relay:
        run = dbweir.start(*bank(f"kafka://{HOST}:{relay.port}/{prefix}"))
        run.until(lambda: count(kafka, topic) == 200, "the rows")
        if hindrance == "another topic is gone":
            kafka.delete(f"{prefix}.bank.old")
            source.query("INSERT INTO bank.ledger VALUES (201, 0)")
            run.until(lambda: count(kafka, topic) == 201, "a row")
        kafka.delete(topic)
        kafka.create(topic)
        assert kafka.read(topic) == []
        relay.is_armed = hindrance == "no answer"
        source.query("INSERT INTO bank.ledger VALUES (202, 0)")
        assert f"the topic {topic} has been deleted" in run.wait(FAILED).err
    assert kafka.read(topic, "read_uncommitted") == []


def test_a_message_that_is_too_large_stops_the_job(dbweir, source, bank, kafka, prefix):
    source.script(
        "ALTER TABLE bank.ledger ADD note LONGTEXT;"
        "INSERT INTO bank.ledger VALUES (1, 1, ''), (2, 2, REPEAT('x', 1500000))"
    )
    run = dbweir(*bank(kafka.url(prefix), *UNTIL_CAUGHT_UP), status=FAILED)
    assert "bank.ledger, row id=2" in run.error and "message.max.bytes" in run.err
    assert count(kafka, f"{prefix}.bank.ledger") == 0

    larger = kafka.url(prefix) + "?message.max.bytes=2000000"
    assert "too large" in dbweir(*bank(larger, *UNTIL_CAUGHT_UP), status=FAILED).error
    kafka.delete(f"{prefix}.bank.ledger")  # Nothing was committed to it, so nothing is missed.
    dbweir(*bank(larger, *UNTIL_CAUGHT_UP))
    notes = [value["after"]["note"] for value in values(kafka, f"{prefix}.bank.ledger")]
    assert notes == ["", "x" * 1500000]


@pytest.mark.parametrize(
    "ending, options, complaint",
    [
        ("?no.such.thing=1", (), "no.such.thing"),
        ("?sasl.password=hunter2", (), "sasl.password"),
        ("", ("--topic", "{schema}"), "not a template"),
        ("", ("--partitions", "0"), "partitions"),
        ("", ("--delivery", "twice"), "--delivery twice"),
        ("", ("--format", "dbweir", "--delivery", "at-least-once"), "needs transactions"),
    ],
)
def test_wrong_usage(dbweir, bank, kafka, prefix, ending, options, complaint):
    run = dbweir(*bank(kafka.url(prefix) + ending, *options, *UNTIL_CAUGHT_UP), status=USAGE)
    assert complaint in run.error and "hunter2" not in run.err


def test_a_line_of_the_config_file_is_not_echoed(dbweir, bank, kafka, prefix, tmp_path):
    (tmp_path / "config").write_text("sasl.password: hunter2==\n")
    run = dbweir(*bank(f"{kafka.url(prefix)}?config={tmp_path / 'config'}"), status=USAGE)
    assert "line 1" in run.error and "hunter2" not in run.err


def test_progress_needs_a_compacted_topic(dbweir, bank, kafka, prefix):
    kafka.create(f"_dbweir.progress.{prefix}.bank")
    assert "cleanup.policy" in dbweir(*bank(kafka.url(prefix)), status=FAILED).error


def test_a_broker_that_is_away(dbweir, bank, closed_port):
    run = dbweir(*bank(f"kafka://{HOST}:{closed_port}/p"), status=TRY_AGAIN)
    assert "refused" in run.error


@pytest.mark.peers
def test_sasl_and_tls(dbweir, source, bank, tmp_path):
    key, certificate, store = (tmp_path / name for name in ("key", "certificate", "store"))
    openssl = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker"]
    openssl += ["-addext", f"subjectAltName=IP:{HOST},DNS:localhost"]
    subprocess.run([*openssl, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    store.write_text(key.read_text() + certificate.read_text())
    port = free_port()
    settings = [
        "sasl.enabled.mechanisms=PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain."
        'PlainLoginModule required user_weir="hunter2";',
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={store}",
    ]
    source.query("INSERT INTO bank.ledger VALUES (1, 1)")
    with Kafka(*settings, listeners=[f"SASL_SSL://localhost:{port}"]) as kafka:
        address, checked = f"localhost:{port}/p", f"?ssl-mode=verify-full&ssl-ca={certificate}"
        wrong = dbweir(*bank(f"kafka://weir:wrong@{address}{checked}"), status=FAILED)
        assert "uthentication" in wrong.error
        unknown = dbweir(*bank(f"kafka://weir:hunter2@{address}?ssl-mode=verify-ca"), status=FAILED)
        assert "certificate" in unknown.error
        runs = [dbweir(*bank(f"kafka://weir:hunter2@{address}{checked}", *UNTIL_CAUGHT_UP))]

        config = tmp_path / "client.properties"
        config.write_text(
            "# For librdkafka.\nsecurity.protocol = sasl_ssl\nsasl.mechanism=PLAIN\n"
            f"sasl.username=weir\nsasl.password=hunter2\nssl.ca.location={certificate}\n"
        )
        source.query("UPDATE bank.ledger SET n = 2")
        runs.append(dbweir(*bank(f"kafka://{address}?config={config}", *UNTIL_CAUGHT_UP)))
        assert history_in(kafka.read("p.bank.ledger")) == {1: [("insert", 1), ("update", 2)]}
    kept = [path.read_bytes() for path in dbweir.state.rglob("*") if path.is_file()]
    assert kept and not any(b"hunter2" in text for text in kept)
    assert not any("hunter2" in run.err for run in runs)


@pytest.mark.parametrize("delivery", ["exactly-once", "at-least-once"])
def test_a_first_write_that_is_turned_away_is_not_overtaken(
    dbweir, source, bank, kafka, prefix, delivery
):
    """As happens when a topic is so new that its leader has not yet heard of it."""
    topic = f"{prefix}.bank.ledger"
    source.query("INSERT INTO bank.ledger VALUES " + ", ".join(f"({i}, 0)" for i in range(9)))
    with closing(FirstWriteRefused(kafka, topic)) as relay:
        target = f"kafka://{HOST}:{relay.port}/{prefix}?batch.num.messages=1"
        dbweir(*bank(target, "--partitions", 1, "--delivery", delivery), *UNTIL_CAUGHT_UP)
    assert relay.refusals == 1
    assert [value["after"]["id"] for value in values(kafka, topic)] == list(range(9))


def test_a_commit_that_arrives_late_does_not_tear_the_next(dbweir, source, bank, kafka, prefix):
    topic, numbers = f"{prefix}.bank.ledger", []
    with closing(LateCommit(kafka)) as relay:
        command = bank(f"kafka://{HOST}:{relay.port}/{prefix}", "--partitions", 1)
        run = dbweir.start(*command)
        while not relay.has_delivered:
            numbers.append(len(numbers))
            source.query("INSERT INTO bank.ledger VALUES (%s, 0)", numbers[-1])
            run.until(lambda: relay.has_delivered or count(kafka, topic) == len(numbers), "the row")
            if len(numbers) == 1:
                relay.is_armed = True
        run.kill()
        dbweir(*command, *UNTIL_CAUGHT_UP)
    assert [value["after"]["id"] for value in values(kafka, topic)] == numbers
