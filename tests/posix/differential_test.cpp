// Each case is plain POSIX code. It runs on the real kernel and as a guest, and the two must note the same results and
// the same errno. Its peer is that of tests/wires/.
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <termios.h>

#include <condition_variable>
#include <cstring>
#include <fstream>
#include <future>
#include <latch>
#include <shared_mutex>

#include <sluice/posix.hpp>

#include "wires/real_world.hpp"

namespace sluice::testing::differential {

struct Probe {
    void note(const std::string& what, long result) {
        notes.push_back(what + " = " + std::to_string(result) +
                        (result < 0 ? std::string{" "} + strerrorname_np(errno) : ""));
    }

    // Up to the first line's end, however the reads split it.
    void note_line(int descriptor) {
        std::string line;
        for (char byte = 0; !line.ends_with('\n') && read(descriptor, &byte, 1) == 1;) {
            line += byte;
        }
        notes.push_back(line);
    }

    void note_events(int descriptor, short wanted, int limit) {
        pollfd watched{descriptor, wanted, 0};
        note("poll", poll(&watched, 1, limit));
        note("its events", watched.revents);
    }

    [[nodiscard]] int open_raw(cc_t least, cc_t tenths) const {
        const int terminal = open(path.c_str(), O_RDWR | O_NOCTTY);
        termios line{};
        tcgetattr(terminal, &line);
        cfmakeraw(&line);
        cfsetspeed(&line, B115200);
        line.c_cc[VMIN] = least;
        line.c_cc[VTIME] = tenths;
        tcsetattr(terminal, TCSANOW, &line);
        return terminal;
    }

    int connect_to_peer(int type) {
        const int made = socket(AF_INET, type, 0);
        const sockaddr_in address = address_of("127.0.0.1", type == SOCK_DGRAM ? udp_port : tcp_port);
        note("connect", connect(made, reinterpret_cast<const sockaddr*>(&address), sizeof address));
        return made;
    }

    std::string folder;
    std::string path = folder + "/peer";
    int tcp_port = 0;
    int udp_port = 0;
    Texts notes{};
};

#define NOTE(call) probe.note(#call, call)

void agree(void (*code)(Probe&)) {
    const Folder folder;
    Probe real{folder.path};
    {
        Pty pty{real.path};
        RealPeer peer;
        Listener listener;
        listener.listen();
        real.tcp_port = listener.port();
        Descriptor datagrams{socket(AF_INET, SOCK_DGRAM, 0)};
        sockaddr_in address = address_of("127.0.0.1", 0);
        socklen_t size = sizeof address;
        or_throw(bind(datagrams.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
        getsockname(datagrams.get(), reinterpret_cast<sockaddr*>(&address), &size);
        real.udp_port = ntohs(address.sin_port);
        peer.add(RealPeer::Kind::Stream, std::move(pty.master));
        peer.add(RealPeer::Kind::Listener, std::move(listener.socket));
        peer.add(RealPeer::Kind::Datagrams, std::move(datagrams));
        code(real);
    }
    REQUIRE(!real.notes.empty());
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Probe simulated{.folder = folder.path, .tcp_port = 1, .udp_port = 2};
        Rig rig{{.seed = seed}};
        for (const char* const name : {"serial", "tcp", "udp"}) {
            rig.sim.device<PeerModel>(name);
        }
        rig.sim.inject({.kind = FaultKind::Disconnect, .when = {.match = "RESET"}, .optional = true});
        Guest& program = guest(rig.sim, "program");
        program.attach(simulated.path, rig.sim.serial_link("serial", {.baud = 115'200}));
        program.attach("127.0.0.1:1", rig.sim.tcp_link("tcp"));
        program.attach("127.0.0.1:2", rig.sim.udp_link("udp"));
        CHECK_NOTHROW(program.run([&] { code(simulated); }));
        INFO(rig.sim.finish().message);
        REQUIRE(simulated.notes == real.notes);
    }
}

constexpr int long_enough = 30'000;

TEST_CASE("pipes, socket pairs and event counters") {
    agree([](Probe& probe) {
        std::array<int, 2> ends{};
        std::string bytes(100'000, 'x');
        NOTE(pipe2(ends.data(), O_NONBLOCK));
        NOTE(read(ends[0], bytes.data(), 1));
        NOTE(write(ends[0], bytes.data(), 1));
        NOTE(write(ends[1], bytes.data(), bytes.size()));
        probe.note_events(ends[1], POLLOUT, 0);
        NOTE(lseek(ends[0], 0, SEEK_SET));
        const int copy = dup(ends[1]);
        NOTE(close(ends[1]));
        NOTE(read(ends[0], bytes.data(), bytes.size()));
        probe.note_events(ends[0], POLLIN, 1);
        NOTE(close(copy));
        NOTE(close(copy));
        probe.note_events(ends[0], POLLIN, 1);
        NOTE(read(ends[0], bytes.data(), 1));
        close(ends[0]);

        NOTE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
        NOTE(dprintf(ends[0], "%d\n", 42));
        probe.note_line(ends[1]);
        close(ends[0]);
        NOTE(send(ends[1], "x", 1, MSG_NOSIGNAL));
        close(ends[1]);

        const int counter = eventfd(2, EFD_NONBLOCK);
        eventfd_t count = 0;
        NOTE(eventfd_write(counter, 3) + eventfd_read(counter, &count));
        probe.note("count", static_cast<long>(count));
        NOTE(eventfd_read(counter, &count));
        close(counter);
    });
}

TEST_CASE("a terminal: VMIN, VTIME, select, flushing, canonical lines and stdio") {
    agree([](Probe& probe) {
        std::array<char, 64> bytes{};
        int terminal = probe.open_raw(0, 1);
        NOTE(isatty(terminal));
        NOTE(read(terminal, bytes.data(), bytes.size()));
        close(terminal);

        terminal = probe.open_raw(8, 0);
        NOTE(write(terminal, "TWO\n", 4));
        NOTE(tcdrain(terminal));
        NOTE(read(terminal, bytes.data(), bytes.size()));
        NOTE(write(terminal, "1234567\n", 8));
        fd_set reading{};
        FD_SET(terminal, &reading);
        NOTE(select(terminal + 1, &reading, nullptr, nullptr, nullptr));
        int queued = 0;
        NOTE(ioctl(terminal, FIONREAD, &queued) + queued);
        NOTE(tcflush(terminal, TCIFLUSH));
        NOTE(fcntl(terminal, F_SETFL, O_NONBLOCK));
        NOTE(read(terminal, bytes.data(), bytes.size()));
        NOTE(fcntl(terminal, F_SETFL, 0));

        termios line{};
        NOTE(tcgetattr(terminal, &line) + cfgetospeed(&line));
        line.c_lflag |= ICANON;
        NOTE(tcsetattr(terminal, TCSADRAIN, &line));
        FILE* const stream = fdopen(terminal, "r+");
        NOTE(std::fputs("TWO\n", stream) + std::fflush(stream));
        NOTE(read(terminal, bytes.data(), bytes.size()));
        probe.notes.emplace_back(std::fgets(bytes.data(), bytes.size(), stream));
        NOTE(std::fclose(stream));
    });
}

TEST_CASE("TCP and UDP clients") {
    agree([](Probe& probe) {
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
    });
}

TEST_CASE("epoll, by level and by edge, and timerfd") {
    agree([](Probe& probe) {
        const int set = epoll_create1(0);
        std::array<int, 2> ends{};
        NOTE(pipe2(ends.data(), O_NONBLOCK));
        epoll_event event{};
        const auto watch = [&](int operation, int descriptor, unsigned events) {
            event = {events, {}};
            return epoll_ctl(set, operation, descriptor, &event);
        };
        char byte = 0;
        NOTE(watch(EPOLL_CTL_MOD, ends[0], EPOLLIN));
        NOTE(watch(EPOLL_CTL_ADD, ends[0], EPOLLIN));
        NOTE(watch(EPOLL_CTL_ADD, ends[0], EPOLLIN));
        NOTE(epoll_wait(set, &event, 1, 1));
        for (const unsigned mode : {0U, unsigned{EPOLLET}, unsigned{EPOLLONESHOT}}) {
            NOTE(watch(EPOLL_CTL_MOD, ends[0], EPOLLIN | mode));
            for (int times = 0; times < 2; ++times) {
                NOTE(write(ends[1], "x", 1));
                NOTE(epoll_wait(set, &event, 1, 0));
                NOTE(epoll_wait(set, &event, 1, 0));
                NOTE(read(ends[0], &byte, 1));
            }
        }
        close(ends[0]);
        close(ends[1]);

        const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
        std::uint64_t count = 0;
        NOTE(read(timer, &count, sizeof count));
        const itimerspec soon{.it_interval = {}, .it_value = {0, 2'000'000}};
        NOTE(watch(EPOLL_CTL_ADD, timer, EPOLLIN) + timerfd_settime(timer, 0, &soon, nullptr));
        NOTE(epoll_wait(set, &event, 1, -1));
        NOTE(read(timer, &count, sizeof count) + static_cast<long>(count));
        NOTE(read(timer, &count, sizeof count));
        close(timer);
        close(set);
    });
}

volatile std::sig_atomic_t signals_seen = 0;

TEST_CASE("signals: handlers, masks, alarm, EINTR and SIGPIPE") {
    agree([](Probe& probe) {
        signals_seen = 0;
        struct sigaction counting{};
        struct sigaction old_alarm{};
        struct sigaction old_pipe{};
        counting.sa_handler = [](int) { signals_seen = signals_seen + 1; };
        sigaction(SIGALRM, &counting, &old_alarm);
        sigaction(SIGPIPE, &counting, &old_pipe);
        std::array<int, 2> ends{};
        NOTE(pipe(ends.data()));
        NOTE(alarm(9));
        NOTE(alarm(1) > 0);
        char byte = 0;
        NOTE(read(ends[0], &byte, 1));
        close(ends[0]);
        sigset_t mask;
        sigemptyset(&mask);
        sigaddset(&mask, SIGPIPE);
        NOTE(pthread_sigmask(SIG_BLOCK, &mask, nullptr));
        NOTE(write(ends[1], "x", 1));
        NOTE(signals_seen);
        NOTE(pthread_sigmask(SIG_UNBLOCK, &mask, nullptr));
        NOTE(raise(SIGALRM));
        NOTE(signals_seen);
        close(ends[1]);
        sigaction(SIGALRM, &old_alarm, nullptr);
        sigaction(SIGPIPE, &old_pipe, nullptr);
    });
}

TEST_CASE("ordinary files") {
    agree([](Probe& probe) {
        const std::string log = probe.folder + "/log";
        NOTE(open(log.c_str(), O_RDONLY));
        NOTE(open((probe.folder + "/no/log").c_str(), O_WRONLY | O_CREAT, 0600));
        const int made = open(log.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
        NOTE(write(made, "one\n", 4) + close(made));
        NOTE(open(log.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600));
        std::ofstream{log, std::ios::app} << "two\n";
        NOTE(static_cast<long>(std::filesystem::file_size(log)));
        const int again = open(log.c_str(), O_RDONLY);
        NOTE(lseek(again, 4, SEEK_SET));
        probe.note_line(again);
        NOTE(close(again) + unlink(log.c_str()));
        NOTE(access(log.c_str(), F_OK));
    });
}

thread_local int own_number = 7;

TEST_CASE("threads: each kind of lock, thread-locals, futures and timed waits") {
    agree([](Probe& probe) {
        pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
        NOTE(pthread_mutex_unlock(&checked));
        NOTE(pthread_mutex_lock(&checked));
        NOTE(pthread_mutex_lock(&checked));
        NOTE(std::async(std::launch::async, [&] { return pthread_mutex_trylock(&checked); }).get());
        NOTE(pthread_mutex_unlock(&checked));

        std::recursive_timed_mutex recursive;
        {
            const std::scoped_lock once{recursive};
            const std::scoped_lock twice{recursive};
            NOTE(std::async(std::launch::async, [&] { return recursive.try_lock_for(1ms); }).get());
        }

        std::shared_mutex shared;
        std::once_flag once;
        std::latch ready{3};
        int total = 0;
        std::atomic<int> destroyed = 0;
        {
            std::array<std::jthread, 3> threads;
            std::ranges::generate(threads, [&] {
                return std::jthread{[&] {
                    static thread_local const std::shared_ptr<void> mark{nullptr, [&](void*) { ++destroyed; }};
                    ready.arrive_and_wait();
                    const std::scoped_lock writing{shared};
                    std::call_once(once, [&] { total += 100; });
                    const int before = total;
                    std::this_thread::sleep_for(1ms);
                    total = before + own_number++;
                }};
            });
        }
        NOTE(total);
        NOTE(destroyed.load());

        std::mutex mutex;
        std::condition_variable never;
        std::unique_lock lock{mutex};
        const auto began = std::chrono::steady_clock::now();
        NOTE(never.wait_for(lock, 5ms, [] { return false; }));
        NOTE(std::chrono::steady_clock::now() - began >= 5ms);
        sem_t empty;
        sem_init(&empty, 0, 0);
        timespec now{};
        clock_gettime(CLOCK_REALTIME, &now);
        NOTE(sem_timedwait(&empty, &now));
    });
}

}  // namespace sluice::testing::differential
