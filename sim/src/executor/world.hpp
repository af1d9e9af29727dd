// Timers for what happens outside the application: devices, operators, faults. They go on through a crash.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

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
    ~World();

    // Timers that are due at one instant run in any order. The actor must outlive its timers.
    template <class Action>
    void at(Actor& actor, Instant due, Action&& action) {
        add(actor, due).give(std::forward<Action>(action));
    }

    // Which of its actor's timers this is, from 1. The kernel's own have 0.
    static std::uint32_t number_of(const Step& timer) { return timer.line; }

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
        // It has none yet. An assignment would go through a temporary and a swap.
        template <class Action>
        void give(Action&& its_action) {
            std::construct_at(&action, std::forward<Action>(its_action));
        }

        World* world = nullptr;
        const Actor* actor = nullptr;
        std::move_only_function<void()> action;
        Alarm* alarm = nullptr;
    };

    [[gnu::noinline]] Pending& add(Actor& actor, Instant due);
    [[gnu::noinline]] void remove(Pending& timer);
    static void detach(Pending& timer);
    void keep_spare(Pending& timer);

    static void fire(WorldTimer& timer) noexcept;
    [[gnu::cold, gnu::noinline]] void report_exception(const Name& who);

    Kernel& kernel_;
    Verdicts& verdicts_;
    List<Pending, World> pending_;
    List<Pending, World> spare_;  // setting one of these again is cheaper than making one
};

class World::Alarm {
public:
    Alarm(World& world, Actor& actor) : world_(world), actor_(actor) {}
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm() { cancel(); }

    // In place of what was set before. `Instant::max()` cancels it.
    template <class Action>
    void set(Instant due, Action&& action) {
        if (pending_ != nullptr && pending_->due == due) {
            pending_->action = std::forward<Action>(action);
            return;
        }
        cancel();
        if (due != Instant::max()) {
            pending_ = &world_.add(actor_, due);
            pending_->alarm = this;
            pending_->give(std::forward<Action>(action));
        }
    }

    void cancel() {
        if (pending_ != nullptr) {
            world_.remove(*pending_);
        }
    }

    [[nodiscard]] Instant due() const { return pending_ != nullptr ? pending_->due : Instant::max(); }

private:
    friend class World;

    World& world_;
    Actor& actor_;
    Pending* pending_ = nullptr;
};

}  // namespace sluice::detail
