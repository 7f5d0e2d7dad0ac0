"""The stand-alone library: the real library's bytes, and both ways of using it with CMake."""

import json
import subprocess

import pytest

from harness import BINARY
from test_record_files import CASES, RECORDS
from testbed import ROOT

SCALARS = [
    "type",
    "src_type",
    "src_category",
    "first_in_event",
    "id",
    "timestamp",
    "usec",
    "thread_id",
    "sql_no",
]


def run(*command, **named):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **named)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def argument(value):
    if value is None or isinstance(value, int):
        return "-" if value is None else str(int(value))
    return "x" + (value["hex"] if isinstance(value, dict) else value.encode().hex())


def calls(given):
    layout = ["3.5", "3.3", "3.2"].index(given["layout"])
    yield "new", given["style"] == "inline", layout, given["crc"]
    yield from ((name, given[name]) for name in SCALARS if given[name] is not None)
    if given["checkpoint"]:
        yield "checkpoint", *given["checkpoint"]
    yield from given["strings"]
    if meta := given["meta"]:
        yield ("meta",)
        for column in meta.pop("columns"):
            yield from ((f"column.{k}", v) for k, v in column.items() if v is not None)
        yield from ((f"meta.{k}", v) for k, v in meta.items() if v is not None)
    for name in ("extra_info", "time_marks", "filter"):
        yield from ((name, value) for value in given[name])
    for value, origin in zip(given["old"], given["old_origin"], strict=True):
        yield "old", value, origin
    for value, origin, diff in zip(
        given["new"], given["new_origin"], given["new_diff"], strict=True
    ):
        yield "diff" if diff else "value", value, origin
    yield "write", given["style"] == "proxy"


def test_each_input_gives_the_real_librarys_bytes():
    script = [
        " ".join([name, *map(argument, [*arguments, 0, 0, 0][:3])])
        for path in CASES
        for name, *arguments in calls(json.loads(path.with_suffix(".json").read_text())["input"])
    ]
    written = run(BINARY.parent / "logmsg_write_record", input="\n".join(script)).split()
    for path, ours in zip(CASES, written, strict=True):
        assert ours == path.read_bytes().hex(), path.name


@pytest.mark.peers
def test_a_program_builds_in_both_cmake_ways(tmp_path):
    """The original asks its users for the old ABI of std::string. Here either will do."""
    ways = {
        "included": [f"-DOBLOGMSG_SOURCE={ROOT}/logmsg"],
        "installed": [
            f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
            "-DCMAKE_CXX_FLAGS=-D_GLIBCXX_USE_CXX11_ABI=0",
        ],
    }
    for way, options in ways.items():
        build = tmp_path / way
        run("cmake", "-GNinja", "-S", ROOT / "tests/logmsg/consumer", "-B", build, *options)
        run("cmake", "--build", build, "-j1")
        for kind in ("shared", "static"):
            assert run(build / kind, RECORDS / "meta/collection.bin") == "passed\n"
            assert ("liboblogmsg.so" in run("ldd", build / kind)) == (kind == "shared")
        run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
