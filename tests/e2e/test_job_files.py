"""`dbweir run`: how job files are read, what is said of wrong ones, and confinement."""

import json
import os
import re
import shlex

import jsonschema
import pytest

from connectors import one_kind
from harness import NO, USAGE
from judge import assert_same
from testbed import ROOT

ENDS = "source: mysql://app@db.invalid/shop\ntarget: postgres://app@dw.invalid/dw\n"
YAML = f"""# A comment, with é.
command: migrate
{ENDS}workers: 8
dry-run: true
until: caught-up
existing: drop
tables:
  orders:
    rename: sales.größe
    type: {{paid: boolean}}
  items:
lossy: {{zero-date: null}}
"""
AS_JSON = {
    "command": "migrate",
    "source": "mysql://app@db.invalid/shop",
    "target": "postgres://app@dw.invalid/dw",
    "workers": 8,
    "dry-run": True,
    "until": "caught-up",
    "existing": "drop",
    "tables": [{"orders": {"rename": "sales.größe", "type": {"paid": "boolean"}}}, "items"],
    "lossy": ["zero-date=null"],
}
MEANING = (
    "dbweir migrate mysql://app@db.invalid/shop postgres://app@dw.invalid/dw --tables orders"
    " --tables items --rename 'orders=sales.größe' --type orders.paid=boolean --until caught-up"
    " --dry-run --existing drop --workers 8 --lossy zero-date=null\n"
)


@pytest.fixture
def show(dbweir, tmp_path):
    """Checks a file with --print, which connects to nothing."""
    (folder := tmp_path / "jobs").mkdir()

    def run(content, *options, **named):
        path = folder / "job.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return dbweir("run", path, "--print", *options, **named)

    run.folder = folder
    return run


SAVED = {
    "plain": YAML,
    "mark and CRLF": "\ufeff" + YAML.replace("\n", "\r\n"),
    "CR": YAML.replace("\n", "\r"),
    "UTF-16": YAML.encode("utf-16"),
    "UTF-16 with no mark": YAML.encode("utf-16-be"),
    "letter case": YAML.replace("migrate", "Migrate")
    .replace("true", "YES")
    .replace("caught-up", "Caught-Up")
    .replace("workers", "Workers"),
    "quotes": YAML.replace("8", '"8"').replace("true", "'true'"),
    "key spellings": YAML.replace("dry-run", "dryRun").replace("until", "--until"),
    "document marks": f"---\n{YAML}...\n---\n",
    "anchors": "x-all: &all {workers: 8, until: now}\n<<: *all\n" + YAML.replace("workers: 8", ""),
    "JSON": json.dumps(AS_JSON),
    "JSON with tabs, a mark and comments": "\ufeff// Shop\n" + json.dumps(AS_JSON, indent="\t"),
    "JSON with a last comma": json.dumps({**AS_JSON, "name": None})[:-1] + ",}",
    "JSON with 8.0": json.dumps({**AS_JSON, "workers": 8.0}),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_mean_the_same_however_they_are_saved(show, form):
    assert show(SAVED[form]).out == MEANING


MISTAKES = [
    ("wrokers: 8", 3, "did you mean workers?"),
    ("tables:\n  orders:\n    renmae: a.b", 5, "did you mean rename?"),
    ("tables:\n  orders:\n    workers: 2", 5, "cannot stand under a table"),
    ("tables:\n  orders: sales.orders", 4, "as a mapping"),
    ("tables: []", 3, "tables is empty"),
    ("tables: *.orders", 3, "put quotes round"),
    ("until: now\nworkers: many\nname: x", 4, "not a whole number"),
    ("rename:\n  - a.b=c.d\n  - nonsense\n  - e.f=g.h", 5, "nonsense"),
    ("existing: maybe", 3, "refuse|truncate|drop"),
    ("dry-run: perhaps", 3, "true or false"),
    ("workers: [1, 2]", 3, "one value"),
    ("exclude:", 3, "needs a value"),
    ("undo: true", 3, "migrate has no option undo"),
    ("command: status", 3, "not a job"),
    ("workers: 1\nname: x\nworkers: 2", 5, "the first is on line 3"),
    ("dry-run: no\ndry_run: yes", 4, "twice"),
    ("tables:\n  a: {}\n  a: {}", 5, "twice"),
    ("name: ${NOT_SET}", 3, "NOT_SET is not set"),
    ("name: ${file:missing}", 3, "No such file"),
    ("name: !secret x", 3, "tag"),
    ("tables:\n\xa0\xa0orders:", 3, "line 4 has a no-break space"),
    ("tables:\n\t- a", 4, "indent with spaces"),
    ("---\nname: x", 4, "second document"),
    ("x-deep: " + "[" * 300 + "]" * 300, 3, "limit of 256"),
    (
        "x-0: &a0 [a, a]\n"
        + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)).strip(),
        None,
        "limit of 64 MiB",
    ),
]


@pytest.mark.parametrize(("text", "line", "said"), MISTAKES, ids=[case[2] for case in MISTAKES])
def test_a_mistake_is_named_with_its_line(show, text, line, said):
    run = show(f"{ENDS}{text}\n", status=USAGE)
    assert re.search(rf"job\.yaml:{line or '[0-9]+'}:", run.error)
    assert said in run.err


def test_mistakes_in_other_places(show):
    assert "job.yaml:3:" in show('{\n"source": "x",\n"target" "y"}', status=USAGE).error
    assert "job.yaml:3: there is no" in show('{\n"name": "x",\n"nmae": 1}', status=USAGE).error
    assert "job.yaml:3: the byte 0xe9" in show(ENDS.encode() + b"# caf\xe9", status=USAGE).error
    assert "mapping" in show("", status=USAGE).error
    assert "no target" in show("source: mysql://db.invalid", status=USAGE).error
    assert "limit" in show(ENDS + "#" * (4 << 20), status=USAGE).error
    run = show(ENDS.replace("app@dw.invalid", "app:hunter2@dw.invalid:port"), status=USAGE)
    assert "job.yaml:2:" in run.error
    assert "hunter2" not in run.err


def test_variables(show):
    (show.folder / "name.txt").write_bytes(b"\xef\xbb\xbffrom file\r\n")
    text = f"{ENDS}name: ${{file:name.txt}}-${{A}}-${{B:-b}}-$${{C}}-$D\n"
    assert shlex.split(show(text, env={"A": "${B}\nworkers: 2"}).out)[4:] == [
        "--name",
        "from file-${B}\nworkers: 2-b-${C}-$D",
    ]


def test_the_command_line_wins_and_rules_add_up(show):
    out = show(YAML, "--workers", "2", "--tables", "users", "--lossy", "nul=strip").out
    assert "--tables users --rename" in out
    assert "--workers 2 --lossy zero-date=null --lossy nul=strip" in out
    assert "--until caught-up" in show(ENDS, "--until", "Caught-Up").out
    verify = show(YAML + "progress-db: own", "--command", "verify").out
    assert "--until" not in verify and "--progress-db own" in verify
    assert "no option --undo" in show(YAML, "--undo", status=USAGE).error


def test_a_dry_run_is_not_lost_with_its_command(show):
    source = "source: mysql://db.invalid/shop\n"
    one = source + "target: mysql://a.invalid\n"
    several = source + "targets: [mysql://a.invalid, {target: mysql://b.invalid, dry-run: yes}]"
    for text in (one + "dry-run: yes", several):
        for words in (["cutover"], ["cutover", "--undo"], ["verify", "--repair"]):
            error = show(text, "--command", *words, status=USAGE).error
            assert "job.yaml:" in error and "has no dry run" in error
        for command in ("verify", "check"):
            show(text, "--command", command)
        assert "--dry-run" in show(text, "--command", "copy").out
    show(one + "dry-run: yes", "--command", "tail", status=USAGE)
    show(one + "dry-run: no", "--command", "cutover")


def test_each_target_has_the_common_keys_and_its_own(show):
    text = """
        source: mysql://db.invalid/shop
        name: shop
        exclude: tmp
        dry-run: yes
        plugin-secret: token=hunter2
        targets:
          copy: mysql://other.invalid
          lake: {target: "file:out", tables: orders, exclude: old, dry-run: no, compress: zstd}
    """
    assert show(text).out.splitlines() == [
        "dbweir migrate mysql://db.invalid/shop mysql://other.invalid --exclude tmp"
        " --plugin-secret SECRET --dry-run --name shop-copy",
        "dbweir migrate mysql://db.invalid/shop file:out --tables orders --exclude tmp"
        " --exclude old --compress zstd --plugin-secret SECRET --name shop-lake",
    ]


def test_a_targets_own_rule_wins_wherever_it_stands(show):
    source = "source: mysql://db.invalid/shop\n"
    common = "lossy: nul=strip\nrename: a=b\n"
    own = "targets: [{target: 'mysql://other.invalid', lossy: nul=stop, rename: a=c}]\n"
    for text in (common + own, own + common):
        out = show(source + text, "--rename", "a=d").out
        assert "--rename a=d --rename a=c --rename a=b --lossy nul=strip --lossy nul=stop" in out


def test_a_pipe_serves_every_target(show):
    text = """
        source: mysql://db.invalid/shop
        hash: email
        hash-key-file: /dev/stdin
        targets: [mysql://one.invalid, mysql://two.invalid]
    """
    reading, writing = os.pipe()
    os.write(writing, b"key")
    os.close(writing)
    with open(reading) as pipe:
        assert len(show(text, stdin=pipe).out.splitlines()) == 2


def test_the_schema_agrees_with_the_reader(dbweir):
    schema = dbweir("run", "--json-schema").report
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    validator.validate(AS_JSON)
    validator.validate({"source": "x", "targets": {"a": "y", "b": {"target": "z", "workers": 2}}})
    wrong = [{"wrokers": 1}, {"existing": "maybe"}, {"tables": {"a": {"workers": 1}}}]
    assert [keys for keys in wrong if validator.is_valid({**AS_JSON, **keys})] == []
    listed = set(re.findall(r"^  --([a-z-]+)", dbweir("migrate", "--help").out, re.MULTILINE))
    assert len(listed) > 20
    assert listed <= schema["properties"].keys()


def test_the_manuals_job_files_are_accepted(show):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/job-files.md").read_text(), re.DOTALL)
    assert blocks
    (show.folder / "dw-password").write_text("x")
    for block in blocks:
        show(block, env={"SHOP_PASSWORD": "x"})


ESCAPES = [
    "name: ${HOME}",
    "name: ${file:../outside}",
    "name: ${file:link}",
    "state: ../state",
    "state: new/../../state",
    "state: dangling",
    "state: OUTSIDE",
    "define: link",
    "lua: '`a:b`:../outside'",
    "tables: {orders: {lua: link}}",
    "hash-key-file: OUTSIDE",
    "transform-plugin: inside.so",
    "source-password-file: OUTSIDE",
    "target: file:../out",
    "target: FILE:../out",
    "target: store:OUTSIDE",
    "target: plugin:inside.so",
    "target: mysql://db.invalid?ssl-ca=../outside",
    "target: postgres://db.invalid/dw?ssl-key=%2e%2e/outside",
    "target: postgres://%2Fnowhere/dw",
    "source: OUTSIDE",
    "source: other:db.invalid?driver=outside",
    "from: debezium:../outside",
    'source: "-"',
]


@pytest.mark.parametrize("line", ESCAPES)
def test_a_confined_job_reaches_nothing_outside(show, tmp_path, line):
    (outside := tmp_path / "outside").write_text("text")
    (show.folder / "link").symlink_to(outside)
    (show.folder / "dangling").symlink_to(tmp_path / "nowhere")
    others = [other for other in ENDS.splitlines() if other[:7] != line[:7]]
    text = "\n".join([line.replace("OUTSIDE", str(outside)), "command: sync", *others])
    error = show(text, "--confine", show.folder, status=USAGE).error
    assert "job.yaml:1:" in error
    assert "confined" in error


@one_kind
def test_a_job_runs_with_secrets_and_is_verified_by_the_same_file(
    dbweir, tmp_path, source, target, app, account
):
    password = "p%41@ss:/?ssl-x#"
    account(source, "reader", password=password)
    account(target, "writer", password=password)
    (tmp_path / "secret").write_text(password + "\n")
    (path := tmp_path / "job.yaml").write_text(f"""
        source: mysql://reader:${{PASSWORD}}@127.0.0.1:{source.port}/app
        target: mysql://writer:${{file:secret}}@127.0.0.1:{target.port}
        state: own
        until: caught-up
    """)
    run = dbweir("run", path, env={"PASSWORD": password})
    assert_same(source, target, "app")
    kept = b"".join(file.read_bytes() for file in (tmp_path / "own").rglob("*") if file.is_file())
    assert b"reader@" in kept
    assert b"ssl-x" not in kept + run.err.encode()
    dbweir("run", path, "--command", "verify", env={"PASSWORD": password})
    target.query("DELETE FROM app.item WHERE id = 2")
    dbweir("run", path, "--command", "verify", env={"PASSWORD": password}, status=NO)


@one_kind
def test_a_confined_job_has_only_its_own_folder(dbweir, tmp_path, source, app, account):
    account(source, "reader", password="hunter2")
    (dbweir.home / ".my.cnf").write_text("[client]\npassword=hunter2\n")
    (folder := tmp_path / "own").mkdir()
    (path := folder / "job.yaml").write_text(
        f"command: tail\nuntil: caught-up\nsource: {source.url('app', 'reader')}\n"
    )
    env = {"DBWEIR_SOURCE_PASSWORD": "hunter2"}
    assert "denied" in dbweir("run", path, "--confine", folder, env=env, status=3).error
    (folder / "password").write_text("hunter2")
    path.write_text(path.read_text() + "source-password-file: password\n")
    dbweir("run", path, "--confine", folder)
    assert list(folder.glob("state/dbweir/*"))
    assert not dbweir.state.exists()
