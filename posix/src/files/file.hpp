// What a guest's descriptor refers to. Nothing here waits: a call that would gives -EAGAIN, and whatever changes a file
// wakes the process's `file_changes`. An error is its negative number.
#pragma once

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/link.hpp>

namespace sluice::posix {

class Process;
class Thread;

class File {
public:
    explicit File(int its_flags = O_RDWR) : flags(its_flags) {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    virtual ~File() = default;

    // As a deadlock report names it.
    [[nodiscard]] virtual std::string title() const = 0;

    virtual long read(Thread& /*caller*/, std::span<char> /*into*/) { return -EINVAL; }
    virtual long write(Thread& /*caller*/, std::string_view /*bytes*/) { return -EINVAL; }
    virtual long control(Thread& /*caller*/, unsigned /*request*/, long /*argument*/) { return -ENOTTY; }

    // The flags of `poll` that hold now.
    virtual unsigned events() { return POLLIN | POLLOUT; }

    // For `fstat`.
    [[nodiscard]] virtual unsigned type() const { return 0; }

    // The host's descriptor of an ordinary file, or -1.
    [[nodiscard]] virtual int real() const { return -1; }

    [[nodiscard]] bool blocks() const { return (flags & O_NONBLOCK) == 0; }

    int flags;
    // How often reading and writing have become impossible, so that epoll can tell a new edge from an old one.
    std::uint64_t times_emptied = 0;
    std::uint64_t times_filled = 0;
    Duration read_limit = Duration::max();  // SO_RCVTIMEO
    Duration write_limit = Duration::max();
};

// Input that is at its end, and the host's own output and error.
std::map<long, std::shared_ptr<File>> standard_files();

// It owns the descriptor.
std::shared_ptr<File> real_file(int descriptor, int flags);
std::shared_ptr<File> entropy_file();
std::shared_ptr<File> event_counter(Process& process, std::uint64_t count, int flags);

// The reading end of a pipe and its writing end, or the two ends of a pair of stream sockets.
std::pair<std::shared_ptr<File>, std::shared_ptr<File>> connected_pair(Process& process, bool is_socket, int flags);

// Waits for the link to open, and gives the descriptor.
long open_terminal(Thread& caller, const std::string& path, Link& link, int flags);

void fill_with_entropy(Thread& caller, std::span<char> bytes);

// An address that a guest has passed as a number.
template <class Pointee>
Pointee* pointer(long argument) {
    return reinterpret_cast<Pointee*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace sluice::posix
