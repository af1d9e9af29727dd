#include "start_checker.hpp"

namespace sluice::detail {

Tally StartChecker::tally() const {
    return {Tally::Kind::Job, {}, submitted_, started_, started_ == 0 ? why_none_started() : std::string{}};
}

void StartChecker::refused(const Caption& caption) {
    if (refusal_.empty()) {
        refusal_ = std::string{caption.name.text()} +
                   (running_ ? " was refused because its lanes are not declared; boot with declare(lanes<...>())"
                             : " was submitted while the simulation was not booted; submit it after boot()");
    }
}

std::string StartChecker::why_none_started() const {
    if (!ever_booted_) {
        return "there was no boot; call sim.boot(), and check that it is not refused";
    }
    if (submitted_ == 0) {
        return "the scenario submitted none";
    }
    return !refusal_.empty() ? refusal_ : "each was cancelled or refused first; let it run with settle() or advance()";
}

}  // namespace sluice::detail
