// Nothing that a guest does reaches the outside, and nothing is dropped in silence.
#include <netdb.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include <sluice/posix.hpp>

#include "wires/real_world.hpp"

namespace sluice::testing::containment {

Report run_guest(std::function<void()> code, std::uint64_t seed = 0) {
    return run({"guest", [&](Simulation& sim) { guest(sim, "program").run(code); }}, {.seed = seed});
}

TEST_CASE("a real device does not exist for a guest, even through fopen or a raw call, and the report says so") {
    const Folder folder;
    const Pty pty{folder.path + "/stage"};
    std::vector<long> opened;
    const Report report = run_guest([&] {
        opened = {open(pty.path.c_str(), O_RDWR), syscall(SYS_open, pty.path.c_str(), O_RDWR),
                  std::fopen(pty.path.c_str(), "w") != nullptr ? 0 : -1};
    });
    CHECK(opened == std::vector<long>{-1, -1, -1});
    CHECK(report.exercised.back().name == "the device " + pty.path);
    CHECK(report.exercised.back().hit == 0);
}

TEST_CASE("a real listener refuses a guest, whose own descriptors are all that it can use") {
    const Listener listener;
    listener.listen();
    std::vector<int> errors;
    const Report report = run_guest([&] {
        const int stream = socket(AF_INET, SOCK_STREAM, 0);
        errors.push_back(
            ::connect(stream, reinterpret_cast<const sockaddr*>(&listener.address), sizeof listener.address) < 0 ? errno
                                                                                                                 : 0);
        errors.push_back(close(listener.socket.get()) < 0 ? errno : 0);
    });
    CHECK(errors == std::vector{ECONNREFUSED, EBADF});
    CHECK_FALSE(readable(listener.socket.get()));
    CHECK(report.exercised.back().name.starts_with("the address 127.0.0.1:"));
}

TEST_CASE("what a guest writes or removes does not outlast the run") {
    const Folder folder;
    std::ofstream{folder.path + "/settings"} << "old";
    std::string seen;
    run_guest([&] {
        std::ofstream{folder.path + "/settings", std::ios::app} << "er";
        std::ifstream{folder.path + "/settings"} >> seen;
        std::ofstream{folder.path + "/log"} << "text";
        std::remove((folder.path + "/settings").c_str());
    });
    CHECK(seen == "older");
    CHECK(std::filesystem::file_size(folder.path + "/settings") == 3);
    CHECK_FALSE(std::filesystem::exists(folder.path + "/log"));
}

TEST_CASE("a real file that is open for reading shows what the guest adds to it, and stays the same file") {
    const Folder folder;
    const std::string log = folder.path + "/log";
    std::ofstream{log} << "old\n";
    std::string added;
    struct stat before{};
    struct stat after{};
    run_guest([&] {
        std::ifstream tail{log};
        std::getline(tail, added);
        stat(log.c_str(), &before);
        std::ofstream{log, std::ios::app} << "new\n";
        stat(log.c_str(), &after);
        std::getline(tail, added);
    });
    CHECK(added == "new");
    CHECK(std::pair{before.st_dev, before.st_ino} == std::pair{after.st_dev, after.st_ino});
    CHECK(std::filesystem::file_size(log) == 4);

    bool is_back = true;
    run_guest([&] {
        const int reader = open(log.c_str(), O_RDONLY);
        unlink(log.c_str());
        futimens(reader, nullptr);
        is_back = std::filesystem::exists(log);
    });
    CHECK_FALSE(is_back);
}

TEST_CASE("a folder is listed in another order under some seeds, and two terminals are two files") {
    const Folder folder;
    std::set<std::string> orders;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        run_guest(
            [&] {
                for (const char* const name : {"/a", "/b", "/c"}) {
                    const std::ofstream made{folder.path + name};
                }
                std::string order;
                for (const auto& entry : std::filesystem::directory_iterator{folder.path}) {
                    order += entry.path().filename();
                }
                orders.insert(order);
            },
            seed);
    }
    CHECK(orders.contains("abc"));
    CHECK(orders.size() > 2);

    Rig rig;
    Guest& program = guest(rig.sim, "program");
    for (const std::string name : {"one", "two"}) {
        rig.sim.device<PeerModel>(name);
        program.attach("/dev/" + name, rig.sim.serial_link(name));
    }
    std::array<struct stat, 3> seen{};
    program.run([&] {
        stat("/dev/one", &seen.at(0));
        fstat(open("/dev/one", O_RDWR), &seen.at(1));
        stat("/dev/two", &seen.at(2));
    });
    CHECK((seen[0].st_ino == seen[1].st_ino && seen[0].st_rdev == seen[1].st_rdev));
    CHECK((seen[0].st_ino != seen[2].st_ino && seen[0].st_rdev != seen[2].st_rdev));
}

TEST_CASE("a call that is not simulated, and a signal with no handler, fail the run by name") {
    CHECK(run_guest([] { fork(); }).message.starts_with("program called fork"));
    CHECK(run_guest([] { syscall(SYS_inotify_init); }).message.contains("called inotify_init"));
    CHECK(run_guest([] { alarm(1), pause(); }).message.contains("killed by SIGALRM"));
    CHECK(run_guest([] { throw std::runtime_error("lamp on fire"); }).message.contains("lamp on fire"));
}

TEST_CASE("time and entropy are the simulation's, and a loop that polls the clock moves time on") {
    std::vector<unsigned> drawn;
    const auto draws = [&] {
        drawn.push_back(std::random_device{}());
        const auto end = std::chrono::steady_clock::now() + 10ms;
        while (std::chrono::steady_clock::now() < end) {
        }
        sleep(3600);
    };
    const Report report = run_guest(draws, 1);
    CHECK(report.verdict == Verdict::Passed);
    CHECK(report.elapsed / 1ms == 3'600'010);
    CHECK(run_guest(draws, 1).digest == report.digest);
    run_guest(draws, 2);
    CHECK((drawn[0] == drawn[1] && drawn[1] != drawn[2]));
}

TEST_CASE("a power loss kills a guest without unwinding it, and it can run again") {
    Rig rig;
    Guest& program = guest(rig.sim, "program");
    bool unwound = false;
    struct Mark {
        bool& set;
        ~Mark() { set = true; }
    };
    rig.sim.after(1s, [&] { rig.sim.crash(); });
    CHECK_THROWS_AS(program.run([&] {
        const Mark mark{unwound};
        sleep(10);
    }),
                    GuestKilled);
    CHECK_FALSE(unwound);
    CHECK(program.run([]() -> int { std::exit(3); }) == 3);
    CHECK_THROWS_AS(program.run([&] { rig.sim.heal(); }), Misuse);
}

TEST_CASE("an exit whose status nobody reads fails the run") {
    Simulation sim;
    guest(sim, "driver").run([] { std::exit(0); });
    CHECK_THROWS_AS(guest(sim, "driver").run([] { std::exit(1); }), GuestKilled);
    CHECK(sim.finish().message == "the guest 'driver' called exit(1)");
}

TEST_CASE("a name that is attached is found, and a guest at another rate than its device hears garbage") {
    Rig rig;
    rig.sim.device<PeerModel>("plc");
    const auto& meter = rig.sim.device<PeerModel>("meter");
    Guest& program = guest(rig.sim, "program");
    program.attach("plc.lab:502", rig.sim.tcp_link("plc"));
    program.attach("/dev/ttyUSB0", rig.sim.serial_link("meter", {.baud = 19'200}));
    CHECK_THROWS_AS(program.attach("/dev/ttyUSB1", rig.sim.link("plc")), Misuse);
    CHECK(program.run([] {
        addrinfo* found = nullptr;
        const int unknown = getaddrinfo("other.lab", "502", nullptr, &found);
        const addrinfo hints{.ai_flags = 0,
                             .ai_family = AF_INET,
                             .ai_socktype = SOCK_STREAM,
                             .ai_protocol = 0,
                             .ai_addrlen = 0,
                             .ai_addr = nullptr,
                             .ai_canonname = nullptr,
                             .ai_next = nullptr};
        if (getaddrinfo("plc.lab", "502", &hints, &found) != 0) {
            return false;
        }
        const int connected = ::connect(socket(AF_INET, SOCK_STREAM, 0), found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
        const int terminal = open("/dev/ttyUSB0", O_RDWR);
        termios line{};
        tcgetattr(terminal, &line);
        cfsetspeed(&line, B9600);
        tcsetattr(terminal, TCSANOW, &line);
        return unknown == EAI_NONAME && connected == 0 && write(terminal, "READ\n", 5) == 5 && tcdrain(terminal) == 0;
    }));
    CHECK(meter.heard.empty());
    CHECK(texts_of(rig.events, EventKind::WireTrouble).at(0).contains("the host sends at 9600 8N1"));
}

}  // namespace sluice::testing::containment
