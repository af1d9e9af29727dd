// Guests among jobs, clients, faults and each other.
#include <modbus.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>

#include <sluice/blocking.hpp>
#include <sluice/models/modbus.hpp>
#include <sluice/posix.hpp>

#include "../../examples/third_party/libmodbus.hpp"
#include "leaks.hpp"
#include "plain/probe.hpp"
#include "wires/simulated_world.hpp"

namespace sluice::testing::mixing {

int bound_to(int type, int port) {
    const int made = socket(AF_INET, type, 0);
    sockaddr_in any{AF_INET, htons(static_cast<std::uint16_t>(port)), {}, {}};
    return bind(made, plain::plain_address(any), sizeof any) == 0 ? made : -1;
}

int connected_to(int type, int port) {
    const int made = socket(AF_INET, type, 0);
    sockaddr_in address = plain::loopback(port);
    return ::connect(made, plain::plain_address(address), sizeof address) == 0 ? made : -1;
}

std::string line_from(int descriptor) {
    plain::Probe probe;
    probe.note_line(descriptor);
    return probe.notes.at(0);
}

TEST_CASE("a guest that listens gets the clients of a listener, and a stop kills it") {
    Rig rig;
    Guest& server = guest(rig.sim, "server");
    server.attach("0.0.0.0:7000", rig.sim.listener("console"));
    server.start([] {
        GUESTS_LEAK;
        const int listening = bound_to(SOCK_STREAM, 7000);
        for (listen(listening, 1);;) {
            const int client = accept(listening, nullptr, nullptr);
            const std::string first = line_from(client);
            dprintf(client, "%s then %zu bytes\n", first.substr(0, 2).c_str(), line_from(client).size());
            close(client);
        }
    });
    for (const char* const name : {"alice", "bob"}) {
        SimulatedClient& client = rig.sim.client(name, "console");
        client.connect();
        client.send(std::string{name} + "\n");
        client.end_sending();
        rig.sim.advance(1s);
        CHECK(client.take() == std::string(name, 2) + " then 0 bytes\n");
        CHECK_FALSE(client.connected());
    }
    CHECK(server.running());
    CHECK_THROWS_AS(server.start([] {}), Misuse);
    CHECK(rig.sim.finish().verdict == Verdict::Passed);
    CHECK_FALSE(server.running());
}

void serve_registers(modbus_t* bus, bool over_tcp) {
    GUESTS_LEAK;
    modbus_mapping_t* const table = modbus_mapping_new(0, 0, 7, 0);
    for (int address = 0; address < 7; ++address) {
        table->tab_registers[address] = static_cast<std::uint16_t>(address * 100);
    }
    modbus_set_slave(bus, 1);
    int listening = over_tcp ? modbus_tcp_listen(bus, 1) : modbus_connect(bus);
    if (over_tcp) {
        modbus_tcp_accept(bus, &listening);
    }
    std::array<std::uint8_t, MODBUS_MAX_ADU_LENGTH> request{};
    for (int size = 0; (size = modbus_receive(bus, request.data())) > 0;) {
        modbus_reply(bus, request.data(), size, table);
    }
}

TEST_CASE("two guests are the two ends of a link, and its faults come between them") {
    for (const bool over_tcp : {false, true}) {
        for (const bool is_late : {false, true}) {
            CAPTURE(over_tcp);
            Rig rig;
            Link& link = over_tcp ? rig.sim.tcp_link("cable") : rig.sim.serial_link("cable", {.baud = 19'200});
            const char* const where = over_tcp ? "127.0.0.1:1502" : "/dev/ttyS0";
            const auto make = [=] {
                GUESTS_LEAK;
                return over_tcp ? modbus_new_tcp("127.0.0.1", 1502) : modbus_new_rtu(where, 19'200, 'N', 8, 1);
            };
            Guest& client = guest(rig.sim, "client");
            Guest& server = guest(rig.sim, "server");
            client.attach(where, link);
            server.attach(where, link);
            server.start([=] { serve_registers(make(), over_tcp); });
            rig.sim.advance(1ms);
            if (is_late) {
                rig.sim.inject({.kind = FaultKind::LateReply,
                                .at = "cable",
                                .when = {.nth = 1, .reply = "\x03\x02"},
                                .length = 600ms});
            }
            const std::vector<int> values = client.run([=] { return with_libmodbus::read_six(make()); });
            CHECK(values == (!is_late   ? std::vector{100, 200, 300, 400, 500, 600}
                             : over_tcp ? std::vector(6, -1)
                                        : std::vector{-1, 100, 200, 300, 400, 500}));
            CHECK_MESSAGE(rig.sim.finish().verdict == Verdict::Passed, rig.sim.finish().message);
        }
    }
}

TEST_CASE("a guest at the far end of a UDP link answers each socket, and one that no longer listens refuses") {
    Rig rig;
    Guest& client = guest(rig.sim, "client");
    Guest& server = guest(rig.sim, "server");
    for (Guest* const one : {&client, &server}) {
        one->attach("127.0.0.1:53", rig.sim.udp_link("datagrams"));
        one->attach("127.0.0.1:80", rig.sim.tcp_link("stream"));
    }
    server.start([] {
        const int listening = bound_to(SOCK_STREAM, 80);
        listen(listening, 1);
        close(listening);
        const int own = bound_to(SOCK_DGRAM, 53);
        std::array<char, 8> bytes{};
        sockaddr_in from{};
        socklen_t size = sizeof from;
        for (;;) {
            const ssize_t got = recvfrom(own, bytes.data(), bytes.size(), 0, plain::plain_address(from), &size);
            sendto(own, bytes.data(), got - 1, 0, plain::plain_address(from), size);
        }
    });
    rig.sim.advance(1ms);
    CHECK(client.run([] {
        const int own = connected_to(SOCK_DGRAM, 53);
        const int other = connected_to(SOCK_DGRAM, 53);
        send(own, "12345", 5, 0);
        send(other, "123", 3, 0);
        usleep(100'000);
        std::array<char, 8> bytes{};
        const auto next_of = [&](int socket) { return recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT); };
        return std::vector{next_of(own), next_of(own), next_of(other), next_of(other)};
    }) == std::vector<ssize_t>{4, -1, 2, -1});
    CHECK(client.run([] { return connected_to(SOCK_STREAM, 80) < 0 ? errno : 0; }) == ECONNREFUSED);
}

TEST_CASE("each of a guest's connections to one device has a link of its own") {
    Rig rig;
    rig.sim.device<PeerModel>("plc");
    Guest& program = guest(rig.sim, "program");
    program.attach("127.0.0.1:502", rig.sim.tcp_link("plc"));
    CHECK(program.run([] {
        const int one = connected_to(SOCK_STREAM, 502);
        const int other = connected_to(SOCK_STREAM, 502);
        dprintf(one, "first\n");
        dprintf(other, "second\n");
        const std::string second = line_from(other);
        return second + line_from(one);
    }) == "second\nfirst\n");
}

TEST_CASE("a guest's further sockets share the first one's cable, with its latency and its outages") {
    for (const int kind : {SOCK_STREAM, SOCK_DGRAM}) {
        for (const FaultKind outage : {FaultKind::DropOutage, FaultKind::HoldOutage, FaultKind::Disconnect}) {
            Rig rig;
            rig.sim.device<PeerModel>({"plc", "net"});
            Link& link = kind == SOCK_STREAM ? rig.sim.tcp_link("net") : rig.sim.udp_link("net");
            link.set_latency(100ms);
            rig.sim.inject({.kind = outage, .at = "net", .when = {.time = 2s}, .lasts = Lasting::window(10s)});
            Guest& program = guest(rig.sim, "program");
            program.attach("127.0.0.1:502", link);
            const auto is_answered_within = [&](int milliseconds) {
                const int own = socket(AF_INET, kind | SOCK_NONBLOCK, 0);
                sockaddr_in address = plain::loopback(502);
                std::ignore = ::connect(own, plain::plain_address(address), sizeof address);
                pollfd watched{own, POLLOUT, 0};
                poll(&watched, 1, 500);
                send(own, "a\n", 2, MSG_NOSIGNAL);
                watched.events = POLLIN;
                return poll(&watched, 1, milliseconds) == 1 && watched.revents == POLLIN;
            };
            const std::vector<bool> answered = program.run([&] {
                std::vector answers{is_answered_within(250), is_answered_within(150), is_answered_within(250)};
                sleep(2);
                for (int more = 0; more < 4; ++more) {
                    answers.push_back(is_answered_within(250));
                }
                sleep(15);
                answers.push_back(is_answered_within(250));
                return answers;
            });
            CHECK(answered == std::vector{true, false, true, false, false, false, false, true});
            CHECK(rig.sim.finish().faults == 1);
        }
    }
}

TEST_CASE("a guest's UDP socket hears a stream again once the cable is back") {
    struct Beacon {
        static void receive(Device& device, std::string_view /*request*/) {
            for (const Duration delay : {2s, 4s}) {
                device.after(delay, [&device, delay] { device.reply(to_string(delay)); });
            }
        }
    };
    Rig rig;
    rig.sim.device<Beacon>("beacon");
    rig.sim.inject({.kind = FaultKind::Disconnect, .when = {.time = 1s}, .lasts = Lasting::window(2s)});
    Guest& program = guest(rig.sim, "program");
    program.attach("127.0.0.1:9", rig.sim.udp_link("beacon"));
    CHECK(program.run([] {
        const int own = connected_to(SOCK_DGRAM, 9);
        send(own, "go", 2, 0);
        sleep(5);
        std::string heard(8, '\0');
        heard.resize(std::max(recv(own, heard.data(), heard.size(), MSG_DONTWAIT), 0L));
        return heard;
    }) == "4 s");
}

TEST_CASE("a guest that has finished sending still gets a slow answer") {
    Rig rig;
    rig.sim.device<PeerModel>("plc");
    Guest& program = guest(rig.sim, "program");
    program.attach("127.0.0.1:502", rig.sim.tcp_link("plc"));
    CHECK(program.run([] {
        const int own = connected_to(SOCK_STREAM, 502);
        dprintf(own, "SLOW\n");
        shutdown(own, SHUT_WR);
        const std::string answer = line_from(own);
        return answer + line_from(own);
    }) == "LATE\n");
}

TEST_CASE("a read, and a long write that does not block, are short in some runs") {
    std::set<bool> whole_reads;
    std::set<bool> whole_writes;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        Rig rig{{.seed = seed}};
        rig.sim.device<PeerModel>("plc");
        Guest& program = guest(rig.sim, "program");
        program.attach("127.0.0.1:502", rig.sim.tcp_link("plc"));
        program.run([&] {
            const int own = connected_to(SOCK_STREAM, 502);
            std::string bytes(1000, 'x');
            dprintf(own, "hello\n");
            whole_reads.insert(read(own, bytes.data(), bytes.size()) == 6);
            whole_writes.insert(send(own, bytes.data(), bytes.size(), MSG_DONTWAIT) == 1000);
        });
    }
    CHECK((whole_reads.size() == 2 && whole_writes.size() == 2));
}

TEST_CASE("a step of the wall clock moves a deadline on that clock alone, and a stall delays both") {
    Rig rig;
    rig.sim.after(1s, [&] { rig.sim.step_wall_clock(5s); });
    rig.sim.inject({.kind = FaultKind::Stall, .when = {.time = 14s}, .length = 3s});
    std::vector<Instant> woke;
    guest(rig.sim, "program").run([&] {
        std::mutex mutex;
        std::condition_variable never;
        std::unique_lock lock{mutex};
        never.wait_until(lock, std::chrono::system_clock::now() + 10s, [] { return false; });
        woke.push_back(rig.sim.now());
        never.wait_for(lock, 10s, [] { return false; });
        woke.push_back(rig.sim.now());
    });
    CHECK(woke == std::vector{at(5s), at(17s)});
}

TEST_CASE("a signal fault runs a guest's handler, or kills a guest that has none") {
    const auto status_with = [](bool handles) {
        Rig rig;
        rig.sim.inject({.kind = FaultKind::Signal, .at = "program", .when = {.time = 3s}, .text = "SIGTERM"});
        const int status = guest(rig.sim, "program").run([=] {
            if (handles) {
                std::signal(SIGTERM, [](int) {});
            }
            return pause() < 0 ? errno : 0;
        });
        CHECK((rig.sim.now() == at(3s) && rig.sim.finish().verdict == Verdict::Passed));
        return status;
    };
    CHECK(status_with(true) == EINTR);
    CHECK(status_with(false) == 128 + SIGTERM);
    CHECK_THROWS_AS(Rig{}.sim.inject({.kind = FaultKind::Signal, .text = "SEGV"}), Misuse);
}

struct Plc {
    int open() {
        GUESTS_LEAK;
        bus = modbus_new_rtu("/dev/ttyUSB0", 9600, 'N', 8, 1);
        modbus_set_slave(bus, 1);
        return modbus_connect(bus);
    }
    [[nodiscard]] int set(int value) const { return modbus_write_register(bus, 0, static_cast<std::uint16_t>(value)); }

    modbus_t* bus = nullptr;
};

struct Heat {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};
    static constexpr auto cleanup_timeout = 5s;

    const Sdk<Plc>* sdk;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(sdk->call(scope, "open", &Plc::open));
        SLUICE_TRY(sdk->call(scope, "heat", &Plc::set, 90));
        SLUICE_TRY(scope.sleep(10s));
        return {};
    }
    DeviceResult<> cleanup(Scope& scope) const {
        SLUICE_TRY(sdk->call(scope, "cool", &Plc::set, 1));
        return {};
    }
};

TEST_CASE("a boundary's calls run the real library in a guest, also in a cleanup during a stop") {
    Rig rig;
    const auto& unit = rig.sim.device<models::ModbusUnit>("plc");
    Guest& library = guest(rig.sim, "library");
    library.attach("/dev/ttyUSB0", rig.sim.serial_link("plc"));
    library.run_calls_of("sdk");
    library.run_calls_of("misspelt");
    const Sdk<Plc> sdk{"sdk", std::make_shared<Plc>(), OnCancel::Drain};
    const auto job = rig.sim.submit(Heat{&sdk});
    rig.sim.advance(5ms);
    CHECK(unit.holding_registers[0] == 0);
    rig.sim.advance(1s);
    CHECK(unit.holding_registers[0] == 90);
    const Report report = rig.sim.finish();
    CHECK_MESSAGE(report.verdict == Verdict::Passed, report.message);
    CHECK((unit.holding_registers[0] == 1 && !library.running()));
    CHECK(std::ranges::count(report.exercised, 0, &Tally::hit) == 1);
}

TEST_CASE("a boundary's interrupt reaches the call in its guest, and a call fails if its guest dies") {
    GUESTS_LEAK;
    Rig rig;
    guest(rig.sim, "library").run_calls_of("camera");
    struct Camera {
        void expose() {
            std::unique_lock lock{mutex};
            changed.wait(lock, [this] { return is_aborted; });
        }
        void abort() {
            const std::scoped_lock lock{mutex};
            is_aborted = true;
            changed.notify_all();
        }
        void quit() const { std::exit(is_aborted ? 1 : 0); }

        std::mutex mutex;
        std::condition_variable changed;
        bool is_aborted = false;
    };
    const Sdk<Camera> camera{"camera", std::make_shared<Camera>(), OnCancel::Interrupt, {}, &Camera::abort};
    std::vector<Trouble> troubles;
    CHECK(rig.run([&](Scope& scope) -> Result<void> {
                 const auto exposed =
                     scope.within(2s, [&](Scope& inner) { return camera.call(inner, "expose", &Camera::expose); });
                 CHECK((!exposed && scope.now() == at(2s) && !camera.quarantined()));
                 troubles.push_back(camera.call(scope, "quit", &Camera::quit).error().trouble);
                 CHECK(camera.call(scope, "expose", &Camera::expose).has_value());
                 return {};
             })
              .has_value());
    CHECK(troubles == std::vector{Trouble::WorkerLost});
}

}  // namespace sluice::testing::mixing
