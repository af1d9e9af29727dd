// Clients and servers.
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <thread>

#include "probe.hpp"

namespace plain {

PLAIN_CASE("TCP and UDP clients", true) {
    char byte = 0;
    int stream = probe.connect_to_peer(SOCK_STREAM);
    NOTE(recv(stream, &byte, 1, MSG_DONTWAIT));
    const timeval brief{0, 10'000};
    NOTE(setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
    NOTE(read(stream, &byte, 1));
    NOTE(write(stream, "BYE\n", 4));
    probe.note_events(stream, POLLIN, long_enough);
    probe.note_line(stream);
    probe.note_events(stream, POLLIN, long_enough);
    NOTE(read(stream, &byte, 1));
    close(stream);

    stream = probe.connect_to_peer(SOCK_STREAM | SOCK_NONBLOCK);
    probe.note_events(stream, POLLOUT, long_enough);
    int error = -1;
    socklen_t size = sizeof error;
    NOTE(getsockopt(stream, SOL_SOCKET, SO_ERROR, &error, &size) + error);
    NOTE(write(stream, "RESET\n", 6));
    probe.note_events(stream, POLLIN, long_enough);
    NOTE(read(stream, &byte, 1));
    NOTE(send(stream, "x", 1, MSG_NOSIGNAL));
    close(stream);

    const int datagrams = probe.connect_to_peer(SOCK_DGRAM);
    std::array<char, 8> bytes{};
    NOTE(send(datagrams, "TWO", 3, 0));
    NOTE(recv(datagrams, bytes.data(), 2, 0));
    NOTE(recv(datagrams, bytes.data(), bytes.size(), 0));
    close(datagrams);
}

PLAIN_CASE("two UDP sockets ask one device at once, and each gets its own answers", true) {
    const std::array sockets{probe.connect_to_peer(SOCK_DGRAM), probe.connect_to_peer(SOCK_DGRAM)};
    for (int round = 0; round < 2; ++round) {
        NOTE(send(sockets[0], "one", 3, 0));
        NOTE(send(sockets[1], "another", 7, 0));
        for (const int own : sockets) {
            std::array<char, 8> bytes{};
            probe.note_events(own, POLLIN, long_enough);
            NOTE(recv(own, bytes.data(), bytes.size(), MSG_DONTWAIT));
        }
    }
    std::ranges::for_each(sockets, close);
}

// Bound to a free port on loopback.
int bound(int type, sockaddr_in& address) {
    const int made = socket(AF_INET, type, 0);
    address = loopback(0);
    socklen_t size = sizeof address;
    return bind(made, plain_address(address), size) + getsockname(made, plain_address(address), &size) == 0 ? made : -1;
}

PLAIN_CASE("a TCP server: listening, peeking, half a shutdown, a close and a reset", false) {
    sockaddr_in address{};
    const int server = bound(SOCK_STREAM | SOCK_NONBLOCK, address);
    const auto dial = [&] {
        const int made = socket(AF_INET, SOCK_STREAM, 0);
        NOTE(connect(made, plain_address(address), sizeof address));
        return made;
    };
    std::array<char, 8> bytes{};
    NOTE(accept(server, nullptr, nullptr));
    close(dial());
    NOTE(listen(server, 4));
    NOTE(accept(server, nullptr, nullptr));
    const int rival = socket(AF_INET, SOCK_STREAM, 0);
    NOTE(bind(rival, plain_address(address), sizeof address));
    NOTE(recv(rival, bytes.data(), 1, 0));
    close(rival);

    int client = dial();
    NOTE(connect(client, plain_address(address), sizeof address));
    probe.note_events(server, POLLIN, long_enough);
    sockaddr_in theirs{};
    sockaddr_in own{};
    socklen_t size = sizeof own;
    int accepted = accept(server, plain_address(theirs), &size);
    NOTE(getsockname(client, plain_address(own), &size) + (own.sin_port == theirs.sin_port));
    int set = 1;
    NOTE(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &set, sizeof set));
    size = sizeof set;
    set = 0;
    NOTE(getsockopt(client, IPPROTO_TCP, TCP_NODELAY, &set, &size) + set);
    NOTE(send(client, "ping\n", 5, 0) + shutdown(client, SHUT_WR));
    NOTE(send(client, "x", 1, MSG_NOSIGNAL));
    NOTE(recv(accepted, bytes.data(), 2, MSG_PEEK));
    NOTE(recv(accepted, bytes.data(), bytes.size(), MSG_WAITALL));
    probe.note_events(accepted, POLLIN | POLLRDHUP, long_enough);
    NOTE(send(accepted, "pong\n", 5, 0));
    probe.note_line(client);
    close(accepted);
    NOTE(recv(client, bytes.data(), 1, 0));
    probe.note_events(client, POLLIN, long_enough);
    close(client);

    client = dial();
    probe.note_events(server, POLLIN, long_enough);
    accepted = accept(server, nullptr, nullptr);
    NOTE(send(client, "unread", 6, 0));
    probe.note_events(accepted, POLLIN, long_enough);
    close(accepted);
    NOTE(recv(client, bytes.data(), 1, 0));
    NOTE(send(client, "x", 1, MSG_NOSIGNAL));
    close(client);

    client = dial();
    probe.note_events(server, POLLIN, long_enough);
    close(accept(server, nullptr, nullptr));
    NOTE(recv(client, bytes.data(), 1, 0));
    NOTE(send(client, "x", 1, MSG_NOSIGNAL));
    probe.note_events(client, 0, long_enough);
    NOTE(send(client, "x", 1, MSG_NOSIGNAL));
    close(client);
    close(server);
}

PLAIN_CASE("a shutdown wakes a thread that reads, and one that accepts", false) {
    sockaddr_in address{};
    const int server = bound(SOCK_STREAM, address);
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    NOTE(listen(server, 1) + connect(client, plain_address(address), sizeof address));
    const int accepted = accept(server, nullptr, nullptr);
    std::jthread waiter{[&] {
        char byte = 0;
        NOTE(recv(client, &byte, 1, 0));
        NOTE(accept(server, nullptr, nullptr));
    }};
    for (const int socket : {client, server}) {
        std::this_thread::sleep_for(5ms);
        shutdown(socket, SHUT_RDWR);
    }
    waiter.join();
    for (const int socket : {client, server, accepted}) {
        close(socket);
    }
}

PLAIN_CASE("a UDP server, a pair of datagram sockets, and the name localhost", false) {
    sockaddr_in address{};
    const int server = bound(SOCK_DGRAM, address);
    const int client = socket(AF_INET, SOCK_DGRAM, 0);
    std::array<char, 8> bytes{};
    NOTE(send(client, "x", 1, 0));
    NOTE(sendto(client, "hello", 5, 0, plain_address(address), sizeof address));
    sockaddr_in from{};
    socklen_t size = sizeof from;
    NOTE(recv(server, bytes.data(), 1, MSG_PEEK | MSG_TRUNC));
    NOTE(recvfrom(server, bytes.data(), 2, 0, plain_address(from), &size));
    NOTE(recv(server, bytes.data(), 2, MSG_DONTWAIT));
    NOTE(sendto(server, "back", 4, 0, plain_address(from), size));
    iovec part{bytes.data(), 3};
    msghdr message{&from, sizeof from, &part, 1, nullptr, 0, 0};
    NOTE(recvmsg(client, &message, 0));
    NOTE(message.msg_flags + (from.sin_port == address.sin_port));
    NOTE(close(server) + connect(client, plain_address(address), sizeof address));
    NOTE(send(client, "x", 1, 0));
    NOTE(recv(client, bytes.data(), 1, 0));
    close(client);

    std::array<int, 2> ends{};
    NOTE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()));
    NOTE(write(ends[0], "ab", 2) + write(ends[0], "c", 1));
    NOTE(read(ends[1], bytes.data(), bytes.size()));
    close(ends[0]);
    close(ends[1]);
    const hostent* const host = gethostbyname("localhost");
    NOTE(host != nullptr ? host->h_addr_list[0][0] : -1);
}

PLAIN_CASE("a pair of packet sockets loses nothing, and ends", false) {
    std::array<int, 2> ends{};
    NOTE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()));
    std::thread writer{[&] {
        for (int count = 0; count < 600 && write(ends[0], "x", 1) == 1; ++count) {
        }
        close(ends[0]);
    }};
    std::this_thread::sleep_for(20ms);
    long count = 0;
    for (char byte = 0; read(ends[1], &byte, 1) == 1;) {
        ++count;
    }
    writer.join();
    NOTE(count + close(ends[1]));
}

PLAIN_CASE("a reader that takes a short count to mean that it has drained the socket gets a new edge", true) {
    const int client = probe.connect_to_peer(SOCK_STREAM);
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    NOTE(epoll_ctl(set, EPOLL_CTL_ADD, client, &event));
    for (int round = 0; round < 30; ++round) {
        NOTE(write(client, "a line\n", 7));
        std::array<char, 100> bytes{};
        long count = 0;
        while (count < 7 && epoll_wait(set, &event, 1, long_enough) == 1) {
            count += std::max(recv(client, bytes.data(), bytes.size(), MSG_DONTWAIT), 0L);
        }
        NOTE(count);
    }
    close(set);
    close(client);
}

PLAIN_CASE("each arrival is an edge, although earlier ones are still unread", true) {
    const auto note_edges = [&](int watched, const auto& cause) {
        const int set = epoll_create1(0);
        epoll_event event{EPOLLIN | EPOLLET, {}};
        NOTE(epoll_ctl(set, EPOLL_CTL_ADD, watched, &event));
        for (int round = 0; round < 3; ++round) {
            cause();
            NOTE(epoll_wait(set, &event, 1, long_enough));
        }
        close(set);
        close(watched);
    };
    std::array<int, 2> ends{};
    for (const int kind : {0, int{SOCK_STREAM}, int{SOCK_DGRAM}}) {
        NOTE(kind == 0 ? pipe(ends.data()) : socketpair(AF_UNIX, kind, 0, ends.data()));
        note_edges(ends[0], [&] { NOTE(write(ends[1], "x", 1)); });
        close(ends[1]);
    }
    for (const int peer :
         {probe.connect_to_peer(SOCK_STREAM), probe.connect_to_peer(SOCK_DGRAM), probe.open_raw(1, 0)}) {
        note_edges(peer, [&] { NOTE(write(peer, "a\n", 2)); });
    }
    sockaddr_in address{};
    const int server = bound(SOCK_STREAM, address);
    std::vector<int> clients;
    NOTE(listen(server, 8));
    note_edges(server, [&] {
        NOTE(connect(clients.emplace_back(socket(AF_INET, SOCK_STREAM, 0)), plain_address(address), sizeof address));
    });
    std::ranges::for_each(clients, close);
}

PLAIN_CASE("on loopback a connect is in progress, a limit is inherited, and a peek can wait for all", false) {
    sockaddr_in address{};
    const int server = bound(SOCK_STREAM, address);
    const timeval brief{0, 10'000};
    NOTE(listen(server, 1) + setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
    const int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    NOTE(connect(client, plain_address(address), sizeof address));
    probe.note_events(server, POLLIN, long_enough);
    const int accepted = accept(server, nullptr, nullptr);
    std::array<char, 6> bytes{};
    NOTE(recv(accepted, bytes.data(), 1, 0));

    NOTE(fcntl(client, F_SETFL, 0) + write(accepted, "abc", 3));
    std::thread later{[&] {
        std::this_thread::sleep_for(5ms);
        send(accepted, "def", 3, 0);
    }};
    NOTE(recv(client, bytes.data(), bytes.size(), MSG_PEEK | MSG_WAITALL));
    later.join();
    const std::string many(100'000, 'x');
    NOTE(write(client, many.data(), many.size()));
    std::ranges::for_each(std::array{client, accepted, server}, close);
}

}  // namespace plain
