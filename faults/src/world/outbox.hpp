// A device's replies on their way to the link, and the faults that strike replies and their framing.
#pragma once

#include <string>
#include <string_view>

#include "engine/injector.hpp"
#include "pipe.hpp"

namespace sluice::detail {

class Connection;

// One bit flipped, or the fault's own text.
std::string corrupted(std::string_view bytes, Strike strike, Injector& injector);

class Outbox {
public:
    Outbox(SimExecutor& executor, Actor& actor, Connection& connection);

    void send(std::string_view reply, const Operation& operation);
    // `text`, or without one the last reply again.
    void send_unasked(std::string_view text);
    [[nodiscard]] bool has_replied() const { return !last_reply_.empty(); }
    // Closes the connection once all that was sent has left.
    void hang_up();

    void end_trickle();
    void clear();

private:
    void send_past_faults(std::string_view bytes, const Operation& operation);
    void put(std::string_view bytes, Duration delay);
    void put_in_line(std::string_view bytes, Duration delay);
    void deliver(std::string_view bytes);
    void drip(std::size_t at, Duration gap);

    SimExecutor& executor_;
    Injector& injector_;
    Actor& actor_;
    Connection& connection_;
    bool has_datagrams_;
    Pipe<std::string> pipe_;  // no bytes mean a hang-up
    std::string last_reply_;
    std::string merging_;    // waits for the next reply
    std::string trickling_;  // repeats, and keeps every other reply off the line
    std::uint64_t merges_ = 0;
    std::uint64_t trickles_ = 0;
};

}  // namespace sluice::detail
