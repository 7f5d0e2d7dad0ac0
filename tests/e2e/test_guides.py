"""Follows each guide in docs/guides block by block, with test servers for its made-up hosts."""

import contextlib
import http.server
import json
import os
import re
import shlex
import signal
import threading

import pytest

import judge
import judge_postgres
from connectors import one_kind
from harness import BINARY, CAUGHT_UP, FOLLOWING, NO, SEED, only_if
from oracle.database import Database
from oracle.judge import assert_equal
from oracle.server import DRIVER, PASSWORD, Oracle
from oracle.workload import Workload
from test_converted_jobs import assert_same_rows
from testbed import ROOT, Postgres
from testbed.shop import ShopWriter, load_shop

GUIDES = ROOT / "docs/guides"
UNASKED = {"--source-admin root": "--source-admin root --yes --time-limit 120", "root-secret": ""}


class Guide:
    """Hands out a page's fenced blocks in order. Each call names a text that the next one has."""

    def __init__(self, name, dbweir, replacements):
        self.folder = dbweir.home
        self._dbweir, self._exports = dbweir, ""
        self._blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (GUIDES / name).read_text())
        self.replacements = replacements

    def __enter__(self):
        return self

    def __exit__(self, failure, *rest):
        assert failure or not self._blocks, f"not followed: {self._blocks}"

    def _take(self, expected, *languages):
        language, text = self._blocks.pop(0)
        assert language in languages and expected in text, text
        for old, new in self.replacements.items():
            text = text.replace(old, str(new))
        return text

    def save(self, name):
        (self.folder / name).write_text(self._take(name, "yaml", "c"))

    def sql(self, expected, *servers):
        """Runs as the administrator, and gives the rows of the last statement."""
        statements = self._take(expected, "sql").split(";\n")[:-1]
        rows = []
        for server in servers:
            run = server.as_superuser if isinstance(server, Postgres) else server.query
            rows += [run(statement) for statement in statements][-1]
        return rows

    def start(self, expected):
        """The block's last command takes the shell's place, and so gets the signals."""
        *first, last = self._take(expected, "sh").replace("\\\n", "").splitlines()
        lines = [*first, last if last.startswith("export ") else f"exec {last}"]
        self._script = "\n".join(["cd", self._exports, *lines])
        self._exports += "".join(f"{line}\n" for line in lines if line.startswith("export "))
        return self.again()

    def again(self):
        env = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
        return self._dbweir.start("-ec", self._script, program="bash", env=env)

    def run(self, expected, status=0):
        return self.start(expected).wait(status)


def address(server):
    return f"127.0.0.1:{server.port}"


def oceanbase_address(server):
    return f"/?socket={server.folder / 'socket'}"


@pytest.fixture
def shop(kind, new_server):
    """A server of the test's own, since the guides add accounts and change settings."""
    server = new_server(kind)
    load_shop(server, 100)
    return server


@pytest.fixture
def new_oceanbase(oceanbase):
    yield oceanbase
    oceanbase.query("DROP USER IF EXISTS mover")


def wait_equal(job, judgement, *sides):
    """While a job lags, verify may be undecided about rows that cascades have changed."""

    def holds():
        with contextlib.suppress(AssertionError):
            judgement(*sides)
            return True

    job.until(holds, "the target to be equal")


def switch_over(guide, job, shop):
    assert "rehearsed:" in guide.run("--rehearse").out
    shop.query("INSERT INTO shop.orders (customer_id) VALUES (1)")
    assert "switched:" in guide.run("cutover").out
    job.wait()
    assert shop.value("SELECT @@read_only") in (1, "ON")


def test_every_guide_is_followed_here():
    text = (ROOT / "tests/e2e/test_guides.py").read_text()
    assert {page.name for page in GUIDES.iterdir()} == set(re.findall(r'Guide\("(.*?)"', text))


@one_kind
def test_mysql_to_postgresql(dbweir, shop):
    shop.script("SET sql_mode = ''; UPDATE shop.customers SET joined = 0 WHERE id = 7")
    with Postgres() as postgres:
        hosts = {"old-db": address(shop), "new-db": address(postgres)}
        # The judge reads the test bed's own database.
        postgres.as_superuser("DROP DATABASE target")
        postgres.as_superuser("ALTER ROLE owner SUPERUSER")
        with Guide("mysql-to-postgresql.md", dbweir, hosts | UNASKED | {"main": "target"}) as guide:
            guide.sql("On old-db", shop)
            guide.sql("On new-db", postgres)
            guide.save("shop.yaml")
            assert "zero-date=null" in guide.run("check", status=NO).out
            guide.run("lossy")
            guide.run("dbweir schema")
            assert "CREATE TABLE" in (guide.folder / "shop.sql").read_text()
            with ShopWriter(shop) as writer:
                job = guide.start("dbweir run shop.yaml\n").says(CAUGHT_UP)
                writer.wait_for(20)
            wait_equal(job, judge_postgres.assert_same, shop, postgres, "shop")
            assert "shop: " in guide.run("verify").out
            switch_over(guide, job, shop)
        judge_postgres.assert_same(shop, postgres, "shop")


@pytest.mark.peers
@one_kind
def test_mysql_to_oceanbase(dbweir, shop, new_oceanbase):
    hosts = {"old-db": address(shop), "new-db:2881?tenant=t1": oceanbase_address(new_oceanbase)}
    with Guide("mysql-to-oceanbase.md", dbweir, hosts | UNASKED) as guide:
        guide.sql("On old-db", shop)
        guide.sql("On new-db", new_oceanbase)
        guide.run("check")
        with ShopWriter(shop) as writer:
            job = guide.start("migrate").says(CAUGHT_UP)
            writer.wait_for(20)
        wait_equal(job, assert_same_rows, shop, new_oceanbase, "shop")
        guide.run("verify")
        switch_over(guide, job, shop)
    assert_same_rows(shop, new_oceanbase, "shop")


@pytest.mark.parametrize("name", ["postgres", pytest.param("oceanbase", marks=pytest.mark.peers)])
def test_oracle(dbweir, request, name):
    target = request.getfixturevalue(name)
    with Oracle(Database()) as oracle:
        workload = Workload(oracle, SEED, rows=10)
        replacements = {
            "old-db:1521": address(oracle),
            "postgres://mover@new-db/main": target.url(),
            "/opt/oracle/instantclient/libsqora.so": DRIVER,
            "source-secret": shlex.quote(PASSWORD),
            "target-secret": "",
            "--fence manual": "--fence manual --yes",
        }
        with Guide("oracle.md", dbweir, replacements) as guide:
            guide.save("shop.yaml")
            guide.run("check")
            job = guide.start("dbweir run shop.yaml\n").says(CAUGHT_UP)
            with oracle.lock:
                for _ in range(30):
                    with oracle.db.begin() as transaction:
                        workload.change(transaction)
            wait_equal(job, assert_equal, oracle.db, target)
            assert "switched:" in guide.run("cutover").out
            job.wait()
        assert_equal(oracle.db, target)


@pytest.fixture
def connect():
    """A mock of Kafka Connect, which gives the `answers` for each path."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(server.answers[self.path]).encode())

        def do_PUT(self):
            self.do_GET()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@one_kind
def test_debezium_or_canal(dbweir, shop, kafka, prefix, connect):
    only_if(shop.kind.is_mysql(), "Debezium's offsets for MariaDB are another connector's")
    shop.script(
        "CREATE USER canal IDENTIFIED BY 'source-secret';"
        "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO canal"
    )
    start, gtids = shop.position(), shop.gtid_set()
    config = {
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.hostname": "127.0.0.1",
        "database.port": str(shop.port),
        "database.user": "canal",
        "database.password": "source-secret",
        "topic.prefix": prefix,
        "table.include.list": "shop.orders",
        "schema.history.internal.kafka.bootstrap.servers": address(kafka),
    }
    offset = {"file": start.file, "pos": start.offset, "gtids": gtids}
    connect.answers = {
        "/connectors/orders/stop": {},
        "/connectors/orders": {"name": "orders", "config": config, "tasks": [], "type": "source"},
        "/connectors/orders/offsets": {
            "offsets": [{"partition": {"server": prefix}, "offset": offset}]
        },
    }
    replacements = {
        "connect:8083": address(connect),
        "@db/": f"@{address(shop)}/",
        "broker:9092/example": f"{address(kafka)}/{prefix}-canal",
        "binlog.000026:197": start,
    }
    shop.query("INSERT INTO shop.orders (id, customer_id) VALUES (500, 1), (501, 2)")

    def delivered(job, topic):
        job.until(lambda: topic in kafka.topics() and len(kafka.read(topic)) >= 2, "two messages")
        job.stop(signal.SIGINT)
        return [json.loads(message.value) for message in kafka.read(topic)]

    with Guide("debezium-or-canal.md", dbweir, replacements) as guide:
        guide.run("stop")
        guide.run("check")
        messages = delivered(guide.start("dbweir run"), f"{prefix}.shop.orders")
        changes = [(each["payload"]["op"], each["payload"]["after"]["id"]) for each in messages]
        assert sorted(changes) == [("c", 500), ("c", 501)]
        messages = delivered(guide.start("--format canal"), f"{prefix}-canal")
        changes = [(each["type"], each["data"][0]["id"]) for each in messages]
        assert sorted(changes) == [("INSERT", "500"), ("INSERT", "501")]


@one_kind
def test_two_way_sync(dbweir, kind, shop, new_server):
    east, west = shop, new_server(kind)
    hosts = {"@east": f"@{address(east)}", "@west": f"@{address(west)}"}
    with Guide("two-way-sync.md", dbweir, hosts) as guide:
        guide.sql("On east and west", east, west)
        guide.sql("On west", west)
        guide.run("copy")
        job = guide.start("--two-way")
        job.until(lambda: job.err.count(FOLLOWING) >= 2, "both directions").stop(signal.SIGINT)
        for server, side in ((east, "east"), (west, "west")):
            server.script(
                f"""UPDATE customers SET name = '{side}' WHERE id = 1;
                    UPDATE products SET title = '{side}' WHERE sku = 'SKU-1';
                    INSERT INTO orders (customer_id) VALUES (1);""",
                "shop",
            )
        job = guide.again()
        job.until(lambda: job.err.count(CAUGHT_UP) >= 2, "both directions to catch up")
        assert job.err.count(f"the way back: {FOLLOWING}") == 1
        judge.wait_same(job, east, west, "shop")
        assert east.value("SELECT name FROM shop.customers WHERE id = 1") == "west"
        assert east.value("SELECT title FROM shop.products WHERE sku = 'SKU-1'") == "east"
        assert east.value("SELECT COUNT(*) FROM shop.orders") == 102
        assert "shop-back" in guide.run("status").out
        assert {row[0] for row in guide.sql("SELECT", east, west)} == {b"customers", b"products"}
        guide.run("verify")
        assert "while the job goes on" not in job.stop(signal.SIGINT).err


@one_kind
def test_embedding(dbweir, shop):
    sanitizers = re.search(r"SANITIZE:\w+=(.*)", (BINARY.parent / "CMakeCache.txt").read_text())[1]
    replacements = {
        "--install build": f"--install {shlex.quote(str(BINARY.parent))}",
        "cc ": f"cc -Wall -Werror -fsanitize={sanitizers} " if sanitizers else "cc -Wall -Werror ",
        "@db/": f"@{address(shop)}/",
    }
    log = dbweir.home / "orders.log"
    with Guide("embedding.md", dbweir, replacements) as guide:
        guide.run("cmake --install")
        guide.sql("On db", shop)
        guide.save("orders.c")
        program = guide.start("now")
        readers = "SELECT 1 FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'"
        program.until(lambda: shop.query(readers), "it to read the log")
        shop.query("INSERT INTO shop.orders (id, customer_id) VALUES (500, 1)")
        program.until(lambda: "order 500\nnext" in log.read_text(), "the commit").kill()
        shop.query("DELETE FROM shop.orders WHERE id = 500")
        guide.start("tail").until(lambda: "delete" in log.read_text(), "the delete").kill()
    heard = [line for line in log.read_text().splitlines() if not line.startswith("next ")]
    assert heard == ["insert order 500", "delete order 500"]
