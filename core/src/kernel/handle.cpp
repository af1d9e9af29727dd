#include <sluice/handle.hpp>
#include <sluice/work.hpp>

#include "doubt.hpp"
#include "executor.hpp"

namespace sluice::detail {
namespace {

[[gnu::noinline]] void request(JobRecord& job, Request what) noexcept {
    if (job.gate) [[unlikely]] {
        job.gate->carry(job, what);
    } else if (job.kernel != nullptr) {
        Gate::deliver(job.kernel, job, what);
    }
}

void require_untaken(const JobRecord& job) {
    if (job.taken) [[unlikely]] {
        throw_misuse("this handle's answer was taken already: keep the Result of the first await, settle or take");
    }
}

Answer take_answer(JobRecord& job) {
    require_untaken(job);
    job.taken = true;
    if (job.outcome != Outcome::Succeeded) {
        request(job, Request::Observe);
    }
    return {job.payload, {refusal_of(job.outcome), job.traffic}};
}

}  // namespace

JobRecord& AnyHandle::record() const {
    if (record_ == nullptr) [[unlikely]] {
        throw_misuse("this handle is empty or was moved from: use the one that holds the job");
    }
    return *record_;
}

bool AnyHandle::done() const { return record().done.load(std::memory_order_acquire); }

bool AnyHandle::in_doubt() const { return done() && record_->traffic == Traffic::InDoubt; }

void AnyHandle::cancel() const noexcept {
    if (record_ != nullptr) {
        request(*record_, Request::Cancel);
    }
}

void AnyHandle::acknowledge() const { request(record(), Request::Acknowledge); }

Answer AnyHandle::take() const {
    if (!done()) {
        throw_misuse("take() needs a job that is done(): wait with await() in a job, or with settle() outside");
    }
    return take_answer(*record_);
}

[[gnu::flatten]] Answer AnyHandle::await(Site site) const {
    JobRecord* const job = &record();
    require_untaken(*job);
    Kernel* const kernel = Kernel::active();
    if (kernel == nullptr || kernel->running() == nullptr || kernel->running()->innermost == nullptr) [[unlikely]] {
        throw_misuse("await() is for a running attempt or cleanup: outside a job, use the runtime's settle()");
    }
    ScopeState& scope = *kernel->running()->innermost;
    if (const auto waited = kernel->await_any(scope, {&job, 1}, site); !waited) {
        return {job->payload, {waited.error(), note_refused_await(scope, *job)}};
    }
    return take();
}

[[gnu::flatten]] void AnyHandle::drop() noexcept {
    if (!record_->taken) {
        request(*record_, Request::Drop);
    }
    release(*record_);
}

Result<std::size_t> wait_any(Scope& scope, std::span<JobRecord* const> jobs, Site site) {
    ScopeState& state = Kernel::innermost(scope);
    if (jobs.empty()) {
        throw_misuse("wait_any() needs at least one handle");
    }
    return state.run.kernel.await_any(state, jobs, site);
}

Result<void> join_all(Scope& scope, std::span<JobRecord* const> jobs, Site site) {
    ScopeState& state = Kernel::innermost(scope);
    bool waited = false;
    for (JobRecord* const& job : jobs) {
        if (!job->done.load(std::memory_order_acquire)) {
            SLUICE_TRY(state.run.kernel.await_any(state, {&job, 1}, site));
            waited = true;
        }
    }
    return waited ? Result<void>{} : state.run.kernel.yield(state, {}, site);
}

}  // namespace sluice::detail

namespace sluice {

Canceller::Canceller(const detail::AnyHandle& handle) : record_(&handle.record()) { retain(*record_); }

Canceller::Canceller(const Canceller& other) noexcept : record_(other.record_) {
    if (record_ != nullptr) {
        retain(*record_);
    }
}

Canceller::~Canceller() {
    if (record_ != nullptr) {
        release(*record_);
    }
}

void Canceller::cancel() const noexcept {
    if (record_ != nullptr) {
        detail::request(*record_, detail::Request::Cancel);
    }
}

detail::JobRecord* Work::submit_erased(const detail::ErasedJob& job) const {
    detail::JobRecord& record = detail::make_record(job);
    record.boot = boot_;
    if (gate_) {
        gate_->carry(record, detail::Request::Submit);
    } else {
        turn_away(record);
    }
    return &record;
}

}  // namespace sluice
