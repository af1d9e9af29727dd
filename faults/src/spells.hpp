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

struct Spell {
    Armed& armed;
    Target* target;         // null for wherever it is aimed
    std::uint64_t where;    // the hash of the one name that it is confined to, or 0
    std::uint64_t command;  // the one command that it is for, or 0
    Strike strike;
    Lasting::Until until = Lasting::Until::Once;
    std::uint64_t number = 0;
    bool announced = false;

    // At it, at its link, or at a device on it.
    [[nodiscard]] bool aims_at(const Target& candidate) const;
};

class Spells {
public:
    // Numbers it.
    Spell& add(Spell spell);

    // The oldest of this fault's that covers the operation, or null.
    [[nodiscard]] Spell* covering(const Armed& armed, const Operation& operation);

    // Each of these takes spells out, and gives them oldest first.
    std::vector<Spell> take(std::uint64_t number);
    std::vector<Spell> take_all();
    // Of those that last until a reconnect or a power cycle.
    std::vector<Spell> take_open_ended(const std::function<bool(const Spell&)>& over);

private:
    using Key = std::tuple<std::size_t, std::uint64_t, std::uint64_t>;  // the fault's order, `where` and `number`

    std::map<std::uint64_t, Spell> by_number_;
    std::set<Key> by_place_;
    std::set<std::uint64_t> open_ended_;
    std::uint64_t numbers_ = 0;
};

}  // namespace sluice::detail
