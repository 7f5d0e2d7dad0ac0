# shellcheck shell=bash
# Job files are read with libyaml.

packages+=(libyaml-dev)
