#include "chooser.hpp"

#include <algorithm>
#include <utility>

#include "job_record.hpp"

namespace sluice::detail {

void Chooser::follow(std::span<const Choice> choices) {
    following_ = true;
    for (const Choice& choice : choices) {
        given_[choice.key] = choice.value;
    }
}

const std::uint64_t* Chooser::given(const ChoiceKey& key) const {
    const auto found = given_.find(key);
    return found == given_.end() ? nullptr : &found->second;
}

std::uint64_t Chooser::bits(const ChoiceKey& key) const {
    return combine(combine(combine(combine(seed_, std::to_underlying(key.kind)), key.who), key.where), key.nth);
}

std::uint64_t Chooser::draw(const ChoiceKey& key, std::uint64_t bound, std::string_view label) {
    const std::uint64_t* const forced = given(key);
    const std::uint64_t value = forced != nullptr ? std::min(*forced, bound - 1) : scale(bits(key), bound);
    if (record_ != nullptr) {
        record_->push_back({key, value, "a draw below " + std::to_string(bound) + " by " + std::string{label}});
    }
    return value;
}

std::uint64_t Chooser::fault(const FaultOffer& offer) {
    std::uint64_t value = offer.proposal;
    if (following_) {
        const std::uint64_t* const forced = given(offer.key);
        value = forced != nullptr && *forced != 0 ? std::clamp(*forced, offer.least, offer.most) : 0;
    }
    if (value != 0) {
        ++count_;
        if (record_ != nullptr) {
            record_->push_back({offer.key, value, std::string{offer.kind} + " at " + std::string{offer.where}});
        }
    }
    return value;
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
