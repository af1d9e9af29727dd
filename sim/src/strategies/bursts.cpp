// A random walk that tends to stay with the job that ran last. It reaches orders made of several long stretches, which
// are too unlikely under Random and need more changes of priority than Pct makes.
#include "executor/generator.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

class BurstPicker final : public Picker {
public:
    explicit BurstPicker(std::uint64_t seed)
        : any_(make_random_picker(seed)), generator_(seed, 9), length_(std::uint64_t{1} << generator_.geometric(4)) {
        prefers_some_jobs = true;
    }

    void add(Step& step) override {
        any_->add(step);
        if (strand_of(step) == strand_) {
            sequel_ = &step;
        }
    }

    void remove(Step& step) override {
        any_->remove(step);
        if (&step == sequel_) {
            sequel_ = nullptr;
        }
    }

    Step& pick(const Moment& moment) override {
        Step& picked = sequel_ != nullptr && !generator_.one_in(length_) ? *sequel_ : any_->pick(moment);
        strand_ = strand_of(picked);
        sequel_ = nullptr;
        return picked;
    }

private:
    std::unique_ptr<Picker> any_;
    Generator generator_;
    std::uint64_t length_;  // the mean number of steps from one free pick to the next; with 1, this is Random
    std::uint64_t strand_ = 0;
    Step* sequel_ = nullptr;  // the next step of the strand that ran last, if it is ready
};

}  // namespace

std::unique_ptr<Picker> make_burst_picker(std::uint64_t seed) { return std::make_unique<BurstPicker>(seed); }

}  // namespace sluice::detail
