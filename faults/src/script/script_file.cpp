#include "script_file.hpp"

#include <algorithm>

#include "engine/arming.hpp"
#include "script_steps.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t largest_script = std::size_t{1024} * 1024;
constexpr std::size_t most_script_steps = 1000;
constexpr int deepest_nesting = 8;

// Where the string or comment that begins here has ended.
std::size_t end_of_token(std::string_view text, std::size_t at) {
    const char opener = text[at];
    if (opener == '#') {
        return std::min(text.find('\n', at), text.size());
    }
    const std::string_view quotes = text.substr(at, text.substr(at).starts_with(std::string(3, opener)) ? 3 : 1);
    for (at += quotes.size(); at < text.size() && !text.substr(at).starts_with(quotes); ++at) {
        at += opener == '"' && text[at] == '\\' ? 1 : 0;
    }
    return quotes.size() == 1 ? at + 1 : std::min(text.find_first_not_of(opener, at), text.size());
}

// toml++ bounds brackets but not dotted keys, and it recurses once for each level.
void refuse_deep_nesting(std::string_view text, const std::string& what) {
    int brackets = 0;
    int dots = 0;
    for (std::size_t at = 0; at < text.size();) {
        const char letter = text[at];
        brackets += letter == '[' || letter == '{' ? 1 : 0;
        brackets -= letter == ']' || letter == '}' ? 1 : 0;
        dots = std::string_view{"\n,="}.contains(letter) ? 0 : dots + (letter == '.' ? 1 : 0);
        if (brackets + dots > deepest_nesting) {
            throw_script_error(static_cast<std::uint32_t>(std::ranges::count(text.substr(0, at), '\n') + 1), {},
                               what + " nests at most " + std::to_string(deepest_nesting) + " deep");
        }
        at = std::string_view{"#\"'"}.contains(letter) ? end_of_token(text, at) : at + 1;
    }
}

[[noreturn]] void refuse_syntax(std::string_view text, const toml::parse_error& error) {
    const std::uint32_t number = error.source().begin.line;
    for (std::uint32_t line = 1; line < number && text.contains('\n'); ++line) {
        text.remove_prefix(text.find('\n') + 1);
    }
    text = text.substr(0, text.find('\n'));
    const std::size_t equals = text.find('=');
    std::string reason{error.description()};
    if (text.contains("\u201c") || text.contains("\u2018")) {
        reason += " (quotes must be straight, not curly)";
    } else if (equals != std::string_view::npos && text.find_first_of("\"'") == std::string_view::npos) {
        reason += R"( (names and durations go in quotes: "1.5s"))";
    }
    throw_script_error(number, equals < 40 ? plain_spelling(text.substr(0, equals)) : "", reason);
}

Lasting lasting_in(const ScriptTable& table) {
    if (!table.has("lasts")) {
        return {};
    }
    const std::map<std::string, Lasting> words{{"once", Lasting::once()},
                                               {"until-reconnect", Lasting::until_reconnect()},
                                               {"until-power-cycle", Lasting::until_power_cycle()}};
    if (table.is_word("lasts")) {
        const auto word = words.find(plain_spelling(table.text("lasts")));
        if (word == words.end()) {
            table.refuse("lasts", "it takes once, until-reconnect, until-power-cycle, or a duration such as 2s");
        }
        return word->second;
    }
    return Lasting::window(table.duration("lasts").value_or(Duration{}));
}

ScriptStep checked(const ScriptTable& table, auto step) {
    if (const auto objection = objection_to(step)) {
        table.refuse(objection->key, objection->reason);
    }
    return {std::move(step), table.lines()};
}

ScriptStep read_fault(const toml::table& source) {
    const ScriptTable table{
        source,
        {"kind", "at device link job point disk", "time", "event", "match match-hex", "nth", "chance", "delay", "lasts",
         "length", "amount", "text text-hex", "at-most", "optional", "name", "reply reply-hex", "every"}};
    const std::vector<FaultKind> kinds =
        table.has("name") && !table.has("kind") ? std::vector{FaultKind::ModelFault} : table.kinds("kind");
    if (kinds.size() != 1) {
        table.refuse("kind", R"(a fault has one kind, such as kind = "drop-reply")");
    }
    return checked(table, Fault{.kind = kinds.front(),
                                .at = table.name("at"),
                                .when = {.time = table.span("time"),
                                         .event = table.name("event"),
                                         .match = table.bytes("match"),
                                         .nth = table.count("nth").value_or(0),
                                         .chance = table.number("chance"),
                                         .delay = table.span("delay"),
                                         .reply = table.bytes("reply"),
                                         .every = table.duration("every")},
                                .lasts = lasting_in(table),
                                .length = table.span("length"),
                                .amount = table.number("amount"),
                                .text = table.bytes("text"),
                                .at_most = table.count("at-most").value_or(0),
                                .optional = table.flag("optional"),
                                .name = table.name("name")});
}

ScriptStep read_chaos(const toml::table& source) {
    const ScriptTable table{source, {"kinds", "except", "at device link job point disk", "chance", "longest"}};
    if (table.has("kinds") && table.kinds("kinds").empty()) {
        table.refuse("kinds", "the list is empty: name some, or leave the key out for all");
    }
    return checked(table, Chaos{.kinds = table.kinds("kinds"),
                                .except = table.kinds("except"),
                                .at = table.name("at"),
                                .chance = table.number("chance").value_or(Chaos{}.chance),
                                .longest = table.duration("longest")});
}

ScriptStep read_schedule(const toml::table& source) {
    const ScriptTable table{source, {"when", "reaches", "run", "until", "nth", "optional"}};
    return checked(table, RunFirst{.when = table.name("when"),
                                   .reaches = table.name("reaches"),
                                   .run = table.name("run"),
                                   .until = table.name("until"),
                                   .nth = table.count("nth").value_or(1),
                                   .optional = table.flag("optional")});
}

// It waits for the first step, because only then are the run's recorder and its replayed choices in place.
class PendingScript final : public Extension {
public:
    explicit PendingScript(SimExecutor& executor) : executor_(executor) {}

    void between_steps() override {
        if (const auto due = std::exchange(steps, nullptr)) {
            for (const ScriptStep& one : *due) {
                arm_step(executor_, one);
            }
        }
    }

    std::shared_ptr<const std::vector<ScriptStep>> steps;

private:
    SimExecutor& executor_;
};

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& what) {
    if (text.size() > largest_script) {
        throw_script_error(1, {}, what + " is at most 1 MiB");
    }
    if (text.contains('\0')) {
        throw_script_error(1, {}, "it holds zero bytes, as UTF-16 does: save it as UTF-8");
    }
    refuse_deep_nesting(text, what);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        refuse_syntax(text, error);
    }
}

std::vector<std::string_view> with_keys_of_steps(std::vector<std::string_view> keys) {
    keys.insert(keys.end(), {"fault faults", "chaos", "schedule schedules"});
    return keys;
}

std::vector<ScriptStep> read_steps(const ScriptTable& top) {
    std::vector<ScriptStep> steps;
    for (const auto& [key, read] :
         {std::pair{"fault", &read_fault}, {"chaos", &read_chaos}, {"schedule", &read_schedule}}) {
        for (const toml::table* const table : top.tables(key)) {
            if (steps.size() == most_script_steps) {
                throw_script_error(table->source().begin.line, key, "a script has at most 1,000 steps");
            }
            steps.push_back(read(*table));
        }
    }
    return steps;
}

void arm_step(SimExecutor& executor, const ScriptStep& step) {
    std::visit([&](const auto& one) { arm(executor, one, step.lines); }, step.step);
}

void load_script(SimExecutor& executor, const std::string& text) {
    // A campaign gives every run the same text, and reading it takes longer than most runs do.
    thread_local std::string last_text;
    thread_local std::shared_ptr<const std::vector<ScriptStep>> last_steps;
    if (!last_steps || text != last_text) {
        const toml::table document = parse_toml(text, "a script");
        last_steps = std::make_shared<const std::vector<ScriptStep>>(read_steps({document, with_keys_of_steps({})}));
        last_text = text;
    }
    executor.extension<PendingScript>().steps = last_steps;
}

}  // namespace sluice::detail
