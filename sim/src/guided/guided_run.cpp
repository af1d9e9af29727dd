#include "guided_run.hpp"

#include "code_coverage.hpp"
#include "executor/generator.hpp"
#include "executor/sim_executor.hpp"
#include "runs/scenario.hpp"

namespace sluice::detail {
namespace {

// Counts a run's decisions, and hands over from the earlier run's choices to the strategy.
class Steering final : public Picker, public Guide {
public:
    Steering(Chooser& chooser, Strategy strategy, const Lead& lead, std::shared_ptr<Decisions> decisions)
        : chooser_(chooser),
          lead_(lead),
          decisions_(std::move(decisions)),
          searching_(make_picker(strategy, lead.seed)),
          generator_(lead.seed, 10) {
        if (lead.choices) {
            chooser.follow(*lead.choices);
            following_ = make_replay_picker(chooser);
        }
        chooser.consult(*this);
        branch_if_due();
    }

    void add(Step& step) override {
        ++ready_;
        for (Picker* const picker : {following_.get(), searching_.get()}) {
            if (picker != nullptr) {
                picker->add(step);
            }
        }
    }

    void remove(Step& step) override {
        --ready_;
        for (Picker* const picker : {following_.get(), searching_.get()}) {
            if (picker != nullptr) {
                picker->remove(step);
            }
        }
    }

    Step& pick(const Moment& moment) override {
        Step& picked = following_ ? following_->pick(moment) : searching_ ? searching_->pick(moment) : moment.oldest;
        count_pick();
        return picked;
    }

    void overruled() override { count_pick(); }

    [[nodiscard]] bool sees_lone_steps() const override { return searching_ && searching_->sees_lone_steps(); }

    std::uint64_t fault(const FaultOffer& offer, std::uint64_t planned) override {
        if (!offer.is_allowed) {
            planned = 0;  // it has been switched off since the earlier run
        } else if (!following_ && ++occasions_ == lead_.forced_fault && planned == 0) {
            planned = offer.most - (generator_.one_in(2) ? 0 : generator_.below(offer.most - offer.least + 1));
        }
        count_decision();
        if (planned != 0) {
            decisions_->last_fault = decisions_->count;
        }
        return planned;
    }

    std::uint64_t draw(std::uint64_t /*bound*/, std::uint64_t planned) override {
        count_decision();
        return planned;
    }

    std::uint64_t fault_detail(std::uint64_t bound, std::uint64_t planned) override { return draw(bound, planned); }

private:
    void count_pick() {
        if (ready_ > 1) {
            count_decision();
        }
    }

    void count_decision() {
        ++decisions_->count;
        branch_if_due();
    }

    void branch_if_due() {
        if (decisions_->count == lead_.decisions) {
            chooser_.branch(lead_.seed);
            following_.reset();
            prefers_some_jobs = searching_ && searching_->prefers_some_jobs;
        }
    }

    Chooser& chooser_;
    Lead lead_;
    std::shared_ptr<Decisions> decisions_;
    std::unique_ptr<Picker> following_;
    std::unique_ptr<Picker> searching_;  // It is told of every step from the start.
    Generator generator_;
    std::uint64_t ready_ = 0;
    std::uint64_t occasions_ = 0;
};

void steer(SimExecutor& executor, Strategy strategy, const Lead& lead, std::shared_ptr<Decisions> decisions) {
    executor.ready().use(std::make_unique<Steering>(executor.chooser, strategy, lead, std::move(decisions)));
}

}  // namespace

Scenario led_by(const Scenario& scenario, Strategy strategy, const Lead& lead) {
    return {scenario.name, [&scenario, strategy, lead](Simulation& sim) {
                steer(executor_of(sim), strategy, lead, std::make_shared<Decisions>());
                scenario.body(sim);
            }};
}

GuidedRun run_guided(const Scenario& scenario, SimulationOptions options, const Lead& lead, const Landmarks& known) {
    options.seed = lead.first_seed;
    const auto decisions = std::make_shared<Decisions>();
    LandmarkReader reader{known};
    const auto add_code = [&] {
        for (const CodeReached& code : end_code_coverage()) {
            reader.add({Landmark::Kind::Code, scramble(code.address, 0), {code.decisions, code.decisions}});
        }
    };
    GuidedRun made{.report = run_prepared(
                       scenario, options,
                       [&](SimExecutor& executor) {
                           steer(executor, options.strategy, lead, decisions);
                           reader.attach(executor, *decisions);
                           begin_code_coverage(decisions->count);
                       },
                       [&](Parcel& parcel) {
                           add_code();
                           parcel.carry(reader.found);
                       }),
                   .find = {}};
    add_code();
    if (made.report.verdict != Verdict::Passed || reader.found.empty()) {
        return made;
    }
    // Few runs find anything, so only those pay for a record of their choices.
    Find& find = made.find.emplace(lead.first_seed, std::vector<Choice>{}, std::move(reader.found));
    const auto record_choices = [&](SimExecutor& executor) {
        executor.chooser.record_into(find.choices, false);
        steer(executor, options.strategy, lead, std::make_shared<Decisions>());
    };
    run_prepared(scenario, options, record_choices, [&](Parcel& parcel) { parcel.carry(find.choices); });
    return made;
}

}  // namespace sluice::detail
