// Boost.Asio as a guest: its reactor, its timers, a strand and a pool of threads.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/serial_port.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

#include <sluice/posix.hpp>

#include "wires/simulated_world.hpp"

namespace sluice::testing::guest_asio {

namespace asio = boost::asio;

// Reads from a meter, waits a second, and passes the reading on to a server.
std::string relay() {
    asio::io_context context;
    const auto strand = asio::make_strand(context);
    asio::serial_port meter{strand, "/dev/ttyUSB0"};
    asio::steady_timer pause{strand};
    asio::ip::tcp::socket server{strand};
    server.connect({asio::ip::make_address("192.0.2.7"), 5000});
    std::string reading;
    std::string receipt;
    asio::write(meter, asio::buffer("12.5\n", 5));
    asio::async_read_until(meter, asio::dynamic_buffer(reading), '\n', [&](auto, auto) {
        pause.expires_after(1s);
        pause.async_wait([&](auto) {
            asio::write(server, asio::buffer(reading));
            asio::async_read_until(server, asio::dynamic_buffer(receipt), '\n', [](auto, auto) {});
        });
    });
    std::jthread helper{[&] { context.run(); }};
    context.run();
    helper.join();
    return receipt;
}

TEST_CASE("Boost.Asio passes without faults, and its runs repeat") {
    const Scenario scenario{"asio", [](Simulation& sim) {
                                sim.device<PeerModel>("meter");
                                sim.device<PeerModel>("server");
                                Guest& program = guest(sim, "relay");
                                program.attach("/dev/ttyUSB0", sim.serial_link("meter"));
                                program.attach("192.0.2.7:5000", sim.tcp_link("server"));
                                always(sim, program.run(relay) == "12.5\n", "the reading is passed on");
                                always(sim, sim.now() > at(1s) && sim.now() < at(1100ms), "it takes a second");
                            }};
    const Findings findings = explore(scenario, 200);
    CHECK_MESSAGE((findings.passed() && findings.uncovered().empty()), findings.summary());
    CHECK_FALSE(replay(scenario, record(scenario, {.seed = 7})).value().diverged_at);
}

}  // namespace sluice::testing::guest_asio
