// Runs a JobTree, through the public interface alone.
#include <sluice/job_tree.hpp>

#include <memory>
#include <stdexcept>

namespace sluice::detail {
namespace {

constexpr auto tree_exception_text = "a step of the job tree threw";

struct TreeRun {
    TreeStep root;
    TreeHooks hooks;
    std::size_t submissions = 0;
};

// One job of a tree, whatever its lane. It tells the watcher when it is made and when it is destroyed.
class TreeMember {
public:
    TreeMember(TreeRun& run, const TreeStep& step, std::size_t parent)
        : run_(&run), self_{.job = run.submissions++, .parent = parent, .step = &step} {
        tell(TreeMoment::What::Submitting);
    }
    TreeMember(TreeMember&& other) noexcept : run_(std::exchange(other.run_, nullptr)), self_(other.self_) {}
    TreeMember& operator=(TreeMember&&) = delete;
    ~TreeMember() { tell(TreeMoment::What::Destroyed); }

    Result<void> attempt(Scope& scope) const {
        tell(TreeMoment::What::AttemptBegan);
        const Parting parting{*this, TreeMoment::What::AttemptEnded};
        return perform(scope, self_.step->steps);
    }

    Result<void> clean_up(Scope& scope) const {
        tell(TreeMoment::What::CleanupBegan);
        const Parting parting{*this, TreeMoment::What::CleanupEnded};
        return perform(scope, self_.step->cleanup);
    }

    // Into the scope, or into a Work.
    Handle<void> submit_to(auto& receiver) &&;

private:
    struct Parting {
        const TreeMember& member;
        TreeMoment::What what;

        ~Parting() { member.tell(what); }
    };

    void tell(TreeMoment::What what) const {
        if (run_ != nullptr && run_->hooks.watch) {
            TreeMoment moment = self_;
            moment.what = what;
            run_->hooks.watch(moment);
        }
    }

    struct Child {
        Handle<void> handle;
        bool taken = false;
    };

    Result<void> perform(Scope& scope, const std::vector<TreeStep>& steps) const;
    Result<void> perform(Scope& scope, const TreeStep& step, std::vector<Child>& children) const;

    TreeRun* run_;
    TreeMoment self_;
};

template <TreeLane Lane>
struct TreeJob {
    static constexpr auto name = "tree-job";
    static constexpr auto lane = Lane;
    static constexpr auto policy = Policy{.timeout = Duration::max()};

    TreeMember member;

    Result<void> attempt(Scope& scope) const { return member.attempt(scope); }
};

template <TreeLane Lane>
struct TidyTreeJob : TreeJob<Lane> {
    static constexpr auto cleanup_timeout = tree_cleanup_timeout;

    Result<void> cleanup(Scope& scope) const { return this->member.clean_up(scope); }
};

Handle<void> TreeMember::submit_to(auto& receiver) && {
    const TreeStep& step = *self_.step;
    const auto submit = [&](auto plain) {
        return receiver.submit(job(std::move(plain)).under(step.policy).priority(step.priority));
    };
    const auto on = [&]<TreeLane Lane>(std::integral_constant<TreeLane, Lane>) {
        TreeJob<Lane> plain{std::move(*this)};
        return step.cleans_up ? submit(TidyTreeJob<Lane>{std::move(plain)}) : submit(std::move(plain));
    };
    switch (step.lane) {
        case TreeLane::Triple: return on(std::integral_constant<TreeLane, TreeLane::Triple>{});
        case TreeLane::Pair: return on(std::integral_constant<TreeLane, TreeLane::Pair>{});
        case TreeLane::Serial: return on(std::integral_constant<TreeLane, TreeLane::Serial>{});
        case TreeLane::Tight: return on(std::integral_constant<TreeLane, TreeLane::Tight>{});
        case TreeLane::Any: break;
    }
    return on(std::integral_constant<TreeLane, TreeLane::Any>{});
}

Result<void> TreeMember::perform(Scope& scope, const std::vector<TreeStep>& steps) const {
    std::vector<Child> children;
    for (const TreeStep& step : steps) {
        if (const Result<void> done = perform(scope, step, children); !done && !step.goes_on) {
            return done;
        }
    }
    return {};
}

Result<void> TreeMember::perform(Scope& scope, const TreeStep& step, std::vector<Child>& children) const {
    const auto section = [&](Scope& inner) { return perform(inner, step.steps); };
    Child* const picked = children.empty() ? nullptr : &children[children.size() - 1 - (step.number % children.size())];
    switch (step.kind) {
        case TreeStep::Kind::Yield: return scope.yield("tree");
        case TreeStep::Kind::Sleep: return scope.sleep(step.length);
        case TreeStep::Kind::Act: return run_->hooks.act ? run_->hooks.act(scope, step.number) : Result<void>{};
        case TreeStep::Kind::Within: return scope.within(step.length, section);
        case TreeStep::Kind::Uninterrupted: return scope.uninterrupted(step.length, section);
        case TreeStep::Kind::Throw: throw std::runtime_error(tree_exception_text);
        case TreeStep::Kind::Fail:
            return scope.attempt_number() - 1 <= step.number ? std::unexpected(Refusal::Unavailable) : Result<void>{};
        case TreeStep::Kind::Submit:
            children.push_back({TreeMember{*run_, step, self_.job}.submit_to(scope)});
            if (self_.job == 0 || step.goes_on) {
                children.back().handle.acknowledge();
            }
            break;
        case TreeStep::Kind::Await:
            if (picked != nullptr && !picked->taken) {
                SLUICE_TRY(join_all(scope, picked->handle));
                picked->taken = true;
                return picked->handle.take();
            }
            break;
        case TreeStep::Kind::Cancel:
            if (picked != nullptr) {
                picked->handle.cancel();
            }
            break;
    }
    return {};
}

}  // namespace
}  // namespace sluice::detail

sluice::Handle<void> sluice::submit_tree(Simulation& sim, JobTree tree, TreeHooks hooks) {
    TreeStep root{
        .kind = TreeStep::Kind::Submit, .steps = std::move(tree.steps), .policy = {.timeout = Duration::max()}};
    auto& run = sim.make<detail::TreeRun>(detail::TreeRun{.root = std::move(root), .hooks = std::move(hooks)});
    sim.expect_panic(detail::tree_exception_text);
    const Work work = sim.work();
    return detail::TreeMember{run, run.root, 0}.submit_to(work);
}
