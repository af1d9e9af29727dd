#!/usr/bin/env bash
# Usage: mistakes.sh COMPILER...
# Contract D3: each mistake fails to compile, and its first and only assertion is the sentence that says what to write.
set -euo pipefail
export LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
compile=("$@" -std=c++23 -Werror=unused-result -I "$(dirname "$0")/../../core/include"
    -I "$(dirname "$0")/../../faults/include")
status=0

# Precompiled, so that a case costs a fraction of a second.
cat >"$work/prelude.hpp" <<'END'
#include <sluice/builder.hpp>
#include <sluice/detail/model_type.hpp>
#include <sluice/resident.hpp>
#include <sluice/scope.hpp>
using namespace sluice;
using namespace std::chrono_literals;
enum class L { A, B, C };
enum class Flaw { Noisy };
END
"${compile[@]}" -x c++-header "$work/prelude.hpp" -o "$work/prelude.hpp.gch"

# A sound program. Each case replaces some of these parts.
catalog='default_lane(L::A, "a"), concurrent(L::B, "b", 2)'
lane='static constexpr auto lane = L::B;'
policy='static constexpr Policy policy{.timeout = 1s};'
attempt='Result<int> attempt(Scope&);'
more=''
use='auto handle = scope.submit(Job{});'

compiles() {
    "${compile[@]}" -fsyntax-only -include "$work/prelude.hpp" -x c++ - >"$work/output" 2>&1 <<END
constexpr auto lane_catalog(L) { return LaneCatalog{$catalog}; }
struct Job { $lane $policy $attempt $more };
void use(Scope& scope) { $use }
END
}

fail() {
    echo "FAILED on line ${BASH_LINENO[1]}: $1"
    cat "$work/output"
    status=1
}

# It may take several lines, and ends where the compiler quotes the source.
first_error() { awk '/: error: / { found = 1 } found && /^ +[0-9]+ \|/ { exit } found' "$work/output"; }

accepted() { compiles || fail "sound code does not compile"; }

refused() {
    if compiles; then
        fail "it compiles, but should say: $1"
    elif [[ $(first_error) != *"$1"* ]]; then
        fail "the first error does not say: $1"
    elif (($(grep -c 'error: static assertion failed' "$work/output") > 1)); then
        fail "more than one assertion fails"
    fi
}

with() { echo "static constexpr Policy policy{$1};"; }
cleanup_timeout='static constexpr auto cleanup_timeout = 1s;'
declared='Builder<>{}.declare(lanes<L>());'

accepted
lane='using lanes = L;' policy=$(with '.timeout = std::chrono::hours::max(), .backoff = {.base = 1s, .cap = 1s}') \
    more="$cleanup_timeout Result<void> cleanup(Scope&); bool repeatable(const Refusal&) const;" accepted
more='std::string name;' accepted
more='std::string name() const;' accepted
more='static constexpr std::string_view name = "job";' accepted
more='static constexpr char name[] = "job";' accepted
attempt='struct E { E(Refusal); std::unique_ptr<int> detail; }; Result<std::unique_ptr<int>, E> attempt(Scope&);' \
    use='auto answer = scope.within(1s, [](Scope& inner) { return inner.submit(Job{}).await(); });' accepted

# The sentences quote C++ in backticks.
# shellcheck disable=SC2016
{
    say='A catalog needs a default lane: add one sluice::default_lane(id, name).'
    catalog='serial(L::B, "b")' refused "$say"
    catalog='serial(L::B, "b")' use=$declared refused "$say"
    catalog='default_lane(L::A, "a"), default_lane(L::B, "b")' \
        refused 'A catalog has only one default lane: declare the others with sluice::unbounded(id, name).'
    catalog='default_lane(L::A, "a"), concurrent(L::B, "b", 0)' use=$declared \
        refused 'width is at least 1: give sluice::concurrent a positive width, or use sluice::unbounded.'
    catalog='default_lane(L::A, "a"), serial(L::B, "b").queue(-1)' \
        refused 'length cannot be negative: write .queue(0) for a lane where no job waits.'
    catalog='default_lane(L::B, "a"), serial(L::B, "b")' \
        refused 'A catalog names each enumerator once: remove the second line for it.'
    lane='static constexpr auto lane = Flaw::Noisy;' \
        refused 'Define `constexpr auto lane_catalog(TheEnum)` beside the enum, returning a sluice::LaneCatalog.'

    lane='static constexpr auto lane = L::C;' \
        refused 'lane is not in its catalog: add a line for it to `lane_catalog`.'
    more='using lanes = L;' \
        refused 'A job has `lane` or `lanes`, not both: keep `lane` for a named lane, or `lanes` for the default.'
    say='A job needs a lane: add `static constexpr auto lane = TheEnum::...;` or `using lanes = TheEnum;`.'
    lane='' refused "$say"
    lane='L lane = L::B;' refused "$say"

    say='A job needs a policy: add `static constexpr sluice::Policy policy{.timeout = ...};`.'
    policy='' refused "$say"
    policy='Policy policy{.timeout = 1s};' refused "$say"
    say='A job needs a positive timeout: write `.timeout = ...` in its policy.'
    policy=$(with '.retries = 1') refused "$say"
    policy=$(with '.timeout = -1s') use='auto handle = scope.submit(job(Job{}).under({.timeout = 1s}));' refused "$say"
    policy=$(with '.timeout = 1s, .retries = -1') \
        refused 'Retries cannot be negative: write `.retries = 0` for one attempt.'
    policy=$(with '.timeout = 1s, .total = 0s') \
        refused 'A total must be positive: leave `.total` out for no overall limit.'
    policy=$(with '.timeout = 1s, .backoff = {.base = 1s}') \
        refused 'A backoff needs a cap: write `.backoff = {.base = ..., .cap = ...}`.'
    policy=$(with '.timeout = 1s, .backoff = {.base = 2s, .cap = 1s}') \
        refused 'base lies between zero and its cap: raise `.cap` or change `.base`.'

    say='A cleanup needs a positive limit: add `static constexpr auto cleanup_timeout = ...;`.'
    more='Result<void> cleanup(Scope&);' refused "$say"
    more='Result<void> cleanup(Scope&); static constexpr auto cleanup_timeout = 0s;' refused "$say"
    say='This cleanup has the wrong signature: write a public `Result<void, E> cleanup(Scope&)`, with the error type'
    more="$cleanup_timeout void cleanup(Scope&);" refused "$say"
    more="$cleanup_timeout Result<void> cleanup(); Result<void> cleanup(int);" refused "$say"
    more="$cleanup_timeout Result<void, std::variant<Refusal, Flaw>> cleanup(Scope&);" refused "$say"
    more="$cleanup_timeout private: Result<void> cleanup(Scope&);" refused "$say"
    say='This repeatable has the wrong signature: write a public `bool repeatable(const E&) const`, with the error type'
    more='bool repeatable(const Refusal&);' refused "$say"
    more='bool repeatable(const Flaw&) const;' refused "$say"
    more='static constexpr bool repeatable = false;' refused "$say"

    say='This idempotent is not a constant: write a public `static constexpr bool idempotent = true;`.'
    more='bool idempotent = true;' refused "$say"
    more='static constexpr bool idempotent() { return false; }' refused "$say"

    say='error type must satisfy AbsorbsRefusal: use `std::variant<sluice::Refusal, YourError>`, or give it an implicit'
    attempt='Result<int, Flaw> attempt(Scope&);' refused "$say"
    say='A job is a struct, not a lambda: give it a public `Result<O, E> attempt(sluice::Scope&)`.'
    use='auto handle = scope.submit([](Scope&) { return Result<int>{1}; });' refused "$say"
    attempt='int attempt(Scope&);' refused "$say"
    more='Job() = default; Job(Job&&) = delete;' refused 'A job must be movable: hold what cannot move by a pointer.'
}

# The members of a call, a driver or a model stand in a struct of their own, and the rest are the words to expect.
hook() {
    local check=$1 members=$2
    shift 2
    more="struct T { $members };" use=$check "$@"
}
call() { hook 'detail::describe_call(Job::T{});' "$@"; }
driver() { hook 'detail::describe_driver<Job::T>({});' "DeviceResult<> resynchronise(Scope&); $1" "${@:2}"; }
model() { hook 'new detail::ModelOf<Job::T>{std::in_place};' "void receive(Device&, std::string_view); $1" "${@:2}"; }

call 'std::string name, query; int timeout;' accepted
call 'static constexpr auto query = "*IDN?"; static inline std::string name; Urgency urgency() const;' accepted
call 'enum { query = true }; static inline const auto timeout = 1s;' accepted
model 'bool connected; void start(int speed);' accepted
model 'bool connected() const; Instant start;' accepted
# shellcheck disable=SC2016
{
    say='urgency cannot be read: write a public `static constexpr auto urgency = sluice::Urgency::...;`'
    call 'static constexpr int urgency = 2;' refused "$say"
    call 'Urgency urgency();' refused "$say"
    call 'private: static constexpr auto urgency = Urgency::Latches;' refused "$say"
    call 'static constexpr int timeout = 500;' refused 'write a public `static constexpr auto timeout = 30s;`'
    call 'private: static constexpr bool query = true;' refused 'write a public `static constexpr bool query = true;`'

    hook 'detail::describe_driver<Job::T>({});' 'void resynchronise(Scope&);' refused 'A driver needs `sluice::Dev'
    driver 'DeviceResult<> set_up();' refused 'write a public `sluice::DeviceResult<> set_up(sluice::Scope&)`.'
    driver 'void listen(auto&);' refused 'write a public `sluice::DeviceResult<> listen(sluice::Scope&)`.'
    driver 'private: DeviceResult<> shut_down(Scope&);' refused 'a public `sluice::DeviceResult<> shut_down(sluice::Sc'

    model 'void start();' refused 'write a public `void start(sluice::Device&)`, or rename it.'
    model 'void connected(Device*);' refused 'write a public `void connected(sluice::Device&)`, or rename it.'
    model 'void power_cycle(auto& device);' refused 'write a public `void power_cycle()`.'
    model 'private: Framing framing() const;' refused 'write a public `sluice::Framing framing() const`.'
    model 'bool accepts(const std::string&) const;' refused 'a public `bool accepts(std::string_view request) const`.'
    model 'bool waits_its_turn() const;' refused 'a public `bool waits_its_turn(std::string_view request) const`.'
    model 'void describe() const;' refused 'write a public `std::string describe() const`.'
    model 'std::string error_reply() const;' refused 'a public `std::string error_reply(std::string_view request) const`'
}

# Contract A1.
use='scope.submit(Job{});' refused 'nodiscard'
exit "$status"
