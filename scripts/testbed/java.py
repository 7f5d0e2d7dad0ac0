"""Programs written in Java, on a set of Maven artifacts that scripts/setup.d/ has fetched."""

import fcntl
import hashlib
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .kinds import TOOLS

# For short runs: starting takes half the processor time. Not for a peer whose speed is measured.
QUICK = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m")


@dataclass(frozen=True)
class Java:
    """The artifacts that `maven_set NAME ...` has put in the tools folder."""

    name: str

    def installed(self) -> bool:
        return (TOOLS / self.name / ".ready").exists()

    def class_path(self) -> str:
        if not self.installed():
            raise RuntimeError(f"{self.name} is not installed: run `scripts/setup.sh test peers`")
        return ":".join(sorted(str(jar) for jar in (TOOLS / self.name / "lib").glob("*.jar")))

    def compile(self, source: Path) -> Path:
        """The folder of a source file's classes, which are made once for each text of it."""
        class_path = self.class_path()
        classes = TOOLS / self.name / "classes" / hashlib.sha256(source.read_bytes()).hexdigest()
        classes.mkdir(parents=True, exist_ok=True)
        with (classes / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (classes / ".ready").exists():
                command = ["javac", *(f"-J{flag}" for flag in QUICK), "-proc:none"]
                command += [
                    "-encoding",
                    "UTF-8",
                    "-cp",
                    class_path,
                    "-d",
                    str(classes),
                    str(source),
                ]
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode != 0:
                    raise RuntimeError(f"cannot compile {source}:\n{done.stderr}")
                (classes / ".ready").touch()
        return classes

    def command(self, main: Path | str, *args: object, flags: Sequence[str] = QUICK) -> list[str]:
        """Runs a source file without a package, or a class of the set. It ends with its starter."""
        class_path = self.class_path()
        if isinstance(main, Path):
            class_path, main = f"{self.compile(main)}:{class_path}", main.stem
        java = ["setpriv", "--pdeathsig", "KILL", "java", "-Dfile.encoding=UTF-8", *flags]
        return [*java, "-cp", class_path, main, *map(str, args)]

    def run(self, main: Path | str, *args: object, stdin: bytes = b"") -> str:
        """The standard output of a program that must succeed."""
        done = subprocess.run(self.command(main, *args), input=stdin, capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"{main} failed:\n{done.stderr.decode(errors='replace')[-4000:]}")
        return done.stdout.decode()
