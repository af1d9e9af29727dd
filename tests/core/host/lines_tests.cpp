// What a real serial port asks of its driver beyond bytes: control lines, RS-485 and exclusive use.
#include <linux/serial.h>
#include <sys/ioctl.h>

#include "real_ports.hpp"

namespace sluice::testing::lines_tests {

struct WithLines {
    WithLines() { serial_driver.has_lines = true; }
    WithLines(const WithLines&) = delete;
    WithLines& operator=(const WithLines&) = delete;
    ~WithLines() { serial_driver.has_lines = false; }
};

TEST_CASE("DTR and RTS are set one at a time, and a driver without them says so") {
    Connected<OverSerial> link;
    const auto set = [&](ControlLine line, bool asserted) {
        return link.run([&](Scope& scope) { return link.port.set_line(scope, line, asserted); });
    };
    CHECK(set(ControlLine::Dtr, true).error().message == "port 'stage': its driver has no such control line");
    const WithLines lines;
    CHECK((set(ControlLine::Dtr, true) && set(ControlLine::Rts, true) && set(ControlLine::Dtr, false)));
    CHECK(serial_driver.lines == TIOCM_RTS);
}

TEST_CASE("a break never outlasts its job or its connection") {
    Connected<OverSerial> link;
    auto breaking = link.runtime.submit(task([&](Scope& scope) { return link.port.send_break(scope, 1h); }));
    REQUIRE(run_until(link.runtime, [] { return serial_driver.breaking.load(); }));
    SUBCASE("cancelled") { breaking.cancel(); }
    SUBCASE("disconnected") { link.port.disconnect(); }
    CHECK(run_until(link.runtime, [] { return !serial_driver.breaking; }));
}

TEST_CASE("RS-485 settings reach the driver, and one that does not take refuses the connect") {
    const OverSerial way;
    SerialPort port{"bus", way.path, {.rs485 = Rs485Settings{.hears_itself = true}}};
    CHECK(why_not(port).contains("no RS-485 mode"));
    const WithLines lines;
    CHECK(why_not(port) == "it connected");
    CHECK(serial_driver.rs485_flags == (SER_RS485_ENABLED | SER_RS485_RTS_ON_SEND | SER_RS485_RX_DURING_TX));
    SerialPort delayed{"bus", way.path, {.rs485 = Rs485Settings{.before_sending = 1ms}}};
    CHECK(why_not(delayed).ends_with("does not support this setting of rs485"));
}

TEST_CASE("close_drops_dtr sets HUPCL, or if it is unset leaves that as it was") {
    const OverSerial way;
    const auto hangs_up_with = [&](std::optional<bool> drops) {
        SerialPort port{"board", way.path, {.close_drops_dtr = drops}};
        REQUIRE(why_not(port) == "it connected");
        termios2 line{};
        ioctl(way.peer(), TCGETS2, &line);
        return (line.c_cflag & HUPCL) != 0;
    };
    for (const bool drops : {true, false}) {
        CHECK(hangs_up_with(drops) == drops);
        CHECK(hangs_up_with({}) == drops);
    }
}

TEST_CASE("an exclusive port keeps out programs that take no lock, until it closes") {
    OverSerial way;
    const Descriptor other{or_throw(open(way.path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC), "open")};
    const auto is_exclusive = [&] {
        int exclusive = -1;
        ioctl(other.get(), TIOCGEXCL, &exclusive);
        return exclusive;
    };
    Production host;
    REQUIRE(connect(host, way.port).has_value());
    CHECK(is_exclusive() == 1);
    way.port.disconnect();
    CHECK(is_exclusive() == 0);
}

}  // namespace sluice::testing::lines_tests
