// `reorder-100` with something else before the race, as real jobs have, and a lock-free stack whose bug is far deeper.
#pragma once

#include <array>

#include "shapes.hpp"

namespace sluice::shapes {

struct Names {
    Name a = "a";
    Name b = "b";
};

struct Setter : races::Racer {
    Shared* shared;
    Body prelude;
    Names names;

    Result<void> attempt(Scope& scope) const {
        SLUICE_TRY(prelude(scope));
        SLUICE_TRY(scope.yield(names.a));
        shared->a = 1;
        SLUICE_TRY(scope.yield(names.b));
        shared->b = -1;
        return {};
    }
};

struct Checker : races::Racer {
    Shared* shared;
    Body prelude;
    Names names;

    Result<void> attempt(Scope& scope) const {
        SLUICE_TRY(prelude(scope));
        SLUICE_TRY(scope.yield(names.a));
        if (shared->a == 0) {
            SLUICE_TRY(scope.yield(names.b));
            if (shared->b == 0) {
                return {};
            }
        }
        SLUICE_TRY(scope.yield(names.a));
        const int a = shared->a;
        SLUICE_TRY(scope.yield(names.b));
        always(scope, a == 1 && shared->b == -1, "the pair is wholly old or wholly new");
        return {};
    }
};

inline Scenario reordering(std::string name, const Body& of_setters, const Body& of_checker, int setters_before = 99,
                           Names names = {}) {
    const auto scenario = [=](Simulation& sim) {
        Shared& shared = sim.make<Shared>();
        races::Parent parent;
        parent.add(Setter{{}, &shared, of_setters, names}, setters_before);
        parent.add(Checker{{}, &shared, of_checker, names});
        parent.add(Setter{{}, &shared, of_setters, names}, 99 - setters_before);
        races::run(sim, std::move(parent));
    };
    return {"reorder-100, " + std::move(name), scenario};
}

inline Result<void> nothing(Scope& /*scope*/) { return {}; }

inline Result<void> awaits_a_child(Scope& scope) { return scope.submit(Task{nothing}).await(); }

enum class Lines : std::uint8_t { One, Each };
enum class Objects : std::uint8_t { None, One, Each };

inline Body waits(std::uint32_t count, Lines lines, Objects objects) {
    return [=](Scope& scope) -> Result<void> {
        for (std::uint32_t nth = 0; nth < count; ++nth) {
            const std::string object = objects == Objects::None  ? ""
                                       : objects == Objects::One ? "log"
                                                                 : "step " + std::to_string(nth);
            Site site = Site::here();
            site.line += lines == Lines::Each ? 1000 + nth : 0;
            SLUICE_TRY(scope.yield(object, site));
        }
        return {};
    };
}

inline std::vector<Scenario> reorderings() {
    const auto both = [](std::string name, const Body& prelude) {
        return reordering(std::move(name), prelude, prelude);
    };
    const Body ten = waits(10, Lines::Each, Objects::None);
    const Body sleeps = [](Scope& scope) -> Result<void> {
        for (int nth = 0; nth < 10; ++nth) {
            SLUICE_TRY(scope.sleep(1ms));
        }
        return {};
    };
    return {both("first awaiting a child", awaits_a_child),
            both("ten earlier waits", ten),
            both("ten in a loop", waits(10, Lines::One, Objects::None)),
            both("ten sleeps", sleeps),
            both("ten on one object", waits(10, Lines::Each, Objects::One)),
            both("ten objects in a loop", waits(10, Lines::One, Objects::Each)),
            both("ten lines and objects", waits(10, Lines::Each, Objects::Each)),
            both("thirty earlier waits", waits(30, Lines::Each, Objects::None)),
            reordering("ten in the setters alone", ten, nothing),
            reordering("ten in the checker alone", nothing, ten),
            reordering("ten, and the checker first", ten, ten, 0),
            reordering("ten, and no names at all", ten, ten, 99, {"", ""})};
}

// A stack of free slots, linked by index, that two atomic words guard. Three jobs each take a slot and give it back
// twice, and after five well-placed switches two of them have the same one. It has the shape of SCTBench's SafeStack.
class FreeSlots {
public:
    static constexpr int size = 3;

    Result<int> take(Scope& scope) {
        for (;;) {
            SLUICE_TRY(scope.yield("count"));
            if (count_ <= 1) {
                return -1;
            }
            SLUICE_TRY(scope.yield("head"));
            const int first = head_;
            SLUICE_TRY(scope.yield(link_names[first]));
            const int second = std::exchange(links_[first], -1);
            if (second < 0) {
                continue;
            }
            SLUICE_TRY(scope.yield("head"));
            if (head_ == first) {
                head_ = second;
                SLUICE_TRY(scope.yield("count"));
                --count_;
                return first;
            }
            SLUICE_TRY(scope.yield(link_names[first]));
            links_[first] = second;
        }
    }

    Result<void> give_back(Scope& scope, int slot) {
        SLUICE_TRY(scope.yield("head"));
        for (int first = head_;; first = head_) {
            SLUICE_TRY(scope.yield(link_names[slot]));
            links_[slot] = first;
            SLUICE_TRY(scope.yield("head"));
            if (head_ == first) {
                break;
            }
        }
        head_ = slot;
        SLUICE_TRY(scope.yield("count"));
        ++count_;
        return {};
    }

    std::array<int, size> users{};

private:
    static constexpr std::array<Name, size> link_names{"link 0", "link 1", "link 2"};

    int head_ = 0;
    int count_ = size;
    std::array<int, size> links_{1, 2, -1};
};

inline Scenario safe_stack() {
    return family("safe stack", [](Shared& /*shared*/) {
        return std::vector<Body>(3, [slots = std::make_shared<FreeSlots>()](Scope& scope) -> Result<void> {
            for (int round = 0; round < 2; ++round) {
                int slot = -1;
                while (slot < 0) {
                    slot = SLUICE_TRY(slots->take(scope));
                }
                ++slots->users[slot];
                SLUICE_TRY(scope.yield("value"));
                always(scope, slots->users[slot]-- == 1, "a slot has one user");
                SLUICE_TRY(slots->give_back(scope, slot));
            }
            return {};
        });
    });
}

}  // namespace sluice::shapes
