"""Passwords: where they come from, and where they must never show."""

import select
import socket
import threading
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import CAUGHT_UP, FAILED, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE, only_if
from judge import assert_same, contents
from samples import APP

# The letters show through any escaping of the rest.
LETTERS = "sEcReTwOrD"
PASSWORD = f"@:/?#%'&{LETTERS}"


@pytest.fixture
def mover(source, target, account):
    for server in (source, target):
        account(server, "mover", password=PASSWORD)


@pytest.mark.parametrize("given_in", ["url", "environment", "my.cnf"])
def test_password_works_and_never_shows(dbweir, source, target, app, mover, given_in):
    in_url = PASSWORD if given_in == "url" else ""
    env = {}
    if given_in == "environment":
        env = {"DBWEIR_SOURCE_PASSWORD": PASSWORD, "DBWEIR_TARGET_PASSWORD": PASSWORD}
    elif given_in == "my.cnf":
        (dbweir.home / ".my.cnf").touch(0o600)
        (dbweir.home / ".my.cnf").write_text(f'[client]\npassword="{PASSWORD}"\n')
    ends = source.url("app", "mover", in_url), target.url("", "mover", in_url)

    runs = [dbweir("migrate", *ends, "--dry-run", env=env), dbweir("check", *ends, env=env)]
    job = dbweir.start("migrate", *ends, env=env).says(CAUGHT_UP)
    seen = [Path(f"/proc/{job.process.pid}/cmdline").read_bytes()]
    runs += [job.stop(), dbweir("verify", *ends, env=env)]
    assert_same(source, target, "app")

    seen += [run.out + run.err for run in runs]
    seen += [contents(target, "_dbweir", table) for table in target.tables("_dbweir")]
    seen += [(path, path.is_file() and path.read_bytes()) for path in dbweir.state.rglob("*")]
    assert [place for place in seen if LETTERS in repr(place)] == []


@pytest.mark.parametrize("end", ["source", "target"])
def test_wrong_password_is_one_clear_error(dbweir, source, target, app, mover, end):
    passwords = {"source": PASSWORD, "target": PASSWORD, end: f"not {PASSWORD}"}
    ends = (
        source.url("app", "mover", passwords["source"]),
        target.url("", "mover", passwords["target"]),
    )
    run = dbweir("migrate", *ends, status=FAILED)
    assert "denied" in run.error.lower()
    assert LETTERS not in run.out + run.err


@pytest.mark.parametrize(
    "url",
    [
        f"mysql://mover:{LETTERS}@127.0.0.1:notaport/app",
        f"mysql://mover:{quote(PASSWORD, safe='')}@127.0.0.1:99999/app",
        f"myqsl://mover:{LETTERS}@127.0.0.1:99999/app",
        f"mysql:/mover:{LETTERS}@127.0.0.1:99999/app",
        f"mover:{LETTERS}@127.0.0.1:99999/app",
    ],
)
def test_bad_url_is_not_echoed_with_its_password(dbweir, url):
    run = dbweir("tail", url, status=(USAGE, FAILED))
    assert run.error and LETTERS not in run.err


@pytest.mark.parametrize("mode", ["disable", "require"])
def test_caching_sha2_password_with_a_cold_and_a_warm_cache(dbweir, kind, new_server, mode):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    source = new_server(kind)
    source.script(APP)
    source.query("CREATE USER mover IDENTIFIED BY %s", PASSWORD)
    source.query("GRANT ALL ON *.* TO mover")
    plugin = source.value("SELECT plugin FROM mysql.user WHERE user = 'mover'")
    assert plugin == "caching_sha2_password"
    url = f"{source.url('app', 'mover', PASSWORD)}?ssl-mode={mode}"
    start = source.position()
    source.query("DELETE FROM app.item WHERE id = 1")
    for _ in ("cold", "warm"):
        assert len(dbweir("tail", url, "--from", start, *UNTIL_CAUGHT_UP).rows) == 1


@pytest.mark.parametrize(("mode", "status"), [("prefer", 0), ("require", FAILED)])
def test_a_server_without_tls_never_gets_the_bare_password(
    dbweir, source, app, mover, mode, status
):
    heard = bytearray()

    def relay(listener):
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            with client, socket.create_connection(("127.0.0.1", source.port)) as server:
                while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                    heard.extend(data)
                    (server if ready is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        url = f"mysql://mover@127.0.0.1:{listener.getsockname()[1]}/app?ssl-mode={mode}"
        env = {"DBWEIR_SOURCE_PASSWORD": PASSWORD}
        dbweir("schema", url, "--to", "mysql", env=env, status=status)
    assert heard
    assert LETTERS.encode() not in heard


@pytest.mark.any_flavour
def test_postgres_that_is_full_is_worth_another_try(dbweir, app, postgres):
    assert "nowhere" in dbweir("copy", app, postgres.url("nowhere"), status=FAILED).error
    postgres.as_superuser("CREATE ROLE latecomer LOGIN CONNECTION LIMIT 0")
    try:
        dbweir("copy", app, postgres.url(user="latecomer"), status=TRY_AGAIN)
    finally:
        postgres.as_superuser("DROP ROLE latecomer")
