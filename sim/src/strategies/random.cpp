// Any ready step, with equal chances.
#include <vector>

#include "../generator.hpp"
#include "picker.hpp"

namespace sluice::detail {
namespace {

class RandomPicker final : public Picker {
public:
    explicit RandomPicker(std::uint64_t seed) : generator_(seed, 0) { steps_.reserve(16); }

    void add(Step& step) override {
        step.seat = static_cast<std::uint32_t>(steps_.size());
        steps_.push_back(&step);
    }

    void remove(Step& step) override {
        steps_.back()->seat = step.seat;
        steps_[step.seat] = steps_.back();
        steps_.pop_back();
    }

    Step& pick(const Moment& /*moment*/) override { return *steps_[generator_.below(steps_.size())]; }

private:
    Generator generator_;
    std::vector<Step*> steps_;
};

}  // namespace

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed) { return std::make_unique<RandomPicker>(seed); }

}  // namespace sluice::detail
