#include "worker_thread.hpp"

#include "quiet_thread.hpp"

namespace sluice::detail {

WorkerThread::WorkerThread()
    : thread_(start_quiet_thread("sluice-worker", signals_of_failed_writes(), [shared = shared_] { serve(*shared); })) {
}

WorkerThread::~WorkerThread() {
    std::unique_lock lock{shared_->mutex};
    shared_->ending = true;
    const bool busy = shared_->unfinished > 0 || thread_.get_id() == std::this_thread::get_id();
    lock.unlock();
    shared_->changed.notify_one();
    busy ? thread_.detach() : thread_.join();
}

void WorkerThread::give(Work work, Work report) {
    {
        const std::scoped_lock lock{shared_->mutex};
        shared_->queue.emplace_back(std::move(work), std::move(report));
        ++shared_->unfinished;
    }
    shared_->changed.notify_one();
}

void WorkerThread::serve(Shared& shared) {
    for (;;) {
        std::unique_lock lock{shared.mutex};
        shared.changed.wait(lock, [&] { return !shared.queue.empty() || shared.ending; });
        if (shared.queue.empty()) {
            return;
        }
        auto [work, report] = std::move(shared.queue.front());
        shared.queue.pop_front();
        lock.unlock();
        std::exchange(work, nullptr)();
        lock.lock();
        --shared.unfinished;
        lock.unlock();
        if (report) {
            report();
        }
    }
}

}  // namespace sluice::detail
