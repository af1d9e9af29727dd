// What becomes of the bytes that are on their way when a real port closes.
#include <linux/filter.h>

#include "real_ports.hpp"

namespace sluice::testing::closing_tests {

struct Reports {
    Builder<> reporting() {
        return application().on_unsafe(
            [this](const Unsafe& unsafe) { reports += std::string{unsafe.job} + ": " + std::string{unsafe.reason}; });
    }

    std::string reports;
};

template <class Way>
struct Written : Reports, Connected<Way> {
    Written() : Connected<Way>(reporting()) { serial_driver.flushed = 0; }

    void write(const std::string& bytes) { REQUIRE(this->runtime.settle(this->writes(bytes)).has_value()); }
};

TEST_CASE_FIXTURE(Written<OverSerial>,
                  "a stop waits until a serial port has drained, even one that was closed before") {
    write("OFF");
    serial_driver.queued = 1000;
    serial_driver.sent_per_look = 50;
    SUBCASE("open") {}
    SUBCASE("closed") { port.disconnect(); }
    runtime.stop();
    CHECK(serial_driver.queued == 0);
    CHECK(serial_driver.flushed == 0);
    CHECK(reports.empty());
}

TEST_CASE_FIXTURE(Written<OverSerial>, "a stop gives up on a serial port that is held off, and says so") {
    serial_driver.queued = 4;
    serial_driver.sent_per_look = 0;
    runtime.stop();
    CHECK(serial_driver.flushed == 4);
    CHECK(reports == "stage: 4 bytes that were written had not reached " + path + ", and are dropped");
}

TEST_CASE_FIXTURE(Written<OverSerial>,
                  "a new connection flushes what the old one had queued, whichever port makes it") {
    serial_driver.queued = 100'000;  // so that no bound passes first
    serial_driver.sent_per_look = 0;
    SerialPort successor{"stage", path};
    port.disconnect();
    SUBCASE("the same") { reconnect(); }
    SUBCASE("another") { CHECK(connect(*this, successor).has_value()); }
    CHECK(serial_driver.flushed == 100'000);
    runtime.stop();
    CHECK(reports.empty());
}

// As a pulled cable does, it drops all that comes for the socket.
void cut_cable(int socket) {
    sock_filter drop{.code = BPF_RET | BPF_K, .jt = 0, .jf = 0, .k = 0};
    const sock_fprog program{.len = 1, .filter = &drop};
    or_throw(setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program), "SO_ATTACH_FILTER");
}

void mend_cable(int socket) {
    const int unused = 0;
    or_throw(setsockopt(socket, SOL_SOCKET, SO_DETACH_FILTER, &unused, sizeof unused), "SO_DETACH_FILTER");
}

// A host that has aborted its connection answers the first byte with a reset.
std::string heard_until_reset(int socket) {
    send(socket, "?", 1, MSG_NOSIGNAL);
    REQUIRE(readable(socket, patience));
    return take_from(socket);
}

// Whether the system still has a socket from that port of this host, such as one that goes on retransmitting.
bool host_end_exists(int far_end) {
    sockaddr_in host{};
    socklen_t size = sizeof host;
    or_throw(getpeername(far_end, reinterpret_cast<sockaddr*>(&host), &size), "getpeername");
    const Descriptor probe{or_throw(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    return bind(probe.get(), reinterpret_cast<const sockaddr*>(&host), size) != 0;
}

TEST_CASE_FIXTURE(Written<OverTcp>, "a request on a connection that was given up can never arrive later") {
    cut_cable(peer());
    const auto times_out = [&] {
        CHECK_FALSE(
            run([&](Scope& scope) { return port.exchange(scope, "MOVE\n", Framing::delimited(), 1ms); }).has_value());
    };
    SUBCASE("it timed out, and the port was closed") {
        times_out();
        CHECK(host_end_exists(peer()));
        port.disconnect();
    }
    SUBCASE("it timed out, and the runtime stopped") {
        times_out();
        runtime.stop();
    }
    SUBCASE("the port was connected again") {
        write("MOVE\n");
        CHECK(run([&](Scope& scope) { return port.reconnect(scope); }).has_value());
    }
    SUBCASE("the port was closed, and the bytes became late") {
        write("MOVE\n");
        port.disconnect();
        CHECK(run_until(runtime, [&] { return events.count(EventKind::Note) > 0; }));
    }
    CHECK_FALSE(host_end_exists(peer()));
    mend_cable(peer());
    CHECK(heard_until_reset(peer()).empty());
    CHECK(reports.empty());
}

TEST_CASE_FIXTURE(Written<OverTcp>, "a stop sees a last write through a short outage") {
    cut_cable(peer());
    write("OFF\n");
    CHECK_FALSE(runtime.stop({.limit = 5ms}).has_value());
    mend_cable(peer());
    runtime.stop();
    CHECK(take_from(peer()) == "OFF\n");
    CHECK(reports.empty());
}

TEST_CASE_FIXTURE(Written<OverTcp>, "a stop whose last write is never acknowledged is not clean") {
    cut_cable(peer());
    write("OFF\n");
    runtime.stop();
    CHECK(reports.starts_with("stage: 4 bytes that were written had not reached 127.0.0.1:"));
    CHECK_FALSE(host_end_exists(peer()));
}

}  // namespace sluice::testing::closing_tests
