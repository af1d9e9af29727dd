// The calls on sockets.
#include <netinet/tcp.h>
#include <sys/syscall.h>

#include <cstring>

#include "calls.hpp"
#include "files/socket.hpp"

namespace sluice::posix {

namespace {

// Nothing for an address of another family.
std::optional<Address> address_in(Argument address, std::size_t size) {
    const sockaddr_in given = size >= sizeof given ? address.one<const sockaddr_in>() : sockaddr_in{};
    return given.sin_family == AF_INET ? std::optional{Address{ntohl(given.sin_addr.s_addr), ntohs(given.sin_port)}}
                                       : std::nullopt;
}

// As much of it as there is room for.
long give_value(std::string_view value, Argument into, socklen_t& size) {
    into.memory.store(into.value, value.substr(0, std::exchange(size, static_cast<socklen_t>(value.size()))));
    return 0;
}

std::string_view bytes_in(const auto& value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

long give_address(const Socket& socket, const Address& address, Argument into, socklen_t* size) {
    const sockaddr_in name{static_cast<sa_family_t>(socket.family), htons(address.port), {htonl(address.host)}, {}};
    return into.value == 0 || size == nullptr
               ? 0
               : give_value(bytes_in(name).substr(0, socket.family == AF_INET ? sizeof name : sizeof name.sin_family),
                            into, *size);
}

// All others are kept for `getsockopt`, and change nothing.
long set_option(Socket& socket, int level, int option, std::string_view value) {
    if (level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO)) {
        timeval time{};
        if (value.copy(reinterpret_cast<char*>(&time), sizeof time) < sizeof time) {
            return -EINVAL;
        }
        if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) {
            return -EDOM;
        }
        (option == SO_RCVTIMEO ? socket.read_limit : socket.write_limit) =
            length_of(time) > Duration{} ? length_of(time) : Duration::max();
    }
    socket.options[{level, option}] = value;
    return 0;
}

}  // namespace

std::optional<long> Calls::call_on_sockets() {
    switch (const auto [a, b, c, d, e, f] = arguments(); request_.number) {
        case SYS_socket: return socket(a, b);
        case SYS_socketpair: return socketpair(a, b, d.many<int>(2));
        case SYS_bind:
        case SYS_listen:
        case SYS_accept:
        case SYS_accept4:
        case SYS_connect:
        case SYS_shutdown:
        case SYS_getsockname:
        case SYS_getpeername:
        case SYS_getsockopt:
        case SYS_setsockopt:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_recvfrom:
        case SYS_recvmsg: {
            const auto found = std::dynamic_pointer_cast<Socket>(file(int{a}));
            return found ? call_on(*found) : file(int{a}) ? -ENOTSOCK : -EBADF;
        }
        default: return std::nullopt;
    }
}

long Calls::call_on(Socket& socket) {
    const auto [a, b, c, d, e, f] = arguments();
    const std::array buffer{iovec{pointer<void>(b.value), static_cast<std::size_t>(c.value)}};
    const auto within = [this](const void* address) { return Argument{memory_, reinterpret_cast<long>(address)}; };
    switch (request_.number) {
        case SYS_bind: {
            const std::optional<Address> address = address_in(b, socklen_t{c});
            return address ? socket.bind(thread_, *address) : -EAFNOSUPPORT;
        }
        case SYS_listen:
            return socket.kind() == SOCK_STREAM ? static_cast<StreamSocket&>(socket).listen(thread_) : -EOPNOTSUPP;
        case SYS_accept: return accept(socket, b, c, 0);
        case SYS_accept4: return accept(socket, b, c, d);
        case SYS_connect: return connect(socket, b, socklen_t{c});
        case SYS_shutdown:
            thread_.yield();
            return unsigned{b} <= SHUT_RDWR ? socket.shut_down(int{b} != SHUT_WR, int{b} != SHUT_RD) : -EINVAL;
        case SYS_getsockname: return give_address(socket, socket.local, b, c);
        case SYS_getpeername: return socket.has_peer() ? give_address(socket, socket.peer, b, c) : -ENOTCONN;
        case SYS_getsockopt: return getsockopt(socket, b, c, d, e.one<socklen_t>());
        case SYS_setsockopt: return set_option(socket, b, c, d.bytes(socklen_t{e}));
        case SYS_sendto: return send(buffer, d, e, socklen_t{f});
        case SYS_recvfrom: {
            int flags = d;
            return receive(socket, buffer, flags, e, f);
        }
        case SYS_sendmsg: {
            const auto& message = b.one<const msghdr>();
            if (message.msg_controllen != 0 && socket.family == AF_UNIX) {
                process_.refuse(thread_, "sendmsg to pass descriptors");
            }
            return send(within(message.msg_iov).many<const iovec>(message.msg_iovlen), c, within(message.msg_name),
                        message.msg_namelen);
        }
        default: {
            auto& message = b.one<msghdr>();
            message.msg_controllen = 0;
            message.msg_flags = c;
            return receive(socket, within(message.msg_iov).many<const iovec>(message.msg_iovlen), message.msg_flags,
                           within(message.msg_name), &message.msg_namelen);
        }
    }
}

// It is a machine without IPv6, and with no other program to reach over a local socket.
long Calls::socket(int family, int type) {
    const int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (family != AF_INET || (kind != SOCK_STREAM && kind != SOCK_DGRAM)) {
        if (family != AF_INET6 && family != AF_UNIX && family != AF_NETLINK) {
            process_.missed("a socket of the family " + std::to_string(family) + " and the type " +
                            std::to_string(kind));
        }
        return -EAFNOSUPPORT;
    }
    return kind == SOCK_STREAM ? process_.add_file(std::make_shared<StreamSocket>(process_, family, type), type)
                               : process_.add_file(std::make_shared<DatagramSocket>(process_, family, type), type);
}

long Calls::socketpair(int family, int type, std::span<int> ends) {
    if (family != AF_UNIX) {
        return -EOPNOTSUPP;
    }
    if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM) {
        auto [one, other] = local_channel(process_.machine, socket_buffer);
        return add_pair({std::make_shared<StreamSocket>(process_, family, type, std::move(one)),
                         std::make_shared<StreamSocket>(process_, family, type, std::move(other))},
                        ends, type);
    }
    const auto one = std::make_shared<DatagramSocket>(process_, family, type);
    const auto other = std::make_shared<DatagramSocket>(process_, family, type);
    DatagramSocket::join(one, other, type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC));
    return add_pair({one, other}, ends, type);
}

long Calls::connect(Socket& socket, Argument address, std::size_t size) {
    const std::optional<Address> wanted = address_in(address, size);
    if (!wanted) {
        return -EAFNOSUPPORT;
    }
    const bool was_connecting = socket.kind() == SOCK_STREAM && socket.events() == 0;
    const long outcome =
        until_done(socket, socket.blocks(), socket.write_limit, [&] { return socket.connect(thread_, *wanted); });
    return outcome != -EAGAIN ? outcome : was_connecting ? -EALREADY : -EINPROGRESS;
}

long Calls::accept(Socket& socket, Argument address, socklen_t* size, int flags) {
    if (socket.kind() != SOCK_STREAM) {
        return -EOPNOTSUPP;
    }
    auto& server = static_cast<StreamSocket&>(socket);
    return until_done(server, server.blocks(), server.read_limit, [&]() -> long {
        const std::shared_ptr<StreamSocket> client = server.listens() ? server.accept(thread_, flags) : nullptr;
        if (!client) {
            return server.listens() ? -EAGAIN : -EINVAL;
        }
        give_address(*client, client->peer, address, size);
        return process_.add_file(client, flags);
    });
}

// It leaves in `flags` those that `recvmsg` gives back.
long Calls::receive(Socket& socket, std::span<const iovec> parts, int& flags, Argument address, socklen_t* size) {
    if ((flags & (MSG_OOB | MSG_ERRQUEUE)) != 0) {
        return -EAGAIN;
    }
    Envelope envelope{flags};
    const long count = read(argument(0), parts, envelope);
    if (count >= 0 && envelope.address) {
        give_address(socket, *envelope.address, address, size);
    } else if (count >= 0 && size != nullptr) {
        *size = 0;
    }
    const bool is_cut = count >= 0 && std::cmp_greater(envelope.whole_size, count);
    flags = is_cut ? MSG_TRUNC : 0;
    return is_cut && (envelope.flags & MSG_TRUNC) != 0 ? static_cast<long>(envelope.whole_size) : count;
}

long Calls::send(std::span<const iovec> parts, int flags, Argument address, std::size_t size) {
    if ((flags & MSG_OOB) != 0) {
        process_.refuse(thread_, "send with MSG_OOB");
    }
    return write(argument(0), parts, {flags, address.value != 0 ? address_in(address, size) : std::nullopt});
}

long Calls::getsockopt(Socket& socket, int level, int option, Argument value, socklen_t& size) {
    const bool is_stream = socket.kind() == SOCK_STREAM;
    int number = 0;
    switch (level == SOL_SOCKET ? option : 0) {
        case SO_ERROR: number = socket.take_error(); break;
        case SO_TYPE: number = socket.kind(); break;
        case SO_DOMAIN: number = socket.family; break;
        case SO_PROTOCOL: number = socket.family == AF_UNIX ? 0 : is_stream ? IPPROTO_TCP : IPPROTO_UDP; break;
        case SO_ACCEPTCONN: number = is_stream && static_cast<StreamSocket&>(socket).listens() ? 1 : 0; break;
        case SO_RCVBUF:
        case SO_SNDBUF: number = socket_buffer; break;
        default:
            if (level == IPPROTO_TCP && option == TCP_INFO) {
                return -ENOPROTOOPT;
            }
            if (const auto set = socket.options.find({level, option}); set != socket.options.end()) {
                return give_value(std::string_view{set->second}.substr(0, size), value, size);
            }
            return give_value(std::string(std::min<std::size_t>(size, sizeof(timeval)), '\0'), value, size);
    }
    return give_value(bytes_in(number), value, size);
}

}  // namespace sluice::posix
