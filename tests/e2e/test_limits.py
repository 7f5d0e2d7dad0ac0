"""Past a limit comes a refusal that names it, in little memory and CPU time. Model-written."""

import gzip
import json
import resource
import struct
import zlib

import pytest

import binlog_service as binlog
import logproxy
from harness import BINARY, FAILED, UNTIL_CAUGHT_UP, USAGE
from oracle import dumps

MIB, GIB = 1 << 20, 1 << 30
MOST_COLUMNS, MOST_NESTING = 5120, 256
PAYLOAD, PACKED_QUERY, JSON_TYPE = 40, 165, 245
DEEP = "(" * 100_000 + "1" + ")" * 100_000
WIDE = ", ".join(f"c{at} INT" for at in range(MOST_COLUMNS + 1))
WIDE_NAMES = [f"c{at}" for at in range(MOST_COLUMNS + 1)]


@pytest.fixture
def refusal(dbweir):
    """Runs under the caps, and gives the error. A sanitizer must keep the cap on memory itself."""
    is_sanitized = b"libasan" in (program := BINARY.read_bytes()) or b"__asan_init" in program

    def run(*arguments, memory_mib=256, cpu_s=20, status=(USAGE, FAILED)):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
            if not is_sanitized:
                resource.setrlimit(resource.RLIMIT_DATA, (memory_mib * MIB,) * 2)

        caps = f"max_allocation_size_mb={memory_mib}:hard_rss_limit_mb={2 * memory_mib}"
        env = {"ASAN_OPTIONS": f"exitcode=99:quarantine_size_mb=16:{caps}"}
        return dbweir(*arguments, status=status, env=env, preexec_fn=cap).error

    return run


def swelling(head, filler, size, claimed=None):
    """A zstd frame of `head` and then `size` times one byte, at four bytes for each 128 KiB."""
    step = 128 * 1024
    start = b"\0\x38" if claimed is None else b"\xc0\x38" + struct.pack("<Q", claimed)
    raw = (len(head) << 3).to_bytes(3, "little") + head
    run = (step << 3 | 2).to_bytes(3, "little") + filler
    return b"\x28\xb5\x2f\xfd" + start + raw + run * (size // step) + b"\1\0\0"


def log_of(*events, sql="BEGIN"):
    log = binlog.Binlog()
    log._add(*log._open(sql), *events)
    return bytes(log)


def event_head(size):
    return struct.pack("<IBIIIH", 0, binlog.QUERY, 1, size, 0, 0)


def long_number(number):
    return b"\xfe" + struct.pack("<Q", number)


def swelling_transaction():
    packed = swelling(event_head(GIB + 1), b"\0", 2 * GIB)
    return log_of((PAYLOAD, b"\2\1\0\1\x09" + long_number(len(packed)) + b"\0" + packed))


def swelling_statement():
    log = binlog.Binlog()
    gtid, (_, query) = log._open("")
    log._add(
        gtid, (PACKED_QUERY, query + b"\x84" + struct.pack(">I", GIB + 1) + zlib.compress(b""))
    )
    return bytes(log)


def one_table(types, layout, row):
    start, bits = struct.pack("<IHH", 1, 0, 1), (len(types) + 7) // 8
    count = b"\xfc" + struct.pack("<H", len(types))
    described = b"\3app\0\1t\0" + count + types + binlog.counted(layout) + bytes(bits)
    written = b"\2\0" + count + b"\xff" * bits + bytes(bits) + row
    return log_of(
        (binlog.TABLE_MAP, start + described),
        (binlog.WRITE, start + written),
        (binlog.XID, bytes(8)),
    )


def deep_document():
    array = struct.pack("<2H", 0, 4)
    for _ in range(MOST_NESTING + 1):
        array = struct.pack("<2HBH", 1, 7 + len(array), 2, 7) + array
    return one_table(bytes([JSON_TYPE]), b"\4", struct.pack("<IB", 1 + len(array), 2) + array)


def wide_record():
    columns = [(name, 3, "binary") for name in WIDE_NAMES]
    row = {"columns": columns, "key": "c0", "new": [1] * len(columns)}
    return b"".join(logproxy.transaction("t", 1, 1, (logproxy.INSERT, row)))


def dump_of(tables, *lines):
    return "".join(json.dumps(line) + "\n" for line in ({"logminer": 1, "tables": tables}, *lines))


def wide_dump():
    table = dumps.table(**dict.fromkeys(WIDE_NAMES, "NUMBER"))
    return dump_of({"SHOP.T": table})


RECORD_HEAD = struct.pack("<2HI", 3, 1, GIB + 1)
LOGS = {
    "event": (lambda: bytes(binlog.Binlog()) + event_head(GIB + 1), "1 GiB"),
    "event in zstd": (
        lambda: swelling(bytes(binlog.Binlog()) + event_head(GIB + 1), b"\0", 2 * GIB),
        "1 GiB",
    ),
    "event in a compressed transaction": (swelling_transaction, "1 GiB"),
    "event that MariaDB compressed": (swelling_statement, "1 GiB"),
    "compressed column": (
        lambda: one_table(b"\x8c", b"\4", struct.pack("<IB", 6, 0x84) + b"\x40\0\0\1\0"),
        "1 GiB",
    ),
    "columns in a binlog": (lambda: one_table(b"\1" * len(WIDE_NAMES), b"", b""), "5120"),
    "JSON in a binlog": (deep_document, "256"),
    "record in gzip": (lambda: gzip.compress(logproxy.heartbeat(1)[0] + RECORD_HEAD), "1 GiB"),
    "columns in a record": (wide_record, "5120"),
    "columns in a dump": (wide_dump, "5120"),
    "JSON in a dump": (lambda: dump_of({}) + '{"scn":' + "[" * 100_000 + "\n", "256"),
}


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("what", LOGS)
def test_in_a_log(refusal, tmp_path, what):
    make, limit = LOGS[what]
    error = refusal("tail", written(tmp_path / "input.000001", make()))
    assert limit in error.replace(str(tmp_path), "")


@pytest.mark.peers
def test_a_line_of_a_dump_that_never_ends(refusal, tmp_path):
    path = written(tmp_path / "dump", swelling(dump_of({}).encode(), b" ", 64 * GIB))
    assert "1 GiB" in refusal("tail", path, memory_mib=1700, cpu_s=120)


SCHEMAS = {
    "columns": (lambda: f"CREATE TABLE t ({WIDE});", "5120"),
    "nesting": (lambda: f"CREATE TABLE t (a INT CHECK {DEEP});", "256"),
    "length": (lambda: swelling(b"CREATE TABLE t (a INT) COMMENT '", b"x", 64 * GIB), "64 MiB"),
}


@pytest.mark.parametrize("what", SCHEMAS)
def test_in_a_schema(refusal, tmp_path, what):
    make, limit = SCHEMAS[what]
    error = refusal("schema", written(tmp_path / "app.sql", make()), "--to", "postgres")
    assert limit in error.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        (lambda: f"CREATE TABLE t ({WIDE})", "5120 columns"),
        (lambda: f"CREATE TABLE t (a INT CHECK {DEEP})", "256 levels"),
        (lambda: "CREATE TABLE t (a INT)" + " " * 64 * MIB, "64 MiB"),
    ],
    ids=["columns", "nesting", "length"],
)
def test_in_logged_ddl(refusal, tmp_path, sql, limit):
    path = written(tmp_path / "input.000001", log_of(sql=sql()))
    assert limit in refusal("tail", path, "--format", "sql", memory_mib=600)


JOBS = {
    "length": (lambda: "source: a\n#" + "x" * 4 * MIB, "4 MiB"),
    "length in zstd": (lambda: swelling(b"source: a\n#", b"x", 64 * GIB), "4 MiB"),
    "nesting of JSON": (lambda: '{"source":' + "[" * MIB, "256"),
    "nesting of YAML": (lambda: "source: " + "[" * MIB, "256"),
    "nesting of a list": (lambda: "x-a:\n" + "- " * MIB, "256"),
}


@pytest.mark.parametrize("what", JOBS)
def test_in_a_job_file(refusal, tmp_path, what):
    make, limit = JOBS[what]
    path = written(tmp_path / ("job.json" if "JSON" in what else "job.yaml"), make())
    assert limit in refusal("run", path).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    "condition",
    ["(" * 50_000 + "1" + ")" * 50_000, "NOT " * 25_000 + "1", "- " * 50_000 + "1"],
    ids=["brackets", "NOT", "signs"],
)
def test_in_a_condition(refusal, tmp_path, condition):
    path = written(tmp_path / "input.000001", one_table(b"\1", b"", b"\1"))
    assert "256" in refusal("tail", path, "--where", f"app.t:{condition}").replace(str(path), "")


@pytest.mark.parametrize(
    "sent",
    [
        struct.pack(">HBI", 2, logproxy.DATA, 2 * GIB),
        logproxy.frame(logproxy.DATA, {1: 1, 2: 2 * GIB - 1, 3: 1, 4: 1, 100: b"\0"}),
    ],
    ids=["frame", "compressed batch"],
)
def test_from_a_logproxy(refusal, sent):
    with logproxy.ScriptedServer([logproxy.WELCOME, sent]) as server:
        assert "1 GiB" in refusal("tail", logproxy.url(server.port), "--retry-for", 0)


def test_in_a_store_whose_checksums_are_right(dbweir, refusal, tmp_path):
    records = logproxy.transaction("t", 1, 1, (logproxy.INSERT, {"new": [1, "a"]}))
    store = tmp_path / "store"
    dbweir("sync", written(tmp_path / "records", b"".join(records)), f"store:{store}")
    (segment,) = store.glob("*.seg")
    sound = segment.read_bytes()
    for claimed, said in ((7 * GIB, "impossible length"), (9 * GIB, "8 GiB")):
        body = swelling(b"", b"", 0, claimed)
        head = struct.pack("<BBII", 1, 1, 0, zlib.crc32(body)) + len(body).to_bytes(5, "little")
        head += claimed.to_bytes(5, "little") + bytes(8)
        frame = struct.pack("<I", zlib.crc32(struct.pack("<2Q", 1, 16) + head)) + head + body
        segment.write_bytes(sound[:16] + frame + sound[16 + len(frame) :])
        assert said in refusal("tail", f"store:{store}", "--from", "earliest", *UNTIL_CAUGHT_UP)


def wide_message():
    row = {"database": "app", "table": "t", "type": "INSERT", "isDdl": False, "es": 1, "id": 1}
    columns = {"mysqlType": dict.fromkeys(WIDE_NAMES, "int"), "pkNames": ["c0"]}
    return json.dumps(row | columns | {"data": [dict.fromkeys(WIDE_NAMES, "1")]})


@pytest.mark.parametrize(
    ("make", "limit"),
    [(wide_message, "5120"), (lambda: '{"data":' + "[" * 100_000, "256")],
    ids=["columns", "nesting"],
)
def test_from_kafka(refusal, kafka, prefix, make, limit):
    kafka.create(prefix)
    kafka.write(prefix, [(b"", make().encode())])
    error = refusal("tail", kafka.url(prefix), "--from", "earliest")
    assert limit in error.partition("offset 0")[2]
