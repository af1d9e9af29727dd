#include "invariants.hpp"

#include <algorithm>

namespace sluice::detail {

void Invariants::add(Kind kind, Duration limit, Name name, std::move_only_function<bool()> condition) {
    invariants_.push_back({kind, limit, std::string{name.text()}, std::move(condition)});
    look_at(invariants_.back());
}

void Invariants::between_steps() {
    for (Invariant& invariant : invariants_) {
        look_at(invariant);
    }
}

bool Invariants::undecided(bool stopped) const {
    return std::ranges::any_of(invariants_, [&](const Invariant& invariant) {
        return !invariant.decided && invariant.bad_since && (stopped || invariant.kind == Kind::Eventually);
    });
}

void Invariants::look_at(Invariant& invariant) {
    if (invariant.decided) {
        return;
    }
    bool good = true;
    executor_.world.guarded(actor_.name, [&] { good = invariant.condition() != (invariant.kind == Kind::NeverFor); });
    if (invariant.bad_since && executor_.now() - *invariant.bad_since > invariant.limit) {
        fail(invariant);  // whatever it is now, it was bad until now
    } else if (good) {
        invariant.bad_since.reset();
        invariant.decided = invariant.kind == Kind::Eventually;
    } else if (invariant.kind == Kind::Always) {
        fail(invariant);
    } else if (!invariant.bad_since) {
        invariant.bad_since = executor_.now();
        set_timer(invariant);
    }
}

// Makes a step just after the limit, so that the failure is reported then and not at whatever happens next. One timer
// serves however often the condition flickers.
void Invariants::set_timer(Invariant& invariant) {
    const Instant due = invariant.bad_since.value_or(Instant::max()) + invariant.limit + Duration{1};
    if (due != Instant::max() && !invariant.decided && !std::exchange(invariant.timer_set, true)) {
        executor_.world.at(actor_, due, [this, &invariant] {
            look_at(invariant);
            invariant.timer_set = false;
            set_timer(invariant);
        });
    }
}

void Invariants::fail(Invariant& invariant) {
    invariant.decided = true;
    std::string what = "is false";
    if (invariant.kind != Kind::Always) {
        what = (invariant.kind == Kind::NeverFor ? "was true for longer than " : "did not come true within ") +
               to_string(invariant.limit);
    }
    executor_.verdicts.fail({.time = executor_.now()}, Verdict::PropertyFailed, invariant.name,
                            "\"" + invariant.name + "\" " + what);
}

}  // namespace sluice::detail
