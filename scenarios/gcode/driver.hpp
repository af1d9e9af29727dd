// The job that owns the controller's port. It holds a conversation while all is well, and halts the machine otherwise.
#pragma once

#include <string>
#include <string_view>

#include <sluice/sluice.hpp>

#include "conversation.hpp"
#include "machine.hpp"
#include "protocol.hpp"

namespace gcode {

struct Driver : Service {
    static constexpr Duration halt_limit = 15s;  // after this long, the phase is `Unsafe`
    static constexpr Duration cleanup_timeout = halt_limit + 1s;

    Machine* machine;

    // It begins with a halt, because an earlier process may have died and left the machine running.
    DeviceResult<> attempt(Scope& scope) const {
        machine->stop("the streamer has restarted");
        for (;;) {
            while (!halt(scope)) {
                SLUICE_TRY(scope.yield());
            }
            const DeviceResult<> ended = scope.submit(Conversation{{}, machine}).await();
            SLUICE_TRY(scope.yield());  // a cancel of this job leaves here
            machine->stop(ended ? "aborted" : ended.error().message);
        }
    }

    // A stop cancels the reader with everything else, so a halt must not need it.
    DeviceResult<> cleanup(Scope& scope) const {
        machine->stop("the streamer has stopped");
        return halt(scope);
    }

private:
    DeviceResult<> halt(Scope& scope) const {
        const DeviceResult<> halted = scope.within(halt_limit, [this](Scope& inner) -> DeviceResult<> {
            while (!inner.within(4s, [this](Scope& once) { return try_to_halt(once); })) {
                SLUICE_TRY(inner.sleep(100ms));
                machine->port.disconnect();  // the next connect raises DTR, which resets a controller that is stuck
            }
            return {};
        });
        if (halted) {
            machine->feed.set(FeedOrder::None);
            machine->phase.set(Phase::Ready);
        } else if (!scope.marked()) {
            scope.note("the machine may be running");
            machine->phase.set(Phase::Unsafe);
        }
        return halted;
    }

    // Only a reset empties the controller's buffers and turns the spindle off. A hold comes first, because a reset in
    // motion loses the position, but the reset does not depend on it.
    DeviceResult<> try_to_halt(Scope& scope) const {
        SLUICE_TRY(machine->port.connect(scope));
        machine->port.discard();
        const auto stands_still = [](std::string_view line) {
            const auto report = Report::parse(line);
            return report && (report->idle() || report->state == "Hold:0");
        };
        const std::string hold_and_report = std::string{real_time::hold}.append(real_time::report);
        if (!scope.within(1s, [&](Scope& inner) { return repeat(inner, hold_and_report, stands_still); })) {
            scope.note("the hold is not confirmed");
        }
        // All that comes before the greeting belongs to the old conversation.
        SLUICE_TRY(repeat(scope, real_time::reset, is_greeting));
        const std::string proof = SLUICE_TRY(repeat(scope, real_time::report, [](std::string_view line) {
            const auto report = Report::parse(line);
            return report && report->safe();
        }));
        machine->report.set(*Report::parse(proof));
        return {};
    }

    // Sends real-time bytes four times a second until a message is `wanted`, and gives that message.
    DeviceResult<std::string> repeat(Scope& scope, std::string_view bytes, bool (*wanted)(std::string_view)) const {
        for (;;) {
            SLUICE_TRY(machine->port.write(scope, bytes));
            for (const sluice::Instant again = scope.now() + 250ms; scope.now() < again;) {
                DeviceResult<std::string> message = machine->port.read(scope, messages(), again - scope.now());
                if (message ? wanted(*message) : scope.marked() || !machine->port.connected()) {
                    return message;
                }
            }
        }
    }
};

}  // namespace gcode
