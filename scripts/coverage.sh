#!/usr/bin/env bash
# Prints the share of lines that the tests ran, by folder, and lists the others in missed.txt.
#
# Usage: coverage.sh BUILD-FOLDER     (after `make coverage` has run the tests there)
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

llvm-profdata merge -sparse "$build"/counts/*.profraw -o "$build/counts.profdata"
mapfile -t programs < <(find "$build" -maxdepth 1 -type f \( -name dbweir -o -name 'libdbweir.so*' \
    -o -name '*logmsg*' \) -executable -printf '-object=%p\n')
llvm-cov export -format=lcov -instr-profile="$build/counts.profdata" "$build/dbweir" \
    "${programs[@]}" "$PWD/src" "$PWD/logmsg" |
    awk -F '[:,]' -v root="$PWD/" -v missed="$build/missed.txt" '
        $1 == "SF" { file = substr($0, 4 + length(root)); split(file, part, "/")
                     folder = part[1] == "src" ? "src/" part[2] : part[1] }
        $1 == "DA" { lines[folder]++; lines["total"]++
                     if ($3 > 0) { run[folder]++; run["total"]++ } else print file ":" $2 > missed }
        END { for (each in lines)
                  printf "%-16s %6d lines %5.1f%%\n", each, lines[each], 100 * run[each] / lines[each] }
    ' | sort
