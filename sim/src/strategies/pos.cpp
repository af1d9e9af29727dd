// Partial order sampling (Yuan, Yang and Gu, CAV 2018): every ready step has a random priority, and when one runs,
// those that touch the same object draw again.
#include <memory>
#include <vector>

#include "base/key_table.hpp"
#include "executor/generator.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

// When many steps draw again, only the best draw matters until one of them runs. So only that one is drawn, and a step
// costs the same however many jobs wait for its object.
class PosPicker final : public Picker {
public:
    explicit PosPicker(std::uint64_t seed) : generator_(seed, 5) { prefers_some_jobs = true; }

    void add(Step& step) override {
        const std::uint64_t key = generator_.earliest_of(1);
        if (step.object == 0) {
            return unnamed_.push(step, key);
        }
        Group& group = group_of(step);
        step.seat = static_cast<std::uint32_t>(group.steps.size());
        group.steps.push_back(&step);
        if (group.place == not_in_heap || key < groups_.key_at(group.place)) {
            lead(group, step, key);
        }
    }

    void remove(Step& step) override {
        if (step.object == 0) {
            return unnamed_.remove(step);
        }
        Group& group = group_of(step);
        std::vector<Step*>& steps = group.steps;
        steps.back()->seat = step.seat;
        steps[step.seat] = steps.back();
        steps.pop_back();
        if (steps.empty()) {
            return groups_.remove(group);
        }
        Step& leader = *steps[generator_.below(steps.size())];
        lead(group, leader, generator_.earliest_of(steps.size()));
    }

    Step& pick(const Moment& /*moment*/) override {
        const bool named = unnamed_.empty() || (!groups_.empty() && groups_.top_key() < unnamed_.top().key);
        return named ? *groups_.top().leader : unnamed_.top().step;
    }

private:
    struct Group {
        std::vector<Step*> steps;
        Step* leader = nullptr;
        std::uint32_t place = not_in_heap;
    };

    Group& group_of(const Step& step) {
        const auto [group, made] = by_object_.at(step.object);
        if (made) {
            group = std::make_unique<Group>();
        }
        return *group;
    }

    void lead(Group& group, Step& leader, Wide key) {
        if (group.place != not_in_heap) {
            groups_.remove(group);
        }
        group.leader = &leader;
        groups_.push(group, key);
    }

    Generator generator_;
    Ranking unnamed_;
    Heap<Group, &Group::place> groups_;
    KeyTable<std::unique_ptr<Group>> by_object_;
};

}  // namespace

std::unique_ptr<Picker> make_pos_picker(std::uint64_t seed) { return std::make_unique<PosPicker>(seed); }

}  // namespace sluice::detail
