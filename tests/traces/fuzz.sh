#!/usr/bin/env bash
# Usage: tests/traces/fuzz.sh [SECONDS]
# Runs libFuzzer on the trace reader, printers and exports, under the sanitizers, for a minute unless told otherwise.
source "$(dirname "$0")/../../tools/common.sh"

need build lint ci
out=build/fuzz-traces
flags=("-fsanitize=address,undefined,fuzzer-no-link" -fno-sanitize-recover=all)
[[ -d $out ]] || CXX=clang++-19 quietly meson setup "$out" -Dtests=false -Doptimization=1 \
    -Dcpp_args="${flags[*]}" -Dcpp_link_args="${flags[*]}"
ninja -C "$out" -j "$JOBS" traces/libsluice-traces.a core/libsluice.a
read -ra libraries < <(pkg-config --libs capnp fmt libxxhash)
clang++-19 -std=c++23 -O1 "${flags[@]}" -fsanitize=fuzzer -Icore/include -Itraces/include -Itests \
    tests/traces/fuzz_reader.cpp "$out/traces/libsluice-traces.a" "$out/core/libsluice.a" "${libraries[@]}" \
    -lboost_context -o "$out/reader"

mkdir -p "$out/corpus"
cp tests/traces/version-1.trace "$out/corpus"
"$out/reader" -max_total_time="${1:-60}" -timeout=1 -malloc_limit_mb=100 -artifact_prefix="$out/" "$out/corpus"
