#include "slurm.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "file/whole_file.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "report_folder.hpp"
#include "shards.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

// One of Slurm's commands. No shell comes between, and its standard error is ours.
class SlurmCall {
public:
    explicit SlurmCall(std::vector<std::string> words) {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) < 0) {
            throw_errno("cannot make a pipe");
        }
        output_.reset(ends[0]);
        const detail::Descriptor theirs{ends[1]};
        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
        posix_spawn_file_actions_t actions;
        ::posix_spawn_file_actions_init(&actions);
        ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
        const int error = ::posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
        ::posix_spawn_file_actions_destroy(&actions);
        if (error != 0) {
            errno = error;
            throw_errno("cannot run Slurm's " + words[0]);
        }
    }
    SlurmCall(const SlurmCall&) = delete;
    SlurmCall& operator=(const SlurmCall&) = delete;
    ~SlurmCall() {
        if (!status_) {
            ::kill(pid_, SIGKILL);
            ::waitpid(pid_, nullptr, 0);
        }
    }

    // What it printed until it ended, or until the next interrupt.
    std::string wait() {
        std::string said;
        for (const int before = interrupts(); !status_ && interrupts() == before;) {
            pollfd watched{.fd = output_.get(), .events = POLLIN, .revents = 0};
            std::array<char, 256> buffer{};
            if (::poll(&watched, 1, output_.get() < 0 ? 1 : 100) > 0) {
                const ssize_t got = ::read(output_.get(), buffer.data(), buffer.size());
                said.append(buffer.data(), std::max<ssize_t>(got, 0));
                if (got <= 0) {
                    output_.reset();
                }
            } else if (int status = 0; output_.get() < 0 && ::waitpid(pid_, &status, WNOHANG) != 0) {
                status_ = status;
            }
        }
        return said;
    }

    [[nodiscard]] bool succeeded() const { return status_ == 0; }

private:
    detail::Descriptor output_;
    pid_t pid_ = -1;
    std::optional<int> status_;  // once it has ended
};

// The list that sbatch is given as `--clusters` or `-M`, in any spelling. The last one counts.
std::string clusters_in(const std::vector<std::string>& sbatch_words) {
    const char* const variable = std::getenv("SBATCH_CLUSTERS");
    std::string clusters = variable != nullptr ? variable : "";
    for (auto word = sbatch_words.begin(); word != sbatch_words.end(); ++word) {
        const std::string option = word->substr(0, word->starts_with("--") ? word->find('=') : 2);
        if (option != "-M" && option != "--cluster" && option != "--clusters") {
            continue;
        }
        if (option != *word) {
            clusters = word->substr(option.size() + (option == "-M" ? 0 : 1));
        } else if (word + 1 != sbatch_words.end()) {
            clusters = *++word;
        }
    }
    return clusters;
}

// Says what to do by hand if it fails.
bool run_scancel(const std::vector<std::string>& words) {
    try {
        SlurmCall call{words};
        call.wait();
        if (call.succeeded()) {
            return true;
        }
    } catch (const CommandError& error) {
        tell("error: " + printable(error.what()) + "\n");
    }
    tell("error: scancel failed, so the job array may still be running. To end it:\n  " + shell_command(words) + "\n");
    return false;
}

class JobArray {
public:
    JobArray(const CampaignCommand& command, CampaignPlan plan)
        : command_(command),
          plan_(std::move(plan)),
          folder_(std::filesystem::absolute(command.report.folder + "/shards").string()),
          name_(fmt::format("sluice-{}-{}", ::getpid(), Clock::now().time_since_epoch().count() % 1'000'000)) {
        plan_.shard.count = command.slurm.shards;
    }

    Results run() {
        make_folder(folder_);
        std::vector<std::string> reports;
        for (std::uint64_t index = 1; index <= plan_.shard.count; ++index) {
            reports.push_back(report_of(index));
            if (!command_.slurm.resume) {
                remove_stale(reports.back());
            }
        }
        require(write_whole_file(folder_ + "/task.sh", task_script()));
        Ranges lost = lost_shards();
        for (std::uint64_t tries = 0; !lost.empty() && tries <= command_.slurm.retries; ++tries) {
            submit(lost, tries > 0);
            lost = lost_shards();
        }
        if (!lost.empty()) {
            throw CommandError{fmt::format(
                "no report came from shard {} of {}; the logs are in {}, and --resume runs only what is missing",
                ranges_text(lost, ", "), plan_.shard.count, folder_)};
        }
        return merge_shards(reports, command_.report.folder);
    }

private:
    [[nodiscard]] std::string report_of(std::uint64_t index) const {
        return folder_ + "/" + report_file_name({index, plan_.shard.count});
    }

    [[nodiscard]] bool has_reported(std::uint64_t index) const {
        try {
            const Results shard = read_results(report_of(index));
            return shard.unfinished.empty() && !disagreement(plan_, shard.plan);
        } catch (const CommandError&) {
            return false;
        }
    }

    [[nodiscard]] Ranges lost_shards() const {
        Ranges lost;
        for (std::uint64_t index = 1; index <= plan_.shard.count; ++index) {
            if (has_reported(index)) {
                continue;
            }
            if (lost.empty() || lost.back().second + 1 < index) {
                lost.emplace_back(index, index);
            }
            lost.back().second = index;
        }
        return lost;
    }

    // The script's text is saved beside the task, so that a later edit of the file cannot split the campaign.
    [[nodiscard]] std::string task_script() const {
        RunSettings settings = command_.settings;
        if (!settings.script_file.empty()) {
            settings.script_file = folder_ + "/script.toml";
            require(write_whole_file(settings.script_file, settings.options.script));
        }
        if (std::string& rig = settings.isolation.rig_file; !rig.empty()) {
            rig = std::filesystem::absolute(rig);
        }
        std::vector<std::string> words = run_words(settings);
        const auto option = [&](bool wanted, std::initializer_list<std::string> more) {
            words.insert(words.end(), more.begin(), wanted ? more.end() : more.begin());
        };
        option(true, {"--out", folder_, "--seed", std::to_string(plan_.options.seed)});
        option(true, {"--shrink-runs", std::to_string(plan_.shrink_runs)});
        option(plan_.runs != 0, {"--runs", std::to_string(plan_.runs)});
        option(plan_.time_limit != Duration{}, {"--for", duration_word(plan_.time_limit)});
        option(plan_.guided, {"--guided", "--corpus", std::filesystem::absolute(command_.corpus_folder()).string()});
        option(plan_.fail_fast, {"--fail-fast"});
        option(plan_.require_coverage, {"--require-coverage"});
        for (const std::string& glob : command_.excluded) {
            words.push_back("--exclude=" + glob);
        }
        words.emplace_back("--");
        words.insert(words.end(), command_.globs.begin(), command_.globs.end());
        // The script opens its own log, because sbatch would expand any % in the path.
        return fmt::format(R"(#!/usr/bin/env bash
exec >>{0}/"shard-$SLURM_ARRAY_TASK_ID.log" 2>&1
exec {1} campaign --shard "$SLURM_ARRAY_TASK_ID/{2}" --workers {3} {4}
)",
                           shell_command({folder_}),
                           shell_command({std::filesystem::read_symlink("/proc/self/exe").string()}), plan_.shard.count,
                           command_.workers != 0 ? std::to_string(command_.workers) : R"("${SLURM_CPUS_ON_NODE:-1}")",
                           shell_command(words));
    }

    void submit(const Ranges& shards, bool again) const {
        std::vector<std::string> words{"sbatch", "--output=/dev/null"};
        if (command_.workers != 0) {
            words.push_back(fmt::format("--cpus-per-task={}", command_.workers));
        }
        words.insert(words.end(), command_.slurm.sbatch_words.begin(), command_.slurm.sbatch_words.end());
        words.insert(words.end(), {"--wait", "--parsable", "--job-name=" + name_, "--array=" + ranges_text(shards, ","),
                                   folder_ + "/task.sh"});
        if (!command_.report.quiet) {
            tell(fmt::format("{}: {}\n", again ? "submitting lost shards again" : "submitting", shell_command(words)));
        }
        const std::string job = SlurmCall{words}.wait();
        if (interrupts() > 0) {
            cancel();
            throw Interrupted{};
        }
        // sbatch exits with the status of the worst task, so only a missing job number shows that the submission was
        // refused.
        if (job.empty()) {
            throw CommandError{"sbatch did not accept the job array"};
        }
    }

    // By name, because sbatch may not have printed the number yet. scancel talks to one cluster at a time.
    void cancel() const {
        const std::vector<std::string> words{"scancel", "--name=" + name_, fmt::format("--user={}", ::getuid())};
        const std::string clusters = clusters_in(command_.slurm.sbatch_words);
        bool cancelled = !clusters.empty() || run_scancel(words);
        for (const auto cluster : std::views::split(clusters, ',')) {
            std::vector<std::string> there = words;
            there.push_back("--clusters=" + std::string{cluster.begin(), cluster.end()});
            cancelled = run_scancel(there) && cancelled;
        }
        if (cancelled) {
            tell("The job array is cancelled. --resume keeps the shards that had finished.\n");
        }
    }

    const CampaignCommand& command_;
    CampaignPlan plan_;
    std::string folder_;
    std::string name_;
};

}  // namespace

Results run_on_slurm(const CampaignCommand& command, CampaignPlan plan) {
    return JobArray{command, std::move(plan)}.run();
}

}  // namespace sluice::runner
