// Workloads as data: trees of jobs that nest, queue, retry, time out, clean up, cancel and throw. Put your own calls at
// their leaves to test them in orders, and with cancels, that a hand-written test would miss.
//
//     sim.boot(application().declare(sluice::lanes<sluice::TreeLane>())).value();
//     const auto tree = sluice::random_tree([&](auto bound) { return sim.random(bound); }, {.actions = 2});
//     sim.settle(sluice::submit_tree(sim, tree, {.act = [](Scope& scope, unsigned which) { ... }}));
//
// <sluice/rapidcheck.hpp> has the same as generators, which shrink better.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/simulation.hpp>

namespace sluice {

enum class TreeLane : std::uint8_t { Any, Triple, Pair, Serial, Tight };

/// Priorities do not age, so that a test can tell whose turn it is.
constexpr auto lane_catalog(TreeLane /*tag*/) {
    return LaneCatalog{
        default_lane(TreeLane::Any, "tree-any"),
        concurrent(TreeLane::Triple, "tree-triple", 3).aging(0),
        concurrent(TreeLane::Pair, "tree-pair", 2).queue(3).aging(0),
        serial(TreeLane::Serial, "tree-serial").aging(0),
        serial(TreeLane::Tight, "tree-tight").queue(1),
    };
}

struct TreeStep {
    enum class Kind : std::uint8_t {
        Yield,
        Sleep,          ///< for `length`
        Act,            ///< calls `TreeHooks::act` with `number`
        Submit,         ///< a child whose body is `steps`
        Await,          ///< one of this scope's children, picked by `number`, unless its answer was taken
        Cancel,         ///< one of this scope's children, picked by `number`
        Within,         ///< runs `steps` under the limit `length`
        Uninterrupted,  ///< like `Within`, but uninterrupted
        Fail,           ///< returns `Refusal::Unavailable`, in attempts up to `number` + 1
        Throw,
    };

    Kind kind{};
    Duration length{};
    unsigned number = 0;
    bool goes_on = false;  ///< continues after an error or a refusal, instead of returning it
    std::vector<TreeStep> steps{};

    // For Submit.
    TreeLane lane{};
    int priority = 0;
    Policy policy{.timeout = std::chrono::hours{1}};
    bool cleans_up = false;
    std::vector<TreeStep> cleanup{};  ///< limited by `tree_cleanup_timeout`
};

inline constexpr Duration tree_cleanup_timeout = std::chrono::minutes{1};

/// The body of the root job, which has the default lane and no retries, and acknowledges every failed cleanup.
struct JobTree {
    std::vector<TreeStep> steps{};
};

struct TreeLimits {
    std::size_t steps = 100;  ///< in all, however deep
    std::size_t depth = 4;
    Duration tick = std::chrono::seconds{1};  ///< Every length is a small multiple of it, so that many things tie.
    unsigned actions = 0;                     ///< how many different calls `TreeHooks::act` can make
    bool throws = true;
    bool deadlocks = false;  ///< Without it, lanes nest in one order only.
};

/// Gives a number in [0, bound). Smaller numbers produce simpler values.
using Dice = std::function<std::uint64_t(std::uint64_t bound)>;

/// A valid policy, with up to 3 retries and durations of a few ticks.
Policy random_policy(const Dice& dice, Duration tick);
JobTree random_tree(const Dice& dice, const TreeLimits& limits = {});

/// The value after its n-th simplifying edit, counted from 0 with the largest edits first. It gives nothing when there
/// are no more edits.
std::optional<Policy> simpler(const Policy& policy, std::size_t nth);
std::optional<JobTree> simpler(const JobTree& tree, std::size_t nth);

std::string to_string(const Policy& policy);
/// One indented line a step.
std::string to_string(const JobTree& tree);

/// A lifecycle event that a job of a tree reports, for a test that tracks the jobs by itself.
struct TreeMoment {
    enum class What : std::uint8_t { Submitting, AttemptBegan, AttemptEnded, CleanupBegan, CleanupEnded, Destroyed };

    What what{};
    std::size_t job = 0;     ///< counts the tree's submissions; the root is 0
    std::size_t parent = 0;  ///< the root is its own parent
    const TreeStep* step = nullptr;
};

struct TreeHooks {
    std::function<Result<void>(Scope& scope, unsigned number)> act{};
    std::function<void(const TreeMoment& moment)> watch{};
};

/// Detaches the root job. The application must declare `lanes<TreeLane>()`. The tree's own exceptions are expected.
Handle<void> submit_tree(Simulation& sim, JobTree tree, TreeHooks hooks = {});

}  // namespace sluice
