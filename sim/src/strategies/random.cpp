// Any ready step, with equal chances.
#include <vector>

#include "executor/generator.hpp"
#include "picker.hpp"

namespace sluice::detail {
namespace {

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
    [[gnu::noinline]] void grow() { steps_.resize((steps_.size() * 2) + 16); }

    Generator generator_;
    std::vector<Step*> steps_;
    std::uint32_t count_ = 0;
};

}  // namespace

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed) { return std::make_unique<RandomPicker>(seed); }

}  // namespace sluice::detail
