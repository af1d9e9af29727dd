// Submitting jobs that belong to the runtime, not to a scope.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <sluice/job.hpp>

namespace sluice {

namespace detail {
class Gate;
}

/// Copyable, and in production usable from any thread. It belongs to one boot: the current one, or the next if the
/// runtime was not booted when it was made. Outside that boot, and after the runtime is gone, its jobs answer
/// `Unavailable`.
class Work {
public:
    Work() = default;
    Work(std::shared_ptr<detail::Gate> gate, std::uint64_t boot) : gate_(std::move(gate)), boot_(boot) {}

    /// Detaches the job: it outlives the submitter, inherits no cause, and never gets `SelfLane`. The handle may be
    /// dropped.
    template <class J>
    HandleOf<J> submit(J job) const {  // NOLINT(modernize-use-nodiscard)
        return HandleOf<J>{submit_erased(detail::Submittable<J>::erase(job))};
    }

private:
    [[nodiscard]] detail::JobRecord* submit_erased(const detail::ErasedJob& job) const;

    std::shared_ptr<detail::Gate> gate_;
    std::uint64_t boot_ = 0;
};

}  // namespace sluice
