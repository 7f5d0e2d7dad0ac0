# shellcheck shell=bash
# What makes the .deb; and for tests what reads the manual page, the completions and the package,
# and what the guides use.

! { wants package || wants peers; } || packages+=(dpkg-dev file)
! wants test || packages+=(man-db zsh fish curl)
! wants peers || packages+=(git lintian)
