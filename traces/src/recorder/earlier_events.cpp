#include "earlier_events.hpp"

#include <algorithm>
#include <utility>

namespace sluice::detail::inline traces {

namespace {

// Of each port's opening.
constexpr std::size_t most_opening_events = 500;
constexpr std::size_t most_opening_bytes = std::size_t{64} * 1024;

}  // namespace

EarlierEvents::Kept EarlierEvents::keep(std::uint64_t index, const Event& event, std::string_view words,
                                        std::size_t name_size) const {
    return {index, event, std::string{words}, name_size,
            file_ != nullptr ? file_->keep(index, event, words, name_size) : std::vector<RingSlot*>{}};
}

void EarlierEvents::release(const Kept& kept) const {
    if (file_ != nullptr) {
        file_->release(kept.slots);
    }
}

void EarlierEvents::cut(Opening& opening, std::size_t count) const {
    for (; opening.events.size() > count; opening.events.pop_back()) {
        release(opening.events.back());
    }
    opening.bytes = 0;
    opening.is_full = false;
    opening.resident.clear();
}

void EarlierEvents::close_port(std::string_view name) {
    if (const auto found = ports_.find(name); found != ports_.end()) {
        cut(found->second, 0);
        ports_.erase(found);
    }
}

void EarlierEvents::add(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size) {
    const std::string_view name = words.substr(0, name_size);
    const auto replace = [&](Kept& kept) { release(std::exchange(kept, keep(index, event, name, name_size))); };
    const auto forget_jobs = [this](auto first, auto end) {
        std::for_each(first, end, [this](const auto& entry) { release(entry.second); });
        jobs_.erase(first, end);
    };
    switch (event.kind) {
        case EventKind::LaneDeclared: return replace(lanes_[event.lane]);
        case EventKind::Connected:
        case EventKind::Listening:
        case EventKind::Disconnected:
            close_port(name);
            if (event.kind == EventKind::Connected || (event.kind == EventKind::Listening && event.code != 0)) {
                ports_[std::string{name}].events.push_back(keep(index, event, name, name_size));
            }
            return;
        case EventKind::Sent:
        case EventKind::Arrived: return add_traffic(index, event, words, name_size);
        case EventKind::StatusChanged: return add_status(index, event, words, name_size);
        case EventKind::Submitted: return replace(jobs_[{event.job, Aspect::Name}]);
        case EventKind::Queued:
        case EventKind::Admitted: return replace(jobs_[{event.job, Aspect::Slot}]);
        case EventKind::AttemptStarted:
        case EventKind::BodyEnded:
        case EventKind::CleanupStarted:
        case EventKind::CleanupEnded: return replace(jobs_[{event.job, Aspect::Phase}]);
        case EventKind::Settled:
            return forget_jobs(jobs_.lower_bound({event.job, Aspect::Name}),
                               jobs_.upper_bound({event.job, Aspect::Phase}));
        case EventKind::Stopped:
            forget_jobs(jobs_.begin(), jobs_.end());
            while (!ports_.empty()) {
                close_port(ports_.begin()->first);
            }
            return;
        default: return;
    }
}

void EarlierEvents::add_traffic(std::uint64_t index, const Event& event, std::string_view words,
                                std::size_t name_size) {
    const auto found = ports_.find(words.substr(0, name_size));
    if (found == ports_.end() || found->second.is_full) {
        return;
    }
    Opening& opening = found->second;
    opening.bytes += words.size();
    opening.is_full = opening.events.size() > most_opening_events || opening.bytes > most_opening_bytes;
    if (!opening.is_full) {
        opening.user = event.kind == EventKind::Sent ? event.job : opening.user;
        opening.events.push_back(keep(index, event, words, name_size));
    }
}

// A resident's own job runs its `set_up`, and then says that it is ready.
void EarlierEvents::add_status(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size) {
    const std::string_view resident = words.substr(0, name_size);
    const std::string_view status = words.substr(name_size);
    for (auto& [port, opening] : ports_) {
        if (status.starts_with("restarting") && opening.resident == resident) {
            cut(opening, 1);
        } else if (status.starts_with("ready") && !opening.is_full && opening.user == event.job && event.job != 0) {
            opening.events.push_back(keep(index, event, words, name_size));
            opening.resident = resident;
            opening.is_full = true;
        }
    }
}

void EarlierEvents::play(EventSink& sink) const {
    std::map<std::uint64_t, const Kept*> all;
    const auto gather = [&](const Kept& kept) { all.emplace(kept.index, &kept); };
    std::ranges::for_each(lanes_, [&](const auto& entry) { gather(entry.second); });
    std::ranges::for_each(jobs_, [&](const auto& entry) { gather(entry.second); });
    std::ranges::for_each(ports_, [&](const auto& entry) { std::ranges::for_each(entry.second.events, gather); });
    for (const auto& [index, kept] : all) {
        const std::string_view words = kept->words;
        sink.record(kept->event, {words.substr(0, kept->name_size), words.substr(kept->name_size)});
    }
}

}  // namespace sluice::detail::inline traces
