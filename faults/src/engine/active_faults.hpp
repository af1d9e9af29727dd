// The faults that are in force.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "armed.hpp"

namespace sluice::detail {

struct ActiveFault {
    Armed& armed;
    Target* target;         // null for wherever it is aimed
    std::uint64_t where;    // the hash of the one name that it is confined to, or 0
    std::uint64_t command;  // the one command that it is for, or 0
    Strike strike;
    Lasting::Until until = Lasting::Until::Once;
    std::uint64_t number = 0;
    std::uint64_t firing = 0;  // its place among the faults that have fired, or 0 until it has

    // Whether the fault is aimed at the candidate, at its link, or at a device on it.
    [[nodiscard]] bool aims_at(const Target& candidate) const;
};

class ActiveFaults {
public:
    // Adds the fault and gives it a number.
    ActiveFault& add(ActiveFault active);

    // The oldest of this fault's that covers the operation, or null.
    [[nodiscard]] ActiveFault* covering(const Armed& armed, const Operation& operation);

    // Each of these removes active faults, and gives them oldest first.
    std::vector<ActiveFault> take(std::uint64_t number);
    std::vector<ActiveFault> take_all();
    // Looks only at the faults that last until a reconnect or a power cycle.
    std::vector<ActiveFault> take_open_ended(const std::function<bool(const ActiveFault&)>& over);

private:
    using Key = std::tuple<std::size_t, std::uint64_t, std::uint64_t>;  // the fault's order, `where` and `number`

    std::map<std::uint64_t, ActiveFault> by_number_;
    std::set<Key> by_place_;
    std::set<std::uint64_t> open_ended_;
    std::uint64_t numbers_ = 0;
};

}  // namespace sluice::detail
