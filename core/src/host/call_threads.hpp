// Runs blocking calls on threads. All the counting is done on the runtime's thread.
#pragma once

#include <deque>
#include <vector>

#include "devices/blocking_call.hpp"
#include "thread_gate.hpp"
#include "worker_thread.hpp"

namespace sluice::detail {

class CallThreads final : public CallRunner {
public:
    CallThreads(std::shared_ptr<ThreadGate> gate, std::size_t pool_size);

    void dispatch(std::shared_ptr<BlockingCall> call, std::shared_ptr<void>* pinned) override;
    void hung(BlockingCall& call) override;

private:
    struct Assignment {
        std::shared_ptr<WorkerThread> thread;
        const BlockingCall* call;
    };

    // Makes the thread if there is none. If the system refuses, the call fails.
    void start(const std::shared_ptr<BlockingCall>& call, std::shared_ptr<WorkerThread>& thread);
    void serve_pool();
    std::shared_ptr<WorkerThread> end_assignment(const BlockingCall& call);

    std::shared_ptr<ThreadGate> gate_;
    std::size_t pool_size_;
    std::vector<std::shared_ptr<WorkerThread>> idle_;
    std::vector<Assignment> assignments_;
    std::deque<std::shared_ptr<BlockingCall>> waiting_;
};

}  // namespace sluice::detail
