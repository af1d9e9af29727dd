// Bugs between threads, each beside its fix.
#include <condition_variable>
#include <mutex>
#include <thread>

#include <sluice/posix.hpp>
#include <sluice/sim.hpp>

#include "leaks.hpp"
#include "support/rig.hpp"

namespace sluice::testing::guest_threads {

// Gives the message of the bug, which has to replay, and requires that the fix passes.
std::string bug_in(void (*code)(Simulation&, bool fixed)) {
    const auto version = [code](bool fixed) {
        return Scenario{"threads", [code, fixed](Simulation& sim) {
                            guest(sim, "program").run([&] {
                                GUESTS_LEAK;  // one that is killed frees nothing
                                code(sim, fixed);
                            });
                        }};
    };
    const Findings mended = explore(version(true), 300);
    CHECK_MESSAGE((mended.passed() && mended.uncovered().empty()), mended.summary());
    const Findings found = explore(version(false), 300);
    REQUIRE(found.failures.size() == 1);
    CHECK_FALSE(replay(version(false), found.failures[0].trace).value().diverged_at);
    return found.failures[0].trace.report.message;
}

TEST_CASE("threads that hand over many times at one instant are no livelock, and take little time") {
    Rig rig{{.step_limit = 20'000}};
    guest(rig.sim, "players").run([] {
        std::mutex mutex;
        std::condition_variable changed;
        int turn = 0;
        const auto play = [&](int own) {
            for (std::unique_lock lock{mutex}; own < 20'000; own += 2) {
                changed.wait(lock, [&] { return turn == own; });
                ++turn;
                changed.notify_one();
            }
        };
        const std::jthread other{play, 1};
        play(0);
    });
    CHECK(rig.sim.now() < at(1ms));
}

TEST_CASE("a lock order") {
    constexpr int line_of_the_second_lock = __LINE__ + 6;
    const std::string message = bug_in([](Simulation& /*sim*/, bool fixed) {
        std::mutex stage;
        std::mutex laser;
        const auto use = [](std::mutex& first, std::mutex& second) {
            const std::scoped_lock one{first};
            const std::scoped_lock other{second};
        };
        const std::jthread helper{[&] { fixed ? use(stage, laser) : use(laser, stage); }};
        use(stage, laser);
    });
    CHECK(message.contains("program waits for a mutex, and so for program thread 2"));
    CHECK(message.contains("program thread 2 waits for a mutex, and so for program"));
    const std::string site = " is in a lambda in sluice::testing::guest_threads::";
    CHECK_MESSAGE((message.contains("program" + site) && message.contains("thread 2" + site)), message);
    CHECK_MESSAGE(message.contains(" at threads_test.cpp:" + std::to_string(line_of_the_second_lock)), message);
}

TEST_CASE("a lost wake-up") {
    CHECK(bug_in([](Simulation& /*sim*/, bool fixed) {
              std::mutex mutex;
              std::condition_variable changed;
              std::atomic<bool> done = false;
              const std::jthread worker{[&] {
                  const auto lock = fixed ? std::unique_lock{mutex} : std::unique_lock<std::mutex>{};
                  done = true;
                  changed.notify_one();
              }};
              std::unique_lock lock{mutex};
              changed.wait(lock, [&] { return done.load(); });
          }).contains("program waits for a condition"));
}

TEST_CASE("a missing loop round a condition") {
    CHECK(bug_in([](Simulation& sim, bool fixed) {
              std::mutex mutex;
              std::condition_variable changed;
              bool homed = false;
              const std::jthread worker{[&] {
                  std::this_thread::sleep_for(1s);
                  const std::scoped_lock lock{mutex};
                  homed = true;
                  changed.notify_one();
              }};
              std::unique_lock lock{mutex};
              for (bool first = true; !homed && (first || fixed); first = false) {
                  changed.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): that is the bug
              }
              always(sim, homed, "it has homed");
          }).contains("it has homed"));
}

}  // namespace sluice::testing::guest_threads
