// A `flock` belongs to the open file, which a forked child shares (flock(2)). So a child that does not exec would keep
// the lock after its parent has closed the file, or has died.
#include "file_lock.hpp"

#include <sys/file.h>

namespace sluice::detail {

bool FileLock::take(Descriptor file) {
    file_ = std::move(file);
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
        const int error = errno;
        file_ = Descriptor{};
        errno = error;
    }
    return is_held();
}

FileLock::~FileLock() {
    if (file_) {
        flock(file_.get(), LOCK_UN);  // `posix_spawn` runs no handler, and its child may not have reached its exec
    }
}

}  // namespace sluice::detail
