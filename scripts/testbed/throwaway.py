"""What every throwaway server has: a temporary folder, a process, and a tidy end."""

import atexit
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from .waiting import wait_until

HOST = "127.0.0.1"
Self = TypeVar("Self")


def free_port() -> int:
    # Below the ephemeral range, so that no client takes the port while its server restarts.
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
            return port


class Throwaway:
    """Starts when made. Use it in a `with`, or call close(); it ends with its maker's thread."""

    stop_signal, kill_signal = signal.SIGTERM, signal.SIGKILL
    _process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def _making(self) -> Iterator[None]:
        self.folder = Path(tempfile.mkdtemp(prefix="dbweir-"))
        self.datadir = self.folder / "data"
        atexit.register(self.close)
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _launch(
        self,
        command: Sequence[str],
        probe: Callable[[], object],
        refusal: type[Exception],
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Runs the server, and waits until `probe` neither raises `refusal` nor gives False."""
        log = self.folder / "error.log"
        with log.open("ab") as output:
            process = self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=env,
                start_new_session=True,
            )

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{self} did not start:\n{log.read_text()[-3000:]}")
            try:
                return probe() is not False
            except refusal:
                return False

        wait_until(answers, f"{self} to start", timeout_s=300)

    def _disconnect(self) -> None:
        """Closes the connection that it keeps to the server, if it does."""

    def stop(self, how: signal.Signals | None = None) -> None:
        self._disconnect()
        if self._process is not None:
            self._process.send_signal(how or self.stop_signal)
            self._process.wait()
            self._process = None

    def kill(self) -> None:
        """Ends all of its processes at once, so that the next start is a crash recovery."""
        self.stop(self.kill_signal)

    def close(self) -> None:
        """Ends the server and deletes its data."""
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.unregister(self.close)
