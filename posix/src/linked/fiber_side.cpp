#include "fiber_side.hpp"

#include <sys/syscall.h>

#include <boost/context/detail/fcontext.hpp>
#include <csetjmp>

#include "base/sanitizers.hpp"
#include "base/stack_pool.hpp"
#include "inside/interpose.hpp"
#include "inside/trap.hpp"
#include "lender.hpp"

// The C library's header declares these only for C, whose `pthread_cleanup_push` calls them.
extern "C" void __pthread_register_cancel(__pthread_unwind_buf_t* buffer);    // NOLINT(bugprone-reserved-identifier)
extern "C" void __pthread_unregister_cancel(__pthread_unwind_buf_t* buffer);  // NOLINT(bugprone-reserved-identifier)

namespace sluice::posix {

namespace {

namespace context = boost::context::detail;

class FiberSide;

[[gnu::tls_model("initial-exec")]] constinit thread_local FiberSide* own_side = nullptr;

#if SLUICE_ASAN
// The check for leaks reads each thread's stack, and a guest's may have been unmapped by then.
__attribute__((no_sanitize("address", "undefined"), noinline)) void restore_stack_of(Lender& lender) {
    const std::uintptr_t home = current_storage();
    switch_storage(lender.storage);
    __sanitizer_start_switch_fiber(nullptr, &lender, Lender::stack_size);
    __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
    switch_storage(home);
}
#endif

class FiberSide final : public Side {
public:
    FiberSide(detail::SimExecutor& executor, volatile char& its_trap, Lender& lender, detail::Stack& stack,
              std::move_only_function<void()> body)
        : trap(its_trap),
          executor_(executor),
          lender_(lender),
          stack_(stack),
          body_(std::move(body)),
          guest_(context::make_fcontext(stack.top(), stack.usable(), enter)) {}

    ~FiberSide() override { return_lender(lender_); }

    [[gnu::noinline]] const Request& resume(const Reply& reply) override {
        const std::uintptr_t home = current_storage();
        reply_ = &reply;
        executor_.leave_guest = leave_guest;
        switch_storage(lender_.storage);
        trap = 1;
        guest_ = context::jump_fcontext(guest_, this).fctx;
        trap = 0;
        switch_storage(home);
        executor_.leave_guest = nullptr;
        return *request_;
    }

    Reply ask(const Request& request) {
        request_ = &request;
        home_ = context::jump_fcontext(home_, nullptr).fctx;
        return *reply_;
    }

    std::unique_ptr<Side> spawn(const Arguments& arguments) override {
        auto* const function = pointer<void*(void*)>(arguments[2]);
        std::unique_ptr<Side> made = fiber_side(
            executor_, [function, argument = pointer<void>(arguments[3])] { own_thread.result = function(argument); });
        if (made) {
            *pointer<pthread_t>(arguments[0]) = made->id();
        }
        return made;
    }

    void finish() override {
        body_ = nullptr;
#if SLUICE_ASAN
        restore_stack_of(lender_);
#endif
        detail::release_stack(stack_);
    }

    [[nodiscard]] pthread_t id() const override { return lender_.id; }

    volatile char& trap;

private:
    // Not instrumented, because a sanitizer may make system calls before `own_thread` is right.
    __attribute__((no_sanitize("address"))) static void enter(context::transfer_t transfer) {
        auto& self = *static_cast<FiberSide*>(transfer.data);
        self.home_ = transfer.fctx;
        own_thread.is_guest = false;  // the lender's last borrower may be gone
#if SLUICE_ASAN
        // The sanitizer takes this for the lender, so it has to be told only once which stack that is on.
        __sanitizer_start_switch_fiber(nullptr, self.stack_.bottom, self.stack_.usable());
        __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
#endif
        reset_thread_locals();
        forget_thread_values();
        own_side = &self;
        const auto bottom = reinterpret_cast<std::uintptr_t>(self.stack_.bottom);
        own_thread = {true, bottom, bottom + self.stack_.usable(),
                      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
        errno = 0;
        // `pthread_exit` unwinds as far as the outermost cleanup handler, and this one does not go on from there.
        __pthread_unwind_buf_t outermost;
        if (__sigsetjmp(reinterpret_cast<__jmp_buf_tag*>(outermost.__cancel_jmp_buf), 0) == 0) {
            __pthread_register_cancel(&outermost);
            own_side->body_();
        }
        __pthread_unregister_cancel(&outermost);
        destroy_thread_values();
        call(SYS_exit);
    }

    detail::SimExecutor& executor_;
    Lender& lender_;
    detail::Stack& stack_;
    std::move_only_function<void()> body_;
    context::fcontext_t guest_;
    context::fcontext_t home_ = nullptr;
    const Request* request_ = nullptr;
    const Reply* reply_ = nullptr;
};

int start_thread(pthread_t* id, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes != nullptr) {
        pthread_attr_getdetachstate(attributes, &state);
    }
    return as_error_number(call(Operation::Spawn, id, state == PTHREAD_CREATE_DETACHED, function, argument));
}

}  // namespace

std::unique_ptr<Side> fiber_side(detail::SimExecutor& executor, std::move_only_function<void()> body) {
    constexpr std::size_t stack_size = std::size_t{8} << 20U;
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_trap);
    volatile char* const trap = prepare_trap();
    if (trap == nullptr) {
        throw Misuse(std::string{needs_a_later_kernel});
    }
    Lender* const lender = borrow_lender();
    detail::Stack* const stack = lender != nullptr ? detail::acquire_stack(stack_size) : nullptr;
    if (stack == nullptr && lender != nullptr) {
        return_lender(*lender);
    }
    return stack != nullptr ? std::make_unique<FiberSide>(executor, *trap, *lender, *stack, std::move(body)) : nullptr;
}

void leave_guest(const std::function<void()>& function) { call(Operation::Run, &function); }

Reply ask(const Request& request) { return own_side->ask(request); }

long map_real_file(Arguments arguments, bool /*is_writable*/) { return real_call(SYS_mmap, arguments); }

void let_go_of_thread(pthread_t /*thread*/, bool /*is_joined*/) {}

SLUICE_INTERPOSE_GUARDED(pthread_create, int,
                         (pthread_t * id, const pthread_attr_t* attributes, void* (*function)(void*), void* argument),
                         (), start_thread(id, attributes, function, argument))

// The handlers of `atexit` belong to the scenario's process.
SLUICE_INTERPOSE(exit, void, (int status), (status), static_cast<void>(call(SYS_exit_group, status)))

}  // namespace sluice::posix

extern "C" bool sluice_runs_guest() { return sluice::posix::own_thread.is_guest; }

#if SLUICE_ASAN
// The report needs real files, and starts a symbolizer.
extern "C" void __asan_on_error() {
    if (std::exchange(sluice::posix::own_thread.is_guest, false)) {
        sluice::posix::own_side->trap = 0;
    }
}
#endif
