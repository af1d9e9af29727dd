// A timer for loops that poll.
//
//     sluice::Periodic poll{"poll", 50ms};
//     for (;;) {
//         const sluice::Tick tick = SLUICE_TRY(poll.next(scope));
//     }
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/detail/sync_object.hpp>

namespace sluice {

namespace detail {
struct PeriodicState;
}

struct Tick {
    Instant due;               ///< when the tick was scheduled, however late the job woke
    std::uint64_t missed = 0;  ///< how many were skipped since the tick before

    friend bool operator==(const Tick&, const Tick&) = default;
};

/// Its ticks lie on a fixed grid, so neither the work between them nor a late wake makes it drift. A job that falls
/// behind gets the latest tick that is due, never a burst. The ones before that are counted, and announced as `Lost`.
///
/// Use it on the runtime's thread only. It can be moved. Jobs that wait together get the same tick, and are refused
/// with `Unavailable` if it is destroyed.
class Periodic {
public:
    /// Without `first`, the first tick is one period after the first wait. A period that is not positive throws
    /// `Misuse`.
    Periodic(std::string_view name, Duration period, std::optional<Instant> first = {});
    Periodic(Periodic&& other) noexcept;
    Periodic& operator=(Periodic&& other) noexcept;
    ~Periodic();

    /// Waits for the next tick. A refused wait does not consume it.
    [[nodiscard]] Result<Tick> next(Scope& scope, Site site = Site::here());

    /// All the ticks that were skipped so far.
    [[nodiscard]] std::uint64_t missed() const;

private:
    detail::Owned<detail::PeriodicState> state_;
};

}  // namespace sluice
