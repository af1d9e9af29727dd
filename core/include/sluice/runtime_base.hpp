// The operations that the production Runtime and the Simulation share.
#pragma once

#include <memory>
#include <utility>

#include <sluice/builder.hpp>
#include <sluice/handle.hpp>
#include <sluice/snapshot.hpp>
#include <sluice/time.hpp>
#include <sluice/work.hpp>

namespace sluice {

template <class App>
class JournalView;

namespace detail {
class Executor;
}

/// Jobs run only on the thread that is inside `settle`, `advance` or `stop`. Calling those, or `boot`, from a job
/// throws `Misuse`. Runtimes on different threads share nothing.
///
/// Destroying a running runtime stops it, except that its unfinished jobs answer `Unavailable`.
class RuntimeBase {
public:
    RuntimeBase(const RuntimeBase&) = delete;
    RuntimeBase& operator=(const RuntimeBase&) = delete;

    /// Makes the application's resources, fixes its lanes and starts its residents. After an error nothing is booted.
    /// A runtime that has stopped can boot again.
    template <class App>
    [[nodiscard]] Result<void, BootError> boot(Builder<App> builder) {
        return boot_recipe(std::move(builder.recipe_));
    }

    [[nodiscard]] Work work() const;

    /// The same as `work().submit(job)`.
    template <class J>
    HandleOf<J> submit(J job) {
        return work().submit(std::move(job));
    }

    /// Runs jobs until this one has its answer, and takes it.
    template <class O, class E>
    Result<O, E> settle(Handle<O, E>& handle) {
        run_until_done(detail::HandleAccess::erased(handle));
        return handle.take();
    }

    template <class O, class E>
    Result<O, E> settle(Handle<O, E>&& handle) {  // NOLINT(cppcoreguidelines-rvalue-reference-param-not-moved)
        return settle(handle);
    }

    /// Runs all that is due up to and including `now() + length`. A negative length throws `Misuse`.
    void advance(Duration length);

    /// Refuses new detached work, cancels every job, waits for drains and cleanups, stops the residents in reverse
    /// order, flushes the journal, and destroys the resources. It may be repeated.
    void stop();

    /// The same, with a grace period or a limit. When the limit passes first, the error names what is stuck.
    [[nodiscard]] Result<void, Stuck> stop(const StopOptions& options);

    /// Lanes, residents and jobs as they are now. While another thread runs the jobs, take it through `post`.
    [[nodiscard]] Snapshot snapshot() const;

    [[nodiscard]] Instant now() const;

    /// This boot's journal, to read. It is in <sluice/journal.hpp>. With no boot or no journal it throws `Misuse`.
    template <class App>
    [[nodiscard]] JournalView<App> journal() const {
        return JournalView<App>{services()};
    }

protected:
    explicit RuntimeBase(std::unique_ptr<detail::Executor> executor);
    ~RuntimeBase();

    [[nodiscard]] detail::Executor& executor() const { return *executor_; }
    Result<void, BootError> boot_recipe(detail::Recipe recipe);
    Result<void, Stuck> await_stop(Duration limit);
    /// Stops the runtime as the destructor does. A derived class calls it first in its own destructor, while everything
    /// that jobs may use still exists.
    void shut_down() noexcept;

private:
    [[nodiscard]] detail::Services& services() const;
    void run_until_done(const detail::AnyHandle& handle);

    std::unique_ptr<detail::Executor> executor_;
};

}  // namespace sluice
