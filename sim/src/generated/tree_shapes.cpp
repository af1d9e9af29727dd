// Makes, simplifies and prints policies and job trees. Each draw is a statement of its own, because compilers evaluate
// arguments in different orders.
#include <sluice/job_tree.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sluice::detail {
namespace {

using TreeSteps = std::vector<TreeStep>;

constexpr auto tree_lanes = lane_catalog(TreeLane{}).lanes;

bool comes_up(const Dice& dice, std::uint64_t one_in) { return dice(one_in) == one_in - 1; }

class TreeGrower {
public:
    TreeGrower(const Dice& dice, const TreeLimits& limits) : dice_(dice), limits_(limits) {}

    JobTree tree() { return {grow(limits_.steps, {})}; }

private:
    using enum TreeStep::Kind;

    struct Nest {
        std::size_t depth = 0;
        TreeLane own = TreeLane::Any;        // the lane of the job that takes the step
        TreeLane narrowest = TreeLane::Any;  // the narrowest lane that it or an ancestor holds
    };

    // At most `budget` steps, counting those inside others.
    TreeSteps grow(std::size_t budget, const Nest& place) {
        TreeSteps steps;
        while (budget > 0) {
            const bool has_children = std::ranges::count(steps, Submit, &TreeStep::kind) > 0;
            // A child that nobody waits for is mostly cancelled before it has done anything.
            const bool awaits = !steps.empty() && steps.back().kind == Submit && (budget == 1 || comes_up(dice_, 2));
            steps.push_back({.kind = awaits ? Await : pick_kind(place, has_children)});
            TreeStep& step = steps.back();
            // The root goes on, or most trees would end at their first failure.
            step.goes_on = step.kind != Fail && step.kind != Throw && (place.depth == 0 || comes_up(dice_, 4));
            const std::size_t inside = fill(step, --budget, place);
            budget -= inside;
            // Submitting the same job several times is what fills a lane.
            while (steps.back().kind == Submit && budget > inside && comes_up(dice_, 2)) {
                steps.push_back(steps.back());
                budget -= 1 + inside;
            }
        }
        return steps;
    }

    TreeStep::Kind pick_kind(const Nest& place, bool has_children) {
        constexpr std::array weighted{Yield,  Sleep,  Sleep,         Sleep,  Act,   Act,   Submit,
                                      Submit, Submit, Submit,        Submit, Await, Await, Await,
                                      Cancel, Within, Uninterrupted, Fail,   Throw};
        const TreeStep::Kind kind = weighted.at(dice_(weighted.size()));
        const bool nests = place.depth < limits_.depth;
        switch (kind) {
            case Act: return limits_.actions > 0 ? Act : Sleep;
            case Await:
            case Cancel: return has_children ? kind : (nests ? Submit : Sleep);
            case Submit:
            case Within:
            case Uninterrupted: return nests ? kind : Sleep;
            case Fail: return place.depth > 0 ? Fail : Sleep;
            case Throw: return place.depth == 0 ? Sleep : (limits_.throws && comes_up(dice_, 2) ? Throw : Fail);
            default: return kind;
        }
    }

    // Gives how much of the budget it has spent.
    std::size_t fill(TreeStep& step, std::size_t budget, Nest place) {
        if (step.kind == Sleep) {
            step.length = limits_.tick * dice_(5);
        } else if (step.kind == Act || step.kind == Await || step.kind == Cancel || step.kind == Fail) {
            step.number = static_cast<unsigned>(dice_(step.kind == Act ? limits_.actions : 3));
        }
        if (step.kind != Submit && step.kind != Within && step.kind != Uninterrupted) {
            return 0;
        }
        const std::size_t inside = std::min<std::size_t>(budget, 1 + dice_(3 + (budget / 5)));
        ++place.depth;
        if (step.kind != Submit) {
            step.length = limits_.tick * (1 + dice_(6));
            step.steps = grow(inside, place);
            return inside;
        }
        step.lane = pick_lane(place);
        step.priority = comes_up(dice_, 4) ? static_cast<int>(dice_(4)) - 1 : 0;
        step.policy = random_policy(dice_, limits_.tick);
        if (!limits_.deadlocks && step.lane != TreeLane::Any && step.lane == place.narrowest) {
            return 0;  // it gets SelfLane
        }
        place.own = step.lane;
        place.narrowest = std::max(place.narrowest, step.lane);
        step.cleans_up = comes_up(dice_, 3);
        const std::size_t in_cleanup = step.cleans_up ? std::min<std::size_t>(inside, dice_(4)) : 0;
        step.steps = grow(inside - in_cleanup, place);
        step.cleanup = grow(in_cleanup, place);
        return inside;
    }

    // A holder that waits only for lanes later than its own cannot be part of a cycle.
    TreeLane pick_lane(const Nest& place) {
        const auto& drawn = tree_lanes.at(dice_(tree_lanes.size()));
        const bool self_lane = drawn.id == place.own && drawn.shape.width == 1;
        return limits_.deadlocks || drawn.id > place.narrowest || self_lane ? drawn.id : TreeLane::Any;
    }

    const Dice& dice_;
    const TreeLimits& limits_;
};

// Walks through the edits that apply, and makes the n-th. Each function gives true once it has.
class TreeEditor {
public:
    explicit TreeEditor(std::size_t nth) : left_(nth) {}

    bool edit(TreeSteps& steps) {
        return anywhere(steps, &TreeEditor::remove) || anywhere(steps, &TreeEditor::unwrap) ||
               anywhere(steps, &TreeEditor::plain);
    }

    bool edit(Policy& policy) {
        if (policy.total && due()) {
            policy.total.reset();
            return true;
        }
        if (policy.backoff.cap != Duration{} && due()) {
            policy.backoff = {};
            return true;
        }
        return set(policy.retries, 0) || set(policy.retries, std::min(policy.retries, 1)) ||
               set(policy.backoff.jitter, false) || set(policy.backoff.cap, policy.backoff.base);
    }

private:
    bool due() { return left_-- == 0; }

    template <class Value>
    bool set(Value& field, const Value& simpler) {
        if (field == simpler || !due()) {
            return false;
        }
        field = simpler;
        return true;
    }

    bool anywhere(TreeSteps& steps, bool (TreeEditor::*at_one)(TreeSteps&, TreeSteps::iterator)) {
        for (auto step = steps.begin(); step != steps.end(); ++step) {
            if ((this->*at_one)(steps, step)) {
                return true;
            }
        }
        return std::ranges::any_of(
            steps, [&](TreeStep& step) { return anywhere(step.steps, at_one) || anywhere(step.cleanup, at_one); });
    }

    bool remove(TreeSteps& steps, TreeSteps::iterator step) {
        if (!due()) {
            return false;
        }
        steps.erase(step);
        return true;
    }

    bool unwrap(TreeSteps& steps, TreeSteps::iterator step) {
        if (step->steps.empty() || !due()) {
            return false;
        }
        const TreeSteps inside = std::move(step->steps);
        steps.insert(steps.erase(step), inside.begin(), inside.end());
        return true;
    }

    bool plain(TreeSteps& /*steps*/, TreeSteps::iterator step) {
        const TreeStep defaults;
        return (step->cleanup.empty() && set(step->cleans_up, false)) || set(step->lane, defaults.lane) ||
               set(step->priority, 0) || set(step->goes_on, false) || set(step->number, 0U) || edit(step->policy) ||
               set(step->policy.timeout, std::max(step->policy.timeout, defaults.policy.timeout)) ||
               (step->kind == TreeStep::Kind::Sleep && set(step->length, Duration{}));
    }

    std::size_t left_;
};

std::string tree_line_for(const TreeStep& step) {
    using enum TreeStep::Kind;
    switch (step.kind) {
        case Yield: return "yield";
        case Sleep: return "sleep " + to_string(step.length);
        case Act: return fmt::format("act {}", step.number);
        case Await: return fmt::format("await child {} from the last", step.number);
        case Cancel: return fmt::format("cancel child {} from the last", step.number);
        case Within: return "within " + to_string(step.length);
        case Uninterrupted: return "uninterrupted " + to_string(step.length);
        case Fail: return fmt::format("fail up to attempt {}", step.number + 1ULL);
        case Throw: return "throw";
        case Submit: break;
    }
    return fmt::format("submit on {}, {}{}", tree_lanes.at(std::to_underlying(step.lane)).shape.name.text(),
                       step.priority != 0 ? fmt::format("priority {}, ", step.priority) : "", to_string(step.policy));
}

void print_steps(const TreeSteps& steps, const std::string& indent, std::string& text) {
    for (const TreeStep& step : steps) {
        text += indent + tree_line_for(step) + (step.goes_on ? ", going on\n" : "\n");
        print_steps(step.steps, indent + "  ", text);
        if (step.cleans_up) {
            text += indent + "  cleanup\n";
            print_steps(step.cleanup, indent + "    ", text);
        }
    }
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

Policy random_policy(const Dice& dice, Duration tick) {
    if (tick <= Duration{}) {
        throw Misuse("a generated policy needs a positive tick");
    }
    Policy policy{.timeout = tick * (12 - dice(12))};
    if (detail::comes_up(dice, 2)) {
        policy.retries = 1 + static_cast<int>(dice(3));
        policy.backoff.base = tick * dice(3);
        policy.backoff.cap = policy.backoff.base * (1 + dice(3));
        policy.backoff.jitter = policy.backoff.base != Duration{} && detail::comes_up(dice, 4);
    }
    if (detail::comes_up(dice, 5)) {
        policy.total = tick * (16 - dice(16));
    }
    return policy;
}

JobTree random_tree(const Dice& dice, const TreeLimits& limits) { return detail::TreeGrower{dice, limits}.tree(); }

std::optional<Policy> simpler(const Policy& policy, std::size_t nth) {
    Policy edited = policy;
    return detail::TreeEditor{nth}.edit(edited) ? std::optional{edited} : std::nullopt;
}

std::optional<JobTree> simpler(const JobTree& tree, std::size_t nth) {
    JobTree edited = tree;
    return detail::TreeEditor{nth}.edit(edited.steps) ? std::optional{std::move(edited)} : std::nullopt;
}

std::string to_string(const Policy& policy) {
    std::string text = "timeout " + to_string(policy.timeout);
    if (policy.retries != 0) {
        text += fmt::format(", retries {}", policy.retries);
    }
    if (const Backoff& backoff = policy.backoff; backoff.cap != Duration{}) {
        text += fmt::format(", backoff {} to {}{}", to_string(backoff.base), to_string(backoff.cap),
                            backoff.jitter ? " with jitter" : "");
    }
    return policy.total ? text + ", total " + to_string(*policy.total) : text;
}

std::string to_string(const JobTree& tree) {
    std::string text;
    detail::print_steps(tree.steps, "", text);
    return text;
}

}  // namespace sluice
