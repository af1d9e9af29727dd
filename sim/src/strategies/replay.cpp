// The step that a recorded choice names, and otherwise the oldest that is not held.
#include <map>
#include <unordered_map>

#include "executor/chooser.hpp"
#include "executor/generator.hpp"
#include "picker.hpp"

namespace sluice::detail {
namespace {

class ReplayPicker final : public Picker {
public:
    explicit ReplayPicker(Chooser& chooser) : chooser_(chooser) {}

    void add(Step& step) override {
        Ready& ready = by_key_[step.key] = {&step};
        if (chooser_.has_holds()) {
            added_before_now_ = std::exchange(now_, chooser_.now()) != chooser_.now() ? added_ : added_before_now_;
            ready.place = {chooser_.hold_on(step), ++added_};
            in_order_.emplace(ready.place, &step);
        }
    }

    void remove(Step& step) override {
        if (const auto ready = by_key_.extract(step.key)) {
            in_order_.erase(ready.mapped().place);
        }
    }

    Step& pick(const Moment& moment) override {
        const std::uint64_t* const key = chooser_.given(moment.key);
        const auto found = key != nullptr ? by_key_.find(*key) : by_key_.end();
        return found != by_key_.end() ? *found->second.step : usual_pick(moment.oldest);
    }

    Step& usual_pick(Step& oldest) override {
        // The jobs that overtake held ones may be polling for what those will do, so an instant has only so many steps
        // with holds.
        return in_order_.empty() || added_ - added_before_now_ > chooser_.longest_hold() ? oldest
                                                                                         : *in_order_.begin()->second;
    }

private:
    using Place = std::pair<std::uint64_t, std::uint64_t>;  // its hold, and its age

    struct Ready {
        Step* step = nullptr;
        Place place{};
    };

    Chooser& chooser_;
    std::unordered_map<std::uint64_t, Ready> by_key_;  // never iterated
    std::map<Place, Step*> in_order_;                  // only if there are holds
    std::uint64_t added_ = 0;
    std::uint64_t added_before_now_ = 0;
    Instant now_;
};

class StrayingPicker final : public Picker {
public:
    StrayingPicker(Chooser& chooser, std::uint64_t seed)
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

    Step& usual_pick(Step& oldest) override { return planned_.usual_pick(oldest); }

private:
    ReplayPicker planned_;
    std::unique_ptr<Picker> any_;
    Generator generator_;
    std::uint64_t rarity_;
};

}  // namespace

std::unique_ptr<Picker> make_straying_picker(Chooser& chooser, std::uint64_t seed) {
    return std::make_unique<StrayingPicker>(chooser, seed);
}

std::unique_ptr<Picker> make_replay_picker(Chooser& chooser) { return std::make_unique<ReplayPicker>(chooser); }

}  // namespace sluice::detail
