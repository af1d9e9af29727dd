#!/usr/bin/env bash
# The explanation of each bundled bug opens with sentences, says what the failure needs, and has the decisive events in
# at most 15 lines.
# Usage: explanations.sh PROGRAM
set -euo pipefail
program=$1
decisive=$(dirname "$0")/decisive-events.txt
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
status=0

complain() {
    echo "$bug: $1"
    cat "$out/text"
    status=1
}

for scenario in $("$program" list '*/buggy'); do
    bug=${scenario%/*}
    "$program" campaign "$scenario" --runs 10000 --fail-fast --workers 1 --out "$out/$bug" --json >"$out/json" 2>"$out/log" || true
    jq --raw-output '.failures[0].lead_up' "$out/json" >"$out/text"
    sed '1,/^event .*what happened$/d; /^$/d' "$out/text" >"$out/events"
    mapfile -t patterns < <(sed -n "/^\[$bug\]\$/,/^\$/{//!p}" "$decisive")
    ((${#patterns[@]} > 0)) || complain "it has no decisive events"
    (($(wc -l <"$out/events") <= 15)) || complain "it has more than 15 lines of events"
    head -n 1 "$out/text" | grep -v '^The failure' | grep -q '\.$' || complain "it does not open with a sentence"
    grep -q '^The failure needs' "$out/text" || complain "it does not say what the failure needs"
    for pattern in "${patterns[@]}"; do
        if ! line=$(grep -nE -m 1 "$pattern" "$out/events"); then
            complain "this is missing, or out of order: $pattern"
            break
        fi
        sed -i "1,${line%%:*}d" "$out/events"
    done
done
exit "$status"
