// The application that the journal's tests share.
#pragma once

#include <map>
#include <string>

#include <sluice/compaction.hpp>
#include <sluice/journal.hpp>

#include "support/jobs.hpp"

namespace sluice::testing::lab {

struct Settings {
    std::map<int, int> speeds;
    int total = 0;

    friend bool operator==(const Settings&, const Settings&) = default;
};

struct Lab {
    struct Resources {};
    using State = Settings;
};

struct Remark {
    std::string text;
};

struct Add {
    int amount;

    void apply(Settings& settings) const { settings.total += amount; }
};

struct SetSpeed {
    int axis;
    int speed;

    void apply(Settings& settings) const {
        settings.speeds[axis] = speed;
        std::erase_if(settings.speeds, [](const auto& entry) { return entry.second == 0; });
    }
    [[nodiscard]] SetSpeed inverse(const Settings& before) const {
        return {.axis = axis, .speed = before.speeds.contains(axis) ? before.speeds.at(axis) : 0};
    }
};

struct Move {
    static constexpr bool is_command = true;

    int to;
};

struct Moved {
    using outcome_of = Move;
};

inline JournalDeclaration lab_journal() { return journal<Lab, Remark, Add, SetSpeed, Move, Moved>(); }

inline Builder<Lab> lab_with(JournalDeclaration declaration = lab_journal()) {
    return Builder<Lab>{}.declare(lanes<Lanes>()).declare(std::move(declaration));
}

inline Builder<Lab> lab_in(Storage& storage) { return lab_with(lab_journal().stored_in(storage)); }

// A job that commits one entry.
template <class T>
auto commits(const T& entry) {
    return task([entry](Scope& scope) { return scope.journal<Lab>().commit(entry); });
}

// Runs `body(journal)` in a job, and then flushes.
inline Result<void> in_job(RuntimeBase& runtime, const std::function<void(const Journal<Lab>&)>& body) {
    return runtime.settle(runtime.submit(task([&](Scope& scope) {
        body(scope.journal<Lab>());
        return scope.journal<Lab>().flush();
    })));
}

}  // namespace sluice::testing::lab
