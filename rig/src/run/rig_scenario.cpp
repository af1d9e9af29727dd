#include "rig_scenario.hpp"

#include <sys/syscall.h>

#include <filesystem>

#include "bench.hpp"
#include "inside/trap.hpp"
#include "output.hpp"
#include "program/program.hpp"

namespace sluice::rig {

namespace {

void judge_exit(posix::Process& process, const Rig& rig, const Output& output) {
    if (process.status && !rig.exits.contains(*process.status)) {
        const auto [key, text] = output.complaint();
        const std::string status = std::to_string(*process.status);
        const std::string signal = process.fatal_signal != 0 ? posix::name_of_signal(process.fatal_signal) : "";
        const std::string site = process.crash_site.empty() ? "" : " " + process.crash_site;
        // After a fault of memory, the last line is mere logging.
        const bool explains = signal.empty() || signal == "SIGABRT" || text.starts_with("\nTraceback");
        process.fail(
            Verdict::Panicked,
            (signal.empty() ? "exit status " + status : signal) + (explains && !key.empty() ? ": " + key : site),
            (signal.empty() ? "the program exited with status " + status
                            : "the program was killed by " + signal + site + ", which counts as status " + status) +
                (explains ? text : ""));
    } else if (const auto thrown = output.survived_exception()) {
        process.fail(Verdict::Panicked, "in a thread: " + thrown->key,
                     "an exception ended a thread of the program, a task or an exit handler" + thrown->text);
    }
}

void run_rig(Simulation& sim, const Rig& rig, Program& program, bool echoes) {
    Bench& bench = Bench::set_up(sim, rig);
    posix::Process& process = posix::process_named(sim, "program");
    for (std::size_t at = 0; at < rig.wires.size(); ++at) {
        process.attach(rig.wires[at].place, *bench.links[at]);
    }
    for (const detail::ScriptStep& step : rig.steps) {
        detail::arm_step(process.executor, step);
    }
    auto& output = sim.make<Output>(process.executor, rig);
    process.on_output = [&output, echoes](bool is_error, std::string_view text) {
        if (echoes) {
            posix::real_call(SYS_write, {STDERR_FILENO, reinterpret_cast<long>(text.data()), std::ssize(text)});
        }
        output.add(is_error, text);
    };
    sim.boot(Builder<>{}).value();
    program.start_in(process);
    process.await_end(rig.limit);
    output.flush();
    judge_exit(process, rig, output);
    if (!process.executor.verdicts.failed()) {
        bench.await_quiet();
        bench.check_the_end();
        output.check_the_end();
    }
}

}  // namespace

std::string folder_of(const std::string& path) {
    return std::filesystem::canonical(std::filesystem::absolute(path).parent_path());
}

runner::LoadedRig load_rig(const runner::Isolation& isolation, const std::string& text) {
    const std::string& path = isolation.rig_file;
    const auto rig = std::make_shared<const Rig>(read_and_try_rig(text, folder_of(path)));
    const Result<Command, std::string> command =
        rig->command.words.empty() ? std::unexpected(R"(a rig needs one, such as command = ["python3", "expose.py"])")
                                   : resolved(rig->command);
    if (!command) {
        detail::throw_script_error(rig->command_line, "command", command.error());
    }
    static_cast<void>(Launched{*command});  // so that a library which is missing is an error, and no failed run
    const auto program = std::make_shared<Program>(*command, isolation.under_gdb);
    return {{std::filesystem::path{path}.stem(),
             [rig, program, echoes = isolation.echo](Simulation& sim) { run_rig(sim, *rig, *program, echoes); }},
            files_of(*command)};
}

}  // namespace sluice::rig
