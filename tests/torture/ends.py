"""What a job reads or writes: each with its address, the faults that suit it, and its judge."""

import shutil
import threading
from collections import Counter
from types import MappingProxyType

import judge
import judge_postgres
import oracle.judge
from connectors import files_in, unpacked
from harness import parse_json
from oracle.database import Database as OracleDatabase
from oracle.server import Oracle
from testbed import OceanBase, Postgres, Proxy, Server, ident, selected_kinds, wait_until
from testbed.kafka import Kafka
from testbed.kinds import Kind
from testbed.server import HOST, free_port
from torture import replay
from torture.steady import bytes_in

SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys", "oceanbase"}
THRIFTY = ("--innodb-stats-persistent=OFF", "--loose-innodb-log-writer-threads=OFF")
# A crash then takes back commits that the target has confirmed.
FORGETFUL = ("--skip-log-bin", "--innodb-flush-log-at-trx-commit=0")
LINK_FAULTS = {"cut": 3, "stall": 1, "delay": 1}
COMMIT_FAULTS = {"commit unanswered": 3, "commit late": 2}


class End:
    """`faults` has the weights of those that it can suffer."""

    faults = MappingProxyType({})
    proxy = None
    options = ()  # For the job that writes it.
    is_database = is_stream = False

    def takes(self, column_type):
        """False for the limits that the manual states."""
        return True

    def renew(self, number, chance):
        """Makes it empty for a round."""

    def steady_itself(self):
        """Called before connections are broken."""


class Linked(End):
    """A server behind a proxy."""

    commit = rb"COMMIT\0?\Z"
    ddl = rb"(ALTER|RENAME|DROP|TRUNCATE) TABLE|CREATE (TABLE|INDEX)"

    def link(self, stack, address):
        self.proxy = stack.enter_context(Proxy(address))
        self.proxy.count(self.commit)

    @property
    def url(self):
        return self.proxy.url(self.server.url())

    def progress(self):
        return self.proxy.matches


def drop_databases(server):
    server.query("SET foreign_key_checks = 0")
    for (name,) in server.query("SHOW DATABASES"):
        if name not in SYSTEM_DATABASES:
            server.query(f"DROP DATABASE {ident(name)}")


def server_faults(kind):
    """MySQL takes several times as long to start."""
    return dict.fromkeys(("restart", "crash"), 0.8 if kind.is_mariadb else 0.4)


class Primary(Linked):
    """A source with a second server to fail over to. Its writer holds `writable` for each step."""

    def __init__(self, stack, disk, kind):
        self.kind, self.writable, self._stack = kind, threading.Lock(), stack
        self.faults = LINK_FAULTS | server_faults(kind) | {"failover": 1}
        self.server, self._standby = self._new_server(), None
        self.link(stack, self.server.port)

    def _new_server(self):
        options = ("--log-slave-updates", "--max-binlog-size=256K", "--skip-slave-start")
        return self._stack.enter_context(Server(self.kind, *THRIFTY, *options))

    def renew(self, number, chance):
        drop_databases(self.server)

    def fail_over(self):
        """Promotes the other server once it has everything, and gives the former primary."""
        old, new = self.server, self._standby or self._new_server()
        word, role = ("REPLICA", "SOURCE") if self.kind.is_mysql("8.0") else ("SLAVE", "MASTER")
        change = "REPLICATION SOURCE" if role == "SOURCE" else role
        by_gtid = "USE_GTID = slave_pos" if self.kind.is_mariadb else "AUTO_POSITION = 1"
        settings = (f"HOST = '{HOST}'", f"PORT = {old.port}", "USER = 'root'", by_gtid)
        if self.kind.is_mariadb:
            new.query("SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos")
        new.query(f"CHANGE {change} TO {', '.join(f'{role}_{text}' for text in settings)}")
        new.query(f"START {word}")
        with self.writable:
            wait_until(lambda: new.gtid_set() == old.gtid_set(), "the replica to catch up", 300)
            new.query(f"STOP {word}")
            self.server, self._standby = new, old
        return old


class Simulated(Linked):
    faults = LINK_FAULTS | {"outage": 1}

    def __init__(self, stack, disk):
        self.server = stack.enter_context(Oracle(OracleDatabase()))
        self.link(stack, self.server.port)

    @property
    def url(self):
        return self.proxy.url(self.server.url("retry-times=100"))

    def renew(self, number, chance):
        release = chance.choice((10, 11, 12, 19))
        is_cdb = release >= 12 and chance.random() < 0.5
        self.server.db = OracleDatabase(release, chance.randint(1, 2), is_cdb)
        self.server.statements.clear()


class Database(Linked):
    is_database = True

    def assert_same(self, source, databases):
        if isinstance(source, Simulated):
            oracle.judge.assert_equal(source.server.db, self.server)
            return
        for db in databases:
            self.assert_same_database(source.server, db)


class MysqlTarget(Database):
    def __init__(self, stack, disk, kind):
        self.kind = kind
        self.faults = LINK_FAULTS | COMMIT_FAULTS | server_faults(kind) | {"ddl late": 1}
        # MariaDB adds a column with a CHECK without testing the rows that are there.
        settings = disk.inside.with_name("target.sql")
        settings.write_text("SET GLOBAL check_constraint_checks = OFF;\n" * kind.is_mariadb)
        options = (*THRIFTY, *FORGETFUL, f"--init-file={settings}")
        self.server = stack.enter_context(Server(kind, *options))
        self.link(stack, self.server.port)

    def renew(self, number, chance):
        drop_databases(self.server)
        self.server.query(f"SET GLOBAL local_infile = {chance.randrange(2)}")

    def assert_same_database(self, source, db):
        if source.kind == self.kind:
            judge.assert_same(source, self.server, db)
            return
        assert self.server.tables(db) == source.tables(db)
        for table in source.tables(db):
            types = dict(judge.columns(source, db, table))
            assert dict(judge.columns(self.server, db, table)).keys() == types.keys(), table
            bags = (values_in(server, db, table, types) for server in (source, self.server))
            judge.assert_same_rows(*bags, table)


def values_in(server, db, table, types):
    """As meanings, since servers of different makes spell numbers and JSON differently."""
    fields = ", ".join(judge.printed(*column) for column in types.items())
    return Counter(
        tuple(
            (name, judge_postgres.comparable(value, kind.replace("longtext", "json"), False))
            for (name, kind), value in zip(types.items(), row, strict=True)
        )
        for row in server.query(f"SELECT {fields} FROM {ident(db, table)}")
    )


class OceanBaseTarget(MysqlTarget):
    faults = LINK_FAULTS | COMMIT_FAULTS | {"crash": 0.2}
    kind = ddl = None

    def __init__(self, stack, disk):
        self.server = stack.enter_context(OceanBase())
        self.link(stack, self.server.folder / "socket")

    @property
    def url(self):
        return f"oceanbase://root@{HOST}:{self.proxy.port}/?ssl-mode=disable"

    def renew(self, number, chance):
        drop_databases(self.server)

    def takes(self, column_type):
        return "latin1" not in column_type

    def steady_itself(self):
        """It can hang if a connection ends during DDL."""
        self.proxy.stall()
        wait_until(lambda: not self.server.runs_ddl(), "OceanBase to finish its DDL")


class PostgresTarget(Database):
    faults = LINK_FAULTS | COMMIT_FAULTS | {"restart": 1, "crash": 1, "ddl late": 1}

    def __init__(self, stack, disk):
        self.server = stack.enter_context(Postgres("synchronous_commit=off", "autovacuum=off"))
        self.link(stack, self.server.port)

    def renew(self, number, chance):
        self.server.reset()

    def assert_same_database(self, source, db):
        judge_postgres.assert_same(source, self.server, db)


class Topics(Linked):
    """In the dbweir format if another job reads it, and else as JSON in one partition."""

    faults = LINK_FAULTS | COMMIT_FAULTS | {"restart": 0.15, "crash": 0.25}
    commit, ddl = rb"\A....\0\x1a", None  # The request EndTxn.
    is_stream = True

    def __init__(self, stack, disk, is_read):
        self.link(stack, 0)
        own = f"OWN://{HOST}:{free_port()}"
        broker = Kafka(
            f"advertised.listeners=PLAINTEXT://{HOST}:{self.proxy.port},{own}",
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,OWN:PLAINTEXT",
            "inter.broker.listener.name=OWN",
            listeners=[own],
        )
        self.server = stack.enter_context(broker)
        self.proxy.redirect(broker.port)
        self.options = ("--topic", "{prefix}", "--partitions", 1)
        if is_read:
            self.options = ("--format", "dbweir", "--partitions", 4)

    def renew(self, number, chance):
        self._prefix = f"round{number}"

    @property
    def url(self):
        return f"kafka://{HOST}:{self.proxy.port}/{self._prefix}?reconnect.backoff.max.ms=500"

    @property
    def reader_url(self):
        return f"{self.url}&session.timeout.ms=2000&heartbeat.interval.ms=300"

    def assert_same(self, source, databases):
        messages = self.server.read(self._prefix)
        replay.assert_replays([parse_json(m.value.decode()) for m in messages], source.server)


class Folder(End):
    def __init__(self, stack, disk):
        self._inside, self._outside = disk.inside / "out", disk.outside / "out"

    def renew(self, number, chance):
        shutil.rmtree(self._outside, ignore_errors=True)

    def progress(self):
        return bytes_in(self._outside)


class Files(Folder):
    is_stream = True

    @property
    def url(self):
        return f"file:{self._inside}"

    def renew(self, number, chance):
        super().renew(number, chance)
        self.options = ("--rotate-size", "200k", "--compress", chance.choice(("none", "gzip")))

    def lines(self):
        texts = map(unpacked, files_in(self._outside))
        return [parse_json(line.decode()) for text in texts for line in text.splitlines()]

    def assert_same(self, source, databases):
        replay.assert_replays(self.lines(), source.server)


class Store(Folder):
    @property
    def url(self):
        return f"store:{self._inside}"

    reader_url = url

    def renew(self, number, chance):
        super().renew(number, chance)
        self.options = chance.choice(((), ("--store-zstd",), ("--store-limit", "2MiB")))


class Served(Store):
    """A store that its writer also serves to LogProxy clients."""

    faults = LINK_FAULTS

    def __init__(self, stack, disk):
        super().__init__(stack, disk)
        self._port = free_port()
        self.proxy = stack.enter_context(Proxy(self._port))

    @property
    def reader_url(self):
        return f"logproxy://root@{HOST}:{self.proxy.port}/t1.app.*?ssl-mode=disable"

    def renew(self, number, chance):
        super().renew(number, chance)
        self.options = ("--logproxy-listen", f"{HOST}:{self._port}")


def open_ends(path, stack, disk):
    """`path` is names with hyphens between them, such as mysql-store-postgres."""
    kinds = {"mysql": selected_kinds()[0], "mariadb": Kind("mariadb")}
    others = {"oracle": Simulated, "postgres": PostgresTarget, "oceanbase": OceanBaseTarget}
    others |= {"file": Files, "store": Store, "logproxy": Served}
    names, ends = path.split("-"), []
    for name in names:
        if name in kinds:
            ends.append((MysqlTarget if ends else Primary)(stack, disk, kinds[name]))
        elif name == "kafka":
            ends.append(Topics(stack, disk, is_read=name != names[-1]))
        else:
            ends.append(others[name](stack, disk))
    return ends
