// The only file that knows CLI11.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <csignal>
#include <limits>

#include <sluice/detail/nearest.hpp>
#include <sluice/detail/parse_duration.hpp>
#include <sluice/printable.hpp>
#include <sluice/runner.hpp>

#include "commands/commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "telling.hpp"

namespace sluice::runner {
namespace {

constexpr std::uint64_t any_number = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t most_workers = 1024;
constexpr std::uint64_t most_slurm_shards = 100'000;
constexpr std::size_t largest_script_in_mib = 1;

// CLI11's own conversion would read -1 as 2^64 - 1, and 010 as 8.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc{} || end != text.end() || number < least || number > most) {
        throw CommandError{fmt::format("it takes a whole number from {} to {}, in plain digits", least, most)};
    }
    return number;
}

Shard parse_shard(std::string_view text) {
    const std::size_t slash = text.find('/');
    try {
        const std::uint64_t count =
            parse_count(slash == std::string_view::npos ? "" : text.substr(slash + 1), 1, any_number);
        return {parse_count(text.substr(0, slash), 1, count), count};
    } catch (const CommandError&) {
        throw CommandError{"it takes I/N, where I counts from 1 to N, such as 1/4"};
    }
}

std::string either(const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) {
        text += (text.empty() ? "" : name == names.back() ? " or " : ", ") + name;
    }
    return text;
}

// One command's options. Each value's error names the option and what was typed.
class Options {
public:
    explicit Options(CLI::App& app) : app_(app) {}

    CLI::Option* parsed(const std::string& name, const std::string& type, const std::string& help,
                        const std::function<void(const std::string&)>& take) {
        const auto checked = [name, take](const std::string& text) {
            try {
                take(text);
            } catch (const CommandError& error) {
                throw CommandError{fmt::format("{} \"{}\": {}", name, text, error.what())};
            }
        };
        return app_.add_option_function<std::string>(name, checked, help)->type_name(type);
    }

    CLI::Option* text(const std::string& name, const std::string& type, std::string& into, const std::string& help) {
        return parsed(name, type, help, [&into](const std::string& text) {
            into = !text.empty() ? text : throw CommandError{"it cannot be empty"};
        });
    }

    CLI::Option* list(const std::string& name, const std::string& type, std::vector<std::string>& into,
                      const std::string& help) {
        // With extra arguments allowed, CLI11 would split a value such as [a,b].
        CLI::Option* const option = app_.add_option(name, into, help)->type_name(type)->allow_extra_args(false);
        return name.starts_with('-') ? option : option->expected(-1)->allow_extra_args();
    }

    CLI::Option* count(const std::string& name, std::uint64_t& into, const std::string& help, std::uint64_t least = 0,
                       std::uint64_t most = any_number) {
        return parsed(name, "N", help, [=, &into](const std::string& text) { into = parse_count(text, least, most); });
    }

    CLI::Option* time(const std::string& name, const std::string& help, const std::function<void(Duration)>& take) {
        return parsed(name, "TIME", help, [take](const std::string& text) {
            take(text == "0" ? Duration{} : require(detail::parse_duration(text)));
        });
    }

    template <class T>
    CLI::Option* choice(const std::string& name, T& into, const std::vector<std::pair<std::string, T>>& known,
                        const std::string& help) {
        std::vector<std::string> names(known.size());
        std::ranges::transform(known, names.begin(), &std::pair<std::string, T>::first);
        return parsed(name, "NAME", help + ": " + either(names), [=, &into](std::string text) {
            std::ranges::transform(text, text.begin(), detail::lower_case);
            const auto found = std::ranges::find(names, text);
            into = found != names.end() ? known[found - names.begin()].second
                                        : throw CommandError{"it takes " + either(names)};
        });
    }

    CLI::Option* flag(const std::string& name, bool& into, const std::string& help) {
        return app_.add_flag(name, into, help);
    }

    CLI::Option* flag(const std::string& name, const std::string& help, const std::function<void()>& take) {
        return app_.add_flag_callback(name, take, help);
    }

private:
    CLI::App& app_;
};

class CommandLine {
public:
    CommandLine() {
        app_.name(printable(program_name()));
        app_.require_subcommand(0, 1);
        app_.set_version_flag("--version", [] { return build_identity(); }, "Print the identity of this build");
        app_.footer(
            "Exit status: 0 passed; 1 a failure was found or reproduced; 2 bad usage or an unusable file;\n"
            "3 a replay diverged, or the program is not deterministic.");
        add_list();
        add_run();
        add_campaign();
        add_replay();
        add_shrink();
        add_readers();
    }

    int run(int argc, const char* const* argv) {
        try {
            return std::to_underlying(parse_and_execute(argc, argv));
        } catch (const Nondeterminism& found) {
            print(json_ ? json_text(found) : describe(found));
            return std::to_underlying(Exit::Diverged);
        } catch (const BadScript& error) {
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
            app_.parse(argc, argv);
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
        app.callback([this, command] { chosen_ = [command] { return execute(*command); }; });
        names_.push_back(name);
        return {*command, Options{app}};
    }

    void add_json(Options& options, bool& json) {
        options.flag("--json", "Print one JSON object", [this, &json] { json = json_ = true; });
    }

    static void add_isolation(Options& options, Isolation& isolation, bool single_run) {
        options.time("--watchdog", "Stop a step that takes longer than this (10s; 0 never does)",
                     [&](Duration limit) { isolation.watchdog = limit; });
        options.flag("--no-guard", "Let jobs use the real clock, entropy, sleeps and threads; repeat no run",
                     [&] { isolation.guard = false; });
        if (single_run) {
            isolation.echo = true;
            options.flag("--no-fork", isolation.in_process, "Run in this process, for a debugger");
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
        add_isolation(options, settings.isolation, single_run);
    }

    void add_report(Options& options, ReportSettings& report) {
        options.text(
            "--out", "DIR", report.folder,
            "The folder for traces, pages and the report" + (report.folder.empty() ? "" : " (" + report.folder + ")"));
        options.text("--junit", "FILE", report.junit_file, "Also write JUnit XML");
        options.flag("--quiet", report.quiet, "Show no progress");
        add_json(options, report.json);
    }

    void add_list() {
        auto [command, options] = add<ListCommand>("list", "Print the name of each scenario");
        options.list("glob", "GLOB", command.globs, "Only those that match");
        add_json(options, command.json);
    }

    void add_run() {
        auto [command, options] = add<RunCommand>("run", "Make one run of a scenario");
        options.text("name", "NAME", command.scenario, "The scenario")->required();
        add_settings(options, command.settings, true);
        options.text("--trace", "FILE", command.trace_file, "Write the run's trace");
        add_json(options, command.json);
    }

    void add_campaign() {
        auto [command, options] = add<CampaignCommand>("campaign", "Run many seeds, and keep a trace of each failure");
        options.list("glob", "GLOB", command.globs, "The scenarios (all)");
        options.list("--exclude", "GLOB", command.excluded, "Leave these out");
        options.count("--runs", command.runs, "Runs of each scenario (1000, or no limit with --for)", 1);
        options.time("--for", "Stop after this long, such as 10m", [&limit = command.time_limit](Duration length) {
            limit = length > Duration{} ? length : throw CommandError{"it must be more than zero"};
        });
        add_settings(options, command.settings, false);
        options.count("--workers", command.workers, "Worker processes (one for each processor)", 1, most_workers);
        options.flag("--fail-fast", command.fail_fast, "Stop at the first failure");
        options.flag("--require-coverage", command.require_coverage,
                     "Fail if a `sometimes` or a fault point was never reached");
        options.count("--shrink-runs", command.shrink_runs, "The most runs spent on shrinking each failure (5000)");
        options.flag("--show-output", command.settings.isolation.echo, "Pass on what scenarios print");
        add_report(options, command.report);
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
        options.count("--runs", command.runs, "The most runs to spend (20000)", 1);
        add_isolation(options, command.isolation, false);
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
        showing.flag("--summary", show.summary_only, "Only the verdict, and the events that led to it");
        add_json(showing, show.json);

        auto [diff, comparing] = add<DiffCommand>("diff", "Print the first event at which two traces differ");
        comparing.text("a", "TRACE", diff.left, "One trace")->required();
        comparing.text("b", "TRACE", diff.right, "The other")->required();
        add_json(comparing, diff.json);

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
        merging.flag("--require-coverage", merge.require_coverage,
                     "Fail if no shard reached a `sometimes` or a fault point");
        add_report(merging, merge.report);
    }

    CLI::App app_{"Runs this program's Sluice scenarios in simulation, and reads the traces of any program."};
    std::vector<std::string> names_;
    std::function<Exit()> chosen_;
    std::string script_file_ = "the script";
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
