#include "host_faults.hpp"

#include <algorithm>

#include "executor/wall_clock.hpp"

namespace sluice::detail {

Injector& injector_for(SimExecutor& executor, FaultKind kind) {
    if (const Place place = info_of(kind).place; place == Place::Host || place == Place::Operator) {
        executor.extension<HostFaults>();
    }
    return executor.extension<Injector>();
}

HostFaults::HostFaults(SimExecutor& executor)
    : Target(Place::Host, "the host"), executor_(executor), injector_(executor.extension<Injector>()) {
    injector_.add(*this);
}

void HostFaults::on_abort(std::string_view name, std::move_only_function<void()> action) {
    actions_.insert_or_assign(std::string{name}, std::move(action));
    injector_.buttons.emplace_back(name);
}

JobRecord* HostFaults::job_named(std::string_view name) const {
    const std::vector<JobRecord*> jobs = live_jobs(executor_.kernel);
    const auto found = std::ranges::find_if(
        jobs, [&](const JobRecord* job) { return job->origin != Origin::Resident && job->name().text() == name; });
    return found != jobs.end() ? *found : nullptr;
}

bool HostFaults::is_open_to(const Fault& fault) const {
    if (info_of(fault.kind).place == Place::Operator) {
        return actions_.contains(fault.at) || job_named(fault.at) != nullptr;
    }
    if (fault.kind == FaultKind::Signal) {
        return executor_.guests != nullptr && executor_.guests->is_running(fault.at);
    }
    return fault.kind != FaultKind::PowerLoss || executor_.kernel.state() != Kernel::State::Down;
}

void HostFaults::begin(const Strike& strike) {
    const Fault& fault = *strike.fault;
    switch (fault.kind) {
        case FaultKind::Stall: return executor_.stall(strike.length);
        case FaultKind::ClockStep:
            return set_wall_clock(executor_,
                                  executor_.wall_time() + (strike.length * (fault.amount.value_or(1) < 0 ? -1 : 1)));
        case FaultKind::PowerLoss: return executor_.cut_power();
        case FaultKind::Signal: return executor_.guests->send(fault.at, signal_named(fault.text));
        case FaultKind::AbortAgain:
            executor_.world.at(operator_, executor_.now() + strike.length, [this, &fault, heals = heals_] {
                if (heals == heals_) {
                    abort(fault.at);
                }
            });
            [[fallthrough]];
        case FaultKind::Abort: return abort(fault.at);
        default: break;
    }
}

void HostFaults::abort(const std::string& name) {
    if (const auto action = actions_.find(name); action != actions_.end()) {
        ++executor_.scenario_turns;
        action->second();
    } else if (JobRecord* const job = job_named(name)) {
        executor_.kernel.cancel(*job, MarkCause::Cancel);
    }
}

void HostFaults::healed() {
    ++heals_;
    executor_.end_stall();
}

Duration HostFaults::lateness(const Timer& timer) {
    if ((!late_.empty() && late_.erase({timer.key, timer.turn}) != 0) || !injector_.may_strike(FaultKind::LateTimer)) {
        return {};
    }
    const std::optional<Strike> late = injector_.strike(FaultKind::LateTimer, {.where = timer.job->name()});
    if (late) {
        late_.emplace(timer.key, timer.turn);
    }
    return late ? late->length : Duration{};
}

}  // namespace sluice::detail
