// Messages on their way. They keep their order, so one that is late holds up those behind it.
#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <utility>
#include <vector>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

template <class Message>
class Pipe {
public:
    Pipe(SimExecutor& executor, Actor& actor, std::function<void(Message)> deliver)
        : executor_(executor), actor_(actor), deliver_(std::move(deliver)) {}

    // Always takes a step of the world's, even with no delay.
    void post(Message message, Duration delay) {
        const Instant due = std::max(executor_.now() + delay, queue_.empty() ? Instant{} : queue_.back().due);
        if (queue_.empty() || due > queue_.back().due) {
            executor_.world.at(actor_, due, [this] { flush(); });
        }
        queue_.push_back({due, std::move(message)});
    }

    // Delivers before it returns, if nothing is in the way.
    void pass(Message message, Duration delay) {
        if (delay == Duration{} && queue_.empty() && holds_ == 0) {
            deliver_(std::move(message));
        } else {
            post(std::move(message), delay);
        }
    }

    // As `pass`, but later messages may overtake this one.
    void pass_alone(Message message, Duration delay) {
        if (delay == Duration{}) {
            return deliver_(std::move(message));
        }
        executor_.world.at(actor_, executor_.now() + delay,
                           [this, clears = clears_, late = std::move(message)]() mutable {
                               if (clears == clears_) {
                                   deliver_(std::move(late));
                               }
                           });
    }

    // Takes out all that is on its way.
    std::vector<Message> take_all() {
        std::vector<Message> all;
        for (Queued& queued : std::exchange(queue_, {})) {
            all.push_back(std::move(queued.message));
        }
        return all;
    }

    void hold() { ++holds_; }

    void release() {
        --holds_;
        executor_.world.at(actor_, executor_.now(), [this] { flush(); });
    }

    void clear() {
        queue_.clear();
        ++clears_;
    }

private:
    struct Queued {
        Instant due;
        Message message;
    };

    void flush() {
        while (holds_ == 0 && !queue_.empty() && queue_.front().due <= executor_.now()) {
            Message message = std::move(queue_.front().message);
            queue_.pop_front();
            deliver_(std::move(message));
        }
    }

    SimExecutor& executor_;
    Actor& actor_;
    std::function<void(Message)> deliver_;
    std::list<Queued> queue_;
    int holds_ = 0;
    std::uint64_t clears_ = 0;
};

}  // namespace sluice::detail
