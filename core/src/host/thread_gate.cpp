#include "thread_gate.hpp"

#include <algorithm>

#include "held_jobs.hpp"
#include "kernel/executor.hpp"

namespace sluice::detail {
namespace {

// Beyond the backlog, so that a flood cannot shut out an emergency stop.
constexpr std::size_t room_for_priorities = 1024;

// Most handles are dropped or cancelled after a job has succeeded. The kernel need not hear of that, nor of a job that
// was turned away here, and so has no number.
bool is_moot(const JobRecord& job, Request request) {
    return job.done.load(std::memory_order_acquire) &&
           (request == Request::Cancel || job.outcome == Outcome::Succeeded || job.number == 0);
}

}  // namespace

void ThreadGate::carry(JobRecord& job, Request request) noexcept {
    if (request == Request::Submit) {
        job.gate = shared_from_this();
    } else if (is_moot(job, request)) {
        return;
    }
    send({&job, request, nullptr});
}

void ThreadGate::watch(JobRecord& job, Callback callback) { send({&job, Request::Observe, std::move(callback)}); }

void ThreadGate::send(Message message) noexcept {
    JobRecord& job = *message.job;
    const bool submits = message.request == Request::Submit;
    const bool inside = Kernel::active() != nullptr && Kernel::active() == open_kernel_.load();
    // A job with no number has not been delivered to the kernel yet, and no request may overtake its submit.
    if (inside && (submits || job.number != 0)) {
        return open(message);
    }

    std::unique_lock lock{mutex_};
    const bool closed = kernel_ == nullptr;
    if (!closed && !inside && owner_ == std::this_thread::get_id()) {
        return deliver_messages(lock, &message);
    }
    if (submits && !accepting_) {
        lock.unlock();
        return turn_away(job);
    }
    if (submits && !join_backlog(job)) {
        lock.unlock();
        return turn_away(job, Outcome::Exhausted);
    }
    if (message.callback && job.done.load(std::memory_order_acquire)) {
        lock.unlock();
        return message.callback();
    }
    if (!closed) {
        if (submits) {
            job.kernel = kernel_;  // so that a job can await it already
            sender_of(job) = this_thread_number();
        }
        retain(job);
        messages_.push_back(std::move(message));
        ring();
    }
}

bool ThreadGate::join_backlog(const JobRecord& job) {
    const std::size_t waiting = backlog.load(std::memory_order_relaxed);
    if (waiting < most_backlog_ || (job.priority() > 0 && waiting - most_backlog_ < room_for_priorities)) {
        overflowed_ = overflowed_ && waiting > 0;
        backlog.fetch_add(1, std::memory_order_relaxed);
        return true;
    }
    if (!std::exchange(overflowed_, true)) {
        overflow_is_news_ = true;
        ring();
    }
    return false;
}

void ThreadGate::open(Message& message) noexcept {
    if (message.callback) {
        Gate::watch(*message.job, std::move(message.callback));
    } else {
        deliver(kernel_, *message.job, message.request);
    }
}

// Delivering runs users' destructors and callbacks, which may take locks of their own or come back here.
void ThreadGate::deliver_messages(std::unique_lock<std::mutex>& lock, Message* last) {
    if (delivering_ > 0 && last != nullptr && last->request != Request::Submit && last->job->number == 0) {
        retain(*last->job);  // its submit is further on in the batch that this thread is reading
        messages_.push_back(std::move(*last));
        return ring();
    }
    if (messages_.empty() && last == nullptr) {
        return;
    }
    std::vector<Message> batch = delivering_++ == 0 ? std::exchange(messages_, {}) : std::vector<Message>{};
    lock.unlock();
    for (Message& message : batch) {
        open(message);
        if (message.request == Request::Submit) {
            backlog.fetch_sub(1, std::memory_order_relaxed);
        }
        release(*message.job);
    }
    if (last != nullptr) {
        open(*last);
    }
    lock.lock();
    --delivering_;
    changed_.notify_all();
}

void ThreadGate::ring() {
    if (!std::exchange(rung_, true)) {
        poller_.wake();
    }
}

void ThreadGate::post(Callback action) {
    const std::scoped_lock lock{mutex_};
    if (kernel_ != nullptr) {
        actions_.push_back(std::move(action));
        ring();
    }
}

void ThreadGate::read_messages() {
    std::unique_lock lock{mutex_};
    if (!std::exchange(rung_, false)) {
        return;
    }
    std::vector<Callback> actions = std::exchange(actions_, {});
    const bool overflowed = std::exchange(overflow_is_news_, false);
    deliver_messages(lock);
    lock.unlock();
    // The kernel never sees those jobs, and their handles may have been dropped.
    if (overflowed) {
        kernel_->services.announce(EventKind::Note, {"backlog", "submits from other threads are being refused"});
    }
    for (Callback& action : actions) {
        call_guarded(kernel_->services, "post", action);
    }
}

bool ThreadGate::block_until_done(JobRecord& job, Duration limit) {
    if (!job.gate) {
        return Gate::block_until_done(job, limit);
    }
    watch(job, [this] {
        const std::scoped_lock lock{mutex_};
        changed_.notify_all();
    });
    // The standard library adds the limit to the present time, which must not overflow.
    const std::chrono::nanoseconds length = std::min(limit, Duration{Duration::max().count() / 2});
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, length, [&] { return job.done.load(std::memory_order_acquire); });
}

void ThreadGate::enter(bool driving) {
    std::unique_lock lock{mutex_};
    if (owner_ != std::this_thread::get_id()) {
        changed_.wait(lock, [this] { return driving_ || delivering_ == 0; });
        if (driving_) {
            throw Misuse(
                "another thread is running this runtime: from this one, use submit(), wait_for_answer(), post() or "
                "request_stop()");
        }
        owner_ = std::this_thread::get_id();
    } else if (driving && delivering_ > 0) {
        throw Misuse(
            "a callback or a job's destructor tried to run the runtime: it may submit and cancel, but not wait");
    }
    driving_ = driving_ || driving;
    deliver_messages(lock);
}

void ThreadGate::end_driving() {
    std::unique_lock lock{mutex_};
    driving_ = false;
    deliver_messages(lock);
}

void ThreadGate::accept_jobs(bool jobs) {
    const std::scoped_lock lock{mutex_};
    accepting_ = jobs;
}

void ThreadGate::close() noexcept {
    std::unique_lock lock{mutex_};
    while (!messages_.empty()) {
        deliver_messages(lock);
    }
    kernel_ = nullptr;
    open_kernel_ = nullptr;
    const std::vector<Callback> dropped = std::exchange(actions_, {});
    lock.unlock();
}

}  // namespace sluice::detail
