// A stream of bytes in each direction, as one end sees it. Pipes, terminals and TCP sockets each give it their own
// rules.
#pragma once

#include <array>
#include <climits>

#include "file.hpp"
#include "system/machine.hpp"
#include "wires/medium.hpp"

namespace sluice::posix {

class Channel {
public:
    Channel() = default;
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    virtual ~Channel() = default;

    [[nodiscard]] virtual std::string_view unread() = 0;
    virtual void consume(std::size_t count) = 0;
    virtual void discard() { consume(unread().size()); }

    // Gives how many of the bytes it took.
    virtual std::size_t put(std::string_view bytes) = 0;
    [[nodiscard]] virtual bool has_room() { return true; }
    virtual void end_writing() = 0;

    [[nodiscard]] virtual bool is_opening() const { return false; }
    // Whether the other end is still there.
    [[nodiscard]] virtual bool is_open() const = 0;
    [[nodiscard]] virtual bool has_input_ended() const { return !is_open(); }
    // Why it is not open: ECONNRESET, ETIMEDOUT, or 0 if the other end has closed it in order.
    [[nodiscard]] virtual int error() const { return 0; }

    // Whether it leads to a link, on which POSIX lets a read or a write be short.
    [[nodiscard]] virtual bool is_wire() const { return true; }

    // Reads up to the size of `into`. On a wire it may give fewer bytes than there are, but not fewer than `least`.
    std::size_t take(Thread& caller, std::span<char> into, std::size_t least = 1);

    // As `put`, but on a wire a long write that does not block may be short.
    std::size_t give(Thread& caller, std::string_view bytes, bool blocks);

    // How many bytes have come, apart from those that were discarded.
    [[nodiscard]] std::uint64_t arrivals() { return taken_ + unread().size(); }

private:
    std::uint64_t taken_ = 0;
};

// One end of a channel within the machine.
class LocalChannel final : public Channel {
public:
    struct End {
        std::string unread;
        bool is_there = true;
        bool has_ended_writing = false;
    };
    struct Shared {
        std::array<End, 2> ends;
        std::size_t capacity;  // of each direction
    };

    LocalChannel(Machine& machine, std::shared_ptr<Shared> shared, std::size_t which);
    ~LocalChannel() override;

    [[nodiscard]] std::string_view unread() override { return own_.unread; }
    void consume(std::size_t count) override;
    std::size_t put(std::string_view bytes) override;
    [[nodiscard]] bool has_room() override { return other_.unread.size() + PIPE_BUF <= capacity(); }
    void end_writing() override;
    [[nodiscard]] bool is_open() const override { return other_.is_there; }
    [[nodiscard]] bool has_input_ended() const override { return !other_.is_there || other_.has_ended_writing; }
    [[nodiscard]] int error() const override { return !other_.is_there && !other_.unread.empty() ? ECONNRESET : 0; }
    [[nodiscard]] bool is_wire() const override { return false; }

    [[nodiscard]] std::size_t capacity() const { return shared_->capacity; }
    // False if it holds more than that.
    bool set_capacity(std::size_t bytes);

private:
    WaitList& changes_;
    std::shared_ptr<Shared> shared_;
    End& own_;
    End& other_;
};

std::pair<std::unique_ptr<LocalChannel>, std::unique_ptr<LocalChannel>> local_channel(Machine& machine,
                                                                                      std::size_t capacity);

// The host's end of a link, or a connection that a listener has accepted.
class PortChannel final : public Channel {
public:
    // It begins to connect, and takes the port from a channel whose connection is over.
    PortChannel(Machine& machine, Scope& scope, Port& port);
    PortChannel(Machine& machine, std::shared_ptr<Port> accepted);
    ~PortChannel() override;

    [[nodiscard]] std::string_view unread() override;
    void consume(std::size_t count) override;
    void discard() override { is_open() ? static_cast<void>(port_->discard()) : Channel::discard(); }
    std::size_t put(std::string_view bytes) override;
    [[nodiscard]] bool has_room() override;
    void end_writing() override;
    [[nodiscard]] bool is_opening() const override;
    [[nodiscard]] bool is_open() const override { return port_ != nullptr && port_->connected(); }
    [[nodiscard]] bool has_input_ended() const override;
    [[nodiscard]] int error() const override;

    // Null if none has come.
    [[nodiscard]] std::optional<std::string> take_datagram();

private:
    void let_go();

    Machine& machine_;
    std::shared_ptr<Port> accepted_;
    Port* port_;  // null once another channel has it
    std::string left_unread_;
    int last_error_ = 0;
};

detail::Medium& medium_of(Link& link);

// A TCP or UDP link serves one socket, so each further one to the same devices gets a link of its own.
Link& free_link(Link& first);

// Whether it is connected, or is connecting.
bool is_in_use(const Port& port);

}  // namespace sluice::posix
