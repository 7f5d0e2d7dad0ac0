"""A small file system for all that dbweir writes, which can be filled to the last byte."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

SIZE = "192m"


class Disk:
    """A tmpfs in a mount namespace, which takes no privilege and ends with this process.

    dbweir is run under `entry` and knows it as `inside`; the torture reaches it as `outside`. Where
    namespaces are forbidden it is a plain folder, and `can_fill` is false.
    """

    def __init__(self, folder):
        folder.mkdir()
        hold = f'mount -t tmpfs -o size={SIZE} torture "$0" && echo && read -r line'
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", hold, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.can_fill = bool(self._holder.stdout.readline())
        self.inside = self.outside = folder
        self.entry = []
        if self.can_fill:
            pid = self._holder.pid
            self.outside = Path(f"/proc/{pid}/root{folder}")
            self.entry = ["nsenter", f"--target={pid}", "-U", "-m", "--preserve-credentials"]

    def close(self):
        self._holder.communicate()

    def fill(self):
        """Takes all the room that there is now."""
        with open(self.outside / "ballast", "ab", buffering=0) as ballast:
            room = os.statvfs(self.outside)
            with suppress(OSError):  # There is none, or dbweir has just taken some.
                os.posix_fallocate(ballast.fileno(), ballast.tell(), room.f_bavail * room.f_frsize)

    def free(self):
        (self.outside / "ballast").unlink()
