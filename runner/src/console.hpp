// A command's output, errors and exit statuses.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/options.hpp>
#include <sluice/result.hpp>

namespace sluice::runner {

// The exit statuses. Where several apply, the greatest does.
enum class Exit : std::uint8_t { Passed, Failed, Unusable, Diverged };

// Bad usage, or a file that cannot be read or written.
struct CommandError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Ctrl-C or SIGTERM ended a wait.
struct Interrupted : std::exception {};

template <class T>
T require(Result<T, std::string> result) {
    if (!result) {
        throw CommandError{result.error()};
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

// Puts the name of the file that `work` is about before any error of its own that lacks it.
auto blaming(const std::string& path, auto&& work) {
    try {
        return work();
    } catch (const CommandError& error) {
        const std::string what = error.what();
        throw CommandError{what.contains(path) ? what : path + ": " + what};
    } catch (const ScriptError& error) {
        throw CommandError{path + ": in its script, " + error.what()};
    }
}

// Throws "what: the text of errno".
[[noreturn]] void throw_errno(std::string_view what);

void open_console(std::string program);
// The program's name, as it was typed.
const std::string& program_name();

// To standard output. It throws if that fails.
void print(std::string_view text);
// To standard error.
void tell(std::string_view text);

// From now on SIGINT and SIGTERM are counted, and do not end the process.
void count_interrupts();
int interrupts();
// The last of those signals, or 0.
int interrupting_signal();

// A command that bash, zsh and ksh read back as exactly these words, and that is safe to show.
std::string shell_command(const std::vector<std::string>& words);
// The same, for one of this program's own commands.
std::string own_command(std::vector<std::string> words);
// The path, in a form that is not taken for an option.
std::string path_argument(const std::string& path);

// "12,345"
std::string grouped(std::uint64_t number);
// "1 run", "2,000 runs"
std::string counted(std::uint64_t number, std::string_view noun);
// Every line after two spaces.
std::string indented(std::string_view lines);

}  // namespace sluice::runner
