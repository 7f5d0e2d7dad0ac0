"""Runs each fuzz target for a while, and says what it has found. `make fuzz` builds them first."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import seeds

from testbed import ROOT

BUILD = ROOT / "build/fuzz"
LIMITS = (
    "-max_len=16384",
    "-malloc_limit_mb=256",
    "-rss_limit_mb=2048",
    "-entropic=0",  # Its bookkeeping takes twice as long as these targets do.
    "-timeout=0",  # fuzz.c limits the CPU time of an input instead.
)
SANITIZERS = {
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=12:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def command(folder, fuzzer=BUILD / "fuzzer"):
    """The arguments and the environment for the target whose folder that is."""
    (folder / "corpus").mkdir(exist_ok=True)
    inputs = (folder / "corpus", folder / "seeds", ROOT / "tests/fuzz/findings" / folder.name)
    arguments = [fuzzer, *LIMITS, f"-dict={folder}/dictionary", f"-artifact_prefix={folder}/"]
    arguments += [path for path in inputs if path.exists()]
    return arguments, SANITIZERS | dict(os.environ, DBWEIR_FUZZ_TARGET=folder.name)


def fuzz(target, seconds):
    folder = BUILD / "runs" / target
    seeds.write(target, folder)
    arguments, environment = command(folder)
    with (folder / "log").open("wb") as log:
        arguments.append(f"-max_total_time={seconds}")
        done = subprocess.run(
            arguments, env=environment, stdin=subprocess.DEVNULL, stderr=log, check=False
        )
    text = (folder / "log").read_text(errors="replace")
    inputs, edges = [(0, 0), *re.findall(r"^#(\d+)\s+\w+\s+cov: (\d+)", text, re.M)][-1]
    result = f"FINDING: see {folder}/log" if done.returncode else "no finding"
    print(f"{target:9}{int(inputs):>13,} inputs{int(edges):>8,} edges  {result}", flush=True)
    return not done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(seeds.TARGETS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target; default: 600")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="default: one a core")
    given = parser.parse_args()
    if unknown := set(given.targets) - set(seeds.TARGETS):
        parser.error(f"{unknown.pop()} is not one of: {' '.join(seeds.TARGETS)}")
    if given.seconds < 1 or given.jobs < 1:
        parser.error("--seconds and --jobs must be 1 or more")
    targets = dict.fromkeys(given.targets or seeds.TARGETS)
    with ThreadPoolExecutor(given.jobs) as pool:
        results = list(pool.map(lambda target: fuzz(target, given.seconds), targets))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
