// What follows from a failure, and the status that shows it.
#include <algorithm>

#include "resident_core.hpp"

namespace sluice {

std::string_view to_string(Health health) {
    switch (health) {
        case Health::Starting: return "starting";
        case Health::Ready: return "ready";
        case Health::Resynchronising: return "resynchronising";
        case Health::Restarting: return "restarting";
        case Health::Quarantined: return "quarantined";
        case Health::Stopped: break;
    }
    return "stopped";
}

namespace detail {
namespace {

Response response_to(Trouble trouble, const Supervision& supervision) {
    switch (trouble) {
        case Trouble::Exception: return supervision.on_exception;
        case Trouble::TimedOut: return supervision.on_deadline;
        case Trouble::Cancelled: return supervision.on_cancel;
        case Trouble::Exhausted: return supervision.on_exhaustion;
        case Trouble::DeviceLost: return supervision.on_device_lost;
        case Trouble::WorkerLost: return supervision.on_worker_lost;
        case Trouble::Defect: return supervision.on_defect;
        case Trouble::Exited: return supervision.on_exit;
        case Trouble::Rejected:
        case Trouble::Latched:
        case Trouble::Unavailable: break;
    }
    return Response::Continue;
}

}  // namespace

const Watch<ResidentStatus>& AnyResident::status() const {
    if (!core_) {
        throw Misuse("this resident was not declared: give sluice::resident(...) to Builder::declare");
    }
    return core_->status();
}

void AnyResident::reset() const {
    if (core_) {
        core_->reset();
    }
}

[[gnu::noinline]] void ResidentCore::supervise(const DeviceError& failure, bool in_upkeep) {
    // A cancel that came before anything was sent has not touched the device.
    const bool harmless =
        !in_upkeep && failure.effect == Effect::NotSent && failure.refusal && *failure.refusal <= Refusal::Cancelled;
    if (upkeep_ == Upkeep::OutOfService || services_.state() == RuntimeState::Halting || harmless) {
        return;
    }
    std::erase_if(gone_helpers_, [&](const auto& gone) { return gone.second.trouble == failure.trouble; });
    Response response = response_to(failure.trouble, options_.supervision);
    response = response == Response::Escalate ? escalate(failure) : response;
    if (response == Response::Continue && !in_upkeep) {
        return;
    }
    status_.trouble = failure;
    status_.degraded = status_.degraded || response == Response::Degrade;
    // A driver that failed in its upkeep, or has no device, can serve nothing at all.
    const bool outage = in_upkeep || ends_the_connection(failure.trouble);
    if (response == Response::Restart || (response < Response::Quarantine && outage)) {
        // Restarts for urgent calls are free, so repeated emergency stops cannot quarantine the device.
        response = (renewing_ && hurried_) || spend_restart() ? Response::Restart : options_.supervision.when_spent;
        response = response == Response::Escalate ? escalate(failure) : response;
        response = response < Response::Quarantine ? Response::Restart : response;
    }
    if (response == Response::Restart) {
        upkeep_ = Upkeep::NewDriver;
        status_.health = Health::Restarting;
        ++status_.restarts;
        ++failures_in_a_row_;
    } else if (response >= Response::Quarantine) {
        upkeep_ = Upkeep::OutOfService;
        status_.health = response == Response::Quarantine ? Health::Quarantined : Health::Stopped;
    }
    publish();

    // An interrupting call outlives the failure of a resynchronisation or an exchange: it gets a try on the new driver.
    DeviceError shared = error(failure.trouble, "is out of service: " + failure.message);
    shared.exit = failure.exit;
    const bool fails_all = outage && upkeep_ != Upkeep::OutOfService;
    fail_waiting(fails_all ? &shared : nullptr, renewing_);
    if (listening_) {
        interrupt();
    }
}

// Whoever holds the device may come upon the error, or reconnect, so it is judged only once they let go.
void ResidentCore::helper_gone(std::string_view port, const DeviceError& error, bool is_being_read) {
    gone_helpers_.insert_or_assign(std::string{port}, error);
    if (holder_ == 0) {
        hand_on();
    } else if (listening_ && !is_being_read) {
        interrupt();
    }
}

// A new driver connects anyway, and so does a `shut_down` that finds its helper gone.
void ResidentCore::supervise_gone_helpers() {
    while (!gone_helpers_.empty() && upkeep_ < Upkeep::NewDriver && !stopping_) {
        const auto gone = gone_helpers_.extract(gone_helpers_.begin());
        supervise(gone.mapped(), false);
    }
}

Response ResidentCore::escalate(const DeviceError& failure) {
    Response response = Response::Escalate;
    try {
        response = options_.supervision.supervisor ? options_.supervision.supervisor(failure) : response;
    } catch (...) {
        services_.announce(EventKind::Threw, {name_, current_exception_text()});
    }
    if (response != Response::Escalate) {
        return response;
    }
    services_.begin_stop();
    return Response::Terminate;
}

bool ResidentCore::spend_restart() {
    const Instant now = services_.now();
    while (!recent_restarts_.empty() && now - recent_restarts_.front() >= options_.supervision.window) {
        recent_restarts_.pop_front();
    }
    if (std::cmp_greater_equal(recent_restarts_.size(), options_.supervision.budget)) {
        return false;
    }
    recent_restarts_.push_back(now);
    return true;
}

void ResidentCore::reset() {
    if (status_.health == Health::Stopped) {
        return;
    }
    status_.latched = false;
    status_.degraded = false;
    if (upkeep_ == Upkeep::OutOfService) {
        upkeep_ = Upkeep::NewDriver;
        status_.health = Health::Restarting;
        ++status_.restarts;
        failures_in_a_row_ = 0;
        recent_restarts_.clear();
    }
    publish();
    if (holder_ == 0) {
        hand_on();
    }
}

[[gnu::noinline]] void ResidentCore::publish() {
    if (status_ == watch_.get()) {
        return;
    }
    if (upkeep_job_ != 0) {
        const bool new_trouble =
            status_.trouble && (status_.trouble != watch_.get().trouble || status_.health == Health::Restarting);
        std::string& text = services_.boot_objects.one<ResidentStatuses>().by_name[name_text_];
        text = std::string{to_string(status_.health)} + (status_.degraded ? ", degraded" : "") +
               (status_.latched ? ", latched" : "") + (new_trouble ? ": " + status_.trouble->message : "");
        services_.announce(EventKind::StatusChanged, {name_, text});
    }
    watch_.set(status_);
}

}  // namespace detail
}  // namespace sluice
