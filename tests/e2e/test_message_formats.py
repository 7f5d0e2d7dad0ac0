"""Pins the messages of each format for Kafka. test_debezium.py and test_flink.py use the peers."""

import json
import re

import pytest

from connectors import files_in
from harness import FAILED, UNTIL_CAUGHT_UP, USAGE, only_if

PARCEL = """
CREATE DATABASE depot;
USE depot;
CREATE TABLE parcel (id INT NOT NULL PRIMARY KEY, label VARCHAR(20), fee DECIMAL(8,2),
    state ENUM('new','sent','lost'), packed DATETIME(3));
INSERT INTO parcel VALUES (41, NULL, 12.50, 'sent', '2025-03-09 14:05:07.250');
UPDATE parcel SET label = 'oak', fee = 13.75;
DELETE FROM parcel;
ALTER TABLE parcel ADD COLUMN grams INT;
"""


def rows(fee_before, fee_after, state, packed):
    return [
        f'{{"id":41,"label":{label},"fee":{fee},"state":{state},"packed":{packed}}}'
        for label, fee in (("null", fee_before), ('"oak"', fee_after))
    ]


DEBEZIUM_ROWS = rows('"BOI="', '"BV8="', '"sent"', 1741529107250)
FLINK_ROWS = rows('"12.50"', '"13.75"', '"sent"', '"2025-03-09 14:05:07.250"')
OMS_ROWS = rows("12.50", "13.75", '"sent"', '"2025-03-09 14:05:07.25"')
OMS_DEBEZIUM_ROWS = rows('"12.50"', '"13.75"', '"sent"', 1741529107250)
# In these, # is any number and ~ any text.
ENVELOPE = (
    '{"before":%s,"after":%s,"source":{"version":"dbweir-~","connector":"mysql","name":"dbweir",'
    '"ts_ms":#,"snapshot":"false","db":"depot","sequence":null,"ts_us":#,"ts_ns":#000,'
    '"table":"parcel","server_id":#,"gtid":"~","file":"binlog.#","pos":#,"row":0,"thread":#,'
    '"query":null},"transaction":null,"op":"u","ts_ms":#,"ts_us":#,"ts_ns":#000}'
)
OMS_DEFAULT = (
    '{"allMetaData":{"checkpoint":"#","record_primary_key":"id","record_primary_value":"41",'
    '"source_identity":null,"dbType":"MYSQL","storeDataSequence":#,"table_name":"parcel",'
    '"db":"depot","timestamp":"#","uniqueId":null,"transId":"~","clusterId":"#","ddlType":null},'
    '"prevStruct":%s,"recordType":"UPDATE","postStruct":%s}'
)
LIGHT_TYPES = (
    ',"__light_type":{"id":{"schemaType":"INT"},"label":{"schemaType":"VARCHAR"},'
    '"fee":{"schemaType":"DECIMAL"},"state":{"schemaType":"VARCHAR"},'
    '"packed":{"schemaType":"DATETIME"}}}'
)
OMS_EVENT = (
    f'{{"op":"u","before":{OMS_DEBEZIUM_ROWS[0]},"source":{{"connector":"MYSQL","pos":"~",'
    '"name":"OMS","version":"","ts_ms":#,"db":"depot","table":"parcel"},'
    f'"after":{OMS_DEBEZIUM_ROWS[1]},"ts_ms":#}}'
)
UPDATES = {
    "debezium": ENVELOPE % (*DEBEZIUM_ROWS,),
    "flink": ENVELOPE % (*FLINK_ROWS,),
    "canal": '{"data":[{"id":"41","label":"oak","fee":"13.75","state":"2",'
    '"packed":"2025-03-09 14:05:07.250"}],"database":"depot","es":#000,"gtid":"","id":#,'
    '"isDdl":false,"mysqlType":{"id":"int","label":"varchar(20)","fee":"decimal(8,2)",'
    '"state":"enum(\'new\',\'sent\',\'lost\')","packed":"datetime(3)"},'
    '"old":[{"label":null,"fee":"12.50"}],"pkNames":["id"],"sql":"",'
    '"sqlType":{"id":4,"label":12,"fee":3,"state":4,"packed":93},"table":"parcel","ts":#,'
    '"type":"UPDATE"}',
    "maxwell": '{"database":"depot","table":"parcel","type":"update","ts":#,"xid":#,"commit":true,'
    '"data":{"id":41,"label":"oak","fee":13.75,"state":"sent","packed":"2025-03-09 14:05:07.250"},'
    '"old":{"label":null,"fee":12.50}}',
    "oms-default": OMS_DEFAULT % (*OMS_ROWS,),
    "oms-default-extend-column-type": OMS_DEFAULT % (*(r[:-1] + LIGHT_TYPES for r in OMS_ROWS),),
    "oms-dataworks": '{"version":"2.0","schema":{"source":{"dbType":"mysql","dbVersion":null,'
    '"dbName":"depot","schema":null,"table":"parcel"},"column":[{"name":"id","type":"INT"},'
    '{"name":"label","type":"VARCHAR"},{"name":"fee","type":"DECIMAL"},'
    '{"name":"state","type":"VARCHAR"},{"name":"packed","type":"DATETIME"}],"pk":["id"]},'
    f'"payload":{{"before":{{"data":{OMS_ROWS[0]}}},"after":{{"data":{OMS_ROWS[1]}}},"op":"UPDATE",'
    '"timestamp":{"eventTime":#,"systemTime":#,"checkpointTime":#},"ddl":null,"scn":"null"},'
    '"extend":{}}',
    "oms-shareplex": '{"data":{"label":"oak","fee":13.75},"meta":{"posttime":"#-#-#T#:#:#",'
    '"op":"upd","size":1,"time":"#-#-#T#:#:#","idx":"1/1","seq":1,"table":"depot.parcel",'
    f'"rowid":"depot.parcel-41","trans":"~","scn":"#"}},"key":{OMS_ROWS[0]}}}',
    "oms-canal": f'{{"data":[{OMS_ROWS[1]}],"database":"depot","es":#,"isDdl":false,'
    '"mysqlType":{"id":"int","label":"varchar","fee":"decimal","state":"enum","packed":"datetime"},'
    '"old":[{"label":null,"fee":12.50}],"pkNames":["id"],"sql":"",'
    '"sqlType":{"id":4,"label":12,"fee":3,"state":12,"packed":93},"table":"parcel","ts":#,'
    '"type":"UPDATE"}',
    "oms-maxwell": '{"database":"depot","table":"parcel","type":"update","ts":#,"xid":"~",'
    '"commit":true,"position":"#","primary_key":[41],"primary_key_columns":["id"],"data":{"id":41,'
    '"label":"oak","fee":13.75,"state":"sent","packed":"2025-03-09 14:05:07.250000"},'
    '"old":{"label":null,"fee":12.50},"sql":null,"def":null}',
    "oms-debezium": f'{{"payload":{OMS_EVENT}}}',
    "oms-debezium-flatten": OMS_EVENT,
    "oms-debezium-smt": OMS_DEBEZIUM_ROWS[1][:-1] + ',"__deleted":"false"}',
}
WITHOUT_DDL = {"flink", "maxwell", "oms-debezium", "oms-debezium-flatten", "oms-debezium-smt"}

# A type and a value; then that value in the formats of VALUE_FORMATS.
VALUE_FORMATS = ("debezium", "flink", "canal", "maxwell", "oms-default", "oms-debezium-smt")
VALUES = [
    ("BOOLEAN", "1", "true", "1", '"1"', "1", "1", "1"),
    ("BIGINT UNSIGNED", "~0", "-1", *(f"{q}{2**64 - 1}{q}" for q in ("", '"', "", "", '"'))),
    ("DECIMAL(8,2)", "-12.5", '"+x4="', '"-12.50"', '"-12.50"', "-12.50", "-12.50", '"-12.50"'),
    ("DECIMAL(30,2)", "1.28", '"AIA="', '"1.28"', '"1.28"', "1.28", "1.28", '"1.28"'),
    ("FLOAT", "3", "3.0", "3", '"3.0"', "3.0", "3.0", "3.0"),
    ("DOUBLE", "1e7", "1.0E7", "1e+07", '"1.0E7"', "1.0E7", "1.0E7", "1.0E7"),
    ("DOUBLE", "-0.00125", *(f"{q}-0.00125{q}" for q in ("", "", '"', "", "", ""))),
    ("BIT(1)", "1", "true", "true", '"1"', "1", '"AQ=="', '"01"'),
    ("BIT(10)", "517", '"BQI="', "517", '"517"', "517", '"AgU="', '"0205"'),
    ("BLOB", "x'CAFE01'", '"yv4B"', '"yv4B"', '"Êþ\\u0001"', '"yv4B"', '"yv4B"', '"CAFE01"'),
    ("SET('a','b','c')", "'a,c'", '"a,c"', '"a,c"', '"5"', '["a","c"]', '"a,c"', '"a,c"'),
    ("DATE", "'2025-03-09'", "20156", *['"2025-03-09"'] * 4, "20156"),
    ("DATE", "'0000-00-00'", "null", "null", *['"0000-00-00"'] * 3, "null"),
    ("DATE", "'2031-02-31'", "null", "null", *['"2031-02-31"'] * 3, "null"),
    ("TIME", "'14:05:07'", "50707000000", *['"14:05:07"'] * 4, "50707000000"),
    (
        "TIMESTAMP(3) NULL",
        "'2025-03-09 14:05:07.25'",
        *('"2025-03-09T14:05:07.250Z"', '"2025-03-09 14:05:07.250Z"'),
        *['"2025-03-09 14:05:07.250"'] * 2,
        *('"1741529107.25"', '"2025-03-09T14:05:07.25Z"'),
    ),
]


@pytest.fixture
def mysql(source):
    only_if(source.kind.is_mysql("8.0"), "the messages do not depend on the server")
    return source


@pytest.fixture
def log_of(mysql):
    """Runs a script, and gives a log file of it alone."""

    def run(script):
        mysql.rotate()
        mysql.script("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';" + script)
        return mysql.rotate()

    return run


@pytest.fixture
def tail(dbweir):
    def run(log, format_name, *settings, status=0):
        plain = ["schemas.enable=false"] if format_name == "debezium" else []
        options = [word for text in (*plain, *settings) for word in ("--format-option", text)]
        return dbweir("tail", log, "--format", format_name, *options, status=status)

    return run


def test_each_format_writes_an_update_as_its_readers_expect(log_of, tail):
    log = log_of(PARCEL)
    for name, expected in UPDATES.items():
        run = tail(log, name)
        pattern = re.escape(expected).replace(r"\#", r"\d+").replace(r"\~", '[^"]+')
        updates = [line for line in run.out.splitlines() if re.fullmatch(pattern, line)]
        assert len(updates) == 1, f"{name}: {run.out}"
        assert len(run.lines) == (3 if name in WITHOUT_DDL else 6), name
        assert ("ADD COLUMN grams INT" in run.out) == (name not in WITHOUT_DDL), name


def test_each_format_writes_values_in_its_own_way(log_of, tail):
    columns = ", ".join(f"c{n} {kind}" for n, (kind, *_) in enumerate(VALUES))
    log = log_of(
        f"CREATE DATABASE v; CREATE TABLE v.t ({columns}, j JSON, p POINT, g GEOMETRY);"
        f"INSERT INTO v.t VALUES ({', '.join(value for _, value, *_ in VALUES)},"
        r""" '{"a b": ["\\\\", "\\" x"]}', POINT(3, 4.5), ST_GeomFromText("""
        "'GEOMETRYCOLLECTION(POLYGON((0 0,1 0,1 1,0 0)),MULTIPOINT(1 2,3 4))'));"
    )
    runs = {name: tail(log, name) for name in VALUE_FORMATS}
    for at, name in enumerate(VALUE_FORMATS):
        expected = "".join(f'"c{n}":{row[2 + at]},' for n, row in enumerate(VALUES))
        assert expected in runs[name].out, name
    row = runs["debezium"].lines[-1]["after"]
    assert row["j"] == r'{"a b":["\\","\" x"]}'
    assert row["p"] == {"x": 3.0, "y": 4.5, "wkb": "AQEAAAAAAAAAAAAIQAAAAAAAABJA", "srid": None}
    row = runs["maxwell"].lines[-1]["data"]
    assert row["j"] == {"a b": ["\\", '" x']}
    assert row["p"] == "POINT (3 4.5)"
    assert row["g"] == (
        "GEOMETRYCOLLECTION (POLYGON ((0 0, 1 0, 1 1, 0 0)), MULTIPOINT ((1 2), (3 4)))"
    )
    assert runs["canal"].lines[-1]["sqlType"]["c1"] == 3
    assert '"c5":10000000.0,' in tail(log, "oms-dataworks").out
    # Nothing is altered without a word.
    assert re.findall(r"v\.t\.(c\d+) holds", runs["debezium"].err) == ["c1", "c12", "c13"]


def test_keys_and_partitions_are_each_formats_own(log_of, tail):
    log = log_of(
        PARCEL + "INSERT INTO parcel (id) VALUES (410); UPDATE parcel SET id = 4100;"
        "CREATE TABLE tag (Name VARCHAR(9) PRIMARY KEY); INSERT INTO tag VALUES ('é😀'), (x'1A');"
    )

    def messages(name, *settings):
        lines = tail(log, name, "show-keys=true", *settings).lines
        return [line for line in lines if not re.search("CREATE|ALTER", line["value"] or "")]

    sent = messages("debezium", "topic.prefix=wh")
    assert [(m["key"], m["hash"] % 12, m["value"] is None) for m in sent[:-2]] == [
        *[('{"id":41}', 8, False)] * 3,
        ('{"id":41}', 8, True),
        *[('{"id":410}', 11, False)] * 2,
        ('{"id":410}', 11, True),
        ('{"id":4100}', 2, False),
    ]
    assert [m["headers"] for m in sent[5:8]] == [
        *[{"__debezium.newkey": '{"id":4100}'}] * 2,
        {"__debezium.oldkey": '{"id":410}'},
    ]
    assert {m["key"] for m in sent[-2:]} == {r'{"Name":"é\uD83D\uDE00"}', r'{"Name":"\u001A"}'}
    assert sent[0]["topic"] == "wh.depot.parcel"
    assert messages("debezium", "topic.prefix=wh", "key.converter.schemas.enable=true")[0][
        "key"
    ] == (
        '{"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],'
        '"optional":false,"name":"wh.depot.parcel.Key"},"payload":{"id":41}}'
    )

    assert {(m["key"], m["hash"]) for m in messages("canal")} == {(None, 0)}
    assert messages("canal", "partition=key")[0]["hash"] % 12 == 5
    assert messages("canal", "partition=table")[0]["hash"] == 995426295
    assert messages("canal", "partition=key", "database-hash=false")[-1]["hash"] == 0x1A

    sent = messages("maxwell")
    assert sent[0]["key"] == '{"database":"depot","table":"parcel","pk.id":41}'
    assert sent[0]["hash"] == 95472180
    sent = messages("maxwell", "kafka_key_format=array", "producer_partition_by=primary_key")
    assert sent[-2]["key"] == r'["depot","tag",[{"name":"é\uD83D\uDE00"}]]'
    assert sent[-2]["hash"] == 1996812
    assert messages("oms-default")[0]["key"] == '{"id":41}'


def test_rows_are_numbered_across_batches(log_of, tail):
    count = 9000
    log = log_of(
        "CREATE DATABASE d; USE d; CREATE TABLE t (id INT PRIMARY KEY, pad VARCHAR(99));"
        f"INSERT INTO t VALUES {', '.join(f'({n}, SPACE(99))' for n in range(count))};"
    )
    lines = tail(log, "maxwell").lines
    assert [line.get("xoffset") for line in lines] == [*range(count - 1), None]
    assert [line.get("commit") for line in lines[-2:]] == [None, True]
    lines = tail(log, "debezium", "include.schema.changes=false").lines
    assert len({(line["source"]["pos"], line["source"]["row"]) for line in lines}) == count


def test_an_unwrapped_row_may_have_no_columns_left(log_of, tail):
    unwrap = ["transforms=u", "transforms.u.type=io.debezium.transforms.ExtractNewRecordState"]
    unwrap += ["transforms.u.add.fields=op", "column.include.list=none", "schemas.enable=true"]
    lines = tail(log_of(PARCEL), "debezium", "include.schema.changes=false", *unwrap).lines
    assert [line["payload"] for line in lines] == [{"__op": "c"}, {"__op": "u"}, None]


def test_maxwell_sends_ddl_on_request(log_of, tail):
    lines = tail(log_of(PARCEL), "maxwell", "output_ddl=true").lines
    kinds = ["database-create", "table-create", "insert", "update", "delete", "table-alter"]
    assert [line["type"] for line in lines] == kinds
    assert lines[-1]["def"]["columns"] == [
        *lines[-1]["old"]["columns"],
        {"type": "int", "name": "grams", "signed": True},
    ]


def test_canal_shows_a_partial_update_as_calls_on_request(log_of, tail):
    log = log_of(
        """CREATE DATABASE d; USE d; CREATE TABLE t (id INT PRIMARY KEY, j JSON);
        INSERT INTO t VALUES (1, '{"k1": "v1", "k2": 10, "k3": 1, "pad": "xxxxxxxxxxxxxxxxxxxx"}');
        SET binlog_row_value_options = 'PARTIAL_JSON';
        UPDATE t SET j = JSON_REMOVE(JSON_SET(j, '$.k1', 'v2', '$.k3', 2), '$.k2');
        SET binlog_row_image = 'MINIMAL';
        UPDATE t SET j = JSON_SET(j, '$.k1', 'v3');"""
    )
    lines = tail(log, "canal", "partial-json=expression").lines
    assert [line["data"][0]["j"] for line in lines[-2:]] == [
        """JSON_REMOVE(JSON_REPLACE(j, '$.k1', "v2", '$.k3', 2), '$.k2')""",
        """JSON_REPLACE(j, '$.k1', "v3")""",
    ]
    run = tail(log, "canal", status=FAILED)
    assert json.loads(run.lines[-1]["data"][0]["j"])["k1"] == "v2"
    assert "d.t.j" in run.error
    assert "partial-json=expression" in run.err
    assert tail(log, "chunjun").lines[-1][-1] == {"j": {"unavailable": True}}


def test_what_a_format_cannot_carry_is_never_dropped_quietly(log_of, tail):
    table = "DROP DATABASE IF EXISTS d; CREATE DATABASE d; USE d;"
    table += "CREATE TABLE t (id INT PRIMARY KEY, a INT, b TEXT); INSERT INTO t VALUES (1, 2, 'x');"
    log = log_of(table + "SET binlog_row_image = 'MINIMAL'; UPDATE t SET a = 3;")
    assert "binlog_row_image=FULL" in tail(log, "debezium", status=FAILED).err
    assert tail(log, "maxwell").lines[-1]["data"] == {"id": 1, "a": 3}
    assert tail(log, "canal").lines[-1]["data"] == [{"id": "1", "a": "3"}]

    log = log_of(table + "SET binlog_row_image = 'NOBLOB'; UPDATE t SET a = 3;")
    assert tail(log, "debezium").lines[-1]["after"]["b"] == "__debezium_unavailable_value"
    assert "d.t.b" in tail(log, "flink", status=FAILED).error

    log = log_of(table + "TRUNCATE t; SET binlog_format = 'STATEMENT'; DELETE FROM t;")
    for name in ("flink", "chunjun"):
        run = tail(log, name, status=FAILED)
        assert "d.t was truncated" in run.err
        assert "logged as text" in run.error
    assert "d.t was truncated" in tail(log, "canal", "ddl=false").err

    # Readers of Canal's messages pass over a QUERY that is not DDL.
    log = log_of(table + "SET binlog_format = 'STATEMENT'; DELETE FROM t; REPLACE t SET id = 1;")
    kinds = [(line["type"], line["isDdl"]) for line in tail(log, "canal").lines[-2:]]
    assert kinds == [("DELETE", False), ("QUERY", True)]

    assert (
        "--define" in tail(log_of("INSERT INTO d.t (id) VALUES (2);"), "canal", status=FAILED).err
    )


@pytest.mark.parametrize(
    ("name", "setting", "said"),
    [
        ("debezium", "decimal.handling.mode=exact", "is not one of precise|string|double"),
        ("debezium", "column.mask.with.3.chars=a", "column.mask.with.3.chars"),
        ("debezium", "table.include.list=(", "no regular expression"),
        ("canal", "partitions=key", "its options are"),
        ("flink", "schemas.enable=true", "has no option schemas.enable"),
        ("json", "a=b", "has no options"),
        ("maxwell", "output_ddl", "is not KEY=VALUE"),
    ],
)
def test_a_wrong_option_is_named(tail, name, setting, said):
    assert said in tail("/dev/null", name, setting, status=USAGE).err


def test_flinks_tables_have_types_that_hold_the_values(dbweir, tmp_path):
    dump = tmp_path / "dump.sql"
    dump.write_text(
        "CREATE DATABASE d; USE d; CREATE TABLE `a``b` (id BIGINT UNSIGNED, n INT UNSIGNED,"
        " wide DECIMAL(50,2), at TIMESTAMP(3) NULL, t TIME, b BLOB, PRIMARY KEY (id, n));"
    )
    run = dbweir("schema", dump, "--to", "flink", "--format-option", "topic.prefix=wh")
    assert (
        "CREATE TABLE `d`.`a``b` (\n  `id` DECIMAL(20, 0),\n  `n` BIGINT,\n  `wide` STRING,\n"
        "  `at` TIMESTAMP_LTZ(3),\n  `t` STRING,\n  `b` BYTES,\n"
        "  PRIMARY KEY (`id`, `n`) NOT ENFORCED\n) WITH (\n  'connector' = 'kafka',\n"
        "  'topic' = 'wh.d.a_b',"
    ) in run.out
    assert "at most 38 digits" in run.err


def test_a_job_stops_at_statements_or_passes_them_as_asked(dbweir, mysql, tmp_path):
    mysql.script("CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY);")
    start, out = mysql.position(), tmp_path / "out"
    mysql.script(
        "USE d; INSERT t VALUES (1); TRUNCATE t; INSERT t VALUES (2);"
        "SET binlog_format = 'STATEMENT'; DELETE FROM t; SET binlog_format = 'ROW';"
        "INSERT t VALUES (3); DROP DATABASE d;"
    )
    job = ("sync", mysql.url(), f"file:{out}", "--from", start, *UNTIL_CAUGHT_UP)
    job += ("--format", "maxwell", "--format-option", "output_ddl=true")

    def written():
        lines = [
            json.loads(line) for path in files_in(out) for line in path.read_text().split("\n")[:-1]
        ]
        return [line["data"]["id"] if "data" in line else line["type"] for line in lines]

    assert "TRUNCATE t" in dbweir(*job, "--on-ddl", "truncate=stop", status=FAILED).error
    assert written() == [1]
    assert "--on-ddl dml=skip" in dbweir(*job, status=FAILED).err
    assert "do not learn of it: DELETE FROM t" in dbweir(*job, "--on-ddl", "dml=skip").err
    assert written() == [1, 2, 3, "database-drop"]
