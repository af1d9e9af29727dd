// Opening and closing scopes, and the two kinds of section (contract T2, C5 and S4).
#include <exception>

#include "doubt.hpp"
#include "executor.hpp"

namespace sluice::detail {

void Kernel::open(ScopeState& scope, Duration limit) {
    RunningJob& run = scope.run;
    if (scope.outer != nullptr) {
        scope.outer->inner = &scope;
        scope.depth = scope.outer->depth + 1;
    } else {
        run.outermost = &scope;
    }
    run.innermost = &scope;
    clock.set(scope, clock.read() + limit);
}

Kernel::UnobservedFailures Kernel::close(ScopeState& scope) {
    scope.needs_arming = false;
    clock.disarm(scope);
    if (!scope.family.children.empty()) {
        drain(scope);
    }
    scope.run.innermost = scope.outer;
    (scope.outer != nullptr ? scope.outer->inner : scope.run.outermost) = nullptr;
    if (scope.family.failures.empty()) [[likely]] {
        return {};
    }

    const UnobservedFailures failures = unobserved_failures_of(scope.family);
    if (scope.outer == nullptr) {
        report_unobserved(scope.family);
    }
    // Ignoring a section's result must not hide what its children did, so the scope around it takes them over.
    while (!scope.family.failures.empty()) {
        JobRecord& failure = scope.family.failures.pop_front();
        failure.family = &scope.outer->family;
        failure.family->failures.push_back(failure);
    }
    return failures;
}

Outcome Kernel::close_section(ScopeState& scope, BodyEnd end, Refusal cut_short) {
    const Outcome outcome = outcome_from(close(scope), end, cut_short);
    if (outcome != Outcome::Succeeded) {
        note_failure(scope, end.returned);
    }
    forget_ports(scope);
    emit({.job = scope.run.job.number,
          .kind = EventKind::SectionClosed,
          .code = scope.scope_kind == ScopeKind::Uninterrupted});
    return outcome;
}

Outcome Kernel::outcome_from(UnobservedFailures failures, BodyEnd end, Refusal cut_short) {
    if (failures.grave != no_refusal) [[unlikely]] {
        return outcome_of(failures.grave);
    }
    if (end.panicked) [[unlikely]] {
        return Outcome::Panicked;
    }
    if (cut_short != no_refusal) {
        return outcome_of(cut_short);
    }
    return end.returned.ok ? outcome_of(failures.submission) : Outcome::Failed;
}

[[gnu::noinline, gnu::flatten]] Ending Kernel::run_section(ScopeState& outer, ScopeKind kind, Duration limit,
                                                           SectionBody body, Exchange exchange) {
    if (outer.mark != no_refusal) {
        return {refuse(outer)};
    }
    ScopeState scope{outer.run, kind};
    scope.exchange = exchange;
    open(scope, limit);
    emit({.job = outer.run.job.number,
          .value = static_cast<std::uint64_t>(limit.count()),
          .kind = EventKind::SectionOpened,
          .code = kind == ScopeKind::Uninterrupted});

    BodyEnd end;
    std::exception_ptr thrown;
    try {
        end.take(body.call(body.closure, scope));
    } catch (const Unwind&) {
        // It stops here if this section's own limit is all that was ignored.
        if (!scope.refused || scope.mark != Refusal::TimedOut) {
            thrown = std::current_exception();
        }
    } catch (...) {
        thrown = std::current_exception();
    }

    Refusal cut_short = scope.refused ? scope.mark : no_refusal;
    if (cut_short == Refusal::Cancelled && outer.mark != no_refusal) {
        cut_short = outer.mark;  // the outer scope's mark ended the section, so use its refusal
        outer.refused = true;
    }
    const Outcome outcome = close_section(scope, end, cut_short);
    if (thrown) {
        std::rethrow_exception(thrown);
    }
    return {refusal_of(outcome), scope.traffic};
}

}  // namespace sluice::detail
