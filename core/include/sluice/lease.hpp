// The right to use a resident or a resource for a while. It ends by itself, so a holder that hangs cannot keep it.
//
//     struct Hardware { sluice::Lessor stage_lessor; };
//     builder.declare(sluice::lessor("stage", &Hardware::stage_lessor));
//
//     sluice::Lease lease = SLUICE_TRY(hardware.stage_lessor.acquire(scope, 10s));
//     SLUICE_TRY(move_stage(scope, lease.token(), 25));
//
// A holder can stall between any check and its next action, so `valid()` protects nothing by itself. Send the token
// with each action, and let whatever acts check it: with `Lessor::admits`, or with a `Fence` of its own.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <sluice/builder.hpp>
#include <sluice/scope.hpp>

namespace sluice {

namespace detail {
class LeaseState;
}

/// Identifies a lease. Each lease of one lessor has a higher token than all before it, even across reboots. No lease
/// has the token 0.
struct FencingToken {
    std::uint64_t value = 0;

    friend constexpr auto operator<=>(FencingToken, FencingToken) = default;
};

/// For a device or a server that cannot ask the lessor: it rejects a token once it has seen a later one.
struct Fence {
    FencingToken highest{};

    [[nodiscard]] constexpr bool admit(FencingToken token) {
        highest = std::max(highest, token);
        return token.value != 0 && token == highest;
    }
};

/// A lease is move-only. Its term is measured in monotonic time, and it is released when it is destroyed. Use it on the
/// runtime's thread only.
class [[nodiscard]] Lease {
public:
    /// Not valid, like one that was moved from.
    Lease() = default;
    Lease(Lease&& other) noexcept = default;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease() { release(); }

    /// It stays the same after the lease has ended.
    [[nodiscard]] FencingToken token() const { return token_; }

    /// False from the instant at which it expires, and once it is released, detached or handed over, or its boot ends.
    [[nodiscard]] bool valid() const { return remaining() > Duration{}; }
    [[nodiscard]] Duration remaining() const;

    /// Starts its term again from now, without waiting. A lease that is no longer valid stays so, and gives false.
    [[nodiscard]] bool renew();

    /// Gives a lease with a new token, for a successor, and ends this one. No waiting job can acquire the lease in
    /// between. It gives nothing if this one is no longer valid by then. A refused wait leaves this one as it was.
    [[nodiscard]] Result<std::optional<Lease>> hand_over(Scope& scope, Duration term, Site site = Site::here());

    /// Gives up this object's ownership without ending the lease, which runs on until it expires or is reattached.
    FencingToken detach() noexcept;

    /// Ends the lease. Calling it again does nothing, and it never ends a later holder's lease.
    void release() noexcept;

private:
    friend class detail::LeaseState;

    Lease(std::shared_ptr<detail::LeaseState> state, FencingToken token) : state_(std::move(state)), token_(token) {}

    std::shared_ptr<detail::LeaseState> state_;
    FencingToken token_;
};

/// Grants one lease at a time. It is a member of the application's `Resources`, which the boot fills in; before that,
/// every call throws `Misuse`. Copies are the same lessor, and belong to that boot.
///
/// Tokens are kept in the journal, so they last as long as its storage does. A lease that was running when the power
/// went comes back detached, with its whole term, because nothing says how much of that has passed.
///
/// Their entries are named "sluice-lease", and compaction keeps what a lessor needs. In production, store the journal
/// in a file.
class Lessor {
public:
    /// Waits, oldest first, until no lease is running and the new token is durable. The term starts then. It gives
    /// `Unavailable` if the journal has failed. A refused wait leaves no lease. A term that is not positive throws
    /// `Misuse`.
    [[nodiscard]] Result<Lease> acquire(Scope& scope, Duration term, Site site = Site::here()) const;

    /// Takes up a detached lease that is still running, and renews it. Otherwise it gives nothing.
    [[nodiscard]] std::optional<Lease> reattach(FencingToken token) const;

    /// The token of the lease that is running now.
    [[nodiscard]] std::optional<FencingToken> current() const;

    /// Whether this token's lease is running now. Call it where no later holder can act between the check and the
    /// action, such as in a resident's `serve`.
    [[nodiscard]] bool admits(FencingToken token) const { return current() == token; }

private:
    friend class detail::LeaseState;

    [[nodiscard]] detail::LeaseState& state() const;

    std::shared_ptr<detail::LeaseState> state_;
};

namespace detail {

Result<Lessor, BootError> install_lessor(Services& services, const std::string& name);

template <class Resources>
struct LessorDeclaration {
    std::string name;
    Lessor Resources::* member;

    Result<void, BootError> install(Services& services, Resources& resources) const {
        resources.*member = SLUICE_TRY(install_lessor(services, name));
        return {};
    }
};

}  // namespace detail

/// For `Builder::declare`. The journal knows the lessor by its name; an empty or duplicate one refuses the boot.
template <class Resources>
[[nodiscard]] detail::LessorDeclaration<Resources> lessor(std::string name, Lessor Resources::* member) {
    return {std::move(name), member};
}

}  // namespace sluice
