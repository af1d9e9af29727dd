// The step that a recorded choice names, and otherwise the oldest.
#include <unordered_map>

#include "executor/chooser.hpp"
#include "executor/generator.hpp"
#include "picker.hpp"

namespace sluice::detail {
namespace {

class ReplayPicker final : public Picker {
public:
    explicit ReplayPicker(const Chooser& chooser) : chooser_(chooser) {}

    void add(Step& step) override { by_key_[step.key] = &step; }
    void remove(Step& step) override { by_key_.erase(step.key); }

    Step& pick(const Moment& moment) override {
        const std::uint64_t* const key = chooser_.given(moment.key);
        const auto found = key != nullptr ? by_key_.find(*key) : by_key_.end();
        return found != by_key_.end() ? *found->second : moment.oldest;
    }

private:
    const Chooser& chooser_;
    std::unordered_map<std::uint64_t, Step*> by_key_;  // never iterated
};

class StrayingPicker final : public Picker {
public:
    StrayingPicker(const Chooser& chooser, std::uint64_t seed)
        : planned_(chooser), any_(make_random_picker(seed)), generator_(seed, 2), rarity_(2U << generator_.below(6)) {}

    void add(Step& step) override {
        planned_.add(step);
        any_->add(step);
    }

    void remove(Step& step) override {
        planned_.remove(step);
        any_->remove(step);
    }

    Step& pick(const Moment& moment) override {
        return generator_.one_in(rarity_) ? any_->pick(moment) : planned_.pick(moment);
    }

private:
    ReplayPicker planned_;
    std::unique_ptr<Picker> any_;
    Generator generator_;
    std::uint64_t rarity_;
};

}  // namespace

std::unique_ptr<Picker> make_straying_picker(const Chooser& chooser, std::uint64_t seed) {
    return std::make_unique<StrayingPicker>(chooser, seed);
}

std::unique_ptr<Picker> make_replay_picker(const Chooser& chooser) { return std::make_unique<ReplayPicker>(chooser); }

}  // namespace sluice::detail
