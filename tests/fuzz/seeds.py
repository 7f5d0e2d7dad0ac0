"""First inputs for each fuzz target, from the repository's test data. fuzz.h gives their form."""

import ast
import itertools
import json
import random
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import view_queries
from condition_generator import DECIMALS, MOMENTS, TIMES, WIDE_WORDS, ConditionGenerator
from ddl_generator import NO_TABLE, Generator
from testbed import ROOT, Kind

# The choices of which one is taken for each seed, and its pieces.
Seeds = Iterator[tuple[range, list[bytes]]]

SEPARATOR = b"\n--8<--\n"
DBWEIR = ROOT / "build/fuzz/dbweir"
ANY = range(256)
BINLOGS = sorted(ROOT.glob("tests/**/*.binlog"))
C_STRING = r'"(?:[^"\\\n]|\\.)*"'


def files(*patterns):
    return [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def strings(*patterns):
    """The string constants of C and Python files, and the code that Markdown shows."""
    found = []
    for path in files(*patterns):
        text = path.read_text()
        if path.suffix == ".py":
            nodes = ast.walk(ast.parse(text))
            values = [node.value for node in nodes if isinstance(node, ast.Constant)]
            found += [each.encode(errors="replace") for each in values if isinstance(each, str)]
        elif path.suffix == ".md":
            found += [
                each.encode() for each in re.findall(r"^```\w+\n(.*?)^```", text, re.M | re.S)
            ]
            found += [each.encode() for each in re.findall(r"`([^`\n]+)`", text)]
        else:
            code = re.sub(r"^#include.*|'(?:[^'\\]|\\.)'", "", text, flags=re.M)
            for run in re.findall(rf"(?:{C_STRING}\s*)+", code):
                raw = "".join(part[1:-1] for part in re.findall(C_STRING, run)).encode()
                found.append(raw.decode("unicode_escape").encode("latin1", "replace"))
    return list(dict.fromkeys(found))


def matching(pattern, texts):
    return [text for text in texts if re.search(pattern, text, re.I | re.S)]


def dbweir(*arguments):
    """The logs end with a statement that stops it; all before that is written."""
    return subprocess.run([DBWEIR, *arguments], capture_output=True, check=False).stdout


def split(data, size_of):
    while data:
        size = size_of(data)
        yield data[:size]
        data = data[size:]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def binlog() -> Seeds:
    gtid_types = (33, 34, 42, 162)
    for path in BINLOGS:
        first, *events = split(path.read_bytes()[4:], lambda at: struct.unpack_from("<I", at, 9)[0])
        groups = [[first[:-4]]]
        for event in events:
            groups += [[]] * (event[4] in gtid_types)
            groups[-1] = [*groups[-1], event]
        tables = [event for group in groups for event in group if b"CREATE" in b"".join(group)]
        for choice in range(22):
            yield range(choice, choice + 1), [first[:-4], *events]
        for group, after in itertools.pairwise([*groups[1:], []]):
            yield range(1), groups[0] + group
            yield range(20, 22), groups[0] + group
            yield ANY, groups[0] + tables + group + after


def json_values() -> Seeds:
    texts = strings("tests/unit/mysql/value/test_json.c")
    packed = [bytes.fromhex(each.decode()) for each in matching(rb"^([0-9a-f]{2}){8,}$", texts)]
    for first, last in itertools.product(packed, repeat=2):
        yield from ((range(way, way + 1), [first, last]) for way in range(3))
    for text in texts:
        yield range(3), [text]
        yield range(3, 4), [text]
    for text, types in itertools.product(matching(rb"^[{[]", texts), matching(rb"^\d+,", texts)):
        yield range(3, 4), [text, types]


def ddl() -> Seeds:
    mysql, mariadb, oracle = (range(first, 256, 6) for first in (0, 1, 5))
    verbs = rb"^\s*(CREATE|ALTER|DROP|RENAME|TRUNCATE|COMMENT|INSERT|UPDATE|DELETE|SET|/\*) ?"
    table = b"CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(9), c DATE, KEY k (a))"
    for text in matching(verbs, strings("tests/unit/mysql/ddl/*.c", "tests/e2e/test_*.py")):
        yield ANY, [table, text] if text.lstrip().startswith(b"ALTER") else [text]
    for path in files("tests/e2e/scenarios/*.sql", "tests/e2e/schemas/*.sql", "examples/*.sql"):
        yield from ((choices, path.read_bytes().split(b";\n")) for choices in (mysql, mariadb))
    depot = matching(
        rb"TABLE (part|supplier) ",
        files("tests/e2e/schemas/depot.sql")[0].read_bytes().split(b";\n"),
    )
    for query in (*view_queries.QUERIES, *view_queries.MODERN_QUERIES):
        view = f"CREATE VIEW v AS {query}".encode()
        yield range(54, 55), [*depot, view]  # To PostgreSQL.
        yield range(6, 256, 12), [*depot, view]
    types = {"id": "int", "a": "int", "b": "varchar", "c": "date"}
    for kind, choices in ((Kind("8.4"), mysql), (Kind("mariadb"), mariadb)):
        generator = Generator(random.Random(1), kind, folds_names=False)
        for _ in range(150):
            first = generator.statement("ddl_a", (), {})
            yield choices, [first.encode()]
            known = NO_TABLE | {
                "columns": {name: {"type": sort, "labels": []} for name, sort in types.items()}
            }
            more = [generator.statement("d", (), {("d", "t"): known}).encode() for _ in range(2)]
            yield choices, [table, *more]
    for name, choices in (("mysql", mysql), ("mysql", mariadb), ("oracle", oracle)):
        first, second, *rest = (ROOT / f"tests/fuzz/ddl/{name}.sql").read_bytes().split(b";\n")
        yield from ((choices, [first, second, each]) for each in rest * 3)
        yield choices, [first, second, *rest]
    of_oracle = strings(
        "tests/e2e/test_oracle.py",
        "tests/e2e/test_logminer_dumps.py",
        "tests/e2e/oracle/*.py",
        "docs/oracle.md",
    )
    item = b"CREATE TABLE item (id NUMBER(10) PRIMARY KEY, name VARCHAR2(9) DEFAULT 'a', at DATE)"
    for text in matching(verbs, of_oracle):
        yield from ((oracle, [item, text]) for _ in range(3))


def redo() -> Seeds:
    def line(value):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()

    cases = [
        json.loads(each)
        for each in (ROOT / "tests/logminer/statements.jsonl").read_bytes().splitlines()
    ]
    for case in cases:
        key = [column["name"] for column in case["columns"][:1]]
        header = line(
            {"logminer": 1, "tables": {"SHOP.T": {"key": key, "columns": case["columns"]}}}
        )
        alike = [each for each in cases if each["columns"] == case["columns"]]
        rows = [
            bytes([each["operation_code"] | each["rollback"] << 7])
            + each["sql_redo"]
            .replace(f'"{case["owner"]}"."{case["table"]}"', '"SHOP"."T"')
            .encode()
            for each in alike[: alike.index(case) + 1]
        ]
        yield range(1), [header, rows[-1]]
        yield ANY, [header, *rows[-3:]]
    for path in files("tests/logminer/streams/*.json"):
        case = json.loads(path.read_text())
        lines = [{"logminer": 1, "tables": case["tables"]}]
        for step in case["steps"]:
            lines += [step] if "restart" in step else [*step["rows"], {"end_scn": step["end_scn"]}]
        yield ANY, [line(each) for each in lines]


def written_records(path):
    data = dbweir("tail", path, "--format", "oblogmsg")
    return list(split(data, lambda at: 8 + struct.unpack_from("<I", at, 4)[0]))


def oblogmsg() -> Seeds:
    begin, commit = (
        files(f"tests/logmsg/records/{name}.bin")[0].read_bytes() for name in ("begin", "commit")
    )
    for path in files("tests/logmsg/records/**/*.bin"):
        yield range(1), [path.read_bytes()]
        yield ANY, [begin, path.read_bytes(), commit]
    for path in BINLOGS:
        records = written_records(path)
        yield from ((ANY, records[:count]) for count in range(1, len(records) + 1))


def logproxy() -> Seeds:
    def field(number, value):
        return varint(number << 3 | 2) + varint(len(value)) + value

    def counted(value):
        return struct.pack(">I", len(value)) + value

    record = (ROOT / "tests/logmsg/records/insert_basic.bin").read_bytes()
    more, last = divmod(len(record) - 15, 255)
    as_lz4 = b"\xf0" + b"\xff" * more + bytes([last]) + record
    for kind, payload in (
        (2, field(2, b"127.0.0.1") + varint(1000 << 3) + varint(10**15)),
        (255, b"\x08\x01" + field(2, b"refused")),
        (6, field(100, record)),
        (6, b"\x08\x01\x10" + varint(len(record)) + field(100, as_lz4)),
    ):
        yield range(1), [bytes([0, 2, kind]) + counted(payload)]
    wish = (
        b"cluster_user=app@tenant#c cluster_password=2A tb_white_list=t.shop.*|*.a?.[b-c]* "
        b"tb_black_list=| first_start_timestamp=1 first_start_timestamp_us=0 timezone=+08:00"
    )
    request = field(3, b"client") + field(6, wish)
    yield range(1, 2), [wish]
    for body in (
        b"\0\2\1" + counted(request),
        b"\0\1" + counted(field(100, request)),
        b"\0\0\0\0\0\1\0" + b"".join(map(counted, (b"::1", b"client", b"1.0", wish))),
    ):
        yield range(2, 3), [b"xi53g]q" + body]


def frames(path, flag=0):
    def checkpoint_end(at):
        return 32 + max(struct.unpack_from("<I", at, 6)[0] - 1, 0)

    data = path.read_bytes()[16:]
    for frame in split(data, lambda at: checkpoint_end(at) + int.from_bytes(at[14:19], "little")):
        body = frame[checkpoint_end(frame) :]
        if frame[5]:
            body = subprocess.run(
                ["zstd", "-d"], input=body, capture_output=True, check=True
            ).stdout
        if frame[4] == 1:  # The label, with the birth that the target gives every store.
            body = bytes(8) + body[8:]
        yield bytes([frame[4] | flag]) + frame[32 : checkpoint_end(frame)] + b"\0" + body


def store() -> Seeds:
    with tempfile.TemporaryDirectory() as folder:
        for path in BINLOGS:
            dbweir("sync", path, f"store:{folder}/{path.stem}", "--state", f"{folder}/{path.name}")
        for path in (*files("tests/formats/1/store/*.seg"), *sorted(Path(folder).glob("*/*.seg"))):
            index = path.with_suffix(".idx")
            pieces, marks = list(frames(path)), list(frames(index, 128)) if index.exists() else []
            yield from ((ANY, pieces[:count] + marks) for count in range(2, len(pieces) + 1))
            yield from ((range(way, 80, 20), pieces + marks) for way in range(20))


def own_messages(data):
    while data:
        head = next(at for at, byte in enumerate(data, 1) if byte < 128)
        size = sum((byte & 127) << 7 * at for at, byte in enumerate(data[:head]))
        yield data[head : head + size]
        data = data[head + size :]


def message() -> Seeds:
    for path in BINLOGS:
        ours = list(own_messages(dbweir("tail", path, "--format", "dbweir")))
        for at, each in enumerate(ours):
            definitions = [earlier for earlier in ours[:at] if earlier[2:3] == b"D"]
            yield from ((ANY, [*definitions, each]) for _ in range(3))
        lines = [json.loads(line) for line in dbweir("tail", path).splitlines()]
        tables = matching(rb"^CREATE TABLE", [line.get("sql", "").encode() for line in lines])
        plain = ("--format-option", "value.converter.schemas.enable=false")
        for options in (
            ("debezium",),
            ("debezium", *plain),
            ("canal",),
            ("oms-canal",),
            ("oms-debezium",),
        ):
            for line in dbweir("tail", path, "--format", *options).splitlines():
                yield ANY, [line]
                yield ANY, [b";".join(tables), b'{"id":1}\t' + line, b'{"id":1}\t']


def url() -> Seeds:
    texts = strings(
        "tests/unit/job/*.c",
        "tests/unit/model/test_selection.c",
        "tests/unit/mysql/binlog/*.c",
        "docs/*.md",
        "tests/e2e/test_cli.py",
    )
    short = [text for text in texts if len(text) < 300]
    yield from ((range(2), [text]) for text in matching(rb"^[a-z+]+://", short))
    yield from ((range(2, 3), [text, b"orders"]) for text in matching(rb"^\S*[*`]\S*$", short))
    places = [*matching(rb"^\S*(:\d|\d-\d|^gtid|^time)", short), b"record:7:1:2:3:4,ab"]
    for text in places:
        yield from ((range(way, way + 1), [text]) for way in range(3, 7))
    for path in (*BINLOGS, *files("tests/logmsg/records/insert_basic.bin")):
        for line in dbweir("tail", path).splitlines():
            yield range(3, 7), [json.loads(line)["pos"].encode()]
    for way, text in (
        (4, b"redo:9:7:f1:t2:u:m3:1=2.3.4.5.6@7.8.9"),
        (5, b"ob:1700~5,3.00000000000a/00000000000b$"),
    ):
        yield range(way, way + 1), [text]


def job() -> Seeds:
    texts = strings(
        "tests/e2e/test_job_files.py",
        "tests/e2e/test_takeover.py",
        "tests/e2e/test_chunjun.py",
        "docs/*.md",
    )
    ends = b"source: mysql://u:p@127.0.0.1/shop\ntarget: postgres://u@127.0.0.1/dw\n"
    for text in matching(rb"^\s*([\w.-]+ ?[:=].*\n|[\w-]+: |\{\s*\"|CREATE TABLE.*WITH)", texts):
        yield range(1), [text]
        yield range(1), [ends + text]
    yield from ((range(1), [path.read_bytes()]) for path in files("tests/fuzz/jobs/*"))
    for command, target in (
        ("sync", "mysql://h/d"),
        ("sync", "kafka://h/p"),
        ("sync", "file:out"),
        ("migrate", "postgres://h/d"),
        ("verify", "mysql://h/d"),
    ):
        head = f"command: {command}\nsource: mysql://s/shop\ntarget: {target}\n".encode()
        for name, value in re.findall(
            rb"^  +--([\w-]+)(?: ([^\s|]+))?", dbweir(command, "--help"), re.M
        ):
            examples = {b"": b"true", b"N": b"4", b"SIZE": b"64M"}
            yield range(1), [head + name + b": '" + examples.get(value, value) + b"'\n"]


def filter_rules() -> Seeds:
    chance, generator = random.Random(1), ConditionGenerator(Kind("8.4"), 1)

    def values():
        sorts = (WIDE_WORDS, DECIMALS, MOMENTS, TIMES, ["7", "-1", "2024", "2024-02-29", "ab"])
        return [chance.choice(sort).encode() for sort in sorts]

    for count in range(400):
        yield range(8, 16), [generator.condition(count % 4).encode(), *values()]
    rules = ("insert,update", "id,ch,d*", "t:d*", "ch=name", "ch=last:2", "ch,i", "at=meta:ts")
    for way, rule in enumerate(rules, 1):
        yield range(way, way + 1), [rule.encode(), *values()]
    for text in matching(
        rb"^[\w:*.]+=\S+$", strings("docs/transforms.md", "tests/e2e/test_transforms.py")
    ):
        yield from (
            (range(way, way + 1), [re.sub(rb"^[^=]*", b"ch", text), *values()]) for way in (5, 7)
        )


def takeover() -> Seeds:
    server = {"server": "shop"}
    statements = ("CREATE DATABASE d", "CREATE TABLE t (id INT KEY)", "ALTER TABLE t ADD n TEXT")
    for gtids in ("", "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-", "0-1-"):
        places = [
            {"file": f"binlog.00000{n}", "pos": 200 * n, "gtids": gtids and f"{gtids}{n}"}
            for n in (1, 2, 3)
        ]
        history = "\n".join(
            json.dumps({"source": server, "position": place, "databaseName": "d", "ddl": sql})
            for place, sql in zip(places, statements, strict=True)
        )
        for offset in (places[1] | {"event": 2, "row": 1}, places[0] | {"snapshot": True}):
            answer = {"offsets": [{"partition": server, "offset": offset}]}
            for text in (json.dumps(answer), f"{json.dumps(server)}\t{json.dumps(offset)}\n"):
                yield ANY, [text.encode(), history.encode()]


# Each target's seeds, and the sources whose strings make its dictionary.
TARGETS = {
    "binlog": (
        binlog,
        ["mysql/binlog/query.c", "mysql/ddl/parse/type.c", "mysql/ddl/parse/statement.c"],
    ),
    "json": (json_values, ["mysql/value/json_*.c"]),
    "ddl": (
        ddl,
        [
            "mysql/ddl/**/*.c",
            "mysql/schema/read*.c",
            "mysql/dialect/adapt*.c",
            "oracle/ddl/*.c",
            "oracle/value/types.c",
            "sql/*.c",
            "postgres/ddl/translate*.c",
        ],
    ),
    "redo": (redo, ["oracle/redo/*.c", "oracle/value/*.c", "oracle/capture/dump_read.c"]),
    "oblogmsg": (oblogmsg, ["oceanbase/records/*.c"]),
    "logproxy": (logproxy, ["oceanbase/server/wish.c"]),
    "store": (store, ["base/charset*.c"]),
    "message": (message, ["kafka/foreign/*.c", "mysql/ddl/parse/type.c"]),
    "url": (
        url,
        [
            "job/url.c",
            "job/registry.c",
            "*/driver.c",
            "oracle/server/settings.c",
            "mysql/*/place.c",
            "mysql/capture/bound.c",
            "oracle/redo/position.c",
            "oceanbase/proxy/moment.c",
        ],
    ),
    "job": (job, ["job/**/*.c", "format/debezium/settings.c", "format/debezium/transforms.c"]),
    "filter": (filter_rules, ["sql/query*.c", "transform/condition/*.c", "transform/rule*.c"]),
    "takeover": (takeover, ["mysql/takeover/*.c"]),
}


def write(target, folder):
    """Fills `folder` with seeds/ and dictionary."""
    make, sources = TARGETS[target]
    chance = random.Random(1)
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for number, (choices, pieces) in enumerate(make()):
        data = bytes([chance.choice(choices)]) + SEPARATOR.join(pieces)
        (folder / "seeds" / str(number)).write_bytes(data)
    texts = strings(*(f"src/{pattern}" for pattern in sources))
    words = {word for text in texts for word in text.split(b"|") if 1 < len(word) < 48}
    # Messages are no use: they have a format, or several words in lower case.
    words = {word for word in words if not re.search(rb"%|[a-z] \S+ ", word)} | {SEPARATOR}
    words |= {b" " + word + b" " for word in words if word.isupper()}
    lines = ('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(words))
    (folder / "dictionary").write_text("".join(lines))
