"""The manual, and the completions as the shells themselves read them."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from harness import BINARY, USAGE
from testbed import ROOT, wait_until

PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def output(*command, **named):
    done = subprocess.run(command, capture_output=True, text=True, **named)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def helps():
    listed = output(BINARY, "--help").split("Commands:\n")[1].split("\n\n")[0]
    return {name: output(BINARY, name, "--help") for name in re.findall(r"(?m)^  (\w+)", listed)}


def options_in(text):
    return set(re.findall(r"(?m)^  (--[a-z-]+)", text))


def test_the_manual_page_has_all_that_help_has(helps):
    environment = {**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    roff = output(BINARY, "--manual")
    page = output("man", "--warnings=w", "-l", "-", input=roff, env=environment)
    entries = re.split(r"(?m)^ {5,7}(?=--)", page.split("\nOPTIONS\n")[1].split("\nFORMATS\n")[0])
    users = {entry.split()[0]: entry.rsplit("For ", 1)[1] for entry in entries if "For " in entry}
    for name, text in helps.items():
        listed = {option for option, names in users.items() if name in re.findall(r"\w+", names)}
        assert listed == options_in(text)
        for example in text.split("Examples:\n")[1].splitlines():
            assert example.strip() in page
    assert len(users) > 80
    assert "\N{HYPHEN}" not in page


def test_the_manual_page_names_every_variable_that_is_read():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    read = set(re.findall(r'"(DBWEIR_[A-Z_]+)"', sources)) - {"DBWEIR_SERVED_"}
    manual = output(BINARY, "--manual")
    assert "DBWEIR_TOKEN" in read
    assert [name for name in read if name not in manual] == []


def test_the_pages_give_only_options_that_exist(helps):
    """Every `dbweir COMMAND ... --option` is one that the command takes."""
    checked = 0
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for name, rest in re.findall(r"(?m)(?:^|`|^\$ )dbweir +(\w+) ([^`|#\n]*)", text):
            if name in helps and name != "run":
                used = set(re.findall(r" (--[a-z-]+)", rest)) - {"--help"}
                assert used <= options_in(helps[name]), f"{page.name}: dbweir {name} {rest}"
                checked += len(used)
    assert checked > 50


def test_the_pages_link_to_pages_and_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
        return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}

    links = [
        (page.name, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())
    ]
    assert len(links) > 50
    for name, target, anchor in links:
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, target, anchor)


# Each makes Ctrl-T print the line as it stands, and clear it.
STARTS = {
    "bash": (
        ["bash", "--norc", "--noprofile", "-i"],
        """source completions/dbweir
        show() { printf '<%s>\\n' "$READLINE_LINE"; READLINE_LINE=; }; bind -x '"\\C-t": show'""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        """fpath=($PWD/completions $fpath); autoload compinit; compinit -u -D; bindkey -e
        show() { print -r "<$BUFFER>"; BUFFER=; }; zle -N show; bindkey '^T' show""",
    ),
}
# What is typed, and what Tab then adds.
CASES = [
    ("dbweir migr", "ate"),
    ("dbweir verify mysql://app@db/shop --repair-s", "ql"),
    ("dbweir tail --repair-s", ""),
    ("dbweir run job.yaml --dry", "-run"),
    ("dbweir copy --existing tr", "uncate"),
    ("dbweir copy --existing=tr", "uncate"),
    ("dbweir copy --dry-run --exi", "sting"),
    ("dbweir tail --format maxw", "ell"),
    ("dbweir verify --format maxw", ""),
    ("dbweir schema --to postg", "res"),
    ("dbweir sync --until c", "aught-up"),
    ("dbweir job rec", "opy"),
    ("dbweir store tr", "im"),
    ("dbweir run sho", "p.yaml"),
    ("dbweir tail --define sho", "p.yaml"),
    ("dbweir status --state fol", "der"),
    ("dbweir status --state sho", ""),
    ("dbweir copy --workers sho", ""),
]


@pytest.fixture
def folder(tmp_path):
    for name in ("completions", "folder"):
        (tmp_path / name).mkdir()
    (tmp_path / "shop.yaml").touch()
    for shell, name in (("bash", "dbweir"), ("zsh", "_dbweir"), ("fish", "dbweir.fish")):
        (tmp_path / "completions" / name).write_text(output(BINARY, "--completion", shell))
    return tmp_path


def environment(folder):
    return {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "vt100"}


@pytest.mark.parametrize("shell", STARTS)
def test_tab_completes_on_a_terminal(folder, shell):
    command, start = STARTS[shell]
    (folder / "begin").write_text(f"{start}\nPS1='ready: '\n")
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=folder, env=environment(folder), **streams
    )
    shown = bytearray()

    def answer(keys, pattern):
        def found():
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 65536))
            return re.search(pattern, shown.decode())

        shown.clear()
        os.write(screen, keys.encode())
        wait_until(found, f"{shell} to answer {keys!r}")
        return found()

    try:
        answer("source ./begin\n", "ready: ")
        for typed, added in CASES:
            line = answer(f"{typed}\t\x14", r"<(dbweir .*)>\r?\n")[1]
            assert line.rstrip(" =/") == typed + added
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(screen)


def test_fish_completes(folder):
    asked = "".join(f"complete -C {shlex.quote(typed)}; echo '<>'\n" for typed, _ in CASES)
    script = f"source completions/dbweir.fish\n{asked}"
    answers = output("fish", "--no-config", "-c", script, cwd=folder, env=environment(folder))
    for (typed, added), answer in zip(CASES, answers.split("<>\n")[:-1], strict=True):
        word = typed.split()[-1]
        offers = [line.split("\t")[0].rstrip("/") for line in answer.splitlines()]
        # It also offers what merely contains the letters.
        assert [offer for offer in offers if offer.startswith(word)] == [word + added] * bool(added)


def test_an_unknown_shell_is_refused(dbweir):
    for words in (["--completion"], ["--completion", "csh"]):
        assert "bash, zsh and fish" in dbweir(*words, status=USAGE).error
