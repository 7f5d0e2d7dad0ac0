"""Building and parsing a ten-column UPDATE with the oblogmsg library."""

import statistics
import subprocess
from pathlib import Path

from measure import DBWEIR, Settings, spread, verdict

# The original library is not built here. It was once measured on two cores, with its own record.
ORIGINAL_NS = {"build": 360, "parse": 260}


def run(settings: Settings) -> None:
    build = Path(DBWEIR).parent
    subprocess.run(
        ["cmake", "--build", build, "--target", "logmsg_bench"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    runs = [subprocess.check_output(build / "logmsg_bench").split() for _ in range(settings.runs)]
    print(f"  a record of {int(runs[0][0])} bytes; parsing checks all of it and reads every value")
    for at, (step, original_ns) in enumerate(ORIGINAL_NS.items(), 1):
        times_ns = [float(fields[at]) for fields in runs]
        ours_ns = statistics.median(times_ns)
        goal_ns = original_ns / 2
        print(
            f"  {step}: {ours_ns:.0f} ns {spread(times_ns, '.0f')}."
            f" Goal of {goal_ns:g}, half the original's {original_ns}:"
            f" {verdict(ours_ns <= goal_ns)}"
        )
    allocations = sum(int(fields[3]) for fields in runs)
    print(f"  {allocations} allocations. Goal of none: {verdict(not allocations)}")
