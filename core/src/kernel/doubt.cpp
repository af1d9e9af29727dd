#include "doubt.hpp"

#include <algorithm>
#include <utility>

#include "executor.hpp"

namespace sluice::detail {

// A port that a scope, or something beneath it, has written to.
struct WrittenPort : Pooled {
    explicit WrittenPort(std::shared_ptr<const Name> its_name) : name(std::move(its_name)) {}

    std::shared_ptr<const Name> name;
    WrittenPort* next = nullptr;
    bool unanswered = true;  // no frame has been read from it since
    bool own = false;        // the writer was this job, and not one of its children or a resident's driver
};

namespace {

// The scope around this one. For a body or a cleanup, it is the scope that submitted the job.
ScopeState* enclosing(const ScopeState& scope) {
    if (scope.outer != nullptr) {
        return scope.outer;
    }
    const Family& family = *scope.run.job.family;
    ScopeState* owner = family.owner != nullptr ? family.owner->innermost : nullptr;
    while (owner != nullptr && &owner->family != &family) {
        owner = owner->outer;
    }
    return owner;
}

// Whether the enclosing scope runs someone else's code: the parent job's, or that of a resident's caller.
bool changes_hands(const ScopeState& scope) { return scope.outer == nullptr || scope.exchange != Exchange::None; }

// The pointer to the port's entry, or the null one that ends the list.
WrittenPort*& entry_of(ScopeState& scope, const Name& port) {
    WrittenPort** entry = &scope.ports;
    while (*entry != nullptr && (*entry)->name.get() != &port) {
        entry = &(*entry)->next;
    }
    return *entry;
}

void remove_entry(WrittenPort*& entry) { delete std::exchange(entry, entry->next); }

void spread(ScopeState& from, Traffic traffic) {
    for (ScopeState* scope = &from; scope != nullptr; scope = enclosing(*scope)) {
        scope->traffic = std::max(scope->traffic, traffic);
        if (scope->outer == nullptr) {
            scope->run.job.traffic = std::max(scope->run.job.traffic, traffic);
        }
        // A driver may recover from a failed read, so the resident judges its exchange by how that ends.
        if (scope->exchange == Exchange::Query || (scope->exchange == Exchange::Command && &scope->run == &from.run)) {
            traffic = Traffic::Sent;
        }
    }
}

bool may_still_send(const JobRecord& job) {
    if (job.done.load(std::memory_order_acquire)) {
        return false;
    }
    if (!job.cancelled && !job.expired) {
        return true;
    }
    // A mark does not enter a cleanup or an uninterrupted section, and a child may have either.
    for (const ScopeState* scope = job.run != nullptr ? job.run->innermost : nullptr; scope != nullptr;
         scope = scope->outer) {
        if (scope->scope_kind == ScopeKind::Uninterrupted || !scope->family.children.empty()) {
            return true;
        }
    }
    return job.run != nullptr && job.type->cleanup_timeout > Duration{};
}

}  // namespace

void note_sent(Scope& scope) { spread(state_of(scope), Traffic::Sent); }

[[gnu::noinline]] void note_doubt(Scope& where, const Name& device) {
    ScopeState& scope = state_of(where);
    spread(scope, Traffic::InDoubt);
    for (const ScopeState* around = &scope; around != nullptr; around = around->outer) {
        if (around->exchange != Exchange::None) {
            return;
        }
    }
    scope.run.kernel.emit({.job = scope.run.job.number, .kind = EventKind::InDoubt}, {.name = device});
}

void note_write(Scope& scope, const std::shared_ptr<const Name>& port) {
    note_sent(scope);
    bool own = true;
    for (ScopeState* around = &state_of(scope); around != nullptr;
         around = around->exchange == Exchange::Query ? nullptr : enclosing(*around)) {
        WrittenPort*& entry = entry_of(*around, *port);
        entry = entry != nullptr ? entry : new WrittenPort{port};
        entry->unanswered = true;
        entry->own = entry->own || own;
        own = own && !changes_hands(*around);
    }
}

void note_frame(Scope& scope, const Name& port) {
    for (ScopeState* around = &state_of(scope); around != nullptr; around = enclosing(*around)) {
        if (WrittenPort*& entry = entry_of(*around, port); entry != nullptr && entry->own) {
            entry->unanswered = false;
        } else if (entry != nullptr) {
            remove_entry(entry);
        }
    }
}

Traffic note_failed_read(Scope& scope, const Name& port) {
    bool own = true;
    for (ScopeState* around = &state_of(scope); around != nullptr; around = enclosing(*around)) {
        const WrittenPort* const entry = entry_of(*around, port);
        // A frame that the writer has read since may have been an echo, so it does not count here.
        if (entry != nullptr && own) {
            note_doubt(scope, port);
            return Traffic::InDoubt;
        }
        if (entry != nullptr && entry->unanswered) {
            return Traffic::Sent;  // the writer is put in doubt if it fails
        }
        own = own && !changes_hands(*around);
    }
    return Traffic::None;
}

[[gnu::noinline]] Traffic note_refused_await(ScopeState& scope, const JobRecord& awaited) {
    const bool ours = awaited.done.load(std::memory_order_acquire) || awaited.kernel == &scope.run.kernel;
    if (!ours) {
        return Traffic::Sent;  // another thread may be running it
    }
    // A section that does not own the job ends without waiting for it, so its result has to allow for it too.
    const bool goes_on = !awaited.done.load(std::memory_order_relaxed) && !awaited.cancelled && !awaited.expired;
    if (goes_on || awaited.traffic != Traffic::None) {
        for (ScopeState* section = &scope; section->outer != nullptr && &section->family != awaited.family;
             section = section->outer) {
            section->traffic = std::max(section->traffic, Traffic::Sent);
        }
    }
    return std::max(awaited.traffic, may_still_send(awaited) ? Traffic::Sent : Traffic::None);
}

[[gnu::noinline]] void note_failure(ScopeState& scope, Returned returned) {
    if (scope.traffic == Traffic::InDoubt) {
        return;
    }
    for (const WrittenPort* entry = scope.ports; entry != nullptr; entry = entry->next) {
        if (entry->unanswered) {
            return note_doubt(scope, *entry->name);
        }
    }
    if (returned.leaves_doubt) {
        note_doubt(scope, {});
    }
}

[[gnu::noinline]] void forget_first_port(ScopeState& scope) { remove_entry(scope.ports); }

}  // namespace sluice::detail
