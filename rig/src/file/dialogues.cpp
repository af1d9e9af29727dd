// Reads a device with `model = "dialogue"`.
#include "models/dialogue.hpp"
#include "readers.hpp"
#include "text/nearest.hpp"
#include "wires/transmitter.hpp"

namespace sluice::rig {

namespace {

constexpr std::size_t most_rules = 10'000;

// A brace that is text is written twice.
Pattern pattern_in(const ScriptTable& table, std::string_view key, std::string_view text) {
    Pattern pattern;
    while (!text.empty()) {
        const bool is_brace = text.starts_with('{') || text.starts_with('}');
        const std::size_t end = text.find_first_of("{}", 1);
        if (!is_brace || text.starts_with("{{") || text.starts_with("}}")) {
            pattern.texts.back() += text.front();
            text.remove_prefix(is_brace ? 2 : 1);
        } else if (text.starts_with('{') && end != std::string_view::npos && text[end] == '}') {
            pattern.names.emplace_back(text.substr(1, end - 1));
            pattern.texts.emplace_back();
            text.remove_prefix(end + 1);
        } else {
            table.refuse(key, "braces go round a name, as in {output}; write one that is text twice");
        }
    }
    for (std::string& piece : table.is_hex(key) ? std::span{pattern.texts} : std::span<std::string>{}) {
        piece = table.from_hex(key, piece);
    }
    return pattern;
}

class DialogueReader {
public:
    explicit DialogueReader(const ModelSource& source) : table_(source.table) {
        for (const auto& [name, value] : table_at(table_, "state")) {
            script.initial.emplace(name.str(), value_in(value, name.str()));
            declared_.emplace(name.str());
        }
        read_framing(source.wire);
        // The requests come first, since a reply can use a name that a later request sets.
        std::vector<ScriptTable> rules;
        for (const toml::table* const rule : table_.tables("rule")) {
            if (rules.size() == most_rules) {
                refuse_node(*rule, "rule", "a device has at most 10,000 rules");
            }
            script.rules.emplace_back().request = request_in(rules.emplace_back(
                *rule,
                std::vector<std::string_view>{"request request-hex", "reply reply-hex", "takes", "when", "set"}));
        }
        for (std::size_t at = 0; at < rules.size(); ++at) {
            read_act(rules[at], "reply", "takes", script.rules[at]);
        }
        std::ranges::for_each(table_.tables("message"), [this](const toml::table* message) { read_message(*message); });
        script.greeting = lines_in(table_, "greeting");
        script.error = table_.has("error") ? table_.bytes("error") : script.error;
        for (const toml::node* const name : table_.elements("persistent")) {
            script.persistent.push_back(known(table_, "persistent", table_.text_in(*name, "persistent")));
        }
        for (const auto& [name, value] : script.initial) {
            sets_[name].insert(value);
        }
        std::erase_if(sets_, [this](const auto& part) { return open_parts_.contains(part.first); });
        for (const auto& [name, value] : needs_) {
            const auto only = sets_.find(name);
            if (const std::string why = only != sets_.end() ? why_impossible(value_in(*value, name), only->second) : "";
                !why.empty()) {
                refuse_node(*value, name, why);
            }
        }
    }

    [[nodiscard]] const decltype(State::only_values)& only_values() const { return sets_; }

    Dialogue::Script script;

private:
    void read_framing(const Wire& wire) {
        const auto end_of = [this](std::string_view key) {
            return table_.has(key) ? table_.bytes(key) : table_.has("terminator") ? table_.bytes("terminator") : "\n";
        };
        script.reply_end = end_of("reply-terminator");
        const std::string end = end_of("request-terminator");
        for (const std::string_view key : {"terminator", "request-terminator", "reply-terminator"}) {
            if (const std::string typed = table_.text(key);
                typed.contains("\\r") || typed.contains("\\n") || typed == "CR" || typed == "LF" || typed == "CRLF") {
                table_.refuse(key, R"(write a line's end in double quotes, as "\r\n")");
            }
        }
        const std::optional<std::int64_t> length = whole_at(table_, "request-length", 1, UINT16_MAX);
        script.drops_return = end == "\n" && !length;
        if (length) {
            script.framing = Framing::fixed(*length);
        } else if (!end.empty()) {
            script.framing = Framing::delimited(end);
        } else {
            script.framing = Framing::silence(
                std::max<Duration>(std::chrono::milliseconds{2},
                                   wire.kind == Wire::Kind::Serial ? detail::time_for(4, wire.serial) : Duration{}));
        }
    }

    std::string known(const ScriptTable& table, std::string_view key, std::string name) const {
        if (!script.initial.contains(name)) {
            detail::SeenNames::Names names;
            std::ranges::for_each(script.initial, [&](const auto& part) { names.insert(part.first); });
            table.refuse(key, "the state has no part '" + name + "'" + detail::suggestion_for(name, names));
        }
        return name;
    }

    // A name that is new becomes a part of the state. One that is nearly a declared name would leave that part as it
    // was, and its checks would pass whatever the program did.
    Pattern request_in(const ScriptTable& rule) {
        if (!rule.has("request")) {
            rule.refuse("request", R"(a rule needs one, such as request = "OUTPUT {output}")");
        }
        const Pattern request = pattern_in(rule, "request", rule.text("request"));
        if (script.drops_return &&
            std::ranges::any_of(request.texts, [](const std::string& text) { return text.contains('\n'); })) {
            rule.refuse(
                "request",
                R"(a request ends before its "\n", so this would never fit: leave that out, or set the device's terminator)");
        }
        for (const std::string& name : request.names) {
            const auto is_near = [&](const std::string& declared) {
                return declared != name &&
                       detail::edit_distance(name.substr(0, 200), declared.substr(0, 200)) <= name.size() / 4;
            };
            if (!declared_.contains(name) && std::ranges::any_of(declared_, is_near)) {
                rule.refuse("request",
                            "the state has no part '" + name + "'" + detail::suggestion_for(name, declared_));
            }
            if (!name.empty()) {
                script.initial.try_emplace(name);
                open_parts_.insert(name);
            }
        }
        return request;
    }

    [[nodiscard]] Pattern text_to_fill(const ScriptTable& table, std::string_view key, const std::string& text) const {
        Pattern pattern = pattern_in(table, key, text);
        std::ranges::for_each(pattern.names, [&](const std::string& name) { known(table, key, name); });
        return pattern;
    }

    [[nodiscard]] std::vector<Pattern> lines_in(const ScriptTable& table, std::string_view key) const {
        std::vector<Pattern> lines;
        for (const toml::node* const line : table.elements(key)) {
            lines.push_back(text_to_fill(table, key, table.text_in(*line, key)));
        }
        return lines;
    }

    void read_act(const ScriptTable& table, std::string_view text_key, std::string_view delay_key, Dialogue::Act& act) {
        act.lines = lines_in(table, text_key);
        act.delay = table.span(delay_key).value_or(act.delay);
        if (act.delay.least < Duration{} || act.delay.least > act.delay.most) {
            table.refuse(delay_key, "a range begins at zero or more, and ends no earlier than it begins");
        }
        for (const auto& [name, value] : table_at(table, "when")) {
            act.when.emplace(known(table, "when", std::string{name.str()}), value_in(value, name.str()));
            needs_.emplace_back(name.str(), &value);
        }
        for (const auto& [name, value] : table_at(table, "set")) {
            act.sets.emplace_back(known(table, "set", std::string{name.str()}),
                                  text_to_fill(table, "set", value_in(value, name.str())));
            if (const auto& [part, text] = act.sets.back(); text.names.empty()) {
                sets_[part].insert(text.texts.front());
            } else {
                open_parts_.insert(part);
            }
        }
    }

    void read_message(const toml::table& source) {
        const ScriptTable table{source, {"text text-hex", "every", "after", "when", "set"}};
        if (table.has("every") == table.has("after")) {
            table.refuse("every", "a message has either `every` or `after`");
        }
        Dialogue::Message& message = script.messages.emplace_back();
        message.repeats = table.has("every");
        const std::string_view key = message.repeats ? "every" : "after";
        read_act(table, "text", key, message);
        if (message.delay.least < std::chrono::microseconds{100}) {
            table.refuse(key, "it is at least 100 us");
        }
    }

    const ScriptTable& table_;
    detail::SeenNames::Names declared_;
    decltype(State::only_values) sets_;
    std::set<std::string> open_parts_;  // they take text from a request
    std::vector<std::pair<std::string, const toml::node*>> needs_;
};

Model read_dialogue(const ModelSource& source) {
    const DialogueReader reader{source};
    return {[script = std::make_shared<const Dialogue::Script>(reader.script), only = reader.only_values()](
                Simulation& sim, const Placement& placement) {
        const Dialogue& dialogue = sim.device<Dialogue>(placement, script);
        State state{.only_values = only,
                    .why_unused = [&dialogue] { return dialogue.why_unused(); },
                    .unknown_request = [&dialogue] { return dialogue.unknown_request(); }};
        for (const auto& [name, value] : dialogue.state) {
            state.parts[name] = [&kept = value] { return kept; };
        }
        return state;
    }};
}

}  // namespace

ModelKind dialogue_kind() {
    return {{"state", "persistent", "rule rules", "message messages", "greeting greeting-hex", "error error-hex",
             "terminator terminator-hex", "request-terminator request-terminator-hex",
             "reply-terminator reply-terminator-hex", "request-length"},
            read_dialogue};
}

}  // namespace sluice::rig
