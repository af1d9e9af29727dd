#include "world.hpp"

#include <memory>

#include "kernel/executor.hpp"

namespace sluice::detail {

void World::at(Actor& actor, Instant due, std::move_only_function<void()> action) {
    Pending& timer = *new Pending;
    timer.kind = StepKind::World;
    timer.key = combine(actor.name.hash(), ++actor.timers);
    timer.object = actor.name.hash();
    timer.fire = fire;
    timer.world = this;
    timer.actor = &actor;
    timer.action = std::move(action);
    pending_.push_back(timer);
    kernel_.clock.arm(timer, due);
}

void World::fire(WorldTimer& timer) noexcept {
    const std::unique_ptr<Pending> pending{static_cast<Pending*>(&timer)};
    List<Pending, World>::remove(*pending);
    pending->world->guarded(pending->actor->name, pending->action);
}

void World::clear() {
    while (!pending_.empty()) {
        const std::unique_ptr<Pending> pending{&pending_.pop_front()};
        kernel_.clock.disarm(*pending);
    }
}

void World::report_exception(const Name& who) {
    const std::string text = current_exception_text();
    verdicts_.fail_for_exception({.time = kernel_.clock.time()}, who.text(), text,
                                 std::string{who.text()} + " threw: " + text);
}

}  // namespace sluice::detail
