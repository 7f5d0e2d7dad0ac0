#!/usr/bin/env bash
# Says what is missing for working on dbweir, then installs it. Safe to run again.
#
# Usage: setup.sh [build] [demo] [test] [peers] [fuzz] [lint] [bench] [package]
#        (default: all but peers and fuzz)
#
# Compilers and libraries come from apt (Debian 12, Ubuntu). Database servers and Python tools are
# unpacked into a folder of their own, which clones share; no service is installed or started.
#
#   DBWEIR_TOOLS         that folder (default: $XDG_CACHE_HOME/dbweir-dev)
#   DBWEIR_TEST_SERVERS  "all", or a list out of: 5.7 8.0 8.4 9.6 mariadb (default: 8.4 mariadb)
#   CI                   when true, a server that cannot be installed is a failure
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tools=${DBWEIR_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/dbweir-dev}
conda=$(type -P micromamba mamba conda | head -n 1 || true)

say() { printf 'setup: %s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

installed() { [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

apt_as_root() {
    local sudo=()
    if ((EUID != 0)); then
        type -P sudo >/dev/null || die "apt-get $* needs root, and there is no sudo"
        sudo=(sudo)
    fi
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

apt_update() {
    [[ -n ${apt_updated:-} ]] || apt_as_root update
    apt_updated=yes
}

# --no-remove makes apt stop rather than replace a package that the user has.
apt_add() {
    apt_update
    apt_as_root --no-install-recommends --no-remove "$@"
}

# Servers' packages conflict with each other and bring a service, so they are unpacked, not installed.
unpack_packages() {
    local prefix=$tools/$1 debs=$tools/$1-debs deb libraries
    shift
    rm -rf "$prefix" "$debs"
    mkdir -p "$debs"
    apt_update
    (cd "$debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@")
    for deb in "$debs"/*.deb; do
        dpkg-deb -x "$deb" "$prefix"
    done
    libraries=$(for deb in "$debs"/*.deb; do dpkg-deb -f "$deb" Depends; done | tr , '\n' |
        grep -E '^ *(lib|zlib|tzdata)' | grep -v -e -perl -e llvm | sort -u | paste -sd,)
    apt_add satisfy "$libraries"
    rm -rf "$debs"
    touch "$prefix/.ready"
}

install_mariadb() { unpack_packages mariadb mariadb-server-core mariadb-client-core mariadb-client; }

# The distribution's own version: 15 on Debian 12.
install_postgres() {
    local server
    apt_update
    server=$(apt-cache depends postgresql | grep -Eom1 'postgresql-[0-9]+')
    unpack_packages postgres "$server" "${server/-/-client-}"
}

# Its makers' single-node engine, which they publish as a Python wheel.
install_oceanbase() {
    rm -rf "$tools/oceanbase"
    if "$tools/venv/bin/python" -m pip install -q --disable-pip-version-check --no-deps \
        --only-binary :all: --target "$tools/oceanbase" pylibseekdb==1.4.0.post1; then
        chmod +x "$tools/oceanbase/pylibseekdb/seekdb"
        touch "$tools/oceanbase/.ready"
    else
        say "skipped OceanBase: its wheel needs Python 3.11 or later, on x86-64 or AArch64"
    fi
}

install_mysql() {
    local version=$1 prefix=$tools/mysql-$1
    local specs=("mysql-server=$version" "mysql-client=$version")
    [[ $version != 5.7 ]] || specs=(mysql=5.7.20)
    rm -rf "$prefix"
    "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "${specs[@]}" >/dev/null &&
        touch "$prefix/.ready"
}

skip_mysql() {
    [[ ${CI:-} != true ]] || die "MySQL $1 is needed in CI, but $2"
    say "skipped MySQL $1: $2; MariaDB is used instead"
}

install_python_tools() {
    [[ -x $tools/venv/bin/python ]] || python3 -m venv --clear "$tools/venv"
    "$tools/venv/bin/python" -m pip install -q --disable-pip-version-check -r "$here/requirements.txt"
    cp "$here/requirements.txt" "$tools/venv/requirements.txt"
}

packages=(gcc g++ make cmake ninja-build pkg-config libmariadb-dev libdeflate-dev zlib1g-dev
    libzstd-dev libxxhash-dev libsqlite3-dev libpq-dev libyajl-dev)
want_python='' want_servers=()
one_server=mariadb
[[ -z $conda && ! -e $tools/mysql-8.4/.ready ]] || one_server=8.4

(($#)) || set -- build demo test lint bench package
groups=" $* "
wants() { [[ $groups == *" $1 "* ]]; }

# Each file of setup.d serves one part of the product. It adds to `packages`, and to `extras` the
# NAME of each thing that its own install_NAME puts in $tools/NAME, with a file .ready.
extras=()
for part in "$here"/setup.d/*.sh; do
    # shellcheck source=/dev/null
    [[ ! -e $part ]] || source "$part"
done

for group; do
    case $group in
    build | package) continue ;;
    peers | fuzz) ;;
    demo) want_servers+=("$one_server" postgres) ;;
    bench)
        packages+=(sysbench time)
        want_servers+=(8.4 "$one_server" postgres)
        ;;
    lint) packages+=(clang-format clang-tidy shellcheck libcmocka-dev) ;;
    test)
        packages+=(libcmocka-dev sysbench percona-toolkit iproute2)
        list=${DBWEIR_TEST_SERVERS:-8.4 mariadb}
        [[ $list != all ]] || list='5.7 8.0 8.4 9.6 mariadb'
        read -ra listed <<<"${list//,/ }"
        want_servers+=("${listed[@]}" postgres oceanbase)
        ;;
    *) die "unknown group '$group'; the groups are build, demo, test, peers, fuzz, lint, bench and package" ;;
    esac
    want_python=yes
done
if [[ -n $want_python ]] && ! python3 -c 'import ensurepip, venv' 2>/dev/null; then
    packages+=(python3 python3-venv)
fi

type -P apt-get >/dev/null ||
    die "this script knows Debian and Ubuntu only; install the equivalents of: ${packages[*]}"

mkdir -p "$tools"
exec 9>"$tools/setup.lock"
flock 9

missing_packages=() missing_servers=() missing_python=''
for package in $(printf '%s\n' "${packages[@]}" | sort -u); do
    installed "$package" || missing_packages+=("$package")
done
for server in $(printf '%s\n' "${want_servers[@]}" | sort -u); do
    case $server in
    mariadb | postgres | oceanbase) [[ -e $tools/$server/.ready ]] || missing_servers+=("$server") ;;
    5.7 | 8.0 | 8.4 | 9.6)
        if [[ -e $tools/mysql-$server/.ready ]]; then
            continue
        elif [[ -n $conda ]]; then
            missing_servers+=("$server")
        else
            skip_mysql "$server" "there is no micromamba, mamba or conda to install it with"
        fi
        ;;
    *) die "unknown server '$server' in DBWEIR_TEST_SERVERS" ;;
    esac
done
for extra in "${extras[@]}"; do
    [[ -e $tools/$extra/.ready ]] || missing_servers+=("$extra")
done
if [[ -n $want_python ]] &&
    ! { cmp -s "$here/requirements.txt" "$tools/venv/requirements.txt" && [[ -x $tools/venv/bin/python ]]; }; then
    missing_python=yes
fi

((${#missing_packages[@]} == 0)) || say "missing packages, to install with apt: ${missing_packages[*]}"
((${#missing_servers[@]} == 0)) || say "missing servers, to unpack in $tools: ${missing_servers[*]}"
[[ -z $missing_python ]] || say "missing Python tools, to install in $tools/venv"

((${#missing_packages[@]} == 0)) || apt_add install "${missing_packages[@]}"
[[ -z $missing_python ]] || install_python_tools
for server in "${missing_servers[@]}"; do
    if [[ $server != [0-9]* ]]; then
        "install_$server"
    elif ! install_mysql "$server"; then
        skip_mysql "$server" "$conda could not install it"
        [[ -e $tools/mariadb/.ready ]] || install_mariadb
    fi
done
