// DTR, RTS and the break of a serial port.
#include <sluice/port.hpp>

#include "port_access.hpp"

namespace sluice {

namespace {

std::string words_for(const detail::LineChange& change) {
    switch (change.line) {
        case ControlLine::Dtr: return change.high ? "DTR asserted" : "DTR cleared";
        case ControlLine::Rts: return change.high ? "RTS asserted" : "RTS cleared";
        default: return change.high ? "a break begins" : "the break ends";
    }
}

}  // namespace

DeviceResult<> Port::set_line(Scope& scope, ControlLine line, bool asserted, Site site) {
    require_runtime(&services_of(detail::caller_of(scope)));
    if (const auto turn = scope.yield(name_, site); !turn || scope.marked()) {
        return failure(turn ? detail::refuse(scope) : turn.error());
    }
    if (!connected()) {
        return failure_of_connection();
    }
    const auto change = std::make_shared<detail::LineChange>(line, asserted);
    if (medium_ == nullptr || !medium_->change_line(change)) {
        return failure(Trouble::Rejected, "only a SerialPort or a sim.serial_link() has control lines");
    }
    return await_line(scope, *change, site);
}

DeviceResult<> Port::send_break(Scope& scope, Duration length, Site site) {
    const std::uint64_t connection = connection_;
    DeviceResult<> result = set_line(scope, ControlLine::Break, true, site);
    if (!result && result.error().effect == Effect::NotSent) {
        return result;
    }
    if (const auto slept = result ? scope.sleep(length) : Result<void>{}; !slept) {
        result = failure(slept.error());
    }
    const auto end = std::make_shared<detail::LineChange>(ControlLine::Break, false);
    if (connected() && connection == connection_) {
        medium_->change_line(end);
        result = result ? await_line(scope, *end, site) : result;
    } else if (result) {
        result = failure_of_connection();
    }
    if (!result) {
        result.error().effect = Effect::Unknown;
        detail::note_doubt(scope, name_);
    }
    return result;
}

DeviceResult<> Port::await_line(Scope& scope, const detail::LineChange& change, Site site) {
    const std::uint64_t connection = connection_;
    while (!change.done) {
        const auto end = writers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .site = site});
        if (!end || (!change.done && (!connected() || connection != connection_))) {
            auto failed = end ? failure_of_connection() : failure(end.error());
            failed.error().effect = Effect::Unknown;
            detail::note_doubt(scope, name_);
            return failed;
        }
    }
    if (!change.failure.empty()) {
        return failure(Trouble::Rejected, change.failure);
    }
    detail::note_sent(scope);
    return {};
}

void detail::PortAccess::line_changed(Port& port, LineChange& change, std::string failure) {
    change.done = true;
    change.failure = std::move(failure);
    if (change.failure.empty()) {
        port.report(EventKind::LineChanged, words_for(change));
    }
    port.wake(port.writers_);
}

}  // namespace sluice
