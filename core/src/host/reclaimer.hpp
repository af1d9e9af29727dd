// Gives back to the system the memory that a burst of jobs has left in this thread's pools.
#pragma once

#include <cstddef>
#include <optional>

#include <sluice/time.hpp>

namespace sluice::detail {

class Reclaimer {
public:
    Reclaimer();
    Reclaimer(const Reclaimer&) = delete;
    Reclaimer& operator=(const Reclaimer&) = delete;
    ~Reclaimer();

    // Call it often, on the thread's own stack. It does a little at a time, so that no timer waits long for it.
    void tend(Instant now);
    // When it next has something to do.
    [[nodiscard]] std::optional<Instant> due() const { return due_; }

private:
    std::size_t kept_;  // a simulation on this thread may have pooled more than a runtime needs
    std::optional<Instant> due_;
    std::size_t unused_ = 0;  // the fewest spare stacks since the wait for `due_` began
    std::size_t unmapped_ = 0;
    bool heap_has_slack_ = false;
};

}  // namespace sluice::detail
