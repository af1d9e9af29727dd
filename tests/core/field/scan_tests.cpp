// The scan in production, against its own models on ptys, and back into the simulator.
#include <list>

#include <sluice/stand_in.hpp>

#include "core/host/peers.hpp"
#include "scan/instrument.hpp"

namespace sluice::testing::scan_tests {

constexpr std::array port_names{"stage", "laser", "detector", "door"};

// A simulation that keeps step with the real clock. Its only jobs carry bytes between each link and a pty.
class ServedInstrument {
public:
    ServedInstrument() {
        REQUIRE(sim.boot(application()).has_value());
        for (const char* const name : port_names) {
            Link& link = sim.link(name);
            const int master = cables_.emplace_back(folder.path + "/" + name, link).pty.master.get();
            sim.submit(task([&link, master](Scope& scope) -> DeviceResult<> {
                const Framing whatever_came = Framing::measured([](std::string_view bytes) { return bytes.size(); });
                SLUICE_TRY(link.connect(scope));
                for (;;) {
                    give_to(master, SLUICE_TRY(link.read(scope, whatever_came, 1h)));
                }
            }));
        }
    }

    [[nodiscard]] bool serve_until(auto condition) {
        return soon([&] {
            sim.advance(std::chrono::steady_clock::now() - started_ - sim.now().time_since_epoch());
            for (Cable& cable : cables_) {
                if (std::string bytes = cable.link.connected() ? take_from(cable.pty.master.get()) : "";
                    !bytes.empty()) {
                    sim.submit(
                        task<Lanes::Serial>([&cable, bytes](Scope& scope) { return cable.link.write(scope, bytes); }));
                }
            }
            return condition();
        });
    }

    Folder folder;
    Simulation sim{{.strategy = Strategy::Fifo}};
    scan::Instrument& instrument = sim.make<scan::Instrument>(sim);

private:
    struct Cable {
        Cable(std::string path, Link& its_link) : pty(std::move(path)), link(its_link) {}

        Pty pty;
        Link& link;
    };

    std::list<Cable> cables_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

TEST_CASE("SIGINT in mid-scan leaves the shutter closed") {
    ServedInstrument served;
    const models::Laser& laser = served.instrument.laser;
    Child program{{SCAN_PROGRAM, served.folder.path, "1000"}};
    REQUIRE_MESSAGE(served.serve_until([&] { return laser.openings >= 2 && laser.lit(); }), program.output());
    program.send(SIGINT);
    REQUIRE(served.serve_until([&] { return program.ended(); }));

    INFO(program.output());
    CHECK(program.wait() == 1);
    CHECK(mentions(program.output(), "no image: " + std::string{to_string(Trouble::Cancelled)}));
    CHECK(!laser.open);
    CHECK(served.instrument.x.position == -2000);  // the scan's own cleanup has parked it
}

TEST_CASE("the interlock ends the production scan when the door is open") {
    ServedInstrument served;
    const models::Laser& laser = served.instrument.laser;
    Child program{{SCAN_PROGRAM, served.folder.path, "1000"}};
    REQUIRE_MESSAGE(served.serve_until([&] { return laser.lit(); }), program.output());
    served.instrument.door_open = true;
    program.send(SIGUSR1);
    REQUIRE(served.serve_until([&] { return program.ended(); }));
    CHECK_MESSAGE(program.wait() == 1, program.output());
    CHECK(!laser.open);
}

// Gives the program's line for a scan on these ports.
std::string scan_in(Simulation& sim) {
    const scan::Ports ports{&sim.link("stage"), &sim.link("laser"), &sim.link("detector"), &sim.link("door")};
    REQUIRE(sim.boot(scan::scanner(ports)).has_value());
    const auto image = sim.settle(sim.submit(scan::Scan{{.columns = 3, .rows = 1}}));
    REQUIRE_MESSAGE(image.has_value(), image.error().message);
    std::string line = "image";
    for (const std::int64_t reading : *image) {
        line += " " + std::to_string(reading);
    }
    return line + "\n";
}

TEST_CASE("an incident that the production scan recorded happens again in a simulation") {
    // The detector loses one reply, and from its third reading on it is off.
    ServedInstrument served;
    served.sim.inject({.kind = FaultKind::DropReply, .at = "detector", .when = {.match = "READ", .nth = 1}});
    served.sim.inject({.kind = FaultKind::Spike,
                       .at = "detector",
                       .when = {.match = "READ", .nth = 3},
                       .lasts = Lasting::window(1h),
                       .amount = 5000});
    Child program{{SCAN_PROGRAM, served.folder.path, "3"}};
    REQUIRE(served.serve_until([&] { return program.ended(); }));
    REQUIRE_MESSAGE(program.wait() == 0, program.output());
    const std::string seen = program.output().substr(program.output().rfind("image"));

    Simulation healthy;
    healthy.make<scan::Instrument>(healthy);
    CHECK(scan_in(healthy) == "image 200200 200400 200600\n");
    CHECK(seen != "image 200200 200400 200600\n");

    // No model and no fault: only the recording.
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
        Events events;
        Simulation replay{{.seed = seed}};
        replay.observe(events);
        for (const char* const name : port_names) {
            // The drivers get in step with a word that they take from the clock, so no recording has it.
            stand_in(replay, PortRecording::load(served.folder.path + "/scan.trace", name).value()).otherwise =
                [](Device& device, std::string_view request) {
                    if (const std::size_t echo = request.find("ECHO"); echo != std::string_view::npos) {
                        device.reply(request.substr(echo));
                    }
                };
        }
        CHECK(scan_in(replay) == seen);
        CHECK(std::ranges::any_of(events.of(EventKind::AttemptStarted),
                                  [](const Seen& start) { return start.value == 2; }));
    }
}

}  // namespace sluice::testing::scan_tests
