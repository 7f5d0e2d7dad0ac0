"""Every kind of connection verifies its server when it is asked to, or refuses to be made."""

import shutil
from pathlib import Path

import pytest

import judge_postgres
from harness import FAILED, NO, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE, only_if
from impostors import Downgrader, TlsDoor
from judge import assert_same
from samples import APP
from test_tls import keys  # noqa: F401
from testbed import Postgres

SECRET = "sEcReTwOrD"
GAVE_UP = (FAILED, TRY_AGAIN)
PATHS = {"mysql": "", "oceanbase": "", "postgres": "db", "kafka": "p", "logproxy": "t1.app.*"}
# The server's certificate, the parameters, and whether the client goes on to talk.
CASES = [
    ("misnamed", "ssl-mode=require", True),
    ("misnamed", "ssl-mode=verify-ca&ssl-ca={keys}/ca.pem", True),
    ("misnamed", "ssl-mode=verify-full&ssl-ca={keys}/ca.pem", False),
    ("good", "ssl-mode=verify-full&ssl-ca={keys}/ca.pem", True),
    ("good", "ssl-mode=verify-full&ssl-ca={keys}/other-ca.pem", False),
    ("good", "ssl-mode=verify-full", False),
    ("good", "ssl-mode=verify-ca", False),
    ("good", "ssl-mode=verify-ca&ssl-ca={keys}/absent.pem", False),
    ("good", "ssl-mode=require&ssl-ca={keys}/other-ca.pem", False),
    ("good", "ssl-ca={keys}/other-ca.pem", False),
    ("good", "ssl-ca={keys}/ca.pem", True),
]


def connect(dbweir, url, status=GAVE_UP, **named):
    if url.startswith(("kafka", "logproxy", "oracle")):
        return dbweir("tail", url, "--retry-for", 0, status=status, **named)
    (dump := dbweir.home / "dump.sql").write_text(APP)
    return dbweir("schema", dump, "--to", url, status=status, **named)


def talks(dbweir, scheme, stem, parameters, **named):
    with TlsDoor(scheme, stem) as door:
        url = f"{scheme}://mover:{SECRET}@127.0.0.1:{door.port}/{PATHS[scheme]}?{parameters}"
        assert SECRET not in connect(dbweir, url, (USAGE, *GAVE_UP), **named).err
    return bool(door.heard)


@pytest.mark.parametrize("scheme", PATHS)
def test_nothing_is_said_to_a_server_that_is_not_proven(dbweir, keys, scheme):  # noqa: F811
    got = [talks(dbweir, scheme, keys / held, text.format(keys=keys)) for held, text, _ in CASES]
    assert [case for case, talked in zip(CASES, got, strict=True) if talked != case[2]] == []


@pytest.mark.parametrize("scheme", ["mysql", "kafka", "logproxy"])
def test_the_authorities_of_the_system_serve_without_ssl_ca(dbweir, keys, scheme):  # noqa: F811
    env = {"SSL_CERT_FILE": str(keys / "ca.pem")}
    assert talks(dbweir, scheme, keys / "good", "ssl-mode=verify-ca", env=env)


@pytest.mark.parametrize("offers", [0, 1])
@pytest.mark.parametrize("mode", ["prefer", "require", "verify-ca", "verify-full"])
def test_a_server_that_withdraws_tls_never_gets_the_password(dbweir, mode, offers):
    with Downgrader(offers) as server:
        connect(dbweir, f"mysql://mover:{SECRET}@127.0.0.1:{server.port}?ssl-mode={mode}")
    assert server.connections
    assert SECRET.encode() not in b"".join(server.heard)


@pytest.mark.parametrize(
    "weakening",
    [
        "security.protocol=plaintext",
        "enable.ssl.certificate.verification=false",
        "ssl.endpoint.identification.algorithm=none",
    ],
)
def test_kafkas_own_settings_cannot_undo_ssl_mode(dbweir, closed_port, tmp_path, weakening):
    (config := tmp_path / "config").write_text(weakening)
    for given in (weakening, f"config={config}"):
        url = f"kafka://127.0.0.1:{closed_port}/p?ssl-mode=verify-full&{given}"
        assert weakening in connect(dbweir, url, USAGE).error


def test_kafkas_own_settings_may_ask_for_tls(dbweir, keys):  # noqa: F811
    own, env = "security.protocol=ssl", {"SSL_CERT_FILE": str(keys / "ca.pem")}
    assert talks(dbweir, "kafka", keys / "good", own, env=env)
    assert not talks(dbweir, "kafka", keys / "misnamed", own, env=env)


def test_pgsslmode_holds_where_the_url_says_nothing(dbweir, keys):  # noqa: F811
    env = {"PGSSLMODE": "verify-full", "PGSSLROOTCERT": str(keys / "ca.pem")}
    assert talks(dbweir, "postgres", keys / "good", "", env=env)
    assert not talks(dbweir, "postgres", keys / "misnamed", "", env=env)


def test_what_is_not_obeyed_is_said(dbweir, closed_port, keys):  # noqa: F811
    url = f"mysql://mover:{SECRET}@127.0.0.1:{closed_port}"
    assert "ssl-ca" in connect(dbweir, f"{url}?ssl-mode=prefer&ssl-ca={keys}/ca.pem").err
    (dbweir.home / ".my.cnf").write_text("[client]\nssl-mode=VERIFY_IDENTITY\n")
    assert ".my.cnf" in connect(dbweir, url).err


@pytest.mark.parametrize("parameters", ["tns=ALIAS&ssl-mode=verify-full", "ssl-ca=ca.pem"])
def test_what_oracles_client_cannot_be_told_is_refused(dbweir, closed_port, parameters):
    url = f"oracle://miner:{SECRET}@127.0.0.1:{closed_port}/ORCL?driver=none&{parameters}"
    run = connect(dbweir, url, USAGE)
    assert "sqlnet.ora" in run.err


@pytest.mark.usefixtures("one_flavour")
def test_a_whole_migration_between_servers_that_insist_on_tls(dbweir, kind, new_server, keys):  # noqa: F811
    only_if(kind.name != "5.7", "this build of MySQL 5.7 has only obsolete TLS versions")
    mysql = new_server(kind, f"--ssl-cert={keys}/good.pem", f"--ssl-key={keys}/good.key")
    mysql.script(f"{APP} CREATE USER mover REQUIRE SSL; GRANT ALL ON *.* TO mover;")
    checked = f"?ssl-mode=verify-full&ssl-ca={keys}/ca.pem"
    source = mysql.url("app", "mover") + checked
    with Postgres() as postgres:
        owner = postgres.datadir.stat()
        for ending, name in (("pem", "server.crt"), ("key", "server.key")):
            copy = Path(shutil.copy(keys / f"good.{ending}", postgres.datadir / name))
            copy.chmod(0o600)
            shutil.chown(copy, owner.st_uid, owner.st_gid)
        (postgres.datadir / "pg_hba.conf").write_text(
            "hostssl all all 127.0.0.1/32 trust\nlocal all all trust\n"
        )
        postgres.restart("ssl=on", f"unix_socket_directories={postgres.folder}")
        for target in (mysql.url("moved", "mover"), postgres.url()):
            dbweir("migrate", source, target + checked, *UNTIL_CAUGHT_UP)
            dbweir("verify", source, target + checked)
        assert_same(mysql, mysql, "app", "moved")
        judge_postgres.assert_same(mysql, postgres, "app")
        # PostgreSQL has no TLS on a socket, and its client would pass over the mode.
        by_socket = f"{postgres.url()}{checked}&socket={postgres.folder}"
        assert "TLS" in dbweir("verify", source, by_socket, status=(NO, FAILED)).error
