// Decides when each armed fault strikes and when it ends. What it then does is its target's business.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "seen_names.hpp"
#include "target.hpp"

namespace sluice::detail {

class Injector final : public Part {
public:
    explicit Injector(SimExecutor& executor) : executor_(executor) {}

    // The target must last as long as the executor's parts.
    void add(Target& target) { targets_.push_back(&target); }
    // A fault whose chance is 0 is only offered to searches.
    void arm(const Fault& fault, const ScriptLines& lines = {});
    void heal();

    // Ask just before the operation takes effect, and only where the fault would change something.
    std::optional<Strike> strike(FaultKind kind, const Operation& operation) {
        return by_kind_[std::to_underlying(kind)].empty() ? std::nullopt : consult(kind, operation);
    }

    // A device has a request. Gives the number that the operations which come of it carry.
    std::uint64_t command(Target& device, std::string_view request);
    // The host is making a new connection.
    void reconnecting(const Target& link);
    void power_cycled(const Target& device);

    void record(const Event& event, const Caption& caption) override;
    void between_steps() override;
    void disturb(const Name& point, std::string_view detail, Disturbance& so_far) override;
    void power_lost() override;
    void finish() override;

    // Set by the host's target, for a name that stands for an operator's action and not for a job.
    std::vector<std::string> buttons;

private:
    struct Armed {
        Fault fault;
        const KindInfo& info;
        ScriptLines lines;
        std::uint64_t key;
        bool open = false;  // its time and its event have come
        bool healed = false;
        std::uint64_t occasions = 0;
        std::uint64_t started = 0;
        std::uint64_t fired = 0;
        std::uint64_t draws = 0;
        std::map<std::uint64_t, std::uint64_t> offers{};  // how many so far, by where
    };

    // One fault in force.
    struct Spell {
        Armed& armed;
        Target* target;         // null for wherever it is aimed
        std::uint64_t where;    // the hash of the one name that it is confined to, or 0
        std::uint64_t command;  // the one command that it is for, or 0
        Strike strike;
        Lasting::Until until = Lasting::Until::Once;
        std::uint64_t number = 0;
        bool announced = false;

        // At it, at its link, or at a device on it.
        [[nodiscard]] bool aims_at(const Target& candidate) const;
    };

    std::optional<Strike> consult(FaultKind kind, const Operation& operation);
    static bool concerns(const Armed& armed, const Operation& operation);
    void await_event(Armed& armed);
    void open(Armed& armed);
    std::optional<Strike> occasion(Armed& armed, const Operation& operation);
    Strike scripted_strike(Armed& armed);
    Duration draw(Armed& armed, Span span);
    void count_wait(const Name& job);
    void happen(const Spell& spell);
    Spell& put_in_force(Spell spell);
    void announce(Armed& armed, const Name& where, const Spell& spell);
    void end_spells(const std::function<bool(const Spell&)>& over);
    void check_names(const Armed& armed, const ScriptedStep& step);

    SimExecutor& executor_;
    Actor actor_{"a fault"};
    std::list<Armed> armed_;
    std::map<std::uint64_t, std::uint64_t> alike_;  // how many were armed with each kind, place and match
    std::array<std::vector<Armed*>, fault_kind_count> by_kind_;
    std::vector<Armed*> by_command_;
    std::vector<Armed*> by_wait_;
    std::vector<Armed*> by_event_;
    std::list<Spell> to_happen_;
    std::list<Spell> spells_;
    std::vector<Target*> targets_;
    std::uint64_t commands_ = 0;
    std::uint64_t spell_numbers_ = 0;
};

}  // namespace sluice::detail
