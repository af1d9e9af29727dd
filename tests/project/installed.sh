#!/usr/bin/env bash
# Usage: installed.sh BUILD_FOLDER
# An installed copy serves users of pkg-config and CMake, wherever it is put.
build=$(realpath "$1")
source "$(dirname "$0")/consumer.sh"

meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/staged"
mv "staged$(meson introspect "$build" --buildoptions | jq --raw-output '.[] | select(.name == "prefix").value')" prefix
PKG_CONFIG_PATH=$(find "$scratch/prefix" -name pkgconfig)
export PKG_CONFIG_PATH

prefix/bin/sluice list | grep -x late-reply/buggy || fail "the installed program does not list its scenarios"
pkg-config --exists --print-errors sluice sluice-traces sluice-sim sluice-main

if [[ $(uname -m) == x86_64 ]]; then
    echo "A rig, run by an ordinary user"
    as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    cp -r "$top/examples/rig" .
    chmod -R a+rX . && chmod a+w rig
    (cd rig && "${as_user[@]}" ../prefix/bin/sluice campaign --rig mended.toml --runs 20) || fail "the rig did not pass"

    echo "A guest with sluice-preempt, and a model for rigs"
    # shellcheck disable=SC2046 # the flags are several words
    c++ "$top/tests/posix/preempted.cpp" "$top/tests/rig/subject.cpp" $(pkg-config --cflags --libs sluice-rig sluice-preempt) -o races
    races=(env "LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}" ./races)
    { "${races[@]}" campaign 'plain/*' --json || true; } | jq --exit-status '[.failures[].scenario] == ["plain/buggy"]'
    "${races[@]}" run --rig rig/mended.toml
fi

echo "The command in the example's first lines"
command=$(sed -n 's|^//   \(c++ .*\)|\1|p' plate_reader.cpp)
[[ -n $command ]] || fail "the example no longer says how it is built"
(
    export LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}
    bash -c "$command"
    check_reader ./reader
    # shellcheck disable=SC2046 # the flags are several words
    c++ production.cpp $(pkg-config --cflags --libs sluice) -o production
    check_production ./production
)

echo "CMake"
unset PKG_CONFIG_PATH
cmake -S . -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build by-cmake
check_production by-cmake/production
check_reader by-cmake/reader

echo "Requests for a version"
version=$(PKG_CONFIG_PATH=$(find "$scratch/prefix" -name pkgconfig) pkg-config --modversion sluice)
mkdir asks
finds() {
    printf 'cmake_minimum_required(VERSION 3.20)\nproject(asks CXX)\nfind_package(sluice %s REQUIRED)\n' "$1" >asks/CMakeLists.txt
    cmake -S asks -B asks/build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" &>asks/log
}
for request in 0.1 "0.0.1...$version" "$version...<99" "$version EXACT"; do
    finds "$request" || fail "CMake refuses $version for $request"
done
for request in 0.999 0.0.1...0.0.9 "0.0.1...<$version" 0.999...99; do
    ! finds "$request" || fail "CMake accepts $version for $request"
done
