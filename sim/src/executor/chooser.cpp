#include "chooser.hpp"

#include <algorithm>

#include <sluice/scenario.hpp>

#include "generator.hpp"
#include "kernel/executor.hpp"
#include "runs/plan.hpp"
#include "strategies/holds.hpp"

namespace sluice::detail {
namespace {

// The lengths within the offer's range that end a delay, if it begins now, exactly when a job's limit passes.
std::vector<std::uint64_t> lengths_to_deadlines(const Kernel& kernel, const FaultOffer& offer) {
    constexpr std::size_t most_timers = 256;  // so that a delay costs the same however many jobs there are
    std::vector<std::uint64_t> lengths;
    std::size_t seen = 0;
    kernel.clock.timers().for_each([&](const Timer& timer) {
        const bool ends_a_rest = timer.kind == StepKind::Wake && (timer.job->run->waits_for == WaitKind::Sleep ||
                                                                  timer.job->run->waits_for == WaitKind::Pause);
        const auto length = static_cast<std::uint64_t>((timer.due - kernel.clock.time()).count());
        if (timer.kind != StepKind::World && !ends_a_rest && length >= offer.least && length <= offer.most) {
            lengths.push_back(length);
        }
        return ++seen < most_timers;
    });
    std::ranges::sort(lengths);
    lengths.erase(std::unique(lengths.begin(), lengths.end()), lengths.end());
    return lengths;
}

}  // namespace

void Chooser::follow(std::span<const Choice> choices) {
    following_ = true;
    given_.reserve(choices.size());
    for (const Choice& choice : choices) {
        given_.emplace_back(choice.key, choice.value);
        has_holds_ = has_holds_ || is_hold(choice.key);
    }
    std::sort(given_.begin(), given_.end());
}

Instant Chooser::now() const { return kernel_.clock.time(); }

void Chooser::branch(std::uint64_t seed) {
    following_ = false;
    luck_seed_ = seed;
}

void Chooser::record_into(std::vector<Choice>& record, bool labelled) {
    record_ = [&record](Choice choice) { record.push_back(std::move(choice)); };
    labelled_ = labelled;
}

void Chooser::record_into(Recorder& recorder) {
    record_ = [&recorder](const Choice& choice) { recorder.chose(choice); };
}

const std::uint64_t* Chooser::given(const ChoiceKey& key) const {
    const auto found = std::lower_bound(given_.begin(), given_.end(), std::pair{key, std::uint64_t{0}});
    return found == given_.end() || found->first != key ? nullptr : &found->second;
}

std::uint64_t Chooser::bits_from(std::uint64_t seed, const ChoiceKey& key) {
    return scramble(combine(combine(combine(seed, std::to_underlying(key.kind)), key.who), key.where), key.nth);
}

std::uint64_t Chooser::hold_on(const Step& step) {
    if (step.kind != StepKind::Job) {
        return 0;
    }
    const std::uint64_t job = step.job->name().hash();
    const bool is_at_object = step.object != 0 && given(hold_at_object(job, step.object)) != nullptr;
    const ChoiceKey key = is_at_object ? hold_at_object(job, step.object) : hold_at_wait(job, step.turn);
    const std::uint64_t* const value = given(key);
    if (value != nullptr && std::ranges::count(applied_holds_, key) == 0) {
        applied_holds_.push_back(key);
        ++count_;
        if (record_) {
            record_({key, *value, labelled_ ? label_of_hold(step, is_at_object) : ""});
        }
    }
    return value != nullptr ? *value : 0;
}

std::uint64_t Chooser::given_or(const ChoiceKey& key, std::uint64_t bound, std::uint64_t seeded) const {
    const std::uint64_t* const forced = following_ ? given(key) : nullptr;
    return forced != nullptr ? std::min(*forced, bound - 1) : seeded;
}

std::uint64_t Chooser::draw(const ChoiceKey& key, std::uint64_t bound, std::string_view label) {
    std::uint64_t value = given_or(key, bound, scale(luck(key), bound));
    if (guide_ != nullptr) {
        value = guide_->draw(bound, value);
    }
    if (record_) {
        record_({key, value, labelled_ ? "a draw below " + std::to_string(bound) + " by " + std::string{label} : ""});
    }
    return value;
}

std::uint64_t Chooser::fault_detail(const ChoiceKey& key, std::uint64_t bound, std::uint64_t seeded,
                                    std::string_view what) {
    std::uint64_t value = given_or(key, bound, seeded);
    if (guide_ != nullptr) {
        value = guide_->fault_detail(bound, value);
    }
    if (record_) {
        record_({key, value, labelled_ ? std::string{what} + ", of " + std::to_string(bound) : ""});
    }
    return value;
}

std::uint64_t Chooser::fault(const FaultOffer& offer) {
    std::uint64_t value = offer.proposal;
    if (following_) {
        const std::uint64_t* const forced = given(offer.key);
        value = forced != nullptr && *forced != 0 ? std::clamp(*forced, offer.least, offer.most) : 0;
    } else if (value != 0 && offer.delays_host && aims_) {
        value = aim(offer);
    }
    if (guide_ != nullptr) {
        value = guide_->fault(offer, value);
    }
    if (value != 0) {
        ++count_;
        if (record_) {
            record_({offer.key, value, labelled_ ? std::string{offer.kind} + " at " + std::string{offer.where} : ""});
        }
    }
    return value;
}

// A random length in nanoseconds almost never ends exactly at a deadline, so half of all delays are given one that
// does. The scenario's odds still decide whether there is a delay.
std::uint64_t Chooser::aim(const FaultOffer& offer) const {
    Generator generator{luck(offer.key), 1};
    if (generator.one_in(2)) {
        return offer.proposal;
    }
    const std::vector<std::uint64_t> lengths = lengths_to_deadlines(kernel_, offer);
    return lengths.empty() ? offer.proposal : lengths[generator.below(lengths.size())];
}

void move_fault(std::vector<Choice>& choices, std::size_t at, std::uint64_t occasion) {
    const ChoiceKey fault = choices[at].key;
    choices[at].key.nth = occasion;
    for (Choice& choice : choices) {
        if (choice.key == detail_key(fault, static_cast<std::uint32_t>(choice.key.who - fault.who - 1))) {
            choice.key.nth = occasion;
        }
    }
}

std::vector<std::uint64_t> boundary_values(const Kernel& kernel, const FaultOffer& offer) {
    std::vector<std::uint64_t> values;
    if (offer.delays_host) {
        values = lengths_to_deadlines(kernel, offer);
    }
    for (const std::uint64_t end : {offer.least, offer.most}) {
        if (std::ranges::count(values, end) == 0) {
            values.push_back(end);
        }
    }
    return values;
}

std::string Chooser::label_of_hold(const Step& step, bool is_at_object) {
    const std::string point = is_at_object     ? "before it touches " + std::string{step.job->run->wait->object.text()}
                              : step.turn == 0 ? "before it starts"
                                               : "at its wait number " + std::to_string(step.turn);
    return "hold each " + std::string{step.job->name().text()} + " " + point + ", until nothing else is ready";
}

std::string Chooser::label_of(const Step& step) {
    if (step.job == nullptr) {
        return "run a timer of the world's first";
    }
    const std::string job = std::string{step.job->name().text()} + "#" + std::to_string(step.job->number);
    switch (step.kind) {
        case StepKind::Job: return "run " + job + " first";
        case StepKind::Wake: return "wake " + job + " first";
        default: return "time out " + job + " first";
    }
}

}  // namespace sluice::detail
