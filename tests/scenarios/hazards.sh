#!/usr/bin/env bash
# Each device hazard is found within 10,000 runs from any starting seed, and its mended twin survives RUNS, and a
# tenth of that with each further fault of its link.
# Usage: hazards.sh PROGRAM RUNS
set -euo pipefail
program=$1 runs=$2
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

# Runs the program, and fails with its output unless it exits with that status.
expect() {
    local wanted=$1 status=0
    shift
    "$program" "$@" >"$out/log" 2>&1 || status=$?
    if [[ $status != "$wanted" ]]; then
        echo "sluice $* exited with $status, not $wanted:"
        cat "$out/log"
        exit 1
    fi
}

hazards=(resend-overrun runs-after-error dead-clients reordered-datagram stuck-behind-xoff
    late-reply live-after-abort ignored-stop orphan-goal dead-handle crossed-exchange early-done
    queued-stop forgotten-setup stale-lease slow-unit double-move lost-dose)
for hazard in "${hazards[@]}"; do
    for seed in 0 123456 18446744073000000000; do
        expect 1 campaign "$hazard/buggy" --runs 10000 --seed "$seed" --fail-fast --workers 1 --out "$out/$hazard-$seed"
        grep -q property-failed "$out/log"
    done
    expect 0 campaign "$hazard/fixed" --runs "$runs" --require-coverage --out "$out/$hazard"
done

# Nothing that the host does can undo a DOSE that the line has repeated, or a DOSE or MOVE that it has damaged.
for kind in {drop,hold,duplicate,corrupt,cut}-request {late,drop,duplicate,corrupt}-reply unsolicited {cut,split}-frame \
    merge-frames trickle {drop,hold}-outage disconnect refuse-connect; do
    twins=("${hazards[@]/%//fixed}")
    [[ $kind != duplicate-request && $kind != corrupt-request ]] || unset 'twins[-1]'
    [[ $kind != corrupt-request ]] || unset 'twins[-1]'
    printf '[[fault]]\nkind = "%s"\nchance = 0.08\nat-most = 1\n' "$kind" >"$out/$kind.toml"
    expect 0 campaign "${twins[@]}" --script "$out/$kind.toml" --runs $((runs / 10)) --out "$out/$kind"
done

expect 0 campaign 'gcode/*' --runs $((50 + runs / 40)) --require-coverage --out "$out/gcode"
expect 0 campaign scan/door-and-abort --runs $((runs / 4)) --out "$out/scan"
expect 0 campaign scan/endurance --runs $((runs / 100)) --out "$out/endurance"
expect 0 campaign scan/power-cut --runs $((runs / 4)) --out "$out/power-cut"
expect 0 sweep scan/power-cut lost-dose/fixed --kind crash --out "$out/crashes"
expect 1 sweep lost-dose/buggy --kind crash --fail-fast --out "$out/crashes-buggy"

# In this run the driver gets in step twice at one instant.
expect 0 run scan/door-and-abort --seed 1519

# In these, a resident and a timer of its device are each followed by a choice, in the first boot and in a later one.
for run in scan/door-and-abort:43 scan/power-cut:5 scan/power-cut:9; do
    expect 0 run "${run%:*}" --seed "${run#*:}" --trace "$out/same-name.trace"
    expect 0 replay "$out/same-name.trace"
done

scripts=$(dirname "$0")/../../examples/scripts
expect 0 run scan/door-and-abort --seed 2 --script "$scripts/scan.toml"
expect 1 run late-reply/buggy --script "$scripts/late-reply.toml"
expect 0 run late-reply/fixed --script "$scripts/late-reply.toml"
expect 2 run late-reply/fixed --script "$scripts/scan.toml"
grep -qE "scan.toml.*line 6, key 'at'.*known names: meter" "$out/log"
