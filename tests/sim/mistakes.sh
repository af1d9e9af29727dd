#!/usr/bin/env bash
# Usage: mistakes.sh COMPILER...
# A function in place of a property's condition does not compile, and the error says what to write.
set -euo pipefail
export LC_ALL=C
top=$(dirname "$0")/../..

sound=('true' 'bits.one' '&bits' 'std::true_type{}' 'flags[0]' 'holds()')
mistaken=('[] { return false; }' '[&] { return bits.one == 0; }' '[](int) { return false; }' 'holds' '&holds'
    'std::function<bool()>{holds}' 'std::move_only_function<bool()>{holds}' '&Bits::holds')

# Prints the errors of a program that gives each condition to each of the four functions.
errors() {
    local condition
    {
        echo '#include <sluice/simulation.hpp>
            struct Bits { unsigned one : 1; bool holds() const; };
            bool holds();
            void use(sluice::Simulation& sim, sluice::Scope& scope, Bits bits, std::vector<bool> flags) {'
        for condition; do
            printf '%s\n' {always,sometimes}\({sim,scope}", $condition, \"it holds\");"
        done
        echo '}'
    } | "${compiler[@]}" -std=c++23 -fsyntax-only "${limit[@]}" -I"$top"/{core,traces,sim}/include -x c++ - 2>&1 |
        grep 'error' || true
}

compiler=("$@") limit=()
[[ $("$@" --version) != *clang* ]] || limit=(-ferror-limit=0)

said=$(errors "${sound[@]}")
[[ -z $said ]] || {
    echo "FAILED: sound code does not compile: $said"
    exit 1
}

said=$(errors "${mistaken[@]}")
for fix in 'sim.always(name, condition)' 'always(scope, condition(), name)' 'sometimes(sim, condition(), name)' \
    'sometimes(scope, condition(), name)'; do
    (($(grep -cF "write $fix" <<<"$said") == ${#mistaken[@]})) || {
        echo "FAILED: not each of ${#mistaken[@]} mistakes says to write $fix: $said"
        exit 1
    }
done
