"""Servers for the end-to-end tests. A test that takes `kind` runs once for each version."""

import os
from contextlib import ExitStack

import pytest

from testbed import Server, ident, selected_kinds

SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}


def require(kind):
    if not kind.installed:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{kind} is not installed; `make setup` says why")
    return kind


def emptied(server):
    server.query("SET foreign_key_checks = 0")
    for (name,) in server.query("SHOW DATABASES"):
        if name not in SYSTEM_DATABASES:
            server.query(f"DROP DATABASE {ident(name)}")
    server.query("SET foreign_key_checks = 1")
    return server


@pytest.fixture(scope="session", params=selected_kinds(), ids=lambda kind: kind.name)
def kind(request):
    return require(request.param)


@pytest.fixture(scope="session")
def shared_source(kind):
    with Server(kind) as server:
        yield server


@pytest.fixture(scope="session")
def shared_target(kind):
    with Server(kind) as server:
        yield server


@pytest.fixture
def source(shared_source):
    """A server with no user databases, which later tests use too."""
    return emptied(shared_source)


@pytest.fixture
def target(shared_target):
    """A second such server, of the same version."""
    return emptied(shared_target)


@pytest.fixture
def new_server():
    """Starts servers of the test's own: new_server(kind, "--option", init_options=[...])."""
    with ExitStack() as stack:
        yield lambda kind, *options, **named: stack.enter_context(
            Server(require(kind), *options, **named)
        )
