// A device that is described by rules, and not by code.
#pragma once

#include <memory>

#include <sluice/device.hpp>
#include <sluice/fault.hpp>

#include "pattern.hpp"

namespace sluice::rig {

std::optional<double> number_in(std::string_view text);
// As `number_in`, but true is 1 and false is 0.
std::optional<double> worth_of(std::string_view value);
// Whether two values are the same text or have the same worth.
bool is_same_value(std::string_view left, std::string_view right);

inline constexpr std::string_view heard_nothing =
    "no request reached it; compare the program's port, baud rate and line ends with the device's";

class Dialogue {
public:
    // What a rule or a message does, once its time has passed.
    struct Act {
        Values when;
        std::vector<std::pair<std::string, Pattern>> sets;
        std::vector<Pattern> lines;
        Span delay{Duration{}};
    };

    struct Rule : Act {
        Pattern request;
    };

    // It is due `delay` after its `when` has come true, or after the power has come on.
    struct Message : Act {
        bool repeats = false;
    };

    struct Script {
        Values initial;
        std::vector<std::string> persistent;
        std::vector<Rule> rules;
        std::vector<Message> messages;
        std::vector<Pattern> greeting;
        Framing framing = Framing::delimited();
        bool drops_return = true;  // at the end of a request
        std::string reply_end = "\n";
        std::string error = "ERR";
    };

    explicit Dialogue(std::shared_ptr<const Script> script)
        : state(script->initial), script_(std::move(script)), timers_(script_->messages.size()) {}

    Values state;

    // Empty once a rule has fitted, or if it has none.
    [[nodiscard]] std::string why_unused() const;
    // The first request that would fit no rule in any state, or empty text.
    [[nodiscard]] const std::string& unknown_request() const { return unknown_; }

    // The simulation calls these: see <sluice/device.hpp>.
    [[nodiscard]] Framing framing() const { return script_->framing; }
    static bool waits_its_turn(std::string_view /*request*/) { return true; }
    void start(Device& device) { plan_messages(device); }
    void connected(Device& device) const;
    void receive(Device& device, std::string_view request);
    void power_cycle();
    [[nodiscard]] std::string describe() const;
    [[nodiscard]] std::string error_reply(std::string_view /*request*/) const {
        return script_->error + script_->reply_end;
    }

private:
    [[nodiscard]] bool holds(const Values& wanted) const;
    [[nodiscard]] std::string text_of(const std::vector<Pattern>& lines) const;
    void set(const Act& act);
    void plan_messages(Device& device);
    void await_message(Device& device, std::size_t at);

    std::shared_ptr<const Script> script_;
    std::vector<std::optional<Device::Timer>> timers_;  // for each message, while its `when` holds
    bool has_understood_ = false;
    std::optional<std::string> unfit_;  // the last request that fitted no rule
    std::string unknown_;
};

}  // namespace sluice::rig
