// The operators' TCP port. Each command is one line, and gets one line in reply. Anyone who can connect can start the
// machine, so listen only where that is acceptable.
#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sluice.hpp>

#include "machine.hpp"

namespace gcode {

// It never waits, so no session can hold up the driver or another session. "ok" says that the order was taken, and
// `status` shows what has come of it.
inline std::string obey(Machine& machine, std::string_view command) {
    const Phase phase = machine.phase.get();
    const Report& report = machine.report.get();
    if (command == "status") {
        return std::string{name_of(phase)} + " state=" + report.state + " position=" + report.position +
               " acknowledged=" + std::to_string(machine.acknowledged) + " outcome=" + machine.outcome;
    }
    if (command == "abort") {
        machine.stop("aborted");
        return "ok";
    }
    if (command == "hold" || command == "resume") {
        if (machine.is_stopping()) {
            return "refused: " + std::string{name_of(phase)};
        }
        machine.feed.set(command == "hold" ? FeedOrder::Hold : FeedOrder::Resume);
        return "ok";
    }
    if (command != "start" && command != "unlock") {
        return "refused: the commands are status, start, hold, resume, abort and unlock";
    }
    if (phase != Phase::Ready) {
        return "refused: " + std::string{name_of(phase)};
    }
    // After an alarm the position may be wrong, so only a person may lift the lock.
    if (report.state != (command == "start" ? "Idle" : "Alarm")) {
        return "refused: the controller's state is " + report.state;
    }
    machine.acknowledged = 0;
    machine.outcome = "none";
    machine.phase.set(command == "start" ? Phase::Running : Phase::Unlocking);
    return "ok";
}

// Every wait has a limit, so a client that has gone, or has stopped reading, gives its place back.
struct Session : Service {
    static constexpr Duration idle_limit = 1min;
    static constexpr Duration write_limit = 5s;

    Machine* machine;
    std::shared_ptr<sluice::Port> client;

    static DeviceResult<> say(Scope& scope, sluice::Port& to, const std::string& line) {
        return scope.within(write_limit, [&](Scope& inner) { return to.write(inner, line + "\n"); });
    }

    DeviceResult<> attempt(Scope& scope) const {
        for (;;) {
            std::string command = SLUICE_TRY(client->read(scope, sluice::Framing::delimited().at_most(80), idle_limit));
            if (command.ends_with('\r')) {
                command.pop_back();
            }
            SLUICE_TRY(say(scope, *client, obey(*machine, command)));
        }
    }
};

struct Console : Service {
    static constexpr std::size_t most_sessions = 4;

    Machine* machine;
    sluice::PortListener* listener;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(listener->listen(scope));
        std::vector<sluice::HandleOf<Session>> sessions;
        for (;;) {
            const auto client = listener->accept(scope);
            if (!client) {
                if (client.error().trouble != sluice::Trouble::Exhausted) {
                    return std::unexpected(client.error());
                }
                SLUICE_TRY(scope.sleep(100ms));  // a descriptor may be free by then
                continue;
            }
            std::erase_if(sessions, [](const auto& session) { return session.done(); });
            if (sessions.size() < most_sessions) {
                sessions.push_back(scope.submit(Session{{}, machine, *client}));
            } else if (!Session::say(scope, **client, "refused: too many sessions")) {
                scope.note("a client left before it was refused");
            }
        }
    }
};

}  // namespace gcode
