"""What `cmake --install` and `make package` give, used from a folder of the test's own."""

import os
import re
import shutil
import subprocess

import pytest

import judge
from connectors import one_kind
from harness import BINARY, UNTIL_CAUGHT_UP, only_if
from testbed import ROOT

INSTALLED = [
    "bin/dbweir",
    "include/dbweir/dbweir.h",
    "lib*/libdbweir.so.0",
    "lib/systemd/system/dbweir.service",
    "lib/sysusers.d/dbweir.conf",
    "share/bash-completion/completions/dbweir",
    "share/doc/dbweir/docs/installing.md",
    "share/doc/dbweir/examples/alerts.yml",
    "share/fish/vendor_completions.d/dbweir.fish",
    "share/man/man1/dbweir.1*",
    "share/zsh/*/_dbweir",
]


def output(*command, **named):
    done = subprocess.run(command, capture_output=True, text=True, **named)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def assert_complete(prefix):
    assert [name for name in INSTALLED if not list(prefix.glob(name))] == []
    assert "--dry-run" in output("man", "-M", prefix / "share/man", "dbweir")


def test_all_is_installed_and_systemd_accepts_the_service(tmp_path):
    prefix = tmp_path / "usr"
    output("cmake", "--install", BINARY.parent, "--prefix", prefix)
    assert_complete(prefix)

    only_if(shutil.which("systemd-analyze"), "systemd is not installed")
    text = (prefix / "lib/systemd/system/dbweir.service").read_text()
    unit = tmp_path / "dbweir.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    verify = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit]
    assert subprocess.run(verify, capture_output=True, text=True, check=True).stderr == ""
    output("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The packages and an installation, of the last commit. The clone that made them is gone."""
    only_if((ROOT / ".git").exists(), "this tree is not a git repository")
    folder = tmp_path_factory.mktemp("made")
    clone = folder / "clone"
    output("git", "clone", ROOT.as_uri(), clone)
    output("make", "package", cwd=clone)
    output("cmake", "--install", "build", "--prefix", folder / "installed", cwd=clone)
    for pattern, name in (("dbweir_*.deb", "dbweir.deb"), ("dbweir-*.tar.gz", "dbweir.tar.gz")):
        (package,) = (clone / "build").glob(pattern)
        package.rename(folder / name)
    shutil.rmtree(clone)
    return folder


@pytest.fixture(params=["deb", "tarball", "clone"])
def installed(request, made, tmp_path):
    if request.param == "deb":
        output("dpkg-deb", "--extract", made / "dbweir.deb", tmp_path / "root")
        return tmp_path / "root/usr"
    if request.param == "tarball":
        output("tar", "-xf", made / "dbweir.tar.gz", "--strip-components", "1", "-C", tmp_path)
        return tmp_path
    return made / "installed"


@pytest.mark.peers
@one_kind
def test_what_is_installed_migrates_and_builds_the_example(
    dbweir, installed, tmp_path, app, source, target
):
    assert_complete(installed)
    dbweir("migrate", app, target.url(), *UNTIL_CAUGHT_UP, program=installed / "bin/dbweir")
    judge.assert_same(source, target, "app")

    libraries = next(installed.glob("lib*/libdbweir.so")).parent
    env = {**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = output("pkg-config", "--cflags", "--libs", "dbweir", env=env).split()
    listen = tmp_path / "listen"
    output("cc", installed / "share/doc/dbweir/examples/listen.c", *flags, "-o", listen)
    start = source.position()
    source.query("INSERT INTO app.log VALUES ('heard')")
    run = dbweir.start(app, *start, program=listen, env={"LD_LIBRARY_PATH": str(libraries)})
    run.until(lambda: "heard" in run.out, "the row").kill()


@pytest.mark.peers
def test_the_deb_depends_on_each_library_that_it_loads(made, tmp_path):
    depends = output("dpkg-deb", "--field", made / "dbweir.deb", "Depends")
    output("dpkg-deb", "--extract", made / "dbweir.deb", tmp_path)
    files = [tmp_path / "usr/bin/dbweir", *tmp_path.glob("usr/lib*/libdbweir.so")]
    needed = set(re.findall(r"NEEDED +(\S+)", output("objdump", "-p", *files)))
    assert "libpq.so.5" in needed
    for library in needed:
        owners = re.findall(r"(?m)^[^:]+", output("dpkg-query", "--search", f"*/{library}"))
        assert set(owners) & set(re.split(r"[ ,|\n]+", depends)), library


@pytest.mark.peers
def test_lintian_finds_nothing(made):
    assert output("lintian", "--fail-on", "error,warning", made / "dbweir.deb") == ""
