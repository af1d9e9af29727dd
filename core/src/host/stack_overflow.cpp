#include <sluice/stack_overflow.hpp>

#include <unistd.h>

#include <csignal>
#include <memory>
#include <mutex>

#include "kernel/executor.hpp"
#include "kernel/job_walk.hpp"

namespace sluice {
namespace detail {
namespace {

struct sigaction earlier_fault_action{};

bool is_guard_of(const JobRecord& job, const void* address) {
    if (job.run == nullptr) {
        return false;
    }
    const auto below =
        reinterpret_cast<std::uintptr_t>(job.run->fiber.stack->bottom) - reinterpret_cast<std::uintptr_t>(address);
    return below - 1 < Stack::guard_size;
}

void on_fault(int number, siginfo_t* info, void* context) {
    if (const std::string_view job = info->si_code > 0 ? overflowed_job(info->si_addr) : ""; !job.empty()) {
        for (const std::string_view text :
             {std::string_view{"sluice: stack overflow in job '"}, job,
              std::string_view{"': keep large objects off its stack, or raise the builder's stack_size()\n"}}) {
            [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
        }
    }
    if ((earlier_fault_action.sa_flags & SA_SIGINFO) != 0) {
        earlier_fault_action.sa_sigaction(number, info, context);
    } else if (earlier_fault_action.sa_handler != SIG_DFL && earlier_fault_action.sa_handler != SIG_IGN) {
        earlier_fault_action.sa_handler(number);
    } else {
        // It stays pending until this handler returns, so a core file shows the frame that faulted.
        (void)std::signal(number, SIG_DFL);
        (void)std::raise(number);
    }
}

// The handler cannot run on the stack that has overflowed.
class AlternateStack {
public:
    AlternateStack() {
        if (stack_t present{}; sigaltstack(nullptr, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0) {
            memory_ = std::make_unique_for_overwrite<Memory>();
            const stack_t stack{.ss_sp = memory_->data(), .ss_flags = 0, .ss_size = memory_->size()};
            sigaltstack(&stack, nullptr);
        }
    }
    AlternateStack(const AlternateStack&) = delete;
    AlternateStack& operator=(const AlternateStack&) = delete;

    ~AlternateStack() {
        if (stack_t present{}; memory_ && sigaltstack(nullptr, &present) == 0 && present.ss_sp == memory_->data()) {
            const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
            sigaltstack(&none, nullptr);
        }
    }

private:
    using Memory = std::array<std::byte, std::size_t{256} * 1024>;

    std::unique_ptr<Memory> memory_;
};

}  // namespace
}  // namespace detail

void name_stack_overflows() {
    static thread_local const detail::AlternateStack stack;
    [[maybe_unused]] static const bool installed = [] {
        struct sigaction action{};
        action.sa_sigaction = detail::on_fault;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        return sigaction(SIGSEGV, &action, &detail::earlier_fault_action) == 0;
    }();
}

std::string_view overflowed_job(const void* fault_address) noexcept {
    const detail::Kernel* const kernel = detail::Kernel::active();
    if (kernel == nullptr) {
        return {};
    }
    if (const detail::RunningJob* const run = kernel->running()) {
        if (detail::is_guard_of(run->job, fault_address)) {
            return run->job.name().text();
        }
    }
    // A job that waits picks the next step on its own stack, when it no longer counts as running.
    std::string_view name;
    for (const detail::Family* const family : {&kernel->detached(), &kernel->residents(), &kernel->background()}) {
        detail::for_each_job(*family, [&](const detail::JobRecord& job) {
            name = detail::is_guard_of(job, fault_address) ? job.name().text() : name;
        });
    }
    return name;
}

}  // namespace sluice
