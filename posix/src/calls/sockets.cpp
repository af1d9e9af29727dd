// IPv4 clients over TCP and UDP. An address that is not attached refuses.
#include <arpa/inet.h>
#include <sys/ioctl.h>

#include <cstring>

#include "calls.hpp"
#include "files/port_file.hpp"
#include "wires/tcp_medium.hpp"

namespace sluice::posix {

namespace {

class Socket final : public PortFile {
public:
    Socket(bool is_stream, int its_flags) : PortFile(O_RDWR | its_flags), is_stream_(is_stream) {}

    [[nodiscard]] std::string title() const override { return address_; }
    [[nodiscard]] unsigned type() const override { return S_IFSOCK; }
    [[nodiscard]] bool is_stream() const { return is_stream_; }
    [[nodiscard]] bool is_connected() const { return link() != nullptr && link()->connected(); }

    // Gives -EAGAIN while it goes on.
    long connect(Thread& caller, const sockaddr_in& address) {
        std::array<char, INET_ADDRSTRLEN> host{};
        inet_ntop(AF_INET, &address.sin_addr, host.data(), host.size());
        const std::string wanted = std::string{host.data()} + ":" + std::to_string(ntohs(address.sin_port));
        if (!is_stream_ && wanted != address_) {
            let_go();
        }
        if (link() == nullptr) {
            address_ = wanted;
            peer = address;
            error_told_ = was_connected_ = false;
            const auto found = caller.process.attached.find(wanted);
            if (found == caller.process.attached.end() ||
                detail::PortAccess::medium(*found->second).carries_datagrams() == is_stream_) {
                caller.process.hint("the address " + wanted);
                return -ECONNREFUSED;
            }
            if (!begin_connecting(caller, *found->second)) {
                caller.process.refuse(caller, "connect to " + wanted + " while another socket is connected there");
            }
        }
        if (is_opening() || is_connected()) {
            return is_opening() ? -EAGAIN : std::exchange(was_connected_, true) && is_stream_ ? -EISCONN : 0;
        }
        const int error = take_error();
        let_go();
        return error != 0 ? -error : -ECONNABORTED;
    }

    // As SO_ERROR, it gives each error once.
    int take_error() {
        const int error = pending_error();
        error_told_ = error_told_ || error != 0;
        return error;
    }

    void shut_down() {
        was_connected_ = error_told_ = true;
        link()->disconnect();
    }

    unsigned events() override {
        if (link() == nullptr || is_opening()) {
            return link() != nullptr ? 0 : is_stream_ ? POLLOUT | POLLHUP : POLLOUT;
        }
        if (!is_connected()) {
            return POLLIN | POLLOUT | (pending_error() != 0 ? POLLERR | POLLHUP : 0);
        }
        was_connected_ = true;
        const bool has_room =
            !is_stream_ || static_cast<detail::TcpMedium&>(detail::PortAccess::medium(*link())).has_room();
        return (detail::PortAccess::input(*link()).empty() ? 0 : POLLIN) | (has_room ? POLLOUT : 0);
    }

    long read(Thread& caller, std::span<char> into) override {
        if (link() == nullptr) {
            return is_stream_ ? -ENOTCONN : -EAGAIN;
        }
        if (detail::PortAccess::input(*link()).empty()) {
            return is_connected() || is_opening() ? -EAGAIN : -take_error();
        }
        const std::string bytes =
            is_stream_ ? take(caller, into.size()) : detail::PortAccess::read_now(*link(), Framing::datagram(), 0);
        return static_cast<long>(bytes.copy(into.data(), into.size()));
    }

    long write(Thread& /*caller*/, std::string_view bytes) override {
        constexpr std::size_t longest_datagram = 65'507;
        if (!is_stream_ && (link() == nullptr || bytes.size() > longest_datagram)) {
            return link() == nullptr ? -EDESTADDRREQ : -EMSGSIZE;
        }
        if (is_connected()) {
            const std::size_t taken = detail::PortAccess::write_now(*link(), bytes);
            return taken > 0 || bytes.empty() ? static_cast<long>(taken) : -EAGAIN;
        }
        if (const int error = is_opening() ? EAGAIN : take_error(); error != 0) {
            return -error;
        }
        // After the peer has closed, one write goes out and draws the reset.
        return link() != nullptr && !std::exchange(error_told_, true) ? std::ssize(bytes) : -EPIPE;
    }

    long control(Thread& /*caller*/, unsigned request, long argument) override {
        if (request != FIONREAD) {
            return -ENOTTY;
        }
        *pointer<int>(argument) = link() != nullptr ? static_cast<int>(unread().size()) : 0;
        return 0;
    }

    sockaddr_in peer{};

private:
    [[nodiscard]] int pending_error() const {
        if (link() == nullptr || is_opening() || is_connected() || error_told_) {
            return 0;
        }
        const std::string& why = detail::PortAccess::why_closed(*link());
        return why == detail::tcp_closed      ? 0
               : why == detail::tcp_timed_out ? ETIMEDOUT
               : was_connected_               ? ECONNRESET
                                              : ECONNREFUSED;
    }

    bool is_stream_;
    std::string address_ = "a socket";
    bool was_connected_ = false;
    bool error_told_ = false;
};

long not_a_socket(const std::shared_ptr<File>& file) { return file ? -ENOTSOCK : -EBADF; }

}  // namespace

long Calls::socket(int family, int type) {
    const int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (family != AF_INET || (kind != SOCK_STREAM && kind != SOCK_DGRAM)) {
        return -EAFNOSUPPORT;
    }
    return process_.add_file(std::make_shared<Socket>(kind == SOCK_STREAM, type & SOCK_NONBLOCK));
}

long Calls::connect(int descriptor, const sockaddr* address) {
    const auto found = std::dynamic_pointer_cast<Socket>(file(descriptor));
    if (!found || address->sa_family != AF_INET) {
        return found ? -EAFNOSUPPORT : not_a_socket(file(descriptor));
    }
    sockaddr_in wanted{};
    std::memcpy(&wanted, address, sizeof wanted);
    const long outcome =
        until_done(*found, found->blocks(), found->write_limit, [&] { return found->connect(thread_, wanted); });
    return outcome == -EAGAIN ? -EINPROGRESS : outcome;
}

long Calls::socket_name(int descriptor, sockaddr* address, socklen_t* size, bool of_the_peer) {
    const auto found = std::dynamic_pointer_cast<Socket>(file(descriptor));
    if (!found || (of_the_peer && !found->is_connected())) {
        return found ? -ENOTCONN : not_a_socket(file(descriptor));
    }
    constexpr int first_local_port = 40'000;
    sockaddr_in name = found->peer;
    if (!of_the_peer) {
        name.sin_family = AF_INET;
        name.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        name.sin_port = htons(static_cast<std::uint16_t>(first_local_port + descriptor));
    }
    std::memcpy(address, &name, std::min<std::size_t>(std::exchange(*size, socklen_t{sizeof name}), sizeof name));
    return 0;
}

long Calls::getsockopt(int descriptor, int level, int option, void* value, socklen_t* size) {
    const auto found = std::dynamic_pointer_cast<Socket>(file(descriptor));
    if (!found) {
        return not_a_socket(file(descriptor));
    }
    if (level != SOL_SOCKET || (option != SO_ERROR && option != SO_TYPE)) {
        process_.refuse(thread_,
                        "getsockopt of option " + std::to_string(option) + " at level " + std::to_string(level));
    }
    *static_cast<int*>(value) = option == SO_ERROR   ? found->take_error()
                                : found->is_stream() ? SOCK_STREAM
                                                     : SOCK_DGRAM;
    *size = sizeof(int);
    return 0;
}

// Options other than the two limits are accepted, and change nothing.
long Calls::setsockopt(int descriptor, int level, int option, const void* value) {
    const std::shared_ptr<File> found = file(descriptor);
    if (!found || found->type() != S_IFSOCK) {
        return not_a_socket(found);
    }
    if (level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO)) {
        const auto& time = *static_cast<const timeval*>(value);
        const Duration limit = length_of({time.tv_sec, time.tv_usec * 1000});
        (option == SO_RCVTIMEO ? found->read_limit : found->write_limit) = limit > Duration{} ? limit : Duration::max();
    }
    return 0;
}

long Calls::shutdown(int descriptor, int how) {
    const auto found = std::dynamic_pointer_cast<Socket>(file(descriptor));
    if (!file(descriptor) || file(descriptor)->type() != S_IFSOCK) {
        return not_a_socket(file(descriptor));
    }
    if (!found || how != SHUT_RDWR) {
        process_.refuse(thread_, "shutdown of one direction, or of a socket pair");
    }
    if (!found->is_connected()) {
        return -ENOTCONN;
    }
    found->shut_down();
    return 0;
}

}  // namespace sluice::posix
