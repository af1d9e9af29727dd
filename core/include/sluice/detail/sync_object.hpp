// What mutexes, flags, watches, channels and their like have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/scope.hpp>
#include <sluice/wait.hpp>

namespace sluice::detail {

class Gate;
class Services;

// The state behind one such object. Waits share ownership of it, so a job that wakes after the object was destroyed can
// still see that it is `gone`.
class SyncObject {
public:
    // An empty name throws Misuse. `kind` is for that message.
    SyncObject(std::string_view kind, std::string_view name);
    SyncObject(const SyncObject&) = delete;
    SyncObject& operator=(const SyncObject&) = delete;

    [[nodiscard]] const Name& name() const { return name_; }
    [[nodiscard]] bool gone() const { return gone_; }

    // The schedule point before a job touches the object. It is refused if a mark arrives before the job goes on.
    [[nodiscard]] Result<void> approach(Scope& scope, Site site);
    // Parks until woken. Once the object is gone it gives `Unavailable`, unless the wake came first.
    [[nodiscard]] Result<WaitEnd> park(Scope& scope, WaitList& list, Wait wait);
    // Call it after a wake that handed nothing over. It refuses if there has been a power loss since the wake.
    [[nodiscard]] static Result<void> require_power(Scope& scope);

    // Attaches a declared object to its runtime before any job uses it.
    void bind(const Services& services);
    // The runtime that this thread is inside, else the last one that used the object, else null.
    Services* services();
    // Emits an event, or does nothing if there is no runtime.
    void announce(EventKind kind, JobNumber job, std::uint64_t value, std::string_view text = {});

    void lose(std::uint64_t count);
    [[nodiscard]] std::uint64_t lost() const { return lost_; }

protected:
    ~SyncObject() = default;

    void retire(std::same_as<WaitList> auto&... lists) {
        gone_ = true;
        (lists.refuse_all(), ...);
    }

private:
    void report_losses();

    std::string text_;
    Name name_;
    std::shared_ptr<Gate> gate_;
    std::uint64_t lost_ = 0;
    std::uint64_t lost_and_reported_ = 0;
    bool gone_ = false;
};

[[noreturn]] void throw_moved_from();

// Owns a state, and calls its `orphan()` on destruction. The state never moves, so its owner can be a member of a job.
template <class State>
class Owned {
public:
    explicit Owned(std::shared_ptr<State> state) : state_(std::move(state)) {}
    Owned(Owned&&) noexcept = default;
    Owned& operator=(Owned&& other) noexcept {
        const Owned old{std::exchange(state_, std::move(other.state_))};
        return *this;
    }
    ~Owned() {
        if (state_) {
            state_->orphan();
        }
    }

    State* operator->() const { return checked().get(); }
    // Gives a reference that keeps the state alive during a wait.
    [[nodiscard]] std::shared_ptr<State> share() const { return checked(); }

private:
    [[nodiscard]] const std::shared_ptr<State>& checked() const {
        if (!state_) [[unlikely]] {
            throw_moved_from();
        }
        return state_;
    }

    std::shared_ptr<State> state_;
};

}  // namespace sluice::detail
