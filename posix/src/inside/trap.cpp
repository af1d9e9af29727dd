#include "trap.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "requests.hpp"

// The only instructions from which the kernel takes calls while the trap is on. Unwinders know the way back
// from a signal handler by its bytes, and gdb also by its name.
asm(R"(
    .pushsection .text
sluice_untrapped_begin:
sluice_untrapped_call:
    .cfi_startproc
    mov %rdi, %rax
    mov 0(%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %r10
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
    syscall
    ret
    .cfi_endproc
    nop
__restore_rt:
    movq $15, %rax
    syscall
    ud2
sluice_untrapped_end:
    .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] long sluice_untrapped_call(long number, const long* arguments);
[[gnu::visibility("hidden")]] void sluice_untrapped_return() __asm__("__restore_rt");
[[gnu::visibility("hidden")]] extern const char sluice_untrapped_begin;
[[gnu::visibility("hidden")]] extern const char sluice_untrapped_end;
}

namespace sluice::posix {

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local volatile char trap_switch = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_prepared = false;

// It runs on the guest's stack, and may switch to other fibers before it returns.
void on_trap(int /*signal*/, siginfo_t* information, void* context) {
    auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const long number = information->si_syscall;
    if (number == SYS_rt_sigreturn) {
        registers[REG_RIP] = reinterpret_cast<greg_t>(&sluice_untrapped_return);  // a real signal's handler has ended
        return;
    }
    const Arguments arguments{registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                              registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    // On any other stack it is the handler of a real signal, such as the one that names a crash.
    const auto stack = static_cast<std::uintptr_t>(registers[REG_RSP]);
    if (!own_thread.is_guest || stack < own_thread.stack_bottom || stack > own_thread.stack_top) {
        registers[REG_RAX] = real_call(number, arguments);
        return;
    }
    note_caller(pointer<void>(registers[REG_RIP]), pointer<void>(registers[REG_RSP]));
    registers[REG_RAX] = request(number, arguments);
}

}  // namespace

long real_call(long number, const Arguments& arguments) { return sluice_untrapped_call(number, arguments.data()); }

// In the kernel's own form, since the C library would put in a way back from the handler that is itself trapped.
void catch_real_signal(int signal, void (*handler)(int, siginfo_t*, void*)) {
    constexpr unsigned long has_restorer = 0x04000000;
    const SignalAction action{reinterpret_cast<std::uintptr_t>(handler), SA_SIGINFO | SA_NODEFER | has_restorer,
                              reinterpret_cast<std::uintptr_t>(sluice_untrapped_return)};
    const std::uint64_t only_this = std::uint64_t{1} << (signal - 1);
    real_call(SYS_rt_sigaction, {signal, as_argument(&action), 0, sizeof action.mask});
    real_call(SYS_rt_sigprocmask, {SIG_UNBLOCK, as_argument(&only_this), 0, sizeof only_this});
}

void forget_trap() { is_prepared = false; }

volatile char* prepare_trap() {
    if (is_prepared) {
        return &trap_switch;
    }
    catch_real_signal(SIGSYS, on_trap);
    const auto begin = reinterpret_cast<long>(&sluice_untrapped_begin);
    is_prepared = real_call(SYS_prctl, {PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, begin,
                                        reinterpret_cast<long>(&sluice_untrapped_end) - begin,
                                        reinterpret_cast<long>(&trap_switch)}) == 0;
    return is_prepared ? &trap_switch : nullptr;
}

}  // namespace sluice::posix
