#include "sim_link.hpp"

#include "sim_device.hpp"

namespace sluice::detail {

SimLink::SimLink(SimExecutor& executor, const std::string& its_name)
    : sluice::Link(its_name),
      Target(Place::Link, its_name),
      executor_(executor),
      injector_(executor.extension<Injector>()),
      actor_name_("the link " + its_name),
      actor_{actor_name_},
      to_devices_(executor, actor_,
                  [this](const std::string& bytes) {
                      for (std::size_t at = 0; at < devices_.size() && dropping_ == 0; ++at) {
                          devices_[at]->hear(bytes);
                      }
                  }),
      to_host_(executor, actor_, [this](const std::string& bytes) {
          if (dropping_ == 0) {
              arrived(bytes);
          }
      }) {
    link = this;
    injector_.add(*this);
}

void SimLink::set_latency(Duration latency) {
    if (latency < Duration{}) {
        throw Misuse("a link's latency is zero or more");
    }
    latency_ = latency;
}

void SimLink::open(Scope& scope) {
    if (&state_of(scope).run.kernel != &executor_.kernel) {
        lost("it belongs to another simulation");
        return;
    }
    // The first connection is no reconnect.
    if (closings_ != 0) {
        injector_.reconnecting(*this);
        for (SimDevice* const device : devices_) {
            device->end(FaultKind::Trickle);
        }
    }
    executor_.world.at(actor_, executor_.now() + latency_, [this, closings = closings_] {
        if (closings != closings_) {
            return;
        }
        if (devices_.empty()) {
            lost("no simulated device is on this link: add one with Simulation::device");
        } else if (unplugged_ > 0) {
            lost("the device is not there");
        } else if (injector_.strike(FaultKind::RefuseConnect, {this, label()})) {
            lost("the connection was refused");
        } else {
            opened();
            for (SimDevice* const device : devices_) {
                device->connected();
            }
        }
    });
}

std::size_t SimLink::transmit(std::string_view bytes) {
    to_devices_.post(std::string{bytes}, latency_);
    return bytes.size();
}

void SimLink::unplug() {
    ++unplugged_;
    to_devices_.clear();
    to_host_.clear();
    lost("the connection broke");
}

void SimLink::begin(const Strike& strike) {
    if (strike.fault->kind == FaultKind::DropOutage) {
        ++dropping_;
    } else if (strike.fault->kind == FaultKind::HoldOutage) {
        to_devices_.hold();
        to_host_.hold();
    } else {
        unplug();
    }
}

void SimLink::end(FaultKind kind) {
    if (kind == FaultKind::DropOutage) {
        --dropping_;
    } else if (kind == FaultKind::HoldOutage) {
        to_devices_.release();
        to_host_.release();
    } else if (kind == FaultKind::Disconnect) {
        plug_in();
    }
}

}  // namespace sluice::detail
