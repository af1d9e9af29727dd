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

struct Armed {
    Fault fault;
    const KindInfo& info;
    ScriptLines lines;
    std::uint64_t key;
    std::size_t order;  // of arming
    Tally* chaos;       // that it belongs to, or null
    bool of_all_kinds;  // its chaos did not list its kind
    bool open = false;  // its time and its event have come
    bool healed = false;
    std::uint64_t occasions = 0;
    std::uint64_t started = 0;
    std::uint64_t fired = 0;
    std::map<std::string, std::uint64_t, std::less<>> fired_at{};  // by each name of the place
    std::uint64_t draws = 0;
    std::uint64_t picked_command = 0;                 // by `nth`
    std::map<std::uint64_t, std::uint64_t> offers{};  // how many so far, by where

    // These explain a fault that has had no occasion.
    std::optional<Instant> first_chance{};  // of the first occasion on which it would have found something to strike
    bool ever_open = false;
    bool passed_over = false;    // some operation lacked its `match`
    std::string other_case{};    // the `match` as an operation spelt it
    bool seen_in_reply = false;  // the `match`, which looks only at commands

    // As events and reports name it.
    [[nodiscard]] std::string_view kind_name() const { return fault.name.empty() ? info.name : fault.name; }
};

// Armed faults by the place that they are aimed at, so that faults at other places do not slow an operation down.
class ArmedByPlace {
public:
    [[nodiscard]] bool empty() const { return by_name_.empty(); }

    // `at` is empty for everywhere, and must last as long as the fault.
    void add(Armed& armed, std::string_view at) { by_name_[at].push_back(&armed); }

    // In the order of arming. It is valid until the next call.
    std::span<Armed* const> aimed_at(const Operation& operation) {
        found_.clear();
        gather({});
        if (operation.target != nullptr) {
            std::ranges::for_each(operation.target->names(), [this](std::string_view name) { gather(name); });
        } else if (!operation.where.text().empty()) {
            gather(operation.where.text());
        }
        std::ranges::sort(found_, {}, &Armed::order);
        return found_;
    }

private:
    void gather(std::string_view name) {
        if (const auto named = by_name_.find(name); named != by_name_.end()) {
            found_.insert(found_.end(), named->second.begin(), named->second.end());
        }
    }

    std::map<std::string_view, std::vector<Armed*>> by_name_;
    std::vector<Armed*> found_;
};

}  // namespace sluice::detail
