// Decides when each armed fault fires and when it ends. The fault's target carries out the effect.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "active_faults.hpp"

namespace sluice::detail {

class Injector final : public Extension {
public:
    explicit Injector(SimExecutor& executor) : executor_(executor) {}

    // The target must last as long as the executor's extensions, and its `link` must be set.
    void add(Target& target);
    // A fault whose chance is 0 is only offered to searches.
    void arm(const Fault& given, const ScriptLines& lines = {}, ChaosPart chaos = {});
    // The tally for the faults of one more chaos.
    Tally& add_chaos(const std::string& at);
    void heal();

    // Ask just before the operation takes effect, and only where the fault would change something.
    std::optional<Strike> strike(FaultKind kind, const Operation& operation) {
        return may_strike(kind) ? consult(kind, operation) : std::nullopt;
    }
    [[nodiscard]] bool may_strike() const { return !unhealed_.empty(); }
    [[nodiscard]] bool may_strike(FaultKind kind) const { return !by_kind_[std::to_underlying(kind)].empty(); }

    // Chooses a detail of a strike, below `bound`, and records it. `seeded` is its value by the strike's bits: traces
    // of the first release hold no details, so keep each formula as it is. A strike has two details at the most.
    [[gnu::noinline]] std::uint64_t detail(Strike& strike, std::uint64_t bound, std::uint64_t seeded,
                                           std::string_view what) {
        return executor_.chooser.fault_detail(detail_key(strike.key, strike.details++), bound, seeded, what);
    }

    // A device has a request. Gives it the number that the operations which come of it carry.
    void number(Operation& operation) {
        operation.command = ++commands_;
        if (!by_command_.empty()) {
            count_command(operation);
        }
    }

    // A device or a client sends a message. One that it `pushed` without being asked is an occasion, as a command is.
    void message(const Operation& operation, bool pushed) {
        if (!by_message_.empty()) {
            count_message(operation, pushed);
        }
    }

    // Whether a fault would strike a reply to one of these requests, and not a reply to the other.
    [[nodiscard]] bool tells_apart(const Operation& one, const Operation& other);

    // Faults at either name apply to the device and to this further link of its.
    void join(Target& device, Target& link);

    // The target has a fault that is not among the default kinds. Each chaos that is in force takes it on.
    struct Declared {
        FaultKind kind;
        std::string name;
        const Target* target;
        friend bool operator==(const Declared&, const Declared&) = default;
    };
    void declare(const Declared& declared);

    // Calls this for all that has been declared, and for all that will be until `heal`.
    void follow_declarations(std::function<void(const Declared&)> take_on);

    // Whether a fault of that kind could still fire.
    [[nodiscard]] bool is_armed(FaultKind kind) const;

    // With a `name`, only a model's faults of that name count.
    [[nodiscard]] std::uint64_t times_fired(FaultKind kind, std::string_view name, std::string_view at) const;
    [[nodiscard]] SeenNames::Names model_fault_names(std::string_view at) const;
    // The host is making a new connection.
    void reconnecting(const Target& link);
    void power_cycled(const Target& device);

    [[nodiscard]] EventKinds kinds_read() const override;
    void record(const Event& event, const Caption& caption) override;
    void between_steps() override;
    void disturb(const Name& point, std::string_view detail, Disturbance& so_far) override;
    void power_lost() override;
    void finish() override;

    // The names that refer to an operator's action instead of a job. The host's target sets them.
    std::vector<std::string> buttons;

private:
    // A rate is a series of occasions at uneven times, each of which is a choice with a chance of one in this many.
    static constexpr int ticks_for_each_fault = 8;

    void give_name(Target& target, std::string_view name);
    const std::vector<Target*>& targets_of(const Armed& armed);
    [[gnu::noinline]] std::optional<Strike> consult(FaultKind kind, const Operation& operation);
    [[gnu::noinline]] void count_command(const Operation& operation);
    [[gnu::noinline]] void count_message(const Operation& operation, bool pushed);
    void let_happen(const ActiveFault& active);
    void index(Armed& armed);
    void await_event(Armed& armed);
    void open(Armed& armed);
    std::optional<Strike> occasion(Armed& armed, const Operation& operation);
    Strike scripted_strike(Armed& armed);
    Duration draw(Armed& armed, Span span);
    void await_tick(Armed& armed);
    void count_wait(const Name& job);
    void happen(const ActiveFault& active);
    void happen_at(Target& target, ActiveFault active);
    ActiveFault& put_in_force(ActiveFault active);
    [[nodiscard]] bool spares(Armed& armed);
    void announce(ActiveFault& active, const Name& where, const Target* target);
    void note_strike(const ActiveFault& active, const Operation& operation);
    void end(const std::vector<ActiveFault>& ended);
    void report_coverage();
    void check_names(const Armed& armed, const ScriptedStep& step);

    SimExecutor& executor_;
    Actor actor_{"a fault"};
    std::list<Armed> armed_;
    std::vector<Armed*> unhealed_;
    std::map<std::tuple<FaultKind, std::string, std::string>, std::uint64_t> fired_;  // as `times_fired` is asked
    std::list<Tally> chaoses_;
    std::map<std::uint64_t, std::uint64_t> alike_;  // how many were armed with each kind, place and match
    std::array<ArmedByPlace, fault_kind_count> by_kind_;
    ArmedByPlace by_command_;
    ArmedByPlace by_message_;
    std::vector<Armed*> to_tick_;
    std::vector<Declared> declared_;
    std::vector<std::function<void(const Declared&)>> followers_;
    std::vector<Armed*> by_wait_;
    std::vector<Armed*> by_event_;
    std::list<ActiveFault> to_happen_;
    ActiveFaults active_;
    std::vector<Target*> targets_;
    std::map<std::pair<Place, std::string_view>, std::vector<Target*>> targets_at_;  // with no name, all of a place
    std::uint64_t commands_ = 0;
    std::uint64_t firings_ = 0;
};

}  // namespace sluice::detail
