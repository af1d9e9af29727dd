#include "deadlocks.hpp"

#include <algorithm>

#include "call_sites.hpp"
#include "engine/injector.hpp"

namespace sluice::posix {

namespace {

bool is_stuck(const Thread* thread) {
    const ThreadWait* const wait = thread->waiting();
    return wait != nullptr && wait->until.is_endless() && !wait->for_a_file;
}

bool may_get_a_signal(Process& process) {
    const auto is_set = [](const auto& entry) { return entry.second.alarm.due() != Instant::max(); };
    return std::ranges::any_of(process.timers, is_set) ||
           process.executor.extension<detail::Injector>().is_armed(FaultKind::Signal);
}

}  // namespace

bool are_all_stuck(const Process& process) {
    return std::ranges::all_of(process.threads(), [](const Thread* one) { return one->finished || is_stuck(one); });
}

void check_for_deadlock(const Thread& thread) {
    Process& process = thread.process;
    const Thread* at = &thread;
    for (std::size_t hops = 0; at != nullptr && is_stuck(at) && hops < process.machine.live_threads; ++hops) {
        at = at->waiting()->holder;
        if (at == &thread) {
            return report_deadlock(process, "threads wait for each other in a circle");
        }
    }
    // Another guest may share the memory that they wait on, and a boundary's interrupt starts a thread.
    if (are_all_stuck(process) && process.role != Process::Role::HostsCalls &&
        std::cmp_equal(std::ranges::count(process.threads(), false, &Thread::finished), process.machine.live_threads) &&
        !may_get_a_signal(process)) {
        report_deadlock(process, "every thread waits for another");
    }
}

void report_deadlock(Process& process, std::string_view headline) {
    std::string message = "deadlock: " + std::string{headline};
    std::string sites;
    for (const Thread* const thread : process.threads()) {
        if (const ThreadWait* const wait = thread->waiting()) {
            message += "\n  " + thread->name + " waits for " + std::string{wait->what.text()};
            message += wait->holder != nullptr ? ", and so for " + wait->holder->name : "";
            const std::string site = call_site_of(*thread->side);
            sites += site.empty() ? "" : "\n  " + thread->name + " is " + site;
        }
    }
    process.fail(Verdict::Deadlock, "deadlock", message, sites);
}

}  // namespace sluice::posix
