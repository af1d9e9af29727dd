#include "start_checker.hpp"

#include <algorithm>

#include "kernel/services.hpp"

namespace sluice::detail {

std::vector<Tally> StartChecker::tallies() const {
    if (started_ == 0) {
        return {{Tally::Kind::Job, {}, submitted_, 0, why_none_started()}};
    }
    std::vector<Tally> all = unusable_;
    all.insert(all.begin(), {Tally::Kind::Job, {}, submitted_, started_});
    return all;
}

void StartChecker::note_unusable(std::string name, std::string_view cause) {
    if (std::ranges::find(unusable_, name, &Tally::name) == unusable_.end()) {
        unusable_.push_back({Tally::Kind::Job, std::move(name), 1, 0, std::string{cause}});
    }
}

void StartChecker::disconnected(const Caption& caption) {
    if (caption.text.ends_with(no_hardware_in_a_simulation)) {
        note_unusable("the port '" + std::string{caption.name.text()} + "'", no_hardware_in_a_simulation);
    }
}

void StartChecker::refused(const Caption& caption) {
    if (running_) {
        note_unusable("the job " + std::string{caption.name.text()},
                      "its lanes are not declared; boot with declare(lanes<...>())");
    }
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
    return !refusal_.empty()
               ? refusal_
               : "the run ended, or each was cancelled or refused, before one could start; call settle() or advance()";
}

}  // namespace sluice::detail
