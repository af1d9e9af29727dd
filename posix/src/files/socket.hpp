// IPv4 sockets, and pairs of local ones. A socket reaches the links that are attached to its guest, and the sockets of
// the machine's guests on the loopback address. Any other address refuses.
#pragma once

#include <netinet/in.h>

#include <deque>

#include "far_end.hpp"

namespace sluice::posix {

// Linux's default.
inline constexpr std::size_t socket_buffer = 212'992;

class Socket : public File {
public:
    Socket(Process& process, int its_family, int its_flags)
        : File(O_RDWR | (its_flags & O_NONBLOCK)), family(its_family), process_(process) {}

    [[nodiscard]] std::string title() const override;
    [[nodiscard]] struct stat status() const override { return status_of_type(S_IFSOCK); }
    long control(Thread& caller, unsigned request, Argument argument) override;

    [[nodiscard]] virtual int kind() const = 0;
    // Port 0 is any that is free.
    virtual long bind(Thread& caller, Address address) = 0;
    // It gives -EAGAIN while it goes on, and is then called again.
    virtual long connect(Thread& caller, Address address) = 0;
    virtual long shut_down(bool reading, bool writing) = 0;
    // As SO_ERROR, it gives each error once.
    virtual int take_error() = 0;
    [[nodiscard]] virtual bool has_peer() const = 0;

    const int family;
    Address local;
    Address peer;
    std::map<std::pair<int, int>, std::string> options;  // by level and name

protected:
    [[nodiscard]] virtual std::size_t waiting_bytes() = 0;

    // Enters it in one of the machine's tables of ports.
    template <class Kind>
    long take_port(std::map<std::uint16_t, Kind*>& ports, Address address) {
        if (local.port != 0 || ports.contains(address.port)) {
            return local.port != 0 ? -EINVAL : -EADDRINUSE;
        }
        while (address.port == 0 || ports.contains(address.port)) {
            address.port = next_port();
        }
        local = address;
        ports[local.port] = static_cast<Kind*>(this);
        return 0;
    }

    [[nodiscard]] std::uint16_t next_port() const;

    // Whether what is attached at that address is what this socket has been bound to.
    [[nodiscard]] bool is_bound_to(const Address& attached) const;

    // The link on which this socket stands in for a device, or null.
    [[nodiscard]] Link* link_to_serve() const;

    Process& process_;
};

class StreamSocket final : public Socket {
public:
    StreamSocket(Process& process, int its_family, int its_flags, std::unique_ptr<Channel> channel = nullptr);
    ~StreamSocket() override;

    [[nodiscard]] int kind() const override { return SOCK_STREAM; }
    long bind(Thread& caller, Address address) override;
    long connect(Thread& caller, Address address) override;
    long shut_down(bool reading, bool writing) override;
    int take_error() override;
    [[nodiscard]] bool has_peer() const override;

    unsigned events() override;
    [[nodiscard]] std::uint64_t arrivals() override;
    long read(Thread& caller, std::span<char> into, Envelope& envelope) override;
    long write(Thread& caller, std::string_view bytes, const Envelope& envelope) override;

    long listen(Thread& caller);
    [[nodiscard]] bool listens() const { return listens_; }
    // Null if no client waits.
    std::shared_ptr<StreamSocket> accept(Thread& caller, int its_flags);

private:
    [[nodiscard]] std::size_t waiting_bytes() override { return channel_ ? channel_->unread().size() : 0; }
    [[nodiscard]] std::size_t waiting_clients() const;
    long dial(Thread& caller, Address address);
    [[nodiscard]] int pending_error();
    void stop_listening();

    std::unique_ptr<Channel> channel_;
    bool was_connected_;
    bool connect_was_told_;
    bool error_was_told_ = false;
    bool is_reset_ = false;  // by its own write, after the peer had closed
    bool has_shut_reading_ = false;
    bool has_shut_writing_ = false;

    bool listens_ = false;
    std::uint64_t accepted_ = 0;
    PortListener* listener_ = nullptr;
    FarEnd* far_end_ = nullptr;
    std::deque<std::pair<std::unique_ptr<Channel>, Address>> local_clients_;
};

class DatagramSocket final : public Socket {
public:
    using Socket::Socket;
    ~DatagramSocket() override;

    static void join(const std::shared_ptr<DatagramSocket>& one, const std::shared_ptr<DatagramSocket>& other,
                     int its_kind);

    [[nodiscard]] int kind() const override { return kind_; }
    long bind(Thread& caller, Address address) override;
    long connect(Thread& caller, Address address) override;
    long shut_down(bool reading, bool writing) override;
    int take_error() override { return std::exchange(error_, 0); }
    [[nodiscard]] bool has_peer() const override { return is_connected_; }

    unsigned events() override;
    [[nodiscard]] std::uint64_t arrivals() override;
    long read(Thread& caller, std::span<char> into, Envelope& envelope) override;
    long write(Thread& caller, std::string_view bytes, const Envelope& envelope) override;

private:
    struct Datagram {
        std::string bytes;
        Address from;
    };

    [[nodiscard]] std::size_t waiting_bytes() override;
    void deliver(std::string_view bytes, Address from);
    void collect();
    long send_to(Thread& caller, std::string_view bytes, Address to);
    PortChannel& channel_to(Thread& caller, Address address, Link& link);

    [[nodiscard]] bool has_hung_up() const { return kind_ == SOCK_SEQPACKET && twin_.expired(); }
    [[nodiscard]] bool has_room() const;

    int kind_ = SOCK_DGRAM;
    bool is_connected_ = false;
    bool has_shut_reading_ = false;
    int error_ = 0;
    std::deque<Datagram> inbox_;
    std::uint64_t delivered_ = 0;
    std::map<Address, std::unique_ptr<PortChannel>> links_;
    std::weak_ptr<DatagramSocket> twin_;
    FarEnd* far_end_ = nullptr;
    std::map<Address, std::uint64_t> far_clients_;  // each with its connection to the far end
};

// Where a client seems to be that has come over a link.
inline constexpr std::uint32_t far_client_host = 0xc6'13'00'01;  // 198.19.0.1

}  // namespace sluice::posix
