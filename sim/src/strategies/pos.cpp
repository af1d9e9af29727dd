// Partial order sampling (Yuan, Yang and Gu, CAV 2018): every ready step has a random priority, and when one runs,
// those that touch the same object draw again.
#include <memory>
#include <vector>

#include "../generator.hpp"
#include "key_table.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

// Of a crowd that all draw again, only the best draw matters until one of them runs. So that alone is drawn, and a step
// costs the same however many jobs wait for its object.
class PosPicker final : public Picker {
public:
    explicit PosPicker(std::uint64_t seed) : generator_(seed, 5) {}

    void add(Step& step) override {
        const Wide key = generator_.earliest_of(1);
        if (step.object == 0) {
            return unnamed_.push(step, key);
        }
        Crowd& crowd = crowd_of(step);
        step.seat = static_cast<std::uint32_t>(crowd.steps.size());
        crowd.steps.push_back(&step);
        if (crowd.place == not_in_heap || key < crowds_.key_at(crowd.place)) {
            lead(crowd, step, key);
        }
    }

    void remove(Step& step) override {
        if (step.object == 0) {
            return unnamed_.remove(step);
        }
        Crowd& crowd = crowd_of(step);
        std::vector<Step*>& steps = crowd.steps;
        steps.back()->seat = step.seat;
        steps[step.seat] = steps.back();
        steps.pop_back();
        if (steps.empty()) {
            return crowds_.remove(crowd);
        }
        Step& leader = *steps[generator_.below(steps.size())];
        lead(crowd, leader, generator_.earliest_of(steps.size()));
    }

    Step& pick(const Moment& /*moment*/) override {
        const bool named = unnamed_.empty() || (!crowds_.empty() && crowds_.top_key() < unnamed_.top_key());
        return named ? *crowds_.top().leader : unnamed_.top();
    }

private:
    struct Crowd {
        std::vector<Step*> steps;
        Step* leader = nullptr;
        std::uint32_t place = not_in_heap;
    };

    Crowd& crowd_of(const Step& step) {
        const auto [crowd, made] = by_object_.at(step.object);
        if (made) {
            crowd = std::make_unique<Crowd>();
        }
        return *crowd;
    }

    void lead(Crowd& crowd, Step& leader, Wide key) {
        if (crowd.place != not_in_heap) {
            crowds_.remove(crowd);
        }
        crowd.leader = &leader;
        crowds_.push(crowd, key);
    }

    Generator generator_;
    Ranking unnamed_;
    Heap<Crowd, &Crowd::place> crowds_;
    KeyTable<std::unique_ptr<Crowd>> by_object_;
};

}  // namespace

std::unique_ptr<Picker> make_pos_picker(std::uint64_t seed) { return std::make_unique<PosPicker>(seed); }

}  // namespace sluice::detail
