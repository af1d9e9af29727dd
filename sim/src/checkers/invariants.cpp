#include "invariants.hpp"

#include <algorithm>

namespace sluice::detail {

void Invariants::add(Kind kind, Duration limit, Name name, std::move_only_function<bool()> condition, Watch* watch) {
    Invariant& invariant = all_.emplace_back();
    invariant.kind = kind;
    invariant.limit = limit;
    invariant.name = name.text();
    invariant.condition = std::move(condition);
    invariant.watch = watch;
    (watch != nullptr ? watch->invariants_ : at_each_step_).push_back(invariant);
    if (watch != nullptr) {
        patrolled_.push_back(&invariant);
    }
    look_at(invariant);
}

[[gnu::flatten]] void Invariants::between_steps() {
    look_at_each(at_each_step_);
    if (std::exchange(scenario_turns_, executor_.scenario_turns) != executor_.scenario_turns) [[unlikely]] {
        std::ranges::for_each(watches_, &Watch::touch);
    }
    while (!touched_.empty()) {
        look_at_each(touched_.pop_front().invariants_);
    }
    if (!patrolled_.empty() && std::exchange(last_patrol_, executor_.now()) != executor_.now()) {
        patrol();
    }
}

// A condition may also depend on the time, or on more than the device that it names. That must not pass unseen.
void Invariants::patrol() {
    constexpr std::size_t most_at_an_instant = 8;
    for (std::size_t left = std::min(patrolled_.size(), most_at_an_instant); left > 0; --left) {
        next_patrolled_ = next_patrolled_ < patrolled_.size() ? next_patrolled_ : 0;
        if (Invariant*& next = patrolled_[next_patrolled_]; next->is_decided()) {
            next = patrolled_.back();
            patrolled_.pop_back();
        } else {
            ++next_patrolled_;
            look_at(*next);
        }
    }
}

bool Invariants::undecided(bool stopped) const {
    for (const Invariant& invariant : bad_) {  // NOLINT(readability-use-anyofallof): a List is no std range
        if (stopped || invariant.kind == Kind::Eventually) {
            return true;
        }
    }
    return false;
}

void Invariants::look_at_each(const List<Invariant, AmongUndecided>& invariants) {
    for (auto next = invariants.begin(); next != invariants.end();) {
        Invariant& invariant = *next;
        ++next;
        look_at(invariant);
    }
}

void Invariants::look_at(Invariant& invariant) {
    bool good = true;
    executor_.world.guarded(actor_.name, [&] { good = invariant.condition() != (invariant.kind == Kind::NeverFor); });
    if (!good || invariant.bad_since || invariant.kind == Kind::Eventually) {
        judge(invariant, good);
    }
}

[[gnu::noinline]] void Invariants::judge(Invariant& invariant, bool good) {
    // Whatever it is now, it was bad until now.
    const bool is_overdue = invariant.bad_since && executor_.now() - *invariant.bad_since > invariant.limit;
    if (is_overdue || (!good && invariant.kind == Kind::Always)) {
        fail(invariant);
    } else if (good) {
        end_bad_stretch(invariant);
        if (invariant.kind == Kind::Eventually) {
            List<Invariant, AmongUndecided>::remove(invariant);
        }
    } else if (!invariant.bad_since) {
        invariant.bad_since = executor_.now();
        bad_.push_back(invariant);
        set_timer(invariant);
    }
}

void Invariants::end_bad_stretch(Invariant& invariant) {
    if (std::exchange(invariant.bad_since, std::nullopt)) {
        List<Invariant, AmongBad>::remove(invariant);
    }
}

// Makes a step just after the limit, so that the failure is reported then and not at whatever happens next. One timer
// serves however often the condition flickers.
void Invariants::set_timer(Invariant& invariant) {
    const Instant due = invariant.bad_since.value_or(Instant::max()) + invariant.limit + Duration{1};
    if (due != Instant::max() && !std::exchange(invariant.timer_set, true)) {
        executor_.world.at(actor_, due, [this, &invariant] {
            if (!invariant.is_decided()) {
                look_at(invariant);
            }
            invariant.timer_set = false;
            set_timer(invariant);
        });
    }
}

void Invariants::fail(Invariant& invariant) {
    end_bad_stretch(invariant);
    List<Invariant, AmongUndecided>::remove(invariant);
    std::string what = "is false";
    if (invariant.kind != Kind::Always) {
        what = (invariant.kind == Kind::NeverFor ? "was true for longer than " : "did not come true within ") +
               to_string(invariant.limit);
    }
    if (invariant.watch != nullptr) {
        what += " at " + invariant.watch->device_;
    }
    executor_.verdicts.fail({.time = executor_.now()}, Verdict::PropertyFailed, invariant.name,
                            "\"" + invariant.name + "\" " + what);
}

}  // namespace sluice::detail
