// RapidCheck generators for scenarios. No other header includes this one: a program that does links `rapidcheck`.
//
//     SLUICE_SCENARIO("stage/any-workload", sim) {
//         const auto tree = sluice::generate(sim, sluice::gen::job_tree({.actions = 2}));
//         sluice::inject(sim, sluice::generate(sim, sluice::gen::fault_script({.at = {"stage"}})));
//         const auto speeds = sluice::generate(sim, rc::gen::arbitrary<std::vector<int>>());
//         ...
//     }
//
// In a program that includes this, a failed `RC_ASSERT` fails the run with its message. A failed `RC_PRE`, or a
// `suchThat` that gives up, discards the run.
//
// The generators also work in an ordinary `rc::check`. docs/generators.md has the rest.
#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include <sluice/detail/exception_text.hpp>
#include <sluice/detail/generated_case.hpp>
#include <sluice/fault_script.hpp>
#include <sluice/job_tree.hpp>

namespace sluice {

/// A value from any generator, which depends on the run's seed and on how many were generated before it. The trace
/// shows it and replays it, and shrinking a failure shrinks it as the generator would. RapidCheck's text for the value
/// must therefore contain no address. Call it from the scenario's body.
template <class Value>
Value generate(Simulation& sim, const rc::Gen<Value>& generator) {
    const detail::CaseRecipe recipe = detail::next_case(sim);
    const auto found = rc::shrinkable::walkPath(generator(rc::Random{recipe.seed}, recipe.size), recipe.path);
    if (!found) {
        throw Misuse("this trace holds a shrunk value that its generator no longer gives: record the failure again");
    }
    Value value = found->value();
    detail::show_case(sim, rc::toString(value));
    return value;
}

// RapidCheck finds these by their name.
inline void showValue(const Policy& policy, std::ostream& out) { out << to_string(policy); }
inline void showValue(const JobTree& tree, std::ostream& out) { out << to_string(tree); }
inline void showValue(const FaultScript& script, std::ostream& out) { out << to_string(script); }

namespace detail {

inline std::string text_of_rapidcheck_exception() {
    using Type = rc::detail::CaseResult::Type;
    try {
        throw;
    } catch (const rc::GenerationFailure& failure) {
        return std::string{discarded_case} + failure.what();
    } catch (const rc::detail::CaseResult& result) {
        const std::string_view prefix = result.type == Type::Discard   ? discarded_case
                                        : result.type == Type::Success ? succeeded_case
                                                                       : "";
        return std::string{prefix} + result.description;
    }
}

inline const bool knows_rapidcheck_exceptions = (rapidcheck_exception_text = text_of_rapidcheck_exception) != nullptr;

// `make(dice, size)` gives the value, and `simpler` its shrinks, one at a time.
template <class Value>
rc::Gen<Value> generator_from(const auto& make) {
    return [make](rc::Random random, int size) {
        const Dice dice = [&random](std::uint64_t bound) { return random.next() % bound; };
        return rc::shrinkable::shrinkRecur(make(dice, static_cast<std::size_t>(size)), [](const Value& value) {
            return rc::Seq<Value>{[value, nth = std::size_t{0}]() mutable -> rc::Maybe<Value> {
                std::optional<Value> next = simpler(value, nth++);
                return next ? rc::Maybe<Value>{std::move(*next)} : rc::Nothing;
            }};
        });
    };
}

// Scales `most` by RapidCheck's size. The result is `most` at the nominal size, and at least 1 unless `most` is 0.
constexpr std::size_t share_of(std::size_t most, std::size_t size) {
    return std::min(most, 1 + (most * size / rc::kNominalSize));
}

}  // namespace detail

namespace gen {

/// For `job(x).under(...)`. Its lengths are small multiples of `tick`.
inline rc::Gen<Policy> policy(Duration tick = std::chrono::seconds{1}) {
    return detail::generator_from<Policy>([=](const Dice& dice, std::size_t) { return random_policy(dice, tick); });
}

/// For `submit_tree`.
inline rc::Gen<JobTree> job_tree(const TreeLimits& limits = {}) {
    return detail::generator_from<JobTree>([=](const Dice& dice, std::size_t size) {
        TreeLimits scaled = limits;
        scaled.steps = detail::share_of(limits.steps, size);
        return random_tree(dice, scaled);
    });
}

/// For `inject`. It is shown as TOML, which `--script` takes.
inline rc::Gen<FaultScript> fault_script(const FaultLimits& limits = {}) {
    return detail::generator_from<FaultScript>([=](const Dice& dice, std::size_t size) {
        FaultLimits scaled = limits;
        scaled.faults = detail::share_of(limits.faults, size);
        return random_script(dice, scaled);
    });
}

}  // namespace gen

}  // namespace sluice
