"""What all benchmarks share: timing a command, alternating the sides, and the report."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from figures import Figure
from testbed import ROOT

DBWEIR = os.environ.get("DBWEIR") or str(ROOT / "build/dbweir")


@dataclass(frozen=True)
class Settings:
    scale: float
    runs: int
    workloads: Sequence[str]
    part: str
    figures: list[Figure] = field(default_factory=list)  # Those that the part has measured.


@dataclass(frozen=True)
class Sample:
    """One run. A side that works inside a server has no CPU time or memory of its own."""

    wall_s: float
    cpu_s: float | None = None
    rss_mib: float | None = None


Side = Callable[[], Sample]


def time_command(command: Sequence[str | Path]) -> Sample:
    """Runs a command with its output discarded and an empty state directory."""
    with tempfile.TemporaryDirectory(prefix="dbweir-") as folder:
        usage = Path(folder, "usage")
        # GNU time, because a child of Python starts with Python's own peak RSS.
        timed = ["time", "--format=%U %S %M", f"--output={usage}", *command]
        start = time.perf_counter()
        done = subprocess.run(
            timed,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={**os.environ, "XDG_STATE_HOME": folder},
        )
        wall_s = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{done.stderr.decode(errors='replace')}")
        user_s, system_s, rss_kib = map(float, usage.read_text().split())
    return Sample(wall_s, user_s + system_s, rss_kib / 1024)


def median_s(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.wall_s for sample in samples)


def peak_rss_mib(samples: Sequence[Sample]) -> float:
    return max(sample.rss_mib or 0 for sample in samples)


def table_line(name: str, samples: Sequence[Sample], rows: int) -> str:
    walls = [sample.wall_s for sample in samples]
    spread = f"{min(walls):.2f}-{max(walls):.2f}"
    line = f"  {name:<22}{median_s(samples):>9.2f}{spread:>15}{rows / median_s(samples):>12,.0f}"
    if cpus := [sample.cpu_s for sample in samples if sample.cpu_s is not None]:
        line += f"{statistics.median(cpus):>8.2f}{peak_rss_mib(samples):>10.1f}"
    return line


def table_head(rows: int) -> str:
    title = f"{rows:,} rows"
    return f"\n  {title:<22}{'median s':>9}{'range s':>15}{'rows/s':>12}{'CPU s':>8}{'RSS MiB':>10}"


def spread(values: Sequence[float], layout: str) -> str:
    if len(values) == 1:
        return "(one run)"
    return f"({min(values):{layout}} to {max(values):{layout}} in {len(values)} runs)"


def verdict(met: bool) -> str:
    return "met" if met else "NOT MET"


def compare(
    settings: Settings,
    rows: int,
    dbweir: Side,
    peers: Mapping[str, Side],
    goal_ratio: float | Mapping[str, float],
    goal_rss_mib: float | None = None,
    title: str | None = None,
) -> float:
    """Takes the sides in turn, so that a slow spell hits all, and reports against the best peer,
    or against each that has a goal of its own.

    `title` says in the chart what dbweir did, if the part's name does not. Gives its median time.
    """
    sides = {"dbweir": dbweir, **peers}
    samples: dict[str, list[Sample]] = {name: [] for name in sides}
    for run in range(1, settings.runs + 1):
        for name, side in sides.items():
            samples[name].append(side())
            print(f"  run {run}, {name}: {samples[name][-1].wall_s:.2f} s", flush=True)

    print(table_head(rows))
    for name in sides:
        print(table_line(name, samples[name], rows))
    ours = samples["dbweir"]
    best = min(peers, key=lambda name: median_s(samples[name]))
    goals = goal_ratio if isinstance(goal_ratio, Mapping) else {best: goal_ratio}
    for name, goal in goals.items():
        ratio = median_s(samples[name]) / median_s(ours)
        by_run = [peer.wall_s / own.wall_s for peer, own in zip(samples[name], ours, strict=True)]
        print(
            f"\n  {ratio:.2f} times the speed of {name} {spread(by_run, '.2f')}."
            f" Goal of {goal:g}: {verdict(ratio >= goal)}"
        )
        settings.figures.append(
            Figure(
                settings.part,
                f"{title or settings.part}, against {name}",
                round(ratio, 3),
                round(min(by_run), 3),
                round(max(by_run), 3),
                goal,
                len(by_run),
            )
        )
    if goal_rss_mib is not None:
        peak = peak_rss_mib(ours)
        print(
            f"  Peak memory {peak:.1f} MiB {spread([own.rss_mib or 0 for own in ours], '.1f')}."
            f" Goal of under {goal_rss_mib:g}: {verdict(peak < goal_rss_mib)}"
        )
    return median_s(ours)
