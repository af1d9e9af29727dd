// The checkers, fed the events of a core that breaks its contract: each rule's check is seen to fire (contract V4).
#include "checkers/checkers.hpp"

#include "support/rig.hpp"

namespace sluice::testing::checkers_test {

using enum EventKind;

constexpr std::uint32_t open_lane = 0;
constexpr std::uint32_t serial_lane = 1;

template <class Code = std::uint8_t>
Event event(EventKind kind, JobNumber job, std::uint64_t value = 0, Code code = {}) {
    return {.job = job, .value = value, .kind = kind, .code = static_cast<std::uint8_t>(code)};
}

Event detached(JobNumber job, std::uint32_t lane = open_lane) {
    return {.job = job, .lane = lane, .kind = Submitted, .code = std::to_underlying(Origin::Detached)};
}

Event child(JobNumber job, JobNumber parent) {
    return {.job = job, .value = parent, .lane = open_lane, .kind = Submitted};
}
Event starts(JobNumber job, std::uint64_t attempt = 1) { return event(AttemptStarted, job, attempt); }
Event ends(JobNumber job, Outcome outcome = Outcome::Failed) { return event(BodyEnded, job, 0, outcome); }

struct Forgery {
    Forgery() {
        checkers.read({.value = 0, .lane = open_lane, .kind = LaneDeclared}, {.name = "open"});
        checkers.read({.value = 1, .lane = serial_lane, .kind = LaneDeclared}, {.name = "serial"});
    }

    void feed(std::initializer_list<Event> forged) {
        for (const Event& each : forged) {
            checkers.read(each, {.name = "forged"});
        }
    }

    Events failures;
    detail::Verdicts verdicts{failures};
    detail::Checkers checkers{verdicts};
};

// The events before the last must pass. It gives the finding that the last one, or the rest after it, brings.
std::string finding(std::initializer_list<Event> sound, const Event& last) {
    Forgery forgery;
    forgery.feed(sound);
    CHECK(forgery.verdicts.report.message == "");
    forgery.feed({last});
    forgery.checkers.at_rest({}, false);
    const Report& report = forgery.verdicts.report;
    CHECK(report.verdict == Verdict::RuleBroken);
    CHECK(forgery.failures.count(Failed) == 1);
    return report.property + report.message.substr(std::min(report.message.find(':'), report.message.size()));
}

TEST_CASE("the lane checker catches each way of breaking A2 and A3") {
    const Event first = detached(1, serial_lane);
    const Event second = detached(2, serial_lane);
    const Event third = detached(3, serial_lane);
    CHECK(finding({first, event(Admitted, 1), second}, event(Admitted, 2)) ==
          "A2: its lane has more holders than slots");
    CHECK(finding({first}, event(Queued, 1)) == "A2: it was queued beside a free slot");
    CHECK(finding({first, event(Admitted, 1), second, event(Queued, 2)}, event(Settled, 1)) ==
          "A2: a slot is idle while a job is queued for it");
    CHECK(finding({first, event(Admitted, 1), second, event(Queued, 2), third, event(Queued, 3), event(Settled, 1)},
                  event(Admitted, 3)) == "A2: it was admitted ahead of a job that came first");
    CHECK(finding({first, event(Admitted, 1), second, event(Queued, 2), third, event(Queued, 3, 5), event(Settled, 1)},
                  event(Admitted, 2)) == "A2: it was admitted ahead of a job that came first");
    CHECK(finding({first, event(Admitted, 1)}, event(Admitted, 1)) == "A3: it was admitted twice");
    CHECK(finding({first}, starts(1)) == "A3: it runs without a slot");
    CHECK(finding({first, event(Marked, 1)}, event(Admitted, 1)) == "C2: it took a slot after it was marked");
}

TEST_CASE("the lifecycle checker catches each way of breaking T2 and C5") {
    const auto undrained = {detached(1), starts(1), child(2, 1), ends(1)};
    CHECK(finding(undrained, starts(1, 2)) == "T2: an attempt started before the last one and its children had ended");
    CHECK(finding(undrained, event(CleanupStarted, 1)) == "T2: its cleanup started before the drain had ended");
    CHECK(finding(undrained, event(Settled, 1)) == "T2: it settled before its attempt and its children had ended");
    CHECK(finding(undrained, child(3, 1)) == "T2: its parent has no open scope");
    CHECK(finding({detached(1), starts(1), ends(1), event(CleanupStarted, 1)}, event(Settled, 1)) ==
          "T2: it settled before its attempt and its children had ended");
    CHECK(finding({detached(1), starts(1), event(SectionOpened, 1), child(2, 1)}, event(SectionClosed, 1)) ==
          "C5: a section closed before its children had settled");
}

TEST_CASE("the lifecycle checker catches each way of breaking T3, T6, C2 and R2") {
    const std::string forbidden = "T3: an attempt started that should not have";
    CHECK(finding({detached(1), starts(1), ends(1, Outcome::Panicked)}, starts(1, 2)) == forbidden);
    CHECK(finding({detached(1), starts(1), ends(1, Outcome::Cancelled)}, starts(1, 2)) == forbidden);
    CHECK(finding({detached(1), starts(1), ends(1), event(CleanupStarted, 1), event(CleanupEnded, 1, 0, 1)},
                  starts(1, 2)) == forbidden);
    CHECK(finding({detached(1), starts(1), ends(1)}, starts(1, 3)) == forbidden);
    CHECK(finding({detached(1), starts(1), ends(1), event(Marked, 1, 0, MarkCause::Total)}, starts(1, 2)) ==
          "T3: an attempt started after the job was marked");
    CHECK(finding({detached(1), event(Marked, 1)}, starts(1)) == "C2: an attempt started after the job was marked");
    CHECK(finding({detached(1), event(Settled, 1)}, event(Settled, 1)) ==
          "T6: it has settled already, or was never submitted");
    CHECK(finding({detached(1)}, event(Stopped, 0)) == "R2: the runtime stopped with jobs unsettled");
}

TEST_CASE("the checkers pass a retry after a timeout") {
    Forgery forgery;
    forgery.feed({detached(1), starts(1), event(Marked, 1, 0, MarkCause::Timeout), ends(1, Outcome::TimedOut),
                  starts(1, 2), ends(1, Outcome::Succeeded), event(Settled, 1), event(Stopped, 0)});
    CHECK(forgery.verdicts.report.verdict == Verdict::Passed);
}

TEST_CASE("V2: the deadlock checker follows locks to their holders") {
    Forgery forgery;
    forgery.feed({detached(1), detached(2), starts(1), starts(2), event(Held, 1, 10), event(Held, 2, 20),
                  event(Waiting, 1, 20, WaitKind::Lock)});
    forgery.checkers.at_rest({}, true);
    CHECK(forgery.verdicts.report.verdict == Verdict::Passed);
    forgery.feed({event(Waiting, 2, 10, WaitKind::Lock)});
    forgery.checkers.at_rest({}, false);
    CHECK(forgery.verdicts.report.verdict == Verdict::Deadlock);
    CHECK(forgery.verdicts.report.message.contains("forged#2 waits for 'forged', held by forged#1"));
}

}  // namespace sluice::testing::checkers_test
