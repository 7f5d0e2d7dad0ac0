"""Help, wrong usage, and how progress is shown."""

import os
import pty
import re
import select

import pytest

from harness import TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE

COMMANDS = ["migrate", "copy", "sync", "verify", "check", "cutover", "tail", "events"]
REDRAW = re.compile(r"\x1b\[|\r[^\n]")


def test_help_lists_the_commands(dbweir):
    text = dbweir("--help").out
    assert [command for command in COMMANDS if command not in text] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(dbweir, command):
    text = dbweir(command, "--help").out
    assert "example" in text.lower()
    assert re.search(rf"dbweir {command} .*mysql://", text)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("migrat URL URL", "migrat"),
        ("migrate URL", "TARGET"),
        ("migrate URL URL --no-such-option", "--no-such-option"),
        ("migrate URL URL --existing maybe", "maybe"),
        ("migrate URL URL --lock-timeout soon", "soon"),
        ("migrate URL URL --rename nonsense", "nonsense"),
        ("tail URL --format nonsense", "nonsense"),
        ("tail URL --from", "--from"),
        ("migrate URL URL --verify --compare-on both", "both"),
        ("migrate URL URL --tls-cert client.pem", "needs --listen"),
        ("migrate URL URL --lossy t.made_*:zero-date=null", "is not a rule"),
        ("tail URL --mask t;u:card_*", "is not the name of a column"),
        ("tail URL?ssl-mode=sometimes", "sometimes"),
    ],
)
def test_wrong_usage_names_the_mistake(dbweir, closed_port, arguments, named):
    url = f"mysql://root@127.0.0.1:{closed_port}/app"
    run = dbweir(*arguments.replace("URL", url).split(), status=USAGE)
    assert named.lower() in run.error.lower()
    assert run.out == ""


def test_an_option_that_does_nothing_for_the_target_is_named(dbweir, closed_port):
    url = f"mysql://root@127.0.0.1:{closed_port}/app"
    options = ("--topic", "t", "--format", "csv", "--retry-for", "0")
    said = dbweir("copy", url, url, *options, status=TRY_AGAIN).err
    assert re.findall(r"--(\S+) has no effect", said) == ["format", "topic"]


def test_progress_is_plain_lines_when_not_on_a_terminal(dbweir, target, app):
    run = dbweir("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    assert "copying " in run.err
    assert not REDRAW.search(run.err)


def test_progress_is_redrawn_on_a_terminal(dbweir, target, app):
    screen, terminal = pty.openpty()
    shown = bytearray()

    def redrawn():
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65536))
        return REDRAW.search(shown.decode(errors="replace"))

    try:
        job = dbweir.start("migrate", app, target.url(), stderr=terminal, env={"TERM": "xterm"})
        job.until(redrawn, "a progress line").kill()
    finally:
        os.close(terminal)
        os.close(screen)
