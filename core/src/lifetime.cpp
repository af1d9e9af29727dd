// Booting, stopping and losing power (contract D4, R2 and V7).
#include <string>

#include "executor.hpp"
#include "journal/log.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t smallest_stack = std::size_t{16} * 1024;

std::unexpected<BootError> refuse_boot(std::string message) { return std::unexpected(BootError{std::move(message)}); }

}  // namespace

Kernel::Kernel(Executor& executor) : executor_(executor) {}

Kernel::~Kernel() {
    gate->close();
    trim_stacks(jobs_);
}

Result<void, BootError> Kernel::declare_lanes() {
    std::size_t count = 0;
    for (const LaneDeclaration& catalog : recipe_.catalogs) {
        count += catalog.shapes.size();
    }
    lanes_ = std::make_unique_for_overwrite<LaneState[]>(count);  // NOLINT(modernize-avoid-c-arrays)
    lane_count_ = 0;
    for (const LaneDeclaration& catalog : recipe_.catalogs) {
        for (const LaneShape& shape : catalog.shapes) {
            if (shape.name.text().empty()) {
                return refuse_boot("lane " + std::to_string(&shape - catalog.shapes.data() + 1) +
                                   " in the catalog of " + std::string{catalog.name} +
                                   " has an empty name (\"\"): give it one");
            }
            for (const LaneState& earlier : lanes()) {
                if (earlier.shape.name == shape.name) {
                    return refuse_boot("the lane name '" + std::string{shape.name.text()} +
                                       "' is a duplicate: names must differ across all declared catalogs");
                }
            }
            LaneState& lane = lanes_[lane_count_++];
            lane.shape = shape;
            lane.shape.width = shape.bounded ? saturating_sum(shape.width, extra_lane_width) : 0;
        }
    }
    return {};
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
    SLUICE_TRY(declare_lanes());
    resources_ = recipe_.make_resources();

    read_clock();
    for (std::uint32_t index = 0; index < lane_count_; ++index) {
        const LaneShape& shape = lanes_[index].shape;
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
        parts_.clear();
        close_journal();
    };
    try {
        for (const Installer& install : recipe_.installers) {
            if (auto installed = install(*this, resources_.get()); !installed) {
                roll_back();
                return installed;
            }
        }
        if (auto opened = journal ? journal->open() : Result<void, BootError>{}; !opened) {
            roll_back();
            return opened;
        }
    } catch (...) {
        roll_back();
        throw;
    }
    state_ = State::Running;
    emit({.value = gate->boot.load(std::memory_order_relaxed), .kind = EventKind::Booted});
    try {
        if (journal) {
            journal->recover();
        }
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
    const Instant now = read_clock();
    if (std::exchange(state_, State::Stopping) == State::Running) {
        emit({.kind = EventKind::Stopping});
    } else if (now + grace >= grace_end_ && grace > Duration{}) {
        return;
    }
    grace_end_ = now + grace;
    disarm(grace_timer_);
    if (grace > Duration{}) {
        grace_timer_.kind = StepKind::World;
        grace_timer_.key = Name{"the grace of a stop"}.hash();
        grace_timer_.fire = [](WorldTimer& /*timer*/) noexcept { active_->begin_stop(); };
        arm(grace_timer_, grace_end_);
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
        cancel_children(errands_, MarkCause::Halt);
        stop_next();
    }
}

// Cleanups call residents, so those go last, one at a time.
void Kernel::stop_next() {
    if (state_ == State::Down || !detached_.children.empty()) {
        return;
    }
    if (residents_.children.empty()) {
        if (state_ == State::Stopping && errands_.children.empty()) {
            for (auto& action : std::exchange(at_stop_, {})) {
                action();
            }
        }
        drained_ = errands_.children.empty();
    } else if (JobRecord& last = residents_.children.back();
               state_ == State::Stopping && (last.stage == Stage::Started || !last.type->must_start)) {
        cancel(last, MarkCause::Stop);
    }
}

void Kernel::close_journal() {
    if (journal) {
        std::exchange(journal, nullptr)->close();
    }
}

void Kernel::go_down() {
    disarm(grace_timer_);
    if (journal && state_ == State::Stopping) {
        journal->commits.check_at_stop();
    }
    at_stop_.clear();
    resources_.reset();
    while (!parts_.empty()) {
        parts_.pop_back();
    }
    close_journal();
    emit({.kind = EventKind::Stopped});
    state_ = State::Down;
    drained_ = false;
    gate->boot.store(gate->boot.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

}  // namespace sluice::detail
