// The requests that a device has begun and not answered, and which of them a reply belongs to.
//
// A reply belongs to the request whose `receive` or chain of timers makes it. A model that queues breaks that rule,
// unless it keeps its requests. Then all that shows is a "silent" request, which got neither a reply nor a timer, and a
// chain that replies and goes on. The chain is taken to have gone on to the oldest such request, and that is a guess.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <sluice/detail/model_type.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {

class Connection;

// One request, and what has been decided about it. Its timers and the model's `Device::Request` share it.
struct Execution {
    Execution() = default;
    Execution(const Execution&) = delete;
    Execution& operator=(const Execution&) = delete;
    ~Execution() { finish(); }

    void finish() const { unanswered->erase(serial); }

    std::string request;
    std::uint64_t command = 0;
    Connection* connection = nullptr;
    std::uint64_t serial = 0;  // counts the device's executions
    std::uint64_t power_cycles = 0;
    std::shared_ptr<std::set<std::uint64_t>> unanswered;  // shared, because the model may outlive the rest

    Duration slowness{};  // is added to the timers and replies that `receive` makes
    std::vector<std::string> slow_replies{};
    std::size_t replies = 0;
    std::size_t replies_by_copy = 0;  // a copy of the model has sent the first of them already
    bool is_real_time = false;        // so it is outside the order of requests
    bool answered = false;
    bool hung = false;
    bool without_effect = false;
    std::unique_ptr<AnyModel> scratch_copy{};  // receives the effects of a request under `no-effect`
};

class Executions {
public:
    using Shared = std::shared_ptr<Execution>;

    Shared begin() {
        const auto execution = std::make_shared<Execution>();
        execution->serial = ++serials_;
        execution->unanswered = unanswered_;
        unanswered_->insert(serials_);
        return execution;
    }

    [[nodiscard]] bool all_answered() const { return unanswered_->empty(); }

    [[nodiscard]] bool any_unanswered_before(const Execution& execution) const {
        return !unanswered_->empty() && *unanswered_->begin() < execution.serial;
    }

    // Many devices never answer a command, so only the latest are remembered.
    void add_silent(Shared execution) {
        constexpr std::size_t most = 1024;
        execution->finish();
        silent_.push_back(std::move(execution));
        if (silent_.size() > most) {
            silent_.pop_front();
        }
    }

    // The oldest that came after this one, or after none. It may be null.
    [[nodiscard]] Shared silent_after(const Execution* earlier) const {
        const auto found =
            std::ranges::upper_bound(silent_, earlier != nullptr ? earlier->serial : 0, {}, &Execution::serial);
        return found != silent_.end() ? *found : nullptr;
    }

    // It is taken to have begun now.
    void wake_silent(const Shared& execution) {
        std::erase(silent_, execution);
        unanswered_->insert(execution->serial);
        seems_to_queue_ = true;
    }

    // Whether a request that came while another was unanswered has waited in the model, now or before.
    [[nodiscard]] bool seems_to_queue() const {
        return seems_to_queue_ ||
               (!all_answered() && !silent_.empty() && silent_.back()->serial > *unanswered_->begin());
    }

    void clear() {
        silent_.clear();
        unanswered_->clear();
    }

private:
    std::shared_ptr<std::set<std::uint64_t>> unanswered_ = std::make_shared<std::set<std::uint64_t>>();
    std::deque<Shared> silent_;
    std::uint64_t serials_ = 0;
    bool seems_to_queue_ = false;
};

}  // namespace sluice::detail
