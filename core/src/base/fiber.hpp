// Switching between stacks, with all that has to follow a switch: exception state, errno and the sanitizers.
//
// This uses the layer of Boost.Context beneath `fiber`, because destroying a suspended `fiber` throws through it, which
// crashes a job that is parked in a destructor or has a catch-all. Here a fiber is only ever switched away from, never
// destroyed.
#pragma once

#include <cxxabi.h>
#include <boost/context/detail/fcontext.hpp>

#include <cerrno>
#include <cstring>
#include <new>

#include "sanitizers.hpp"
#include "stack_pool.hpp"

namespace sluice::detail {

// The thread's own stack is also a Fiber, which has no Stack.
struct Fiber {
    boost::context::detail::fcontext_t context = nullptr;
    Stack* stack = nullptr;
    bool fresh = false;  // it has yet to begin
#if SLUICE_ASAN
    void* fake_stack = nullptr;
    const void* bottom = nullptr;
    std::size_t size = 0;
#endif
#if SLUICE_TSAN
    void* tsan = nullptr;
#endif
};

// Made on the thread that runs the fibers, because it holds the addresses of that thread's state.
class FiberSwitch {
public:
    using Transfer = boost::context::detail::transfer_t;

    // `entry` calls `begin` first and `exit_to` last.
    static void prepare(Fiber& fiber, Stack& stack, void* top, void (*entry)(Transfer)) {
        const auto size = static_cast<std::size_t>(static_cast<std::byte*>(top) - stack.bottom);
        fiber.stack = &stack;
        fiber.fresh = true;
        fiber.context = boost::context::detail::make_fcontext(top, size, entry);
#if SLUICE_ASAN
        fiber.bottom = stack.bottom;
        fiber.size = size;
#endif
#if SLUICE_TSAN
        fiber.tsan = __tsan_create_fiber(0);
#endif
    }

    // Call it before each stretch of switching: a runtime may be driven by one thread now and another later.
    void adopt_thread([[maybe_unused]] Fiber& own) {
        exceptions_ = abi::__cxa_get_globals();
        errno_ = &errno;
#if SLUICE_TSAN
        own.tsan = __tsan_get_current_fiber();
#endif
    }

    void begin(Fiber& self, Transfer transfer) {
        self.fresh = false;
        arrive(self, transfer);
        forget_exceptions();
        *errno_ = 0;
    }

    // Returns when another fiber switches back.
    [[gnu::always_inline]] void switch_to(Fiber& self, Fiber& next) {
        Exceptions exceptions;
        std::memcpy(&exceptions, exceptions_, sizeof exceptions);
        const int error = *errno_;
        arrive(self, leave(self, next, &self));
        std::memcpy(exceptions_, &exceptions, sizeof exceptions);
        *errno_ = error;
    }

    // It never returns, but is not marked so, because that would keep the compiler from making it a tail call.
    [[gnu::always_inline]] void exit_to(Fiber& self, Fiber& next) {
#if SLUICE_TSAN
        finished_ = self.tsan;
#endif
        release_stack(*self.stack);
        leave(self, next, nullptr);
    }

    void forget_exceptions() { std::memset(exceptions_, 0, sizeof(Exceptions)); }

private:
    // __cxa_eh_globals of the Itanium C++ ABI. It is per thread, so without a copy for each fiber, two that wait inside
    // `catch` would rethrow and free each other's exceptions.
    struct Exceptions {
        void* caught;
        unsigned int uncaught;
    };

    [[gnu::always_inline]] Transfer leave([[maybe_unused]] Fiber& self, Fiber& next, Fiber* resumable) {
#if SLUICE_ASAN
        __sanitizer_start_switch_fiber(resumable != nullptr ? &self.fake_stack : nullptr, next.bottom, next.size);
#endif
        const boost::context::detail::fcontext_t target = next.context;
#if SLUICE_TSAN
        __tsan_switch_to_fiber(next.tsan, 0);
#endif
        return next.fresh ? boost::context::detail::jump_fcontext(target, resumable)
                          : boost::context::detail::ontop_fcontext(target, resumable, pass_on);
    }

    // The processor predicts returns from a stack of the calls that it has seen. Boost's plain switch is a call that
    // never returns, after which every return is mispredicted. Resuming through this function supplies that return.
    __attribute__((no_sanitize("address", "thread"))) static Transfer pass_on(Transfer transfer) { return transfer; }

    [[gnu::always_inline]] void arrive([[maybe_unused]] Fiber& self, Transfer transfer) {
        auto* const previous = static_cast<Fiber*>(transfer.data);
#if SLUICE_ASAN
        // This is also how the bounds of the thread's own stack become known.
        __sanitizer_finish_switch_fiber(self.fake_stack, previous != nullptr ? &previous->bottom : nullptr,
                                        previous != nullptr ? &previous->size : nullptr);
#endif
        if (previous != nullptr) {
            previous->context = transfer.fctx;
        }
#if SLUICE_TSAN
        if (previous == nullptr) {
            __tsan_destroy_fiber(finished_);
        }
#endif
    }

    void* exceptions_ = nullptr;
    int* errno_ = nullptr;
#if SLUICE_TSAN
    void* finished_ = nullptr;
#endif
};

}  // namespace sluice::detail
