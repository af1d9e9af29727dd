// Debian's libmodbus as a guest, and its two bugs, each confirmed on the real kernel too.
#include <modbus.h>

#include <sluice/models/modbus.hpp>
#include <sluice/models/rtu.hpp>
#include <sluice/posix.hpp>
#include <sluice/shrink.hpp>

#include "wires/real_world.hpp"

namespace sluice::testing::guest_libmodbus {

// Each register holds a hundred times its address. A read that fails gives -1.
std::vector<int> read_six(modbus_t* bus) {
    std::vector<int> values;
    modbus_set_slave(bus, 1);
    for (int address = modbus_connect(bus) == 0 ? 1 : 7; address <= 6; ++address) {
        std::uint16_t value = 0;
        values.push_back(modbus_read_registers(bus, address, 1, &value) == 1 ? value : -1);
        usleep(10'000);
    }
    modbus_close(bus);
    modbus_free(bus);
    return values;
}

Scenario logger(bool over_tcp, bool with_late_replies) {
    return {"libmodbus", [=](Simulation& sim) {
                models::ModbusUnit unit{.transport = over_tcp ? protocols::modbus::Transport::Tcp
                                                              : protocols::modbus::Transport::Rtu};
                for (std::size_t address = 0; address <= 6; ++address) {
                    unit.holding_registers.at(address) = static_cast<std::uint16_t>(address * 100);
                }
                sim.device<models::ModbusUnit>("plc", unit);
                if (with_late_replies) {
                    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.1}, .length = 600ms, .at_most = 1});
                }
                Guest& program = guest(sim, "logger");
                over_tcp ? program.attach("127.0.0.1:1502", sim.tcp_link("plc"))
                         : program.attach("/dev/ttyUSB0", sim.serial_link("plc", {.baud = 19'200}));
                const std::vector<int> values = program.run([&] {
                    return read_six(over_tcp ? modbus_new_tcp("127.0.0.1", 1502)
                                             : modbus_new_rtu("/dev/ttyUSB0", 19'200, 'N', 8, 1));
                });
                always(sim, values.size() == 6, "it connects");
                for (std::size_t at = 0; at < values.size(); ++at) {
                    always(sim, values[at] == -1 || std::cmp_equal(values[at], (at + 1) * 100),
                           "a value is its register's");
                }
                always(sim, std::ranges::count(values, -1) <= (with_late_replies ? 3 : 0), "it recovers");
            }};
}

TEST_CASE("libmodbus passes without faults, and one late reply brings out a bug on each transport") {
    for (const bool over_tcp : {false, true}) {
        const Findings sound = explore(logger(over_tcp, false), 100);
        CHECK_MESSAGE((sound.passed() && sound.uncovered().empty()), sound.summary());
        const Findings late = explore(logger(over_tcp, true), 100);
        REQUIRE(late.failures.size() == 1);
        CHECK(late.failures[0].trace.report.property == (over_tcp ? "it recovers" : "a value is its register's"));
        CHECK(late.failures[0].trace.report.faults == 1);
    }
}

// Answers each request only once the next has come, and so the first one late.
void answer_one_behind(int descriptor, bool over_tcp) {
    namespace rtu = models::rtu;
    std::string owed;
    for (int count = 0; count < 6; ++count) {
        std::string request;
        for (const std::size_t size = over_tcp ? 12 : 8; request.size() < size;) {
            const std::string more = readable(descriptor, patience) ? take_from(descriptor, size - request.size()) : "";
            if (more.empty()) {
                return;
            }
            request += more;
        }
        const std::string data = rtu::byte(2) + rtu::word(std::size_t{100} * rtu::word_at(request, over_tcp ? 8 : 2));
        const std::string reply =
            over_tcp ? request.substr(0, 4) + rtu::word(5) + request.substr(6, 2) + data : rtu::frame(1, 3, data);
        // After that it has caught up, and answers at once.
        const std::string sent = count == 0 ? "" : owed + reply;
        over_tcp ? send(descriptor, sent.data(), sent.size(), MSG_NOSIGNAL) : give_to(descriptor, sent);
        owed = count == 0 ? reply : "";
    }
}

TEST_CASE("the same two bugs show without Sluice") {
    const Folder folder;
    const Pty pty{folder.path + "/plc"};
    const Descriptor kept_open{open(pty.path.c_str(), O_RDWR | O_NOCTTY)};
    std::jthread device{answer_one_behind, pty.master.get(), false};
    CHECK(read_six(modbus_new_rtu(pty.path.c_str(), 19'200, 'N', 8, 1)) == std::vector{-1, 100, 200, 300, 400, 500});

    const Listener listener;
    listener.listen();
    Descriptor accepted;
    device = std::jthread{[&] {
        accepted = listener.accept();
        answer_one_behind(accepted.get(), true);
    }};
    CHECK(read_six(modbus_new_tcp("127.0.0.1", listener.port())) == std::vector(6, -1));
    device.join();
}

}  // namespace sluice::testing::guest_libmodbus
