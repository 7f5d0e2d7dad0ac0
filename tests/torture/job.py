"""One job, which is started again as a service manager would, but only after an end that is due."""

import re
import shutil
import signal

from harness import BINARY, FAILED, TRY_AGAIN, UNTIL_CAUGHT_UP

NO_ORPHAN = ("setpriv", "--pdeathsig", "KILL")
BEGUN = re.compile(r"copying |following the log from|applying \d+ of|caught up")
FOLLOWING = re.compile(r"following the log from|applying \d+ of")
NO_ROOM = re.compile(r"No space left|disk is full|nearly full|disk I/O error")


class Job:
    """Each of `commands` but the last ends by itself, and is followed by the next."""

    def __init__(self, dbweir, disk, name, source, target, *commands):
        self.name, self.source, self.target = name, source, target
        self._dbweir, self._disk, self._commands = dbweir, disk, list(commands)
        self.homes = 0
        self.run, self._has_copied = None, False

    @property
    def command(self):
        return self._commands[0][0]

    @property
    def is_alive(self):
        return self.run.process.poll() is None

    @property
    def stage(self):
        said = self.run.err
        if not BEGUN.search(said):
            return "start"
        return "stream" if FOLLOWING.search(said) and self.command != "copy" else "copy"

    @property
    def has_copied(self):
        self._has_copied = self._has_copied or self.stage == "stream"
        return self._has_copied

    def start(self, *more):
        state = self._disk.inside / f"state-{self.name}-{self.homes}"
        program, *arguments = *self._disk.entry, *NO_ORPHAN, BINARY, *self._commands[0]
        arguments += ["--state", state, *more]
        self.run = self._dbweir.start(
            *arguments, program=program, env={"TMPDIR": self._disk.inside}
        )

    def forget_state(self):
        shutil.rmtree(self._disk.outside / f"state-{self.name}-{self.homes}", ignore_errors=True)

    def _expect(self, *statuses):
        """Besides these, it may end if a server is away or its disk is full."""
        status = self.run.wait((*statuses, TRY_AGAIN, FAILED)).process.returncode
        last_words = "".join(self.run.err.splitlines()[-2:])
        assert status != FAILED or NO_ROOM.search(last_words), f"status {status} from {self.run}"

    def tend(self):
        if self.is_alive:
            return
        if self.run.process.returncode == 0 and len(self._commands) > 1:
            self._commands.pop(0)
        else:
            self._expect()
        self.start()

    def kill(self):
        self.run.process.kill()
        self.run.process.wait()

    def stop(self):
        """Before it has set up its handler, the signal kills it."""
        self.run.process.terminate()
        self._expect(0, 128 + signal.SIGTERM, -signal.SIGTERM)

    def finish(self):
        self.stop()
        self.start(*UNTIL_CAUGHT_UP)
        self.run.wait()
