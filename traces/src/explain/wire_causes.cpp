#include "explain/wire_causes.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace sluice::detail::inline traces {

namespace {

// Bytes that never get anywhere must not pile up.
constexpr std::size_t most_under_way = 256;

void trim(auto& oldest_first) {
    while (oldest_first.size() > most_under_way) {
        oldest_first.erase(oldest_first.begin());
    }
}

bool is_among(std::string_view kind, std::initializer_list<std::string_view> kinds) {
    return std::ranges::find(kinds, kind) != kinds.end();
}

}  // namespace

void WireCauses::add(std::uint64_t index, Moment& moment, std::string_view bytes) {
    const auto fault_numbered = [this](std::uint64_t number) {
        return faults_.contains(number) ? faults_[number] : no_event;
    };
    switch (moment.event.kind) {
        case EventKind::Sent: return sent(index, moment, bytes);
        case EventKind::DeviceReceived: return received(index, moment, bytes);
        case EventKind::DeviceState:
            answered(index, moment);
            if (Moment* const request = moments_.get(moment.request)) {
                request->has_effect = true;
            }
            return;
        case EventKind::DeviceReplied:
            answered(index, moment);
            last_replies_[moment.name] = index;
            replies_.push_back({index, moment.name, std::string{bytes}});
            strike_by_outage(index, moment);
            return trim(replies_);
        case EventKind::Arrived: return arrived(index, moment, bytes);
        case EventKind::Read:
        case EventKind::Discarded: return taken(index, moment, bytes);
        case EventKind::LineChanged: return tie(moment, index, moment.text.starts_with("XO") ? last_noise_ : no_event);
        case EventKind::WireTrouble: return tie(moment, index, sent_.empty() ? no_event : sent_.back().index);
        case EventKind::FaultFired: return fired(index, moment);
        case EventKind::FaultStruck:
            return strike(fault_numbered(moment.event.value), moment.name, moment.event.code != 0, bytes);
        case EventKind::FaultEnded:
            outages_.erase(fault_numbered(moment.event.value));
            return tie(moment, index, fault_numbered(moment.event.value));
        case EventKind::Healed: return outages_.clear();
        default: return;
    }
}

void WireCauses::sent(std::uint64_t index, Moment& moment, std::string_view bytes) {
    moment.request = index;
    for (const std::uint64_t earlier : troubled_) {
        const Moment* const first = moments_.get(earlier);
        moment.other =
            first != nullptr && first->name == moment.name && first->text == moment.text ? earlier : moment.other;
    }
    std::erase(troubled_, moment.other);
    if (const auto given_up = give_ups_.extract(moment.name)) {
        tie(moment, index, given_up.mapped(), Tie::Sequence);
    }
    askers_[moment.event.job] = {index};
    last_sends_[moment.name] = index;
    sent_.push_back({index, moment.name, std::string{bytes}});
    trim(sent_);
    strike_by_outage(index, moment);
}

bool WireCauses::is_on(const std::string& device, const std::string& port) const {
    const auto known = ports_.find(device);
    return device == port || (known != ports_.end() && known->second == port);
}

// The latest write with those bytes, since an earlier one that is still under way has most likely been lost.
WireCauses::Parcel* WireCauses::sender_of(const std::string& device, std::string_view bytes) {
    Parcel* damaged = nullptr;
    Parcel* elsewhere = nullptr;
    for (Parcel& parcel : sent_ | std::views::reverse) {
        const Moment* const moment = moments_.get(parcel.index);
        const bool is_here = is_on(device, parcel.from);
        if (parcel.bytes.contains(bytes) || (!parcel.bytes.empty() && bytes.ends_with(parcel.bytes))) {
            if (is_here) {
                return &parcel;
            }
            elsewhere = elsewhere != nullptr ? elsewhere : &parcel;
        } else if (damaged == nullptr && is_here && moment != nullptr && !moment->is_heard) {
            damaged = &parcel;
        }
    }
    return elsewhere != nullptr && !ports_.contains(device) ? elsewhere : damaged;
}

void WireCauses::received(std::uint64_t index, Moment& moment, std::string_view bytes) {
    last_receipts_[moment.name] = receipts_[moment.event.value] = index;
    trim(receipts_);
    const Parcel* const parcel = sender_of(moment.name, bytes);
    if (Moment* const request = parcel != nullptr ? moments_.get(parcel->index) : nullptr) {
        ports_[moment.name] = parcel->from;
        request->is_heard = true;
        moment.request = parcel->index;
        tie(moment, index, moment.request);
        tie(moment, index, request->fault);
    }
}

// A trace of the first release does not number requests, so there it is taken to be the latest.
void WireCauses::answered(std::uint64_t index, Moment& moment) {
    const bool has_numbers = !receipts_.contains(0);
    const std::uint64_t receipt =
        has_numbers ? (receipts_.contains(moment.event.value) ? receipts_[moment.event.value] : no_event)
                    : last_receipts_.try_emplace(moment.name, no_event).first->second;
    if (const Moment* const cause = moments_.get(receipt)) {
        moment.request = cause->request;
        tie(moment, index, receipt);
        if (const Moment* const request = moments_.get(moment.request)) {
            tie(moment, index, request->fault);
        }
    }
}

void WireCauses::arrived(std::uint64_t index, Moment& moment, std::string_view bytes) {
    const auto is_here = [&](const Parcel& parcel) { return is_on(parcel.from, moment.name); };
    const auto fits = [&](const Parcel& parcel) {
        return bytes.starts_with(parcel.bytes) || parcel.bytes.starts_with(bytes);
    };
    const auto is_struck = [&](const Parcel& parcel) {
        const Moment* const reply = moments_.get(parcel.index);
        return reply != nullptr && reply->fault != no_event && is_here(parcel);
    };
    while (!bytes.empty()) {
        auto found = std::ranges::find_if(replies_, [&](const Parcel& one) { return fits(one) && is_here(one); });
        found = found != replies_.end() ? found : std::ranges::find_if(replies_, is_struck);
        found = found != replies_.end() ? found : std::ranges::find_if(replies_, [&](const Parcel& one) {
            return fits(one) && !ports_.contains(one.from);
        });
        if (found == replies_.end()) {
            unread_.push_back({index, moment.name, std::string{bytes}});
            tie(moment, index, std::exchange(last_noise_, no_event));
            break;
        }
        const std::size_t size = std::min(bytes.size(), found->bytes.size());
        unread_.push_back({index, moment.name, std::string{bytes.substr(0, size)}, found->index});
        bytes.remove_prefix(size);
        tie(moment, index, found->index);
        if (const Moment* const reply = moments_.get(found->index)) {
            tie(moment, index, reply->fault);
        }
        if (found->bytes.erase(0, size).empty()) {
            replies_.erase(found);
        }
    }
    trim(unread_);
}

// A frame lacks its delimiter, so it is looked for in what has arrived, and all before it has gone too.
void WireCauses::taken(std::uint64_t index, Moment& moment, std::string_view bytes) {
    std::string stream;
    for (const Parcel& parcel : unread_) {
        stream += parcel.from == moment.name ? parcel.bytes : "";
    }
    const std::size_t first = stream.find(bytes);
    const std::size_t end = first != std::string::npos ? first + bytes.size() : 0;
    for (std::size_t at = 0; Parcel & parcel : unread_) {
        // The delimiter that follows has been heard too.
        if (parcel.from != moment.name || at > end || first == std::string::npos) {
            continue;
        }
        const std::size_t size = parcel.bytes.size();
        if (Moment* const arrival = moments_.get(parcel.index)) {
            arrival->is_heard = true;
        }
        if (at + size > first && at < end) {
            tie(moment, index, parcel.index);
            moment.reply = moment.reply != no_event ? moment.reply : parcel.reply;
        }
        parcel.bytes.erase(0, end - at);
        at += size;
    }
    std::erase_if(unread_, [](const Parcel& parcel) { return parcel.bytes.empty(); });
    if (const Moment* const reply = moments_.get(moment.reply)) {
        moment.request = reply->request;
        moment.fault = reply->fault;
    }
    if (moment.is(EventKind::Read)) {
        note_reader(index, moment);
    }
}

void WireCauses::note_reader(std::uint64_t index, Moment& moment) {
    Asker& asker = askers_[moment.event.job];
    if (const Moment* const asked = moments_.get(asker.sent); asked != nullptr && asked->name == moment.name) {
        asker.has_read = true;
        // A driver gets back in step by reading up to the echo of its request, and takes nothing before that as its
        // own.
        const auto is_echo = [&](const Parcel& parcel) {
            return parcel.from == moment.name && parcel.bytes == asked->text;
        };
        moment.asked = std::ranges::any_of(unread_, is_echo) ? no_event : asker.sent;
    } else if (const Moment* const request = moments_.get(moment.request);
               asker.sent == no_event && request != nullptr && (request->is_given_up || request->is_out_of_step)) {
        moment.asked = last_sends_[moment.name];  // a thread that only reads does so for whoever asked last
    }
    // Its own reply is then left over for the next.
    if (const Moment* const answered = moments_.get(moment.request);
        answered != nullptr && moment.asked != moment.request && (answered->is_given_up || answered->is_out_of_step)) {
        if (Moment* const taker = moments_.get(moment.asked)) {
            taker->is_out_of_step = true;
        }
    }
    const std::uint64_t before = std::exchange(last_reads_.try_emplace(moment.name, no_event).first->second, index);
    Moment* const earlier = moments_.get(before);
    if (earlier == nullptr || earlier->reply == no_event) {
        return;
    }
    // A program may read a reply byte by byte.
    if (earlier->reply == moment.reply && earlier->event.job == moment.event.job && earlier->asked == moment.asked &&
        earlier->text.size() < most_under_way) {
        moment.text.insert(0, earlier->text);
        moment.other = earlier->other;
        moment.is_joined = earlier->is_outdated = true;
        tie(moment, index, before);
    } else if (earlier->reply > moment.reply) {
        moment.other = before;
        tie(moment, index, before);
    }
}

void WireCauses::give_up(std::uint64_t index, Moment& moment) {
    const auto asker = askers_.find(moment.event.job);
    if (Moment* const request =
            asker != askers_.end() && !asker->second.has_read ? moments_.get(asker->second.sent) : nullptr) {
        if (std::exchange(request->is_given_up, true) && moment.is(EventKind::InDoubt)) {
            return;  // only in a trace of the first release is that the sole sign of a timeout
        }
        note_trouble(asker->second.sent);
        give_ups_[request->name] = index;
        moment.request = asker->second.sent;
        tie(moment, index, moment.request);
        tie(moment, index, request->fault);
    }
    // A job that sends ahead waits for the reply to an older request.
    for (const Parcel& parcel : moment.is(EventKind::Overdue) ? std::span{replies_} : std::span<Parcel>{}) {
        if (const Moment* const reply = moments_.get(parcel.index);
            reply != nullptr && is_on(parcel.from, moment.name)) {
            tie(moment, index, reply->fault);
        }
    }
}

void WireCauses::give_up_all(Moment& fault) {
    for (const auto& [job, asker] : askers_) {
        if (Moment* const request = asker.has_read ? nullptr : moments_.get(asker.sent)) {
            request->is_given_up = true;
            fault.request = asker.sent;
            note_trouble(asker.sent);
        }
    }
}

void WireCauses::note_trouble(std::uint64_t request) {
    troubled_.push_back(request);
    trim(troubled_);
}

void WireCauses::fired(std::uint64_t index, Moment& moment) {
    faults_[++fault_count_] = index;
    trim(faults_);
    const std::string& kind = moment.text;
    const FaultSpan span{moment.event.code};
    if (kind == "unsolicited") {
        last_noise_ = index;
    } else if (kind == "power-loss") {
        give_up_all(moment);
    } else if (is_among(kind, {"drop-outage", "hold-outage", "wedge", "reset", "reset-and-disconnect", "disconnect"})) {
        const bool is_timed = span == FaultSpan::Once || span == FaultSpan::Length;
        const Duration length{static_cast<std::int64_t>(std::min<std::uint64_t>(moment.event.value, most_ticks))};
        outages_[index] = is_timed ? moment.event.time + length : Instant::max();
        trim(outages_);
    } else if (kind.ends_with("-reply") || kind.contains("-frame") || kind == "trickle") {
        strike(index, moment.name, true, {});  // for the first release, which has no FaultStruck
    } else if (kind.ends_with("-request") || kind.ends_with("-effect") || kind.contains("execution") ||
               kind == "hang") {
        strike(index, moment.name, false, {});
    }
}

void WireCauses::strike(std::uint64_t fault_index, const std::string& where, bool is_a_reply, std::string_view bytes) {
    Moment* const fault = moments_.get(fault_index);
    if (fault == nullptr) {
        return;
    }
    std::uint64_t request = no_event;
    if (Moment* const reply =
            is_a_reply && last_replies_.contains(where) ? moments_.get(last_replies_[where]) : nullptr) {
        reply->fault = fault_index;
        request = reply->request;
        fault->reply = std::min(fault->reply, last_replies_[where]);
        tie(*fault, fault_index, last_replies_[where]);
        change_copies(last_replies_[where], fault->text, request);
    } else if (const Parcel* const parcel =
                   is_a_reply || (bytes.empty() && fault->request != no_event) ? nullptr : sender_of(where, bytes)) {
        request = parcel->index;
    }
    // Bytes that were recorded correct the guess that was made when it fired.
    const bool is_first = fault->request == no_event || moments_.rbegin()->first == fault_index + 1;
    if (Moment* const guessed = is_first ? moments_.get(fault->request) : nullptr;
        guessed != nullptr && request != no_event) {
        guessed->fault = no_event;
    }
    if (Moment* const struck = moments_.get(request)) {
        struck->fault = fault_index;
        note_trouble(request);
        fault->request = is_first ? request : fault->request;
    }
}

// A trace may tell of one strike twice, as the fault fires and as it strikes.
void WireCauses::change_copies(std::uint64_t reply, std::string_view fault, std::uint64_t request) {
    if (fault == "drop-reply") {
        std::erase_if(replies_, [&](const Parcel& parcel) { return parcel.index == reply; });
    } else if (fault == "duplicate-reply" && std::ranges::count(replies_, reply, &Parcel::index) == 1) {
        replies_.push_back(*std::ranges::find(replies_, reply, &Parcel::index));
        if (Moment* const sent = moments_.get(request)) {
            sent->is_out_of_step = true;
        }
    }
}

void WireCauses::strike_by_outage(std::uint64_t index, Moment& moment) {
    std::erase_if(outages_, [&](const auto& outage) { return outage.second < moment.event.time; });
    for (const auto& [fault_index, until] : outages_) {
        Moment* const fault = moments_.get(fault_index);
        if (fault == nullptr || !(is_on(fault->name, moment.name) || is_on(moment.name, fault->name))) {
            continue;
        }
        moment.fault = fault_index;
        tie(moment, index, fault_index);
        if (fault->request == no_event && fault->reply == no_event) {
            fault->request = moment.request;
            fault->reply = moment.is(EventKind::DeviceReplied) ? index : no_event;
        }
        if (moment.is(EventKind::DeviceReplied) && fault->text == "drop-outage") {
            std::erase_if(replies_, [&](const Parcel& parcel) { return parcel.index == index; });
        }
    }
}

}  // namespace sluice::detail::inline traces
