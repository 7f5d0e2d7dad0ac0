"""Counting the row changes in a binlog file, by the server's own tool."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from testbed import Kind


def mysqlbinlog_command(kind: Kind, log: Path) -> list[str | Path]:
    return [kind.program("mysqlbinlog"), "--no-defaults", "-v", "--base64-output=DECODE-ROWS", log]


def count_lines(command: Sequence[str | Path], pattern: bytes) -> int:
    """How many lines of the command's output match `pattern`."""
    matches = re.compile(pattern).search
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        count = sum(1 for line in process.stdout if matches(line))
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with status {process.returncode}")
    return count


def count_rows(kind: Kind, log: Path) -> int:
    return count_lines(mysqlbinlog_command(kind, log), rb"^### (INSERT|UPDATE|DELETE) ")
