// The steps that could run now, oldest first, and the choice among them.
#pragma once

#include <memory>
#include <utility>

#include "chooser.hpp"
#include "kernel/clock.hpp"
#include "strategies/fairness.hpp"
#include "strategies/picker.hpp"

namespace sluice::detail {

class ReadySet {
public:
    ReadySet(Chooser& chooser, const Clock& clock, const SimulationOptions& options)
        : chooser_(chooser), clock_(clock), fairness_(options) {
        use(make_picker(options.strategy, options.seed));
    }

    // Only while nothing is ready.
    void use(std::unique_ptr<Picker> picker) {
        picker_ = std::move(picker);
        asks_always_ = picker_ && picker_->sees_lone_steps();
    }

    // Names the step that ran last.
    [[nodiscard]] const ChoiceKey& after_last() const { return after_last_; }

    [[nodiscard]] bool empty() const { return steps_.empty(); }
    [[nodiscard]] const List<Step>& steps() const { return steps_; }

    void add(Step& step) {
        const bool is_alone = steps_.empty() && !asks_always_;
        steps_.push_back(step);
        if (is_alone) {
            alone_ = &step;
        } else {
            add_to_picker(step);
        }
    }

    void remove(Step& step) {
        step.unlink();
        if (&step == alone_) {
            alone_ = nullptr;
        } else if (picker_) {
            --known_;
            picker_->remove(step);
        }
    }

    // The step that is ready alone, if there is one and the picker need not be asked.
    [[nodiscard]] Step* alone() const { return alone_; }

    // The strategy's pick, which is a recorded choice. With `in_timer_order`, a timer gives way to one that was due
    // before it. Only a stall makes such timers ready together.
    Step& choose(bool in_timer_order = false) {
        if (alone_ != nullptr || !picker_) {
            return take(steps_.front());
        }
        Step& picked = pick();
        return take_picked(in_timer_order ? earlier_timer_or(picked) : picked);
    }

    // Timers become ready in the order in which they fall due, so only the first has to be looked at.
    [[nodiscard]] Step& earlier_timer_or(Step& step) const {
        if (!is_timer_of_a_job(step)) {
            return step;
        }
        for (Step& first : steps_) {
            if (is_timer_of_a_job(first)) {
                return static_cast<Timer&>(first).due < static_cast<Timer&>(step).due ? first : step;
            }
        }
        return step;
    }

    // A pick that was no choice.
    Step& take(Step& step) {
        remove(step);
        return ran(step);
    }

private:
    [[gnu::noinline]] void add_to_picker(Step& step) {
        if (picker_) {
            if (alone_ != nullptr) {
                ++known_;
                picker_->add(*std::exchange(alone_, nullptr));
            }
            ++known_;
            picker_->add(step);
        }
    }

    static bool is_timer_of_a_job(const Step& step) {
        return step.kind != StepKind::Job && step.kind != StepKind::World;
    }

    Step& pick() {
        Step& oldest = steps_.front();
        if (picker_->prefers_some_jobs && fairness_.overrules(clock_.time(), known_)) {
            picker_->overruled();
            return oldest;
        }
        Step& picked = picker_->pick({after_last_, oldest});
        fairness_.note_pick(picked, oldest);
        return picked;
    }

    Step& take_picked(Step& picked) {
        const Step& usual = chooser_.has_holds() ? picker_->usual_pick(steps_.front()) : steps_.front();
        chooser_.picked(after_last_, picked, &picked != &usual);
        --known_;
        picker_->remove(picked);
        picked.unlink();
        return ran(picked);
    }

    Step& ran(Step& step) {
        after_last_.who = step.key;
        after_last_.nth = step.turn;
        return step;
    }

    Chooser& chooser_;
    const Clock& clock_;
    Fairness fairness_;
    std::unique_ptr<Picker> picker_;
    std::uint64_t known_ = 0;  // how many steps the picker has
    List<Step> steps_;
    Step* alone_ = nullptr;  // ready, but unknown to the picker
    bool asks_always_ = false;
    // A schedule choice is made by the step that has just run.
    ChoiceKey after_last_{.kind = ChoiceKind::Schedule};
};

}  // namespace sluice::detail
