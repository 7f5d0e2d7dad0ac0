"""A secret in the wrong place, or in the source's log, shows in no output. Model-written."""

import json

import pytest

import logproxy
from harness import FAILED, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE
from oracle import dumps
from served import Served

SECRET = "sEcReTwOrD"
URL = f"mysql://mover:{SECRET}@127.0.0.1:PORT/app"
SLIPS = [
    ("run", URL),
    ("store", "info", URL),
    ("store", URL),
    ("job", URL),
    ("job", "pause", URL),
    ("status", URL),
    ("tail", URL, URL),
    ("tail", f"store:{URL}"),
    ("tail", f"miner/{SECRET}@127.0.0.1:PORT/ORCL"),
    ("tail", f"miner/{SECRET}@ORCL"),
    ("tail", f"host=127.0.0.1 port=PORT password={SECRET}"),
    ("tail", f"mysql://127.0.0.1:PORT/app?password={SECRET}"),
    ("tail", f"mysql://127.0.0.1:PORT/app?user=mover&password=x@127.0.0.1:PORT/{SECRET}"),
    ("tail", f"jdbc:mysql://127.0.0.1:PORT/app?user=mover&password={SECRET}"),
    ("tail", f"kafka://127.0.0.1:PORT/p?sasl.password={SECRET}"),
    ("tail", f"kafka://127.0.0.1:PORT/p?sasl.password=x@127.0.0.1:PORT/{SECRET}"),
    ("tail", f"kafka://mover:{SECRET}@127.0.0.1:PORT/p?debug=all"),
    ("tail", f"logproxy://mover:{SECRET}@127.0.0.1:PORT/t1.app.*"),
    ("tail", f"oceanbase://mover:{SECRET}@127.0.0.1:PORT/app?tenant=t&logproxy=127.0.0.1:PORT"),
    ("tail", f"jdbc:oracle:thin:miner/{SECRET}@127.0.0.1:PORT:ORCL"),
    ("tail", f"jdbc:oracle:thin:miner/{SECRET}"),
    ("tail", f"jdbc:oracle:thin:@127.0.0.1:PORT:ORCL?password={SECRET}"),
    ("tail", f" {URL}"),
    ("tail", f"'{URL}'"),
    ("tail", f"source={URL}"),
    ("tail", f"--{URL}"),
    ("tail", URL, f"--password={SECRET}"),
    ("tail", URL, f"-p{SECRET}"),
    ("tail", URL, "--source-password-file", URL),
    ("tail", URL, "--format", URL),
    ("tail", URL, "--tables", URL),
    ("migrate", URL, URL, "--rename", URL),
    ("migrate", URL, URL, "--workers", URL),
]


def test_a_slip_on_the_command_line_does_not_echo_the_password(dbweir, closed_port):
    def echoes(slip):
        words = [word.replace("PORT", str(closed_port)) for word in slip]
        run = dbweir(*words, status=(USAGE, FAILED, TRY_AGAIN))
        return SECRET.lower() in (run.out + run.err).lower()

    assert [slip for slip in SLIPS if echoes(slip)] == []


FILES = {
    "job.yaml": [
        f"source: {URL}\ntarget {URL}\n",
        f"source: {URL}\ntarget: {URL}\nworkers: {URL}\n",
        f'source: "{URL}\ntarget: {URL}\n',
        f"source: {URL}\ntarget: {URL}\npassword: {SECRET}\n",
        f"command: {URL}\n",
        f"{URL}\n",
    ],
    "job.json": [f'{{"source": "{URL}" "target": 1}}', f'{{"source": {URL}}}'],
    "connector.properties": [
        "connector.class=io.debezium.connector.mysql.MySqlConnector\ntopic.prefix=p\n"
        f"database.hostname=127.0.0.1\ndatabase.port=PORT\ndatabase.user=mover\n{line}\n"
        "schema.history.internal.kafka.bootstrap.servers=127.0.0.1:PORT\n"
        for line in (
            f"database.password={SECRET}",
            f"database.pasword={SECRET}",
            f"database.ssl.truststore.password={SECRET}",
            f'schema.history.internal.producer.sasl.jaas.config=M required password="{SECRET}";',
            f"column.mask.hash.SHA-256.with.salt.{SECRET}=app.t.c",
        )
    ],
}


@pytest.mark.parametrize("name", FILES)
def test_a_faulty_job_file_is_not_echoed_with_its_password(dbweir, tmp_path, closed_port, name):
    def echoes(text):
        (tmp_path / name).write_text(text.replace("PORT", str(closed_port)))
        run = dbweir("run", tmp_path / name, status=(USAGE, FAILED, TRY_AGAIN))
        return SECRET in run.out + run.err

    assert [text for text in FILES[name] if echoes(text)] == []


def kept_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_served_job_that_fails_shows_no_password(dbweir, tmp_path, closed_port):
    (jobs := tmp_path / "jobs").mkdir()
    url = URL.replace("PORT", str(closed_port))
    (jobs / "away.yaml").write_text(f"source: {url}\ntarget: {url}2\n")
    (jobs / "wrong.yaml").write_text(f"source: {url}\ntarget: {url}2\nworkers: {url}\n")
    api = Served(dbweir, "serve", jobs)
    seen = [json.dumps(api.until(name, lambda job: job["error"])) for name in ("away", "wrong")]
    seen += [api.send("GET", path)[1] for path in ("/api/v1/jobs/wrong", "/metrics")]
    seen += [api.run.stop().err, repr(kept_under(dbweir.state) + kept_under(jobs / ".serve"))]
    assert [text for text in seen if SECRET in text] == []


def test_passwords_in_a_mysql_log_go_nowhere(dbweir, source, app, tmp_path):
    start = source.position()
    hashes, login = [], f"OPTIONS (HOST 'h', PASSWORD '{SECRET}')"
    try:
        for sql in ("CREATE USER", "/* why */ ALTER USER"):
            source.query(f"{sql} teller IDENTIFIED BY '{SECRET}'")
            shown = source.value("SELECT authentication_string FROM mysql.user WHERE user='teller'")
            hashes.append(shown[-20:])
        if source.kind.is_mariadb:
            source.query(f"GRANT USAGE ON *.* TO teller IDENTIFIED BY '{SECRET}'")
            source.query(f"SET PASSWORD FOR teller = PASSWORD('{SECRET}')")
            source.query(f"CREATE SERVER far FOREIGN DATA WRAPPER mysql {login}")
    finally:
        source.script("DROP USER IF EXISTS teller; DROP SERVER IF EXISTS far")
    span = ("--from", start, *UNTIL_CAUGHT_UP)
    runs = [dbweir("tail", source.url(), *span, "--format", form) for form in ("json", "oblogmsg")]
    runs += [dbweir("events", source.url(), *span, "--format", form) for form in ("json", "text")]
    runs += [dbweir("sync", source.url(), f"store:{tmp_path / 'store'}", *span)]
    seen = kept_under(tmp_path / "store") + kept_under(dbweir.state)
    seen += b"".join(run.out_bytes + run.err.encode() for run in runs)
    assert b"teller" in seen
    assert [text for text in (SECRET, *hashes) if text.encode() in seen] == []


@pytest.mark.parametrize("log", ["records", "dump"])
def test_passwords_in_other_logs_go_nowhere(dbweir, tmp_path, log):
    statements = [f"CREATE USER teller IDENTIFIED BY '{SECRET}'"]
    path = tmp_path / log
    if log == "records":
        statements += [f"ALTER SYSTEM SET backup_dest='oss://b?access_key={SECRET}'"]
        ddl = (logproxy.record(logproxy.DDL, 1, new=[sql, "1"]) for sql in statements)
        path.write_bytes(b"".join(ddl))
    else:
        statements += [f'create database link far connect to teller identified by "{SECRET}"']
        rows = ({"operation_code": 5, "sql_redo": sql} for sql in statements)
        dumps.write(path, {}, [*dumps.transaction(1000, "SHOP", None, *rows), {"end_scn": 2000}])
    for command in ("tail", "events"):
        for form in ("json", "text"):
            run = dbweir(command, path, "--format", form)
            assert SECRET not in run.out + run.err
    assert "teller" in run.out
