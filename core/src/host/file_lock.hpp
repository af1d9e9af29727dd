// An exclusive `flock` that ends with this object or with its process, whatever children the process has.
#pragma once

#include "unshared_descriptor.hpp"

namespace sluice::detail {

class FileLock {
public:
    ~FileLock();

    // `file` is for the lock alone, since a forked child closes it. False, with errno set, if it cannot be had now.
    [[nodiscard]] bool take(Descriptor file);
    // False in a forked child.
    [[nodiscard]] bool is_held() const { return static_cast<bool>(file_); }

private:
    UnsharedDescriptor file_;
};

}  // namespace sluice::detail
