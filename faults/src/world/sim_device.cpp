#include "sim_device.hpp"

#include "sim_link.hpp"

namespace sluice::detail {

SimDevice::SimDevice(SimExecutor& executor, const std::string& name, SimLink& its_link, std::unique_ptr<AnyModel> model)
    : Target(Place::Device, name),
      executor_(executor),
      injector_(executor.extension<Injector>()),
      link_(its_link),
      model_(std::move(model)),
      framing_(model_->framing()),
      actor_{label()},
      inbox_(executor, actor_, [this](Request request) { admit(std::move(request)); }),
      outbox_(executor, actor_, its_link) {
    link = &its_link;
    injector_.add(*this);
    its_link.attach(*this);
}

// Runs the model's code, and notes what it did to the true state.
void SimDevice::enter(std::shared_ptr<Execution> execution, auto&& call) {
    const std::uint64_t cycles = power_cycles_;
    execution_.swap(execution);
    executor_.world.guarded(label(), [&] {
        call();
        if (std::string state = model_->describe(); state != state_) {
            state_ = std::move(state);
            executor_.kernel.announce(EventKind::DeviceState, {label(), state_});
        }
    });
    execution_.swap(execution);
    // Its timers hold the other references.
    if (execution && (execution->answered || execution.use_count() == 1) && !std::exchange(execution->finished, true) &&
        cycles == power_cycles_ && --unfinished_ == 0 && !waiting_.empty()) {
        executor_.world.at(actor_, now(), [this] { execute_waiting(); });
    }
}

void SimDevice::start() {
    enter(nullptr, [&] { model_->start(*this); });
}

void SimDevice::connected() {
    if (!deaf()) {
        enter(nullptr, [&] { model_->connected(*this); });
    }
}

Operation SimDevice::operation() {
    return execution_ ? Operation{this, label(), execution_->request, execution_->command} : Operation{this, label()};
}

void SimDevice::hear(std::string_view bytes) {
    if (deaf()) {
        return;
    }
    std::size_t searched = input_.size();
    input_ += bytes;
    for (auto piece = cutter_.cut(framing_, input_, searched); piece.kind != FrameCutter::Kind::Incomplete;
         piece = cutter_.cut(framing_, input_)) {
        const std::string request = input_.substr(0, piece.frame);
        input_.erase(0, piece.taken);
        if (piece.kind == FrameCutter::Kind::Frame && model_->accepts(request)) {
            take(request);
        }
    }
}

void SimDevice::take(std::string_view request) {
    const Operation taken{this, label(), request, injector_.command(*this, request)};
    if (injector_.strike(FaultKind::DropRequest, taken)) {
        return;
    }
    const auto corrupt = injector_.strike(FaultKind::CorruptRequest, taken);
    std::string text = corrupt ? corrupted(request, *corrupt, injector_) : std::string{request};
    const Duration delay = injector_.strike(FaultKind::HoldRequest, taken).value_or(Strike{}).length;
    if (injector_.strike(FaultKind::DuplicateRequest, taken)) {
        inbox_.pass({text, taken.command}, delay);
    }
    inbox_.pass({std::move(text), taken.command}, delay);
}

void SimDevice::admit(Request request) {
    if ((unfinished_ > 0 || !waiting_.empty()) && model_->waits_its_turn(request.text)) {
        waiting_.push_back(std::move(request));
    } else {
        execute(std::move(request));
    }
}

void SimDevice::execute_waiting() {
    while (unfinished_ == 0 && !waiting_.empty()) {
        Request next = std::move(waiting_.front());
        waiting_.pop_front();
        execute(std::move(next));
    }
}

void SimDevice::execute(Request request) {
    if (deaf()) {
        return;
    }
    executor_.kernel.announce(EventKind::DeviceReceived, {label(), request.text});
    ++unfinished_;
    enter(std::make_shared<Execution>(std::move(request.text), request.command), [&] {
        Execution& execution = *execution_;
        const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation()); };
        execution.hung = strike(FaultKind::Hang).has_value();
        execution.slowness = execution.hung ? Duration{} : strike(FaultKind::SlowExecution).value_or(Strike{}).length;
        if (const auto error = execution.hung ? std::nullopt : strike(FaultKind::ExecutionError)) {
            return reply(error->fault->text.empty() ? model_->error_reply(execution.request) : error->fault->text);
        }
        execution.without_effect = !execution.hung && strike(FaultKind::NoEffect);
        execution.scratch_copy = execution.without_effect ? model_->copy() : nullptr;
        (execution.scratch_copy ? execution.scratch_copy : model_)->receive(*this, execution.request);
    });
}

void SimDevice::reply(std::string_view bytes) {
    if (execution_ && execution_->slowness > Duration{}) {
        // Replies that were made together keep their order.
        execution_->slow_replies.emplace_back(bytes);
        if (execution_->slow_replies.size() == 1) {
            set_timer(execution_->slowness, [this] {
                execution_->slowness = {};
                for (const std::string& late : std::exchange(execution_->slow_replies, {})) {
                    reply(late);
                }
            });
        }
    } else if (!deaf() && !bytes.empty() && !(execution_ && execution_->hung)) {
        executor_.kernel.announce(EventKind::DeviceReplied, {label(), bytes});
        outbox_.send(bytes, operation());
    }
    if (execution_ && execution_->slow_replies.empty()) {
        execution_->answered = true;
    }
}

void SimDevice::after(Duration delay, std::move_only_function<void()> action) {
    if (!execution_) {
        return set_timer(delay, std::move(action));
    }
    if (execution_->slowness > Duration{}) {
        return set_timer(delay + execution_->slowness, [this, later = std::move(action)]() mutable {
            execution_->slowness = execution_->slow_replies.empty() ? Duration{} : execution_->slowness;
            later();
        });
    }
    // A copy of the model is finished once it has acknowledged, and must not keep running timers beside the real model.
    if (!execution_->hung && !(execution_->scratch_copy && execution_->answered)) {
        set_timer(delay, std::move(action));
    }
}

void SimDevice::set_timer(Duration delay, std::move_only_function<void()> action) {
    executor_.world.at(actor_, now() + delay,
                       [this, execution = execution_, cycles = power_cycles_, later = std::move(action)]() mutable {
                           if (cycles == power_cycles_) {
                               enter(std::move(execution), later);
                           }
                       });
}

double SimDevice::sense(double truth, Name sensor) {
    const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation()); };
    Sensor& last = sensors_[sensor.hash()];
    double value = truth;
    if (strike(FaultKind::StuckReading)) {
        value = last.reported;
    } else {
        if (strike(FaultKind::StaleReading)) {
            value = last.truth;
        }
        if (const auto drift = strike(FaultKind::Drift)) {
            value += drift->fault->amount.value_or(1) * std::chrono::duration<double>{now() - drift->since}.count();
        }
        if (const auto spike = strike(FaultKind::Spike)) {
            value += spike->fault->amount.value_or(1000);
        }
    }
    last = {truth, value};
    return value;
}

double SimDevice::portion(double whole) {
    if (execution_ && execution_->without_effect) {
        return 0;
    }
    std::optional<Strike> partial = injector_.strike(FaultKind::PartialEffect, operation());
    if (!partial || partial->fault->amount) {
        return partial ? whole * *partial->fault->amount : whole;
    }
    const std::uint64_t eighths = 1 + injector_.detail(*partial, 7, scale(partial->bits, 7), "how much takes effect");
    return whole * (static_cast<double>(eighths) / 8);
}

std::uint64_t SimDevice::random(std::uint64_t bound) {
    return executor_.draw(label().hash(), draws_++, checked_bound(bound > 0, bound), label());
}

void SimDevice::lose_power() {
    ++power_cycles_;
    input_.clear();
    cutter_ = {};
    inbox_.clear();
    waiting_.clear();
    unfinished_ = 0;
    if (execution_) {
        execution_->finished = true;  // a request may be what cycles the power, and still set timers
    }
    outbox_.clear();
    enter(nullptr, [&] { model_->power_cycle(); });
    injector_.power_cycled(*this);
}

void SimDevice::power_cycle() {
    executor_.kernel.announce(EventKind::Note, {label(), "power cycle"});
    ++off_;
    lose_power();
    end(FaultKind::Reset);
}

bool SimDevice::is_open_to(const Fault& fault) const {
    return fault.kind != FaultKind::Unsolicited || (!deaf() && (!fault.text.empty() || outbox_.has_replied()));
}

void SimDevice::begin(const Strike& strike) {
    switch (strike.fault->kind) {
        case FaultKind::Unsolicited: return outbox_.send_unasked(strike.fault->text);
        case FaultKind::Wedge: ++wedged_; return;
        case FaultKind::ResetAndDisconnect: link_.unplug(); [[fallthrough]];
        default: ++off_; return lose_power();
    }
}

void SimDevice::end(FaultKind kind) {
    switch (kind) {
        case FaultKind::Trickle: return outbox_.end_trickle();
        case FaultKind::Wedge: --wedged_; return;
        case FaultKind::ResetAndDisconnect: link_.plug_in(); [[fallthrough]];
        case FaultKind::Reset:
            if (--off_ == 0) {
                start();
            }
            return;
        default: return;
    }
}

}  // namespace sluice::detail
