#include "worker_thread.hpp"

#include "quiet_thread.hpp"

namespace sluice::detail {

WorkerThread::WorkerThread()
    : thread_(start_quiet_thread("sluice-worker", signals_of_failed_writes(), [desk = desk_] { serve(*desk); })) {}

WorkerThread::~WorkerThread() {
    std::unique_lock lock{desk_->mutex};
    desk_->ending = true;
    const bool busy = desk_->unfinished > 0 || thread_.get_id() == std::this_thread::get_id();
    lock.unlock();
    desk_->changed.notify_one();
    busy ? thread_.detach() : thread_.join();
}

void WorkerThread::give(Work work, Work report) {
    {
        const std::scoped_lock lock{desk_->mutex};
        desk_->queue.emplace_back(std::move(work), std::move(report));
        ++desk_->unfinished;
    }
    desk_->changed.notify_one();
}

void WorkerThread::serve(Desk& desk) {
    for (;;) {
        std::unique_lock lock{desk.mutex};
        desk.changed.wait(lock, [&] { return !desk.queue.empty() || desk.ending; });
        if (desk.queue.empty()) {
            return;
        }
        auto [work, report] = std::move(desk.queue.front());
        desk.queue.pop_front();
        lock.unlock();
        std::exchange(work, nullptr)();
        lock.lock();
        --desk.unfinished;
        lock.unlock();
        if (report) {
            report();
        }
    }
}

}  // namespace sluice::detail
