# shellcheck shell=bash
# Sourced by the tests of each route. It lays out a user's project in a folder outside the checkout, and moves there.
set -euo pipefail
top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$top"/tests/project/consumers/* "$top/examples/plate_reader.cpp" "$scratch"
cd "$scratch"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

check_production() {
    "$1" || fail "$1 did not get its answer"
    if readelf --dynamic "$1" | grep -E 'capnp|libkj|sluice-'; then
        fail "$1 links more than the core"
    fi
}

check_reader() {
    "$1" campaign --runs 50 --json | jq --exit-status '.runs == 50 and .failures == []' || fail "$1 did not pass"
}
