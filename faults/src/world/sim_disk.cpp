#include <sluice/disk.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "engine/injector.hpp"

namespace sluice {
namespace detail {
namespace {

class SimDisk final : public Disk, public Target {
public:
    SimDisk(SimExecutor& executor, const std::string& its_name)
        : Disk({}, its_name), Target(Place::Disk, its_name), injector_(executor.extension<Injector>()) {
        injector_.add(*this);
    }

    Stored<std::uint64_t> open() override {
        const std::uint64_t size = SLUICE_TRY(Disk::open());
        decay(0, size);
        return size;
    }

    Stored<void> read(std::uint64_t offset, std::span<char> into) override {
        SLUICE_TRY(attempt("read"));
        return Disk::read(offset, into);
    }

    Stored<std::string> fetch(Scope& scope, std::uint64_t offset, std::size_t size) override {
        SLUICE_TRY(scope.sleep(scope.marked() ? Duration{} : slowness("read")));
        if (offset <= bytes().size() && size <= bytes().size() - offset) {
            decay(offset, size);
        }
        return Disk::fetch(scope, offset, size);
    }

    Stored<void> rewrite_from(std::uint64_t offset, std::string_view more) override {
        contents().resize(offset);
        synced_ = std::min<std::size_t>(synced_, offset);
        if (!more.empty()) {
            SLUICE_TRY(write(more));
        }
        return sync();
    }

    Stored<void> append(Scope& scope, std::string more) override {
        if (scope.marked()) {
            SLUICE_TRY(scope.yield());
        }
        SLUICE_TRY(write(more));
        SLUICE_TRY(scope.sleep(sync_time + slowness("sync")));
        return sync();
    }

    // As a file does it: the new bytes are synced beside the old, and then the change of name is synced.
    Stored<void> replace_all(Scope& scope, std::string whole) override {
        if (scope.marked()) {
            SLUICE_TRY(scope.yield());
        }
        SLUICE_TRY(attempt("write"));
        if (strike(FaultKind::DiskFull, "write")) {
            return no_space();
        }
        SLUICE_TRY(scope.sleep(sync_time + slowness("sync")));
        if (scope.marked()) {
            SLUICE_TRY(scope.yield());
        }
        SLUICE_TRY(attempt("sync"));
        contents().resize(synced_);
        replaced_ = std::exchange(contents(), std::move(whole));
        synced_ = bytes().size();
        SLUICE_TRY(scope.sleep(sync_time + slowness("sync")));
        return sync();
    }

    void host_lost_power() override {
        if (replaced_) {
            end_replacement(!strike(FaultKind::LoseUnsynced, "sync"));
        }
        const std::size_t size = bytes().size();
        if (size == synced_) {
            return;
        }
        if (strike(FaultKind::LoseUnsynced, "sync")) {
            contents().resize(synced_);
        } else if (auto torn = strike(FaultKind::TornWrite, "sync")) {
            contents().resize(synced_ + part_of(size - synced_, *torn));
            if (injector_.detail(*torn, 2, torn->bits % 2, "whether zeros follow the torn write") == 1) {
                contents().resize(size);
            }
        }
        synced_ = bytes().size();
    }

private:
    static Stored<void> no_space() {
        return std::unexpected(StorageError{StorageError::Kind::Full, "write: No space left on device"});
    }

    void end_replacement(bool holds) {
        if (std::optional<std::string> old = std::exchange(replaced_, std::nullopt); old && !holds) {
            contents() = std::move(*old);
            synced_ = bytes().size();
        }
    }

    std::optional<Strike> strike(FaultKind kind, std::string_view operation) {
        return injector_.strike(kind, {.target = this, .where = label(), .request = operation});
    }

    // Never the whole.
    std::size_t part_of(std::size_t whole, Strike& how) {
        if (const std::optional<double> amount = how.fault->amount) {
            return std::min(static_cast<std::size_t>(std::clamp(*amount, 0.0, 1.0) * static_cast<double>(whole)),
                            whole - 1);
        }
        const std::size_t gaps = whole - 1;
        return gaps == 0 ? 0 : 1 + injector_.detail(how, gaps, scale(how.bits, gaps), "where the write is torn");
    }

    Duration slowness(std::string_view operation) {
        return strike(FaultKind::SlowDisk, operation).value_or(Strike{}).length;
    }

    Stored<void> attempt(std::string_view operation) {
        if (strike(FaultKind::DiskError, operation)) {
            return std::unexpected(
                StorageError{StorageError::Kind::Failed, std::string{operation} + ": Input/output error"});
        }
        return {};
    }

    Stored<void> write(std::string_view more) {
        SLUICE_TRY(attempt("write"));
        if (auto full = more.empty() ? std::nullopt : strike(FaultKind::DiskFull, "write")) {
            contents() += more.substr(0, part_of(more.size(), *full));
            return no_space();
        }
        contents() += more;
        return {};
    }

    Stored<void> sync() {
        Stored<void> outcome = attempt("sync");
        end_replacement(outcome.has_value());
        if (!outcome) {
            contents().resize(synced_);
        }
        synced_ = bytes().size();
        return outcome;
    }

    void decay(std::size_t offset, std::size_t size) {
        if (auto flip = size > 0 ? strike(FaultKind::FlipBit, "read") : std::nullopt) {
            const std::uint64_t bit = injector_.detail(*flip, size * 8, scale(flip->bits, size * 8), "which bit flips");
            char& byte = contents()[offset + (bit / 8)];
            byte = static_cast<char>(byte ^ (1 << (bit % 8)));
        }
    }

    Injector& injector_;
    std::size_t synced_ = 0;
    std::optional<std::string> replaced_;  // the old bytes, until their replacement is durable
};

struct DiskTable final : Extension {
    explicit DiskTable(SimExecutor& /*executor*/) {}

    std::map<std::string, SimDisk, std::less<>> disks;
};

}  // namespace
}  // namespace detail

Disk& disk_named(Simulation& sim, std::string_view name) {
    if (name.empty()) {
        throw Misuse("a disk needs a name");
    }
    detail::SimExecutor& executor = detail::executor_of(sim);
    const std::string key{name};
    return executor.extension<detail::DiskTable>().disks.try_emplace(key, executor, key).first->second;
}

}  // namespace sluice
