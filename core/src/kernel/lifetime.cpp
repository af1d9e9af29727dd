// Booting, stopping and losing power (contract D4, R2 and V7).
#include <string>

#include "executor.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t smallest_stack = std::size_t{16} * 1024;

}  // namespace

Kernel::Kernel(Executor& executor, TimeKind time) : clock(executor, time), executor_(executor) {}

Kernel::~Kernel() {
    gate->close();
    trim_stacks(jobs_);
}

Result<void, BootError> Kernel::boot(Recipe recipe) {
    if (state_ != State::Down) {
        return refuse_boot("this runtime is booted already: stop it before it boots again");
    }
    if (recipe.stack_size < smallest_stack) {
        return refuse_boot("a stack_size of " + std::to_string(recipe.stack_size) +
                           " bytes is too small: give at least " + std::to_string(smallest_stack));
    }
    const std::unique_ptr<Kernel, void (*)(Kernel*)> announced{booting_ = this, [](Kernel*) { booting_ = nullptr; }};
    recipe_ = std::move(recipe);
    SLUICE_TRY(lanes.declare(recipe_.catalogs));
    resources_ = recipe_.make_resources();

    clock.read();
    for (std::uint32_t index = 0; index < lanes.all().size(); ++index) {
        const LaneShape& shape = lanes[index].shape;
        emit({.value = static_cast<std::uint64_t>(shape.width),
              .lane = index,
              .kind = EventKind::LaneDeclared,
              .code = static_cast<std::uint8_t>(shape.aging)},
             {.name = shape.name});
    }
    // No resident has run yet, so a refused boot has nothing to wait for.
    const auto roll_back = [this] {
        cancel_children(residents_, MarkCause::Stop);
        resources_.reset();
        services.boot_objects.clear();
    };
    try {
        for (const Installer& install : recipe_.installers) {
            if (auto installed = install(services, resources_.get()); !installed) {
                roll_back();
                return installed;
            }
        }
        for (auto& action : std::exchange(services.boot_objects.before_start, {})) {
            if (auto done = action(); !done) {
                roll_back();
                return done;
            }
        }
    } catch (...) {
        roll_back();
        throw;
    }
    state_ = State::Running;
    emit({.value = gate->boot.load(std::memory_order_relaxed), .kind = EventKind::Booted});
    try {
        BootObjects::run_once(services.boot_objects.after_start);
    } catch (...) {
        // No job has started, so the stop has nothing to wait for.
        begin_stop();
        cancel_children(residents_, MarkCause::Stop);
        go_down();
        throw;
    }
    return {};
}

void Kernel::begin_stop(Duration grace) {
    if (state_ != State::Running && state_ != State::Stopping) {
        return;
    }
    const Instant now = clock.read();
    if (std::exchange(state_, State::Stopping) == State::Running) {
        emit({.kind = EventKind::Stopping});
    } else if (now + grace >= grace_end_ && grace > Duration{}) {
        return;
    }
    grace_end_ = now + grace;
    clock.disarm(grace_timer_);
    if (grace > Duration{}) {
        grace_timer_.kind = StepKind::World;
        grace_timer_.key = Name{"the grace of a stop"}.hash();
        grace_timer_.fire = [](WorldTimer& /*timer*/) noexcept { active_->begin_stop(); };
        clock.arm(grace_timer_, grace_end_);
    } else {
        cancel_children(detached_, MarkCause::Stop);
    }
    stop_next();
}

void Kernel::begin_shutdown() {
    shutting_down_ = true;
    begin_stop();
}

void Kernel::begin_halt() {
    if (state_ == State::Running || state_ == State::Stopping) {
        state_ = State::Halting;
        emit({.kind = EventKind::Halted});
        cancel_children(detached_, MarkCause::Halt);
        cancel_children(residents_, MarkCause::Halt);
        cancel_children(background_, MarkCause::Halt);
        stop_next();
    }
}

// Cleanups call residents, so those go last, one at a time.
void Kernel::stop_next() {
    if (state_ == State::Down || !detached_.children.empty()) {
        return;
    }
    if (residents_.children.empty()) {
        if (state_ == State::Stopping && background_.children.empty()) {
            BootObjects::run_once(services.boot_objects.after_last_job);
        }
        drained_ = background_.children.empty();
    } else if (JobRecord& last = residents_.children.back();
               state_ == State::Stopping && (last.stage == Stage::Started || !last.type->must_start)) {
        cancel(last, MarkCause::Stop);
    }
}

void Kernel::go_down() {
    clock.disarm(grace_timer_);
    if (state_ == State::Stopping) {
        BootObjects::run_once(services.boot_objects.before_end);
    }
    resources_.reset();
    services.boot_objects.clear();
    emit({.kind = EventKind::Stopped});
    state_ = State::Down;
    drained_ = false;
    gate->boot.store(gate->boot.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace sluice::detail
