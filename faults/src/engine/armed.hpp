// A fault that has been injected, and the index from an operation to the faults that may strike it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "seen_names.hpp"
#include "target.hpp"

namespace sluice::detail {

// The chaos that a fault belongs to, if it does.
struct ChaosPart {
    Tally* tally = nullptr;
    bool of_all_kinds = false;  // it did not list the fault's kind
    bool has_a_chance = false;  // even where this seed leaves the kind off
};

struct Armed {
    Fault fault;
    const KindInfo& info;
    ScriptLines lines;
    std::uint64_t key;
    std::size_t order;  // of arming
    ChaosPart chaos;
    bool open = false;  // its time and its event have come
    bool healed = false;
    std::uint64_t occasions = 0;
    std::uint64_t started = 0;
    std::uint64_t fired = 0;
    std::uint64_t in_force = 0;
    std::uint64_t draws = 0;
    std::uint64_t picked_command = 0;                 // by `nth`
    std::map<std::uint64_t, std::uint64_t> offers{};  // how many so far, by where

    // These explain a fault that has had no occasion.
    std::optional<Instant> first_chance{};  // of the first occasion on which it would have found something to strike
    bool ever_open = false;
    bool passed_over = false;    // some operation lacked its `match`
    std::string other_case{};    // the `match` as an operation spelt it
    bool seen_in_reply = false;  // the `match`, which looks only at commands

    [[nodiscard]] bool is_spent() const { return fault.at_most != 0 && started == fault.at_most; }

    // A fixed trigger comes only once.
    [[nodiscard]] bool is_over() const {
        return (fault.when.chance ? is_spent() : occasions >= fault.when.nth) && fired > 0 && in_force == 0;
    }

    // As events and reports name it.
    [[nodiscard]] std::string_view kind_name() const { return fault.name.empty() ? info.name : fault.name; }
};

// A scenario may inject one more fault in each of very many rounds.
inline void drop_those_over(std::vector<Armed*>& faults) {
    if (constexpr std::size_t many = 32; faults.size() > many) [[unlikely]] {
        std::erase_if(faults, [](const Armed* armed) { return armed->is_over(); });
    }
}

// Armed faults by the place that they are aimed at, so that faults at other places do not slow an operation down.
class ArmedByPlace {
public:
    [[nodiscard]] bool empty() const { return by_name_.empty(); }

    // `at` is empty for everywhere.
    void add(Armed& armed, const Name& at) { by_name_[at.hash()].push_back(&armed); }

    // In the order of arming. It is valid until the next call.
    [[gnu::flatten]] std::span<Armed* const> aimed_at(const Operation& operation) {
        std::span<Armed* const> found = gather({}, 0);
        if (operation.target != nullptr) {
            for (const std::uint64_t name : operation.target->name_hashes()) {
                found = gather(found, name);
            }
        } else if (!operation.where.text().empty()) {
            found = gather(found, operation.where.hash());
        }
        return found;
    }

private:
    std::span<Armed* const> gather(std::span<Armed* const> found, std::uint64_t name) {
        const auto named = by_name_.find(name);
        if (named == by_name_.end()) {
            return found;
        }
        drop_those_over(named->second);
        return found.empty() ? named->second : merge(found, named->second);
    }

    [[gnu::noinline]] std::span<Armed* const> merge(std::span<Armed* const> some, std::span<Armed* const> more) {
        spare_.resize(some.size() + more.size());
        std::ranges::merge(some, more, spare_.begin(), {}, &Armed::order, &Armed::order);
        merged_.swap(spare_);
        return merged_;
    }

    std::map<std::uint64_t, std::vector<Armed*>> by_name_;  // by its hash
    std::vector<Armed*> merged_;
    std::vector<Armed*> spare_;  // `merged_` may be one side of the next merge
};

}  // namespace sluice::detail
