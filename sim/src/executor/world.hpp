// Timers for what happens outside the application: devices, operators, faults. They go on through a crash.
#pragma once

#include <cstdint>
#include <functional>

#include <sluice/name.hpp>

#include "base/block_pool.hpp"
#include "base/step.hpp"
#include "checkers/verdicts.hpp"

namespace sluice::detail {

class Kernel;

// Someone who sets timers. Its timers are numbered apart from everyone else's, so that choices about them keep their
// keys.
struct Actor {
    Name name;
    std::uint64_t timers = 0;
};

class World {
public:
    World(Kernel& kernel, Verdicts& verdicts) : kernel_(kernel), verdicts_(verdicts) {}
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World() { clear(); }

    // Timers that are due at one instant run in any order. The actor must outlive its timers.
    void at(Actor& actor, Instant due, std::move_only_function<void()> action);

    // A timer that can be moved or cancelled. It is cancelled when it is destroyed.
    class Alarm;

    [[nodiscard]] bool quiet() const { return pending_.empty(); }
    void clear();

    // Calls users' code, and turns an exception out of it into the verdict.
    void guarded(const Name& who, auto&& call) noexcept {
        try {
            call();
        } catch (...) {
            report_exception(who);
        }
    }

private:
    struct Pending : WorldTimer, ListNode<World>, Pooled {
        World* world = nullptr;
        const Actor* actor = nullptr;
        std::move_only_function<void()> action;
        Alarm* alarm = nullptr;
    };

    Pending& add(Actor& actor, Instant due, std::move_only_function<void()> action);
    void remove(Pending& timer);

    static void fire(WorldTimer& timer) noexcept;
    void report_exception(const Name& who);

    Kernel& kernel_;
    Verdicts& verdicts_;
    List<Pending, World> pending_;
};

class World::Alarm {
public:
    Alarm(World& world, Actor& actor) : world_(world), actor_(actor) {}
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm() { cancel(); }

    // In place of what was set before. `Instant::max()` cancels it.
    void set(Instant due, std::move_only_function<void()> action);
    void cancel();

    [[nodiscard]] Instant due() const { return pending_ != nullptr ? pending_->due : Instant::max(); }

private:
    friend class World;

    World& world_;
    Actor& actor_;
    Pending* pending_ = nullptr;
};

}  // namespace sluice::detail
