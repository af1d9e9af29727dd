// Calls into a model, and what the model calls back: requests, replies, timers and readings.
#include <algorithm>

#include "sim_device.hpp"
#include "text/printable.hpp"

namespace sluice::detail {

[[gnu::noinline, gnu::flatten]] void SimDevice::note_state() {
    if (std::string state = model_->describe(); state != state_) {
        state_ = std::move(state);
        executor_.kernel.announce(EventKind::DeviceState, {label(), state_}, 0,
                                  turn_->context.execution ? turn_->context.execution->command : 0);
    }
}

[[gnu::noinline, gnu::flatten]] void SimDevice::leave(Turn* outer) {
    if (watch != nullptr) {
        watch->touch();
    }
    if (turn_->is_timer && turn_->replied && turn_->has_timers && turn_->context.execution &&
        executions_.has_silent()) {
        hand_over_timers();
    }
    std::shared_ptr<Execution>& execution = std::exchange(turn_, outer)->context.execution;
    if (execution && execution->answered) {
        execution->finish();
    }
    execution = nullptr;
    after_answers();
}

[[gnu::noinline]] void SimDevice::hand_over_timers() {
    const std::shared_ptr<Execution> next = executions_.silent_after(turn_->context.execution.get());
    if (!next || keeps_requests_) {
        return;
    }
    check_guess(turn_->context.execution.get(), *next);
    executions_.wake_silent(next);
    for (auto at = --timers_.end(); at != timers_.end() && (*at).turn >= turn_->number; --at) {
        if (DeviceTimer& timer = *at; timer.turn == turn_->number && timer.is_pending) {
            timer.context = {next, next->connection};
            timer.handed_over = true;
        }
    }
}

[[gnu::noinline]] void SimDevice::check_guess(const Execution* taken, const Execution& other) {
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
    if (!held_errors_.empty() && !executions_.any_unanswered_before(*held_errors_.front().first) && !turn_->is_timer) {
        return release_a_held_error();
    }
    if (std::exchange(busy_, !executions_.all_answered()) && !busy_ && !waiting_.empty()) {
        executor_.world.at(actor, now(), [this] { changing([this] { execute_waiting(); }); });
    }
}

[[gnu::noinline]] void SimDevice::release_a_held_error() {
    auto [execution, error] = std::move(held_errors_.front());
    held_errors_.pop_front();
    enter({{execution, execution->connection}}, [this, text = std::move(error)] { reply(text); });
}

std::optional<Strike> SimDevice::strike_request(FaultKind kind) {
    return injector_.may_strike(kind) ? injector_.strike(kind, operation_of(turn_->context.execution.get()))
                                      : std::nullopt;
}

Operation SimDevice::operation_of(const Execution* execution) {
    return execution != nullptr ? execution->connection->operation(execution->request, execution->command)
                                : Operation{this, label()};
}

void SimDevice::admit(ReceivedRequest& request) {
    if (request.size > 0 && (!executions_.all_answered() || !waiting_.empty()) &&
        model_->waits_its_turn(request.text)) {
        request.connection->backlog += request.size;
        waiting_.push_back(std::move(request));
    } else {
        execute(request);
    }
}

void SimDevice::execute_waiting() {
    while (executions_.all_answered() && !waiting_.empty()) {
        const ReceivedRequest next = std::move(waiting_.front());
        waiting_.pop_front();
        next.connection->backlog -= std::min(next.size, next.connection->backlog);
        execute(next);
    }
}

std::shared_ptr<Execution> SimDevice::begin_execution(const ReceivedRequest& request) {
    std::shared_ptr<Execution> execution = executions_.begin(request.text);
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

[[gnu::noinline, gnu::flatten]] void SimDevice::execute(const ReceivedRequest& request) {
    if (deaf()) {
        return;
    }
    executor_.kernel.announce(EventKind::DeviceReceived, {label(), request.text}, 0, request.command);
    enter({{begin_execution(request), request.connection}}, [&] {
        if (injector_.may_strike() && !execute_past_faults(request)) {
            return;
        }
        const Execution& execution = *turn_->context.execution;
        model_->receive(*this, execution.request);
        // Nothing but this call refers to it: no timer, and no `Device::Request`.
        if (!execution.is_real_time && !turn_->replied && !turn_->has_timers &&
            turn_->context.execution.use_count() == 1 && !keeps_requests_ && execution.power_cycles == power_cycles_) {
            executions_.add_silent(turn_->context.execution);
        }
    });
}

// Gives whether the model still has to receive the request.
[[gnu::noinline]] bool SimDevice::execute_past_faults(const ReceivedRequest& request) {
    Execution& execution = *turn_->context.execution;
    execution.hung = strike_request(FaultKind::Hang).has_value();
    if (execution.hung) {
        has_hung_ = true;
        return true;
    }
    execution.slowness = strike_request(FaultKind::SlowExecution).value_or(Strike{}).length;
    if (const auto error = strike_request(FaultKind::ExecutionError)) {
        fail_in_turn(*error->fault);
        return false;
    }
    execution.without_effect = !keeps_requests_ && strike_request(FaultKind::NoEffect);
    execution.scratch_copy = execution.without_effect ? model_->copy() : nullptr;
    if (!execution.scratch_copy) {
        return true;
    }
    execution.scratch_copy->receive(*this, execution.request);
    if (!keeps_requests_) {
        return false;
    }
    // The copy has queued it, and a copy never gets to its queue. So the model itself has to have it.
    execution.finish();
    const std::unique_ptr<AnyModel> spent = std::move(execution.scratch_copy);
    std::shared_ptr<Execution> again = begin_execution(request);
    again->without_effect = true;
    again->slowness = execution.slowness;
    again->replies_by_copy = execution.replies;
    turn_->context.execution = std::move(again);
    return true;
}

// An injected error takes the place of a reply, so it must not overtake the replies that that one would have followed.
void SimDevice::fail_in_turn(const Fault& fault) {
    std::string error = fault.text.empty() ? model_->error_reply(turn_->context.execution->request) : fault.text;
    const bool is_aimed = !fault.when.match.empty() || fault.when.nth != 0;
    if (!executions_.any_unanswered_before(*turn_->context.execution) || turn_->context.execution->is_real_time ||
        (model_->says_what_waits() && !keeps_requests_)) {
        return reply(error);
    }
    if (keeps_requests_) {
        held_errors_.emplace_back(turn_->context.execution, std::move(error));
        return;
    }
    // Requests that came with this one may yet show that the model queues.
    set_timer({}, [this, is_aimed, text = std::move(error)] {
        if (executions_.seems_to_queue()) {
            held_errors_.emplace_back(turn_->context.execution, text);
            return;
        }
        if (is_aimed && executions_.any_unanswered_before(*turn_->context.execution)) {
            note_guess("the error for \"" + escaped_bytes(turn_->context.execution->request.substr(0, 40)) +
                       "\" was sent before the reply to an earlier request");
        }
        reply(text);
        turn_->replied = false;
    });
}

// Replies that were made together keep their order.
[[gnu::noinline]] void SimDevice::reply_slowly(Execution& execution, std::string_view bytes) {
    execution.slow_replies.emplace_back(bytes);
    if (execution.slow_replies.size() == 1) {
        set_timer(execution.slowness, [this, &execution] {
            execution.slowness = {};
            for (const std::string& late : std::exchange(execution.slow_replies, {})) {
                reply(late);
            }
        });
    }
}

[[gnu::noinline, gnu::flatten]] void SimDevice::reply(std::string_view bytes) {
    Execution* const execution = turn_->context.execution.get();
    if (execution != nullptr && execution->slowness > Duration{}) {
        return reply_slowly(*execution, bytes);
    }
    const bool is_further = execution == nullptr || execution->answered;
    if (!deaf() && !bytes.empty() &&
        (execution == nullptr || (!execution->hung && ++execution->replies > execution->replies_by_copy))) {
        if (const auto other =
                is_further && turn_->is_timer && !turn_->replied ? executions_.silent_after(execution) : nullptr) {
            check_guess(execution, *other);
        }
        executor_.kernel.announce(EventKind::DeviceReplied, {label(), bytes}, 0,
                                  execution != nullptr ? execution->command : 0);
        // A chain of timers that goes on replying is a stream, whatever request began it.
        const bool pushed = !std::exchange(asked_since_message_, false) && is_further &&
                            (execution == nullptr || turn_->follows_a_timer);
        if (turn_->context.connection != nullptr) {
            send(*turn_->context.connection, bytes, execution, pushed);
        } else {
            for (Connection* const to : open_connections()) {
                send(*to, bytes, execution, pushed);
            }
        }
    }
    turn_->replied = true;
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
    if (connection.open && !injector_.may_strike()) {
        connection.outbox.send(bytes, {});
    } else if (connection.open) {
        Operation operation = answering != nullptr ? operation_of(answering) : connection.operation({}, 0);
        operation.reply = bytes;
        connection.outbox.send(bytes, operation);
        injector_.message(operation, pushed);
    }
}

std::shared_ptr<Execution> SimDevice::keep() {
    Execution* const execution = turn_->context.execution.get();
    if (execution == nullptr) {
        throw Misuse("keep() gives the request that is being served, so call it from receive()");
    }
    keeps_requests_ = true;
    if (execution->scratch_copy) {
        execution->hung = true;  // which silences the copy
    }
    return turn_->context.execution;
}

void SimDevice::resume(const std::shared_ptr<Execution>& execution, std::move_only_function<void()> action) {
    if (execution->power_cycles == power_cycles_) {
        enter({{execution, execution->connection}}, std::move(action));
    }
}

[[gnu::flatten]] void SimDevice::after(Duration delay, std::move_only_function<void()> action) {
    timer(delay, std::move(action));
}

DeviceTimer* SimDevice::timer(Duration delay, std::move_only_function<void()>&& action) {
    const Execution* const execution = turn_->context.execution.get();
    if (execution != nullptr && execution->slowness > Duration{}) {
        return set_slow_timer(delay + execution->slowness, std::move(action));
    }
    // A copy of the model is finished once it has acknowledged, and must not keep running timers beside the real model.
    const bool is_silenced =
        execution != nullptr && (execution->hung || (execution->scratch_copy && execution->answered));
    return is_silenced ? nullptr : set_timer(delay, std::move(action));
}

[[gnu::noinline]] DeviceTimer* SimDevice::set_slow_timer(Duration delay, std::move_only_function<void()>&& action) {
    return set_timer(delay, [this, later = std::move(action)]() mutable {
        Execution& slow = *turn_->context.execution;
        slow.slowness = slow.slow_replies.empty() ? Duration{} : slow.slowness;
        later();
    });
}

DeviceTimer* SimDevice::set_timer(Duration delay, std::move_only_function<void()>&& action) {
    auto made = make_pooled<DeviceTimer>(*this, executor_.world, actor, turn_->context, std::move(action));
    DeviceTimer& timer = *made;
    timer.self = std::move(made);
    timer.turn = turn_->number;
    timer.follows_a_timer = turn_->is_timer;
    timers_.push_back(timer);
    turn_->has_timers = true;
    arm(timer, delay);
    return &timer;
}

void SimDevice::arm(DeviceTimer& timer, Duration delay) {
    timer.alarm.set(now() + delay, [this, &timer] { fire(timer); });
}

[[gnu::noinline, gnu::flatten]] void SimDevice::fire(DeviceTimer& timer) {
    Execution* const execution = timer.context.execution.get();
    if (std::exchange(timer.handed_over, false) && execution != nullptr && execution->slowness > Duration{}) {
        return arm(timer, std::exchange(execution->slowness, {}));
    }
    if (!timer.is_pending || !timer.action || (execution != nullptr && execution->hung)) {
        return discard(timer);
    }
    timer.is_pending = false;
    timer.unlink();
    enter({std::move(timer.context), true, timer.follows_a_timer}, [self = std::move(timer.self)] { self->action(); });
}

void SimDevice::cancel(DeviceTimer& timer) {
    // A copy of the model holds the same timers as the model, and must have no effect on them.
    if (timer.is_pending && (!runs_a_copy() || timer.context.execution == turn_->context.execution)) {
        discard(timer);
    }
}

[[gnu::noinline]] void SimDevice::discard(DeviceTimer& timer) {
    const std::shared_ptr<DeviceTimer> self = std::move(timer.self);
    timer.is_pending = false;
    timer.unlink();
    timer.alarm.cancel();
    timer.context = {};
    timer.action = nullptr;  // last, because that may cancel this timer again
    after_answers();
}

double SimDevice::sense(double truth, Name sensor) {
    Sensor& last = sensors_[sensor.hash()];
    double value = truth;
    if (strike_request(FaultKind::StuckReading)) {
        value = last.reported;
    } else {
        if (strike_request(FaultKind::StaleReading)) {
            value = last.truth;
        }
        if (const auto drift = strike_request(FaultKind::Drift)) {
            value += drift->fault->amount.value_or(1) * std::chrono::duration<double>{now() - drift->since}.count();
        }
        if (const auto spike = strike_request(FaultKind::Spike)) {
            value += spike->fault->amount.value_or(1000);
        }
    }
    last = {truth, value};
    return value;
}

double SimDevice::portion(double whole) {
    // No copy can stand in for a model that keeps its requests, so the fault strikes only here, where it changes
    // something.
    if (Execution* const execution = turn_->context.execution.get();
        execution != nullptr && keeps_requests_ && !execution->without_effect) {
        execution->without_effect = strike_request(FaultKind::NoEffect).has_value();
    }
    if (turn_->context.execution && turn_->context.execution->without_effect) {
        return 0;
    }
    std::optional<Strike> partial = strike_request(FaultKind::PartialEffect);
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
