// Properties of the world's true state, looked at between every two steps, or after those of one device.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

class Invariants final : public Extension {
    struct Invariant;
    struct AmongUndecided;
    struct AmongBad;

public:
    enum class Kind : std::uint8_t { Always, NeverFor, Eventually };

    // The invariants that watch one device.
    class Watch : public ListNode<Watch> {
    public:
        Watch(Invariants& owner, std::string_view device) : owner_(owner), device_(device) {}

        // The model's code has run.
        void touch() {
            if (!linked()) {
                owner_.touched_.push_back(*this);
            }
        }

    private:
        friend class Invariants;

        Invariants& owner_;
        std::string device_;
        List<Invariant, AmongUndecided> invariants_;
    };

    explicit Invariants(SimExecutor& executor) : executor_(executor) {}

    Watch& add_watch(std::string_view device) { return watches_.emplace_back(*this, device); }
    // `condition` is what must hold, or for NeverFor what must not.
    void add(Kind kind, Duration limit, Name name, std::move_only_function<bool()> condition, Watch* watch = nullptr);

    void between_steps() override;
    [[nodiscard]] bool undecided(bool stopped) const override;

private:
    struct Invariant : ListNode<AmongUndecided>, ListNode<AmongBad> {
        Kind kind = Kind::Always;
        Duration limit;
        std::string name;
        const Watch* watch = nullptr;
        std::move_only_function<bool()> condition;
        std::optional<Instant> bad_since;
        bool timer_set = false;

        [[nodiscard]] bool is_decided() const { return !ListNode<AmongUndecided>::linked(); }
    };

    void look_at_each(const List<Invariant, AmongUndecided>& invariants);
    void patrol();
    void look_at(Invariant& invariant);
    void judge(Invariant& invariant, bool good);
    static void end_bad_stretch(Invariant& invariant);
    void set_timer(Invariant& invariant);
    void fail(Invariant& invariant);

    SimExecutor& executor_;
    Actor actor_{"an invariant"};
    std::list<Invariant> all_;
    std::list<Watch> watches_;
    List<Invariant, AmongUndecided> at_each_step_;
    List<Invariant, AmongBad> bad_;
    List<Watch> touched_;
    std::uint64_t scenario_turns_ = 0;   // when it last looked
    std::vector<Invariant*> patrolled_;  // those that watch a device
    std::size_t next_patrolled_ = 0;
    Instant last_patrol_;
};

}  // namespace sluice::detail
