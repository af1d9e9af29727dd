// The commands and their options.
#include <sluice/runner.hpp>

#include "commands/commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "rigs.hpp"
#include "telling.hpp"
#include "text/printable.hpp"
#include "typed_options.hpp"

namespace sluice::runner {
namespace {

constexpr std::uint64_t most_workers = 1024;
constexpr std::uint64_t most_extra_slots = 1'000'000;
constexpr std::uint64_t most_slurm_shards = 100'000;
constexpr std::size_t largest_script_in_mib = 1;

class CommandLine {
public:
    CommandLine() {
        app_.name(printable(program_name()));
        app_.formatter(std::make_shared<HelpFormat>());
        app_.require_subcommand(0, 1);
        app_.set_version_flag("--version", [] { return build_identity(); }, "Print the identity of this build");
        app_.footer(
            "Exit status: 0 passed; 1 a failure was found or reproduced; 2 bad usage or an unusable file;\n"
            "3 a replay diverged, or the program is not deterministic.");
        add_list();
        add_run();
        add_campaign();
        add_searches();
        add_replay();
        add_shrink();
        add_serve();
        add_readers();
    }

    int run(int argc, const char* const* argv) {
        try {
            return std::to_underlying(parse_and_execute(argc, argv));
        } catch (const Nondeterminism& found) {
            print(json_ ? json_text(found) : describe(found));
            return std::to_underlying(Exit::Diverged);
        } catch (const ScriptError& error) {
            throw CommandError{script_file_ + ": " + error.what()};
        }
    }

private:
    Exit parse_and_execute(int argc, const char* const* argv) {
        if (argc > 1 && !std::string_view{argv[1]}.starts_with('-') && std::ranges::count(names_, argv[1]) == 0) {
            const std::vector<std::string> near = detail::nearest(argv[1], names_);
            throw CommandError{
                fmt::format("there is no command \"{}\"; {}", argv[1],
                            near.empty() ? "use " + either(names_) : "did you mean " + either(near) + "?")};
        }
        try {
            app_.parse(sealed_in_reverse(std::span(argv, argc).subspan(std::min(argc, 1))));
        } catch (const CLI::Success& asked) {
            std::ostringstream text;
            app_.exit(asked, text);
            print(text.str());
            return Exit::Passed;
        } catch (const CLI::ParseError& error) {
            throw CommandError{fmt::format("{} (--help tells the usage)", error.what())};
        }
        if (!chosen_) {
            tell(app_.help());
            return Exit::Unusable;
        }
        return chosen_();
    }

    template <class Command>
    std::pair<Command&, Options> add(const std::string& name, const std::string& help) {
        const auto command = std::make_shared<Command>();
        CLI::App& app = *app_.add_subcommand(name, help);
        app.callback([this, command] {
            chosen_ = [&, command] {
                if constexpr (requires { command->settings; }) {
                    prepare(command->settings.isolation);
                } else if constexpr (requires { command->isolation; }) {
                    prepare(command->isolation);
                }
                return execute(*command);
            };
        });
        names_.push_back(name);
        return {*command, Options{app}};
    }

    // A mistake that shows only in a run is the script's if there is one, and else the rig's.
    void prepare(Isolation& isolation) {
        use_rig(isolation);
        if (script_file_.empty()) {
            script_file_ = isolation.rig_file.empty() ? "the script" : isolation.rig_file;
        }
    }

    CLI::Option* add_json(Options& options, bool& json) {
        return options.flag("--json", "Print one JSON object", [this, &json] { json = json_ = true; });
    }

    static void add_isolation(Options& options, Isolation& isolation, bool single_run) {
        options.time("--watchdog", "Stop a step that takes longer than this (10s; 0 never does)",
                     [&](Duration limit) { isolation.watchdog = limit; });
        options.flag("--no-guard", "Let jobs use the real clock, entropy, sleeps and threads; repeat no run",
                     [&] { isolation.guard = false; });
        CLI::Option* const rig =
            options.text("--rig", "FILE", isolation.rig_file, "Test the program that this file describes");
        CLI::Option* const each = options.flag("--fork-each-run", isolation.fork_each_run,
                                               "Make each run in a process of its own, for code that keeps state");
        if (single_run) {
            isolation.echo = true;
            options.flag("--no-fork", isolation.in_process, "Run in this process, for a debugger")->excludes(each);
            options.flag("--gdb", isolation.under_gdb, "Run the rig's program under gdb")->needs(rig)->excludes(each);
        }
    }

    void add_settings(Options& options, RunSettings& settings, bool single_run) {
        std::vector<std::pair<std::string, Strategy>> strategies;
        for (const Strategy strategy : all_strategies()) {
            strategies.emplace_back(to_string(strategy), strategy);
        }
        options.count("--seed", settings.options.seed, single_run ? "The seed (0)" : "The first seed (0)");
        options.choice("--strategy", settings.options.strategy, strategies, "How schedules are picked (mixed)");
        options.parsed("--script", "FILE", "Faults and schedules, in TOML", [this, &settings](const std::string& path) {
            settings.options.script = read_small_file(path, largest_script_in_mib);
            settings.script_file = script_file_ = path;
        });
        options.count("--step-limit", settings.options.step_limit,
                      "More steps than this at one instant are a livelock (1000000)", 1);
        options.count("--max-steps", settings.options.max_steps,
                      "A run that needs more steps fails as unfinished (no limit)", 1);
        options.parsed(
            "--widen", "N", "Give every bounded lane this many more slots", [&settings](const std::string& text) {
                settings.options.extra_lane_width = static_cast<std::uint32_t>(parse_count(text, 0, most_extra_slots));
            });
        add_isolation(options, settings.isolation, single_run);
    }

    void add_report(Options& options, ReportSettings& report) {
        options.text(
            "--out", "DIR", report.folder,
            "The folder for traces, pages and the report" + (report.folder.empty() ? "" : " (" + report.folder + ")"));
        options.text("--junit", "FILE", report.junit_file, "Also write JUnit XML");
        options.flag("--quiet", report.quiet, "Show no progress");
        options.flag("--tap", report.tap, "Print TAP, with a test for each scenario")
            ->excludes(add_json(options, report.json));
    }

    static void add_require_coverage(Options& options, bool& required) {
        options.flag("--require-coverage", required,
                     "Fail if no job ran, or a fault, a chaos, a fault point or a `sometimes` was never reached");
    }

    void add_list() {
        auto [command, options] = add<ListCommand>("list", "Print the name of each scenario");
        options.list("glob", "GLOB", command.globs, "Only those that match");
        add_json(options, command.json);
    }

    void add_run() {
        auto [command, options] = add<RunCommand>("run", "Make one run of a scenario");
        options.text("name", "NAME", command.scenario, "The scenario, unless there is a --rig");
        add_settings(options, command.settings, true);
        options.text("--trace", "FILE", command.trace_file, "Write the run's trace");
        add_json(options, command.json);
    }

    // What campaigns and searches have in common.
    void add_many_runs(Options& options, auto& command) {
        options.list("glob", "GLOB", command.globs, "The scenarios (all)");
        options.list("--exclude", "GLOB", command.excluded, "Leave these out");
        options.time("--for", "Stop after this long, such as 10m", [&limit = command.time_limit](Duration length) {
            limit = length > Duration{} ? length : throw CommandError{"it must be more than zero"};
        });
        add_settings(options, command.settings, false);
        options.flag("--fail-fast", command.fail_fast, "Stop at the first failure");
        add_require_coverage(options, command.require_coverage);
        options.count("--shrink-runs", command.shrink_runs, "The most runs spent on shrinking each failure (5000)");
        options.flag("--show-output", command.settings.isolation.echo, "Pass on what scenarios print");
        add_report(options, command.report);
    }

    void add_searches() {
        auto [sweep, sweeping] = add<SearchCommand>("sweep", "Disturb a run at each point in turn");
        sweeping
            .choice("--kind", sweep.sweep,
                    {{"cancel", Sweep::Cancel}, {"fault", Sweep::Fault}, {"crash", Sweep::Crash}}, "The disturbance")
            ->required();
        sweeping.count("--seeds", sweep.seeds, "How many seeds to sweep (1)", 1);
        add_many_runs(sweeping, sweep);

        auto [widen, widening] = add<SearchCommand>("widen", "Find what breaks when lanes are made wider");
        widen.sweep = Sweep::Widen;
        widen.seeds = default_runs;
        widening.count("--seeds", widen.seeds, "How many seeds to run at each of three widths (1000)", 1);
        add_many_runs(widening, widen);

        auto [exhaust, exhausting] = add<SearchCommand>("exhaust", "Try every schedule, tie and fault within bounds");
        Bounds& bounds = exhaust.bounds;
        exhausting.parsed(
            "--preemptions", "N", "The most switches away from a job that only yielded (no limit)",
            [&bounds](const std::string& text) { bounds.preemptions = parse_count(text, 0, any_number); });
        exhausting.count("--faults", bounds.faults, "The most faults in one run (1)");
        exhausting.count("--draws", bounds.draws, "Try each value of a draw that has up to this many (4)");
        exhausting.count("--depth", bounds.depth, "The most choices that are searched in one run (1000)");
        exhausting.count("--runs", bounds.runs, "The most runs of each scenario (100000)", 1);
        exhausting.flag("--no-reduce", "Also try orders that differ only in steps that commute",
                        [&bounds] { bounds.reduce = false; });
        add_many_runs(exhausting, exhaust);
    }

    void add_campaign() {
        auto [command, options] = add<CampaignCommand>("campaign", "Run many seeds, and keep a trace of each failure");
        options.count("--runs", command.runs, "Runs of each scenario (1000, or no limit with --for)", 1);
        options.count("--workers", command.workers, "Worker processes (one for each processor)", 1, most_workers);
        add_many_runs(options, command);
        CLI::Option* const guided =
            options.flag("--guided", command.guided, "Keep the runs that reach something new, and search on from them");
        options.text("--corpus", "DIR", command.corpus, "Where those runs are kept (corpus, in the --out folder)")
            ->needs(guided);
        CLI::Option* const shard =
            options.parsed("--shard", "I/N", "Run only the I-th of N shares of the seeds",
                           [&into = command.shard](const std::string& text) { into = parse_shard(text); });
        SlurmSettings& slurm = command.slurm;
        CLI::Option* const array =
            options.count("--slurm", slurm.shards, "Run as a Slurm job array of N shards", 1, most_slurm_shards);
        array->excludes(shard);
        options.list("--sbatch", "OPTION", slurm.sbatch_words, "Pass this to sbatch: --sbatch=--time=30")->needs(array);
        options.count("--retries", slurm.retries, "How often lost shards are submitted again (2)", 0, 100)
            ->needs(array);
        options.flag("--resume", slurm.resume, "Keep the shards that an earlier command finished")->needs(array);
    }

    void add_replay() {
        auto [command, options] =
            add<ReplayCommand>("replay", "Make the recorded choices again, and compare every event");
        options.list("traces", "TRACE", command.traces, "The traces")->required();
        options.text("--trace", "FILE", command.new_trace_file, "Write the new run's trace");
        CLI::Option* const regress = options.flag("--regress", command.regress,
                                                  "After a fix: take the choices as hints, and try their neighbours");
        options.count("--runs", command.regress_runs, "The most runs for each trace (500)", 1)->needs(regress);
        options.text("--scenario", "NAME", command.scenario, "Use this scenario, and not the one that the trace names");
        add_isolation(options, command.isolation, true);
        add_json(options, command.json);
    }

    void add_shrink() {
        auto [command, options] = add<ShrinkCommand>("shrink", "Find the simplest run that fails in the same way");
        options.text("trace", "TRACE", command.trace, "The trace of a failure")->required();
        options.text("--out", "FILE", command.out, "The trace to write")->required();
        options.count("--runs", command.runs,
                      "The most runs to spend, or fewer if they average over 1,000 steps (20000)", 1);
        add_isolation(options, command.isolation, false);
        add_json(options, command.json);
    }

    void add_serve() {
        auto [command, options] = add<ServeCommand>("serve", "Run a rig's devices in real time, on ptys and sockets");
        options.text("--rig", "FILE", command.rig_file, "The devices and their faults")->required();
        options.count("--seed", command.seed, "The seed (0)");
        options.text("--bind", "ADDRESS", command.address, "Listen at this IPv4 address, and not on loopback");
        options.list("--link", "DEVICE=PATH", command.links, "Make a symbolic link to that device's pty");
        options.text("--trace", "FILE", command.trace_file, "The trace to write at the end (serve.trace)");
        options.time("--for", "Stop after this long, and not only at Ctrl-C",
                     [&limit = command.time_limit](Duration length) { limit = length; });
        options.flag("--quiet", command.quiet, "Do not log traffic and faults");
        add_json(options, command.json);
    }

    void add_readers() {
        auto [show, showing] = add<ShowCommand>("show", "Print a trace");
        EventFilter& filter = show.filter;
        showing.text("trace", "TRACE", show.trace, "The trace")->required();
        showing.list("--job", "JOB", filter.jobs, "Only this job and its descendants: a name, name#12 or 12");
        showing.list("--device", "NAME", filter.devices, "Only this port, device or resident");
        showing.time("--from", "Nothing before this time", [&filter](Duration time) { filter.from = Instant{time}; });
        showing.time("--to", "Nothing after this time", [&filter](Duration time) { filter.to = Instant{time}; });
        showing.flag("--summary", show.summary_only, "Only the verdict and its explanation");
        add_json(showing, show.json);

        auto [diff, comparing] = add<DiffCommand>("diff", "Print the first event at which two traces differ");
        comparing.text("a", "TRACE", diff.left, "One trace")->required();
        comparing.text("b", "TRACE", diff.right, "The other")->required();
        comparing.flag("--wire", diff.wire_only, "Compare only the bytes that each port sent and received");
        add_json(comparing, diff.json);

        auto [recover, recovering] = add<RecoverCommand>("recover", "Make a trace from a flight recorder's file");
        recovering.text("ring", "FILE", recover.ring, "The recorder's file")->required();
        recovering.text("--out", "FILE", recover.out, "The trace to write")->required();
        add_json(recovering, recover.json);

        auto [page, exporting] =
            add<ExportCommand>("export", "Write a trace as a timeline page, or for other programs");
        exporting.text("trace", "TRACE", page.trace, "The trace")->required();
        exporting.choice(
            "--format", page.format,
            {{"html", ExportFormat::Html}, {"perfetto", ExportFormat::Perfetto}, {"json", ExportFormat::Json}},
            "The format (html)");
        exporting.text("--out", "FILE", page.out, "The file to write")->required();
        add_json(exporting, page.json);

        auto [merge, merging] = add<MergeCommand>("merge", "Put the shards of a campaign together");
        merging.list("folders", "DIR", merge.folders, "The shards' output folders")->required();
        add_require_coverage(merging, merge.require_coverage);
        add_report(merging, merge.report);
    }

    CLI::App app_{"Runs this program's Sluice scenarios in simulation, and reads the traces of any program."};
    std::vector<std::string> names_;
    std::function<Exit()> chosen_;
    std::string script_file_;
    bool json_ = false;
};

}  // namespace
}  // namespace sluice::runner

int sluice::run_command_line(int argc, const char* const* argv) {
    using namespace runner;
    int status = std::to_underlying(Exit::Unusable);
    try {
        open_console(argc > 0 ? argv[0] : "sluice");
        status = CommandLine{}.run(argc, argv);
    } catch (const Interrupted&) {
        tell("interrupted\n");
    } catch (const std::exception& error) {
        tell("error: " + printable(error.what()) + "\n");
    }
    // As a shell reports a program that the signal ended, so that an interrupted campaign is never green.
    constexpr int signalled = 128;
    return interrupts() > 0 ? signalled + interrupting_signal() : status;
}
