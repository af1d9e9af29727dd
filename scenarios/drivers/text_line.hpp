// What the drivers of the text instruments share: asking, and getting back in step.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/models/words.hpp>
#include <sluice/sluice.hpp>

namespace drivers {

using namespace std::chrono_literals;
using sluice::DeviceResult;
using sluice::Duration;
using sluice::Scope;

class TextLine {
public:
    explicit TextLine(sluice::Port& port) : port_(&port) {}

    [[nodiscard]] sluice::Port& port() const { return *port_; }

    // The reply is only this request's own if the line was in step.
    DeviceResult<std::string> ask(Scope& scope, const std::string& request, Duration limit = 1s) const {
        std::string reply = SLUICE_TRY(port_->exchange(scope, request + "\n", lines_, limit));
        if (reply == "ERR") {
            return sluice::rejected(std::string{port_->name()} + " refused " + request);
        }
        return reply;
    }

    DeviceResult<> command(Scope& scope, const std::string& request, std::string_view done = "OK",
                           Duration limit = 1s) const {
        const std::string reply = SLUICE_TRY(ask(scope, request, limit));
        return reply == done ? DeviceResult<>{} : sluice::garbled(request + " was answered with " + reply);
    }

    DeviceResult<std::int64_t> ask_number(Scope& scope, const std::string& request, Duration limit = 1s) const {
        const std::string reply = SLUICE_TRY(ask(scope, request, limit));
        if (const auto number = sluice::models::Words{reply}.number()) {
            return *number;
        }
        return sluice::garbled(request + " was answered with " + reply);
    }

    // These replies name no request and have no checksum, so one alone may be damaged, or a second copy of an earlier
    // one.
    DeviceResult<std::int64_t> ask_number_twice(Scope& scope, const std::string& request, Duration limit = 1s) const {
        const std::int64_t first = SLUICE_TRY(ask_number(scope, request, limit));
        if (SLUICE_TRY(ask_number(scope, request, limit)) != first) {
            return sluice::garbled(request + " had two different answers");
        }
        return first;
    }

    // Works on a line that is out of step, since it passes over all that comes before `done`.
    DeviceResult<> insist(Scope& scope, const std::string& request, const std::string& done, Duration limit) const {
        SLUICE_TRY(port_->exchange(scope, request + "\n", sluice::Framing::delimited(done + "\n"), limit));
        return {};
    }

    // The instrument answers in order, so once a word that was never sent before has come back, nothing older can.
    DeviceResult<> get_in_step(Scope& scope, const std::string& address = {}, Duration limit = 2s) const {
        // The time alone is not enough, because an interrupted try may be repeated at the same instant.
        last_echo_ = std::max(last_echo_ + 1, scope.now().time_since_epoch().count());
        const std::string echo = "ECHO " + std::to_string(last_echo_);
        return insist(scope, address + echo, echo, limit);
    }

private:
    sluice::Port* port_;
    sluice::Framing lines_ = sluice::Framing::delimited().at_most(256);
    mutable std::int64_t last_echo_ = -1;
};

}  // namespace drivers
