#include "earlier_events.hpp"

#include <algorithm>
#include <utility>

#include "window_start.hpp"

namespace sluice::detail::inline traces {

namespace {

// Of each port's opening.
constexpr std::size_t most_opening_events = 500;
constexpr std::size_t most_opening_bytes = std::size_t{64} * 1024;

constexpr std::size_t longest_failure_text = 1024;

}  // namespace

EarlierEvents::Kept EarlierEvents::keep(Rank rank, std::uint64_t index, const Event& event, std::string_view words,
                                        std::size_t name_size) {
    Kept kept{.index = index, .event = event, .words = std::string{words}, .name_size = name_size, .rank = rank};
    if (file_ == nullptr) {
        return kept;
    }
    const std::size_t needed = RingFile::slots_for(words) + std::to_underlying(rank);
    if (rank != Rank::Job && file_->free_slots() < needed) {
        // More than is needed, since each search may pass every job.
        take_slots_from_jobs(RingFile::slots_for(words) + std::to_underlying(Rank::Job));
    }
    if (file_->free_slots() < needed) {
        refuse(kept);
    } else {
        kept.slots = file_->keep(index, event, words, name_size);
        slots_of_jobs_ += rank == Rank::Job ? kept.slots.size() : 0;
    }
    return kept;
}

void EarlierEvents::release(const Kept& kept) {
    if (file_ != nullptr) {
        file_->release(kept.slots);
        slots_of_jobs_ -= kept.rank == Rank::Job ? kept.slots.size() : 0;
        refused_count(kept.rank) -= kept.is_refused ? 1 : 0;
    }
}

void EarlierEvents::refuse(Kept& kept) {
    ++refused_count(kept.rank);
    release(kept);
    kept.slots.clear();
    kept.is_refused = true;
}

std::uint64_t& EarlierEvents::refused_count(Rank rank) const {
    return rank == Rank::Job ? file_->progress->refused_of_jobs : file_->progress->refused_of_ports;
}

// The newest go first, since the oldest jobs are the ones that run.
void EarlierEvents::take_slots_from_jobs(std::size_t wanted_free) {
    for (auto job = jobs_.rbegin(); slots_of_jobs_ > 0 && file_->free_slots() < wanted_free; ++job) {
        if (!job->second.slots.empty()) {
            refuse(job->second);
        }
    }
}

void EarlierEvents::cut(Opening& opening, std::size_t count) {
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
    const std::string_view brief = words.substr(0, name_size + longest_failure_text);
    // A failed cleanup is kept twice, and either copy may be the one that is read.
    const auto replace = [&](Kept& kept, Rank rank = Rank::Job) {
        const std::string_view its_words = event.kind == EventKind::CleanupEnded ? brief : name;
        release(std::exchange(kept, keep(rank, index, event, its_words, name_size)));
    };
    const auto forget_jobs = [this](auto first, auto end) {
        std::for_each(first, end, [this](const auto& entry) { release(entry.second); });
        jobs_.erase(first, end);
    };
    add_to_failures(index, event, brief, name_size);
    switch (event.kind) {
        case EventKind::LaneDeclared: return replace(lanes_[event.lane], Rank::Declaration);
        case EventKind::Booted: return replace(boot_, Rank::Verdict);
        case EventKind::Connected:
        case EventKind::Listening:
        case EventKind::Disconnected:
            close_port(name);
            if (event.kind == EventKind::Connected || (event.kind == EventKind::Listening && event.code != 0)) {
                ports_[std::string{name}].events.push_back(keep(Rank::Declaration, index, event, name, name_size));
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
            release(std::exchange(boot_, {}));
            forget_jobs(jobs_.begin(), jobs_.end());
            while (!ports_.empty()) {
                close_port(ports_.begin()->first);
            }
            return;
        default: return;
    }
}

void EarlierEvents::add_to_failures(std::uint64_t index, const Event& event, std::string_view words,
                                    std::size_t name_size) {
    if (event.kind == EventKind::Settled) {
        for (auto& [kind, events] : failures_) {
            if (events.front().event.job == event.job && events.size() == 2) {
                events.push_back(keep(Rank::Verdict, index, event, words, name_size));
            }
        }
    }
    const std::optional<FailureKind> kind = failure_in(event, words.substr(0, name_size), words.substr(name_size));
    if (!kind || failures_.contains(*kind)) {
        return;
    }
    std::vector<Kept>& events = failures_[*kind];
    events.push_back(keep(Rank::Verdict, index, event, words, name_size));
    if (const auto named = jobs_.find({event.job, Aspect::Name}); named != jobs_.end()) {
        const Kept& name = named->second;
        events.push_back(keep(Rank::Verdict, name.index, name.event, name.words, name.name_size));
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
        opening.events.push_back(keep(Rank::Traffic, index, event, words, name_size));
    } else {
        opening.events.push_back(keep(Rank::Declaration, index, {.time = event.time, .kind = EventKind::Note},
                                      found->first + std::string{opening_is_cut}, name_size));
    }
}

// A resident's own job runs its `set_up`, and then says that it is ready.
void EarlierEvents::add_status(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size) {
    const std::string_view resident = words.substr(0, name_size);
    const std::string_view status = words.substr(name_size);
    for (auto& [port, opening] : ports_) {
        if (status.starts_with("restarting") && opening.resident == resident) {
            cut(opening, 1);
        } else if (status.starts_with("ready") && opening.resident.empty() && opening.user == event.job &&
                   event.job != 0) {
            opening.events.push_back(keep(Rank::Declaration, index, event, words, name_size));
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
    std::ranges::for_each(failures_, [&](const auto& entry) { std::ranges::for_each(entry.second, gather); });
    if (boot_.event.kind == EventKind::Booted) {
        gather(boot_);
    }
    for (const auto& [index, kept] : all) {
        const std::string_view words = kept->words;
        sink.record(kept->event, {words.substr(0, kept->name_size), words.substr(kept->name_size)});
    }
}

}  // namespace sluice::detail::inline traces
