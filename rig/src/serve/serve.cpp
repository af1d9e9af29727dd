#include "serve.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <nlohmann/json.hpp>

#include "bridge.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "run/bench.hpp"
#include "run/rig_scenario.hpp"
#include "runs/release.hpp"
#include "system/times.hpp"
#include "text/printable.hpp"
#include "text/wording.hpp"

namespace sluice::rig {

namespace {

namespace fs = std::filesystem;

class TrafficLog final : public EventSink {
public:
    void record(const Event& event, const Caption& caption) override {
        const detail::Topic topic = detail::topic_of(event);
        if (topic == detail::Topic::Device || topic == detail::Topic::Fault || topic == detail::Topic::Failure ||
            event.kind == EventKind::Connected || event.kind == EventKind::Disconnected) {
            runner::tell(fmt::format("{:10.3f} s  {}\n",
                                     static_cast<double>(event.time.time_since_epoch().count()) / 1e9,
                                     detail::sentence(event, caption, roster_)));
        }
    }

private:
    detail::Roster roster_;
};

// A symbolic link that lasts as long as this does. It replaces only a link to a pty, as an earlier `serve` may have
// left.
class PtyLink {
public:
    PtyLink(const std::string& path, std::string pty) : pty_(std::move(pty)) {
        std::error_code error;
        const fs::path whole = fs::absolute(path).lexically_normal();
        path_ = fs::weakly_canonical(whole.parent_path(), error) / whole.filename();
        if (path_ == "/dev" || path_.native().starts_with("/dev/")) {
            throw runner::CommandError{path + ": serve makes nothing under /dev, so give another path"};
        }
        if (fs::read_symlink(path_, error).native().starts_with("/dev/pts/")) {
            fs::remove(path_, error);
        }
        fs::create_symlink(pty_, path_, error);
        if (error) {
            throw runner::CommandError{"cannot make the link " + path + ": " + error.message()};
        }
    }

    PtyLink(const PtyLink&) = delete;
    PtyLink& operator=(const PtyLink&) = delete;

    ~PtyLink() {
        if (std::error_code ignored; fs::read_symlink(path_, ignored) == pty_) {
            fs::remove(path_, ignored);
        }
    }

private:
    fs::path path_;
    std::string pty_;
};

using Bridges = std::vector<std::unique_ptr<Bridge>>;

void add_link(const std::string& wanted, const Rig& rig, const Bridges& bridges, std::list<PtyLink>& links) {
    const std::size_t equals = wanted.find('=');
    const std::string name = wanted.substr(0, equals);
    detail::SeenNames::Names names;
    for (const RigDevice& device : rig.devices) {
        if (rig.wires[device.wire].kind != Wire::Kind::Serial) {
            continue;
        }
        if (device.name == name && equals != std::string::npos) {
            links.emplace_back(wanted.substr(equals + 1), bridges[device.wire]->place);
            return;
        }
        names.insert(device.name);
    }
    throw runner::CommandError{"--link takes DEVICE=PATH with a serial device, but got '" + wanted + "'" +
                               detail::suggestion_for(name, names)};
}

std::string announcement(const Rig& rig, const Bridges& bridges, bool as_json) {
    constexpr std::array kinds{"serial", "tcp", "udp"};
    auto devices = nlohmann::ordered_json::array();
    std::string lines;
    for (const RigDevice& device : rig.devices) {
        const char* const kind = kinds.at(std::to_underlying(rig.wires[device.wire].kind));
        devices.push_back({{"name", device.name}, {kind, bridges[device.wire]->place}});
        lines += fmt::format("{} is at {} ({})\n", printable(device.name), bridges[device.wire]->place, kind);
    }
    return as_json ? nlohmann::ordered_json{{"devices", devices}}.dump(-1, ' ', true) + "\n"
                   : lines + "Ctrl-C ends it.\n";
}

// The program is not Sluice's to disturb here, and nobody can promise that a fault's occasion will come.
void arm_wire_faults(Simulation& sim, const Rig& rig) {
    for (detail::ScriptStep step : rig.steps) {
        if (auto* const fault = std::get_if<Fault>(&step.step);
            fault != nullptr && detail::info_of(fault->kind).on_the_wire()) {
            fault->optional = true;
            detail::arm_step(detail::executor_of(sim), step);
        } else if (auto* const chaos = std::get_if<Chaos>(&step.step)) {
            std::ranges::copy_if(all_fault_kinds(), std::back_inserter(chaos->except),
                                 [](FaultKind kind) { return !detail::info_of(kind).on_the_wire(); });
            detail::arm_step(detail::executor_of(sim), step);
        } else {
            runner::tell(fmt::format("The step on line {} is left out, because it acts on the program.\n",
                                     step.lines.at("").line));
        }
    }
}

// It is readable once SIGINT, SIGTERM or SIGHUP has come.
detail::Descriptor stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        sigaddset(&signals, signal);
    }
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);  // the reader of the log may go first
    return detail::Descriptor{detail::or_throw(signalfd(-1, &signals, SFD_CLOEXEC), "signalfd")};
}

// Virtual time follows the real clock, and it sleeps until a descriptor is ready or the simulation's next timer is due.
void keep_pace(Simulation& sim, const Bridges& bridges, const detail::Descriptor& stop, Duration limit) {
    detail::SimExecutor& executor = detail::executor_of(sim);
    const runner::Clock::time_point began = runner::Clock::now();
    const auto real_now = [&] { return Instant{Duration{runner::Clock::now() - began}}; };
    for (std::vector<pollfd> watched{{stop.get(), POLLIN, 0}}; watched[0].revents == 0 && sim.now() < Instant{limit};) {
        sim.advance(std::max(real_now() - sim.now(), Duration{}));
        bool has_moved = false;
        watched.resize(1);
        for (const std::unique_ptr<Bridge>& bridge : bridges) {
            has_moved = bridge->pump() || has_moved;
            bridge->watch(watched);
        }
        // Looking at a serial line hands over the bytes that have crossed it, in a step that is ready and has no timer.
        const Instant next = has_moved || !executor.ready().empty()
                                 ? sim.now()
                                 : std::min(executor.kernel.clock.next_due().value_or(Instant::max()), Instant{limit});
        const timespec pause = posix::timespec_of(std::max(next - real_now(), Duration{}));
        ppoll(watched.data(), watched.size(), next != Instant::max() ? &pause : nullptr, nullptr);
    }
}

}  // namespace

runner::Exit serve(const runner::ServeCommand& command, const std::string& text) {
    const Rig rig = read_and_try_rig(text, folder_of(command.rig_file));
    if (rig.devices.empty()) {
        throw runner::CommandError{command.rig_file + ": it has no device to serve"};
    }
    runner::check_writable(command.trace_file);
    const detail::Descriptor stop = stop_signals();
    TraceHeader header{.scenario = fs::path{command.rig_file}.stem(),
                       .seed = command.seed,
                       .build = runner::build_identity(),
                       .simulated = false};
    detail::stamp_release(header);
    TraceWriter writer{command.trace_file, header};
    TrafficLog log;
    posix::Machine machine;
    Simulation sim{{.seed = command.seed}};
    sim.observe(writer);
    if (!command.quiet) {
        sim.observe(log);
    }
    Bench& bench = Bench::set_up(sim, rig);
    arm_wire_faults(sim, rig);
    sim.boot(Builder<>{}).value();

    Bridges bridges;
    for (std::size_t at = 0; at < rig.wires.size(); ++at) {
        bridges.push_back(make_bridge(sim, machine, rig.wires[at], *bench.links[at], command.address));
    }
    std::list<PtyLink> links;
    std::ranges::for_each(command.links, [&](const std::string& wanted) { add_link(wanted, rig, bridges, links); });
    runner::print(announcement(rig, bridges, command.json));
    keep_pace(sim, bridges, stop, command.time_limit);
    bridges.clear();
    sim.advance({});

    bench.await_quiet();
    bench.check_the_end();
    Report report = sim.finish();
    report.simulated = false;
    runner::require(writer.finish({}, report));
    runner::tell("The trace is in " + printable(command.trace_file) + ".\n");
    return runner::exit_for(report);
}

}  // namespace sluice::rig
