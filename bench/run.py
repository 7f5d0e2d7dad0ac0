"""Runs dbweir and its peers side by side on throwaway servers, and prints the ratios."""

import argparse
import os
from pathlib import Path

import apply
import capture
import chart
import cutover
import debezium
import decode
import figures
import growth
import huge
import idle
import kafka
import latency
import logminer
import logmsg
import postgres
import standby
import start
import store
import tables
import transform
import widths
from measure import Settings

WORKLOADS = ["oltp", "hot", "orders"]
# A benchmark is a module with a one-line summary and run(settings).
PARTS = {
    "decode": decode,
    "capture": capture,
    "apply": apply,
    "latency": latency,
    "cutover": cutover,
    "postgres": postgres,
    "start": start,
    "idle": idle,
    "standby": standby,
    "store": store,
    "huge": huge,
    "copy": tables,
    "growth": growth,
    "widths": widths,
    "kafka": kafka,
    "debezium": debezium,
    "logmsg": logmsg,
    "transform": transform,
    "logminer": logminer,
}


def summary(part: str) -> str:
    return str(PARTS[part].__doc__).splitlines()[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {part:<10}{summary(part)}" for part in PARTS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="what to run (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="workload size; goals are for 1")
    parser.add_argument("--runs", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument(
        "--workload",
        action="append",
        choices=WORKLOADS,
        help="for apply and postgres (default: all)",
    )
    parser.add_argument(
        "--results",
        type=Path,
        metavar="NAME.json",
        help="keep each part's ratios there, beside those of other parts, and draw NAME.svg",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be positive")

    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores, scale {arguments.scale:g}, runs of each side: {arguments.runs}")
    for part in arguments.parts or PARTS:
        print(f"\n{part}: {summary(part)}", flush=True)
        settings = Settings(arguments.scale, arguments.runs, arguments.workload or WORKLOADS, part)
        PARTS[part].run(settings)
        if arguments.results:
            figures.save(arguments.results, part, settings.figures)
            chart.write(arguments.results)


if __name__ == "__main__":
    main()
