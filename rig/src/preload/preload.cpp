// The object that is preloaded into a rig's program, with the code of posix/src/inside/. The program's threads are
// real, but only one runs at a time. That one sends its request to the simulation, reads the answer, and hands over to
// the thread that the answer is for.
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "inside/interpose.hpp"
#include "inside/trap.hpp"
#include "lone_locks.hpp"
#include "orders.hpp"

namespace sluice::posix {

namespace {

struct Turn {
    std::atomic<int> has_come = 0;
    Reply reply{};
    long leaver = 0;  // the real id of a thread that has handed over and is ending
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Turn own_turn;
[[gnu::tls_model("initial-exec")]] constinit thread_local volatile char* own_trap = nullptr;
constinit rig::LoneLocks lone_locks;
constinit long simulation = 0;  // its process id

// The C library's own calls in between go to the kernel.
auto untrapped(const auto& function) {
    *own_trap = 0;
    const auto outcome = function();
    *own_trap = 1;
    return outcome;
}

void send_request(const Request& request) {
    real_call(SYS_sendto, {rig::socket_descriptor, as_argument(&request), sizeof request, MSG_NOSIGNAL});
}

rig::Order receive_order() {
    rig::Order order;
    long size = -EINTR;
    while (size == -EINTR) {
        size = real_call(SYS_read, {rig::socket_descriptor, as_argument(&order), sizeof order});
    }
    if (size != sizeof order) {
        real_call(SYS_exit_group, {EXIT_FAILURE});  // the simulation has gone
    }
    return order;
}

void say_started() {
    own_trap = prepare_trap();
    send_request({as_argument(Operation::Started),
                  {real_call(SYS_getpid), as_argument(pthread_self()), own_trap != nullptr ? 1 : 0}});
    if (own_trap == nullptr) {
        real_call(SYS_exit_group, {EXIT_FAILURE});
    }
    *own_trap = 1;
}

// It returns only in a child, once for each run. `_Fork` calls none of the program's handlers.
void serve_forks() {
    const int error = errno;
    for (;;) {
        const pid_t child = untrapped(_Fork);
        if (child == 0) {
            real_call(SYS_prctl, {PR_SET_PDEATHSIG, SIGKILL});
            errno = error;
            forget_trap();
            return say_started();
        }
        int status = SIGKILL;
        while (child > 0 && real_call(SYS_wait4, {child, as_argument(&status)}) == -EINTR) {
        }
        send_request({as_argument(Operation::Died), {status}});
        while (receive_order().thread != 0) {  // it was for the child
        }
    }
}

// A thread's id is the address of its control block, and its thread-locals lie at fixed distances from that.
void hand_over(const rig::Order& order, long leaver) {
    Turn& turn = *pointer<Turn>(as_argument(&own_turn) - as_argument(pthread_self()) + as_argument(order.thread));
    turn.reply = order.reply;
    turn.leaver = leaver;
    turn.has_come = 1;
    real_call(SYS_futex, {as_argument(&turn.has_come), FUTEX_WAKE_PRIVATE, 1});
}

Reply await_turn() {
    while (own_turn.has_come.exchange(0) == 0) {
        real_call(SYS_futex, {as_argument(&own_turn.has_come), FUTEX_WAIT_PRIVATE, 0});
    }
    // Whether the C library can use its stack again must not depend on how quick it is to end.
    while (own_turn.leaver != 0 && real_call(SYS_tgkill, {real_call(SYS_getpid), own_turn.leaver, 0}) == 0) {
        real_call(SYS_sched_yield);
    }
    return own_turn.reply;
}

struct Start {
    void* (*function)(void*);
    void* argument;
};

void* enter_thread(void* erased) {
    own_trap = prepare_trap();
    await_turn();
    own_thread = {.is_guest = true, .first_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
    *own_trap = 1;
    const Start start = *static_cast<Start*>(erased);
    std::free(erased);
    return own_thread.result = start.function(start.argument);
}

int start_thread(pthread_t* id, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
    static constinit std::atomic<void*> known = nullptr;
    auto* const create = runner::next_definition<decltype(start_thread)>(known, "pthread_create");
    call(Operation::EndStartUp);
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes != nullptr) {
        pthread_attr_getdetachstate(attributes, &state);
    }
    auto* const start = static_cast<Start*>(std::malloc(sizeof(Start)));
    *start = {function, argument};
    if (const int error = untrapped([&] { return create(id, attributes, enter_thread, start); }); error != 0) {
        std::free(start);
        return error;
    }
    return as_error_number(call(Operation::Spawn, *id, state == PTHREAD_CREATE_DETACHED));
}

// The processor's counter of cycles is a real clock, so reading it faults, and gives virtual nanoseconds.
void on_fault(int signal, siginfo_t* information, void* context) {
    auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const auto* const code = pointer<const char>(registers[REG_RIP]);
    const bool is_refused = signal == SIGSEGV && information->si_code == SI_KERNEL;
    const int length = !is_refused                                 ? 0
                       : std::memcmp(code, "\x0f\x31", 2) == 0     ? 2
                       : std::memcmp(code, "\x0f\x01\xf9", 3) == 0 ? 3
                                                                   : 0;
    note_caller(code, pointer<void>(registers[REG_RSP]));
    if (length == 0) {
        call(Operation::Crashed, signal);
    }
    timespec time{};
    call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    const auto cycles = static_cast<std::uint64_t>((time.tv_sec * 1'000'000'000) + time.tv_nsec);
    registers[REG_RAX] = static_cast<greg_t>(cycles & UINT32_MAX);
    registers[REG_RDX] = static_cast<greg_t>(cycles >> 32U);
    registers[REG_RCX] = length == 3 ? 0 : registers[REG_RCX];
    registers[REG_RIP] += length;
}

// The object is linked so that this runs before any other library's constructor.
[[gnu::constructor]] void take_over() {
    simulation = real_call(SYS_getppid);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // so that lines come in order among the wire traffic
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
        catch_real_signal(signal, on_fault);
    }
    real_call(SYS_prctl, {PR_SET_TSC, PR_TSC_SIGSEGV});
    own_thread = {.is_guest = true, .first_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
    say_started();
    receive_order();
}

}  // namespace

Reply ask(const Request& request) {
    if (lone_locks.serves(request)) {
        return {};
    }
    send_request(request);
    rig::Order order = receive_order();
    if (order.thread == 0) {
        serve_forks();
        order = receive_order();
    }
    if (order.thread == pthread_self()) {
        return order.reply;
    }
    // The first thread only sleeps when it has ended, because the process's memory is reached through it.
    const long own_id = request.is(Operation::Ended) ? real_call(SYS_gettid) : 0;
    const bool leaves = own_id != 0 && own_id != real_call(SYS_getpid);
    hand_over(order, leaves ? own_id : 0);
    if (leaves) {
        real_call(SYS_exit);
    }
    return await_turn();
}

// The filter of program/launch.cpp lets only this old form of `open` write.
long map_real_file(Arguments arguments, bool is_writable) {
    std::array<char, 64> path{"/proc/"};
    char* end = std::to_chars(path.data() + std::strlen(path.data()), path.data() + 32, simulation).ptr;
    std::to_chars(stpcpy(end, "/fd/"), &path.back(), arguments[4]);
    arguments[4] = real_call(SYS_open, {as_argument(path.data()), is_writable ? O_RDWR : O_RDONLY});
    const long mapped = real_call(SYS_mmap, arguments);
    real_call(SYS_close, {arguments[4]});
    return mapped;
}

void let_go_of_thread(pthread_t thread, bool is_joined) {
    static constinit std::atomic<void*> known_join = nullptr;
    static constinit std::atomic<void*> known_detach = nullptr;
    if (is_joined) {
        // It does not wait, and so not for a first thread that only sleeps.
        runner::next_definition<int(pthread_t, void**)>(known_join, "pthread_tryjoin_np")(thread, nullptr);
    } else {
        runner::next_definition<int(pthread_t)>(known_detach, "pthread_detach")(thread);
    }
}

SLUICE_INTERPOSE(pthread_create, int,
                 (pthread_t * id, const pthread_attr_t* attributes, void* (*function)(void*), void* argument),
                 (id, attributes, function, argument), start_thread(id, attributes, function, argument))

}  // namespace sluice::posix
