// The full-duplex part of the driver: one job reads, one sends lines, and one sends real-time bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <expected>
#include <string>
#include <vector>

#include <sluice/sluice.hpp>

#include "machine.hpp"
#include "protocol.hpp"

namespace gcode {

// The lines that have been sent and not acknowledged, oldest first. They may all still be in the controller's buffer.
class Window {
public:
    // Waits for room, and counts the line. Call it before the write, which the `ok` may overtake.
    DeviceResult<> reserve(Scope& scope, const Line& line) {
        SLUICE_TRY(bytes_.until(scope, [&](std::size_t used) { return used + line.text.size() <= buffer_size; }));
        lines_.push_back(line);
        bytes_.set(bytes_.get() + line.text.size());
        return {};
    }

    void release() {
        const std::size_t freed = lines_.front().text.size();
        lines_.pop_front();
        bytes_.set(bytes_.get() - freed);
    }

    DeviceResult<> drain(Scope& scope) const {
        SLUICE_TRY(bytes_.until(scope, [](std::size_t used) { return used == 0; }));
        return {};
    }

    [[nodiscard]] bool empty() const { return lines_.empty(); }
    [[nodiscard]] const Line& oldest() const { return lines_.front(); }

private:
    std::deque<Line> lines_;
    sluice::Watch<std::size_t> bytes_{"bytes in the controller's buffer"};
};

// Owns the port's input. It waits for nothing else, so no message stands behind a job that is busy.
struct Reader : Service {
    Machine* machine;
    Window* window;
    sluice::Instant last_progress{};

    DeviceResult<> attempt(Scope& scope) {
        for (;;) {
            // The signaller keeps asking for reports, so silence means that the controller or the line has failed.
            const std::string message = SLUICE_TRY(machine->port.read(scope, messages(), machine->patience));
            SLUICE_TRY(route(message, scope.now()));
        }
    }

    DeviceResult<> route(const std::string& message, sluice::Instant now) {
        if (const auto report = Report::parse(message)) {
            return take_report(*report, now);
        }
        if (message == "ok") {
            return take_ok(now);
        }
        if (message.starts_with("error:") && !window->empty()) {
            const std::string& line = window->oldest().text;
            return sluice::rejected(message + " for " + line.substr(0, line.size() - 1));
        }
        if (message.starts_with("ALARM:")) {
            return sluice::rejected(message);
        }
        if (is_greeting(message)) {
            return sluice::garbled("the controller has restarted");
        }
        // Anything else may be what is left of an `error:`, so it is not passed over.
        return is_remark(message) ? DeviceResult<>{} : sluice::garbled("a message is damaged");
    }

    DeviceResult<> take_ok(sluice::Instant now) {
        if (window->empty()) {
            return sluice::garbled("an ok belongs to no line");
        }
        window->release();
        ++machine->acknowledged;
        last_progress = now;
        return {};
    }

    // An `ok` may rightly take as long as the longest move or hold, so a plain timeout cannot tell that one is lost.
    // But a controller that stays idle has no line left to acknowledge.
    DeviceResult<> take_report(const Report& report, sluice::Instant now) {
        machine->report.set(report);
        if (report.state == "Alarm" && machine->phase.get() == Phase::Running) {
            return sluice::rejected("the controller is locked by an alarm");
        }
        if (window->empty() || !report.idle()) {
            last_progress = now;
        } else if (now - last_progress > machine->patience + window->oldest().dwell) {
            return sluice::garbled("a line or its ok was lost");
        }
        return {};
    }
};

// The only job that writes lines. It never sends one twice, because the first copy may have been run.
struct Sender : Service {
    Machine* machine;
    Window* window;

    DeviceResult<> attempt(Scope& scope) const {
        const std::vector<Line> unlock{{"$X\n"}};
        for (;;) {
            const Phase task = SLUICE_TRY(machine->phase.until(
                scope, [](Phase phase) { return phase == Phase::Running || phase == Phase::Unlocking; }));
            SLUICE_TRY(stream(scope, task == Phase::Running ? machine->program.lines() : unlock));
            if (machine->phase.get() == task) {
                machine->outcome = task == Phase::Running ? "finished" : "unlocked";
                machine->phase.set(Phase::Ready);
            }
        }
    }

    DeviceResult<> stream(Scope& scope, const std::vector<Line>& lines) const {
        for (const Line& line : lines) {
            SLUICE_TRY(window->reserve(scope, line));
            SLUICE_TRY(machine->port.write(scope, line.text));
        }
        SLUICE_TRY(window->drain(scope));
        // An `ok` says that a line was accepted. Only a later report says what the machine does.
        Report report;
        do {
            report = SLUICE_TRY(machine->report.changed(scope));
        } while (!report.idle());
        return report.spindle ? sluice::garbled("the spindle is still on") : DeviceResult<>{};
    }
};

// Sends the real-time bytes. They do not wait for the window, and may even land in the middle of a line.
struct Signaller : Service {
    static constexpr auto poll_period = 200ms;

    Machine* machine;

    DeviceResult<> attempt(Scope& scope) const {
        while (!machine->is_stopping()) {
            // A hold is repeated, in case it is lost. A resume is not: it would undo a hold from the machine's button.
            std::string bytes;
            if (machine->feed.get() == FeedOrder::Hold) {
                bytes = real_time::hold;
            } else if (machine->feed.get() == FeedOrder::Resume) {
                bytes = real_time::resume;
                machine->feed.set(FeedOrder::None);
            }
            std::uint64_t seen = machine->feed.version();
            SLUICE_TRY(machine->port.write(scope, bytes.append(real_time::report)));
            const auto order =
                scope.within(poll_period, [&](Scope& inner) { return machine->feed.changed(inner, seen); });
            if (!order && scope.marked()) {
                return std::unexpected(order.error());
            }
        }
        return {};
    }
};

struct AwaitAbort : Service {
    Machine* machine;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(machine->phase.until(scope, [](Phase phase) { return phase == Phase::Stopping; }));
        return {};
    }
};

// Lasts until the first of its children ends. When it has answered they are all gone, and the port is free.
struct Conversation : Service {
    Machine* machine;
    Window window{};  // a member, because the children borrow it

    DeviceResult<> attempt(Scope& scope) {
        std::vector<sluice::Handle<void, sluice::DeviceError>> children;
        children.push_back(scope.submit(Reader{{}, machine, &window, scope.now()}));
        children.push_back(scope.submit(Sender{{}, machine, &window}));
        children.push_back(scope.submit(Signaller{{}, machine}));
        children.push_back(scope.submit(AwaitAbort{{}, machine}));
        const std::size_t first = SLUICE_TRY(sluice::wait_any(scope, children));
        return children[first].take();
    }
};

}  // namespace gcode
