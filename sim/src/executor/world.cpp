#include "world.hpp"

#include <memory>

#include "kernel/executor.hpp"

namespace sluice::detail {

void World::at(Actor& actor, Instant due, std::move_only_function<void()> action) {
    add(actor, due, std::move(action));
}

World::Pending& World::add(Actor& actor, Instant due, std::move_only_function<void()> action) {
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
    return timer;
}

void World::remove(Pending& timer) {
    const std::unique_ptr<Pending> pending{&timer};
    List<Pending, World>::remove(timer);
    kernel_.clock.disarm(timer);
    if (timer.alarm != nullptr) {
        timer.alarm->pending_ = nullptr;
    }
}

void World::Alarm::set(Instant due, std::move_only_function<void()> action) {
    if (pending_ != nullptr && pending_->due == due) {
        pending_->action = std::move(action);
        return;
    }
    cancel();
    if (due != Instant::max()) {
        pending_ = &world_.add(actor_, due, std::move(action));
        pending_->alarm = this;
    }
}

void World::Alarm::cancel() {
    if (pending_ != nullptr) {
        world_.remove(*pending_);
    }
}

void World::fire(WorldTimer& timer) noexcept {
    const std::unique_ptr<Pending> pending{static_cast<Pending*>(&timer)};
    List<Pending, World>::remove(*pending);
    if (pending->alarm != nullptr) {
        pending->alarm->pending_ = nullptr;
    }
    pending->world->guarded(pending->actor->name, pending->action);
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
