// The targets that faults are aimed at, and what a target is told when a fault fires.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/choice.hpp>
#include <sluice/name.hpp>

#include "fault_kinds.hpp"

namespace sluice::detail {

// Valid until the run ends.
struct Strike {
    const Fault* fault = nullptr;
    Duration length{};
    Instant since{};            // when the fault began
    ChoiceKey key{};            // of the occasion on which it began
    std::uint32_t details = 0;  // how many of that key's details belong to its earlier strikes
    std::uint64_t bits = 0;     // from the seed, for the details that no trace or search gives
};

// A device, a link, a disk or the host.
class Target {
public:
    Target(Place its_place, std::string its_name) : place(its_place), text_(std::move(its_name)), name_(text_) {}
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;
    virtual ~Target() = default;

    [[nodiscard]] const Name& label() const { return name_; }
    // A fault that is `at` one of these applies here: its label, and that of its link or of each of its devices.
    [[nodiscard]] std::span<const std::string_view> names() const { return names_; }
    [[nodiscard]] std::span<const std::uint64_t> name_hashes() const { return name_hashes_; }

    // Whether this fault, which happens by itself, would find anything to do now.
    [[nodiscard]] virtual bool is_open_to(const Fault& /*fault*/) const { return true; }
    // A fault that happens by itself. One that can last gets an `end`, at once if it does not. They may overlap.
    virtual void begin(const Strike& /*strike*/) {}
    // Also called for a fault that affects operations here, when its `lasts` period is over.
    virtual void end(const Fault& /*fault*/) {}
    // Before the faults that last until then have ended.
    virtual void host_lost_power() {}
    // Every fault has ended.
    virtual void healed() {}

    const Place place;
    Target* link = nullptr;  // a device's; for a link, itself

private:
    friend class Injector;

    std::string text_;
    Name name_;
    std::vector<std::string_view> names_;
    std::vector<std::uint64_t> name_hashes_;
};

// Something that a fault can strike.
struct Operation {
    Target* target = nullptr;                // null at a fault point, a blocking call or a timer
    Name where{};                            // the target's label, or the name of the point or the job
    std::string_view request{};              // what `match` looks in
    std::uint64_t command = 0;               // from `Injector::number`, or 0
    std::string_view reply{};                // what the trigger `reply` looks in
    Target* link = nullptr;                  // that the command came on, or the reply leaves on
    std::span<const FaultKind> ruled_out{};  // by that link's checksums, so that a chaos of all kinds leaves them out
};

}  // namespace sluice::detail
