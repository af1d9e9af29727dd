#include <sluice/protocols/scpi.hpp>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include <sluice/framing.hpp>
#include <sluice/scope.hpp>

#include "port_error.hpp"

namespace sluice::detail::scpi_text {

namespace {

constexpr std::string_view errors_mark = "': SCPI error ";

// What a line holds, between the semicolons that are outside quotes.
struct Contents {
    std::size_t commands = 0;
    std::size_t queries = 0;
    bool leaves_quote_open = false;
};

Contents contents_of(std::string_view line) {
    Contents contents;
    char quote = 0;
    std::size_t start = 0;
    for (std::size_t at = 0; at <= line.size(); ++at) {
        if (at == line.size() || (quote == 0 && line[at] == ';')) {
            std::string_view part = line.substr(start, at - start);
            part.remove_prefix(std::min(part.find_first_not_of(" \t"), part.size()));
            if (const std::string_view header = part.substr(0, part.find_first_of(" \t\"'")); !header.empty()) {
                ++(header.contains('?') ? contents.queries : contents.commands);
            }
            start = at + 1;
        } else if (line[at] == quote) {
            quote = 0;
        } else if (quote == 0 && (line[at] == '"' || line[at] == '\'')) {
            quote = line[at];
        }
    }
    contents.leaves_quote_open = quote != 0;
    return contents;
}

// Whether it may read the queue itself, as SYST:ERR? and STAT:QUE? do.
bool asks_for_errors(std::string line) {
    for (char& letter : line) {
        letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    }
    return line.starts_with("ERR") || line.contains(":ERR") || line.contains(":QUE");
}

// Takes a whole number from the front of the text.
std::optional<int> take_integer(std::string_view& text) {
    const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
    int value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{}) {
        return std::nullopt;
    }
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return value;
}

// An entry of the queue is a code, a comma and words. The words tell it from a list of readings.
std::optional<int> code_of_entry(std::string_view line) {
    const std::optional<int> code = take_integer(line);
    const std::size_t words = line.find_first_not_of(", ");
    const bool has_words = words != std::string_view::npos && !std::string_view{"+-.0123456789"}.contains(line[words]);
    return line.starts_with(',') && has_words ? code : std::nullopt;
}

// Whether it is exactly that many numbers and then an identity, whose fields have commas between them.
bool is_marker_reply(std::string_view line, unsigned numbers) {
    unsigned found = 0;
    for (std::string_view rest = line; take_integer(rest) && rest.starts_with(';'); ++found) {
        rest.remove_prefix(1);
        line = rest;
    }
    return found == numbers && line.contains(',');
}

// Where the block of definite length at the start of a reply ends, or 0 if there is none.
std::size_t end_of_block(std::string_view bytes) {
    if (bytes.size() < 2 || bytes[0] != '#' || bytes[1] < '1' || bytes[1] > '9') {
        return 0;
    }
    const auto width = static_cast<std::size_t>(bytes[1] - '0');
    const std::string_view digits = bytes.substr(2, width);
    std::size_t size = 0;
    const char* const end = std::from_chars(digits.data(), digits.data() + digits.size(), size).ptr;
    return std::cmp_equal(end - digits.data(), width) ? 2 + width + size : 0;
}

std::size_t length_of_reply(std::string_view bytes) {
    const std::size_t end = bytes.find('\n', end_of_block(bytes));
    return end == std::string_view::npos ? 0 : end + 1;
}

}  // namespace

}  // namespace sluice::detail::scpi_text

namespace sluice::detail {

class ScpiClient {
public:
    ScpiClient(Port& port, protocols::scpi::Settings settings) : port_(port), settings_(std::move(settings)) {}

    DeviceResult<> set_up(Scope& scope) {
        in_step_ = false;
        SLUICE_TRY(port_.reconnect(scope));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) {
        in_step_ = false;
        SLUICE_TRY(pass_marker(scope));
        const Errors errors = SLUICE_TRY(drain(scope));
        if (!errors.codes.empty()) {
            scope.note(port_.name(), "the SCPI error queue held " + errors.text);
        }
        return {};
    }

    DeviceResult<std::string> query(Scope& scope, const protocols::scpi::Query& call) {
        const bool is_single = SLUICE_TRY(begin(scope, call.text, true));
        DeviceResult<std::string> reply = ask(scope, call.text, call.limit.value_or(settings_.limit));
        if (!reply && is_silence(reply.error())) {
            // Silence is also how an instrument refuses a query, and only its queue can tell.
            const DeviceResult<> passed = pass_marker(scope);
            const DeviceResult<Errors> errors = passed ? drain(scope) : std::unexpected(passed.error());
            if (errors) {
                SLUICE_TRY(judge(*errors, call.text, is_single));
            } else if (!is_silence(errors.error())) {
                DeviceError error = errors.error();
                error.effect = Effect::Unknown;
                return std::unexpected(std::move(error));
            }
        } else if (reply) {
            // Two stray copies of this entry would pass for a reply and its check, and shift every later answer.
            if (*reply == no_error_ && !scpi_text::asks_for_errors(call.text)) {
                return out_of_step(call.text);
            }
            SLUICE_TRY(finish(scope, call.text, is_single, settings_.limit));
        }
        return reply;
    }

    DeviceResult<> command(Scope& scope, const protocols::scpi::Command& call) {
        const bool is_single = SLUICE_TRY(begin(scope, call.text, false));
        const Duration limit = call.limit.value_or(settings_.limit);
        // The command has a line to itself, since an instrument may drop the rest of a line after an error.
        const std::string line = call.text + settings_.line_end;
        SLUICE_TRY(scope.within(limit, [&](Scope& inner) { return port_.write(inner, line); }));
        if (call.wait) {
            const std::string done = SLUICE_TRY(after_sending(ask(scope, "*OPC?", limit)));
            if (done != "1" && done != "+1") {
                return out_of_step("*OPC?");
            }
        }
        return finish(scope, call.text, is_single, limit);
    }

private:
    struct Errors {
        std::vector<int> codes;
        std::string text;
    };

    // Once the call's own line has gone, it no longer matters that a later one was not sent.
    template <class O>
    static DeviceResult<O> after_sending(DeviceResult<O> result) {
        if (!result) {
            result.error().effect = Effect::Unknown;
        }
        return result;
    }

    [[nodiscard]] std::unexpected<DeviceError> out_of_step(const std::string& asked) const {
        return port_error(port_, Trouble::Defect, Effect::Unknown,
                          "the reply to " + asked + " is garbled, or answers another SCPI query");
    }

    // Checks the text, and gets in step. Gives whether the line holds only one command or query.
    DeviceResult<bool> begin(Scope& scope, std::string_view text, bool is_query) {
        const scpi_text::Contents contents = scpi_text::contents_of(text);
        const auto refuse = [&](const char* why) { return port_error(port_, Trouble::Rejected, Effect::NotSent, why); };
        if (text.find_first_of("\r\n") != std::string_view::npos || contents.leaves_quote_open) {
            return refuse("the text of an SCPI call must be one line, with every quote closed");
        }
        if (is_query && contents.queries == 0) {
            return refuse("an SCPI Query needs a header that ends in '?': send other text as a Command");
        }
        if (!is_query && (contents.queries > 0 || contents.commands == 0)) {
            return refuse("an SCPI Command needs a command, and no query: send a query as a Query");
        }
        if (!in_step_ || port_.discard() > 0) {
            SLUICE_TRY(resynchronise(scope));
        }
        in_step_ = false;
        return contents.commands + contents.queries == 1;
    }

    DeviceResult<> finish(Scope& scope, const std::string& text, bool is_single, Duration limit) {
        const Errors errors = SLUICE_TRY(after_sending(drain(scope, limit)));
        return judge(errors, text, is_single);
    }

    [[nodiscard]] DeviceResult<> judge(const Errors& errors, const std::string& text, bool is_single) const {
        if (errors.codes.empty()) {
            return {};
        }
        const bool refused = std::ranges::all_of(errors.codes, [](int code) { return code <= -100 && code > -300; });
        std::string codes;
        for (const int code : errors.codes) {
            codes += std::to_string(code) + " ";
        }
        return port_error(port_, refused ? Trouble::Rejected : Trouble::Defect,
                          refused && is_single ? Effect::Rejected : Effect::Unknown,
                          "SCPI error " + codes + "after \"" + text + "\": " + errors.text);
    }

    DeviceResult<std::string> ask(Scope& scope, const std::string& text, Duration limit) {
        const Framing framing = Framing::measured(scpi_text::length_of_reply).at_most(settings_.longest_reply);
        std::string reply = SLUICE_TRY(port_.exchange(scope, text + settings_.line_end, framing, limit));
        reply.pop_back();
        if (reply.ends_with('\r') && reply.size() > scpi_text::end_of_block(reply)) {
            reply.pop_back();
        }
        return reply;
    }

    // `*OPC?` would not do for the marker. It holds up every later line while an operation runs, even one that aborts.
    DeviceResult<> pass_marker(Scope& scope) {
        const unsigned numbers = 1 + (markers_++ % 12);
        std::string marker;
        for (unsigned count = 0; count < numbers; ++count) {
            marker += "*STB?;";
        }
        marker += "*IDN?" + settings_.line_end;

        const Framing lines = Framing::delimited().at_most(settings_.longest_reply);
        const Instant deadline = scope.now() + settings_.limit;
        port_.discard();
        DeviceResult<std::string> line = port_.exchange(scope, marker, lines, settings_.limit);
        while (line ? !scpi_text::is_marker_reply(*line, numbers) : line.error().trouble == Trouble::Defect) {
            // Lines that are already there are read whatever the limit, so a flood of them has to be cut off here.
            if (scope.now() > deadline + settings_.limit) {
                return out_of_step("*IDN?");
            }
            line = port_.read(scope, lines, std::max(deadline - scope.now(), Duration{}));
        }
        SLUICE_TRY(line);
        return {};
    }

    // Only `SYST:ERR?` gets a reply of this form, so the end of the queue also shows that the line is in step.
    DeviceResult<Errors> drain(Scope& scope, std::optional<Duration> first_limit = {}) {
        constexpr std::size_t most_errors = 128;
        Errors errors;
        while (errors.codes.size() < most_errors) {
            const Duration limit = std::exchange(first_limit, std::nullopt).value_or(settings_.limit);
            const std::string entry = SLUICE_TRY(ask(scope, "SYST:ERR?", limit));
            const std::optional<int> code = scpi_text::code_of_entry(entry);
            if (!code) {
                return out_of_step("SYST:ERR?");
            }
            if (*code == 0) {
                no_error_ = entry;
                in_step_ = true;
                return errors;
            }
            errors.codes.push_back(*code);
            errors.text += (errors.text.empty() ? "" : "; ") + entry;
        }
        return port_error(port_, Trouble::Defect, Effect::Unknown, "the SCPI error queue never empties");
    }

    Port& port_;
    protocols::scpi::Settings settings_;
    std::string no_error_;  // how this instrument says that its queue is empty
    bool in_step_ = false;
    unsigned markers_ = 0;
};

}  // namespace sluice::detail

namespace sluice::protocols::scpi {

bool Query::query() const { return detail::scpi_text::contents_of(text).commands == 0; }

Driver::Driver(Port& port, const Settings& settings) : client_(std::make_shared<detail::ScpiClient>(port, settings)) {
    if (settings.limit <= Duration{} || settings.longest_reply == 0 || settings.line_end.empty()) {
        throw Misuse("the SCPI driver of port '" + std::string{port.name()} +
                     "' needs a positive limit and longest_reply, and a line_end");
    }
}

DeviceResult<> Driver::set_up(Scope& scope) const { return client_->set_up(scope); }

DeviceResult<> Driver::resynchronise(Scope& scope) const { return client_->resynchronise(scope); }

DeviceResult<std::string> Driver::serve(Scope& scope, const Query& call) const { return client_->query(scope, call); }

DeviceResult<> Driver::serve(Scope& scope, const Command& call) const { return client_->command(scope, call); }

std::vector<int> error_codes(const DeviceError& error) {
    using detail::scpi_text::errors_mark;
    std::vector<int> codes;
    if (const std::size_t mark = error.message.find(errors_mark); mark != std::string::npos) {
        std::string_view rest = std::string_view{error.message}.substr(mark + errors_mark.size());
        while (const std::optional<int> code = detail::scpi_text::take_integer(rest)) {
            codes.push_back(*code);
            rest.remove_prefix(rest.empty() ? 0 : 1);
        }
    }
    return codes;
}

}  // namespace sluice::protocols::scpi
