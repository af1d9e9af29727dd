#!/usr/bin/env bash
# Usage: mistakes.sh COMPILER...
# An entry that the journal would store wrongly, or never apply, does not compile, and the error says what to write.
set -euo pipefail

output=$("$@" -std=c++23 -fsyntax-only -I "$(dirname "$0")/../../../core/include" -x c++ - 2>&1 <<'END' || true
#include <sluice/journal.hpp>
#include <unordered_set>
#include <vector>
struct App { struct Resources {}; using State = int; };
struct Pointer { const char* text; };
struct Hashed { std::unordered_set<int> wells; };
struct Clock { sluice::Instant when; };
struct NotConst { void apply(int&); };
struct ByValue { void apply(int) const; };
struct NoApply { NoApply inverse() const; };
struct Fact {};
struct InverseIsFact { void apply(int&) const; Fact inverse() const; };
struct NoCommand { using outcome_of = Fact; };
struct Wide { int a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q; };
struct Tree { int value; std::vector<Tree> children; };
template <class T> void declare() { (void)sluice::journal<App, T>(); }
void all() {
    declare<Pointer>(), declare<Hashed>(), declare<Clock>(), declare<NotConst>(), declare<ByValue>();
    declare<NoApply>(), declare<InverseIsFact>(), declare<NoCommand>(), declare<Wide>(), declare<Tree>();
}
END
)

status=0
while read -r times words; do
    found=$(grep 'error: static assertion failed' <<<"$output" | grep -cF "$words" || true)
    if ((found < times)); then
        echo "FAILED: $found errors, and not $times, say: $words"
        status=1
    fi
done <<'END'
3 The journal cannot store this type
2 Write `void apply(State&) const`
1 beside an `apply`
1 `inverse` gives a transaction
1 `outcome_of` names a command
1 at most 16 members
1 cannot contain its own type
END
((status == 0)) || grep ': error: ' <<<"$output"
exit "$status"
