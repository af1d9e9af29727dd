// A blocking call as an executor sees it. The core decides what is called when; the executor only runs it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sluice/blocking.hpp>
#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>

namespace sluice::detail {

// All but `run` and `fail` is for the runtime's thread.
struct BlockingCall {
    enum class Stage : std::uint8_t { Waiting, Begun, Returned, Hung, TurnedAway };

    // Says that a thread is free for it. False if it is no longer wanted, and the executor then forgets it.
    bool begin();
    // After `begin`, the executor calls either `run` or `fail`, on any thread.
    void run() noexcept;
    void fail(Trouble how, std::string why) noexcept;
    // The executor calls this last.
    void end() const;

    [[nodiscard]] std::string title() const { return "call '" + what + "' on '" + boundary_name + "': "; }

    std::string boundary_name;
    std::string what;
    std::move_only_function<void()> task;
    std::optional<std::string> failure;
    Trouble trouble = Trouble::Exception;
    std::atomic<bool> returned = false;

    BoundaryState* boundary = nullptr;  // null once the boundary no longer needs the call
    Scope* caller = nullptr;            // null once the caller has stopped waiting
    JobNumber job = 0;
    std::uint64_t number = 0;  // from `begin` on
    Stage stage = Stage::Waiting;
};

class CallRunner {
public:
    virtual ~CallRunner() = default;

    // `pinned` is null, or the place where the boundary keeps whatever the executor pins its calls to.
    virtual void dispatch(std::shared_ptr<BlockingCall> call, std::shared_ptr<void>* pinned) = 0;
    // Calls the boundary's `interrupt`.
    virtual void interrupt(BlockingCall& /*call*/, const std::function<void()>& function) { function(); }
    // The call is hung, and is not expected to return.
    virtual void hung(BlockingCall& /*call*/) {}
};

}  // namespace sluice::detail
