// The far ends that real ports are tested against: ptys, listeners on 127.0.0.1 and child processes, all made here.
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "executors.hpp"
#include "host/descriptor.hpp"
#include "support/folder.hpp"

namespace sluice::testing {

using detail::Descriptor;
using detail::or_throw;

using Folder = TemporaryFolder;

// As udev does for an adapter, it keeps a link at `path` for as long as it is plugged in.
struct Pty {
    explicit Pty(std::string its_path) : path(std::move(its_path)) {
        or_throw(unlockpt(master.get()), "unlockpt");
        std::filesystem::create_symlink(ptsname(master.get()), path);
    }
    Pty(const Pty&) = delete;
    Pty& operator=(const Pty&) = delete;
    ~Pty() { std::filesystem::remove(path); }

    std::string path;
    Descriptor master{or_throw(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "posix_openpt")};
};

// It owns its port number from the start, and refuses connections until `listen`.
struct Listener {
    Listener() {
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        socklen_t size = sizeof address;
        or_throw(bind(socket.get(), generic(), size), "bind");
        or_throw(getsockname(socket.get(), generic(), &size), "getsockname");
    }

    void listen(int backlog = 16) const { or_throw(::listen(socket.get(), backlog), "listen"); }
    [[nodiscard]] int port() const { return ntohs(address.sin_port); }
    sockaddr* generic() { return reinterpret_cast<sockaddr*>(&address); }

    [[nodiscard]] Descriptor accept() const {
        return Descriptor{or_throw(accept4(socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC), "accept")};
    }

    Descriptor socket{or_throw(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    sockaddr_in address{};
};

// What a descriptor has to give now, up to `most` bytes.
inline std::string take_from(int descriptor, std::size_t most = 4096) {
    std::string bytes(readable(descriptor) ? most : 0, '\0');
    bytes.resize(std::max<ssize_t>(read(descriptor, bytes.data(), bytes.size()), 0));
    return bytes;
}

inline std::size_t give_to(int descriptor, std::string_view bytes) {
    return std::max<ssize_t>(write(descriptor, bytes.data(), bytes.size()), 0);
}

// Its standard output and error are collected. It is killed when this is destroyed.
class Child {
public:
    // `inherited` becomes its descriptor 3.
    explicit Child(std::vector<std::string> command, std::optional<int> inherited = {}) {
        std::array<int, 2> ends{};
        or_throw(pipe2(ends.data(), O_CLOEXEC), "pipe");
        pipe_ = Descriptor{ends[0]};
        const Descriptor written{ends[1]};
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, written.get(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, written.get(), STDERR_FILENO);
        if (inherited) {
            posix_spawn_file_actions_adddup2(&actions, *inherited, 3);
        }
        std::vector<char*> arguments(command.size() + 1);
        std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
        errno = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
        or_throw(errno == 0 ? 0 : -1, arguments[0]);
        posix_spawn_file_actions_destroy(&actions);
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child() {
        if (!status_) {
            send(SIGKILL);
            waitpid(id_, nullptr, 0);
        }
    }

    void send(int signal) const { kill(id_, signal); }

    const std::string& output() {
        for (std::string more; !(more = take_from(pipe_.get())).empty();) {
            output_ += more;
        }
        return output_;
    }

    [[nodiscard]] bool ended() {
        if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
            status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
        }
        output();
        return status_.has_value();
    }

    // Its exit status, or minus the signal that ended it.
    int wait() {
        REQUIRE_MESSAGE(soon([this] { return ended(); }), output_);
        return *status_;
    }

private:
    pid_t id_ = 0;
    Descriptor pipe_;
    std::string output_;
    std::optional<int> status_;
};

}  // namespace sluice::testing
