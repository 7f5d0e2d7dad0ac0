# shellcheck shell=bash
# Keyed hashes, and scripts.

packages+=(libssl-dev liblua5.4-dev)
