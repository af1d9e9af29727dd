// Handles, through which a caller awaits or cancels a submitted job.
#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include <sluice/detail/job_type.hpp>
#include <sluice/result.hpp>
#include <sluice/site.hpp>

namespace sluice {

class Scope;

namespace detail {

struct JobRecord;

// The job's answer. It is in the payload, unless `ending` has a refusal that replaces it.
struct Answer {
    Payload* payload;
    Ending ending;
};

// A handle without its types. A null record is a handle that was moved from, and using it throws Misuse.
class AnyHandle {
public:
    AnyHandle() = default;
    explicit AnyHandle(JobRecord* record) : record_(record) {}
    AnyHandle(AnyHandle&& other) noexcept : record_(std::exchange(other.record_, nullptr)) {}
    AnyHandle& operator=(AnyHandle&& other) noexcept {
        AnyHandle old{std::exchange(record_, std::exchange(other.record_, nullptr))};
        return *this;
    }
    ~AnyHandle() {
        if (record_ != nullptr) {
            drop();
        }
    }

    [[nodiscard]] JobRecord& record() const;
    [[nodiscard]] bool done() const;
    [[nodiscard]] bool in_doubt() const;
    void cancel() const noexcept;
    void acknowledge() const;
    [[nodiscard]] Answer take() const;
    [[nodiscard]] Answer await(Site site) const;

private:
    void drop() noexcept;

    JobRecord* record_ = nullptr;
};

struct HandleAccess {
    static const AnyHandle& erased(const auto& handle) { return handle.handle_; }
};

Result<std::size_t> wait_any(Scope& scope, std::span<JobRecord* const> jobs, Site site);
Result<void> join_all(Scope& scope, std::span<JobRecord* const> jobs, Site site);

template <class H>
concept IsHandle = requires(const H& handle) { handle.canceller(); };

template <class Handles>
concept HandleRange =
    requires(Handles& handles) { requires IsHandle<std::remove_cvref_t<decltype(*std::begin(handles))>>; };

std::vector<JobRecord*> records_of(HandleRange auto& handles) {
    std::vector<JobRecord*> records;
    for (const auto& handle : handles) {
        records.push_back(&HandleAccess::erased(handle).record());
    }
    return records;
}

}  // namespace detail

/// Cancels one job, as its handle would. It can be copied, and may outlive the handle, the job and the runtime.
class Canceller {
public:
    Canceller() = default;
    explicit Canceller(const detail::AnyHandle& handle);
    Canceller(const Canceller& other) noexcept;
    Canceller& operator=(Canceller other) noexcept {
        std::swap(record_, other.record_);
        return *this;
    }
    ~Canceller();

    void cancel() const noexcept;

private:
    detail::JobRecord* record_ = nullptr;
};

/// Move-only. Its answer is taken once: by `await` in a job, by the runtime's `settle` outside, or by `take` when
/// `done`. A second take throws `Misuse`.
///
/// Dropping a handle neither cancels nor undoes anything, and a handle may outlive its runtime. In production, one
/// that came from `Work` may be used from any thread; a child's handle stays on the runtime's.
template <class O, class E = Refusal>
class Handle {
public:
    /// Empty, like one that was moved from: `cancel` does nothing, and the rest throws `Misuse`.
    Handle() = default;
    explicit Handle(detail::JobRecord* record) : handle_(record) {}

    /// Waits in the running job's innermost scope. If that scope is marked, the wait gives its refusal and takes
    /// nothing: the job may still be running, and its answer can be taken later. One job waits for a handle at a time.
    [[nodiscard]] Result<O, E> await(Site site = Site::here()) { return unpack(handle_.await(site)); }

    /// Whether the job has settled. It stays true after the answer is taken.
    [[nodiscard]] bool done() const { return handle_.done(); }

    /// The answer of a job that is `done`.
    Result<O, E> take() { return unpack(handle_.take()); }

    /// Cancels the job and all its descendants, and returns at once. Calling it again does nothing. The job still
    /// drains and cleans up before it answers, and work that had finished is reported as finished.
    void cancel() const noexcept { handle_.cancel(); }

    [[nodiscard]] Canceller canceller() const { return Canceller{handle_}; }

    /// Says that the caller deals with a `CleanupFailed` from this job, which then does not fail the parent.
    void acknowledge() const { handle_.acknowledge(); }

    /// Whether a request that this job or a descendant sent to a device has no known outcome (contract T7). It is false
    /// until the job is `done`.
    [[nodiscard]] bool in_doubt() const { return handle_.in_doubt(); }

private:
    friend struct detail::HandleAccess;

    static Result<O, E> unpack(detail::Answer answer) {
        return detail::result_of(answer.ending, static_cast<detail::Answering<O, E>*>(answer.payload)->answer);
    }

    detail::AnyHandle handle_;
};

/// Waits until one of the handles is `done`, and gives the position of the first that is. It takes no answer and
/// cancels nothing. For an interlock, pass the handles of a monitor job and of the work.
template <detail::IsHandle... Handles>
    requires(sizeof...(Handles) > 0)
[[nodiscard]] Result<std::size_t> wait_any(Scope& scope, const Handles&... handles) {
    return detail::wait_any(scope, std::array{&detail::HandleAccess::erased(handles).record()...}, Site{0});
}

/// The same for a range of handles. An empty one throws `Misuse`.
[[nodiscard]] Result<std::size_t> wait_any(Scope& scope, detail::HandleRange auto&& handles, Site site = Site::here()) {
    return detail::wait_any(scope, detail::records_of(handles), site);
}

/// Waits until every handle of a range is `done`. It takes no answer, so none is lost if the wait is refused. Call
/// `take` on each handle afterwards.
[[nodiscard]] Result<void> join_all(Scope& scope, detail::HandleRange auto&& handles, Site site = Site::here()) {
    return detail::join_all(scope, detail::records_of(handles), site);
}

/// The same for handles of different types.
template <detail::IsHandle... Handles>
    requires(sizeof...(Handles) > 0)
[[nodiscard]] Result<void> join_all(Scope& scope, const Handles&... handles) {
    return detail::join_all(scope, std::array{&detail::HandleAccess::erased(handles).record()...}, Site{0});
}

}  // namespace sluice
