#include <fmt/format.h>

#include "commands.hpp"
#include "executor/chooser.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "runs/release.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {

Exit execute(const ShrinkCommand& command) {
    const Trace failed = require(read_trace(command.trace));
    const Sandbox sandbox{scenario_of(failed.header, command.trace), command.isolation};
    if (failed.report.verdict == Verdict::Passed) {
        throw CommandError{command.trace + ": its run passed, so there is no failure to shrink"};
    }
    check_writable(command.out);
    const Report again = blaming(command.trace, [&] { return sandbox.replay(failed).trace.report; });
    if (!detail::ends_as(failed, again)) {
        throw Nondeterminism{failed.header.scenario, failed.header.seed,
                             fmt::format("{} no longer fails in the same way: its verdict was {}, and is now {}",
                                         command.trace, to_string(failed.report.verdict), to_string(again.verdict)),
                             "`replay` shows where it diverges.\n"};
    }
    Shrunk shrunk = blaming(command.trace, [&] { return sandbox.shrink(failed, command.runs); });
    Recording made{std::move(shrunk.trace)};
    save_trace(command.out, made.trace);

    const Report& report = made.trace.report;
    const std::string replay = replay_command(command.out, command.isolation);
    const std::optional<std::string> release = detail::earlier_release(failed.header);
    if (command.json) {
        Fields more{{"trace", command.out}, {"replay", replay}, {"runs", shrunk.runs}, {"finished", shrunk.finished}};
        if (release) {
            more["earlier_release"] = *release;
        }
        print(json_text(RunRecord{made.trace.header, report, more}));
    } else {
        print(describe_outcome(made.trace.header, report) + describe_evidence(made));
        if (release) {
            print(fmt::format("\n  {} is from an earlier release, {}.", printable(command.trace), printable(*release)));
        }
        std::string remarks;
        if (const std::size_t draws = detail::count_set(failed.choices, ChoiceKind::Draw); draws > 0) {
            remarks = fmt::format(" Its draws above 0 went from {} to {}.", grouped(draws),
                                  grouped(detail::count_set(made.trace.choices, ChoiceKind::Draw)));
        }
        if (!shrunk.finished) {
            remarks += " It stopped at its limit of runs or steps, so shrinking it again or with more --runs may help.";
        }
        print(fmt::format("\n  Shrunk in {}, from {}, {} and {}.{}\n  To replay it:\n    {}\n",
                          counted(shrunk.runs, "run"), counted(failed.report.faults, "fault"),
                          counted(failed.report.choices, "choice"), counted(failed.report.steps, "step"), remarks,
                          replay));
    }
    return Exit::Failed;
}

}  // namespace sluice::runner
