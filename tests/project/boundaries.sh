#!/usr/bin/env bash
# Usage: boundaries.sh folders|kernel|system|public
# Holds the lines that docs/architecture.md draws, by reading the sources.
set -euo pipefail
cd "$(dirname "$0")/../.."
layers=(core traces sim faults runner posix rig tools scenarios)

sources() { find "$@" -name '*.[ch]pp' | sort; }

# Prints each line of code that matches the pattern. Comments and the text of strings are no code.
code_matching() {
    local pattern=$1 file
    for file in "${@:2}"; do
        sed -E '/^#include/!s/"([^"\\]|\\.)*"/""/g; s|//.*||' "$file" | grep -nHP --label="$file" "$pattern" || true
    done
}

# Prints the folders that hold the header which FILE includes as NAME.
homes_of() {
    local layer
    if [[ -f ${1%/*}/$2 ]]; then
        realpath --relative-to=. "${1%/*}/$2"
        return
    fi
    for layer in "${layers[@]}"; do
        [[ ! -f $layer/include/$2 ]] || echo "$layer/include/$2"
        [[ ! -f $layer/src/$2 ]] || echo "$layer/src/$2"
    done
}

# Each folder includes only those before it, and what is written as a user would includes only public headers.
check_folders() {
    local allowed="" layer file name homes
    for layer in "${layers[@]}"; do
        allowed+="|$layer"
        [[ -d $layer ]] || continue
        while IFS=: read -r file name; do
            homes=$(homes_of "$file" "$name")
            usable="^(${allowed#|})/"
            case $file in
            scenarios/*) usable='^scenarios/|^[a-z]+/include/' ;;
            tools/benchmark/workloads.cpp) usable='^tools/benchmark/|^[a-z]+/include/' ;;
            tools/benchmark/*) usable=. ;;
            */include/*) usable+='include/' ;;
            esac
            [[ -z $homes ]] || grep -qE "$usable" <<<"$homes" || echo "$file may not include $homes"
        done < <(grep -rHoP --include='*.[ch]pp' '^#include (<(?=sluice/)|")\K[^">]+' "$layer")
    done
}

# Inside the core, base/ needs nothing else, and only host/ sees more of the kernel than services.hpp.
check_kernel() {
    local file name home
    while IFS=: read -r file name; do
        home=$(homes_of "$file" "$name")
        case $file:$home in
        *:core/src/base/* | core/src/kernel/*:core/src/kernel/* | core/src/host/*) ;;
        core/src/base/* | core/src/kernel/* | *:core/src/host/*) echo "$file may not include $home" ;;
        *:core/src/kernel/services.hpp) ;;
        *:core/src/kernel/*) echo "$file may not include $home: use kernel/services.hpp" ;;
        esac
    done < <(grep -rHoP --include='*.[ch]pp' '^#include "\K[^"]+' core/src)
}

# Only the production executor and the runner reach the system's clock, entropy, threads or descriptors.
check_system() {
    local files headers names calls
    mapfile -t files < <(sources core traces sim faults | grep -v '^core/src/host/')
    headers='thread|future|random|ctime|time\.h|pthread\.h|termios\.h|poll\.h|netdb\.h'
    headers+='|sys/(epoll|timerfd|eventfd|signalfd|socket|random|time|select|ioctl)\.h'
    names='(steady|system|high_resolution)_clock::now|random_device|std::j?thread|this_thread|std::async'
    calls='clock_gettime|gettimeofday|nanosleep|usleep|getrandom|getentropy|s?rand|pthread_create|getenv|fork'
    code_matching "^#include <($headers)>|$names|(?<![\w.>])($calls)\(" "${files[@]}"

    # traces/ reads and writes files outside any run, and its flight recorder may be read from another thread.
    mapfile -t files < <(sources core sim faults | grep -v '^core/src/host/')
    calls='open|read|write|close|fsync|fdatasync|rename|unlink'
    code_matching "^#include <(mutex|condition_variable|fstream|iostream|fcntl\.h)>|(?<![\w>])::($calls)\(|\b(fopen|fprintf|printf)\(" \
        "${files[@]}"
}

# Public headers need nothing but the standard library. The adapter for RapidCheck is included by its users alone.
check_public() {
    local files
    mapfile -t files < <(sources ./*/include)
    code_matching '^#include (?!<(sluice/(?!rapidcheck)[\w/]+\.hpp|\w+)>)' "${files[@]}" |
        grep -v '/rapidcheck\.hpp:.*<rapidcheck\.h>' || true
}

findings=$("check_$1")
[[ -z $findings ]] || {
    echo "$findings"
    exit 1
}
