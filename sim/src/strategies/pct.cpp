// Probabilistic concurrency testing (Burckhardt and others, ASPLOS 2010), at depth 3: every job has a random priority,
// and at two random steps the running job drops below all.
#include <array>

#include "executor/generator.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

class PctPicker final : public Picker {
public:
    explicit PctPicker(std::uint64_t seed) : generator_(seed, 4), salt_(generator_.next()) {
        prefers_some_jobs = true;
        // The length of the run is not known, so the seed guesses it: from 8 picks up, and short more often than long.
        const std::uint64_t doublings = generator_.below(4);
        const std::uint64_t length = std::uint64_t{8} << (doublings + (2 * generator_.geometric(8)));
        for (std::uint64_t& change : changes_) {
            change = 1 + generator_.below(length);
        }
    }

    void add(Step& step) override {
        const std::uint64_t strand = strand_of(step);
        std::uint64_t tier = 0;
        for (std::size_t change = 0; change < changes_.size(); ++change) {
            if (picks_ >= changes_[change] && dropped_[change] == strand) {
                tier = change + 1;
            }
        }
        ranking_.push(step, ranked(tier, scramble(salt_, strand)));
    }

    void remove(Step& step) override { ranking_.remove(step); }

    Step& pick(const Moment& /*moment*/) override {
        ++picks_;
        for (std::size_t change = 0; change < changes_.size(); ++change) {
            if (picks_ == changes_[change]) {
                dropped_[change] = strand_of(ranking_.top().step);
            }
        }
        return ranking_.top().step;
    }

private:
    Generator generator_;
    std::uint64_t salt_;
    std::uint64_t picks_ = 0;
    std::array<std::uint64_t, 2> changes_{};
    std::array<std::uint64_t, 2> dropped_{};
    Ranking ranking_;
};

}  // namespace

std::unique_ptr<Picker> make_pct_picker(std::uint64_t seed) { return std::make_unique<PctPicker>(seed); }

}  // namespace sluice::detail
