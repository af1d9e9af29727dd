// More of the subject program: jobs that wait on real descriptors, all of them made here.
#include <fcntl.h>
#include <modbus.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "subject.hpp"

// What `read` becomes under _FORTIFY_SOURCE.
extern "C" ssize_t fortified_read(int from, void* bytes, size_t size, size_t room) __asm__("__read_chk");

namespace subject::waits {

struct SocketPair {
    SocketPair() { ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()); }
    SocketPair(const SocketPair&) = delete;
    SocketPair& operator=(const SocketPair&) = delete;
    ~SocketPair() {
        ::close(ends[0]);
        ::close(ends[1]);
    }

    std::array<int, 2> ends{};
};

// A byte is waiting, so each call returns even where the guard lets it through.
void on_socket(Simulation& sim, long (*call)(int socket, char& byte)) {
    const auto& ends = sim.make<SocketPair>().ends;
    ::send(ends[1], "x", 1, 0);
    in_job(sim, [socket = ends[0], call](Scope& scope) {
        char byte = 0;
        sluice::always(scope, call(socket, byte) == 1, "the call is passed on");
    });
}

long poll_for(int descriptor, int milliseconds) {
    pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
    return ::poll(&watched, 1, milliseconds);
}

long select_for(int descriptor, long microseconds) {
    fd_set reading{};
    FD_SET(descriptor, &reading);
    timeval limit{.tv_sec = 0, .tv_usec = microseconds};
    return ::select(descriptor + 1, &reading, nullptr, nullptr, &limit);
}

SLUICE_SCENARIO("blocks/poll", sim) {
    on_socket(sim, [](int socket, char&) { return poll_for(socket, 10); });
}

SLUICE_SCENARIO("blocks/select", sim) {
    on_socket(sim, [](int socket, char&) { return select_for(socket, 10); });
}

SLUICE_SCENARIO("blocks/epoll_wait", sim) {
    on_socket(sim, [](int socket, char&) -> long {
        const int set = ::epoll_create1(0);
        epoll_event event{.events = EPOLLIN, .data = {}};
        ::epoll_ctl(set, EPOLL_CTL_ADD, socket, &event);
        const int ready = ::epoll_wait(set, &event, 1, -1);
        ::close(set);
        return ready;
    });
}

SLUICE_SCENARIO("blocks/read", sim) {
    on_socket(sim, [](int socket, char& byte) { return ::read(socket, &byte, 1); });
}

SLUICE_SCENARIO("blocks/fortified/read", sim) {
    on_socket(sim, [](int socket, char& byte) { return fortified_read(socket, &byte, 1, 1); });
}

SLUICE_SCENARIO("blocks/readv", sim) {
    on_socket(sim, [](int socket, char& byte) {
        const iovec part{&byte, 1};
        return ::readv(socket, &part, 1);
    });
}

SLUICE_SCENARIO("blocks/recv", sim) {
    on_socket(sim, [](int socket, char& byte) { return ::recv(socket, &byte, 1, 0); });
}

SLUICE_SCENARIO("blocks/terminal/write", sim) {
    in_job(sim, [](Scope& scope) {
        const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
        sluice::always(scope, ::write(terminal, "x", 1) == 1, "the call is passed on");
        ::close(terminal);
    });
}
// The socket has no peer, so nothing is sent even where the guard lets the call through.
SLUICE_SCENARIO("blocks/network/send", sim) {
    in_job(sim, [](Scope& scope) {
        const int socket = ::socket(AF_INET, SOCK_DGRAM, 0);
        sluice::always(scope, ::send(socket, "x", 1, 0) < 0 && errno == EDESTADDRREQ, "the call is passed on");
        ::close(socket);
    });
}

SLUICE_SCENARIO("never-blocks/socket", sim) {
    on_socket(sim, [](int socket, char& byte) {
        const long ready =
            poll_for(socket, 0) * select_for(socket, 0) * ::recv(socket, &byte, 1, MSG_DONTWAIT | MSG_PEEK);
        ::fcntl(socket, F_SETFL, O_NONBLOCK);
        return ready * ::read(socket, &byte, 1);
    });
}

SLUICE_SCENARIO("never-blocks/files", sim) {
    in_job(sim, [](Scope& scope) {
        for (const char* const path : {"/proc/self/exe", "/dev/zero"}) {
            const int file = ::open(path, O_RDONLY);
            char byte = 0;
            const bool fine = poll_for(file, 10) == 1 && select_for(file, 10) == 1 && ::read(file, &byte, 1) == 1;
            sluice::always(scope, fine && std::ifstream{path}.get() == byte, "the file is read");
            ::close(file);
        }
    });
}

// Nobody answers, and the job takes that for a device that is switched off.
SLUICE_SCENARIO("vendor/libmodbus", sim) {
    const int socket = sim.make<SocketPair>().ends[0];
    auto& boundary = sim.make<sluice::Boundary>("plc", sluice::OnCancel::StopBeforeDispatch);
    in_job(sim, [socket, &boundary](Scope& scope) {
        static_cast<void>(boundary.call(scope, "read registers", [socket] {
            modbus_t* const context = modbus_new_tcp("127.0.0.1", MODBUS_TCP_DEFAULT_PORT);
            modbus_set_socket(context, socket);  // so it connects to nothing
            modbus_set_response_timeout(context, 0, 1000);
            std::uint16_t value = 0;
            const int count = modbus_read_registers(context, 0, 1, &value);
            modbus_free(context);
            return count;
        }));
    });
}

}  // namespace subject::waits
