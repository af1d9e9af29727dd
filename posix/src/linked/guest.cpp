// The public `Guest`: functions of the scenario's own program, run as a process.
#include <cxxabi.h>

#include <deque>

#include <sluice/posix.hpp>

#include "executor/call_host.hpp"
#include "fiber_side.hpp"
#include "process/probe.hpp"
#include "system/process.hpp"

namespace sluice {

namespace posix {

namespace {

Thread& start_thread_in(Process& process, std::move_only_function<void()> body) {
    std::unique_ptr<Side> side = fiber_side(process.executor, std::move(body));
    if (!side) {
        process.end();
        throw GuestKilled{"the system gave no stack or no thread for the guest '" + process.name + "'"};
    }
    return process.spawn(std::move(side));
}

// Gives what the function threw. The unwinding of `pthread_exit` has to pass.
std::exception_ptr thrown_by(auto& function) {
    try {
        function();
    } catch (const abi::__forced_unwind&) {
        throw;
    } catch (...) {
        return std::current_exception();
    }
    return nullptr;
}

// Runs the calls of one boundary, all on one thread, since some libraries need that.
class BoundaryHost final : public detail::CallHost {
public:
    explicit BoundaryHost(Process& process) : process_(process) {}

    void run(std::move_only_function<void()> function, std::move_only_function<void(bool)> done) override {
        function_ = std::move(function);
        done_ = std::move(done);
        ++calls;
        if (process_.has_ended()) {
            process_.begin(Process::Role::HostsCalls);
        }
        if (worker_ == nullptr || worker_->is_killed) {
            worker_ = &start_thread_in(process_, [this] { work(); });
        }
        worker_->wake();
    }

    void interrupt(std::function<void()> function) override {
        if (!process_.has_ended()) {
            start_thread_in(process_, std::move(function)).detached = true;
        }
    }

    void notice_death() {
        if (done_ && worker_->is_killed) {
            std::exchange(done_, nullptr)(false);
        }
    }

    std::uint64_t calls = 0;

private:
    [[noreturn]] void work() {
        for (;;) {
            leave_guest([this] {
                while (!function_) {
                    worker_->wait({.what = "a call", .for_a_file = true, .interruptible = false});
                }
            });
            function_();
            leave_guest([this] {
                function_ = nullptr;
                std::exchange(done_, nullptr)(true);
            });
        }
    }

    Process& process_;
    Thread* worker_ = nullptr;
    std::move_only_function<void()> function_;
    std::move_only_function<void(bool)> done_;
};

class LinkedGuest final : public Guest {
public:
    explicit LinkedGuest(Process& process) : process_(process) {
        runner::link_guard();  // its symbols hand a guest's calls over
    }

    void attach(std::string_view where, Link& link) override { process_.attach(where, link); }
    void attach(std::string_view where, PortListener& listener) override { process_.attach(where, listener); }
    void start(std::move_only_function<void()> function) override { launch(std::move(function), false, false); }
    [[nodiscard]] bool running() const override { return !process_.has_ended(); }

    void run_calls_of(std::string_view boundary) override {
        const std::string name{boundary};
        detail::set_call_host(process_.executor, name, hosts.try_emplace(name, process_).first->second);
    }

    std::map<std::string, BoundaryHost> hosts;

private:
    void launch(std::move_only_function<void()> function, bool is_awaited, bool gives_status) {
        if (process_.executor.leave_guest != nullptr) {
            throw Misuse("a guest cannot start a guest");
        }
        if (!process_.sim.booted()) {
            process_.sim.boot(Builder<>{}).value();
        }
        process_.begin(Process::Role::RunsFunction);
        process_.is_status_read = gives_status;
        start_thread_in(process_, [this, is_awaited, body = std::move(function)]() mutable {
            std::exception_ptr thrown = thrown_by(body);
            destroy_thread_values();
            const auto finish = [&] {
                if (is_awaited) {
                    thrown_ = std::exchange(thrown, nullptr);
                } else if (thrown) {
                    process_.executor.world.guarded(process_.name,
                                                    [&] { std::rethrow_exception(std::exchange(thrown, nullptr)); });
                }
                process_.exit(0);
            };
            leave_guest(std::cref(finish));  // by reference, so that nothing is allocated for a call that never returns
        });
    }

    int run_to_end(std::move_only_function<void()> function, Duration limit, bool gives_status) override {
        detail::Kernel::require_outside("Guest::run");
        launch(std::move(function), true, gives_status);
        process_.await_end(limit);
        if (thrown_) {
            std::rethrow_exception(std::exchange(thrown_, nullptr));
        }
        if (!process_.status) {
            throw GuestKilled{"the guest '" + process_.name + "' was killed before its function returned"};
        }
        return *process_.status;
    }

    Process& process_;
    std::exception_ptr thrown_;
};

struct LinkedGuests final : detail::Extension {
    explicit LinkedGuests(detail::SimExecutor& its_executor) : executor(its_executor) {}

    void between_steps() override {
        for (auto& [name, guest] : all) {
            for (auto& [boundary, host] : guest.hosts) {
                host.notice_death();
            }
        }
    }

    // With a misspelt name, the library would run outside its guest.
    void finish() override {
        for (const auto& [name, guest] : all) {
            for (const auto& [boundary, host] : guest.hosts) {
                executor.verdicts.report.exercised.push_back(
                    {Tally::Kind::Job, "the boundary '" + boundary + "' in the guest '" + name + "'", 1, host.calls,
                     host.calls == 0 ? "no call was made on a boundary of that name" : ""});
            }
        }
    }

    detail::SimExecutor& executor;
    std::map<std::string, LinkedGuest> all;
};

}  // namespace

}  // namespace posix

Guest& guest(Simulation& sim, std::string_view name) {
    posix::Process& process = posix::process_named(sim, name);
    return process.executor.extension<posix::LinkedGuests>().all.try_emplace(process.name, process).first->second;
}

}  // namespace sluice
