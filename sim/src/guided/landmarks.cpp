#include "landmarks.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "executor/sim_executor.hpp"
#include "text/varying.hpp"

namespace sluice::detail {
namespace {

// A small number is a mode, and of a large one only the size matters.
std::uint64_t rough_size(std::uint64_t number) { return number < 8 ? number : 8 + std::bit_width(number); }

std::uint64_t phase_of(const RunningJob& run) {
    return combine(combine(run.job.name().hash(), std::to_underlying(run.phase)), run.attempt > 1 ? 1 : 0);
}

}  // namespace

bool Landmarks::is_news(const Landmark& landmark) const {
    const Decisions* const soonest = soonest_.find(landmark.identity);
    if (soonest == nullptr || landmark.kind == Landmark::Kind::Fault || landmark.kind == Landmark::Kind::Code) {
        return soonest == nullptr;
    }
    // A `sometimes` may be asked only at the end, and then it is the faults that come sooner.
    const auto is_much_sooner = [](std::uint64_t now, std::uint64_t before) { return 4 * now < 3 * before; };
    return is_much_sooner(landmark.reached.count, soonest->count) ||
           (landmark.kind == Landmark::Kind::Sometimes &&
            is_much_sooner(landmark.reached.last_fault, soonest->last_fault));
}

bool Landmarks::add(const Landmark& landmark) {
    if (!is_news(landmark)) {
        return false;
    }
    const auto [soonest, is_new] = soonest_.at(landmark.identity);
    soonest = is_new ? landmark.reached
                     : Decisions{std::min(soonest.count, landmark.reached.count),
                                 std::min(soonest.last_fault, landmark.reached.last_fault)};
    return true;
}

void LandmarkReader::attach(SimExecutor& executor, const Decisions& decisions) {
    kernel_ = &executor.kernel;
    decisions_ = &decisions;
    using enum EventKind;
    executor.watch(*this, {Sometimes, DeviceState, FaultFired, Sent, Waiting});
}

void LandmarkReader::record(const Event& event, const Caption& caption) {
    const RunningJob* const running = kernel_->running();
    switch (event.kind) {
        case EventKind::Sometimes:
            // Coming true more often than ever before is new too.
            if (event.code != 0) {
                const std::uint64_t times = ++times_true_.at(caption.name.hash()).first;
                add(Landmark::Kind::Sometimes, combine(caption.name.hash(), rough_size(times)));
            }
            return;
        case EventKind::DeviceState: return add_state(caption.name, caption.text);
        case EventKind::FaultFired: {
            const std::uint64_t fault = combine(Name{caption.text}.hash(), caption.name.hash());
            add(Landmark::Kind::Fault, combine(fault, command_));
            return add(Landmark::Kind::Fault, combine(fault, phase_));
        }
        case EventKind::Sent:
            command_ = Name{first_word_of(caption.text)}.hash();
            has_sent_ = true;
            phase_ = running != nullptr ? phase_of(*running) : 0;
            return;
        default: phase_ = has_sent_ || running == nullptr ? phase_ : phase_of(*running);
    }
}

// The landmarks of a state such as "mode = idle, position = 120.5" are its words together, and the rough size of each
// of its numbers. Together those would be too many.
void LandmarkReader::add_state(const Name& device, std::string_view state) {
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    std::uint64_t words = device.hash();
    for (std::uint64_t nth = 0; !state.empty(); ++nth) {
        const std::string_view before{state.begin(), std::ranges::find_if(state, is_digit)};
        const std::uint64_t label = Name{before.substr(0, before.find_last_not_of('-') + 1)}.hash();
        words = combine(words, label);
        state.remove_prefix(before.size());
        if (std::uint64_t number = 0; std::from_chars(state.begin(), state.end(), number).ptr != state.begin()) {
            const std::uint64_t size = (2 * rough_size(number)) + (before.ends_with('-') ? 1 : 0);
            add(Landmark::Kind::State, combine(combine(device.hash(), nth), size));
        }
        state.remove_prefix(std::min(state.find_first_not_of("0123456789."), state.size()));
    }
    add(Landmark::Kind::State, words);
}

void LandmarkReader::add(const Landmark& landmark) {
    if (known_.is_news(landmark) && in_this_run_.add(landmark)) {
        found.push_back(landmark);
    }
}

}  // namespace sluice::detail
