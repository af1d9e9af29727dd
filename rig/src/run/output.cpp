#include "output.hpp"

#include <algorithm>
#include <sstream>

#include "text/varying.hpp"

namespace sluice::rig {

namespace {

constexpr std::size_t longest_line = 4096;
constexpr std::size_t kept_errors = std::size_t{1} << 16U;
constexpr std::string_view in_a_thread = "Exception in thread ";
constexpr std::string_view traceback_start = "Traceback (most recent call last):\n";

void keep_last(std::string& text, std::size_t size) {
    if (text.size() > 2 * size) {
        text.erase(0, text.size() - size);
    }
}

bool tells_of_survived_exception(std::string_view line) {
    // asyncio gives this after "Exception in callback", which a program may well log by itself.
    return line.starts_with("handle: <") ||
           std::ranges::any_of(
               std::initializer_list<std::string_view>{
                   in_a_thread, "Exception ignored in thread started by", "Exception ignored in atexit",
                   "Task exception was never retrieved", "unhandled exception during asyncio.run() shutdown",
                   "Fatal error: protocol."},
               [line](std::string_view words) { return line.contains(words); });
}

// Such as "ValueError: bad" or "serial.Timeout".
bool names_an_exception(std::string_view line) {
    const std::string_view type = line.substr(0, line.find(':'));
    return !type.empty() && !type.contains(' ');
}

// The key is the exception's type, and the innermost line that is in the rig's folder, or else in any file.
Output::Complaint traceback_in(std::string_view text) {
    constexpr std::string_view frame_start = "  File \"";
    std::istringstream lines{std::string{text}};
    Output::Complaint complaint;
    std::string place;
    bool is_own = false;
    for (std::string line; std::getline(lines, line);) {
        complaint.text += "\n" + line;
        if (const std::size_t end = line.find("\", line "); line.starts_with(frame_start) && end != std::string::npos) {
            const std::string file = line.substr(frame_start.size(), end - frame_start.size());
            if (const bool own = !file.starts_with('/') && !file.starts_with('<'); own || !is_own) {
                is_own = own;
                place = " at " + file.substr(file.rfind('/') + 1) + ":" +
                        line.substr(end + 8, line.find(',', end + 8) - end - 8);
            }
        } else if (names_an_exception(line)) {
            complaint.key = line.substr(0, line.find(':')) + place;
            // Of a chain of exceptions, the last is the one that nobody caught.
            const std::string_view rest = text.substr(std::min(text.size(), complaint.text.size()));
            if (!rest.starts_with("\nDuring handling of the above") && !rest.starts_with("\nThe above exception was")) {
                break;
            }
        }
    }
    return complaint;
}

}  // namespace

void Output::add(bool is_error, std::string_view text) {
    for (const char letter : text) {
        std::string& line = streams_.at(is_error ? 1 : 0).line;
        line += letter;
        if (letter == '\n' || line.size() == longest_line) {
            end_line(is_error);
        }
    }
}

void Output::end_line(bool is_error) {
    Stream& stream = streams_.at(is_error ? 1 : 0);
    const std::string line = std::exchange(stream.line, {});
    // Tracebacks give whole paths, and a trace has to replay in a folder that has been moved.
    std::string shown = line;
    for (const std::string folder = rig_.command.folder + "/"; folder.size() > 2 && shown.contains(folder);) {
        shown.erase(shown.find(folder), folder.size());
    }
    executor_.kernel.announce(EventKind::Printed, {"program", std::string_view{shown}.substr(0, shown.find('\n'))},
                              is_error ? 1 : 0);
    errors_ += is_error ? shown : "";
    if (is_error && (survived_.empty() ? tells_of_survived_exception(shown) : survived_.size() < kept_errors)) {
        survived_ += shown;
    }
    keep_last(errors_, kept_errors);
    keep_last(stream.recent, longest_line);
    stream.recent += line;
    for (std::size_t at = 0; at < seen_.size(); ++at) {
        const Check& check = rig_.checks[at];
        const std::size_t from = stream.recent.size() - std::min(stream.recent.size(), line.size() + check.text.size());
        if (!check.text.empty() && stream.recent.find(check.text, from) != std::string::npos) {
            seen_[at] = true;
        }
        if (seen_[at] && check.kind == Check::Kind::OutputNever) {
            executor_.verdicts.fail({.time = executor_.now()}, Verdict::PropertyFailed, check.name,
                                    "\"" + check.name + "\" is false: the program printed \"" + check.text + "\"");
        }
    }
}

void Output::flush() {
    for (const bool is_error : {false, true}) {
        if (!streams_.at(is_error ? 1 : 0).line.empty()) {
            end_line(is_error);
        }
    }
}

void Output::check_the_end() {
    for (std::size_t at = 0; at < seen_.size(); ++at) {
        if (const Check& check = rig_.checks[at]; check.kind == Check::Kind::OutputHas && !seen_[at]) {
            executor_.verdicts.fail(
                {.time = executor_.now()}, Verdict::PropertyFailed, check.name,
                "\"" + check.name + "\" is false: the program never printed \"" + check.text + "\"");
        }
    }
}

Output::Complaint Output::complaint() const {
    if (const std::size_t at = errors_.rfind(traceback_start); at != std::string::npos) {
        return traceback_in(std::string_view{errors_}.substr(at));
    }
    const std::string text = errors_.substr(0, errors_.find_last_not_of("\r\n") + 1);
    const std::string last = text.substr(text.rfind('\n') + 1);
    // The C++ library gives an exception's type in the line before its text.
    const std::size_t thrown = text.rfind("terminate called after throwing");
    const std::string lines = thrown != std::string::npos ? text.substr(thrown) : last;
    return {detail::without_numbers(lines), lines.empty() ? "" : "\n" + lines};
}

std::optional<Output::Complaint> Output::survived_exception() const {
    const std::string_view text = survived_;
    if (const std::size_t at = text.find(traceback_start); at != std::string::npos) {
        Complaint complaint = traceback_in(text.substr(at));
        // Threads that print at once mix their lines up, in another way under each schedule.
        if (text.find(in_a_thread, text.find(in_a_thread) + 1) < at + complaint.text.size()) {
            complaint = {"several at once", "\n" + survived_.substr(0, longest_line)};
        }
        return complaint;
    }
    // With `sys.tracebacklimit = 0`, a thread's exception follows this line at once.
    const std::string_view first = text.substr(0, text.find('\n') + 1);
    return first.starts_with(in_a_thread) && first.ends_with(":\n")
               ? std::optional{traceback_in(text.substr(first.size()))}
               : std::nullopt;
}

}  // namespace sluice::rig
