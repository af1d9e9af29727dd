#!/usr/bin/env bash
# Usage: surface.sh PROGRAM [--write]
# The headers, macros, names, commands and flags that users can reach are those in surface.txt. After adding one on
# purpose, run this with --write. Programs depend on every line that has been released, so none may change or go.
set -euo pipefail
program=$(realpath "$1")
cd "$(dirname "$0")/../.."
export LC_ALL=C

surface() {
    local includes command
    includes=$(find ./*/include -name '*.hpp' -not -path '*/detail/*' -printf '#include <%P>\n' | sort)
    echo "$includes"
    grep -rhoP '^#define (?!SLUICE_DETAIL_)\w+(\(.*?\))?' ./*/include | sort
    # shellcheck disable=SC2046 # one argument for each folder
    clang++-19 -std=c++23 -fsyntax-only $(printf -- '-I%s ' ./*/include) -Xclang -ast-dump=json \
        -Xclang -ast-dump-filter=sluice -x c++ - <<<"$includes" | jq --null-input --raw-output -f tests/project/surface.jq
    for command in $("$program" --help | sed -nE '/^Subcommands/I,/^$/s/^  ([a-z]+) .*/\1/p' | sort); do
        "$program" "$command" --help | grep -oP '^(  (-\w, *)?| {10})--[\w-]+' | tr -d ' ' | sort |
            sed "s/^/sluice $command /"
    done
}

if [[ ${2:-} == --write ]]; then
    surface >tests/project/surface.txt
else
    found=$(surface)
    diff -u tests/project/surface.txt - <<<"$found"
fi
