#include "world.hpp"

#include <memory>

#include "kernel/executor.hpp"

namespace sluice::detail {

World::~World() {
    clear();
    while (!spare_.empty()) {
        delete &spare_.pop_front();
    }
}

[[gnu::flatten]] World::Pending& World::add(Actor& actor, Instant due) {
    if (spare_.empty()) [[unlikely]] {
        Pending& made = *new Pending;
        made.kind = StepKind::World;
        made.fire = fire;
        made.world = this;
        spare_.push_back(made);
    }
    Pending& timer = spare_.pop_front();
    timer.key = combine(actor.name.hash(), ++actor.timers);
    timer.line = static_cast<std::uint32_t>(actor.timers);
    timer.object = actor.name.hash();
    timer.actor = &actor;
    pending_.push_back(timer);
    kernel_.clock.arm(timer, due);
    return timer;
}

void World::remove(Pending& timer) {
    detach(timer);
    kernel_.clock.disarm(timer);
    keep_spare(timer);
}

void World::detach(Pending& timer) {
    List<Pending, World>::remove(timer);
    if (timer.alarm != nullptr) {
        std::exchange(timer.alarm, nullptr)->pending_ = nullptr;
    }
}

// Destroying an action may set or cancel other timers.
void World::keep_spare(Pending& timer) {
    timer.action = nullptr;
    spare_.push_back(timer);
}

[[gnu::flatten]] void World::fire(WorldTimer& timer) noexcept {
    auto& pending = static_cast<Pending&>(timer);
    detach(pending);
    pending.world->guarded(pending.actor->name, pending.action);
    pending.world->keep_spare(pending);
}

void World::clear() {
    while (!pending_.empty()) {
        remove(pending_.front());
    }
}

void World::report_exception(const Name& who) {
    const std::string text = current_exception_text();
    verdicts_.fail_for_exception({.time = kernel_.clock.time()}, who.text(), text,
                                 std::string{who.text()} + " threw: " + text);
}

}  // namespace sluice::detail
