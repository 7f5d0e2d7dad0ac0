# shellcheck shell=bash
# Job files are read with libyaml. Tests unpack compressed files with the zstd program.

packages+=(libyaml-dev)
! wants test || packages+=(zstd)
