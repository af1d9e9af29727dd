#!/usr/bin/env bash
# Usage: extract.sh LIST PAGE...
# Writes the n-th C++ block of each page beside LIST, as PAGE-N.inc. It fails if no file here includes one of them.
set -euo pipefail
list=$1
awk -v folder="$(dirname "$list")" '
    FNR == 1 { blocks = 0; page = FILENAME; gsub(/.*\/|\.md$/, "", page) }
    /^ *```/ && file { close(file); file = ""; next }
    /^ *```(cpp|c\+\+)/ {
        file = folder "/" page "-" ++blocks ".inc"
        printf "#line %d \"%s\"\n", FNR + 1, FILENAME >file
        print "// " page "-" blocks ".inc"
        next
    }
    file { print >file }' "${@:2}" >"$list.new"

while read -r _ name; do
    grep -qF "#include \"$name\"" "$(dirname "$0")"/*.cpp || {
        echo "No file in tests/docs/ includes $name, so that example is not compiled." >&2
        exit 1
    }
done <"$list.new"
mv "$list.new" "$list"
