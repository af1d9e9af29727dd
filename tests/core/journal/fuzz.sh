#!/usr/bin/env bash
# Usage: tests/core/journal/fuzz.sh [SECONDS]
# Runs libFuzzer on the journal's reader, under the sanitizers, for a minute unless told otherwise.
source "$(dirname "$0")/../../../tools/common.sh"

need build lint ci
sanitize=(-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
[[ -d build/fuzz ]] || CXX=clang++-19 quietly meson setup build/fuzz -Dcore_only=true -Dtests=false -Doptimization=1 \
    -Dcpp_args="${sanitize[*]} -fsanitize=fuzzer-no-link" -Dcpp_link_args="${sanitize[*]}"
ninja -C build/fuzz -j "$JOBS"
clang++-19 -std=c++23 -O1 "${sanitize[@]}" -fsanitize=fuzzer -Icore/include -Icore/src -Itests \
    tests/core/journal/fuzz_reader.cpp build/fuzz/core/libsluice.a -lboost_context -o build/fuzz/reader

mkdir -p build/fuzz/corpus
cp tests/core/journal/version-1.journal build/fuzz/corpus
build/fuzz/reader -max_total_time="${1:-60}" -artifact_prefix=build/fuzz/ build/fuzz/corpus
