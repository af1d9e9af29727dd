#include "call_threads.hpp"

#include <algorithm>

namespace sluice::detail {

CallThreads::CallThreads(std::shared_ptr<ThreadGate> gate, std::size_t pool_size)
    : gate_(std::move(gate)), pool_size_(pool_size) {}

void CallThreads::dispatch(std::shared_ptr<BlockingCall> call, std::shared_ptr<void>* pinned) {
    if (pinned == nullptr) {
        // While the pool is stuck, withdrawn calls must not pile up.
        std::erase_if(waiting_, [](const auto& waiting) { return waiting->boundary == nullptr; });
        waiting_.push_back(std::move(call));
        serve_pool();
    } else if (call->begin()) {
        auto thread = std::static_pointer_cast<WorkerThread>(*pinned);
        start(call, thread);
        *pinned = std::move(thread);
    }
}

void CallThreads::serve_pool() {
    while (!waiting_.empty() && assignments_.size() < pool_size_) {
        const std::shared_ptr<BlockingCall> call = std::move(waiting_.front());
        waiting_.pop_front();
        if (call->begin()) {
            Assignment& assignment = assignments_.emplace_back(nullptr, call.get());
            if (!idle_.empty()) {
                assignment.thread = std::move(idle_.back());
                idle_.pop_back();
            }
            start(call, assignment.thread);
        }
    }
}

void CallThreads::start(const std::shared_ptr<BlockingCall>& call, std::shared_ptr<WorkerThread>& thread) {
    // The gate drops the action if the runtime has gone, and `this` with it.
    auto report = [this, call, gate = gate_] {
        gate->post([this, call] {
            if (auto freed = end_assignment(*call)) {
                idle_.push_back(std::move(freed));
            }
            call->end();
            serve_pool();
        });
    };
    try {
        if (!thread) {
            thread = std::make_shared<WorkerThread>();
        }
    } catch (const std::system_error& error) {
        call->fail(Trouble::Exhausted, std::string{"no thread could be started for it: "} + error.what());
        return report();
    }
    thread->give([call] { call->run(); }, std::move(report));
}

std::shared_ptr<WorkerThread> CallThreads::end_assignment(const BlockingCall& call) {
    std::shared_ptr<WorkerThread> thread;
    if (const auto assignment = std::ranges::find(assignments_, &call, &Assignment::call);
        assignment != assignments_.end()) {
        thread = std::move(assignment->thread);
        assignments_.erase(assignment);
    }
    return thread;
}

// Its thread leaves the pool, so that other devices are still served. A quarantined boundary takes no second one.
void CallThreads::hung(BlockingCall& call) {
    end_assignment(call);
    serve_pool();
}

}  // namespace sluice::detail
