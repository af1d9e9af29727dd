// Every draw and fault of a run is decided here, and every choice is written down here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/choice.hpp>
#include <sluice/options.hpp>

#include "base/step.hpp"
#include "strategies/picker.hpp"

namespace sluice {
class Recorder;
}

namespace sluice::detail {

class Kernel;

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
    bool is_allowed = true;  // A fault with a chance of 0 is only for a sweep or an exhaustive search.
};

// What a run may use that comes from its seed and is no choice.
enum class Seeded : std::uint8_t { GeneratedValue, DrawAtStartUp };

// Sees each fault and draw once it has been decided in the ordinary way, and may decide otherwise.
class Guide {
public:
    virtual ~Guide() = default;
    virtual std::uint64_t fault(const FaultOffer& offer, std::uint64_t planned) = 0;
    virtual std::uint64_t draw(std::uint64_t /*bound*/, std::uint64_t planned) { return planned; }
    virtual std::uint64_t fault_detail(std::uint64_t /*bound*/, std::uint64_t planned) { return planned; }
    virtual void seeded(Seeded /*what*/) {}
};

class Chooser {
public:
    Chooser(const SimulationOptions& options, const Kernel& kernel)
        : kernel_(kernel),
          seed_(options.seed),
          luck_seed_(options.seed),
          longest_hold_(steps_in_any_order(options)),
          aims_(options.strategy != Strategy::Fifo && options.strategy != Strategy::Random) {}

    // From now on these choices are made, and every other choice takes its default.
    void follow(std::span<const Choice> choices);
    // From now on nothing is given, and draws and faults come from this seed.
    void branch(std::uint64_t seed);
    void record_into(std::vector<Choice>& record, bool labelled = true);
    void record_into(Recorder& recorder);
    void consult(Guide& guide) { guide_ = &guide; }

    [[nodiscard]] std::uint64_t seed() const { return seed_; }
    [[nodiscard]] bool following() const { return following_; }
    // The value that `follow` was given for this key, or null.
    [[nodiscard]] const std::uint64_t* given(const ChoiceKey& key) const;
    // How many non-default choices have been made so far.
    [[nodiscard]] std::uint64_t count() const { return count_; }

    // Uniform bits that depend on the seed and the key alone, and so not on the schedule.
    [[nodiscard]] std::uint64_t bits(const ChoiceKey& key) const { return bits_from(seed_, key); }
    // The same for what is recorded as a choice. They differ only after `branch`.
    [[nodiscard]] std::uint64_t luck(const ChoiceKey& key) const { return bits_from(luck_seed_, key); }

    [[nodiscard]] Instant now() const;
    [[nodiscard]] bool has_holds() const { return has_holds_; }
    [[nodiscard]] std::uint64_t longest_hold() const { return longest_hold_; }
    // The value of the given hold that applies to this step, or 0. A hold is recorded when it first applies.
    std::uint64_t hold_on(const Step& step);

    std::uint64_t draw(const ChoiceKey& key, std::uint64_t bound, std::string_view label);

    // A draw that says how a fault strikes, such as which bit it flips. Without a given value it is `seeded`.
    std::uint64_t fault_detail(const ChoiceKey& key, std::uint64_t bound, std::uint64_t seeded, std::string_view what);

    void note(Seeded what) const {
        if (guide_ != nullptr) {
            guide_->seeded(what);
        }
    }

    // Gives the proposal, perhaps with another length, or the given value when following. 0 is no fault.
    std::uint64_t fault(const FaultOffer& offer);

    // `overtook` says that it is not the usual step. A random pick makes that a branch which cannot be predicted.
    void picked(const ChoiceKey& key, const Step& step, bool overtook) {
        count_ += overtook ? 1 : 0;
        if (record_ && overtook) [[unlikely]] {
            record_pick(key, step);
        }
    }

private:
    [[gnu::noinline]] void record_pick(const ChoiceKey& key, const Step& step) {
        record_({key, step.key, labelled_ ? label_of(step) : std::string{}});
    }

    [[nodiscard]] std::uint64_t given_or(const ChoiceKey& key, std::uint64_t bound, std::uint64_t seeded) const;
    static std::uint64_t bits_from(std::uint64_t seed, const ChoiceKey& key);
    static std::string label_of(const Step& step);
    static std::string label_of_hold(const Step& step, bool is_at_object);
    [[nodiscard]] std::uint64_t aim(const FaultOffer& offer) const;

    const Kernel& kernel_;
    std::uint64_t seed_;
    std::uint64_t luck_seed_;
    std::uint64_t longest_hold_;
    std::uint64_t count_ = 0;
    bool aims_;
    bool following_ = false;
    bool labelled_ = true;
    bool has_holds_ = false;
    std::vector<ChoiceKey> applied_holds_;
    std::vector<std::pair<ChoiceKey, std::uint64_t>> given_;  // sorted
    std::function<void(Choice)> record_;
    Guide* guide_ = nullptr;
};

// The key of a fault's n-th detail. It is made from the fault's own, so that taking one fault away shifts no other's.
inline ChoiceKey detail_key(const ChoiceKey& fault, std::uint32_t nth) {
    return {.kind = ChoiceKind::Draw, .who = fault.who + 1 + nth, .where = fault.where, .nth = fault.nth};
}

// A draw of 0 is as simple as it can be.
inline bool is_set(const Choice& choice, ChoiceKind kind) {
    return choice.key.kind == kind && (kind != ChoiceKind::Draw || choice.value != 0);
}

inline std::size_t count_set(std::span<const Choice> choices, ChoiceKind kind) {
    return std::ranges::count_if(choices, [kind](const Choice& choice) { return is_set(choice, kind); });
}

// Moves a fault to another occasion, and its details with it.
void move_fault(std::vector<Choice>& choices, std::size_t at, std::uint64_t occasion);

// For a search that cannot try every value: the ends of the range, and for a delay, those that meet a deadline.
std::vector<std::uint64_t> boundary_values(const Kernel& kernel, const FaultOffer& offer);

}  // namespace sluice::detail
