"""`dbweir serve` and --listen: the jobs, the API, the rules of access, metrics and logs."""

import ipaddress
import json
import os
import re
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from cryptography import x509

from harness import FAILED, USAGE
from judge import wait_same
from served import JOBS, TOKEN, Served
from test_tls import certificate
from testbed import ROOT, wait_until
from testbed.kinds import TOOLS

pytestmark = pytest.mark.any_flavour


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "jobs").mkdir()
    return tmp_path / "jobs"


def promtool(*arguments, text=None):
    done = subprocess.run(
        [TOOLS / "prometheus/usr/bin/promtool", *arguments],
        input=text,
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_job_from_creation_to_removal(dbweir, folder, app, source, target, account):
    account(target, "mover", password="hunter2-secret")
    api = Served(dbweir, "serve", folder, "--log-format", "json")
    job = {
        "name": "a",
        "source": app,
        "target": target.url("", "mover", "hunter2-secret"),
        "on-drift": "overwrite",
    }
    assert api("POST", "/api/v1/checks", job)["reports"][0]["result"] == "passed"
    assert not api.jobs()
    assert api("POST", JOBS, job, 201)["confined"]
    api("POST", JOBS, job, 409)
    api.until("a", "streaming")
    tables = api("GET", f"{JOBS}/a/tables")["tables"]
    assert {(t["table"], t["state"], t["rows"]) for t in tables} == {
        ("app.item", "copied", 3),
        ("app.log", "copied", 3),
    }

    api("POST", f"{JOBS}/a/pause")
    api.until("a", "paused")
    target.query("DELETE FROM app.item WHERE id = 1")
    source.query("UPDATE app.item SET name = 'uno' WHERE id = 1")
    api.until("a", lambda job: (job["lag_seconds"] or 0) > 0)
    assert target.value("SELECT COUNT(*) FROM app.item") == 2
    api("POST", f"{JOBS}/a/resume")
    wait_same(api.run, source, target, "app")
    (conflict,) = api.task("a", "records")["reports"][0]["conflicts"]
    assert conflict["problem"] == "missing" and "uno" in conflict["source_row"]
    assert api.task("a", "verify")["reports"][0]["result"] == "equal"
    assert api.task("a", "check")["reports"][0]["result"] == "passed"
    assert api.task("a", "schema")["reports"][0]["objects"]
    assert api("GET", f"{JOBS}/a/history")["history"]

    # The source is idle now, and the lag must not grow with the age of its last change.
    api.until("a", lambda job: job["lag_seconds"] == 0 and job["counts"]["changes"])
    metrics = api.metrics()
    assert metrics['dbweir_job_copied_rows_total{name="a"}'] == 6
    assert metrics['dbweir_job_changes_total{name="a"}'] == 1
    assert metrics['dbweir_job_stage{name="a",stage="streaming"}'] == 1
    promtool("check", "metrics", text=api.send("GET", "/metrics")[1])
    watch = dbweir.start("status", "--watch")
    watch.until(lambda: len(re.findall(r"a +streaming.*6 rows copied", watch.out)) > 1, "two views")
    watch.stop()

    shown = json.dumps([api.jobs(), api("GET", f"{JOBS}/a/log")])
    api("DELETE", f"{JOBS}/a", status=204)
    api("GET", f"{JOBS}/a", status=404)
    assert not list((folder / "api").iterdir())
    assert not target.query("SHOW DATABASES LIKE '\\_dbweir'")
    assert target.value("SELECT COUNT(*) FROM app.item") == 3
    api.run.stop()
    log = [json.loads(line) for line in api.run.err.splitlines()]
    assert any(line.get("job") == "a" and "following the log" in line["message"] for line in log)
    assert "hunter2" not in shown + api.run.err and TOKEN not in api.run.err


def test_a_dry_run_neither_reverses_nor_removes_its_namesake(dbweir, folder, app, target):
    dbweir("copy", app, target.url())
    (folder / "app.yaml").write_text(f"source: {app}\ntarget: {target.url()}\ndry-run: yes\n")
    (folder / ".serve").mkdir()
    (folder / ".serve/app.reverse").touch()
    api = Served(dbweir, "serve", folder)
    api.run.says("reverse sync has no dry run")
    api("DELETE", f"{JOBS}/app", status=204)
    assert target.value("SELECT COUNT(*) FROM _dbweir._dbweir_jobs") == 1


def test_failing_jobs_start_again_and_harm_no_other(dbweir, folder, app, source, target):
    (folder / "good.yaml").write_text(f"source: ${{FROM}}\ntarget: {target.url()}\n")
    (folder / "bad.yaml").write_text("sorce: x\n")
    api = Served(dbweir, "serve", folder, env={"FROM": app})
    pid = api.until("good", "streaming")["pid"]
    assert "sorce" in api.until("bad", lambda job: job["restarts"] > 1)["error"]
    api.run.says("again in 2 s")
    assert (
        "another dbweir" in dbweir("serve", folder, "--listen", "127.0.0.1:0", status=FAILED).error
    )
    api("POST", f"{JOBS}/bad/pause")

    os.kill(pid, signal.SIGSTOP)
    try:
        api.until("good", "unresponsive")
    finally:
        os.kill(pid, signal.SIGKILL)
    source.query("INSERT INTO app.log VALUES ('after')")
    wait_same(api.run, source, target, "app")
    again = api.until("good", "streaming")
    assert again["restarts"] == 1 and again["counts"]["tables_done"] == 2

    api.run.kill()
    wait_until(lambda: not is_running(again["pid"]), "the job to end with its server")
    api = Served(dbweir, "serve", folder, env={"FROM": app})
    api.until("good", "streaming")
    assert api.jobs()["bad"]["stage"] == "paused"
    api("DELETE", f"{JOBS}/bad", status=502)
    api("DELETE", f"{JOBS}/bad?keep=records", status=204)
    assert (folder / "bad.yaml.removed").exists()
    (folder / "good.yaml").unlink()
    api.run.until(lambda: not api.jobs(), "the job to go with its file")
    api.run.stop()


def test_several_targets_and_a_job_that_was_taken_over(dbweir, folder, app, source, target):
    api = Served(dbweir, "serve", folder)
    api(
        "POST",
        JOBS,
        {"name": "n", "source": app, "targets": {"db": target.url(), "lake": "file:lake"}},
        201,
    )
    api.until("n:n-db", "streaming")
    api.until("n:n-lake", "streaming")
    assert "several targets" in api("POST", f"{JOBS}/n/cutover", status=409)["error"]
    api("POST", f"{JOBS}/n:n-lake/pause")
    api.until("n:n-lake", "paused")
    assert not api.jobs()["n:n-db"]["paused"]
    api("DELETE", f"{JOBS}/n", status=204)

    job = {"name": "one", "source": app, "target": target.url(), "existing": "drop"}
    api("POST", JOBS, job, 201)
    api.until("one", "streaming")
    other = dbweir.start("migrate", app, target.url(), "--name", "one", "--if-running", "take-over")
    other.says("following")
    source.query("INSERT INTO app.log VALUES ('new owner')")
    assert api.until("one", "failed")["restart_in_seconds"] is None
    api("POST", f"{JOBS}/one/resume")
    api.until("one", "standby")
    api("DELETE", f"{JOBS}/one", status=204)
    source.query("INSERT INTO app.log VALUES ('goes on')")
    other.until(lambda: ("goes on",) in target.query("SELECT * FROM app.log"), "the row").stop()
    api.run.stop()


def test_a_job_listens_by_itself_and_shows_a_stuck_target(dbweir, app, source, target):
    api = Served(dbweir, "migrate", app, target.url())
    api.until("app", "streaming")
    assert api("GET", "/healthz") and "<title>" in api.send("GET", "/")[1]
    api("DELETE", f"{JOBS}/app", status=409)
    with target.connect() as connection, connection.cursor() as cursor:
        cursor.execute("LOCK TABLES app.log WRITE")
        before = api.jobs()["app"]["counts"]["target_us"]
        source.query("INSERT INTO app.log VALUES ('held up')")
        api.until("app", lambda job: job["counts"]["target_us"] > before + 2e6)
        api.until("app", lambda job: (job["lag_seconds"] or 0) > 2)
    wait_same(api.run, source, target, "app")
    api("POST", f"{JOBS}/app/pause")
    api.until("app", "paused")
    api("POST", f"{JOBS}/app/resume")
    api.until("app", "streaming")
    api.run.stop()


def test_a_job_made_over_http_is_confined(dbweir, folder, closed_port):
    api = Served(dbweir, "serve", folder, env={"SECRET": "the server's own"})
    url = f"mysql://app@127.0.0.1:{closed_port}/app"
    (folder / "private").write_text("the server's own")
    for keys, said in [
        ({"name": "../up"}, "needs a name"),
        ({"name": "a\0b"}, "needs a name"),
        ({"tables": "${SECRET}"}, "may not read the variable"),
        ({"tables": f"${{file:{folder}/private}}"}, "outside the folder"),
        ({"target": "file:../../out"}, "outside the folder"),
        ({"state": str(folder)}, "outside the folder"),
        ({"target": "plugin:own.so"}, "plug-in"),
        ({"listen": "127.0.0.1:0"}, "may not use listen"),
        ({"command": "verify"}, "migrate, copy or sync"),
        ({"wrokers": 2}, "wrokers"),
    ]:
        error = api("POST", JOBS, {"name": "x", "source": url, "target": url, **keys}, 400)["error"]
        assert said in error and "server's own" not in error and "trial" not in error
    for text in ["", "[]", '{"name": "x", hunter2']:
        assert "hunter2" not in api("POST", JOBS, text, 400)["error"]
    assert not api.jobs()
    api.run.stop()


def test_the_rules_of_access(dbweir, folder):
    api = Served(dbweir, "serve", folder, token=None)
    api.token = (folder / ".serve/token").read_text().strip()
    assert (folder / ".serve/token").stat().st_mode & 0o077 == 0
    pause = f"{JOBS}/none/pause"
    for method, path, headers, status in [
        ("GET", JOBS, {"Authorization": None}, 200),
        ("POST", pause, {}, 404),
        ("POST", pause, {"Authorization": None}, 401),
        ("DELETE", f"{JOBS}/none", {"Authorization": f"Bearer {api.token[:-1]}"}, 401),
        ("GET", JOBS, {"Host": "other.example"}, 403),
        ("POST", pause, {"Origin": "http://other.example"}, 403),
        ("POST", pause, {"Origin": "null"}, 403),
        ("POST", pause, {"Origin": api.url[:-1]}, 404),
        ("POST", JOBS, {"Content-Length": str(4 * 2**20 + 1)}, 413),
        ("PUT", JOBS, {}, 405),
        ("POST", f"{JOBS}/none/cutover", {}, 404),
        ("GET", "/.serve/token", {}, 404),
    ]:
        api(method, path, None, status, headers)
    api("POST", JOBS, iter([b" " * 2**20] * 5), 413)

    api.run.stop()
    api = Served(dbweir, "serve", folder)
    held = [socket.create_connection(("127.0.0.1", api.port)) for _ in range(129)]
    assert held[-1].recv(1) == b""
    for connection in held:
        connection.close()
    api.run.stop()


def test_tls_and_a_token_for_everything_behind_another_name(dbweir, folder, tmp_path):
    authority = certificate(tmp_path, "ca")
    certificate(tmp_path, "own", authority, x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    options = ["serve", folder, "--allow-host", "proxy.example", "--tls-cert", tmp_path / "own.pem"]
    local = ["--listen", "127.0.0.1:0"]
    key = ["--tls-key", tmp_path / "own.key"]
    assert "needs a token" in dbweir(*options, *key, *local, status=USAGE).error
    wrong = dbweir(
        *options,
        "--tls-key",
        tmp_path / "ca.key",
        *local,
        status=USAGE,
        env={"DBWEIR_TOKEN": TOKEN},
    )
    assert "not a certificate and its key" in wrong.error
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.load_verify_locations(tmp_path / "ca.pem")
    api = Served(dbweir, *options, *key, tls=client)
    api("GET", JOBS, headers={"Host": "proxy.example"})
    for path, status in [(JOBS, 401), ("/metrics", 401), ("/healthz", 200), ("/", 200)]:
        assert api.send("GET", path, headers={"Authorization": None})[0] == status
    api.run.stop()


def test_the_alert_rules_and_the_manual_know_the_metrics():
    rules = ROOT / "examples/alerts.yml"
    promtool("check", "rules", rules)
    declared, used, documented = (
        set(re.findall(r"dbweir_job_\w+", path.read_text()))
        for path in (ROOT / "src/web/metrics.c", rules, ROOT / "docs/serving.md")
    )
    assert used <= declared == documented
