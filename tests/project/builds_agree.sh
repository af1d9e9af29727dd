#!/usr/bin/env bash
# Usage: builds_agree.sh PROGRAM PROGRAM...
# Builds of the `sluice` program give the same digest for a seed, and each replays the traces of the others.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
programs=("$@")
((${#programs[@]} > 1))

# Prints the run's digest. Status 1 is a failure that was found or reproduced, and 3 would be a divergence.
digest() {
    local status=0
    "$@" --json >"$scratch/report" 2>"$scratch/errors" || status=$?
    if ((status > 1)) || ! jq --exit-status --raw-output .digest "$scratch/report"; then
        echo "FAILED with status $status: $*" | cat - "$scratch/report" "$scratch/errors" >&2
        return 1
    fi
}

mapfile -t scenarios < <("$1" list)
((${#scenarios[@]} > 0))
seed=0
for scenario in "${scenarios[@]}"; do
    seed=$((seed + 1))
    digests=()
    for at in "${!programs[@]}"; do
        digests+=("$(digest "${programs[at]}" run "$scenario" --seed "$seed" --trace "$scratch/$at.trace")")
    done
    # Who reads whose trace turns with the seed, so that every pair is tried.
    for at in "${!programs[@]}"; do
        writer=$(((at + 1 + seed % (${#programs[@]} - 1)) % ${#programs[@]}))
        digests+=("$(digest "${programs[at]}" replay "$scratch/$writer.trace")")
    done
    if (($(printf '%s\n' "${digests[@]}" | sort -u | wc -l) != 1)); then
        echo "FAILED: $scenario with seed $seed has the digests ${digests[*]}" >&2
        exit 1
    fi
done
echo "${#programs[@]} builds agree on ${#scenarios[@]} scenarios."
