#!/usr/bin/env bash
# Usage: recorded.sh PROGRAM FOLDER
# Every bundled bug has a trace, which reproduces its failure on the buggy twin and passes as a regression on the fixed.
set -euo pipefail
program=$1 folder=$2 failed=0

# expect STATUS ARGUMENT...
expect() {
    local output status=0
    output=$("$program" "${@:2}" 2>&1) || status=$?
    if ((status != $1)); then
        printf '%s\n"%s" ended with status %s and not %s\n\n' "$output" "${*:2}" "$status" "$1"
        failed=1
    fi
}

mapfile -t bugs < <("$program" list '*/buggy')
for bug in "${bugs[@]}"; do
    topic=${bug%/buggy}
    trace=$folder/${topic//\//-}.trace
    expect 1 replay "$trace"
    expect 1 replay --regress "$trace"
    expect 0 replay --regress --runs 100 --scenario "$topic/fixed" "$trace"
done

# The traces of the first release stay as they were recorded.
said=$("$program" replay "$folder/stop-race.trace") || true
[[ $said == *"from an earlier release, 0.1.0"* ]] || {
    echo "The replay of stop-race.trace does not name its release: $said"
    failed=1
}

traces=("$folder"/*.trace)
if ((${#traces[@]} != ${#bugs[@]})); then
    echo "There are ${#traces[@]} traces for ${#bugs[@]} bugs. traces/recorded/record adds those that are missing."
    failed=1
fi
exit "$failed"
