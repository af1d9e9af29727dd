// An event that any number of jobs can wait for, such as "homed" or "abort requested".
#pragma once

#include <string_view>

#include <sluice/watch.hpp>

namespace sluice {

/// It stays set until it is cleared. The rules of `Watch` apply.
class Flag {
public:
    explicit Flag(std::string_view name) : state_(name, false) {}

    /// Wakes every job that waits, even if a `clear` follows before they run.
    void set() { state_.set(true); }
    void clear() { state_.set(false); }
    [[nodiscard]] bool is_set() const { return state_.get(); }

    [[nodiscard]] Result<void> wait(Scope& scope, Site site = Site::here()) const {
        SLUICE_TRY(state_.until(scope, [](bool raised) { return raised; }, site));
        return {};
    }

private:
    Watch<bool> state_;
};

}  // namespace sluice
