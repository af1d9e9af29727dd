// What a guest's descriptor refers to. Little here waits: a call that would gives -EAGAIN, and whatever changes a file
// wakes the machine's `file_changes`. An error is its negative number.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sluice/link.hpp>

#include "system/memory.hpp"

namespace sluice::posix {

class Process;
class Thread;

// An IPv4 address and a port, in the host's byte order.
struct Address {
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_local() const { return host == 0 || host >> 24U == 127; }

    friend auto operator<=>(const Address&, const Address&) = default;

    std::uint32_t host = 0;
    std::uint16_t port = 0;
    bool is_datagram = false;
};

// What a socket's calls have beside the bytes.
struct Envelope {
    int flags = 0;
    std::optional<Address> address{};  // of the other side
    std::size_t whole_size = 0;        // of a datagram that has been received
};

class File {
public:
    explicit File(int its_flags = O_RDWR) : flags(its_flags & (O_ACCMODE | O_APPEND | O_NONBLOCK)) {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    virtual ~File() = default;

    // As a deadlock report names it.
    [[nodiscard]] virtual std::string title() const = 0;

    virtual long read(Thread& /*caller*/, std::span<char> /*into*/, Envelope& /*envelope*/) { return -EINVAL; }
    virtual long write(Thread& /*caller*/, std::string_view /*bytes*/, const Envelope& /*envelope*/) { return -EINVAL; }
    virtual long control(Thread& /*caller*/, unsigned /*request*/, Argument /*argument*/) { return -ENOTTY; }

    // F_SETPIPE_SZ, or with no size F_GETPIPE_SZ.
    virtual long size_pipe(std::optional<std::size_t> /*wanted*/) { return -EBADF; }

    // The flags of `poll` that hold now.
    virtual unsigned events() { return POLLIN | POLLOUT; }

    // It grows whenever more can be read or accepted, which is a new edge for epoll.
    [[nodiscard]] virtual std::uint64_t arrivals() { return 0; }

    [[nodiscard]] virtual struct stat status() const { return status_of_type(0); }

    // The simulation's own descriptor of an ordinary file, or -1.
    [[nodiscard]] virtual int real() const { return -1; }

    // Whether its calls are no schedule points. The C library reads some files only in a process's first run, so those
    // must not count as steps.
    [[nodiscard]] virtual bool is_ordinary() const { return false; }

    // The same file for another simulation, or null if it depends on this one.
    [[nodiscard]] virtual std::shared_ptr<File> copy() const { return nullptr; }

    [[nodiscard]] bool blocks() const { return (flags & O_NONBLOCK) == 0; }

    static struct stat status_of_type(unsigned type);
    static struct stat status_of_terminal(std::string_view path);

    int flags;
    // How often reading and writing have become impossible, so that epoll can tell a new edge from an old one.
    std::uint64_t times_emptied = 0;
    std::uint64_t times_filled = 0;
    Duration read_limit = Duration::max();  // SO_RCVTIMEO
    Duration write_limit = Duration::max();
};

// In ordinary_files.cpp. The standard input is at its end.
std::shared_ptr<File> standard_file(int descriptor);
std::shared_ptr<File> entropy_file();
void fill_with_entropy(Thread& caller, std::span<char> bytes);

// In local_files.cpp. The first of a pipe's ends is the one that reads.
std::pair<std::shared_ptr<File>, std::shared_ptr<File>> pipe_ends(Process& process, int flags);
std::shared_ptr<File> event_counter(Process& process, std::uint64_t count, int flags);

// In terminal.cpp. It waits for the link to open, and gives the descriptor.
long open_terminal(Thread& caller, const std::string& path, Link& link, int flags);

}  // namespace sluice::posix
