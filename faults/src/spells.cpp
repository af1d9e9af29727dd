#include "spells.hpp"

namespace sluice::detail {

bool Spell::aims_at(const Target& candidate) const {
    if (target != nullptr) {
        return target == &candidate || (target->link == &candidate) || candidate.link == target;
    }
    return armed.info.on_the_wire() && candidate.link != nullptr &&
           (armed.fault.at.empty() || std::ranges::count(candidate.names(), armed.fault.at) > 0);
}

Spell& Spells::add(Spell spell) {
    spell.number = ++numbers_;
    by_place_.emplace(spell.armed.order, spell.where, spell.number);
    if (spell.until == Lasting::Until::Reconnect || spell.until == Lasting::Until::PowerCycle) {
        open_ended_.insert(spell.number);
    }
    return by_number_.emplace(spell.number, spell).first->second;
}

Spell* Spells::covering(const Armed& armed, const Operation& operation) {
    Spell* oldest = nullptr;
    for (const std::uint64_t where : {std::uint64_t{0}, operation.where.hash()}) {
        for (auto place = by_place_.lower_bound({armed.order, where, 0});
             place != by_place_.end() && std::get<0>(*place) == armed.order && std::get<1>(*place) == where; ++place) {
            Spell& spell = by_number_.at(std::get<2>(*place));
            if (spell.command == 0 || spell.command == operation.command) {
                oldest = oldest == nullptr || spell.number < oldest->number ? &spell : oldest;
                break;
            }
        }
    }
    return oldest;
}

std::vector<Spell> Spells::take(std::uint64_t number) {
    const auto node = by_number_.extract(number);
    if (node.empty()) {
        return {};
    }
    by_place_.erase({node.mapped().armed.order, node.mapped().where, number});
    open_ended_.erase(number);
    return {node.mapped()};
}

std::vector<Spell> Spells::take_all() {
    std::vector<Spell> taken;
    while (!by_number_.empty()) {
        taken.push_back(take(by_number_.begin()->first).front());
    }
    return taken;
}

std::vector<Spell> Spells::take_open_ended(const std::function<bool(const Spell&)>& over) {
    std::vector<Spell> taken;
    for (auto next = open_ended_.begin(); next != open_ended_.end();) {
        if (const std::uint64_t number = *next++; over(by_number_.at(number))) {
            taken.push_back(take(number).front());
        }
    }
    return taken;
}

}  // namespace sluice::detail
