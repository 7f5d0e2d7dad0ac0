"""A short round of the torture, and proof that its judges can fail."""

from contextlib import closing

import pytest

from torture import replay, steady
from torture.rounds import Rig

SEED = 1
DAMAGE = {
    "lost": "DELETE FROM app.ledger WHERE serial = 1",
    "repeated": "INSERT INTO app.ledger VALUES (1, 'entry')",
    "wrong": "UPDATE app.counter SET n = n + 1 WHERE id = 7",
}
peers = pytest.mark.peers


@pytest.mark.parametrize(
    "path",
    [
        "mariadb-postgres",
        pytest.param("mariadb-mariadb", marks=peers),
        pytest.param("mysql-mariadb", marks=peers),
    ],
)
def test_a_round_loses_nothing_and_any_damage_would_show(path, tmp_path):
    with closing(Rig(path, SEED, tmp_path)) as rig:
        round_ = rig.round(1)
        assert round_.play(8).total() == 8
        target = rig.ends[-1].server
        for damage in ("lost", "repeated"):
            target.query(DAMAGE[damage])
            with pytest.raises(AssertionError, match="ledger"):
                round_.judge()
            target.query(DAMAGE["lost"])
            target.query(DAMAGE["repeated"])
            round_.judge()
        target.query(DAMAGE["wrong"])
        with pytest.raises(AssertionError, match="counter"):
            round_.judge()


def test_a_stream_with_a_line_lost_repeated_or_wrong_would_show(tmp_path):
    with closing(Rig("mariadb-file", SEED, tmp_path)) as rig:
        rig.round(1).play(2)
        source, lines = rig.ends[0].server, rig.ends[-1].lines()
        for table, column in (("ledger", "serial"), ("counter", "n")):
            at = max(at for at, line in enumerate(lines) if line.get("table") == table)
            wrong = {**lines[at], "after": {**lines[at]["after"], column: -1}}
            for instead in ([], [lines[at]] * 2, [wrong]):
                with pytest.raises(AssertionError):
                    replay.assert_replays([*lines[:at], *instead, *lines[at + 1 :]], source)
        replay.assert_replays(lines, source)


def test_a_leak_is_not_flat_but_a_saw_is():
    def samples(what, value):
        return [dict.fromkeys(steady.SLACK, 9) | {what: value(n)} for n in range(720)]

    assert steady.growing(samples("memory", lambda n: n * 4096)) == ["memory"]
    assert steady.growing(samples("open files", lambda n: n // 100)) == ["open files"]
    assert steady.growing(samples("state directory", lambda n: n % 64 << 19)) == []
