// A program for tests that need a process of their own.
// Usage: host-subject production|simulation overflow|stray|unsafe|park|helper
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <string_view>
#include <tuple>

#include <sluice/host_ports.hpp>
#include <sluice/runtime.hpp>
#include <sluice/simulation.hpp>

// This file always has debug information, so gdb knows the library's types however that was built.
#include "kernel/executor.hpp"
#include "support/jobs.hpp"

namespace sluice::testing::subject {

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] Result<void> descend(Scope& scope, std::uint64_t depth) {
    std::array<volatile char, 200> frame{};
    SLUICE_TRY(scope.yield());
    SLUICE_TRY(depth == 0 ? Result<void>{} : descend(scope, depth - 1));
    return frame[0] == 0 ? Result<void>{} : scope.yield();
}

struct Bottomless {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    static Result<void> attempt(Scope& scope) { return descend(scope, 100'000'000); }
};

[[gnu::noinline]] Result<void> wait_for_the_oven(Scope& scope) {
    SLUICE_TRY(scope.sleep(1h));
    return scope.yield();
}

struct Bake {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2h};

    static Result<void> attempt(Scope& scope) { return wait_for_the_oven(scope); }
};

extern "C" [[gnu::noinline]] void all_parked(RuntimeBase& runtime) {
    asm volatile("" : : "r"(&runtime), "r"(detail::Kernel::active()) : "memory");
}

// Prints the ids of a helper, of its child and of a fork of this process, none of which would end by itself.
DeviceResult<> keep_a_helper(Scope& scope) {
    HelperPort port{"sdk", {"sh", "-c", "trap '' TERM HUP; exec 3<&-; sleep 200 & echo $$ $!; wait"}};
    SLUICE_TRY(port.connect(scope, 1min));
    const std::string ids = SLUICE_TRY(port.read(scope, Framing::delimited(), 1min));
    const pid_t forked = fork();
    if (forked == 0) {
        sleep(200);
        _exit(0);
    }
    std::cout << ids + " " + std::to_string(forked) + "\n" << std::flush;
    SLUICE_TRY(scope.sleep(2min));
    return {};
}

void play(RuntimeBase& runtime, std::string_view part) {
    runtime.boot(application()).value();
    if (part == "helper") {
        std::ignore = runtime.settle(runtime.submit(task([](Scope& scope) { return keep_a_helper(scope); })));
    }
    auto bystander = runtime.submit(task<Lanes::Serial>([](Scope& scope) { return scope.submit(Bake{}).await(); }));
    auto queued = runtime.submit(sleeper<Lanes::Serial>(1s));
    if (part == "unsafe") {
        runtime.submit(task(sleeps(1h), [](Scope&) -> Result<void> { return refused(Refusal::Unavailable); }));
    }
    runtime.advance({});
    std::ignore = runtime.settle(runtime.submit(task([&runtime, part](Scope& scope) -> Result<void> {
        if (part == "overflow") {
            return scope.submit(Bottomless{}).await();
        }
        if (part == "stray") {
            *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
        }
        all_parked(runtime);
        return {};
    })));
}

}  // namespace sluice::testing::subject

int main(int count, char** words) {
    const rlimit no_core{};
    if (count != 3 || setrlimit(RLIMIT_CORE, &no_core) != 0) {
        return 2;
    }
    if (std::string_view{words[1]} == "production") {
        sluice::Runtime runtime;
        sluice::testing::subject::play(runtime, words[2]);
    } else {
        sluice::Simulation runtime{{.strategy = sluice::Strategy::Fifo}};
        sluice::testing::subject::play(runtime, words[2]);
    }
}
