// What takes a process of its own: a stack overflow, and a look through gdb.
#include <sluice/blocking.hpp>

#include "peers.hpp"

namespace sluice::testing::process_tests {

TEST_CASE("a stack overflow names its job and ends the process, and another fault is not taken for one") {
    for (const char* const executor : {"production", "simulation"}) {
        CAPTURE(executor);
        Child overflow{{HOST_SUBJECT, executor, "overflow"}};
        CHECK(overflow.wait() != 0);
        CHECK_MESSAGE(mentions(overflow.output(), "stack overflow in job 'Bottomless'"), overflow.output());

        Child stray{{HOST_SUBJECT, executor, "stray"}};
        CHECK(stray.wait() == overflow.wait());
        CHECK(!mentions(stray.output(), "stack overflow in job"));
    }
}

TEST_CASE("with no on_unsafe hook, a failed cleanup that nobody looks at is reported on standard error") {
    Child unsafe{{HOST_SUBJECT, "production", "unsafe"}};
    CHECK(unsafe.wait() == 0);
    CHECK_MESSAGE(mentions(unsafe.output(), "the cleanup of 'task' failed"), unsafe.output());
}

#ifdef __x86_64__
TEST_CASE("the gdb helper prints the stack of each parked job, and leaves the program able to go on") {
    Child gdb{{"gdb",
               "-batch",
               "-nx",
               "-iex",
               "set debuginfod enabled off",
               "-x",
               GDB_HELPER,
               "-ex",
               "set environment ASAN_OPTIONS detect_leaks=0",
               "-ex",
               "break all_parked",
               "-ex",
               "run",
               "-ex",
               "sluice-stacks",
               "-ex",
               "sluice-stacks runtime",
               "-ex",
               "continue",
               "--args",
               HOST_SUBJECT,
               "production",
               "park"}};
    gdb.wait();
    const std::string& output = gdb.output();
    INFO(output);
    std::size_t at = 0;
    for (const char* const part : {"task#1 waits: Answer", "await", "Bake#3 (child of task#1) waits: Sleep",
                                   "wait_for_the_oven", "subject.cpp:", "task#2 has not started", "task#4 is running",
                                   "Bake#3", "wait_for_the_oven", "exited normally"}) {
        at = output.find(part, at);
        REQUIRE_MESSAGE(at != std::string::npos, std::string{part});
    }
}
#endif

TEST_CASE("a process that a blocking call starts does not inherit blocked signals that should end it") {
    const auto blocked_in_child = [] {
        Child child{{"grep", "SigBlk", "/proc/self/status"}};
        static_cast<void>(soon([&] { return child.ended(); }));
        return std::stoull(child.output().substr(std::string_view{"SigBlk:"}.size()), nullptr, 16);
    };
    for (const bool pinned : {false, true}) {
        const Boundary tools{"tools", OnCancel::Drain, {.pinned = pinned}};
        Production host;
        const auto blocked = host.run([&](Scope& scope) { return tools.call(scope, "start", blocked_in_child); });
        CHECK(blocked == (blocked_in_child() | (1U << (SIGPIPE - 1U)) | (1U << (SIGXFSZ - 1U))));
    }
}

}  // namespace sluice::testing::process_tests
