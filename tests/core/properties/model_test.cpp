// A RapidCheck state machine: the same orders go to the reference model and to jobs on the core, under a random
// schedule, and after each one every job must be in the same state in both.
#include "model.hpp"

#include <rapidcheck.h>
#include <rapidcheck/state.h>

#include <deque>
#include <map>

#include <sluice/job_tree.hpp>
#include <sluice/wait.hpp>

#include "support/bodies.hpp"
#include "support/property.hpp"

namespace sluice::testing::model_test {

using bodies::Error;
using Answer = Result<void, Error>;

// Jobs that wait for an order, in their body and in their cleanup, and carry it out.
class Puppets {
public:
    // An order that gives an answer ends the body or the cleanup.
    using Order = std::function<std::optional<Answer>(Scope&)>;

    struct Puppet {
        Handle<void, Error> handle;
        WaitList waiting;
        Order order;
        int attempts = 0;
        std::optional<State> inside;
    };

    explicit Puppets(std::uint64_t seed) : sim({.seed = seed, .strategy = Strategy::Random}) {
        sim.expect_panic();
        sim.boot(application()).value();
    }

    void submit(const Spec& spec, auto& receiver) {
        Puppet& puppet = all.emplace_back();
        const auto on = [&]<Lanes Lane>() {
            const auto send = [&](auto made) {
                puppet.handle = receiver.submit(job(std::move(made)).under(spec.policy).priority(spec.priority));
            };
            const auto body = [&puppet](Scope& scope) { return obey(puppet, State::Body, scope); };
            const auto cleanup = [&puppet](Scope& scope) { return obey(puppet, State::Cleanup, scope); };
            spec.cleans_up ? send(task<Lane>(body, cleanup)) : send(task<Lane>(body));
        };
        switch (spec.lane) {
            case 0: return on.template operator()<Lanes::Any>();
            case 1: return on.template operator()<Lanes::Serial>();
            case 2: return on.template operator()<Lanes::Pair>();
            default: return on.template operator()<Lanes::Tight>();
        }
    }

    void tell(std::size_t index, Order order) {
        all[index].order = std::move(order);
        all[index].waiting.wake_one();
    }

    std::deque<Puppet> all;
    Simulation sim;

private:
    static Answer obey(Puppet& puppet, State state, Scope& scope) {
        puppet.attempts += state == State::Body ? 1 : 0;
        puppet.inside = state;
        const bodies::OnExit leaves{[&] { puppet.inside.reset(); }};
        for (;;) {
            SLUICE_TRY(puppet.waiting.wait(scope, {.kind = WaitKind::Device}));
            if (const std::optional<Answer> answer = puppet.order(scope)) {
                return *answer;
            }
        }
    }
};

Outcome outcome_of(const Answer& answer) {
    if (answer.has_value()) {
        return Outcome::Succeeded;
    }
    const Refusal* const refusal = std::get_if<Refusal>(&answer.error());
    return refusal != nullptr ? static_cast<Outcome>(*refusal) : Outcome::Failed;
}

enum class Verb : std::uint8_t { Submit, SubmitChild, Succeed, Fail, Throw, Cancel, Take, Wait };

struct Command final : rc::state::Command<Model, Puppets> {
    Verb verb{};
    std::size_t job = 0;
    Spec spec;

    [[nodiscard]] bool fits(const Model& model) const {
        if (verb == Verb::Submit) {
            return true;
        }
        if (verb == Verb::Wait) {  // a tie may go either way, so the model has no one answer for it
            const std::vector<Instant> timers = model.timers();
            return timers.size() == 1 || (timers.size() > 1 && timers[0] != timers[1]);
        }
        if (job >= model.jobs.size()) {
            return false;
        }
        const State state = model.jobs[job].state;
        switch (verb) {
            case Verb::SubmitChild: return state == State::Body;
            case Verb::Cancel: return state != State::Done;
            case Verb::Take: return state == State::Done && !model.jobs[job].observed;
            default: return state == State::Body || state == State::Cleanup;
        }
    }

    void checkPreconditions(const Model& model) const override { RC_PRE(fits(model)); }

    void apply(Model& model) const override {
        if (verb == Verb::Submit || verb == Verb::SubmitChild) {
            model.submit(spec);
        } else if (verb == Verb::Cancel) {
            model.cancel(job, Outcome::Cancelled);
        } else if (verb == Verb::Take) {
            model.jobs[job].observed = true;
        } else if (verb == Verb::Wait) {
            model.fire_timer();
        } else if (model.jobs[job].state == State::Cleanup) {
            model.end_cleanup(job, verb == Verb::Succeed);
        } else {
            model.end_body(job, verb == Verb::Succeed ? Outcome::Succeeded
                                                      : (verb == Verb::Fail ? Outcome::Failed : Outcome::Panicked));
        }
        model.come_to_rest();
    }

    void run(const Model& before, Puppets& puppets) const override {
        switch (verb) {
            case Verb::Submit: puppets.submit(spec, puppets.sim); break;
            case Verb::SubmitChild:
                puppets.tell(job, [&](Scope& scope) {
                    puppets.submit(spec, scope);
                    return std::nullopt;
                });
                break;
            case Verb::Succeed: puppets.tell(job, [](Scope& /*scope*/) { return Answer{}; }); break;
            case Verb::Fail: puppets.tell(job, bodies::fails); break;
            case Verb::Throw: puppets.tell(job, [](Scope& scope) { return Answer{bodies::throws(scope)}; }); break;
            case Verb::Cancel: puppets.all[job].handle.cancel(); break;
            case Verb::Take: RC_ASSERT(outcome_of(puppets.all[job].handle.take()) == before.jobs[job].outcome); break;
            case Verb::Wait: break;
        }
        const Model after = nextState(before);
        puppets.sim.advance(after.now - before.now);
        RC_ASSERT(puppets.all.size() == after.jobs.size());
        for (std::size_t index = 0; index < after.jobs.size(); ++index) {
            const ModelJob& expected = after.jobs[index];
            const Puppets::Puppet& puppet = puppets.all[index];
            const bool inside = expected.state == State::Body || expected.state == State::Cleanup;
            RC_ASSERT(puppet.attempts == expected.attempts);
            RC_ASSERT(puppet.handle.done() == (expected.state == State::Done));
            RC_ASSERT(puppet.inside == (inside ? std::optional{expected.state} : std::nullopt));
        }
    }

    void show(std::ostream& out) const override {
        constexpr std::array names{"submit", "submit from", "succeed", "fail", "throw", "cancel", "take", "wait"};
        out << names.at(std::to_underlying(verb));
        if (verb != Verb::Submit && verb != Verb::Wait) {
            out << " job " << job;
        }
        if (verb == Verb::Submit || verb == Verb::SubmitChild) {
            out << ": lane " << spec.lane << ", priority " << spec.priority << ", " << to_string(spec.policy)
                << (spec.cleans_up ? ", cleanup" : "");
        }
    }
};

Command random_command(const Model& model, const Dice& dice) {
    using enum Verb;
    constexpr std::array weighted{Submit, SubmitChild, SubmitChild, SubmitChild, SubmitChild, Succeed, Succeed, Fail,
                                  Fail,   Fail,        Throw,       Cancel,      Cancel,      Take,    Wait,    Wait};
    Command command;
    command.verb = weighted.at(dice(weighted.size()));
    const std::size_t first = dice(1000);
    for (std::size_t offset = 0; offset == 0 || (offset < model.jobs.size() && !command.fits(model)); ++offset) {
        command.job = (first + offset) % std::max<std::size_t>(model.jobs.size(), 1);
    }
    command.verb = command.fits(model) ? command.verb : Submit;
    // Each job has a tick of its own, so that few timers tie.
    command.spec = {.lane = dice(model_lanes.size()),
                    .priority = dice(3) == 0 ? static_cast<int>(dice(3)) - 1 : 0,
                    .policy = random_policy(dice, 1s + (1ms * dice(500))),
                    .cleans_up = dice(2) == 1,
                    .parent = command.verb == SubmitChild ? std::optional{command.job} : std::nullopt};
    command.spec.policy.backoff.jitter = false;
    return command;
}

// Counts the states that cancels have met.
using Coverage = std::map<State, int>;

TEST_CASE("admission, drain, retry and cancel agree with a reference model, order by order") {
    const auto commands_for = [](const Model& model) {
        return rc::Gen<std::shared_ptr<const Command::CommandType>>{[model](rc::Random random, int /*size*/) {
            const Command command = random_command(model, [&](std::uint64_t bound) { return random.next() % bound; });
            return rc::shrinkable::just(
                std::shared_ptr<const Command::CommandType>{std::make_shared<Command>(command)});
        }};
    };
    Coverage cancelled_in;
    check_property(200, [&] {
        Puppets puppets{*rc::gen::arbitrary<std::uint64_t>()};
        Model model;
        for (const auto& command : *rc::state::gen::commands(model, commands_for)) {
            if (const auto& own = static_cast<const Command&>(*command); own.verb == Verb::Cancel) {
                ++cancelled_in[model.jobs[own.job].state];
            }
            command->run(model, puppets);
            command->apply(model);
        }
        for (std::size_t index = 0; index < model.jobs.size(); ++index) {
            if (const ModelJob& job = model.jobs[index]; job.state == State::Done && !job.observed) {
                RC_ASSERT(outcome_of(puppets.all[index].handle.take()) == job.outcome);
            }
            puppets.all[index].handle.acknowledge();
        }
        RC_ASSERT(puppets.sim.finish().message == "");
    });
    for (const State state : {State::Queued, State::Body, State::Drain, State::Cleanup, State::Pause}) {
        CAPTURE(state);
        CHECK(cancelled_in[state] >= 5);
    }
}

}  // namespace sluice::testing::model_test
