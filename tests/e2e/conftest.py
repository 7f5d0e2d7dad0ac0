"""Servers for the end-to-end tests. A test that takes `kind` runs once for each version."""

import inspect
import os
import socket
import uuid
import warnings
import zlib
from collections import defaultdict
from contextlib import ExitStack

import pymysql
import pytest

pytest.register_assert_rewrite("harness", "judge")

from harness import BINARY, Dbweir, only_if  # noqa: E402
from samples import APP  # noqa: E402
from testbed import OceanBase, Postgres, Server, ident, selected_kinds  # noqa: E402
from testbed.kafka import Kafka  # noqa: E402

SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys", "oceanbase"}


def pytest_configure(config):
    config.addinivalue_line("markers", "any_flavour: the server's version makes no difference")


def pytest_collection_modifyitems(config, items):
    """Shares the any_flavour tests out among the servers, unless servers or tests were named.

    One that asks for `kind` itself still runs on each.
    """
    named = config.option.keyword or any("::" in argument for argument in config.args)
    if named or os.environ.get("DBWEIR_TEST_SERVERS"):
        return
    cases, repeats = defaultdict(list), set()
    for item in items:
        if item.get_closest_marker("any_flavour") and "kind" in item.fixturenames:
            kind = item.callspec.params["kind"]
            if kind.installed and "kind" not in inspect.signature(item.function).parameters:
                cases[item.nodeid.replace(kind.name, "", 1)].append(item)
    for case, runs in cases.items():
        repeats |= set(runs) - {runs[zlib.crc32(case.encode()) % len(runs)]}
    config.hook.pytest_deselected(items=list(repeats))
    items[:] = [item for item in items if item not in repeats]


def shared_server(kind):
    """Without TLS, whose handshakes take much of a short test. A test's own servers keep it."""
    if kind.is_mariadb:
        return Server(kind, "--debug-no-sync", "--innodb-flush-method=nosync")
    no_tls = "--tls-version=" if kind.is_mysql("8.0") else "--skip-ssl"
    return Server(kind, no_tls, "--loose-innodb-log-writer-threads=OFF", "--local-infile=ON")


def require(kind):
    if not kind.installed:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{kind} is not installed; `make setup` says why")
    return kind


def drop_databases(server):
    server.query("SET foreign_key_checks = 0, lock_wait_timeout = 60")
    for (name,) in server.query("SHOW DATABASES"):
        if name not in SYSTEM_DATABASES:
            server.query(f"DROP DATABASE {ident(name)}")
    server.query("SET foreign_key_checks = 1")


def emptied(server):
    try:
        drop_databases(server)
    except pymysql.Error as error:  # What one test broke must not fail all the later ones.
        warnings.warn(f"replacing {server}, which cannot be emptied: {error}", stacklevel=1)
        server.renew()
        drop_databases(server)
    return server


@pytest.fixture(scope="session", params=selected_kinds(), ids=lambda kind: kind.name)
def kind(request):
    return require(request.param)


@pytest.fixture(scope="session")
def shared_source(kind):
    with shared_server(kind) as server:
        yield server


@pytest.fixture(scope="session")
def shared_target(kind):
    with shared_server(kind) as server:
        yield server


@pytest.fixture
def source(shared_source):
    """A server with no user databases, which later tests use too."""
    return emptied(shared_source)


@pytest.fixture
def target(shared_target):
    """A second such server, of the same version."""
    return emptied(shared_target)


@pytest.fixture(scope="session")
def shared_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(shared_postgres):
    """A PostgreSQL server with an empty database, whose owner is no superuser."""
    shared_postgres.reset()
    return shared_postgres


@pytest.fixture
def one_flavour(kind):
    only_if(kind.name == selected_kinds()[0].name, "the flavour does not matter")


@pytest.fixture(params=["target", "postgres"])
def either_target(request, kind):
    """One of the source's family, or PostgreSQL."""
    only_if(request.param == "target" or kind.name == selected_kinds()[0].name, "once is enough")
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def shared_oceanbase():
    if obstacle := OceanBase.obstacle():
        pytest.skip(obstacle)
    with OceanBase() as server:
        yield server


@pytest.fixture
def oceanbase(shared_oceanbase):
    """An OceanBase server with no user databases."""
    return emptied(shared_oceanbase)


@pytest.fixture(scope="session")
def kafka():
    """A broker that later tests use too, each under its own `prefix`."""
    with Kafka() as broker:
        yield broker


@pytest.fixture
def prefix():
    return f"t{uuid.uuid4().hex[:8]}"


@pytest.fixture
def new_server():
    """Starts servers of the test's own: new_server(kind, "--option", init_options=[...])."""
    with ExitStack() as stack:
        yield lambda kind, *options, **named: stack.enter_context(
            Server(require(kind), *options, **named)
        )


@pytest.fixture
def app(source):
    """The URL of a small database, app, on the source."""
    source.script(APP)
    return source.url("app")


@pytest.fixture
def set_global():
    """Changes a server's setting until the test ends: set_global(server, name, value)."""
    with ExitStack() as stack:

        def change(server, name, value):
            before = server.value(f"SELECT @@GLOBAL.{name}")
            server.query(f"SET GLOBAL {name} = %s", value)
            stack.callback(server.query, f"SET GLOBAL {name} = %s", before)

        yield change


@pytest.fixture
def account():
    """Adds a user until the test ends: account(server, name, privileges, password)."""
    with ExitStack() as stack:

        def create(server, name, privileges="ALL", password="", require="NONE"):
            server.query(f"CREATE USER %s IDENTIFIED BY %s REQUIRE {require}", name, password)
            stack.callback(server.query, "DROP USER %s", name)
            server.query(f"GRANT {privileges} ON *.* TO %s", name)

        yield create


@pytest.fixture
def closed_port():
    """Bound, so that nothing else takes it, but not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def dbweir(tmp_path):
    """Runs the program. Whatever still runs at the end is killed; a sanitizer report fails."""
    if not BINARY.exists():
        pytest.fail(f"{BINARY} is not built: run `make test`, or set DBWEIR")
    runner = Dbweir(tmp_path)
    yield runner
    runner.close()
