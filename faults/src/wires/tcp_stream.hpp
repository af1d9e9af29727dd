// One TCP connection, with a system at each end: buffers, retransmission, probes, resets and the end of the stream.
// The times are Linux's. It moves whole writes and not packets, so its cost does not grow with their size.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include <sluice/port_settings.hpp>

#include "cable.hpp"

namespace sluice::detail {

// The program at one end. These are called only in the world's own steps.
class TcpProgram {
public:
    virtual ~TcpProgram() = default;

    // Gives how many it read.
    virtual std::size_t read(std::string_view bytes) = 0;
    virtual void input_ended() = 0;
    [[nodiscard]] virtual bool has_read_all() const { return true; }
    virtual void can_write() {}

    // The connection is over, and the program has been detached.
    virtual void broken(std::string_view why) = 0;
};

class TcpStream : public std::enable_shared_from_this<TcpStream> {
public:
    enum class End : std::uint8_t { Host, Far };

    // `far_is_there` says whether the machine at the far end is switched on.
    TcpStream(Cable& cable, const TcpSettings& host_settings, std::function<bool()> far_is_there);

    // Until then, the system keeps what arrives.
    void attach(End end, TcpProgram& program);

    // Gives how many bytes the buffer took.
    std::size_t write(End end, std::string_view bytes);

    // If there is none, the program is told when there is.
    [[nodiscard]] bool has_room(End end);

    // For a device, whose replies all have to go somewhere.
    void write_all(End end, std::string_view bytes);

    void end_writing(End end);

    // Each of these detaches the program. After `close` the system goes on sending, `abort` resets the other end, and
    // `forget` tells nobody.
    void close(End end);
    void abort(End end);
    void forget(End end);

    // Both ends learn of it at once.
    void cut();

    // The cable, the far machine, or a program's will to read has changed.
    void look_again() {
        alarm_.set(cable_.now(), [this] { run(); });
    }

    [[nodiscard]] std::size_t unacknowledged(End end) const { return at(end).unsent(); }
    [[nodiscard]] std::size_t ever_dropped(End end) const { return at(end).dropped; }
    [[nodiscard]] bool is_stuck(End end) const { return at(end).stuck_since.has_value(); }
    [[nodiscard]] bool is_open(End end) const { return at(end).state == State::Open; }
    [[nodiscard]] bool is_over() const;

private:
    enum class State : std::uint8_t { Open, Closed, Gone };

    struct Write {
        std::size_t size;
        Instant due;
    };

    struct Side {
        [[nodiscard]] std::size_t unsent() const { return out.size() - head; }

        State state = State::Open;
        TcpProgram* program = nullptr;
        Duration dead_after = Duration::max();

        std::string out;
        std::size_t head = 0;
        std::deque<Write> writes;  // one of no size is the end of the stream
        std::size_t dropped = 0;
        bool has_ended = false;
        bool wants_room = false;
        std::optional<Instant> stuck_since;
        std::optional<Instant> retry_at;
        Duration backoff{};

        std::string in;
        bool end_arrived = false;
        std::optional<Instant> reset_at;  // when a reset that is on its way arrives
        Instant last_heard{};
        std::optional<Instant> probe_at;
    };

    [[nodiscard]] Side& at(End end) { return sides_[std::to_underlying(end)]; }
    [[nodiscard]] const Side& at(End end) const { return sides_[std::to_underlying(end)]; }
    [[nodiscard]] Side& other(const Side& side) { return sides_[&side == sides_.data() ? 1 : 0]; }
    [[nodiscard]] bool is_clear() const { return !cable_.drops() && !cable_.holds() && far_is_there_(); }

    void run();
    bool send(Side& from);
    void miss(Side& from);
    bool hand_over(Side& side);
    void probe(Side& side);
    void fail(Side& side, std::string_view why);
    void drop_output(Side& side);
    [[nodiscard]] Instant gives_up_at(const Side& side) const;
    void plan();

    Cable& cable_;
    std::function<bool()> far_is_there_;
    std::array<Side, 2> sides_;
    World::Alarm alarm_;
};

// Sends SYN until one gets through: after 1 s, then with doubling pauses, and gives up after 127 s.
class TcpDialer {
public:
    TcpDialer(Cable& cable, std::function<bool()> far_is_there, std::function<void(bool reached)> done)
        : cable_(cable),
          far_is_there_(std::move(far_is_there)),
          done_(std::move(done)),
          alarm_(cable.executor.world, cable.actor) {}

    void start() { try_after(cable_.latency() * 2, std::chrono::seconds{1}); }
    void cancel() { alarm_.cancel(); }
    [[nodiscard]] bool is_dialling() const { return alarm_.due() != Instant::max(); }

private:
    void try_after(Duration delay, Duration next_pause);

    Cable& cable_;
    std::function<bool()> far_is_there_;
    std::function<void(bool)> done_;
    World::Alarm alarm_;
};

inline constexpr std::string_view tcp_timed_out = "Connection timed out";

}  // namespace sluice::detail
