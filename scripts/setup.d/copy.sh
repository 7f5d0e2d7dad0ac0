# shellcheck shell=bash
# The programs that copy and verify are measured against.

if wants bench; then
    packages+=(mydumper pgloader percona-toolkit)
fi
