// The state behind one lessor, for one boot.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <sluice/journal.hpp>
#include <sluice/lease.hpp>
#include <sluice/mutex.hpp>

namespace sluice::detail {

// It has no timer: a lease is found to have expired when someone looks, and the first in line waits until just then.
class LeaseState final : public SyncObject, public std::enable_shared_from_this<LeaseState> {
public:
    LeaseState(Services& services, const std::string& its_name);

    [[nodiscard]] Lessor lessor();
    // The boot has ended.
    void orphan() { retire(first_in_line_); }

    Result<Lease> acquire(Scope& scope, Duration term, Site site);
    Result<std::optional<Lease>> hand_over(Scope& scope, FencingToken from, Duration term, Site site);
    std::optional<Lease> reattach(FencingToken token);
    std::optional<FencingToken> current();

    // These do nothing unless that token's lease is running.
    Duration remaining(FencingToken token);
    bool renew(FencingToken token);
    void detach(FencingToken token);
    void release(FencingToken token);

private:
    struct Running {
        FencingToken token;
        Duration term;
        Instant expires;
        bool attached = true;
    };

    void recover();
    // The lease that has not expired, or null.
    Running* running();
    Running* running(FencingToken token);
    Result<FencingToken> commit_token(Scope& scope, Duration term, Site site);
    Lease begin(FencingToken token, Duration term, std::string_view how);
    void end(std::string_view how);
    void record_state();
    Result<Position> record(FencingToken token, Duration term);
    void report(FencingToken token, std::string_view what);

    Services& services_;
    std::shared_ptr<Log> log_;
    Mutex line_;
    WaitList first_in_line_;
    Instant booted_;
    bool recovered_ = false;
    FencingToken latest_;
    FencingToken recorded_;  // the running lease, according to this boot's last entry
    std::optional<Running> running_;
};

}  // namespace sluice::detail
