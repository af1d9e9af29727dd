#!/usr/bin/env bash
# Usage: registering.sh SUBJECT
# Meson and CTest each show one test for each scenario, with its own result.
set -euo pipefail
subject=$(realpath "$1")
top=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

expect() {
    grep -qE -- "$1" log || {
        cat log
        echo "FAILED: no line matches $1"
        exit 1
    }
}

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(registering NONE)
include([[$top/tools/packaging/sluice-scenarios.cmake]])
add_executable(subject IMPORTED)
set_target_properties(subject PROPERTIES IMPORTED_LOCATION [[$subject]])
enable_testing()
sluice_add_scenarios(subject GLOB "[fg]*/[pu]*[yn]" ARGS --runs 20)
sluice_add_scenarios(subject GLOB "odd/*" PREFIX "odd:" ARGS --runs 1 --workers 2)
sluice_add_scenarios(subject GLOB "absent/*" PREFIX "absent:")
END
cmake -S . -B by-cmake -G Ninja >log
ctest --test-dir by-cmake --output-on-failure >log 2>&1 && exit 1
expect 'good/plain \.+ +Passed'
expect 'fails/unlucky \.+\*+Failed'
expect '"luck holds" is false'
expect '^FAILED odd/'
expect 'no scenario matches "absent'
expect '3 tests failed out of 4'

cat >meson.build <<END
project('registering')
test('scenarios', find_program('$subject'), protocol: 'tap',
  args: ['campaign', '--tap', '--runs', '20', 'good/plain', 'fails/unlucky', 'odd/*'])
END
meson setup by-meson >log
meson test -C by-meson --verbose >log 2>&1 && exit 1
expect 'good/plain +OK'
expect 'fails/unlucky +FAIL'
expect '^Fail: +1'
