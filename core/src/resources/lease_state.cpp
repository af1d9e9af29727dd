#include "lease_state.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "kernel/services.hpp"

namespace sluice::detail {
namespace {

// A lessor's latest entry says which lease is running, and its highest token is the last one used.
struct LeaseEntry {
    static constexpr auto name = "sluice-lease";

    std::string lessor;
    std::uint64_t token = 0;
    Duration term;  // zero when none is running
};

// What `recover` needs, which is all that a compaction keeps.
std::vector<Entry> latest_and_highest_leases(const std::vector<Entry>& all) {
    struct Needed {
        const Entry* latest = nullptr;
        const Entry* highest = nullptr;
        std::uint64_t token = 0;
    };
    std::map<std::string, Needed> by_lessor;
    for (const Entry& entry : all) {
        const LeaseEntry lease = entry.as<LeaseEntry>().value_or(LeaseEntry{});
        Needed& needed = by_lessor[lease.lessor];
        needed.latest = &entry;
        if (lease.token >= needed.token) {
            needed.highest = &entry;
            needed.token = lease.token;
        }
    }
    std::vector<Entry> kept;
    for (const auto& [lessor, needed] : by_lessor) {
        kept.push_back(*needed.highest);
        kept.push_back(*needed.latest);
    }
    return kept;
}

struct LeaseStates {
    LeaseStates() = default;
    LeaseStates(const LeaseStates&) = delete;
    LeaseStates& operator=(const LeaseStates&) = delete;
    ~LeaseStates() {
        for (const auto& state : all) {
            state->orphan();
        }
    }

    std::vector<std::shared_ptr<LeaseState>> all;
};

void require_positive_term(const Name& lessor, Duration term) {
    if (term <= Duration{}) {
        throw Misuse("a lease of '" + std::string{lessor.text()} + "' was asked for with a term of " + to_string(term) +
                     ": give it a positive one");
    }
}

}  // namespace

Result<Lessor, BootError> install_lessor(Services& services, const std::string& name) {
    if (name.empty()) {
        return refuse_boot("a lessor has an empty name (\"\"): give it one");
    }
    auto& states = services.boot_objects.one<LeaseStates>().all;
    if (std::ranges::any_of(states, [&](const auto& state) { return state->name() == name; })) {
        return refuse_boot("the lessor name '" + name + "' is a duplicate: give each its own");
    }
    const JournalPlan plan{.types = {&entry_type<LeaseEntry, NoState>()},
                           .kept = {{.id = type_id<LeaseEntry>, .choose = latest_and_highest_leases}}};
    SLUICE_TRY(install_journal(services, plan));
    return states.emplace_back(std::make_shared<LeaseState>(services, name))->lessor();
}

LeaseState::LeaseState(Services& services, const std::string& its_name)
    : SyncObject("lessor", its_name),
      services_(services),
      log_(declared_log(services)),
      line_("the line for " + its_name),
      booted_(services.now()) {}

Lessor LeaseState::lessor() {
    Lessor handle;
    handle.state_ = shared_from_this();
    return handle;
}

// At the first use, because the journal is replayed only after everything has been declared.
void LeaseState::recover() {
    recovered_ = true;
    for (const auto& [position, cause, entry] : JournalReader{log_}.all<LeaseEntry>()) {
        if (entry.lessor == name().text()) {
            const FencingToken token{entry.token};
            latest_ = std::max(latest_, token);
            running_.reset();
            if (entry.term > Duration{}) {
                running_ = {.token = token, .term = entry.term, .expires = booted_ + entry.term, .attached = false};
            }
        }
    }
}

LeaseState::Running* LeaseState::running() {
    if (gone() || services_.state() == RuntimeState::Down) {
        return nullptr;
    }
    if (!recovered_) {
        recover();
    }
    if (running_ && services_.now() >= running_->expires) {
        end("has expired");
    }
    return running_ ? &*running_ : nullptr;
}

LeaseState::Running* LeaseState::running(FencingToken token) {
    Running* const lease = running();
    return lease != nullptr && lease->token == token ? lease : nullptr;
}

void LeaseState::report(FencingToken token, std::string_view what) {
    services_.announce(EventKind::LeaseChanged, {name(), what}, 0, token.value);
}

Result<Position> LeaseState::record(FencingToken token, Duration term) {
    recorded_ = term > Duration{} ? token : FencingToken{};
    const LeaseEntry entry{.lessor = std::string{name().text()}, .token = token.value, .term = term};
    return record_in(*log_, type_id<LeaseEntry>, encode(entry), std::nullopt);
}

// If this entry is lost, the next boot only waits out a lease that had ended.
void LeaseState::record_state() {
    static_cast<void>(running_ ? record(running_->token, running_->term) : record(latest_, Duration{}));
}

// No token is given out before it is durable, so nobody has seen a token that a power cut loses.
Result<FencingToken> LeaseState::commit_token(Scope& scope, Duration term, Site site) {
    const FencingToken token{++latest_.value};
    SLUICE_TRY(record(token, term));
    if (const Result<void> flushed = flush_in(*log_, scope, site); !flushed) {
        record_state();
        return std::unexpected(flushed.error());
    }
    return token;
}

Lease LeaseState::begin(FencingToken token, Duration term, std::string_view how) {
    running_ = {.token = token, .term = term, .expires = services_.now() + term};
    if (token != recorded_) {
        record_state();  // a failed hand-over has written since, and the journal's last entry must be this lease
    }
    report(token, std::string{how} + " for " + to_string(term));
    first_in_line_.wake_all();  // the new term may be shorter
    return {shared_from_this(), token};
}

void LeaseState::end(std::string_view how) {
    report(running_.value().token, how);
    running_.reset();
    record_state();
    first_in_line_.wake_all();
}

Result<Lease> LeaseState::acquire(Scope& scope, Duration term, Site site) {
    require_positive_term(name(), term);
    SLUICE_TRY(approach(scope, site));
    const Mutex::Guard first = SLUICE_TRY(line_.lock(scope, site));
    while (const Running* const lease = running()) {
        const bool expires = lease->expires != Instant::max();
        SLUICE_TRY(park(scope, first_in_line_, {.value = expires ? 1U : 0U, .until = lease->expires, .site = site}));
    }
    return begin(SLUICE_TRY(commit_token(scope, term, site)), term, "granted");
}

Result<std::optional<Lease>> LeaseState::hand_over(Scope& scope, FencingToken from, Duration term, Site site) {
    require_positive_term(name(), term);
    SLUICE_TRY(approach(scope, site));
    if (running(from) == nullptr) {
        return std::nullopt;
    }
    const FencingToken token = SLUICE_TRY(commit_token(scope, term, site));
    if (running(from) == nullptr) {
        record_state();
        return std::nullopt;
    }
    return begin(token, term, "handed over");
}

std::optional<Lease> LeaseState::reattach(FencingToken token) {
    Running* const lease = running(token);
    if (lease == nullptr || std::exchange(lease->attached, true)) {
        return std::nullopt;
    }
    lease->expires = services_.now() + lease->term;
    report(token, "reattached");
    return Lease{shared_from_this(), token};
}

std::optional<FencingToken> LeaseState::current() {
    const Running* const lease = running();
    return lease != nullptr ? std::optional{lease->token} : std::nullopt;
}

Duration LeaseState::remaining(FencingToken token) {
    const Running* const lease = running(token);
    return lease != nullptr ? lease->expires - services_.now() : Duration{};
}

bool LeaseState::renew(FencingToken token) {
    Running* const lease = running(token);
    if (lease != nullptr) {
        lease->expires = services_.now() + lease->term;
        report(token, "renewed");
    }
    return lease != nullptr;
}

void LeaseState::detach(FencingToken token) {
    if (Running* const lease = running(token)) {
        lease->attached = false;
        report(token, "detached");
    }
}

void LeaseState::release(FencingToken token) {
    if (running(token) != nullptr) {
        end("released");
    }
}

}  // namespace sluice::detail
