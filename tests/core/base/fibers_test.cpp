// What each job has for itself: its exceptions, its errno and its guarded stack (contract A4).
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <limits>
#include <tuple>

#include "support/bodies.hpp"

namespace sluice::testing::fibers_test {

using namespace bodies;

constexpr std::size_t kibibyte = 1024;

TEST_CASE("jobs that wait inside catch each rethrow their own exception") {
    Rig rig;
    const auto rethrows = [](std::string text, Duration wait) {
        return task([text = std::move(text), wait](Scope& scope) -> Result<std::string> {
            try {
                try {
                    throw std::runtime_error(text);
                } catch (...) {
                    SLUICE_TRY(scope.sleep(wait));
                    throw;
                }
            } catch (const std::runtime_error& caught) {
                return caught.what();
            }
        });
    };
    auto first = rig.sim.submit(rethrows("first", 1s));
    auto second = rig.sim.submit(rethrows("second", 2s));
    rig.sim.advance(0s);
    CHECK_FALSE(static_cast<bool>(std::current_exception()));
    CHECK(rig.sim.settle(first) == "first");
    CHECK(rig.sim.settle(second) == "second");
}

TEST_CASE("a new job sees no exception of the job or the caller that ran before it") {
    Rig rig;
    rig.sim.expect_panic();
    const auto is_clean = [](Scope& /*scope*/) -> Result<bool> {
        return std::uncaught_exceptions() == 0 && !std::current_exception();
    };
    auto unwinding = rig.sim.submit(task([](Scope& scope) {
        const OnExit waits{[&] {
            CHECK(scope.sleep(1s).has_value());
            CHECK(std::uncaught_exceptions() == 1);
        }};
        return throws(scope);
    }));
    try {
        throw std::runtime_error("the caller's");
    } catch (const std::runtime_error&) {
        CHECK(rig.run(is_clean) == true);
        CHECK(static_cast<bool>(std::current_exception()));
    }
    CHECK(rig.sim.settle(unwinding) == refused(Refusal::Panicked));
}

TEST_CASE("an exception of any type is a panic") {
    Rig rig;
    rig.sim.expect_panic("not a std::exception");
    CHECK(rig.run([](Scope& /*scope*/) -> Result<void> { throw Error{Flaw::Fatal}; }) == refused(Refusal::Panicked));
}

TEST_CASE("each job keeps its own errno across a wait") {
    Simulation sim;
    REQUIRE(sim.boot(application()).has_value());
    const auto keeps = [](int number) {
        return task([number](Scope& scope) -> Result<int> {
            errno = number;
            SLUICE_TRY(scope.sleep(1s));
            return errno;
        });
    };
    auto first = sim.submit(keeps(EIO));
    auto second = sim.submit(keeps(EPIPE));
    CHECK(sim.settle(first) == EIO);
    CHECK(sim.settle(second) == EPIPE);
}

TEST_CASE("A4: a job that cannot get a stack answers Exhausted, as a refused submission, and hands its slot on") {
    Rig rig{application().stack_size(std::numeric_limits<std::size_t>::max())};
    auto first = rig.sim.submit(sleeper<Lanes::Serial>(1s));
    CHECK(rig.run<Lanes::Serial>(succeeds, succeeds) == refused(Refusal::Exhausted));
    CHECK(first.take() == refused(Refusal::Exhausted));
    CHECK(rig.events.count(EventKind::AttemptStarted) == 0);
}

TEST_CASE("A4: a queued job has no stack, so a whole queue is served by a few") {
    std::vector<const void*> frames;
    Rig rig;
    for (int count = 0; count < 100; ++count) {
        rig.sim.submit(task<Lanes::Serial>([&](Scope& scope) {
            if (const void* const frame = __builtin_frame_address(0); frames.empty() || frames.front() != frame) {
                frames.push_back(frame);
            }
            return scope.sleep(1s);
        }));
    }
    rig.sim.advance(200s);
    std::ranges::sort(frames);
    CHECK(std::ranges::unique(frames).begin() - frames.begin() <= 2);
}

TEST_CASE("A4: a stack that is too small to run on refuses the boot") {
    Simulation sim;
    const auto booted = sim.boot(application().stack_size(100));
    REQUIRE_FALSE(booted.has_value());
    CHECK(booted.error().message.contains("stack_size of 100 bytes"));
}

// Touches only the far end of a frame of that size.
template <std::size_t Bytes>
[[gnu::noinline, gnu::no_sanitize_address]] Result<void> uses_stack(Scope& /*scope*/) {
    std::array<volatile char, Bytes> frame;  // NOLINT(cppcoreguidelines-pro-type-member-init): left untouched
    volatile char* volatile const far_end = frame.data();
    *far_end = 1;
    return {};
}

// Runs the body in another process, above the stacks of other jobs, and gives the signal that ended it, or 0.
int signal_from(std::size_t stack_size, Result<void> (*body)(Scope&)) {
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        close(STDERR_FILENO);
        std::ignore = std::signal(SIGSEGV, SIG_DFL);  // not doctest's handler, nor a sanitizer's
        Simulation sim{{.strategy = Strategy::Fifo}};
        const bool booted = sim.boot(application().stack_size(stack_size)).has_value();
        auto handle =
            sim.submit(task([body](Scope& scope) { return scope.sleep(1s) ? body(scope) : gives_up(scope); }));
        for (int count = 0; count < 16; ++count) {
            sim.submit(sleeper(1min));
        }
        std::_Exit(booted && sim.settle(handle).has_value() ? 0 : 1);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : -WEXITSTATUS(status);
}

TEST_CASE("A4: stacks are guarded, even against one large frame, and their size is a boot option") {
    CHECK(signal_from(128 * kibibyte, uses_stack<96 * kibibyte>) == 0);
    CHECK(signal_from(128 * kibibyte, uses_stack<160 * kibibyte>) == SIGSEGV);
    CHECK(signal_from(128 * kibibyte, uses_stack<480 * kibibyte>) == SIGSEGV);
    CHECK(signal_from(512 * kibibyte, uses_stack<480 * kibibyte>) == 0);
}

}  // namespace sluice::testing::fibers_test
