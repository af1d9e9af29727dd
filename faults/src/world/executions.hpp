// The requests that a device has begun and not answered, and which of them a reply belongs to.
//
// A reply belongs to the request whose `receive` or chain of timers makes it. A model that queues breaks that rule,
// unless it keeps its requests. Then all that shows is a "silent" request, which got neither a reply nor a timer, and a
// chain that replies and goes on. The chain is taken to have gone on to the oldest such request, and that is a guess.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <sluice/detail/list.hpp>
#include <sluice/detail/model_type.hpp>
#include <sluice/time.hpp>

#include "base/block_pool.hpp"

namespace sluice::detail {

class Connection;

// One request, and what has been decided about it. Its timers and the model's `Device::Request` share it.
// It is linked while it is unanswered.
struct Execution : ListNode<Execution> {
    explicit Execution(std::string_view text) : request(text) {}
    Execution(const Execution&) = delete;
    Execution& operator=(const Execution&) = delete;
    ~Execution() { finish(); }

    void finish() {
        if (linked()) {
            unlink();
        }
    }

    std::string request;
    std::uint64_t command = 0;
    Connection* connection = nullptr;
    std::uint64_t serial = 0;  // counts the device's executions
    std::uint64_t power_cycles = 0;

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

    Executions() = default;
    Executions(const Executions&) = delete;
    Executions& operator=(const Executions&) = delete;
    // The model may hold requests for longer.
    ~Executions() { clear(); }

    Shared begin(std::string_view request) {
        Shared execution = make_pooled<Execution>(request);
        execution->serial = ++serials_;
        unanswered_.push_back(*execution);
        return execution;
    }

    [[nodiscard]] bool all_answered() const { return unanswered_.empty(); }

    [[nodiscard]] bool any_unanswered_before(const Execution& execution) const {
        return !unanswered_.empty() && unanswered_.front().serial < execution.serial;
    }

    // Many devices never answer a command, so only the latest are remembered.
    [[gnu::noinline]] void add_silent(Shared execution) {
        constexpr std::size_t most = 1024;
        execution->finish();
        silent_.push_back(std::move(execution));
        if (silent_.size() > most) {
            silent_.pop_front();
        }
    }

    [[nodiscard]] bool has_silent() const { return !silent_.empty(); }

    // The oldest that came after this one, or after none. It may be null.
    [[nodiscard, gnu::noinline]] Shared silent_after(const Execution* earlier) const {
        const auto found =
            std::ranges::upper_bound(silent_, earlier != nullptr ? earlier->serial : 0, {}, &Execution::serial);
        return found != silent_.end() ? *found : nullptr;
    }

    // It is taken to have begun now.
    void wake_silent(const Shared& execution) {
        std::erase(silent_, execution);
        std::vector<Execution*> later;
        while (!unanswered_.empty() && unanswered_.back().serial > execution->serial) {
            later.emplace_back(&unanswered_.back())->unlink();
        }
        unanswered_.push_back(*execution);
        for (; !later.empty(); later.pop_back()) {
            unanswered_.push_back(*later.back());
        }
        seems_to_queue_ = true;
    }

    // Whether a request that came while another was unanswered has waited in the model, now or before.
    [[nodiscard]] bool seems_to_queue() const {
        return seems_to_queue_ ||
               (!all_answered() && !silent_.empty() && silent_.back()->serial > unanswered_.front().serial);
    }

    void clear() {
        silent_.clear();
        while (!unanswered_.empty()) {
            unanswered_.pop_front();
        }
    }

private:
    List<Execution> unanswered_;  // oldest first
    std::deque<Shared> silent_;
    std::uint64_t serials_ = 0;
    bool seems_to_queue_ = false;
};

}  // namespace sluice::detail
