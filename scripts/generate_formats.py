"""Writes a folder of tests/formats/ with the present dbweir: generate_formats.py PROGRAM FOLDER."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from testbed import Server, best_kind

# A collation that every server has, so that each can load the target.
PORTABLE = ("--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci")
START = """
CREATE DATABASE app;
CREATE TABLE app.item (id INT PRIMARY KEY, name VARCHAR(400), fee DECIMAL(6,2), seen DATETIME(3));
INSERT INTO app.item VALUES (1, 'one', 1.5, '2026-01-31 08:00:00.125'), (2, 'two', NULL, NULL);
"""
PLAIN = """
UPDATE item SET fee = -2.25 WHERE id = 1;
ALTER TABLE item ADD size ENUM('s', 'm') DEFAULT 'm';
SET binlog_row_image = MINIMAL;
DELETE FROM item WHERE id = 2;
"""
COMPRESSED = "INSERT INTO item VALUES (3, REPEAT('é', 300), 0, NULL, 's')"


def main(program: str, folder: Path) -> None:
    def dbweir(*arguments: str) -> bytes:
        return subprocess.run([program, *arguments], stdout=subprocess.PIPE, check=True).stdout

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with (
        Server(best_kind(), *PORTABLE) as source,
        Server(best_kind(), *PORTABLE) as target,
        tempfile.TemporaryDirectory() as state,
    ):
        source.script(START)
        url, span = source.url("app"), ("--from", str(source.position()), "--until", "caught-up")
        dbweir("copy", url, target.url(), "--state", state)
        dump = [*target.client_command("mysqldump"), "--set-gtid-purged=OFF", "--compact"]
        with (folder / "target.sql").open("wb") as out:
            subprocess.run(
                [*dump, "--hex-blob", "--databases", "app", "_dbweir"], stdout=out, check=True
            )
        for changes, options in [(PLAIN, ()), (COMPRESSED, ("--store-zstd",))]:
            source.script(changes, "app")
            dbweir("sync", url, f"store:{folder}/store", *span, *options)
            if changes is PLAIN:
                copy = shutil.copytree(folder / "store", Path(state, "copy"))
                files = (f"file:{folder}/files", "--state", f"{state}/files")
                dbweir("sync", f"store:{copy}", *files, "--from", "earliest", *span[2:])
        (folder / "changes.jsonl").write_bytes(dbweir("tail", url, *span, "--state", state))
        shutil.copy(Path(state, "history.db"), folder)
    dbweir("tail", f"store:{folder}/store", "--name", "reader", "--until", "caught-up")
    for lock in folder.glob("store/consumers/*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
