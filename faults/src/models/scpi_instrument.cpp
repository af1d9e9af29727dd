#include <sluice/models/scpi.hpp>

#include <algorithm>
#include <deque>
#include <expected>
#include <map>
#include <optional>
#include <utility>

#include "scpi_syntax.hpp"

namespace sluice::detail {

class ScpiMachine {
public:
    using Instrument = models::ScpiInstrument;

    struct Node {
        enum class Kind : std::uint8_t { Setting, Reading, Operation };

        Kind kind;
        std::string name;
        scpi_syntax::Pattern pattern;
        Instrument::Setting setting;  // only `takes` counts for the other kinds
        std::vector<scpi_syntax::Mnemonic> choices{};
        double value = 0;
        std::function<double()> truth{};
        std::function<void()> done{};
    };

    // A line that is being run.
    struct Line {
        std::vector<std::string> parts;
        std::size_t next = 0;
        std::vector<std::string> path{};
        std::string reply{};
        bool has_identity = false;
        Duration pause{};  // before the next part
    };

    explicit ScpiMachine(const Instrument& instrument) : instrument_(instrument) {}

    Node& declare(Node::Kind kind, std::string_view pattern, const Instrument::Setting& setting) {
        Node node{kind, {}, scpi_syntax::parse_pattern(pattern), setting};
        for (const scpi_syntax::Mnemonic& word : node.pattern) {
            node.name += word.optional ? "" : (node.name.empty() ? "" : ":") + word.short_form;
        }
        for (const std::string& choice : setting.choices) {
            node.choices.emplace_back(choice);
        }
        node.value = setting.initial;
        return nodes_.emplace_back(std::move(node));
    }

    void add_error(int code, std::string_view text) {
        if (errors_.size() >= std::max<std::size_t>(instrument_.queue_size, 1)) {
            errors_.back() = "-350,\"Queue overflow\"";
            return;
        }
        std::string entry = std::to_string(code) + ",\"";
        for (const char letter : text) {
            entry.append(letter == '"' ? 2 : 1, letter);
        }
        errors_.push_back(entry + '"');
    }

    void run(Device& device, Line line) {
        while (line.next < line.parts.size() && line.pause <= Duration{}) {
            end_operations(device.now());
            if (const Outcome outcome = run_part(device, line, line.parts[line.next++]); !outcome) {
                add_error(outcome.error().code, outcome.error().text);
                line.next = outcome.error().code > -200 ? line.parts.size() : line.next;
            }
        }
        if (const Duration pause = std::exchange(line.pause, {}); pause > Duration{}) {
            return device.after(pause,
                                [this, &device, rest = std::move(line)]() mutable { run(device, std::move(rest)); });
        }
        // An empty reply sends nothing. It lets the next line begin while this one's operations go on.
        device.reply(line.reply.empty() ? "" : line.reply + instrument_.line_end);
    }

    void reset() {
        running_.clear();
        for (Node& node : nodes_) {
            node.value = node.setting.initial;
        }
    }

    void clear_errors() { errors_.clear(); }

    [[nodiscard]] std::string describe() const {
        std::string text;
        for (const Node& node : nodes_) {
            text += node.kind == Node::Kind::Setting ? node.name + " = " + text_of(node, node.value) + ", " : "";
        }
        return text + "operations running = " + std::to_string(running_.size()) +
               ", errors queued = " + std::to_string(errors_.size());
    }

private:
    struct Mistake {
        int code;
        const char* text;
    };
    using Outcome = std::expected<void, Mistake>;
    using Words = std::vector<std::string>;

    static std::unexpected<Mistake> mistake(int code, const char* text) { return std::unexpected(Mistake{code, text}); }
    static std::unexpected<Mistake> extra_parameter() { return mistake(-108, "Parameter not allowed"); }
    static std::unexpected<Mistake> illegal_value() { return mistake(-224, "Illegal parameter value"); }

    static void answer(Line& line, const std::string& text) { line.reply += (line.reply.empty() ? "" : ";") + text; }

    static std::string text_of(const Node& node, double value) {
        const bool is_choice = value >= 0 && value < static_cast<double>(node.choices.size());
        return is_choice ? node.choices[static_cast<std::size_t>(value)].short_form : scpi_syntax::number_text(value);
    }

    Outcome run_part(Device& device, Line& line, std::string_view part) {
        if (part.empty()) {
            return {};
        }
        std::string_view header = part.substr(0, part.find_first_of(" \t"));
        const Words parameters = header == part ? Words{} : scpi_syntax::split(part.substr(header.size()), ',');
        const bool is_query = header.ends_with('?');
        if (is_query && line.has_identity) {
            return mistake(-440, "Query UNTERMINATED after indefinite response");
        }
        if (const auto common = run_common(device, line, scpi_syntax::in_capitals(header), !parameters.empty())) {
            return *common;
        }

        header.remove_suffix(is_query ? 1 : 0);
        Words words = header.starts_with(':') || header.starts_with('*') ? Words{} : line.path;
        for (std::string& word : scpi_syntax::split(header.substr(header.starts_with(':') ? 1 : 0), ':')) {
            words.push_back(std::move(word));
        }
        if (!header.starts_with('*')) {
            line.path.assign(words.begin(), words.end() - 1);
        }
        if (is_query && scpi_syntax::matches(next_error_, words)) {
            return parameters.empty() ? take_error(line) : extra_parameter();
        }
        const auto node = std::ranges::find_if(nodes_, [&](const Node& each) {
            return each.kind != (is_query ? Node::Kind::Operation : Node::Kind::Reading) &&
                   scpi_syntax::matches(each.pattern, words);
        });
        if (node == nodes_.end()) {
            return mistake(-113, "Undefined header");
        }
        return is_query ? run_query(device, line, *node, parameters) : run_command(device, *node, parameters);
    }

    // Gives nothing if the header is not one of the common commands that are built in.
    std::optional<Outcome> run_common(Device& device, Line& line, const std::string& header, bool has_parameters) {
        const bool waits = header == "*OPC?" || header == "*WAI";
        if (!waits && header != "*IDN?" && header != "*STB?" && header != "*RST" && header != "*CLS") {
            return std::nullopt;
        }
        if (has_parameters) {
            return extra_parameter();
        }
        if (waits && !running_.empty()) {
            line.pause = running_.rbegin()->first - device.now();
            --line.next;
        } else if (header == "*OPC?") {
            answer(line, "1");
        } else if (header == "*IDN?") {
            answer(line, instrument_.identity);
            line.has_identity = true;
        } else if (header == "*STB?") {
            // Bit 2 says that the queue holds an error, and bit 4 that a reply is waiting.
            answer(line, std::to_string((errors_.empty() ? 0 : 4) + (line.reply.empty() ? 0 : 16)));
        } else if (header == "*CLS") {
            clear_errors();
        } else if (header == "*RST" && device.portion(1) >= 1) {
            reset();
        }
        return Outcome{};
    }

    Outcome take_error(Line& line) {
        answer(line, errors_.empty() ? "0,\"No error\"" : errors_.front());
        if (!errors_.empty()) {
            errors_.pop_front();
        }
        return {};
    }

    static std::optional<double> named_bound(const Node& node, std::string_view word) {
        using scpi_syntax::Mnemonic;
        if (Mnemonic{"DEFault"}.matches(word)) {
            return node.setting.initial;
        }
        if (node.choices.empty() && Mnemonic{"MINimum"}.matches(word)) {
            return node.setting.least;
        }
        return node.choices.empty() && Mnemonic{"MAXimum"}.matches(word) ? std::optional{node.setting.most}
                                                                         : std::nullopt;
    }

    static std::expected<double, Mistake> value_of(const Node& node, std::string_view word) {
        for (std::size_t index = 0; index < node.choices.size(); ++index) {
            if (node.choices[index].matches(word)) {
                return static_cast<double>(index);
            }
        }
        if (const std::optional<double> bound = named_bound(node, word)) {
            return *bound;
        }
        if (word.starts_with('"') || word.starts_with('\'')) {
            return mistake(-104, "Data type error");
        }
        const std::string capitals = scpi_syntax::in_capitals(word);
        std::string_view rest = capitals == "ON" ? "1" : capitals == "OFF" ? "0" : word;
        const std::optional<double> number = scpi_syntax::take_number(rest);
        if (!number || !node.choices.empty()) {
            return illegal_value();
        }
        if (!rest.empty()) {
            return mistake(-138, "Suffix not allowed");
        }
        if (*number < node.setting.least || *number > node.setting.most) {
            return mistake(-222, "Data out of range");
        }
        return *number;
    }

    static Outcome run_query(Device& device, Line& line, const Node& node, const Words& parameters) {
        if (node.kind == Node::Kind::Reading) {
            answer(line, scpi_syntax::number_text(device.sense(node.truth(), node.name)));
            line.pause = node.setting.takes;
            return {};
        }
        if (parameters.size() > 1) {
            return extra_parameter();
        }
        const std::optional<double> value = parameters.empty() ? node.value : named_bound(node, parameters[0]);
        if (!value) {
            return illegal_value();
        }
        answer(line, text_of(node, *value));
        return {};
    }

    Outcome run_command(Device& device, Node& node, const Words& parameters) {
        if (parameters.size() > (node.kind == Node::Kind::Setting ? 1 : 0)) {
            return extra_parameter();
        }
        if (node.kind == Node::Kind::Operation) {
            begin_operation(device, node.setting.takes, device.portion(1) >= 1 ? node.done : nullptr);
            return {};
        }
        if (parameters.empty()) {
            return mistake(-109, "Missing parameter");
        }
        const std::expected<double, Mistake> wanted = value_of(node, parameters[0]);
        if (!wanted) {
            return std::unexpected(wanted.error());
        }
        begin_operation(device, node.setting.takes, [&node, to = *wanted, part = device.portion(1)] {
            // There is nothing between two choices.
            node.value = part >= 1 ? to : node.choices.empty() ? node.value + (part * (to - node.value)) : node.value;
        });
        return {};
    }

    void begin_operation(Device& device, Duration takes, std::function<void()> done) {
        running_.emplace(device.now() + takes, std::move(done));
        if (takes > Duration{}) {
            device.after(takes, [this, &device] { end_operations(device.now()); });
        }
        end_operations(device.now());
    }

    // Timers that are due at one instant run in any order, so a line that has waited cannot leave this to them.
    void end_operations(Instant now) {
        while (!running_.empty() && running_.begin()->first <= now) {
            if (const auto ended = running_.extract(running_.begin()); ended.mapped()) {
                ended.mapped()();
            }
        }
    }

    const Instrument& instrument_;
    const scpi_syntax::Pattern next_error_ = scpi_syntax::parse_pattern("SYSTem:ERRor[:NEXT]");
    std::deque<Node> nodes_;
    std::deque<std::string> errors_;
    std::multimap<Instant, std::function<void()>> running_;
};

}  // namespace sluice::detail

namespace sluice::models {

ScpiInstrument::ScpiInstrument() : machine_(std::make_unique<detail::ScpiMachine>(*this)) {}

ScpiInstrument::~ScpiInstrument() = default;

double& ScpiInstrument::setting(std::string_view pattern, const Setting& setting) {
    if (!(setting.least <= setting.initial && setting.initial <= setting.most)) {
        throw Misuse("the SCPI setting '" + std::string{pattern} + "' needs an initial value within its range");
    }
    return machine_->declare(detail::ScpiMachine::Node::Kind::Setting, pattern, setting).value;
}

void ScpiInstrument::reading(std::string_view pattern, std::function<double()> truth, Duration takes) {
    if (!truth) {
        throw Misuse("the SCPI reading '" + std::string{pattern} + "' needs a function that gives its true value");
    }
    pattern.remove_suffix(pattern.ends_with('?') ? 1 : 0);
    machine_->declare(detail::ScpiMachine::Node::Kind::Reading, pattern, {.takes = takes}).truth = std::move(truth);
}

void ScpiInstrument::operation(std::string_view pattern, Duration takes, std::function<void()> done) {
    machine_->declare(detail::ScpiMachine::Node::Kind::Operation, pattern, {.takes = takes}).done = std::move(done);
}

void ScpiInstrument::add_error(int code, std::string_view text) { machine_->add_error(code, text); }

void ScpiInstrument::receive(Device& device, std::string_view line) {
    device.after(turnaround, [this, &device, parts = detail::scpi_syntax::split(line, ';')]() mutable {
        machine_->run(device, {std::move(parts)});
    });
}

std::string ScpiInstrument::error_reply(std::string_view /*line*/) {
    add_error(-200, "Execution error");
    return {};
}

std::string ScpiInstrument::describe() const { return machine_->describe(); }

void ScpiInstrument::power_cycle() {
    machine_->reset();
    machine_->clear_errors();
}

}  // namespace sluice::models
