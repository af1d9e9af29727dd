// Generated trees of jobs, sections, residents, retries, cancels and faults, against the reference model for doubt.
#include <array>

#include <sluice/blocking.hpp>
#include <sluice/host_model.hpp>
#include <sluice/resident.hpp>

#include "device_model.hpp"
#include "support/property.hpp"

namespace sluice::testing::devices {

enum class Act : std::uint8_t {
    Sleep,
    Write,
    Read,
    Exchange,
    Command,
    Order,
    Query,
    Urgent,
    Block,
    FailUnsent,
    FailUnknown,
    // These have steps of their own.
    Within,
    Uninterrupted,
    Await,
    Spawn,
};

struct Step {
    Act act = Act::Sleep;
    std::size_t device = 0;
    Duration length{};  // of a sleep, or a limit
    bool ignores_failure = false;
    std::vector<Step> steps{};
    // For a job.
    std::vector<Step> cleanup{};
    int retries = 0;
    bool idempotent = false;
    bool has_total = false;
};

struct Case {
    Step root;
    std::vector<Fault> faults;
    Response response = Response::Continue;
    int budget = 0;
    int drivers_to_be_had = 0;
    std::optional<Duration> cancel_at;
    Duration stop_at;
    std::uint64_t seed = 0;
};

std::ostream& operator<<(std::ostream& out, const Step& step) {
    out << "{act " << int{std::to_underlying(step.act)} << " device " << step.device << " " << to_string(step.length)
        << (step.ignores_failure ? " ignored" : "") << " retries " << step.retries
        << (step.idempotent ? " idempotent" : "") << (step.has_total ? " total" : "");
    for (const Step& inner : step.steps) {
        out << " " << inner;
    }
    for (const Step& inner : step.cleanup) {
        out << " cleanup " << inner;
    }
    return out << "}";
}

std::ostream& operator<<(std::ostream& out, const Case& tried) {
    for (const Fault& fault : tried.faults) {
        out << to_string(fault.kind) << ", ";
    }
    return out << "seed " << tried.seed << ", " << tried.root;
}

int below(int bound) { return *rc::gen::resize(100, rc::gen::inRange(0, bound)); }

// An exchange takes 12 ms, so these end before, in and after one.
Duration any_length() { return *rc::gen::element<Duration>(3ms, 12ms, 20ms, 45ms, 150ms, 2s); }

Step any_step(int depth, std::optional<Act> act = {}) {
    const Act last = depth > 0 ? Act::Spawn : Act::FailUnknown;
    Step step{.act = act ? *act : static_cast<Act>(below(std::to_underlying(last) + 1))};
    step.device = static_cast<std::size_t>(below(2));
    step.length = any_length();
    step.ignores_failure = below(4) == 3;
    for (int count = step.act >= Act::Within ? 1 + below(3) : 0; count > 0; --count) {
        step.steps.push_back(any_step(depth - 1));
    }
    if (step.act >= Act::Await) {
        step.retries = below(3);
        step.idempotent = below(4) == 3;
        step.has_total = below(5) == 4;
        if (below(4) == 3) {
            step.cleanup.push_back(any_step(0));
        }
    }
    return step;
}

Case any_case() {
    Case made;
    made.root = any_step(3, Act::Await);
    for (int count = below(3); count > 0; --count) {
        const FaultKind kind = *rc::gen::element(FaultKind::DropRequest, FaultKind::DropReply, FaultKind::LateReply,
                                                 FaultKind::CutFrame, FaultKind::DuplicateReply, FaultKind::Disconnect,
                                                 FaultKind::RefuseConnect, FaultKind::Hang);
        made.faults.push_back({.kind = kind, .when = {.chance = 0.25}});
    }
    made.response = static_cast<Response>(below(std::to_underlying(Response::Escalate) + 1));
    made.budget = below(3);
    made.drivers_to_be_had = *rc::gen::element(100, 100, 100, 0, 1, 2);
    made.cancel_at = below(3) == 2 ? std::optional{any_length()} : std::nullopt;
    made.stop_at = *rc::gen::element<Duration>(1min, 1min, 1min, 0s, 5ms, 40ms);
    made.seed = *rc::gen::arbitrary<std::uint64_t>();
    return made;
}

template <Urgency Rank, bool Query>
struct Talk {
    static constexpr auto urgency = Rank;
    static constexpr bool query = Query;
    Duration limit;
    bool expects_reply = true;
};

// What is true of one resident's device.
struct Books {
    int drivers_made = 0;
    bool tried_to_shut_down = false;
    bool shut_down = false;
    bool reported = false;
};

struct Driver {
    Port* port;
    Books* books;

    DeviceResult<> set_up(Scope& scope) const { return port->reconnect(scope); }

    DeviceResult<> resynchronise(Scope& scope) const {
        SLUICE_TRY(port->exchange(scope, "mark\n", Framing::delimited("mark\n"), 50ms));
        return {};
    }

    template <Urgency Rank, bool Query>
    DeviceResult<> serve(Scope& scope, const Talk<Rank, Query>& talk) const {
        books->shut_down = false;
        if (!talk.expects_reply) {
            return port->write(scope, "order\n");
        }
        SLUICE_TRY(ask(scope, *port, "talk", talk.limit));
        return {};
    }

    DeviceResult<> shut_down(Scope& scope) const {
        books->tried_to_shut_down = true;
        SLUICE_TRY(ask(scope, *port, "off"));
        books->shut_down = true;
        return {};
    }
};

class Bench {
public:
    explicit Bench(const Case& tried) : case_(tried) {}

    std::vector<std::string> run() {
        sim_.observe(model);
        boot();
        Stretch& whole = model.begin(nullptr);
        auto root = start(sim_, case_.root, whole);
        if (case_.cancel_at) {
            sim_.after(*case_.cancel_at, [canceller = root.canceller()] { canceller.cancel(); });
        }
        if (case_.stop_at > Duration{}) {
            sim_.advance(case_.stop_at);
        }
        sim_.stop();
        check_answer(root, whole, root.take());
        for (const Books& books : books_) {
            model.demand(books.shut_down || books.reported, "a stop looked clean though a device was not shut down");
            model.demand(books.tried_to_shut_down || books.drivers_made > case_.drivers_to_be_had,
                         "a shut_down was not run though a driver could be made");
        }
        const Report report = sim_.finish();
        model.demand(report.verdict == Verdict::Passed || report.verdict == Verdict::CleanupFailed, report.message);
        return model.finish();
    }

    DoubtModel model;

private:
    struct App {
        struct Resources {
            Resident<Driver> first;
            Resident<Driver> second;
        };
    };

    struct Job {
        using lanes = Lanes;
        static constexpr auto policy = Policy{.timeout = 1h};
        static constexpr auto cleanup_timeout = 1s;

        Bench* bench;
        const Step* plan;
        Stretch* whole;

        DeviceResult<> attempt(Scope& scope) const {
            bench->model.begin_attempt(*whole, plan->idempotent, plan->retries);
            return bench->perform_all(scope, plan->steps);
        }

        DeviceResult<> cleanup(Scope& scope) const { return bench->perform_all(scope, plan->cleanup); }
    };

    template <bool Idempotent>
    struct JobThatIs : Job {
        static constexpr bool idempotent = Idempotent;
    };

    void boot() {
        const ResidentOptions options{.upkeep_timeout = 2s,
                                      .supervision = {.on_deadline = case_.response,
                                                      .on_cancel = case_.response,
                                                      .on_device_lost = case_.response,
                                                      .budget = case_.budget}};
        const auto maker = [this](std::size_t device) {
            return [this, device] {
                if (++books_.at(device).drivers_made > case_.drivers_to_be_had) {
                    throw std::runtime_error("no driver");
                }
                return Driver{owned_.at(device), &books_.at(device)};
            };
        };
        sim_.expect_panic("no driver");
        sim_.boot(Builder<App>{}
                      .declare(lanes<Lanes>())
                      .declare(resident("first", &App::Resources::first, maker(0), options))
                      .declare(resident("second", &App::Resources::second, maker(1), options))
                      .on_unsafe([this](const Unsafe& unsafe) {
                          books_[0].reported = books_[0].reported || unsafe.job == "first";
                          books_[1].reported = books_[1].reported || unsafe.job == "second";
                      }))
            .value();
        for (const Fault& fault : case_.faults) {
            sim_.inject(fault);
        }
    }

    Handle<void, DeviceError> start(auto& submitter, const Step& plan, Stretch& whole) {
        const Policy policy{.timeout = plan.length * 3,
                            .retries = plan.retries,
                            .total = plan.has_total ? std::optional{plan.length * 4} : std::nullopt};
        const Job body{this, &plan, &whole};
        return plan.idempotent ? submitter.submit(job(JobThatIs<true>{body}).under(policy))
                               : submitter.submit(job(JobThatIs<false>{body}).under(policy));
    }

    void check_answer(const Handle<void, DeviceError>& handle, const Stretch& whole, const DeviceResult<>& answer) {
        if (handle.done()) {
            model.note_answer(whole, handle.in_doubt());
        }
        if (!answer) {
            model.note_error(whole, answer.error());
            model.demand(!handle.done() || whole.sent || whole.may_doubt || answer.error().effect != Effect::Unknown,
                         "a job that sent nothing answered Unknown");
        }
    }

    DeviceResult<> perform_all(Scope& scope, const std::vector<Step>& steps) {
        for (const Step& step : steps) {
            Stretch* const around = model.job().current;
            Stretch& stretch = model.begin(around);
            stretch.is_query = step.act == Act::Query;
            model.job().current = &stretch;
            DeviceResult<> done = perform(scope, step, stretch);
            model.job().current = around;
            if (!done) {
                judge_failure(step, stretch, done.error());
                if (!step.ignores_failure) {
                    return done;
                }
            }
        }
        return {};
    }

    void judge_failure(const Step& step, Stretch& stretch, const DeviceError& error) {
        model.note_error(stretch, error);
        const bool is_request = step.act >= Act::Write && step.act <= Act::Block;
        if ((is_request && stretch.commanded) || (step.act == Act::FailUnknown && !step.ignores_failure)) {
            DoubtModel::doubt(stretch);
        } else if (step.act == Act::Read ? model.job().attempt->sent : !stretch.unanswered.empty()) {
            DoubtModel::allow_doubt(stretch);
        }
    }

    DeviceResult<> perform(Scope& scope, const Step& step, Stretch& stretch) {
        Port& port = *bare_.at(step.device);
        const auto& [first, second] = scope.resources<App>();
        const Resident<Driver>& owner = step.device == 0 ? first : second;
        const auto inner_steps = [&](Scope& inner) { return perform_all(inner, step.steps); };
        if ((step.act == Act::Write || step.act == Act::Exchange || step.act == Act::Read) && !port.connected()) {
            SLUICE_TRY(port.connect(scope));
        }
        switch (step.act) {
            case Act::Sleep: SLUICE_TRY(scope.sleep(step.length)); return {};
            case Act::Write: return port.write(scope, "write\n");
            case Act::Read: SLUICE_TRY(port.read(scope, Framing::delimited(), step.length)); return {};
            case Act::Exchange: SLUICE_TRY(ask(scope, port, "exchange", step.length)); return {};
            case Act::Command: return owner.call(scope, Talk<Urgency::Normal, false>{step.length});
            case Act::Order: return owner.call(scope, Talk<Urgency::Normal, false>{step.length, false});
            case Act::Query: return owner.call(scope, Talk<Urgency::Normal, true>{step.length});
            case Act::Urgent: return owner.call(scope, Talk<Urgency::Interrupts, false>{step.length});
            case Act::Block: return sdk_.call(scope, "work", [this, length = step.length] { block_for(sim_, length); });
            case Act::FailUnsent: return std::unexpected(DeviceError{Refusal::Unavailable});
            case Act::FailUnknown: return garbled("on purpose");
            case Act::Within: return scope.within(step.length, inner_steps);
            case Act::Uninterrupted: return scope.uninterrupted(step.length, inner_steps);
            case Act::Await:
            case Act::Spawn: break;
        }
        auto child = start(scope, step, stretch);
        child.acknowledge();
        if (step.act == Act::Spawn) {
            return {};
        }
        DeviceResult<> answer = child.await();
        check_answer(child, stretch, answer);
        return answer;
    }

    Port* link_to(const char* name) {
        sim_.device<Parrot>(name);
        return &sim_.link(name);
    }

    const Case& case_;
    std::array<Books, 2> books_{};
    Boundary sdk_{"sdk", OnCancel::StopWaiting};
    Simulation sim_{{.seed = case_.seed, .strategy = Strategy::Random}};
    std::array<Port*, 2> bare_{link_to("a"), link_to("b")};
    std::array<Port*, 2> owned_{link_to("c"), link_to("d")};
};

TEST_CASE("T7, T8, R3: generated trees keep the rule for doubt, and no stop hides a device that was not shut down") {
    int retries = 0;
    int doubts = 0;
    check_property(1500, [&] {
        const Case tried = *rc::gen::exec(any_case);
        Bench bench{tried};
        RC_ASSERT(bench.run() == std::vector<std::string>{});
        retries += bench.model.retries_seen;
        doubts += bench.model.doubts_seen;
    });
    CHECK(retries > 300);
    CHECK(doubts > 300);
}

}  // namespace sluice::testing::devices
