// Messages on their way. They keep their order, so one that is late holds up those behind it.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

template <class Message>
class Pipe {
public:
    Pipe(SimExecutor& executor, Actor& actor, std::function<void(Message&)> deliver)
        : executor_(executor), actor_(actor), deliver_(std::move(deliver)) {}
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe() { clear(); }

    // Gives a message for the caller to fill in, which may hold an earlier one's contents. It always takes a step of
    // the world's, even with no delay.
    Message& post(Duration delay) {
        const Instant due = std::max(executor_.now() + delay, queue_.empty() ? Instant{} : queue_.back().due);
        if (queue_.empty() || due > queue_.back().due) {
            executor_.world.at(actor_, due, [this] { flush(); });
        }
        Queued& queued = *(spare_ ? spare_.release() : new Queued);
        queued.due = due;
        queue_.push_back(queued);
        return queued.message;
    }

    // Whether a message with that delay could be delivered at once.
    [[nodiscard]] bool is_clear(Duration delay) const { return delay == Duration{} && queue_.empty() && holds_ == 0; }

    // Later messages may overtake this one. With no delay, it is delivered before this returns.
    [[gnu::noinline]] void pass_alone(Message message, Duration delay) {
        if (delay == Duration{}) {
            return deliver_(message);
        }
        executor_.world.at(actor_, executor_.now() + delay,
                           [this, clears = clears_, late = std::move(message)]() mutable {
                               if (clears == clears_) {
                                   deliver_(late);
                               }
                           });
    }

    // Takes out all that is on its way.
    std::vector<Message> take_all() {
        std::vector<Message> all;
        while (!queue_.empty()) {
            all.push_back(std::move(take_first()->message));
        }
        return all;
    }

    void hold() { ++holds_; }

    void release() {
        --holds_;
        executor_.world.at(actor_, executor_.now(), [this] { flush(); });
    }

    void clear() {
        while (!queue_.empty()) {
            take_first();
        }
        ++clears_;
    }

private:
    struct Queued : ListNode<Queued> {
        Instant due;
        Message message{};
    };

    std::unique_ptr<Queued> take_first() { return std::unique_ptr<Queued>{&queue_.pop_front()}; }

    [[gnu::flatten]] void flush() {
        while (holds_ == 0 && !queue_.empty() && queue_.front().due <= executor_.now()) {
            std::unique_ptr<Queued> first = take_first();
            deliver_(first->message);
            spare_ = std::move(first);
        }
    }

    SimExecutor& executor_;
    Actor& actor_;
    std::function<void(Message&)> deliver_;
    List<Queued> queue_;
    std::unique_ptr<Queued> spare_;  // so that messages which come one at a time allocate nothing
    int holds_ = 0;
    std::uint64_t clears_ = 0;
};

}  // namespace sluice::detail
