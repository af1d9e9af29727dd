// From a killed production streamer to the same conversation in a simulation.
#include <csignal>
#include <filesystem>
#include <fstream>

#include <sluice/flight_recorder.hpp>
#include <sluice/stand_in.hpp>
#include <sluice/trace_file.hpp>

#include "core/host/peers.hpp"
#include "gcode/streamer.hpp"

namespace sluice::testing::gcode_incident {

constexpr const char* part = "M3 S1000\nG1 X100 F1\n";

std::uint64_t dropped_from(const std::string& ring) {
    Trace trace = recover_trace(ring).value();
    return std::stoull("0" + trace.header.options["events-dropped"]);
}

// It runs against `serve` until its start has long left its window, and is killed while it cuts.
void make_incident(const std::string& folder) {
    std::ofstream{folder + "/rig.toml"}
        << "device = [{ name = 'grbl', model = 'grbl', serial = '/dev/ttyUSB0', baud = 115200 }]";
    Child server{{SLUICE_PROGRAM, "serve", "--rig", folder + "/rig.toml", "--link", "grbl=" + folder + "/grbl",
                  "--trace", folder + "/served"}};
    const auto serve_until = [&](const auto& condition) {
        return soon([&] { return !server.ended() && condition(); });
    };
    REQUIRE_MESSAGE(serve_until([&] { return std::filesystem::exists(folder + "/grbl"); }), server.output());
    Child program{{STREAMER_PROGRAM, folder + "/grbl", part, folder + "/ring"}};
    REQUIRE(serve_until([&] { return program.output().ends_with('\n'); }));
    REQUIRE(serve_until([&] { return dropped_from(folder + "/ring") > 300; }));

    const Descriptor console{or_throw(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    sockaddr_in address{
        AF_INET, htons(static_cast<std::uint16_t>(std::stoi(program.output()))), {htonl(INADDR_LOOPBACK)}, {}};
    or_throw(connect(console.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
    for (const std::string command : {"unlock\n", "start\n"}) {
        give_to(console.get(), command);
        std::string reply;
        REQUIRE(serve_until([&] { return (reply += take_from(console.get())).ends_with('\n'); }));
        const std::uint64_t before = dropped_from(folder + "/ring");
        REQUIRE(serve_until([&] { return dropped_from(folder + "/ring") > before + 60; }));
    }
    program.send(SIGKILL);
    REQUIRE(program.wait() == -SIGKILL);
}

// The host's writes, on one line, since a failure of this test has to be understood from its log alone.
std::string traffic_of(const Trace& trace) {
    std::string text;
    for (std::size_t at = 0; at < trace.events.size(); ++at) {
        if (const Event& event = trace.events.event(at); event.kind == EventKind::Sent) {
            const std::string_view bytes = trace.events.caption(at).text;
            text += std::to_string(event.time.time_since_epoch() / 1ms) + " " +
                    std::string{bytes.substr(0, bytes.find('\n'))} + "; ";
        }
    }
    return text;
}

TEST_CASE("the streamer is killed long after its start, and its recording plays in step on every port") {
    const Folder folder;
    make_incident(folder.path);
    Child recovery{{SLUICE_PROGRAM, "recover", folder.path + "/ring", "--out", folder.path + "/incident"}};
    REQUIRE_MESSAGE(recovery.wait() == 0, recovery.output());
    const Trace incident = read_trace(folder.path + "/incident").value();
    CHECK(incident.report.verdict == Verdict::Crashed);
    INFO("the recording has this:\n", traffic_of(incident));
    REQUIRE(traffic_of(incident).contains("G1X100"));

    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Trace simulated;
        Simulation sim{{.seed = seed}};
        sim.observe(simulated.events);
        const StandIn& grbl = stand_in(sim, PortRecording::of(incident, "grbl").value());
        const StandIn& console = stand_in(sim, PortRecording::of(incident, "console#1").value());
        gcode::Machine machine{sim.link("grbl"), gcode::Program::parse(part).value()};
        sim.boot(gcode::application()).value();
        const auto streamer = sim.submit(gcode::Streamer{{}, &machine, &sim.listener("console")});
        while (grbl.in_step() && grbl.unplayed() + console.unplayed() > 0 && sim.now() < Instant{2min}) {
            sim.advance(1ms);
        }
        const bool played_whole = grbl.in_step() && console.in_step() && grbl.unplayed() + console.unplayed() == 0;
        sim.crash();
        REQUIRE_MESSAGE(played_whole, "with the seed ", seed, ", the simulation did this:\n", traffic_of(simulated));
    }
}

}  // namespace sluice::testing::gcode_incident
