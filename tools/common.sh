# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.
set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A compiler may need 2 GB for a whole target, so Ninja's two extra jobs are left out.
: "${JOBS:=$(nproc)}"

heading() { printf '\n== %s\n' "$*"; }

die() {
    echo "$(basename "$0"): $*" >&2
    exit 2
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$script"; }

# need PURPOSE...: installs those of the purposes' packages that are missing.
need() {
    local purpose package packages missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get: install what tools/packages.txt lists for: $*" >&2
        return
    fi
    while read -r purpose packages; do
        [[ " $* " == *" $purpose "* ]] || continue
        for package in $packages; do
            dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
                missing+=("$package")
        done
    done <tools/packages.txt
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    heading "Installing ${missing[*]}"
    patiently "${as_root[@]}" env LC_ALL=C apt-get update -qq
    patiently "${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Repeats an apt-get command while another program holds one of apt's locks, as one often does on a new machine. apt's
# own DPkg::Lock::Timeout does not cover the locks of `update` and of downloads.
patiently() {
    local output deadline=$((SECONDS + 1200)) waiting=false
    until output=$("$@" 2>&1); do
        if [[ $output != *"Could not get lock"* ]] || ((SECONDS > deadline)); then
            die "$output"
        fi
        $waiting || echo "Another program is using apt. Waiting up to 20 minutes for it to finish."
        waiting=true
        sleep 3
    done
}

# configure NAME: sets up build/NAME. There are few of them, because each costs minutes (docs/architecture.md).
configure() {
    local compiler=clang++-19 options=(-Dtests=true --buildtype=debug -Ddebug=false)
    case $1 in
    test) compiler=${CXX:-g++} ;;
    release) compiler=${CXX:-g++} options=(-Dtests=false) ;;
    sanitize) options+=("-Db_sanitize=address,undefined" -Db_lundef=false -Dcpp_args=-fno-sanitize-recover=all) ;;
    thread) options+=(-Db_sanitize=thread -Db_lundef=false) ;;
    shared) options=(-Dtests=false -Ddefault_library=shared -Doptimization=2) ;;
    lto) compiler=g++ options=(-Dtests=false -Db_lto=true) ;;
    fuzz)
        options+=(-Doptimization=1 "-Db_sanitize=address,undefined" -Db_lundef=false)
        options+=("-Dcpp_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all")
        ;;
    lint) ;;
    *) die "there is no configuration named $1" ;;
    esac
    # A newer compiler's new warning must not stop a user, so only CI makes them errors.
    options+=("-Dwerror=${WERROR:-false}")
    if command -v ccache >/dev/null && [[ $compiler != ccache* ]]; then
        compiler="ccache $compiler"
    fi

    local folder=build/$1 recipe="$compiler ${options[*]}"
    if [[ $(cat "$folder/recipe" 2>/dev/null) != "$recipe" ]]; then
        rm -rf "$folder"
        mkdir -p "$folder"
        CXX=$compiler quietly meson setup "$folder" "${options[@]}"
        echo "$recipe" >"$folder/recipe"
    fi
}

# build NAME [TARGET...]
build() {
    configure "$1"
    ninja -C "build/$1" -j "$JOBS" -k 0 "${@:2}"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# run_suites NAME [MESON TEST ARGUMENT...]: runs tests that are built, and ends with the counts. A doctest program
# counts as its cases, and any other test as one.
run_suites() {
    local log=build/$1/meson-logs/testlog.json status=0
    rm -f "$log"
    meson test -C "build/$1" --no-rebuild --print-errorlogs --num-processes "$JOBS" --timeout-multiplier 6 "${@:2}" ||
        status=$?
    [[ -s $log ]] || die "no test ran"
    jq --slurp --raw-output '
        map((.result == "OK" or .result == "EXPECTEDFAIL") as $ok
            | ([.stdout // "" | capture("test cases: +\\d+ \\| +(?<passed>\\d+) passed \\| +(?<failed>\\d+) failed")]
               | last | if . then map_values(tonumber) else {passed: (if $ok then 1 else 0 end), failed: 0} end)
              + {skipped: (if .result == "SKIP" then 1 else 0 end)}
            | if $ok or .skipped == 1 then . else .failed = ([.failed, 1] | max) end)
        | (map(.skipped) | add) as $skipped
        | "\(map(.passed) | add) passed, \(map(.failed) | add) failed"
          + (if $skipped > 0 then ", \($skipped) skipped" else "" end)' "$log"
    return "$status"
}
