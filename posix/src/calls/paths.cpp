// The calls that take a path, and those for ordinary files.
#include <dirent.h>
#include <sys/syscall.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "base/hash.hpp"
#include "calls.hpp"
#include "inside/trap.hpp"

namespace sluice::posix {

namespace {

// The descriptor that a path such as /dev/stdout stands for, or -1.
int descriptor_named(std::string_view path) {
    int number = path == "/dev/stdin"    ? STDIN_FILENO
                 : path == "/dev/stdout" ? STDOUT_FILENO
                 : path == "/dev/stderr" ? STDERR_FILENO
                                         : -1;
    if (path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/")) {
        std::from_chars(path.begin() + path.rfind('/') + 1, path.end(), number);
    }
    return number;
}

}  // namespace

// It is empty, and so missing, if the path is empty or the folder is not open.
std::string Calls::absolute(int folder, Argument path) {
    const std::string text = path.text();
    const auto opened = std::dynamic_pointer_cast<OpenFolder>(file(folder));
    if (text.empty() || (!text.starts_with('/') && folder != AT_FDCWD && !opened)) {
        return {};
    }
    return normal_path(opened ? opened->path : process_.folder, text);
}

Node Calls::look_up(const std::string& path, bool follows) const {
    return process_.machine.files.look_up(process_, thread_.side->process(), path, follows);
}

long Calls::error_for_new(const std::string& path) const {
    const Node node = look_up(path, false);
    if (node.kind != Node::Kind::Missing) {
        return node.exists() ? -EEXIST : -EACCES;
    }
    const Node parent = look_up(std::filesystem::path{node.place}.parent_path());
    return parent.is_folder() ? 0 : parent.exists() ? -ENOTDIR : -ENOENT;
}

long Calls::open(const std::string& path, int flags) {
    if (const std::shared_ptr<File> same = file(descriptor_named(path))) {
        return process_.add_file(same, flags);
    }
    if (path == "/dev/tty" || (flags & O_TMPFILE) == O_TMPFILE) {
        return path == "/dev/tty" ? -ENXIO : -EOPNOTSUPP;
    }
    Node node = look_up(path);
    if (node.kind == Node::Kind::Hidden) {
        process_.missed("the device " + path);
        return -ENOENT;
    }
    if ((flags & O_CREAT) != 0 && (!node.exists() || (flags & O_EXCL) != 0)) {
        if (const long error = error_for_new((flags & O_EXCL) != 0 ? path : node.place); error != 0) {
            return error;
        }
    } else if (!node.exists() || ((flags & O_DIRECTORY) != 0 && !node.is_folder())) {
        return node.exists() ? -ENOTDIR : -ENOENT;
    }
    if (node.kind == Node::Kind::Terminal) {
        process_.reached("the device " + node.path);
        return open_terminal(thread_, node.path, *process_.attached.devices.at(node.path), flags);
    }
    const bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0 || !node.exists();
    if (node.is_folder()) {
        return changes ? -EISDIR : process_.add_file(std::make_shared<OpenFolder>(node.place, node.status), flags);
    }
    if (changes && !S_ISCHR(node.status.st_mode)) {
        node = process_.machine.files.make_writable(process_, node, (flags & O_TRUNC) == 0);
        node.copy->modified = (flags & O_TRUNC) != 0 ? wall_clock_of(process_) : node.copy->modified;
    }
    const std::shared_ptr<File> opened =
        node.kind == Node::Kind::Entropy ? entropy_file() : OrdinaryFile::open(node, flags);
    return opened ? process_.add_file(opened, flags) : -errno;
}

long Calls::stat(int folder, Argument path, struct stat& status, int flags) {
    if ((flags & AT_EMPTY_PATH) != 0 && (path.value == 0 || path.one<const char>() == '\0')) {
        const std::shared_ptr<File> found = file(folder);
        return found ? (status = found->status(), 0) : -EBADF;
    }
    const Node node = look_up(absolute(folder, path), (flags & AT_SYMLINK_NOFOLLOW) == 0);
    return node.exists() ? (status = node.status, 0) : -ENOENT;
}

// Anything may be written, since that goes to a copy.
long Calls::access(const std::string& path, int mode) {
    const Node node = look_up(path);
    if (node.kind == Node::Kind::Hidden && S_ISDIR(look_up(std::filesystem::path{path}.parent_path()).status.st_mode)) {
        process_.missed("the device " + path);
    }
    if (!node.exists()) {
        return -ENOENT;
    }
    return node.kind != Node::Kind::Real || ::access(node.path.c_str(), mode & ~W_OK) == 0 ? 0 : -errno;
}

long Calls::readlink(const std::string& path, Argument into, std::size_t size) {
    const Node node = look_up(path, false);
    if (!node.is_link()) {
        return node.exists() ? -EINVAL : -ENOENT;
    }
    const std::string target = node.target();
    memory_.store(into.value, std::string_view{target}.substr(0, size));
    return static_cast<long>(std::min(size, target.size()));
}

long Calls::remove(const std::string& path, bool is_folder) {
    const Node node = look_up(path, false);
    if (!node.exists() || node.is_folder() != is_folder) {
        return !node.exists() ? -ENOENT : is_folder ? -ENOTDIR : -EISDIR;
    }
    if (is_folder && process_.machine.files.list(process_, thread_.side->process(), node.place).size() > 2) {
        return -ENOTEMPTY;
    }
    process_.machine.files.remove(node.place);
    return 0;
}

long Calls::add_node(const std::string& path, Node::Kind kind, const std::string& target) {
    const long error = error_for_new(path);
    if (error == 0) {
        process_.machine.files.add(process_, look_up(path, false).place, kind, target);
    }
    return error;
}

long Calls::link(const std::string& from, const std::string& to, bool moves, bool replaces) {
    const Node node = look_up(from, false);
    const Node there = look_up(to, false);
    if (!node.exists() || S_ISCHR(node.status.st_mode) || (node.is_folder() && !moves)) {
        return !node.exists() ? -ENOENT : node.is_folder() ? -EPERM : -EXDEV;
    }
    if (node.place == there.place ? replaces : node.is_folder() && is_within(there.place, node.place)) {
        return node.place == there.place ? 0 : -EINVAL;
    }
    const long error = there.exists() && replaces ? remove(to, node.is_folder()) : error_for_new(to);
    if (error == 0) {
        process_.machine.files.link(process_, thread_.side->process(), node, there.place, moves);
    }
    return error;
}

long Calls::chdir(const std::string& path) {
    const Node node = look_up(path);
    return node.is_folder() ? (process_.folder = node.place, 0) : node.exists() ? -ENOTDIR : -ENOENT;
}

// A file system promises no order. The choice has a key of its own, because a library may list a folder only in a
// process's first run.
std::vector<std::pair<std::string, Node>> Calls::listing_of(const std::string& folder) {
    static constexpr Name label{"the order in which folders are listed"};
    FileSystem& files = process_.machine.files;
    const std::map<std::string, Node> nodes = files.list(process_, thread_.side->process(), folder);
    std::vector<std::pair<std::string, Node>> listing{nodes.rbegin(), nodes.rend()};
    if (!files.listing_order && listing.size() > 3) {
        files.listing_order = process_.executor.draw(label.hash(), 0, 8, label);
    }
    if (const std::uint64_t order = files.listing_order.value_or(0); order != 0) {
        std::ranges::stable_sort(
            listing, {}, [order](const auto& entry) { return detail::scramble(Name{entry.first}.hash(), order); });
    }
    return listing;
}

long Calls::getdents(int descriptor, Argument into, std::size_t size) {
    const auto folder = std::dynamic_pointer_cast<OpenFolder>(file(descriptor));
    if (!folder) {
        return file(descriptor) ? -ENOTDIR : -EBADF;
    }
    if (!folder->unlisted) {
        folder->unlisted = listing_of(folder->path);
    }
    std::string entries;
    for (auto& unlisted = *folder->unlisted; !unlisted.empty(); unlisted.pop_back()) {
        const auto& [name, node] = unlisted.back();
        dirent64 entry{.d_ino = node.status.st_ino,
                       .d_off = 0,
                       .d_reclen = 0,
                       .d_type = static_cast<unsigned char>(IFTODT(node.status.st_mode)),
                       .d_name = {}};
        entry.d_reclen =
            static_cast<unsigned short>((offsetof(dirent64, d_name) + name.copy(entry.d_name, NAME_MAX) + 8) / 8 * 8);
        if (entries.size() + entry.d_reclen > size) {
            break;
        }
        entries.append(reinterpret_cast<const char*>(&entry), entry.d_reclen);
    }
    memory_.store(into.value, entries);
    return entries.empty() && !folder->unlisted->empty() ? -EINVAL : std::ssize(entries);
}

long Calls::lseek(int descriptor, long offset, int whence) {
    if (const auto folder = std::dynamic_pointer_cast<OpenFolder>(file(descriptor))) {
        folder->unlisted.reset();
        return offset == 0 && whence == SEEK_SET ? 0 : -EINVAL;
    }
    return on_real_file(-ESPIPE);
}

long Calls::at_offset(bool reads, int descriptor, Argument bytes, std::size_t size, long offset) {
    const std::shared_ptr<File> found = file(descriptor);
    if (!found || found->real() < 0) {
        return found ? -ESPIPE : -EBADF;
    }
    if (!reads) {
        note_change(descriptor);
    }
    return real_call(
        reads ? SYS_pread64 : SYS_pwrite64,
        {found->real(), reinterpret_cast<long>(bytes.many<char>(size).data()), static_cast<long>(size), offset});
}

void Calls::note_change(int descriptor) const {
    if (const auto opened = std::dynamic_pointer_cast<OrdinaryFile>(file(descriptor))) {
        opened->note_change(process_);
    }
}

// With no path, it is for the descriptor's own file. Only the time of the last change is kept.
long Calls::utimensat(int folder, Argument path, Argument times, int flags) {
    const timespec given = times.value != 0 ? times.many<const timespec>(2)[1] : timespec{0, UTIME_NOW};
    const auto opened = path.value == 0 ? std::dynamic_pointer_cast<OrdinaryFile>(file(folder)) : nullptr;
    if (path.value == 0 && !opened) {
        return file(folder) ? 0 : -EBADF;
    }
    const Node node = opened ? opened->node : look_up(absolute(folder, path), (flags & AT_SYMLINK_NOFOLLOW) == 0);
    const bool is_replaced = opened && !node.copy && look_up(node.place).kind != Node::Kind::Real;
    if (node.exists() && !is_replaced && given.tv_nsec != UTIME_OMIT) {
        process_.machine.files.set_time(process_, node, given.tv_nsec == UTIME_NOW ? wall_clock_of(process_) : given);
    }
    return node.exists() ? 0 : -ENOENT;
}

// Every path is on one disk of a terabyte, which is half full.
long Calls::statfs(long error, struct statfs& disk) {
    constexpr long ext4 = 0xef53;
    constexpr long flags_are_valid = 0x20;
    disk = {};
    disk.f_type = ext4;
    disk.f_flags = flags_are_valid;
    disk.f_bsize = disk.f_frsize = 4096;
    disk.f_blocks = disk.f_files = std::uint64_t{1} << 28U;
    disk.f_bfree = disk.f_bavail = disk.f_ffree = disk.f_blocks / 2;
    disk.f_namelen = NAME_MAX;
    return error;
}

// For a call that takes a descriptor first, and no address.
long Calls::on_real_file(long otherwise) {
    const std::shared_ptr<File> found = file(int{argument(0)});
    if (!found || found->real() < 0) {
        return found ? otherwise : -EBADF;
    }
    request_.arguments[0] = found->real();
    return real_call(request_.number, request_.arguments);
}

}  // namespace sluice::posix
