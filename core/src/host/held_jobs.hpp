// Jobs from other threads that have yet to become ready. The threads take turns, and each one's jobs keep their order.
//
// A job is urgent if it has a priority above 0, or holds a lane's slot, which others may be waiting for. It goes before
// other threads' plain jobs. It takes its own thread's along, so that a pump-off does not pass its pump-on, unless
// those are a flood.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

#include "kernel/job_record.hpp"

namespace sluice::detail {

// Never 0, and never used again for another thread.
std::uint64_t this_thread_number();

// The thread whose submit had to wait at the gate, or 0. A job touches no object until it starts, so that field is
// free.
inline std::uint64_t& sender_of(JobRecord& job) { return job.object; }

class HeldJobs {
public:
    // Until `pop` has given null, these two also count jobs that have been unlinked.
    [[nodiscard]] bool empty() const { return urgent_.order.empty() && plain_.order.empty(); }
    [[nodiscard]] bool has_any_of(std::uint64_t sender) const {
        return urgent_.queues.contains(sender) || plain_.queues.contains(sender);
    }

    void push(JobRecord& job);
    Step* pop();

private:
    struct Turns {
        List<Step>& queue_of(std::uint64_t sender);
        // The first job of the thread whose turn it is, or null if that one has none left.
        Step* pop();

        std::unordered_map<std::uint64_t, List<Step>> queues;
        std::deque<std::uint64_t> order;
    };

    Turns urgent_;
    Turns plain_;
    bool is_turn_of_plain_ = false;
};

}  // namespace sluice::detail
