// A thread for work that may block, and may never end.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace sluice::detail {

// One that is destroyed while it has work is left to finish by itself: a hung call must not hang the runtime too.
class WorkerThread {
public:
    using Work = std::move_only_function<void()>;

    // It throws std::system_error if the system gives no thread.
    WorkerThread();
    WorkerThread(const WorkerThread&) = delete;
    WorkerThread& operator=(const WorkerThread&) = delete;
    ~WorkerThread();

    // Runs both, after all earlier work. `report` must not block: by then the thread counts as idle, and can be joined.
    void give(Work work, Work report = nullptr);

private:
    struct Shared {
        std::mutex mutex;
        std::condition_variable changed;
        std::deque<std::pair<Work, Work>> queue;
        std::size_t unfinished = 0;
        bool ending = false;
    };

    static void serve(Shared& shared);

    std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
    std::thread thread_;
};

}  // namespace sluice::detail
