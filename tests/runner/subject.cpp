// A test program as a user would write it, but with every kind of bad scenario. The suite runs it as a child.
#include "subject.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include <sluice/runner.hpp>

namespace subject {

template <Lanes OnLane>
struct Increment {
    static constexpr auto name = "Increment";
    static constexpr auto lane = OnLane;
    static constexpr auto policy = sluice::Policy{.timeout = 1h};

    int* count;

    Result<void> attempt(Scope& scope) const {
        SLUICE_TRY(scope.yield("count"));
        const int read = *count;
        SLUICE_TRY(scope.yield("count"));
        *count = read + 1;
        return {};
    }
};

// Whether this seed is one of the quarter that go wrong.
bool unlucky(Scope& scope) { return scope.random(4) == 3; }

void when_unlucky(Simulation& sim, void (*act)()) {
    in_job(sim, [act](Scope& scope) {
        if (unlucky(scope)) {
            act();
        }
    });
}

template <Lanes OnLane>
int count_to(Simulation& sim, int jobs) {
    int& count = sim.make<int>(0);
    boot(sim);
    for (int job = 0; job < jobs; ++job) {
        static_cast<void>(sim.submit(Increment<OnLane>{&count}));
    }
    sim.advance(1s);
    return count;
}

int recurse(int depth) {
    std::array<volatile char, 512> frame{};
    frame[0] = 1;
    return depth == INT_MAX ? 0 : recurse(depth + 1) + frame[0];
}

SLUICE_SCENARIO("good/plain", sim) {
    in_job(sim, [](Scope& scope) { sluice::sometimes(scope, unlucky(scope), "a seed is unlucky"); });
}

SLUICE_SCENARIO("good/chatty", sim) { std::puts("hello from the scenario"); }

SLUICE_SCENARIO("good/uncovered", sim) { sluice::sometimes(sim, false, "pigs fly"); }

SLUICE_SCENARIO("good/serial", sim) { sluice::always(sim, count_to<Lanes::Bench>(sim, 2) == 2, "no count is lost"); }

// It takes real time outside its jobs, so that a test can act while a campaign is under way.
SLUICE_SCENARIO("slow/plain", sim) { ::usleep(2000); }

// One run that outlasts a short watchdog, in steps that do not.
SLUICE_SCENARIO("slow/long-run", sim) {
    boot(sim);
    for (int step = 0; step < 30; ++step) {
        static_cast<void>(sim.settle(sim.submit(Probe{[](Scope&) {}})));
        ::usleep(20'000);
    }
}

SLUICE_SCENARIO("fails/unlucky", sim) {
    in_job(sim, [](Scope& scope) { sluice::always(scope, !unlucky(scope), "luck holds"); });
}

SLUICE_SCENARIO("fails/two-ways", sim) {
    const int drawn = sim.random(8);
    sluice::always(sim, drawn != 6, "it is not six");
    sluice::always(sim, drawn != 7, "it is not seven");
}

SLUICE_SCENARIO("fails/race", sim) { sluice::always(sim, count_to<Lanes::Any>(sim, 6) == 6, "no count is lost"); }

SLUICE_SCENARIO("odd/../../<b>&\"'$(touch hit)\x1b[31m\n\xff", sim) {
    sluice::always(sim, false, "</failure>]]>&\"\x1b[2J\x01\xfe");
}

SLUICE_SCENARIO("dies/segfault", sim) {
    when_unlucky(sim, [] { std::raise(SIGSEGV); });
}

SLUICE_SCENARIO("dies/abort", sim) {
    when_unlucky(sim, [] {
        std::fputs("the pump is on fire\n", stderr);
        std::abort();
    });
}

SLUICE_SCENARIO("dies/after-a-mark", sim) {
    const bool is_rare = sim.random(10) == 3;
    sluice::sometimes(sim, is_rare, "it is rare");
    if (is_rare) {
        std::abort();
    }
}

SLUICE_SCENARIO("dies/exit", sim) {
    when_unlucky(sim, [] { std::_Exit(0); });
}

SLUICE_SCENARIO("dies/overflow", sim) {
    when_unlucky(sim, [] { recurse(0); });
}

SLUICE_SCENARIO("dies/after-a-race", sim) {
    if (count_to<Lanes::Any>(sim, 6) != 6) {
        std::abort();
    }
}

SLUICE_SCENARIO("dies/when-widened", sim) {
    if (count_to<Lanes::Bench>(sim, 2) != 2) {
        std::abort();
    }
}

// Only a sanitizer finds these.
SLUICE_SCENARIO("unsound/use-after-free", sim) {
    when_unlucky(sim, [] {
        volatile int* volatile const gone = new int;
        delete gone;
        [[maybe_unused]] const int read = *gone;
    });
}

SLUICE_SCENARIO("unsound/overflow", sim) {
    when_unlucky(sim, [] {
        volatile int most = INT_MAX;
        most = most + 1;
    });
}

SLUICE_SCENARIO("unsound/leak", sim) {
    when_unlucky(sim, [] {
        // Several, because a stale copy of the last pointer may be left where the sanitizer looks.
        for (int block = 0; block < 8; ++block) {
            [[maybe_unused]] const int* volatile const lost = new int;
        }
    });
}

SLUICE_SCENARIO("hangs/spin", sim) {
    in_job(sim, [](Scope&) {
        for (volatile bool spinning = true; spinning;) {
        }
    });
}

SLUICE_SCENARIO("hangs/spin-with-events", sim) {
    in_job(sim, [](Scope& scope) {
        for (;;) {
            sluice::sometimes(scope, true, "it spins");
        }
    });
}

SLUICE_SCENARIO("real/clock", sim) {
    in_job(sim, [](Scope&) { static_cast<void>(std::chrono::steady_clock::now()); });
}

SLUICE_SCENARIO("real/time", sim) {
    in_job(sim, [](Scope&) { static_cast<void>(std::time(nullptr)); });
}

SLUICE_SCENARIO("real/sleep", sim) {
    in_job(sim, [](Scope&) { std::this_thread::sleep_for(1us); });
}

SLUICE_SCENARIO("real/entropy", sim) {
    in_job(sim, [](Scope&) { static_cast<void>(std::random_device{}()); });
}

SLUICE_SCENARIO("real/thread", sim) {
    in_job(sim, [](Scope&) { std::thread{[] {}}.join(); });
}

SLUICE_SCENARIO("leaks/state", sim) {
    static int earlier_runs = 0;
    in_job(sim, [](Scope& scope) { sluice::sometimes(scope, earlier_runs++ == 0, "it is the first run"); });
}

// Its order depends on where the allocator put things.
SLUICE_SCENARIO("leaks/addresses", sim) {
    std::vector<std::unique_ptr<std::array<char, 700>>> blocks(8);
    for (auto& block : blocks) {
        block = std::make_unique<std::array<char, 700>>();
        sluice::sometimes(sim, std::hash<void*>{}(block.get()) % 23 < 11, "it is in an early bucket");
    }
}

SLUICE_SCENARIO("leaks/until-it-dies", sim) {
    static int earlier_runs = 0;
    if (++earlier_runs == 30) {
        std::abort();
    }
}

// The variable simulates a change to the code between a recording and its replay.
SLUICE_SCENARIO("changes/pump", sim) {
    const char* const variable = std::getenv("SUBJECT_PUMP");
    const std::string_view state = variable != nullptr ? variable : "broken";
    in_job(sim, [state](Scope& scope) {
        if (state == "crashing") {
            std::abort();
        }
        sluice::always(scope, state == "mended", "the pump runs");
    });
}

}  // namespace subject

int main(int argc, char** argv) {
    if (std::getenv("SUBJECT_TWICE") != nullptr) {
        sluice::detail::register_scenario("good/plain", [](sluice::Simulation&) {});
    }
    return sluice::run_command_line(argc, argv);
}
