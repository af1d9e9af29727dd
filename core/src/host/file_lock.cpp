// A `flock` belongs to the open file, which a forked child shares (flock(2)). So a child that does not exec would keep
// the lock after its parent has closed the file, or has died.
#include "file_lock.hpp"

#include <pthread.h>
#include <sys/file.h>

#include <mutex>

namespace sluice::detail {
namespace {

struct HeldLocks {
    std::mutex mutex;
    List<FileLock> list;
};

// It is never destroyed, since a lock may end after the statics have.
HeldLocks& held_locks() {
    static auto& held = *new HeldLocks;
    return held;
}

}  // namespace

bool FileLock::take(Descriptor file) {
    [[maybe_unused]] static const int closed_in_children =
        pthread_atfork([] { held_locks().mutex.lock(); }, [] { held_locks().mutex.unlock(); },
                       [] {
                           while (!held_locks().list.empty()) {
                               held_locks().list.pop_front().file_ = {};
                           }
                           held_locks().mutex.unlock();
                       });
    const std::scoped_lock guard{held_locks().mutex};
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
        return false;
    }
    file_ = std::move(file);
    held_locks().list.push_back(*this);
    return true;
}

FileLock::~FileLock() {
    const std::scoped_lock guard{held_locks().mutex};
    if (file_) {
        flock(file_.get(), LOCK_UN);  // `posix_spawn` runs no handler, and its child may not have reached its exec
        unlink();
    }
}

}  // namespace sluice::detail
