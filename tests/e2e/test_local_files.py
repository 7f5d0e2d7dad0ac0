"""A MySQL server can answer any statement by asking for a file of the client's. It gets none."""

import pytest

from harness import FAILED, NO, TRY_AGAIN, UNTIL_CAUGHT_UP
from impostors import FileAsker
from judge import assert_same
from samples import add_ballast

pytestmark = pytest.mark.usefixtures("one_flavour")
PRIVATE = b"not for any server"


@pytest.fixture
def private(tmp_path):
    (path := tmp_path / "private").write_bytes(PRIVATE)
    return path


@pytest.mark.parametrize(
    ("end", "cue"),
    [
        ("source", b"SHOW VARIABLES"),
        ("source", b"SHOW CREATE TABLE"),
        ("source", b"binlog_checksum"),
        ("target", b"SHOW VARIABLES"),
        ("target", b"CREATE TABLE"),
    ],
)
def test_a_request_for_a_file_is_refused(dbweir, source, target, app, private, end, cue):
    with FileAsker(source if end == "source" else target, private, cue) as asker:
        ends = (asker.url("app"), target.url()) if end == "source" else (app, asker.url())
        options = (*UNTIL_CAUGHT_UP, "--retry-for", 0)
        dbweir("migrate", *ends, *options, status=(NO, FAILED, TRY_AGAIN))
    assert asker.requests
    assert PRIVATE not in b"".join(asker.heard)


def test_a_target_gets_the_rows_whatever_file_it_names(
    dbweir, source, target, app, private, set_global
):
    set_global(target, "local_infile", 1)
    add_ballast(source, "app", 2000)
    with FileAsker(target, private) as asker:
        dbweir("copy", app, asker.url())
    assert asker.requests
    assert PRIVATE not in b"".join(asker.heard)
    assert_same(source, target, "app")
