// What a guided campaign looks out for in a run.
#pragma once

#include <cstdint>
#include <vector>

#include "base/key_table.hpp"
#include "executor/extension.hpp"

namespace sluice::detail {

class SimExecutor;

// How far a run has come. A decision is a draw, an occasion for a fault, or a pick among several steps.
struct Decisions {
    std::uint64_t count = 0;
    std::uint64_t last_fault = 0;  // the count just after it
};

struct Landmark {
    enum class Kind : std::uint8_t { Sometimes, State, Fault, Code };
    static constexpr std::size_t kinds = 4;

    Kind kind;
    std::uint64_t identity;  // only ever compared, since that of code comes from an address
    Decisions reached;
};

// The first run to come somewhere may have no time left to go further, so coming there much sooner is news too.
class Landmarks {
public:
    [[nodiscard]] bool contains(const Landmark& landmark) const { return soonest_.find(landmark.identity) != nullptr; }
    [[nodiscard]] bool is_news(const Landmark& landmark) const;
    // Gives whether it was news.
    bool add(const Landmark& landmark);

private:
    KeyTable<Decisions> soonest_;
};

// Notes the landmarks of a run that are news.
class LandmarkReader final : public EventSink {
public:
    explicit LandmarkReader(const Landmarks& known) : known_(known) {}

    // `decisions` go up as it runs.
    void attach(SimExecutor& executor, const Decisions& decisions);
    void record(const Event& event, const Caption& caption) override;
    void add(const Landmark& landmark);

    std::vector<Landmark> found;

private:
    void add(Landmark::Kind kind, std::uint64_t identity) { add({kind, identity, *decisions_}); }
    void add_state(const Name& device, std::string_view state);

    const Landmarks& known_;
    Landmarks in_this_run_;
    KeyTable<std::uint64_t> times_true_;
    const Kernel* kernel_ = nullptr;
    const Decisions* decisions_ = nullptr;
    std::uint64_t command_ = 0;  // the first word of the latest request
    std::uint64_t phase_ = 0;    // of the job that sent it or, if nothing has been sent, that waited last
    bool has_sent_ = false;
};

}  // namespace sluice::detail
