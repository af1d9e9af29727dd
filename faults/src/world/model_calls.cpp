// Calls into a model, and what the model calls back: requests, replies, timers and readings.
#include <algorithm>

#include "sim_device.hpp"
#include "text/printable.hpp"

namespace sluice::detail {

// Runs the model's code, and notes what it did to the true state.
void SimDevice::enter(ModelContext context, std::move_only_function<void()> call, Turn turn) {
    std::swap(context_, context);
    std::swap(turn_, turn);
    executor_.world.guarded(label(), [&] {
        call();
        if (std::string state = model_->describe(); state != state_) {
            state_ = std::move(state);
            executor_.kernel.announce(EventKind::DeviceState, {label(), state_}, 0,
                                      context_.execution ? context_.execution->command : 0);
        }
    });
    if (turn_.is_timer && turn_.replied && context_.execution) {
        hand_over_timers(turn_);
    }
    std::swap(turn_, turn);
    std::swap(context_, context);
    if (context.execution && context.execution->answered) {
        context.execution->finish();
    }
    context = {};
    call = nullptr;
    after_answers();
}

void SimDevice::hand_over_timers(const Turn& turn) {
    const std::shared_ptr<Execution> next =
        turn.timers.empty() ? nullptr : executions_.silent_after(context_.execution.get());
    if (!next || keeps_requests_) {
        return;
    }
    check_guess(context_.execution.get(), *next);
    executions_.wake_silent(next);
    for (const auto& weak : turn.timers) {
        if (const auto timer = weak.lock(); timer && timer->action) {
            timer->context = {next, next->connection};
            timer->handed_over = true;
        }
    }
}

void SimDevice::check_guess(const Execution* taken, const Execution& other) {
    if (guess_.empty() && injector_.tells_apart(operation_of(taken), operation_of(&other))) {
        note_guess("\"" + escaped_bytes(other.request.substr(0, 40)) + "\" got no reply and no timer of its own");
    }
}

void SimDevice::note_guess(std::string why) {
    if (guess_.empty()) {
        guess_ = std::move(why) + ", so a fault may have struck the wrong reply; let the model keep() its requests";
        executor_.kernel.announce(EventKind::Note,
                                  {label(), "Sluice cannot tell which request a reply answers: " + guess_});
    }
}

void SimDevice::after_answers() {
    if (!held_errors_.empty() && !executions_.any_unanswered_before(*held_errors_.front().first) && !turn_.is_timer) {
        auto [execution, error] = std::move(held_errors_.front());
        held_errors_.pop_front();
        return enter({execution, execution->connection}, [this, text = std::move(error)] { reply(text); });
    }
    if (std::exchange(busy_, !executions_.all_answered()) && !busy_ && !waiting_.empty()) {
        executor_.world.at(actor, now(), [this] { changing([this] { execute_waiting(); }); });
    }
}

Operation SimDevice::operation_of(const Execution* execution) {
    return execution != nullptr ? execution->connection->operation(execution->request, execution->command)
                                : Operation{this, label()};
}

void SimDevice::admit(ReceivedRequest request) {
    if (request.size > 0 && (!executions_.all_answered() || !waiting_.empty()) &&
        model_->waits_its_turn(request.text)) {
        request.connection->backlog += request.size;
        waiting_.push_back(std::move(request));
    } else {
        execute(std::move(request));
    }
}

void SimDevice::execute_waiting() {
    while (executions_.all_answered() && !waiting_.empty()) {
        ReceivedRequest next = std::move(waiting_.front());
        waiting_.pop_front();
        next.connection->backlog -= std::min(next.size, next.connection->backlog);
        execute(std::move(next));
    }
}

std::shared_ptr<Execution> SimDevice::begin_execution(const ReceivedRequest& request) {
    std::shared_ptr<Execution> execution = executions_.begin();
    execution->request = request.text;
    execution->command = request.command;
    execution->connection = request.connection;
    execution->power_cycles = power_cycles_;
    execution->is_real_time = request.size == 0;
    if (execution->is_real_time) {
        execution->finish();
    }
    busy_ = true;
    return execution;
}

void SimDevice::execute(ReceivedRequest request) {
    if (deaf()) {
        return;
    }
    executor_.kernel.announce(EventKind::DeviceReceived, {label(), request.text}, 0, request.command);
    enter({begin_execution(request), request.connection}, [&] {
        Execution* execution = context_.execution.get();
        const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation_of(execution)); };
        execution->hung = strike(FaultKind::Hang).has_value();
        has_hung_ = has_hung_ || execution->hung;
        execution->slowness = execution->hung ? Duration{} : strike(FaultKind::SlowExecution).value_or(Strike{}).length;
        if (const auto error = execution->hung ? std::nullopt : strike(FaultKind::ExecutionError)) {
            return fail_in_turn(*error->fault);
        }
        execution->without_effect = !execution->hung && !keeps_requests_ && strike(FaultKind::NoEffect);
        execution->scratch_copy = execution->without_effect ? model_->copy() : nullptr;
        if (execution->scratch_copy) {
            execution->scratch_copy->receive(*this, execution->request);
            if (!keeps_requests_) {
                return;
            }
            // The copy has queued it, and a copy never gets to its queue. So the model itself has to have it.
            execution->finish();
            const Duration slowness = execution->slowness;
            const std::size_t replies = execution->replies;
            const std::unique_ptr<AnyModel> spent = std::move(execution->scratch_copy);
            context_.execution = begin_execution(request);
            execution = context_.execution.get();
            execution->without_effect = true;
            execution->slowness = slowness;
            execution->replies_by_copy = replies;
        }
        model_->receive(*this, execution->request);
        // Nothing but this call refers to it: no timer, and no `Device::Request`.
        if (!execution->is_real_time && !turn_.replied && turn_.timers.empty() && context_.execution.use_count() == 1 &&
            !keeps_requests_ && execution->power_cycles == power_cycles_) {
            executions_.add_silent(context_.execution);
        }
    });
}

// An injected error takes the place of a reply, so it must not overtake the replies that that one would have followed.
void SimDevice::fail_in_turn(const Fault& fault) {
    std::string error = fault.text.empty() ? model_->error_reply(context_.execution->request) : fault.text;
    const bool is_aimed = !fault.when.match.empty() || fault.when.nth != 0;
    if (!executions_.any_unanswered_before(*context_.execution) || context_.execution->is_real_time ||
        (model_->says_what_waits() && !keeps_requests_)) {
        return reply(error);
    }
    if (keeps_requests_) {
        held_errors_.emplace_back(context_.execution, std::move(error));
        return;
    }
    // Requests that came with this one may yet show that the model queues.
    set_timer({}, [this, is_aimed, text = std::move(error)] {
        if (executions_.seems_to_queue()) {
            held_errors_.emplace_back(context_.execution, text);
            return;
        }
        if (is_aimed && executions_.any_unanswered_before(*context_.execution)) {
            note_guess("the error for \"" + escaped_bytes(context_.execution->request.substr(0, 40)) +
                       "\" was sent before the reply to an earlier request");
        }
        reply(text);
        turn_.replied = false;
    });
}

void SimDevice::reply(std::string_view bytes) {
    Execution* const execution = context_.execution.get();
    if (execution != nullptr && execution->slowness > Duration{}) {
        // Replies that were made together keep their order.
        execution->slow_replies.emplace_back(bytes);
        if (execution->slow_replies.size() == 1) {
            set_timer(execution->slowness, [this, execution] {
                execution->slowness = {};
                for (const std::string& late : std::exchange(execution->slow_replies, {})) {
                    reply(late);
                }
            });
        }
        return;
    }
    const bool is_further = execution == nullptr || execution->answered;
    if (!deaf() && !bytes.empty() &&
        (execution == nullptr || (!execution->hung && ++execution->replies > execution->replies_by_copy))) {
        if (const auto other =
                is_further && turn_.is_timer && !turn_.replied ? executions_.silent_after(execution) : nullptr) {
            check_guess(execution, *other);
        }
        executor_.kernel.announce(EventKind::DeviceReplied, {label(), bytes}, 0,
                                  execution != nullptr ? execution->command : 0);
        // A chain of timers that goes on replying is a stream, whatever request began it.
        const bool pushed = !std::exchange(asked_since_message_, false) && is_further &&
                            (execution == nullptr || turn_.follows_a_timer);
        for (Connection* const to :
             context_.connection != nullptr ? std::vector{context_.connection} : open_connections()) {
            send(*to, bytes, execution, pushed);
        }
    }
    turn_.replied = true;
    if (execution != nullptr) {
        execution->answered = true;
    }
}

void SimDevice::push(std::string_view bytes, std::uint64_t number) {
    if (deaf() || bytes.empty() || runs_a_copy()) {
        return;
    }
    executor_.kernel.announce(EventKind::DeviceReplied, {label(), bytes});
    for (Connection* const to : open_connections()) {
        if (number == 0 || to->number == number) {
            send(*to, bytes, nullptr, true);
        }
    }
}

void SimDevice::send(Connection& connection, std::string_view bytes, const Execution* answering, bool pushed) {
    if (connection.open) {
        Operation operation = answering != nullptr ? operation_of(answering) : connection.operation({}, 0);
        operation.reply = bytes;
        connection.outbox.send(bytes, operation);
        injector_.message(operation, pushed);
    }
}

std::shared_ptr<Execution> SimDevice::keep() {
    Execution* const execution = context_.execution.get();
    if (execution == nullptr) {
        throw Misuse("keep() gives the request that is being served, so call it from receive()");
    }
    keeps_requests_ = true;
    if (execution->scratch_copy) {
        execution->hung = true;  // which silences the copy
    }
    return context_.execution;
}

void SimDevice::resume(const std::shared_ptr<Execution>& execution, std::move_only_function<void()> action) {
    if (execution->power_cycles == power_cycles_) {
        enter({execution, execution->connection}, std::move(action));
    }
}

std::shared_ptr<DeviceTimer> SimDevice::timer(Duration delay, std::move_only_function<void()> action) {
    const Execution* const execution = context_.execution.get();
    if (execution != nullptr && execution->slowness > Duration{}) {
        return set_timer(delay + execution->slowness, [this, later = std::move(action)]() mutable {
            Execution& slow = *context_.execution;
            slow.slowness = slow.slow_replies.empty() ? Duration{} : slow.slowness;
            later();
        });
    }
    // A copy of the model is finished once it has acknowledged, and must not keep running timers beside the real model.
    const bool is_silenced =
        execution != nullptr && (execution->hung || (execution->scratch_copy && execution->answered));
    return is_silenced ? nullptr : set_timer(delay, std::move(action));
}

std::shared_ptr<DeviceTimer> SimDevice::set_timer(Duration delay, std::move_only_function<void()> action) {
    const auto timer = timers_.emplace_back(std::make_shared<DeviceTimer>(*this, executor_.world, actor));
    timer->place = std::prev(timers_.end());
    timer->context = context_;
    timer->action = std::move(action);
    timer->follows_a_timer = turn_.is_timer;
    if (turn_.is_timer || context_.execution) {
        turn_.timers.push_back(timer);
    }
    arm(*timer, delay);
    return timer;
}

void SimDevice::arm(DeviceTimer& timer, Duration delay) {
    timer.alarm.set(now() + delay, [this, &timer] { fire(timer); });
}

void SimDevice::fire(DeviceTimer& timer) {
    Execution* const execution = timer.context.execution.get();
    if (std::exchange(timer.handed_over, false) && execution != nullptr && execution->slowness > Duration{}) {
        return arm(timer, std::exchange(execution->slowness, {}));
    }
    ModelContext context = std::move(timer.context);
    auto action = std::exchange(timer.action, nullptr);
    const Turn turn{.is_timer = true, .follows_a_timer = timer.follows_a_timer};
    timers_.erase(timer.place);
    if (action && (execution == nullptr || !execution->hung)) {
        enter(std::move(context), std::move(action), turn);
    } else {
        context = {};
        action = nullptr;
        after_answers();
    }
}

void SimDevice::cancel(DeviceTimer& timer) {
    // A copy of the model holds the same timers as the model, and must have no effect on them.
    if (!timer.action || (runs_a_copy() && timer.context.execution != context_.execution)) {
        return;
    }
    auto action = std::exchange(timer.action, nullptr);
    timer.context = {};
    timer.alarm.cancel();
    timers_.erase(timer.place);
    action = nullptr;  // last, because that may cancel this timer again
    after_answers();
}

double SimDevice::sense(double truth, Name sensor) {
    const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation_of(context_.execution.get())); };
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
    // No copy can stand in for a model that keeps its requests, so the fault strikes only here, where it changes
    // something.
    if (Execution* const execution = context_.execution.get();
        execution != nullptr && keeps_requests_ && !execution->without_effect) {
        execution->without_effect = injector_.strike(FaultKind::NoEffect, operation_of(execution)).has_value();
    }
    if (context_.execution && context_.execution->without_effect) {
        return 0;
    }
    std::optional<Strike> partial = injector_.strike(FaultKind::PartialEffect, operation_of(context_.execution.get()));
    if (!partial || partial->fault->amount) {
        return partial ? whole * *partial->fault->amount : whole;
    }
    const std::uint64_t eighths = 1 + injector_.detail(*partial, 7, scale(partial->bits, 7), "how much takes effect");
    return whole * (static_cast<double>(eighths) / 8);
}

std::uint64_t SimDevice::random(std::uint64_t bound) {
    return executor_.draw(label().hash(), draws_++, checked_bound(bound > 0, bound), label());
}

}  // namespace sluice::detail
