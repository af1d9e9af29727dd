// Any ready step, with equal chances.
#pragma once

#include <vector>

#include "../generator.hpp"
#include "picker.hpp"

namespace sluice::detail {

// In a header because its work is less than a virtual call costs, so ReadySet inlines it.
class RandomPicker final : public Picker {
public:
    explicit RandomPicker(std::uint64_t seed) : generator_(seed, 0) {}

    void add(Step& step) override {
        if (count_ == steps_.size()) [[unlikely]] {
            grow();
        }
        step.seat = count_;
        steps_[count_++] = &step;
    }

    void remove(Step& step) override {
        Step* const last = steps_[--count_];
        last->seat = step.seat;
        steps_[step.seat] = last;
    }

    Step& pick(const Moment& /*moment*/) override { return *steps_[generator_.below(count_)]; }

private:
    void grow();

    Generator generator_;
    std::vector<Step*> steps_;
    std::uint32_t count_ = 0;
};

}  // namespace sluice::detail
