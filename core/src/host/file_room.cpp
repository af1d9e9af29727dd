#include "file_room.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <string>

namespace sluice::detail {

bool take_room(const Descriptor& file, std::uint64_t size) {
    if (ftruncate(file.get(), 0) != 0) {
        return false;
    }
    // A file system that copies on write is asked not to, since it would need new room for each store.
    if (int flags = 0; ioctl(file.get(), FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        ioctl(file.get(), FS_IOC_SETFLAGS, &flags);
    }
    const std::string zeros(std::size_t{1} << 20U, '\0');
    for (std::uint64_t left = size; left > 0;) {
        const ssize_t written = despite_signals(
            [&] { return write(file.get(), zeros.data(), std::min<std::uint64_t>(left, zeros.size())); });
        if (written <= 0) {
            return false;
        }
        left -= written;
    }
    return true;
}

}  // namespace sluice::detail
