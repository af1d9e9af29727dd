#include "child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <vector>

#include <sluice/options.hpp>

#include "console.hpp"
#include "fresh.hpp"
#include "probe.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

using namespace std::chrono_literals;

constexpr int attend_ms = 25;
constexpr std::size_t kept_output = std::size_t{1} << 15U;
constexpr Duration known_hang_limit = 250ms;
constexpr Duration limit_between_runs = 60s;

Pulse* map_pulse() {
    void* const memory = ::mmap(nullptr, sizeof(Pulse), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw_errno("cannot map memory for a worker");
    }
    return new (memory) Pulse;
}

void unmap_pulse(Pulse* pulse) { ::munmap(pulse, sizeof(Pulse)); }

void detach_from_runner(pid_t runner, int output) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != runner) {
        ::_exit(EXIT_FAILURE);
    }
    std::signal(SIGINT, SIG_IGN);  // a terminal sends it to all; the runner decides what follows
    std::signal(SIGTERM, SIG_DFL);
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

// It ends with `_exit`, because the static objects belong to the runner.
[[noreturn]] void live(Mailbox& mailbox, const std::function<void(Mailbox&)>& body) noexcept {
    try {
        body(mailbox);
    } catch (const ScriptError& error) {
        mailbox.post(Topic::BadScript, {error.what()});
    } catch (const std::exception& error) {
        mailbox.post(Topic::Error, {error.what()});
    }
    std::cout.flush();
    std::fflush(stdout);
    ::_exit(EXIT_SUCCESS);
}

// Appends what can be read at once, and closes the descriptor at its end.
std::size_t read_ready(detail::Descriptor& from, std::string& into) {
    std::array<char, std::size_t{1} << 16U> buffer;
    const ssize_t got = from.get() < 0 ? 0 : ::read(from.get(), buffer.data(), buffer.size());
    if (got > 0) {
        into.append(buffer.data(), got);
        return got;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        from.reset();
    }
    return 0;
}

void connect_ends(detail::Descriptor& ours, detail::Descriptor& theirs, bool as_pipe) {
    std::array<int, 2> ends{};
    if ((as_pipe ? ::pipe2(ends.data(), O_CLOEXEC)
                 : ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())) < 0) {
        throw_errno("cannot connect to a worker");
    }
    ours.reset(ends[0]);
    theirs.reset(ends[1]);
    ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);
}

}  // namespace

Child::Child(const Isolation& isolation, const std::function<void(Mailbox&)>& body)
    : isolation_(isolation), pulse_(map_pulse(), unmap_pulse) {
    detail::Descriptor their_socket;
    detail::Descriptor their_output;
    connect_ends(socket_, their_socket, false);
    connect_ends(output_, their_output, true);
    std::fflush(nullptr);
    const pid_t runner = ::getpid();
    pid_ = ::fork();
    if (pid_ < 0) {
        throw_errno("cannot start a worker");
    }
    if (pid_ == 0) {
        detach_from_runner(runner, their_output.get());
        Mailbox mailbox{*pulse_, their_socket.get()};
        install_probe(mailbox, isolation.guard);
        if (isolation.fork_each_run) {
            fork_each_run();
        }
        live(mailbox, body);
    }
}

Child::~Child() {
    if (!death_) {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

void Child::attend(std::span<Child* const> children) {
    std::vector<pollfd> watched;
    int patience = attend_ms;
    for (const Child* const child : children) {
        watched.push_back({.fd = child->socket_.get(), .events = POLLIN, .revents = 0});
        watched.push_back({.fd = child->output_.get(), .events = POLLIN, .revents = 0});
        if (child->socket_.get() < 0) {
            patience = 1;  // it is about to exit
        }
    }
    ::poll(watched.data(), watched.size(), patience);
    for (Child* const child : children) {
        if (!child->death_) {
            child->read_messages();
            child->read_output();
            child->reap();
        }
        if (!child->death_) {
            child->watch();
        }
    }
}

void Child::send(std::string_view bytes) {
    // It is small and the socket is empty, so this fails only if the child has died, which `attend` will find.
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    printed_.clear();
    stalled_ = asked_at_ = {};
}

std::optional<Message> Child::next_message() {
    std::string_view rest = std::string_view{inbox_}.substr(taken_);
    if (rest.size() < sizeof(Topic) + sizeof(std::uint64_t)) {
        return std::nullopt;
    }
    const auto topic = take_value<Topic>(rest);
    const auto size = take_value<std::uint64_t>(rest);
    if (rest.size() < size) {
        return std::nullopt;
    }
    taken_ = inbox_.size() - rest.size() + size;
    const std::string_view body = rest.substr(0, size);
    if (topic == Topic::BadScript) {
        throw ScriptError{std::string{body}};
    }
    if (topic == Topic::Error) {
        throw CommandError{std::string{body}};
    }
    // The guard exits without sending, so its message is read only after the death.
    if (topic == Topic::Forbidden && death_) {
        death_->kind = Death::Kind::Forbidden;
        death_->text = body;
    }
    return Message{topic, body};
}

bool Child::read_messages() {
    inbox_.erase(0, std::exchange(taken_, 0));
    const std::size_t got = read_ready(socket_, inbox_);
    received_ += got;
    return got > 0;
}

bool Child::read_output() {
    const std::size_t got = read_ready(output_, printed_);
    if (isolation_.echo) {
        tell(printable_lines(std::string_view{printed_}.substr(printed_.size() - got)));
    }
    printed_.erase(0, printed_.size() - std::min(printed_.size(), kept_output));
    return got > 0;
}

void Child::reap() {
    int status = 0;
    if (::waitpid(pid_, &status, WNOHANG) != pid_) {
        return;
    }
    while (read_messages() || read_output()) {
    }
    const std::size_t at = received_ % pulse_->ring.size();
    inbox_.append(&pulse_->ring[at], std::min<std::uint64_t>(pulse_->posted - received_, pulse_->ring.size() - at));
    const bool signalled = WIFSIGNALED(status);
    const int code = signalled ? WTERMSIG(status) : WEXITSTATUS(status);
    Death::Kind kind = signalled ? Death::Kind::Signalled : Death::Kind::Exited;
    if (hung_ || (signalled && code == flood_signal)) {
        kind = Death::Kind::Hung;
    }
    death_ = {kind, code, pulse_->runs, pulse_->seed, pulse_->step, std::move(printed_)};
}

// This costs the child nothing per step. Only when a run takes long does a signal ask the child which step it is at.
void Child::watch() {
    const Clock::time_point now = Clock::now();
    // Time for which the runner itself was busy or suspended is not held against the child.
    stalled_ += std::min<Duration>(now - std::exchange(looked_, now), 4 * attend_ms * 1ms);
    if (const Place place{pulse_->runs, pulse_->step}; place != place_) {
        place_ = place;
        stalled_ = asked_at_ = {};
    }
    Duration limit = isolation_.watchdog;
    if (limit == Duration{}) {
        return;
    }
    if (!pulse_->in_run) {
        limit = std::max(limit, limit_between_runs);
    } else if (known_hang_ && place_.first >= known_hang_->first && place_.second == known_hang_->second) {
        limit = std::min(limit, known_hang_limit);
    }
    // The last question must have had time to be answered.
    if (stalled_ >= limit && asked_at_ > Duration{} && stalled_ - asked_at_ >= attend_ms * 1ms) {
        hung_ = true;
        ::kill(pid_, SIGKILL);
    } else if (stalled_ - asked_at_ >= std::max<Duration>(limit / 16, 2 * attend_ms * 1ms)) {
        asked_at_ = stalled_;
        const pid_t fresh_process = pulse_->fresh_process;
        ::kill(fresh_process > 0 ? fresh_process : pid_, step_signal);
    }
}

}  // namespace sluice::runner
