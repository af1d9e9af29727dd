// Depth first over every choice, with sleep sets (Godefroid, 1996) as the reduction.
//
// Once all that follows step A has been searched, a run that takes B first need not take A until something has run that
// A may not commute with: A sleeps. Two steps commute only if each was seen to do no more than touch one object, and
// the objects differ. Under a bound, "A, then B" may have been cut where "B, then A" is not, so a step sleeps only if
// nothing beneath it was cut.
#include <algorithm>

#include "choice_tree.hpp"
#include "collector.hpp"
#include "executor/sim_executor.hpp"
#include "runs/plan.hpp"
#include "runs/scenario.hpp"
#include "strategies/picker.hpp"

namespace sluice::detail {
namespace {

// Which bounds have left something out.
struct Omissions {
    bool preemptions = false;
    bool faults = false;
    bool lengths = false;
    bool draws = false;
    bool depth = false;
    bool generated = false;
    bool start_up = false;
    std::uint64_t widest_detail = 0;  // of those that came from the seed
};

// Makes the choices of one run.
class TreePath final : public Guide, public EventSink {
public:
    TreePath(ChoiceTree& tree, const Bounds& bounds, Omissions& omissions)
        : tree_(tree), bounds_(bounds), omissions_(omissions) {}

    void attach(SimExecutor& executor) {
        executor_ = &executor;
        executor.chooser.consult(*this);
        executor.watch(*this);
        executor.ready().use(std::make_unique<Steps>(*this));
    }

    // Whether every ready step was asleep at some point, so that the rest of the run repeated another.
    [[nodiscard]] bool redundant() const { return redundant_; }

    void carry_in(Parcel& parcel) { parcel.carry(tree_, omissions_, redundant_); }

    void record(const Event& event, const Caption& /*caption*/) override {
        const bool only_rests = event.kind == EventKind::Waiting &&
                                (WaitKind{event.code} == WaitKind::Yield || WaitKind{event.code} == WaitKind::Sleep);
        if (!only_rests && event.kind != EventKind::Resumed && event.kind != EventKind::Always &&
            event.kind != EventKind::Sometimes && event.kind != EventKind::Note) {
            footprint_ = 0;
        }
    }

    std::uint64_t fault(const FaultOffer& offer, std::uint64_t /*planned*/) override {
        footprint_ = 0;
        if (faults_ == bounds_.faults) {
            omissions_.faults = true;
            return 0;
        }
        if (!may_branch()) {
            return 0;
        }
        values_ = boundary_values(executor_->kernel, offer);
        omissions_.lengths = omissions_.lengths || offer.most - offer.least >= values_.size();
        values_.insert(values_.begin(), 0);
        const std::uint64_t value = tree_.choose(values_).back().value;
        faults_ += value != 0 ? 1 : 0;
        return value;
    }

    std::uint64_t draw(std::uint64_t bound, std::uint64_t planned) override {
        omissions_.draws = omissions_.draws || (bound > bounds_.draws && bound > 1);
        return branch_among_values(bound, planned);
    }

    std::uint64_t fault_detail(std::uint64_t bound, std::uint64_t planned) override {
        if (bound > bounds_.draws && bound > 1) {
            omissions_.widest_detail = std::max(omissions_.widest_detail, bound);
        }
        return branch_among_values(bound, planned);
    }

    void seeded(Seeded what) override {
        (what == Seeded::GeneratedValue ? omissions_.generated : omissions_.start_up) = true;
    }

private:
    std::uint64_t branch_among_values(std::uint64_t bound, std::uint64_t planned) {
        if (bound == 1 || bound > bounds_.draws || !may_branch()) {
            return planned;
        }
        footprint_ = 0;
        values_.clear();
        while (values_.size() < bound) {
            values_.push_back(values_.size());
        }
        return tree_.choose(values_).back().value;
    }

    // The ready set owns its picker, and this outlives the run.
    class Steps final : public Picker {
    public:
        explicit Steps(TreePath& path) : descent_(path) {}
        void add(Step& step) override { descent_.changed(step, true); }
        void remove(Step& step) override { descent_.changed(step, false); }
        Step& pick(const Moment& moment) override { return descent_.pick(moment.oldest); }
        [[nodiscard]] bool sees_lone_steps() const override { return true; }

    private:
        TreePath& descent_;
    };

    void changed(const Step& step, bool is_ready) {
        if (step.key == running_) {
            can_go_on_ = is_ready;
        } else if (step.key != sleep_ended_) {
            footprint_ = 0;
        }
    }

    bool may_branch() {
        if (!redundant_ && ++depth_ > bounds_.depth) {
            omissions_.depth = true;
            tree_.cut();
        }
        return !redundant_ && depth_ <= bounds_.depth;
    }

    Step& pick(Step& oldest) {
        end_step();
        const List<Step>& ready = executor_->ready().steps();
        const bool alone = ready.has_one();
        if (alone ? redundant_ : !may_branch()) {
            return begin_step(oldest);
        }
        values_.clear();
        const bool must_go_on = !alone && can_go_on_ && preemptions_ == bounds_.preemptions;
        for (Step& step : ready) {
            if (std::ranges::count(asleep_, step.key, &ChoiceTree::Branch::value) != 0 ||
                &executor_->ready().earlier_timer_or(step) != &step) {
                continue;
            }
            if (must_go_on && step.key != running_) {
                omissions_.preemptions = true;
                tree_.cut();
            } else {
                values_.push_back(step.key);
            }
        }
        if (values_.empty()) {
            redundant_ = true;
            return begin_step(oldest);
        }
        const std::uint64_t key = values_.size() == 1 ? values_.front() : branch_among_steps();
        preemptions_ += can_go_on_ && key != running_ ? 1 : 0;
        auto picked = ready.begin();
        while ((*picked).key != key) {
            ++picked;
        }
        return begin_step(*picked);
    }

    std::uint64_t branch_among_steps() {
        const std::span<ChoiceTree::Branch> branches = tree_.choose(values_);
        for (const ChoiceTree::Branch& earlier : branches) {
            if (earlier.whole && earlier.footprint != 0) {
                asleep_.push_back(earlier);
            }
        }
        branch_ = &branches.back();
        return branch_->value;
    }

    // Starts a step with the object that it claims to touch. If the step is seen to do anything more, the claim is
    // dropped.
    Step& begin_step(Step& step) {
        running_ = step.key;
        sleep_ended_ = footprint_ = 0;
        if (step.kind == StepKind::Job && (step.line & Site::names_all) != 0) {
            footprint_ = step.object;
        } else if (step.kind == StepKind::Wake && step.job->run->waits_for == WaitKind::Sleep) {
            footprint_ = sleep_ended_ = step.job->key;
        }
        return step;
    }

    void end_step() {
        // An invariant sees the state between any two steps, and a script or a fault's trigger sees their order.
        if (!bounds_.reduce || executor_->has_extensions()) {
            footprint_ = 0;
        }
        if (branch_ != nullptr) {
            std::exchange(branch_, nullptr)->footprint = footprint_;
        }
        std::erase_if(asleep_,
                      [&](const ChoiceTree::Branch& step) { return footprint_ == 0 || step.footprint == footprint_; });
    }

    ChoiceTree& tree_;
    const Bounds& bounds_;
    Omissions& omissions_;
    SimExecutor* executor_ = nullptr;
    std::vector<std::uint64_t> values_;
    std::vector<ChoiceTree::Branch> asleep_;
    bool redundant_ = false;
    std::uint64_t depth_ = 0;
    std::uint64_t faults_ = 0;
    std::uint64_t preemptions_ = 0;

    // Of the step that is running.
    std::uint64_t running_ = 0;
    std::uint64_t sleep_ended_ = 0;  // the job that it wakes, if it is the end of a sleep
    std::uint64_t footprint_ = 0;
    bool can_go_on_ = false;  // its job only yielded
    ChoiceTree::Branch* branch_ = nullptr;
};

std::string list_of(const Omissions& omissions, const Bounds& bounds) {
    std::string text;
    const auto add = [&](bool omitted, const std::string& what) {
        text += omitted ? (text.empty() ? "" : "; ") + what : "";
    };
    add(omissions.preemptions, "runs with more than " + counted(bounds.preemptions.value_or(0), "preemption"));
    add(omissions.faults, "runs with more than " + counted(bounds.faults, "fault"));
    add(omissions.lengths, "fault lengths other than the shortest, the longest and those that meet a deadline");
    add(omissions.draws, "all but the seed's value of a draw with more than " + counted(bounds.draws, "value"));
    add(omissions.widest_detail != 0,
        "all but the seed's choice of which bit a fault flips, or of where it cuts a frame, a write or an effect (a "
        "bound of " +
            std::to_string(omissions.widest_detail) + " on draws would try each)");
    add(omissions.generated, "all but the seed's generated values");
    add(omissions.start_up, "all but the seed's values of what the program draws as it starts up");
    add(omissions.depth, "all but the default choice after " + counted(bounds.depth, "choice"));
    return text;
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

Exhaustion exhaust(const Scenario& scenario, const Bounds& bounds, const SearchOptions& options) {
    SimulationOptions each = options.first;
    each.strategy = Strategy::Fifo;
    Bounds within = bounds;
    // Past the depth, the oldest step runs.
    within.depth = std::min(bounds.depth, detail::steps_in_any_order(each));

    Exhaustion result;
    detail::Collector collector{scenario, options, result};
    detail::ChoiceTree tree;
    detail::Omissions omissions;
    for (bool more = true; more && collector.goes_on();) {
        detail::TreePath path{tree, within, omissions};
        std::vector<Choice> choices;
        const auto prepare = [&](detail::SimExecutor& executor) {
            executor.chooser.record_into(choices, false);
            path.attach(executor);
        };
        const Report report =
            detail::run_prepared(scenario, each, prepare, [&](detail::Parcel& parcel) { parcel.carry(choices, path); });
        result.interleavings += path.redundant() ? 0 : 1;
        collector.add(report, [&] { return Trace{.header = header_of(scenario, each), .choices = choices}; });
        more = tree.advance();
        if (tree.diverged()) {
            result.not_deterministic = "run " + std::to_string(result.runs) +
                                       " made the same choices as an earlier one, but then had others to make";
        }
        result.finished = !tree.diverged() && (!more || result.runs < bounds.runs);
    }

    const std::string omitted = detail::list_of(omissions, within);
    const std::string interleavings = detail::counted(result.interleavings, "interleaving");
    result.complete = result.finished && omitted.empty();
    if (!result.finished) {
        result.coverage = "It did not finish, so it covered only the first " + interleavings + ".";
    } else if (result.complete) {
        result.coverage = "It finished, and covered every schedule, fault and draw in " + interleavings + ".";
    } else {
        result.coverage = "It finished within its bounds, in " + interleavings + ". It left out: " + omitted + ".";
    }
    return result;
}

}  // namespace sluice
