# shellcheck shell=bash
# libFuzzer comes with clang's runtime, and llvm names the frames of a report. zstd unpacks seeds.

! wants fuzz || packages+=(clang libclang-rt-dev llvm zstd)
