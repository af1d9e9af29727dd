// The text of GRBL 1.1's protocol: what may be streamed to a controller, and what its messages mean.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <sluice/sluice.hpp>

namespace gcode {

// The controller takes these out of the stream as they arrive. They use no room in its buffer and get no `ok`.
namespace real_time {
inline constexpr std::string_view report = "?";
inline constexpr std::string_view hold = "!";
inline constexpr std::string_view resume = "~";
inline constexpr std::string_view reset = "\x18";
}  // namespace real_time

// GRBL's documentation gives both 127 and 128 bytes for the receive buffer, so this is the safe one.
inline constexpr std::size_t buffer_size = 127;
inline constexpr std::size_t longest_line = 79;

inline sluice::Framing messages() { return sluice::Framing::delimited("\r\n").at_most(256); }

// Gives the number that `text` begins with.
inline std::optional<double> number_at(std::string_view text) {
    double value = 0;
    const auto read = std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
    return read.ec == std::errc{} ? std::optional{value} : std::nullopt;
}

struct Line {
    std::string text;          // with its "\n", which takes room in the buffer too
    sluice::Duration dwell{};  // how long the controller may rightly be idle before it acknowledges this line
};

// Lines that are safe to stream. The last two turn the spindle off, and are acknowledged when all motion has ended.
class Program {
public:
    // The error names the first line that cannot be streamed.
    static std::expected<Program, std::string> parse(std::string_view source) {
        Program program;
        for (int number = 1; !source.empty(); ++number) {
            const std::string_view raw = source.substr(0, source.find_first_of("\r\n"));
            source.remove_prefix(raw.size());
            source.remove_prefix(source.starts_with("\r\n") ? 2 : std::min<std::size_t>(source.size(), 1));
            const std::string code = compact(raw);
            if (const std::string_view why = objection_to(code); !why.empty()) {
                return std::unexpected("line " + std::to_string(number) + " " + std::string{why});
            }
            program.add(code);
        }
        program.add("M5");
        program.add("G4P0.01");
        return program;
    }

    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

private:
    Program() = default;

    // Comments have to go, because the controller would obey a `!` inside one.
    static std::string compact(std::string_view raw) {
        std::string code;
        bool in_comment = false;
        for (const char byte : raw) {
            if (byte == ';' && !in_comment) {
                break;
            }
            if (!in_comment && !std::string_view{" \t(%"}.contains(byte)) {
                code += byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte;
            }
            in_comment = byte == '(' || (in_comment && byte != ')');
        }
        return code;
    }

    static bool has_g_code(std::string_view code, double wanted) {
        for (std::size_t at = code.find('G'); at != std::string_view::npos; at = code.find('G', at + 1)) {
            if (number_at(code.substr(at + 1)) == wanted) {
                return true;
            }
        }
        return false;
    }

    static std::string_view objection_to(std::string_view code) {
        if (code.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.") != std::string_view::npos) {
            return "has a byte that is not G-code";
        }
        if (has_g_code(code, 10) || has_g_code(code, 28.1) || has_g_code(code, 30.1)) {
            return "writes to the EEPROM, and the controller loses the bytes that arrive meanwhile";
        }
        return code.size() > longest_line ? "is too long" : "";
    }

    void add(const std::string& code) {
        if (code.empty()) {
            return;
        }
        constexpr double a_day = 86'400;
        const std::size_t at = has_g_code(code, 4) ? code.find('P') : std::string::npos;
        const double seconds = at == std::string::npos ? 0 : number_at(code.substr(at + 1)).value_or(0);
        const std::chrono::duration<double> dwell{seconds > 0 ? std::min(seconds, a_day) : 0};
        lines_.push_back({code + "\n", std::chrono::duration_cast<std::chrono::nanoseconds>(dwell)});
    }

    std::vector<Line> lines_;
};

// A status report, such as "<Run|MPos:1.000,2.000,0.000|FS:600,1000>".
struct Report {
    std::string state = "Unknown";
    std::string position{};
    bool spindle = false;

    // Nothing is planned. In a hold the axes stand still too, but moves are waiting.
    [[nodiscard]] bool idle() const { return state == "Idle" || state == "Alarm"; }
    [[nodiscard]] bool safe() const { return idle() && !spindle; }

    static std::optional<Report> parse(std::string_view line) {
        constexpr std::array states{"Idle", "Run", "Hold", "Jog", "Alarm", "Door", "Check", "Home", "Sleep"};
        if (!line.starts_with('<') || !line.ends_with('>') || line.find('<', 1) != std::string_view::npos) {
            return std::nullopt;
        }
        const auto field = [line](std::string_view name) {
            const std::size_t at = line.find(name);
            const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + name.size());
            return rest.substr(0, rest.find_first_of("|>"));
        };
        const std::string_view state = field("<");
        if (std::ranges::count(states, state.substr(0, state.find(':'))) == 0) {
            return std::nullopt;
        }
        // "FS:" has the feed and the spindle's speed. "A:" has a letter for each output that is on.
        const std::string_view rates = field("|FS:");
        const bool turns = number_at(rates.substr(rates.find(',') + 1)).value_or(0) > 0 ||
                           field("|A:").find_first_of("SC") != std::string_view::npos;
        return Report{std::string{state}, std::string{field("Pos:")}, turns};
    }
};

inline bool is_greeting(std::string_view line) { return line.starts_with("Grbl "); }

// Messages for people, which a streamer may pass over.
inline bool is_remark(std::string_view line) {
    return line.empty() || (line.starts_with('[') && line.ends_with(']')) || line.starts_with('>');
}

}  // namespace gcode
