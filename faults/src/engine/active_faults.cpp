#include "active_faults.hpp"

namespace sluice::detail {

bool ActiveFault::aims_at(const Target& candidate) const {
    if (target != nullptr) {
        return target == &candidate || (target->link == &candidate) || candidate.link == target;
    }
    return armed.info.on_the_wire() && candidate.link != nullptr &&
           (armed.fault.at.empty() || std::ranges::count(candidate.names(), armed.fault.at) > 0);
}

ActiveFault& ActiveFaults::add(ActiveFault active) {
    active.number = ++numbers_;
    ++active.armed.in_force;
    by_place_.emplace(active.armed.order, active.where, active.number);
    if (active.until == Lasting::Until::Reconnect || active.until == Lasting::Until::PowerCycle) {
        open_ended_.insert(active.number);
    }
    return by_number_.emplace(active.number, active).first->second;
}

ActiveFault* ActiveFaults::covering(const Armed& armed, const Operation& operation) {
    if (armed.in_force == 0) {
        return nullptr;
    }
    ActiveFault* oldest = nullptr;
    for (const std::uint64_t where : {std::uint64_t{0}, operation.where.hash()}) {
        for (auto place = by_place_.lower_bound({armed.order, where, 0});
             place != by_place_.end() && std::get<0>(*place) == armed.order && std::get<1>(*place) == where; ++place) {
            ActiveFault& active = by_number_.at(std::get<2>(*place));
            if (active.command == 0 || active.command == operation.command) {
                oldest = oldest == nullptr || active.number < oldest->number ? &active : oldest;
                break;
            }
        }
    }
    return oldest;
}

std::vector<ActiveFault> ActiveFaults::take(std::uint64_t number) {
    const auto node = by_number_.extract(number);
    if (node.empty()) {
        return {};
    }
    by_place_.erase({node.mapped().armed.order, node.mapped().where, number});
    open_ended_.erase(number);
    --node.mapped().armed.in_force;
    return {node.mapped()};
}

std::vector<ActiveFault> ActiveFaults::take_all() {
    std::vector<ActiveFault> taken;
    while (!by_number_.empty()) {
        taken.push_back(take(by_number_.begin()->first).front());
    }
    return taken;
}

std::vector<ActiveFault> ActiveFaults::take_open_ended(const std::function<bool(const ActiveFault&)>& over) {
    std::vector<ActiveFault> taken;
    for (auto next = open_ended_.begin(); next != open_ended_.end();) {
        if (const std::uint64_t number = *next++; over(by_number_.at(number))) {
            taken.push_back(take(number).front());
        }
    }
    return taken;
}

}  // namespace sluice::detail
