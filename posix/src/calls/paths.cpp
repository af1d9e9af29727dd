// The file system. Ordinary files are read from the real one. What a guest writes goes to a copy in memory, which ends
// with the run. No real device, pipe or socket can be opened, by whatever path.
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "calls.hpp"

namespace sluice::posix {

namespace {

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool is_entropy(const std::string& path) { return path == "/dev/urandom" || path == "/dev/random"; }
bool is_void(const std::string& path) { return path == "/dev/null" || path == "/dev/zero"; }

// Null with errno set, if the file is missing and is not to be made.
detail::Descriptor copy_in_memory(const std::string& path, bool exists, int flags) {
    std::error_code ignored;
    if (!exists && ((flags & O_CREAT) == 0 || !is_directory(std::filesystem::path{path}.parent_path(), ignored))) {
        errno = ENOENT;
        return {};
    }
    detail::Descriptor copy{memfd_create("a guest's file", MFD_CLOEXEC)};
    const detail::Descriptor original{exists && (flags & O_TRUNC) == 0 ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1};
    while (original && sendfile(copy.get(), original.get(), nullptr, std::size_t{1} << 30U) > 0) {
    }
    return copy;
}

}  // namespace

std::string Calls::absolute(int folder, const char* path) const {
    std::error_code ignored;
    const std::shared_ptr<File> base = file(folder);
    const std::filesystem::path start = *path == '/' ? "/"
                                        : base       ? std::filesystem::read_symlink(path_of(base->real()), ignored)
                                                     : std::filesystem::current_path(ignored);
    return (start / path).lexically_normal();
}

long Calls::openat(int folder, const char* path, int flags) {
    const std::string whole = absolute(folder, path);
    if (const auto link = process_.attached.find(whole); link != process_.attached.end()) {
        return open_terminal(thread_, whole, *link->second, flags);
    }
    if (is_entropy(whole)) {
        return process_.add_file(entropy_file());
    }
    auto& written = process_.machine.written;
    auto copy = written.find(whole);
    struct stat status{};
    const bool exists = copy != written.end() ? static_cast<bool>(copy->second) : ::stat(whole.c_str(), &status) == 0;
    const bool is_real = copy == written.end() && exists;
    const bool is_special = is_real ? !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)
                                    : !exists && whole.starts_with("/dev/") && !whole.starts_with("/dev/shm/");
    if (is_special && !is_void(whole)) {
        process_.hint("the device " + whole);
        return -ENOENT;
    }
    if (exists && (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) {
        return -EEXIST;
    }
    const bool changes =
        (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0 || (!exists && (flags & O_CREAT) != 0);
    if (changes && is_real && S_ISDIR(status.st_mode)) {
        return -EISDIR;
    }
    if (changes && !is_void(whole) && (is_real || !exists)) {
        detail::Descriptor made = copy_in_memory(whole, exists, flags);
        if (!made) {
            return -errno;
        }
        copy = written.insert_or_assign(whole, std::move(made)).first;
    } else if (!exists) {
        return -ENOENT;
    }
    const std::string source = copy != written.end() ? path_of(copy->second.get()) : whole;
    const int descriptor = open(source.c_str(), (flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_DIRECTORY)) | O_CLOEXEC);
    return descriptor < 0 ? -errno : process_.add_file(real_file(descriptor, flags & (O_ACCMODE | O_APPEND)));
}

long Calls::fstatat(int folder, const char* path, struct stat* status, int flags) {
    const auto pretend = [&](unsigned type) {
        *status = {};
        status->st_mode = type | 0666;
        status->st_nlink = 1;
        status->st_blksize = 4096;
        return 0L;
    };
    if (*path == '\0' && (flags & AT_EMPTY_PATH) != 0) {
        const std::shared_ptr<File> found = file(folder);
        return !found                                ? -EBADF
               : found->real() < 0                   ? pretend(found->type())
               : ::fstat(found->real(), status) == 0 ? 0
                                                     : -errno;
    }
    const std::string whole = absolute(folder, path);
    if (process_.attached.contains(whole)) {
        return pretend(S_IFCHR);
    }
    if (const auto copy = process_.machine.written.find(whole); copy != process_.machine.written.end()) {
        return copy->second && ::fstat(copy->second.get(), status) == 0 ? 0 : -ENOENT;
    }
    if (::fstatat(AT_FDCWD, whole.c_str(), status, flags) != 0) {
        return -errno;
    }
    return (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode)) && !is_void(whole) && !is_entropy(whole) ? -ENOENT
                                                                                                           : 0;
}

long Calls::unlinkat(int folder, const char* path) {
    struct stat status{};
    if (const long error = fstatat(folder, path, &status, 0); error != 0 || S_ISDIR(status.st_mode)) {
        return error != 0 ? error : -EISDIR;
    }
    process_.machine.written.insert_or_assign(absolute(folder, path), detail::Descriptor{});
    return 0;
}

long Calls::on_real_file(long number, Arguments arguments, std::size_t place, long otherwise) {
    const std::shared_ptr<File> found = file(static_cast<int>(arguments.at(place)));
    if (!found || found->real() <= STDERR_FILENO) {
        return found ? otherwise : -EBADF;
    }
    arguments.at(place) = found->real();
    return real_call(number, arguments);
}

}  // namespace sluice::posix
