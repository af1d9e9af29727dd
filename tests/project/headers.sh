#!/usr/bin/env bash
# Usage: headers.sh COMPILER...
# Each public header compiles alone, after the macros that Qt defines.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat >"$scratch/qt.hpp" <<'MACROS'
#define slots
#define signals public
#define emit
#define foreach(variable, container) for (variable : container)
#define forever for (;;)
MACROS

# Some of the macros expand to nothing, so a parameter with such a name would vanish and still compile.
if find ./*/include -name '*.hpp' -exec sed -E 's/"([^"\\]|\\.)*"/""/g; s|//.*||' {} + |
    grep -wE 'slots|signals|emit|foreach|forever' | grep -v '^#include'; then
    echo "A public header uses one of Qt's macros as a name." >&2
    exit 1
fi

# A header sees its own package and those beneath it. sim/ and faults/ are one package.
flags=(-std=c++23 -fsyntax-only -Wall -Wextra -Wpedantic -Werror -include "$scratch/qt.hpp")
count=0
for folder in core traces sim faults runner posix rig; do
    [[ -d $folder/include ]] || continue
    flags+=("-I$folder/include")
    while IFS= read -r header; do
        echo "#include <$header>" | "$@" "${flags[@]}" -x c++ -
        count=$((count + 1))
    done < <(find "$folder/include" -name '*.hpp' -not -path '*/detail/*' -printf '%P\n')
done
echo "$count headers compile alone."
((count > 0))
