// An exclusive `flock` that ends with this object or with its process, whatever children the process has.
#pragma once

#include <sluice/detail/list.hpp>

#include "descriptor.hpp"

namespace sluice::detail {

class FileLock : public ListNode<FileLock> {
public:
    FileLock() = default;
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;
    ~FileLock();

    // `file` is for the lock alone, since a forked child closes it. False, with errno set, if it cannot be had now.
    [[nodiscard]] bool take(Descriptor file);

private:
    Descriptor file_;
};

}  // namespace sluice::detail
