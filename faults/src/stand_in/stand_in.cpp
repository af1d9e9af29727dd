#include <sluice/stand_in.hpp>

#include "playback.hpp"

namespace sluice {

StandIn& stand_in(Simulation& sim, const PortRecording& recording) {
    sim.link(recording.port()).set_latency({});
    return sim.device<StandIn>(recording.port(), sim, recording);
}

StandIn::StandIn(Simulation& sim, const PortRecording& recording)
    : playback_(std::make_shared<detail::Playback>(sim, recording.traffic_)) {
    detail::executor_of(sim).extension<detail::Playbacks>().all.push_back(playback_);
}

bool StandIn::in_step() const { return playback_->in_step; }

std::size_t StandIn::unplayed() const { return playback_->traffic->request_count - playback_->played; }

std::size_t StandIn::repeated() const { return playback_->repeated; }

std::size_t StandIn::unknown() const { return playback_->unknown; }

Framing StandIn::framing() const {
    return Framing::measured(
               [playback = playback_.get()](std::string_view bytes) { return playback->first_request(bytes); })
        .at_most(Port::unread_limit);
}

std::string StandIn::describe() const {
    return in_step() ? "in step with the recording" : "out of step with the recording";
}

void StandIn::start(Device& device) { playback_->start(device); }

void StandIn::connected(Device& /*device*/) { playback_->connected(); }

void StandIn::receive(Device& device, std::string_view request) {
    if (!playback_->receive(request) && otherwise) {
        otherwise(device, request);
    }
}

}  // namespace sluice
