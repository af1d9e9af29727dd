// The steps that could run now, oldest first, and the choice among them.
#pragma once

#include <memory>
#include <utility>

#include "chooser.hpp"
#include "strategies/picker.hpp"

namespace sluice::detail {

class ReadySet {
public:
    ReadySet(Chooser& chooser, std::unique_ptr<Picker> picker) : chooser_(chooser) { use(std::move(picker)); }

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
        if (steps_.empty() && !asks_always_) {
            alone_ = &step;
        } else if (picker_) {
            if (alone_ != nullptr) {
                picker_->add(*std::exchange(alone_, nullptr));
            }
            picker_->add(step);
        }
        steps_.push_back(step);
    }

    void remove(Step& step) {
        if (&step == alone_) {
            alone_ = nullptr;
        } else if (picker_) {
            picker_->remove(step);
        }
        step.unlink();
    }

    // The strategy's pick, which is a recorded choice.
    Step& choose() {
        Step& oldest = steps_.front();
        if (alone_ != nullptr || !picker_) {
            return take(oldest);
        }
        Step& picked = picker_->pick({after_last_, oldest});
        if (&picked != &oldest) {
            chooser_.overtook(after_last_, picked);
        }
        return take(picked);
    }

    // A pick that was no choice.
    Step& take(Step& step) {
        remove(step);
        after_last_.who = step.key;
        after_last_.nth = step.turn;
        return step;
    }

private:
    Chooser& chooser_;
    std::unique_ptr<Picker> picker_;
    List<Step> steps_;
    Step* alone_ = nullptr;  // ready, but unknown to the picker
    bool asks_always_ = false;
    // A schedule choice is made by the step that has just run.
    ChoiceKey after_last_{.kind = ChoiceKind::Schedule};
};

}  // namespace sluice::detail
