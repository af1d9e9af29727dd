#include <sluice/stand_in.hpp>

#include <algorithm>
#include <utility>

#include "traffic.hpp"
#include "wires/sim_link.hpp"

namespace sluice {

namespace {

// The length of the longest recorded request that the bytes begin with, or 0.
std::size_t recorded_prefix(const detail::RecordedTraffic& traffic, std::string_view bytes) {
    for (const std::size_t size : traffic.request_sizes) {
        if (size <= bytes.size() && traffic.requests.contains(bytes.substr(0, size))) {
            return size;
        }
    }
    return 0;
}

// A link hands over one write at a time. It is several requests only if a real port took it in parts, and then it is
// made of recorded ones alone: "MOVE 10" is not the recorded "MOVE 1".
std::size_t first_request(const detail::RecordedTraffic& traffic, std::string_view bytes) {
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::size_t size = recorded_prefix(traffic, rest);
        if (size == 0) {
            return bytes.size();
        }
        rest.remove_prefix(size);
    }
    return recorded_prefix(traffic, bytes);
}

// The outage belongs to the link, so it still ends if the device is power-cycled meanwhile.
void unplug_for(Simulation& sim, const std::string& port, Duration length) {
    detail::Cable& link = static_cast<detail::SimLink&>(sim.link(port)).cable;
    link.unplug();
    if (length == Duration{}) {
        link.plug_in();
    } else if (length != Duration::max()) {
        sim.after(length, [&link] { link.plug_in(); });
    }
}

}  // namespace

StandIn& stand_in(Simulation& sim, const PortRecording& recording) {
    sim.link(recording.port()).set_latency({});
    return sim.device<StandIn>(recording.port(), sim, recording);
}

StandIn::StandIn(Simulation& sim, const PortRecording& recording)
    : sim_(&sim),
      traffic_(recording.traffic_),
      times_asked_(traffic_->requests.size()),
      due_(traffic_->pieces.size()) {}

std::size_t StandIn::unplayed() const { return traffic_->request_count - played_; }

Framing StandIn::framing() const {
    return Framing::measured([traffic = traffic_](std::string_view bytes) { return first_request(*traffic, bytes); })
        .at_most(Port::unread_limit);
}

std::string StandIn::describe() const {
    return in_step_ ? "in step with the recording" : "out of step with the recording";
}

void StandIn::start(Device& device) {
    if (!std::exchange(started_, true)) {
        play(device, 0, false);
    }
}

void StandIn::connected(Device& device) {
    // One connection more than was recorded is greeted as the last was.
    if (const auto& recorded = traffic_->connections; !recorded.empty()) {
        play(device, recorded[std::min(connections_, recorded.size() - 1)], connections_ >= recorded.size());
    }
    ++connections_;
}

void StandIn::receive(Device& device, std::string_view request) {
    const auto found = traffic_->requests.find(request);
    if (found == traffic_->requests.end()) {
        in_step_ = false;
        ++unknown_;
        if (otherwise) {
            otherwise(device, request);
        }
        return;
    }
    const detail::RecordedTraffic::Request& recorded = found->second;
    if (const std::size_t nth = times_asked_[recorded.number]++; nth < recorded.cues.size()) {
        in_step_ = in_step_ && traffic_->cues[recorded.cues[nth]].request == played_;
        ++played_;
        play(device, recorded.cues[nth], false);
        return;
    }
    in_step_ = false;
    ++repeated_;
    if (recorded.last_answered) {
        play(device, *recorded.last_answered, true);
    }
}

void StandIn::play(Device& device, std::size_t cue_number, bool again) {
    const detail::RecordedTraffic::Cue& cue = traffic_->cues[cue_number];
    for (const std::size_t number : cue.pieces) {
        const detail::RecordedTraffic::Piece& piece = traffic_->pieces[number];
        if (piece.outage && again) {
            continue;
        }
        Instant due = device.now() + std::max(piece.time - cue.time, Duration{});
        // Pieces that were under way together keep their order, although timers of one instant have none, and although
        // a simulated host sends a little sooner than the real one did.
        if (number > cue.first_piece) {
            due = std::max(due, due_[number - 1] + Duration{1});
        }
        due_[number] = due;
        const auto happen = [&device, &piece, sim = sim_, &port = traffic_->port] {
            piece.outage ? unplug_for(*sim, port, *piece.outage) : device.reply(piece.bytes);
        };
        // A port that was missing from the start has to refuse even a host that connects at once.
        cue_number == 0 && due == device.now() ? happen() : device.after(due - device.now(), happen);
    }
}

}  // namespace sluice
