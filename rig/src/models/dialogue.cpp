#include "dialogue.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "text/printable.hpp"
#include "world/sim_device.hpp"

namespace sluice::rig {

namespace {

Duration draw_from(Device& device, Span span) {
    const auto width = static_cast<std::uint64_t>((span.most - span.least).count());
    return span.least + Duration{width > 0 ? static_cast<std::int64_t>(device.random(width + 1)) : 0};
}

}  // namespace

std::optional<double> number_in(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional{value} : std::nullopt;
}

std::optional<double> worth_of(std::string_view value) {
    return value == "true" ? 1 : value == "false" ? 0 : number_in(value);
}

bool is_same_value(std::string_view left, std::string_view right) {
    return left == right || (worth_of(left) && worth_of(left) == worth_of(right));
}

bool Dialogue::holds(const Values& wanted) const {
    return std::ranges::all_of(wanted,
                               [this](const auto& one) { return is_same_value(state.at(one.first), one.second); });
}

std::string Dialogue::text_of(const std::vector<Pattern>& lines) const {
    std::string text;
    for (const Pattern& line : lines) {
        text += line.filled(state) + script_->reply_end;
    }
    return text;
}

void Dialogue::set(const Act& act) {
    const Values before = state;
    for (const auto& [name, value] : act.sets) {
        state[name] = value.filled(before);
    }
}

void Dialogue::connected(Device& device) const {
    if (!script_->greeting.empty()) {
        device.reply(text_of(script_->greeting));
    }
}

void Dialogue::receive(Device& device, std::string_view request) {
    request.remove_suffix(script_->drops_return && request.ends_with('\r') ? 1 : 0);
    for (const Rule& rule : script_->rules) {
        if (std::optional<Values> found = holds(rule.when) ? rule.request.fit(request) : std::nullopt) {
            has_understood_ = true;
            return device.after(draw_from(device, rule.delay), [this, &device, &rule, taken = std::move(*found)] {
                std::ranges::for_each(taken, [this](const auto& one) { state[one.first] = one.second; });
                set(rule);
                device.reply(text_of(rule.lines));
                plan_messages(device);
            });
        }
    }
    unfit_ = request;
    const auto knows_it = [request](const Rule& rule) { return rule.request.fit(request).has_value(); };
    if (unknown_.empty() && std::ranges::none_of(script_->rules, knows_it)) {
        unknown_ = request;
    }
}

std::string Dialogue::why_unused() const {
    if (has_understood_ || script_->rules.empty()) {
        return {};
    }
    return unfit_ ? "no rule fits \"" + escaped_bytes(*unfit_) + "\"" : std::string{heard_nothing};
}

void Dialogue::plan_messages(Device& device) {
    // Under `no-effect` this is a copy, whose timers are the true model's.
    for (std::size_t at = 0; at < timers_.size() && !static_cast<detail::SimDevice&>(device).runs_a_copy(); ++at) {
        if (std::optional<Device::Timer>& timer = timers_[at]; !holds(script_->messages[at].when)) {
            std::exchange(timer, std::nullopt).value_or(Device::Timer{}).cancel();
        } else if (!timer) {
            await_message(device, at);
        }
    }
}

void Dialogue::await_message(Device& device, std::size_t at) {
    const Message& message = script_->messages[at];
    timers_[at] = device.timer(draw_from(device, message.delay), [this, &device, &message, at] {
        set(message);
        device.push(text_of(message.lines));
        if (message.repeats) {
            timers_[at].reset();
        }
        plan_messages(device);
    });
}

void Dialogue::power_cycle() {
    for (auto& [name, value] : state) {
        value = std::ranges::count(script_->persistent, name) > 0 ? value : script_->initial.at(name);
    }
    timers_.assign(timers_.size(), std::nullopt);
}

std::string Dialogue::describe() const {
    std::string text;
    for (const auto& [name, value] : state) {
        text += (text.empty() ? "" : ", ") + name + " = " + value;
    }
    return text;
}

}  // namespace sluice::rig
