#!/usr/bin/env bash
# Usage: subproject.sh static|shared core|all
# A Meson project fetches Sluice from a git URL, and builds against it.
source "$(dirname "$0")/consumer.sh"

# The repository holds the files as they are now, committed or not.
git init --quiet origin
tar -C "$top" --exclude=./build --exclude=./.git --exclude=./sluice-out -cf - . | tar -C origin -xf -
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --quiet -m Snapshot

mkdir subprojects
cat >subprojects/sluice.wrap <<WRAP
[wrap-git]
url = file://$scratch/origin
revision = HEAD

[provide]
dependency_names = sluice, sluice-traces, sluice-sim, sluice-main
WRAP

options=(--buildtype=plain -Dunity=on -Dunity_size=1000 --force-fallback-for=sluice "-Dsluice:default_library=$1")
[[ $2 == all ]] || options+=(-Dsluice:core_only=true)
meson setup by-meson "${options[@]}"

unwanted='doctest|rapidcheck|modbus'
[[ $2 == all ]] || unwanted+='|capnp|CLI11|toml|json'
if grep -iE "^(Run-time dependency|Program) .*($unwanted)" by-meson/meson-logs/meson-log.txt; then
    fail "the subproject looked for a package that it should not need"
fi

ninja -C by-meson
check_production by-meson/production
[[ $2 == core ]] || check_reader by-meson/reader
