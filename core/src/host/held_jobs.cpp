#include "held_jobs.hpp"

#include <atomic>

namespace sluice::detail {
namespace {

bool is_a_flood(const List<Step>& jobs) {
    constexpr int most_without_a_flood = 256;
    int count = 0;
    for (auto next = jobs.begin(); next != jobs.end() && count <= most_without_a_flood; ++next) {
        ++count;
    }
    return count > most_without_a_flood;
}

}  // namespace

// Not inlined, because a job's stack can move to another thread between two calls.
[[gnu::noinline]] std::uint64_t this_thread_number() {
    static std::atomic<std::uint64_t> threads = 0;
    thread_local const std::uint64_t number = ++threads;
    return number;
}

void HeldJobs::push(JobRecord& job) {
    if (job.priority() <= 0 && !job.holds_slot) {
        return plain_.queue_of(sender_of(job)).push_back(job);
    }
    List<Step>& urgent = urgent_.queue_of(sender_of(job));
    if (const auto plain = plain_.queues.find(sender_of(job));
        plain != plain_.queues.end() && !is_a_flood(plain->second)) {
        while (!plain->second.empty()) {
            urgent.push_back(plain->second.pop_front());
        }
    }
    urgent.push_back(job);
}

// Plain jobs get every second turn, so that a flood of urgent ones does not starve another thread's.
Step* HeldJobs::pop() {
    Step* step = nullptr;
    while (step == nullptr && !empty()) {
        is_turn_of_plain_ = !is_turn_of_plain_;
        if (!is_turn_of_plain_ || plain_.order.empty()) {
            step = urgent_.order.empty() ? nullptr : urgent_.pop();
        } else if (const std::uint64_t sender = plain_.order.front(); urgent_.queues.contains(sender)) {
            plain_.order.pop_front();
            plain_.order.push_back(sender);
        } else {
            step = plain_.pop();
        }
    }
    return step;
}

List<Step>& HeldJobs::Turns::queue_of(std::uint64_t sender) {
    const auto [queue, is_new] = queues.try_emplace(sender);
    if (is_new) {
        order.push_back(sender);
    }
    return queue->second;
}

Step* HeldJobs::Turns::pop() {
    const std::uint64_t sender = order.front();
    order.pop_front();
    List<Step>& queue = queues.at(sender);
    Step* const step = queue.empty() ? nullptr : &queue.pop_front();
    if (queue.empty()) {
        queues.erase(sender);
    } else {
        order.push_back(sender);
    }
    return step;
}

}  // namespace sluice::detail
