#!/usr/bin/env bash
# Usage: existing_driver.sh PROGRAM
# The commands of docs/existing-driver.md do what that page says, and the README's driver has its bug.
set -euo pipefail
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$program" campaign meter/on-time --require-coverage
{ "$program" campaign driver/late-reply --json || true; } | jq --exit-status '.failures | length == 1'
{ "$program" campaign 'meter/*' --json || true; } | jq --exit-status '.failures | length == 1 and .[0].faults == 1'
{ "$program" replay sluice-out/meter-late-*.trace || true; } | grep 'replayed exactly'
{ gdb -batch -ex 'handle SIGSYS nostop noprint pass' -ex 'tbreak MeterDriver::measure' -ex run -ex continue \
    --args "$program" replay --no-fork sluice-out/meter-late-*.trace || true; } | grep -cE 'breakpoint 1, |replayed exactly' | grep -x 2
