// Every draw and fault of a run is decided here, and every choice is written down here.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/choice.hpp>

#include "step.hpp"

namespace sluice::detail {

// A place where the scenario allows a fault by chance. A fault that a script or a fixed trigger demands is no choice.
struct FaultOffer {
    ChoiceKey key;
    std::uint64_t proposal = 0;  // what the scenario's own odds gave; 0 is no fault
    // The values that it may fire with. For a fault that has a length, they are that length in nanoseconds.
    std::uint64_t least = 1;
    std::uint64_t most = 1;
    bool delays_host = false;  // a stall or a late timer, which begins now
    std::string_view kind;
    std::string_view where;
};

class Chooser {
public:
    explicit Chooser(std::uint64_t seed) : seed_(seed) {}

    // From now on these choices are made, and every other is the plainest.
    void follow(std::span<const Choice> choices);
    void record_into(std::vector<Choice>& record) { record_ = &record; }

    [[nodiscard]] std::uint64_t seed() const { return seed_; }
    [[nodiscard]] bool following() const { return following_; }
    // The value that `follow` was given for this key, or null.
    [[nodiscard]] const std::uint64_t* given(const ChoiceKey& key) const;
    // How many choices so far were not the plainest.
    [[nodiscard]] std::uint64_t count() const { return count_; }

    // Uniform bits that depend on the seed and the key alone, and so not on the schedule.
    [[nodiscard]] std::uint64_t bits(const ChoiceKey& key) const;

    std::uint64_t draw(const ChoiceKey& key, std::uint64_t bound, std::string_view label);

    // Gives the proposal, or the given value when following. 0 is no fault.
    std::uint64_t fault(const FaultOffer& offer);

    // A step other than the oldest was picked.
    void overtook(const ChoiceKey& key, const Step& step) {
        ++count_;
        if (record_ != nullptr) {
            record_->push_back({key, step.key, label_of(step)});
        }
    }

private:
    static std::string label_of(const Step& step);

    std::uint64_t seed_;
    std::uint64_t count_ = 0;
    bool following_ = false;
    std::map<ChoiceKey, std::uint64_t> given_;
    std::vector<Choice>* record_ = nullptr;
};

}  // namespace sluice::detail
