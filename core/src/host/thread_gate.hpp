// The gate for threads (contract R1). The kernel has no lock: one thread owns it, and the others send that thread
// messages.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "kernel/gate.hpp"
#include "poller.hpp"

namespace sluice::detail {

class ThreadGate final : public Gate, public std::enable_shared_from_this<ThreadGate> {
public:
    ThreadGate(Kernel& kernel, const Poller& poller, std::size_t most_backlog)
        : Gate(kernel), poller_(poller), open_kernel_(&kernel), most_backlog_(most_backlog) {}

    // From any thread.
    void carry(JobRecord& job, Request request) noexcept override;
    void watch(JobRecord& job, Callback callback) override;
    bool block_until_done(JobRecord& job, Duration limit) override;
    void post(Callback action);

    // Makes the calling thread the owner. It throws Misuse if another one is driving.
    void claim() override { enter(false); }
    void begin_driving() { enter(true); }

    // The rest is for the owner.
    void end_driving();
    void close() noexcept override;
    // While false, other threads' submits are turned away at once, because nobody may ever come to read them.
    void accept_jobs(bool jobs);
    void read_messages();

    // The submits that wait here, and the jobs that the executor holds back.
    std::atomic<std::size_t> backlog = 0;

private:
    // A request, or a callback to attach.
    struct Message {
        JobRecord* job;
        Request request;
        Callback callback;
    };

    void enter(bool driving);
    void send(Message message) noexcept;
    void open(Message& message) noexcept;
    // With the lock held. It counts the submit, if there is room.
    bool join_backlog(const JobRecord& job);
    // Both are called with the lock held. The first lets go of it while it delivers.
    void deliver_messages(std::unique_lock<std::mutex>& lock, Message* last = nullptr);
    void ring();

    const Poller& poller_;
    std::atomic<Kernel*> open_kernel_;
    std::size_t most_backlog_;

    std::mutex mutex_;
    std::condition_variable changed_;  // a job that a thread waits for is done, or the owner has left the kernel
    std::thread::id owner_ = std::this_thread::get_id();
    int delivering_ = 0;
    bool driving_ = false;
    bool accepting_ = false;
    bool rung_ = false;
    bool overflowed_ = false;  // since the backlog was last empty
    bool overflow_is_news_ = false;
    std::vector<Message> messages_;
    std::vector<Callback> actions_;
};

}  // namespace sluice::detail
