"""A Debezium connector's configuration, offset and history, model-written after real ones."""

import itertools
import json
import shlex

import pytest

from harness import FAILED, NO, UNTIL_CAUGHT_UP, USAGE, only_if

CONFIG = {
    "connector.class": "io.debezium.connector.mysql.MySqlConnector",
    "database.hostname": "127.0.0.1",
    "database.user": "app",
    "database.password": "s3cret@/?%41",
    "database.server.id": "184054",
    "topic.prefix": "wh",
    "table.include.list": r"shop\.orders",
    "schema.history.internal.kafka.bootstrap.servers": "127.0.0.1:9092",
    "schema.history.internal.kafka.topic": "history",
    "tasks.max": 1,
}


@pytest.fixture
def connector(tmp_path):
    def write(**changes):
        config = {**CONFIG, **{key.replace("_", "."): value for key, value in changes.items()}}
        path = tmp_path / "connector.json"
        path.write_text(json.dumps({"name": "orders", "config": config}, indent=1))
        return path

    return write


@pytest.fixture
def printed(dbweir):
    """The words of the command line that a file stands for."""
    return lambda *arguments, **named: shlex.split(
        dbweir("run", *arguments, "--print", **named).out.replace("\\\n", " ")
    )


def values_of(words, option):
    pairs = itertools.pairwise(words)
    joined = [word.removeprefix(f"{option}=") for word in words if word.startswith(f"{option}=")]
    return joined + [value for name, value in pairs if name == option]


def test_a_connector_becomes_a_job(printed, connector, tmp_path):
    words = printed(connector(decimal_handling_mode="string", topic_creation_default_partitions=6))
    assert words[1:4] == [
        "migrate",
        "mysql://app@127.0.0.1:3306",
        "kafka://127.0.0.1:9092/wh?partitions=6",
    ]
    assert values_of(words, "--name") == ["orders"]
    assert values_of(words, "--server-id") == ["184054"]
    assert "decimal.handling.mode=string" in values_of(words, "--format-option")
    assert "s3cret" not in str(words)

    words = printed(connector(), "--from", f"debezium:{tmp_path}/offset.json")
    assert words[1] == "sync"
    assert values_of(words, "--define") == ["topic:history"]
    assert values_of(printed(connector(snapshot_mode="no_data")), "--from") == ["now"]


def test_an_offset_that_cannot_be_read_is_not_taken_for_none(dbweir, connector, printed, tmp_path):
    offsets = tmp_path / "offsets.dat"
    path = connector(snapshot_mode="no_data", offset_storage_file_filename=str(offsets))
    assert "taken to have no offset" in dbweir("run", path, "--print").err
    offsets.write_text("{}")
    assert values_of(printed(path), "--from") == [f"debezium:{offsets}"]
    offsets.unlink()
    offsets.mkdir()
    assert "offsets.dat" in dbweir("run", path, "--print", status=USAGE).error


def test_properties_and_their_secrets_are_read(printed, tmp_path):
    (tmp_path / "secrets.properties").write_text("other=1\nuser = reader\n")
    (tmp_path / "job.properties").write_text(
        "# A comment\nname=orders\nconnector.class io.debezium.connector.mysql.MySqlConnector\n"
        "database.hostname: ${env:HOST}\ndatabase.user=${file:secrets.properties:user}\n"
        "topic.prefix=w\\u0068\ntable.include.list=shop\\\\.a,\\\n    shop.b,\\\r\n shop.c\r\n"
        "errors.log.enable=\\u0000"
    )
    target = "kafka://127.0.0.1/wh"
    words = printed(tmp_path / "job.properties", "--target", target, env={"HOST": "127.0.0.1"})
    assert words[2:4] == ["mysql://reader@127.0.0.1:3306", target]
    assert values_of(words, "--tables") == ["shop.a,shop.b,shop.c"]
    assert "topic.prefix=wh" in values_of(words, "--format-option")


@pytest.mark.parametrize(
    ("regexes", "tables", "excluded"),
    [
        (r"shop.a, shop\.(b|c_(?:1|2))", *["shop.a,shop.b,shop.c_1,shop.b,shop.c_2"] * 2),
        (r"shop\.order_.*,^a\.b$", *["shop.order_*,a.b"] * 2),
        # A bare dot matches the underscores of shop_1.old_orders and shop_order_log.t too.
        (r"shop_.*.orders,shop.order_.*", "shop_*.*,shop*.*", "shop_*.orders,shop.order_*"),
        (r"shop_\d{1,2}\.items?", "shop_*.item*", None),
        (r"shop.*", "shop*.*", None),
        (r"(a.b)+,^", "*.*,*.*", None),
    ],
)
def test_patterns_select_no_less_and_exclude_no_more(printed, connector, regexes, tables, excluded):
    words = printed(connector(table_include_list=regexes))
    assert values_of(words, "--tables") == [tables]
    assert f"table.include.list={regexes}" in values_of(words, "--format-option")
    words = printed(connector(table_include_list=None, table_exclude_list=regexes))
    assert values_of(words, "--exclude") == ([excluded] if excluded else [])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"value_converter": "io.confluent.connect.avro.AvroConverter"}, "no Avro"),
        ({"column_truncate_to_5_chars": "shop.orders.note"}, "column.truncate.to.5.chars"),
        ({"producer_override_partitioner_class": "a.B"}, "producer.override.partitioner.class"),
        ({"transforms": "x", "transforms_x_type": "a.Outbox"}, "transforms.x.type=a.Outbox"),
        ({"snapshot_mode": "always"}, "snapshot.mode=always"),
        ({"database_ssl_truststore_password": "s3cret"}, "no Java key store"),
        ({"connector_class": "a.PostgresConnector"}, "a.PostgresConnector"),
        ({"database_password": "${vault:a:b}"}, "database.password needs a provider"),
        ({"skipped_operations": ["t"]}, "must be a single value"),
    ],
)
def test_what_would_change_the_messages_is_refused_by_name(dbweir, connector, changes, said):
    path = connector(**changes)
    run = dbweir("run", path, "--print", status=USAGE)
    key = list(changes)[-1].replace("_", ".")
    (line,) = (n for n, text in enumerate(path.read_text().splitlines(), 1) if f'"{key}"' in text)
    assert f"connector.json:{line}:" in run.error
    assert said in run.err
    assert "s3cret" not in run.err


def test_a_confined_job_reads_no_offset_from_outside(dbweir, tmp_path):
    (tmp_path / "jobs").mkdir()
    job = tmp_path / "jobs/job.yaml"
    job.write_text("command: tail\nsource: mysql://127.0.0.1/d\nfrom: debezium:../offset.json\n")
    run = dbweir("run", job, "--confine", tmp_path / "jobs", "--print", status=USAGE)
    assert "outside the folder" in run.error


@pytest.fixture
def stopped(source):
    """The offset of a connector that stopped in the second event of a transaction, at id 4."""
    only_if(source.kind.is_mysql(), "Debezium's offsets for MariaDB are another connector's")
    source.script("CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, ok BOOLEAN);")
    source.rotate()
    start, gtids = source.position(), source.gtid_set()
    source.script(
        "USE d; BEGIN; INSERT INTO t VALUES (1, 1), (2, 1); INSERT INTO t VALUES (3, 1), (4, 1),"
        " (5, 1); INSERT INTO t VALUES (6, 1); COMMIT; INSERT INTO t VALUES (7, 1), (8, 1);"
    )
    begin = source.query(f"SHOW BINLOG EVENTS IN '{start.file}' FROM {start.offset}")[1][1]
    return {"file": start.file, "pos": begin, "gtids": gtids, "event": 4, "row": 2}


@pytest.fixture
def take_over(dbweir, source, tmp_path):
    def run(content, *options, status=0):
        path = tmp_path / "offset"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        plain = ("--format", "debezium", "--format-option", "schemas.enable=false")
        start = ("--from", f"debezium:{path}", *UNTIL_CAUGHT_UP)
        return dbweir("tail", source.url("d"), *start, *plain, *options, status=status)

    return run


def ids(run):
    return [line["after"]["id"] for line in run.lines if "after" in line]


def test_reading_carries_on_inside_a_transaction(stopped, take_over):
    run = take_over(stopped)
    assert ids(run) == [5, 6, 7, 8]
    assert [line["source"]["row"] for line in run.lines] == [2, 0, 0, 1]
    assert ids(take_over({**stopped, "gtids": None})) == [5, 6, 7, 8]
    assert ids(take_over({**stopped, "file": "elsewhere.000009"})) == [5, 6, 7, 8]
    # A heartbeat's offset may name a table map, with the row of the event before it.
    assert ids(take_over({**stopped, "event": 3})) == [3, 4, 5, 6, 7, 8]


def test_an_offset_is_found_in_whatever_holds_it(stopped, take_over):
    def entry(server, offset):
        return json.dumps(["peer", {"server": server}]).encode() + json.dumps(offset).encode()

    answer = {"offsets": [{"partition": {"server": "wh"}, "offset": stopped}]}
    assert ids(take_over(answer)) == [5, 6, 7, 8]
    older = entry("wh", {**stopped, "row": 1})
    assert ids(take_over(b"\xac\xed\0{" + older + b"\n" + entry("wh", stopped))) == [5, 6, 7, 8]
    for content, said in [
        (older + entry("other", stopped), "several connectors"),
        ({"offsets": []}, "no offset of a MySQL connector"),
        ({**stopped, "snapshot": "INITIAL", "snapshot_completed": False}, "finished its snapshot"),
        ({**stopped, "row": -1}, "row is not a whole number"),
    ]:
        assert said in take_over(content, status=USAGE).error


def test_the_history_supplies_a_table_that_has_changed_since(source, stopped, take_over, tmp_path):
    alter = "ALTER TABLE t DROP ok, ADD note TEXT FIRST"
    before_alter = source.gtid_set()
    source.script(f"USE d; {alter}; INSERT INTO t VALUES ('x', 9);")
    assert "schema history" in take_over(stopped, status=FAILED).err

    records = [
        ({**stopped, "snapshot": True}, "CREATE TABLE t (id INT PRIMARY KEY, ok BOOLEAN)"),
        ({**stopped, "gtids": before_alter}, alter),
    ]
    history = tmp_path / "history"
    for indent in (None, 2):
        history.write_text(
            "".join(
                json.dumps({"position": at, "databaseName": "d", "ddl": ddl}, indent=indent) + "\n"
                for at, ddl in records
            )
        )
        rows = [
            line["after"] for line in take_over(stopped, "--define", history).lines if "op" in line
        ]
        assert rows == [*({"id": n, "ok": True} for n in (5, 6, 7, 8)), {"note": "x", "id": 9}]


def test_check_compares_keys_and_partitions_with_the_topic(dbweir, source, kafka):
    only_if(source.kind.is_mysql(), "the messages do not depend on the server")
    names = ("same", "moved", "renamed", "wrapped", "new")
    tables = "".join(f"CREATE TABLE d.{name} (id INT PRIMARY KEY);" for name in names)
    source.script(f"CREATE DATABASE d; {tables}")
    for name in names[:-1]:
        kafka.create(f"checked.d.{name}", 12)
    value = b'{"before":null,"after":{"id":41},"source":{},"op":"c"}'
    kafka.write("checked.d.same", [(b'{"id":41}', value), (b'{"id":410}', b"")])
    kafka.write("checked.d.moved", [(b'{"id":41}', value)], partition=3)
    kafka.write("checked.d.renamed", [(b'{"ID":41}', value)])
    kafka.write("checked.d.wrapped", [(b'{"id":41}', b'{"schema":{},"payload":%s}' % value)])
    plain = ("--format", "debezium", "--format-option", "schemas.enable=false")
    run = dbweir("check", source.url("d"), kafka.url("checked"), *plain, status=NO)
    assert "2 of the newest messages of checked.d.same have" in run.out
    assert "is in partition 3 of checked.d.moved, and this job would put it in 8" in run.out
    assert 'checked.d.renamed has keys such as {"ID":41}' in run.out
    assert "checked.d.wrapped has values of another form" in run.out


def test_copied_rows_are_marked_as_each_format_marks_them(dbweir, source, tmp_path):
    only_if(source.kind.is_mysql(), "the messages do not depend on the server")
    source.script(
        "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY); INSERT d.t VALUES (1);"
    )

    def copied(name, *options):
        folder = tmp_path / name
        dbweir("copy", source.url("d"), f"file:{folder}", "--format", name, *options)
        files = sorted(folder.glob(f"*.{name}"))
        return [json.loads(line) for path in files for line in path.read_text().splitlines()]

    (row,) = copied("flink")
    assert (row["op"], row["source"]["snapshot"], row["after"]) == ("r", "true", {"id": 1})
    assert [(line["type"], line["data"]) for line in copied("maxwell")] == [
        ("bootstrap-start", {}),
        ("bootstrap-insert", {"id": 1}),
        ("bootstrap-complete", {}),
    ]
    assert [line["data"] for line in copied("canal") if line["type"] == "INSERT"] == [[{"id": "1"}]]
