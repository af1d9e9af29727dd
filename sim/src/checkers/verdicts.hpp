// Where checkers take their findings. The first failure is the run's verdict (contract V4).
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <sluice/event.hpp>
#include <sluice/report.hpp>

#include "base/key_table.hpp"

namespace sluice::detail {

class Verdicts {
public:
    // The sink gets the event that says that the run has failed or is discarded. It must not pass it to the checkers,
    // which may be in the middle of another.
    explicit Verdicts(EventSink& sink) : sink_(sink) {}

    [[nodiscard]] bool failed() const { return report.verdict != Verdict::Passed; }

    // `at` gives the time and the job.
    [[gnu::cold]] void fail(const Event& at, Verdict verdict, std::string_view property, std::string message);

    // For an exception that left `who`. Call it while that is being handled, so that its type is known.
    [[gnu::cold]] void fail_for_exception(const Event& at, std::string_view who, std::string_view text,
                                          std::string message);

    // The core broke a rule of its contract. That is only noted here, for `report_breach`: with no call in it, a
    // checker needs no stack frame.
    void broken(const Event& at, const char* rule, const char* what) {
        if (breach_.rule == nullptr) {
            breach_ = {at.time, at.job, rule, what};
        }
    }

    void report_breach() {
        if (breach_.rule != nullptr) [[unlikely]] {
            fail_for_breach();
        }
    }

    // Counts toward the report's tally of that kind and name.
    void tally(Tally::Kind kind, const Name& name, std::uint64_t seen, std::uint64_t hit);

    Report report;
    // Why RapidCheck discarded the run, if it did before any failure. Nothing that follows counts.
    std::string discarded;

private:
    struct Breach {
        Instant time{};
        JobNumber job = 0;
        const char* rule = nullptr;
        const char* what = nullptr;
    };

    [[gnu::cold, gnu::noinline]] void fail_for_breach() {
        const auto [time, job, rule, what] = std::exchange(breach_, {});
        fail({.time = time, .job = job}, Verdict::RuleBroken, rule,
             "contract " + std::string{rule} + " is broken at job #" + std::to_string(job) + ": " + what);
    }

    Breach breach_;
    EventSink& sink_;
    KeyTable<std::size_t> tally_places_;
};

}  // namespace sluice::detail
