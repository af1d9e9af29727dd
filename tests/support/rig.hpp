// All that an ordinary test needs: a booted simulation, its events, jobs that wrap lambdas, and doctest.
//
//     namespace sluice::testing::my_file {
//     TEST_CASE("a sleep takes its time") {
//         Rig rig;
//         CHECK(rig.run(sleeps(2s)).has_value());
//         CHECK(rig.sim.now() == at(2s));
//     }
//     }
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include <sluice/simulation.hpp>

#include "jobs.hpp"
#include "printing.hpp"

namespace sluice::testing {

struct Seen : Event {
    std::string name;
    std::string text;
};

// Keeps every event, with its caption.
class Events final : public EventSink {
public:
    void record(const Event& event, const Caption& caption) override {
        all.push_back({event, std::string{caption.name.text()}, std::string{caption.text}});
    }

    [[nodiscard]] std::vector<Seen> of(EventKind kind) const {
        std::vector<Seen> found;
        for (const Seen& seen : all) {
            if (seen.kind == kind) {
                found.push_back(seen);
            }
        }
        return found;
    }

    [[nodiscard]] std::size_t count(EventKind kind) const { return of(kind).size(); }

    std::vector<Seen> all;
};

// Declare it after whatever its jobs refer to, so that they have gone before that does.
//
// When it is destroyed, it checks that the run has the verdict `expected`. So every test also runs the checkers, and an
// exception in a job, a REQUIRE's included, cannot go unseen.
struct Rig {
    explicit Rig(const SimulationOptions& options = {.strategy = Strategy::Fifo}) : Rig(application(), options) {}

    template <class App>
    explicit Rig(Builder<App> builder, const SimulationOptions& options = {.strategy = Strategy::Fifo}) : sim(options) {
        sim.observe(events);
        const auto booted = sim.boot(std::move(builder));
        REQUIRE_MESSAGE(booted.has_value(), (booted ? "" : booted.error().message));
    }

    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;

    ~Rig() {  // NOLINT(bugprone-exception-escape): a CHECK does not throw
        if (std::uncaught_exceptions() == 0) {
            const Report report = sim.finish();
            CHECK_MESSAGE(report.verdict == expected, report.message);
        }
    }

    // Runs `task(body)` or `task(body, cleanup)` to its answer.
    template <Lanes Lane = Lanes::Any>
    auto run(auto... functions) {
        return sim.settle(sim.submit(task<Lane>(std::move(functions)...)));
    }

    template <Lanes Lane = Lanes::Any>
    auto run_under(const Policy& policy, auto... functions) {
        return sim.settle(sim.submit(job(task<Lane>(std::move(functions)...)).under(policy)));
    }

    Verdict expected = Verdict::Passed;
    Events events;
    Simulation sim;
};

}  // namespace sluice::testing
