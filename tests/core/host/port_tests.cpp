// Real ports, against ptys and sockets that the tests make.
#include <asm/termbits.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <atomic>
#include <fstream>

#include <sluice/host_ports.hpp>

#include "real_ports.hpp"

namespace sluice::testing::port_tests {

std::string every_byte_value(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t at = 0; at < size; ++at) {
        bytes[at] = static_cast<char>(at + (at / 257));
    }
    return bytes;
}

// Interrupts this thread's system calls all the time, with no restart.
class Pestering {
public:
    Pestering() {
        struct sigaction action{};
        action.sa_handler = [](int) {};
        sigaction(SIGURG, &action, &earlier_);
        thread_ = std::jthread{[target = pthread_self()](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::sleep_for(100us)) {
                pthread_kill(target, SIGURG);
            }
        }};
    }
    ~Pestering() {
        thread_ = {};
        sigaction(SIGURG, &earlier_, nullptr);
    }

private:
    struct sigaction earlier_{};
    std::jthread thread_;
};

}  // namespace sluice::testing::port_tests

TYPE_TO_STRING(sluice::testing::OverSerial);
TYPE_TO_STRING(sluice::testing::OverTcp);
#define ON_BOTH_PORTS(name) TEST_CASE_TEMPLATE(name, Way, OverSerial, OverTcp)

namespace sluice::testing::port_tests {

ON_BOTH_PORTS("a frame that trickles in is read whole, while other jobs never rest") {
    Connected<Way> link;
    auto spinner = link.runtime.submit(task(spin_for_ever));
    auto line = link.reads();
    link.runtime.advance({});
    spinner.cancel();
    for (const std::string_view piece : {"PO", "S 1"}) {
        const std::size_t before = link.events.count(EventKind::Arrived);
        give_to(link.peer(), piece);
        CHECK(run_until(link.runtime, [&] { return link.events.count(EventKind::Arrived) > before; }));
        CHECK(!line.done());
    }
    spinner = link.runtime.submit(task(spin_for_ever));
    give_to(link.peer(), "2\r\nnext");
    CHECK(link.runtime.settle(line) == "POS 12\r");
}

ON_BOTH_PORTS("short writes, short reads and signals lose nothing, and no byte is special") {
    const Pestering pestering;
    Connected<Way> link;
    const std::string sent = every_byte_value(std::same_as<Way, OverTcp> ? 6'000'000 : 200'000);
    auto written = link.writes(sent);
    auto echoed = link.reads(Framing::fixed(sent.size()).at_most(sent.size()));
    link.runtime.advance(1ms);
    CHECK(!written.done());

    std::string in_hand;
    CHECK(soon([&] {
        link.runtime.poll();
        in_hand += take_from(link.peer(), 100'003);
        in_hand.erase(0, give_to(link.peer(), in_hand));
        return echoed.done();
    }));
    CHECK(written.take().has_value());
    CHECK((echoed.take() == sent));
    CHECK(link.events.count(EventKind::Sent) > 1);
}

ON_BOTH_PORTS("a peer that goes away fails reads and writes, and the port connects again") {
    Connected<Way> link;
    auto line = link.reads();
    link.runtime.advance({});
    link.unplug();
    const DeviceError error = link.runtime.settle(line).error();
    CHECK(error.trouble == Trouble::DeviceLost);
    CHECK(error.message.starts_with("port 'stage': "));

    link.plug_in();
    link.reconnect();
    // All in one job, so that a write can be the first to find out.
    const auto flooded = link.run([&](Scope& scope) -> DeviceResult<> {
        link.unplug();
        for (;;) {
            SLUICE_TRY(link.port.write(scope, "anyone there?"));
        }
    });
    CHECK(flooded.error().trouble == Trouble::DeviceLost);

    link.plug_in();
    link.reconnect();
    give_to(link.peer(), "back\n");
    CHECK(link.runtime.settle(link.reads()) == "back");
}

ON_BOTH_PORTS("bytes that arrive make the runtime's descriptor readable") {
    Connected<Way> link;
    auto line = link.reads();
    CHECK(soon([&] { return link.runtime.poll() && !readable(link.runtime.descriptor()); }));
    give_to(link.peer(), "ping\n");
    CHECK(readable(link.runtime.descriptor(), patience));
    CHECK(soon([&] { return link.runtime.poll() && line.done(); }));
}

ON_BOTH_PORTS("connecting again and again, or giving up, leaks no descriptor") {
    const auto count = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); };
    const auto before = count();
    {
        Connected<Way> link;
        for (int round = 0; round < 6; ++round) {
            link.port.disconnect();
            if (connect(link, link.port, 1ns).has_value() || link.port.connected()) {
                link.port.disconnect();
            }
            REQUIRE(connect(link, link.port).has_value());
        }
    }
    CHECK(soon([&] { return count() <= before; }));
}

ON_BOTH_PORTS("running out of descriptors is an error that names the port") {
    Way way;
    Production host;
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    // UBSan needs descriptors to check a type that it has not yet seen, so each is used once beforehand.
    const std::string reason = std::system_category().message(EMFILE);
    REQUIRE(connect(host, way.port).has_value());
    way.port.disconnect();
    const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    const auto connected = connect(host, way.port);
    setrlimit(RLIMIT_NOFILE, &usual);
    CHECK(connected.error().message.starts_with("port 'stage': "));
    CHECK(connected.error().message.ends_with(reason));
    CHECK(connect(host, way.port).has_value());
}

ON_BOTH_PORTS("a real port refuses to connect in a simulation") {
    Way way;
    Rig rig;
    CHECK(mentions(rig.run([&](Scope& scope) { return way.port.connect(scope); }).error().message, "sim.link()"));
}

TEST_CASE("a serial device that is missing, forbidden, in use or none at all is an error that names it") {
    Connected<OverSerial> link;
    const std::string file = link.folder.path + "/file";
    SerialPort port{"laser", file};
    CHECK(why_not(port) == "port 'laser': " + file + ": No such file or directory");
    std::ofstream{file} << "text";
    CHECK(why_not(port) == "port 'laser': " + file + ": it is not a serial device");

    std::filesystem::permissions(file, std::filesystem::perms::none);
    SerialPort forbidden{"laser", file};
    std::jthread{[&] {
        setfsuid(65534);  // root may open anything; this holds for one thread and those that it starts
        CHECK(why_not(forbidden) == "port 'laser': " + file + ": Permission denied");
    }}.join();

    SerialPort second{"laser", link.path};
    CHECK(why_not(second) == "port 'laser': " + link.path + ": it is in use, and locked");
    link.port.disconnect();
    CHECK(why_not(second) == "it connected");
}

// A pty keeps all of these but the character size and PARENB.
TEST_CASE("a serial port's settings reach the terminal") {
    const auto line_with = [](const SerialSettings& settings) {
        const OverSerial way;
        SerialPort port{"stage", way.path, settings};
        Production host;
        REQUIRE(connect(host, port).has_value());
        termios2 line{};
        ioctl(way.peer(), TCGETS2, &line);
        return line;
    };
    const termios2 plain = line_with({});
    CHECK((plain.c_cflag & (CBAUD | CSTOPB | CRTSCTS | PARODD)) == B9600);
    CHECK((plain.c_iflag & (IXON | IXOFF | INPCK)) == 0);

    const termios2 odd =
        line_with({.baud = 250'000, .parity = Parity::Odd, .stop_bits = 2, .flow_control = FlowControl::RtsCts});
    CHECK(odd.c_ospeed == 250'000);
    CHECK((odd.c_cflag & (CSTOPB | CRTSCTS | PARODD)) == (CSTOPB | CRTSCTS | PARODD));
    CHECK((odd.c_iflag & INPCK) != 0);
    CHECK((line_with({.flow_control = FlowControl::XonXoff}).c_iflag & (IXON | IXOFF)) == (IXON | IXOFF));
}

TEST_CASE("a serial setting that the driver quietly changes fails the connect") {
    const OverSerial way;
    const auto outcome_with = [&](void (*quirk)(termios2&)) {
        SerialPort port{"stage",
                        way.path,
                        {.baud = 250'000, .parity = Parity::Odd, .stop_bits = 2, .flow_control = FlowControl::RtsCts}};
        serial_driver.quirk = quirk;
        const std::string outcome = why_not(port);
        serial_driver.quirk = nullptr;
        return outcome;
    };
    const std::string start = "port 'stage': " + way.path + ": ";
    const std::string lacks = start + "its driver does not support this setting of ";
    CHECK(outcome_with([](termios2& line) { line.c_ospeed = 245'000; }) == "it connected");
    CHECK(outcome_with([](termios2& line) { line.c_ospeed = 230'400; }) ==
          start + "it runs at 230400 baud when asked for 250000");
    CHECK(outcome_with([](termios2& line) { line.c_cflag &= ~PARODD; }) == lacks + "parity");
    CHECK(outcome_with([](termios2& line) { line.c_cflag &= ~CSTOPB; }) == lacks + "stop_bits");
    CHECK(outcome_with([](termios2& line) { line.c_cflag &= ~CRTSCTS; }) == lacks + "flow_control");
}

TEST_CASE("a PC's own UART does not connect at a rate that it would only round to") {
    const OverSerial way;
    const auto outcome_at = [&](std::uint32_t baud) {
        SerialPort port{"stage", way.path, {.baud = baud}};
        return why_not(port);
    };
    serial_driver.is_16550 = true;
    CHECK(outcome_at(76'800).ends_with("it runs at 57600 baud when asked for 76800"));
    CHECK(outcome_at(14'400) == "it connected");
    serial_driver.is_16550 = false;
    CHECK(outcome_at(76'800) == "it connected");
}

TEST_CASE("a refused connection is an error that names the port, and a later one can succeed") {
    const Listener listener;
    TcpPort port{"meter", "127.0.0.1", listener.port()};
    CHECK(why_not(port) == "port 'meter': 127.0.0.1:" + std::to_string(listener.port()) + ": Connection refused");
    listener.listen();
    CHECK(why_not(port) == "it connected");
}

TEST_CASE("a host that is not a plain address is resolved on a thread") {
    const Listener listener;
    listener.listen();
    TcpPort port{"meter", "127.1", listener.port()};  // only getaddrinfo knows this spelling of 127.0.0.1
    CHECK(why_not(port) == "it connected");
}

TEST_CASE("a connect that gets no answer holds up nothing, and ends at its limit or a cancel") {
    const Listener listener;
    listener.listen(0);
    TcpPort filler{"filler", "127.0.0.1", listener.port()};
    TcpPort port{"meter", "127.0.0.1", listener.port()};
    Production host;
    REQUIRE(connect(host, filler).has_value());
    REQUIRE(readable(listener.socket.get(), patience));

    CHECK(connect(host, port, 5ms).error().message == "port 'meter': no connection within 5 ms");
    auto connecting = host.runtime.submit(task([&](Scope& scope) { return port.connect(scope, 1h); }));
    CHECK(host.run(sleeps(5ms)).has_value());
    CHECK(!connecting.done());
    connecting.cancel();
    CHECK(host.runtime.settle(connecting).error() == Refusal::Cancelled);
}

TEST_CASE("a write to a peer that has closed raises no SIGPIPE") {
    // It acts after the runtime's last look and just before the write, so that the write is the first to find out.
    struct Closer final : EventSink {
        void record(const Event& event, const Caption& /*caption*/) override {
            if (event.kind == EventKind::Resumed && peer) {
                // A FIN and then a reset make the next send fail with EPIPE.
                const linger abrupt{.l_onoff = 1, .l_linger = 0};
                shutdown(peer.get(), SHUT_WR);
                setsockopt(peer.get(), SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
                peer = {};
                std::this_thread::sleep_for(10ms);
            }
        }
        Descriptor peer;
    } closer;
    const auto earlier = std::signal(SIGPIPE, SIG_DFL);
    Connected<OverTcp> link;
    closer.peer = std::move(link.accepted);
    link.runtime.observe(closer);
    CHECK(run_until(link.runtime, [&] { return !link.runtime.settle(link.writes("anyone there?")).has_value(); }));
    CHECK(!link.port.connected());
    (void)std::signal(SIGPIPE, earlier);
}

TEST_CASE("what a peer said before it closed can still be read") {
    Connected<OverTcp> link;
    give_to(link.peer(), "goodbye\n");
    link.unplug();
    CHECK(run_until(link.runtime, [&] { return !link.port.connected(); }));
    CHECK(link.runtime.settle(link.reads()) == "goodbye");
}

TEST_CASE("settings that no device could have are refused, with the port's name") {
    CHECK_THROWS_WITH_AS(SerialPort("stage", ""), "port 'stage' needs the path of a serial device", Misuse);
    CHECK_THROWS_AS(SerialPort("stage", "tty", {.baud = 0}), Misuse);
    CHECK_THROWS_AS(SerialPort("stage", "tty", {.data_bits = 9}), Misuse);
    CHECK_THROWS_AS(SerialPort("stage", "tty", {.stop_bits = 0}), Misuse);
    CHECK_THROWS_AS(TcpPort("meter", "", 502), Misuse);
    CHECK_THROWS_AS(TcpPort("meter", "127.0.0.1", 65536), Misuse);
    for (const char* const padded : {"127.000.000.010", "127.0.0.09", "0127.0.0.1"}) {
        CHECK_THROWS_WITH_AS(TcpPort("meter", padded, 502), doctest::Contains("a leading zero"), Misuse);
    }
    CHECK_NOTHROW(TcpPort("meter", "01.meter.invalid", 502));
    CHECK_THROWS_AS(TcpPort("meter", "127.0.0.1", 502, {.dead_after = 1s}), Misuse);
}

}  // namespace sluice::testing::port_tests
