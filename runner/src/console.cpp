#include "console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "text/printable.hpp"

namespace sluice::runner {
namespace {

std::string typed_program;
volatile std::sig_atomic_t interrupt_count = 0;
volatile std::sig_atomic_t last_interrupt = 0;
std::atomic<std::chrono::steady_clock::time_point> interrupted_at;

// `timeout` and its like signal the process and then its group, which is one interrupt and not two.
void note_interrupt(int signal) {
    const auto now = std::chrono::steady_clock::now();
    if (interrupt_count == 0 || now - interrupted_at.load() > std::chrono::milliseconds{250}) {
        interrupted_at = now;
        last_interrupt = signal;
        interrupt_count = interrupt_count + 1;
    }
}

std::string shell_word(std::string_view word) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
    if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) {
        return std::string{word};
    }
    const bool showable = printable(word) == word;
    std::string quoted = showable ? "'" : "$'";
    for (const char byte : word) {
        if (showable) {
            quoted += byte == '\'' ? std::string{"'\\''"} : std::string{byte};
        } else if (plain.contains(byte) || byte == ' ') {
            quoted += byte;
        } else {
            quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
        }
    }
    return quoted + "'";
}

}  // namespace

void throw_errno(std::string_view what) { throw CommandError{fmt::format("{}: {}", what, std::strerror(errno))}; }

void open_console(std::string program) {
    typed_program = std::move(program);
    // A closed stream's number would go to the next file that is opened. This keeps it, and writes to it still fail.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDONLY) < 0) {
            throw_errno("cannot open /dev/null");
        }
    }
    std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like a full disk
    std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, no child's status could be read
}

const std::string& program_name() { return typed_program; }

void print(std::string_view text) {
    if ((!text.empty() && std::fwrite(text.data(), text.size(), 1, stdout) != 1) || std::fflush(stdout) != 0) {
        throw_errno("cannot write to standard output");
    }
}

void tell(std::string_view text) {
    if (!text.empty()) {
        std::fwrite(text.data(), text.size(), 1, stderr);
    }
}

void count_interrupts() {
    interrupted_at = std::chrono::steady_clock::now();  // the guard looks up the clock now, and not in the handler
    struct sigaction action{};
    action.sa_handler = note_interrupt;
    action.sa_flags = SA_RESTART;  // which never restarts a poll
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
}

int interrupts() { return interrupt_count; }

int interrupting_signal() { return last_interrupt; }

std::string shell_command(const std::vector<std::string>& words) {
    std::string command;
    for (const std::string& word : words) {
        command += (command.empty() ? "" : " ") + shell_word(word);
    }
    return command;
}

std::string own_command(std::vector<std::string> words) {
    words.insert(words.begin(), typed_program);
    return shell_command(words);
}

std::string path_argument(const std::string& path) { return path.starts_with('-') ? "./" + path : path; }

std::string grouped(std::uint64_t number) {
    return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(std::uint64_t number, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string indented(std::string_view lines) {
    std::string text;
    while (!lines.empty()) {
        const std::size_t end = std::min(lines.find('\n'), lines.size());
        text += fmt::format("{}{}\n", end > 0 ? "  " : "", lines.substr(0, end));
        lines.remove_prefix(std::min(end + 1, lines.size()));
    }
    return text;
}

}  // namespace sluice::runner
