// A lock that jobs may hold across waits.
//
//     const auto guard = SLUICE_TRY(table_lock.lock(scope));
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <sluice/detail/sync_object.hpp>

namespace sluice {

namespace detail {
struct MutexState;
}

/// Use it on the runtime's thread only. It can be moved, also while it is held or waited for. When it is destroyed,
/// jobs that wait for it are refused with `Unavailable`.
///
/// Unlocking hands it straight to the job that has waited longest. It is not recursive: a job that locks it twice waits
/// for itself, which a simulation reports as a deadlock.
class Mutex {
public:
    /// Holds the lock until it is destroyed. It may outlive the mutex. Deadlock reports name the job that called `lock`
    /// as the holder, so keep the guard in that job.
    class [[nodiscard]] Guard {
    public:
        Guard(Guard&&) noexcept = default;
        Guard& operator=(Guard&& other) noexcept {
            const Guard old{std::exchange(state_, std::move(other.state_))};
            return *this;
        }
        ~Guard() { unlock(); }

        /// Unlocks early. Calling it again does nothing.
        void unlock() noexcept;

    private:
        friend class Mutex;

        explicit Guard(std::shared_ptr<detail::MutexState> state) : state_(std::move(state)) {}

        std::shared_ptr<detail::MutexState> state_;
    };

    explicit Mutex(std::string_view name);
    Mutex(Mutex&& other) noexcept;
    Mutex& operator=(Mutex&& other) noexcept;
    ~Mutex();

    /// A refused wait has not taken the lock.
    [[nodiscard]] Result<Guard> lock(Scope& scope, Site site = Site::here());

    /// Never waits, and needs no job.
    [[nodiscard]] std::optional<Guard> try_lock();

    [[nodiscard]] bool locked() const;

private:
    detail::Owned<detail::MutexState> state_;
};

}  // namespace sluice
