#include "playback.hpp"

#include <algorithm>
#include <utility>

#include "devices/helper_run.hpp"
#include "wires/sim_link.hpp"

namespace sluice::detail {

namespace {

using namespace std::chrono_literals;

constexpr Duration usual_drift = 20ms;

// The outage belongs to the link, so it still ends if the device is power-cycled meanwhile.
void unplug_for(Simulation& sim, const std::string& port, Duration length) {
    Cable& link = static_cast<SimLink&>(sim.link(port)).cable;
    link.unplug();
    if (length == Duration{}) {
        link.plug_in();
    } else if (length != Duration::max()) {
        sim.after(length, [&link] { link.plug_in(); });
    }
}

// A helper's link has a process to end, which a stop then judges. It is started afresh by the next connect.
void break_connection(Simulation& sim, const std::string& port, const RecordedTraffic::Piece& piece) {
    auto& link = static_cast<SimLink&>(sim.link(port));
    if (piece.exit && link.cable.user->runs_a_helper()) {
        link.cable.user->helper_exits(piece.exit->signal != 0 ? -piece.exit->signal : std::max(piece.exit->status, 0));
        if (*piece.outage > Duration{}) {
            // Once the port has heard of the exit.
            sim.after(Duration{1}, [&sim, port, length = *piece.outage] { unplug_for(sim, port, length); });
        }
        return;
    }
    if (piece.exit && link.connected()) {
        PortAccess::exited(link, describe(*piece.exit), *piece.exit);
    }
    unplug_for(sim, port, *piece.outage);
}

// The length of the longest recorded request that the bytes begin with, or 0.
std::size_t recorded_prefix(const RecordedTraffic& traffic, std::string_view bytes) {
    for (const std::size_t size : traffic.request_sizes) {
        if (size <= bytes.size() && traffic.requests.contains(traffic.key_of(bytes.substr(0, size)))) {
            return size;
        }
    }
    return 0;
}

}  // namespace

Playback::Playback(Simulation& sim, std::shared_ptr<const RecordedTraffic> its_traffic)
    : traffic(std::move(its_traffic)),
      sim_(sim),
      playbacks_(executor_of(sim).extension<Playbacks>()),
      times_asked_(traffic->requests.size()),
      due_(traffic->pieces.size()),
      done_at_(traffic->cues.size()) {
    if (!traffic->listener.empty()) {
        client_name_ = "the client of " + traffic->port;
        client_ = &sim.client(client_name_, traffic->listener);
    } else {
        static_cast<SimLink&>(sim.link(traffic->port)).admits = [this](std::string_view bytes) {
            return admits(bytes);
        };
    }
}

// A link hands over one write at a time. It is several requests only if a real port took it in parts, and then it is
// made of recorded ones alone: "MOVE 10" is not the recorded "MOVE 1". A mask is never shown a part of a request.
std::size_t Playback::first_request(std::string_view bytes) const {
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::size_t size = traffic->pairing.mask ? 0 : recorded_prefix(*traffic, rest);
        if (size == 0) {
            return bytes.size();
        }
        rest.remove_prefix(size);
    }
    return recorded_prefix(*traffic, bytes);
}

void Playback::start(Device& device) {
    if (std::exchange(device_, &device) == nullptr) {
        play(0, false);
    }
}

void Playback::connected() {
    // One connection more than was recorded is greeted as the last was.
    if (const auto& recorded = traffic->connections; !recorded.empty()) {
        play(recorded[std::min(connections_, recorded.size() - 1)], connections_ >= recorded.size());
    }
    ++connections_;
}

bool Playback::receive(std::string_view request) {
    const auto found = traffic->requests.find(traffic->key_of(request));
    if (found == traffic->requests.end()) {
        in_step = false;
        ++unknown;
        return false;
    }
    const RecordedTraffic::Request& recorded = found->second;
    if (const std::size_t nth = times_asked_[recorded.number]; nth < recorded.cues.size()) {
        skip_to(traffic->cues[recorded.cues[nth]].request);
        ++times_asked_[recorded.number];
        in_step = in_step && traffic->cues[recorded.cues[nth]].request == played;
        ++played;
        play(recorded.cues[nth], false, request);
        return true;
    }
    in_step = false;
    ++repeated;
    if (recorded.last_answered) {
        play(*recorded.last_answered, true, request);
    }
    return true;
}

// A window can begin in the middle of a round of polls, and a host that has just set up begins at the round's start.
void Playback::skip_to(std::size_t request) {
    constexpr std::size_t longest_round = 32;
    if (in_step && played == traffic->opening_requests && request <= played + longest_round) {
        for (; played < request; ++played) {
            ++times_asked_[traffic->sequence[played]];
        }
    }
}

void Playback::play(std::size_t cue_number, bool again, std::string_view request) {
    const RecordedTraffic::Cue& cue = traffic->cues[cue_number];
    const Instant now = device_->now();
    for (const std::size_t number : cue.pieces) {
        const RecordedTraffic::Piece& piece = traffic->pieces[number];
        if (piece.outage && again) {
            continue;
        }
        Instant due = now + std::max(piece.time - cue.time, Duration{});
        // Pieces that were under way together keep their order, although timers of one instant have none, and although
        // a simulated host sends a little sooner than the real one did, even before the last reply has ended.
        if (number > cue.first_piece || (in_step && number > 0 && due_[number - 1] <= now + drift_over({}))) {
            due = std::max(due, due_[number - 1] + Duration{1});
        }
        const bool adapts = traffic->pairing.adapt && !request.empty() && !piece.bytes.empty();
        std::string bytes = adapts ? traffic->pairing.adapt(request, piece.bytes) : piece.bytes;
        if (again) {
            due_[number] = due;
            device_->after(due - now, [this, number, repeat = std::move(bytes)] { happen(number, repeat); });
        } else if (cue_number == 0 && due == now && client_ == nullptr) {
            happen(number, bytes);  // a port that was missing from the start refuses even a host that connects at once
        } else {
            arm(number, pending_.try_emplace(number, cue_number, std::move(bytes)).first->second, due);
        }
    }
    if (!again && cue_number != 0) {
        done_at_[cue_number] = now;
        last_done_ = cue_number;
        std::ranges::for_each(ensemble(), [&](Playback* port) { port->follow({this, cue_number}); });
    }
}

void Playback::arm(std::size_t piece, Pending& pending, Instant due) {
    due_[piece] = pending.due = due;
    pending.timer.cancel();
    pending.timer = device_->timer(due - device_->now(), [this, piece] { fire(piece); });
}

// Whether it came so long after its cue that it is no reply to that.
bool Playback::is_loose(std::size_t piece, std::size_t cue) const {
    return cue == 0 || traffic->pieces[piece].time - traffic->cues[cue].time > usual_drift;
}

void Playback::fire(std::size_t piece) {
    Pending& pending = pending_.at(piece);
    const RecordedTraffic::Cue& cue = traffic->cues[pending.cue];
    if (const Action before = pending.is_put_off ? Action{} : action_beside(traffic->pieces[piece].event, false);
        before.port != nullptr && !before.done_at()) {
        // A real host that was slow to write had less of its limit left than the recording shows.
        if (before.port == this && traffic->slowness > Duration{}) {
            pending.is_put_off = true;
            return arm(piece, pending, device_->now() + worst_delay());
        }
        if (before.port != this && is_loose(piece, pending.cue)) {
            // What has no cue is timed from the scenario's start, and the host may need a while to set up.
            constexpr Duration longest_set_up = 60s;
            pending.is_put_off = true;
            return arm(piece, pending,
                       device_->now() +
                           (pending.cue == 0 ? longest_set_up : drift_over(traffic->pieces[piece].time - cue.time)));
        }
    }
    // Earlier pieces that have been put off must not be overtaken.
    for (auto next = pending_.lower_bound(cue.first_piece); next != pending_.end() && next->first <= piece;
         next = pending_.lower_bound(cue.first_piece)) {
        const auto due = pending_.extract(next);
        if (due.key() == piece || due.mapped().timer.pending()) {
            due.mapped().timer.cancel();
            happen(due.key(), due.mapped().bytes);
        }
    }
}

void Playback::happen(std::size_t number, const std::string& bytes) {
    const RecordedTraffic::Piece& piece = traffic->pieces[number];
    if (client_ == nullptr) {
        piece.outage ? break_connection(sim_, traffic->port, piece) : device_->reply(bytes);
    } else {
        piece.outage ? client_->close() : piece.bytes.empty() ? client_->connect() : client_->send(bytes);
    }
}

std::vector<Playback*> Playback::ensemble() const {
    std::vector<Playback*> ports;
    for (const std::shared_ptr<Playback>& other : playbacks_.all) {
        if (other->traffic->source == traffic->source) {
            ports.push_back(other.get());
        }
    }
    return std::ranges::all_of(ports, &Playback::in_step) ? ports : std::vector<Playback*>{};
}

Playback::Action Playback::action_beside(std::uint64_t event, bool is_after) const {
    Action nearest;
    for (const Playback* const port : ensemble()) {
        const auto& cues = port->traffic->cues;
        const auto after = static_cast<std::size_t>(
            std::ranges::upper_bound(cues.begin() + 1, cues.end(), event, {}, &RecordedTraffic::Cue::event) -
            cues.begin());
        const Action one{port, is_after ? after : after - 1};
        if (one.cue > 0 && one.cue < cues.size() &&
            (nearest.port == nullptr || (one.recorded().event < nearest.recorded().event) == is_after)) {
            nearest = one;
        }
    }
    return nearest;
}

// Several delays can add up on the way to one action. A host that was suspended for a while was not that late all the
// time.
Duration Playback::worst_delay() const { return std::min<Duration>(traffic->slowness, 250ms) * 4; }

// How much later than a simulated host the real one may have been, so long after its last action.
Duration Playback::drift_over(Duration length) const {
    return std::max<Duration>({usual_drift, length / 10, worst_delay()});
}

// A simulated job makes a run of writes in one instant, where another job's write came between the real ones.
bool Playback::admits(std::string_view bytes) {
    const std::vector<Playback*> ports = ensemble();
    const auto found = traffic->requests.find(traffic->key_of(bytes.substr(0, first_request(bytes))));
    if (ports.empty() || found == traffic->requests.end() || played == traffic->opening_requests ||
        times_asked_[found->second.number] >= found->second.cues.size()) {
        return true;
    }
    const std::size_t cue = found->second.cues[times_asked_[found->second.number]];
    const RecordedTraffic::Cue& write = traffic->cues[cue];
    const Playback* const latest =
        std::ranges::max(ports, {}, [](const Playback* port) { return port->traffic->cues[port->last_done_].event; });
    const Action last{latest, latest->last_done_};
    const Instant now = sim_.now();
    const Duration gap = std::max(write.time - last.recorded().time, Duration{});
    const Instant due = last.done_at().value_or(now) + gap;
    const auto is_behind = [&](const Playback* port) { return port->lacks_action_before(write); };
    if (due <= now + drift_over(gap) && std::ranges::any_of(ports, is_behind)) {
        const auto [held, is_new] = held_until_.try_emplace(cue, std::max(now, due) + drift_over(gap));
        if (is_new) {
            sim_.after(held->second - now, [this] { wake_writers(); });
        }
        if (now < held->second) {
            return false;
        }
    }
    held_until_.erase(cue);
    return true;
}

bool Playback::lacks_action_before(const RecordedTraffic::Cue& write) const {
    const auto& cues = traffic->cues;
    for (std::size_t cue = last_done_ + 1; cue < cues.size() && cues[cue].event < write.event; ++cue) {
        if (cues[cue].job != write.job) {
            return true;
        }
    }
    return false;
}

void Playback::wake_writers() {
    if (!held_until_.empty()) {
        PortAccess::writable(sim_.link(traffic->port));
    }
}

void Playback::follow(const Action& done) {
    wake_writers();
    const Instant now = sim_.now();
    for (auto& [number, pending] : pending_) {
        const RecordedTraffic::Piece& piece = traffic->pieces[number];
        const Action before = done.port != this && pending.timer.pending() && is_loose(number, pending.cue)
                                  ? action_beside(piece.event, false)
                                  : Action{};
        if (before.port == done.port && before.cue == done.cue) {
            const Duration delay = piece.time - std::max(done.recorded().time, traffic->window_began);
            arm(number, pending,
                std::max(now + std::max(delay, Duration{}),
                         number > 0 && !pending.is_put_off && pending_.contains(number - 1)
                             ? std::min(due_[number - 1], pending.due)
                             : now));
        }
    }
}

// The host's next action is taken to follow from the timer that is due now if, by the recording, it is nearly due too.
Instant Playback::holds_timer_until() const {
    const Instant now = sim_.now();
    Instant until = now;
    for (const auto& [number, pending] : pending_) {
        const RecordedTraffic::Piece& piece = traffic->pieces[number];
        const Action before = pending.timer.pending() ? action_beside(piece.event, false) : Action{};
        const Action next = before.port != nullptr && before.done_at() ? action_beside(piece.event, true) : Action{};
        if (next.port == nullptr || next.port == this || next.done_at() ||
            piece.event > next.recorded().caused_before) {
            continue;
        }
        const Duration gap = next.recorded().time - before.recorded().time;
        if (before.done_at().value_or(now) + gap <= now + drift_over(gap) && pending.due <= now + drift_over(gap)) {
            until = std::max(until, pending.due + Duration{1});
        }
    }
    return until;
}

void Playbacks::record(const Event& event, const Caption& caption) {
    for (const std::shared_ptr<Playback>& one :
         event.kind == EventKind::DeviceReceived ? std::span{all} : std::span{all}.first(0)) {
        if (one->client_ != nullptr && one->client_name_ == caption.name.text()) {
            one->heard_by_client_ += caption.text;
        }
    }
}

void Playbacks::between_steps() {
    for (const std::shared_ptr<Playback>& one : all) {
        for (std::string& heard = one->heard_by_client_; !heard.empty();) {
            const std::string request = heard.substr(0, one->first_request(heard));
            heard.erase(0, request.size());
            static_cast<void>(one->client_->take());
            executor_.world.guarded(one->client_name_, [&] { one->receive(request); });
        }
    }
}

Duration Playbacks::lateness(const Timer& /*timer*/) {
    Instant until = executor_.now();
    for (const std::shared_ptr<Playback>& one : all.size() > 1 ? std::span{all} : std::span{all}.first(0)) {
        until = std::max(until, one->holds_timer_until());
    }
    return until - executor_.now();
}

void Playbacks::finish() {
    for (const std::shared_ptr<Playback>& one : all) {
        for (const auto& [what, why] : one->traffic->gaps) {
            executor_.verdicts.report.exercised.push_back(
                {Tally::Kind::Job, what + " of '" + one->traffic->port + "'", 1, 0, why});
        }
    }
}

}  // namespace sluice::detail
