// Objects that a runtime keeps for code outside the kernel, without knowing their types.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <sluice/builder.hpp>

namespace sluice::detail {

class ObjectStore {
public:
    void keep(std::shared_ptr<void> object) { objects_.push_back(std::move(object)); }

    // The one T in the store. The first call makes it from `args`.
    template <class T>
    T& one(auto&... args) {
        if (T* const known = find<T>()) {
            return *known;
        }
        keep(std::make_shared<T>(args...));
        return *static_cast<T*>(tagged_.emplace_back(&type_tag<T>, objects_.back().get()).second);
    }

    // Null where `one` would make it.
    template <class T>
    [[nodiscard]] T* find() const {
        for (const auto& [tag, object] : tagged_) {
            if (tag == &type_tag<T>) {
                return static_cast<T*>(object);
            }
        }
        return nullptr;
    }

    // Destroys the newest first, since it may refer to older ones.
    void clear() {
        while (!objects_.empty()) {
            const std::shared_ptr<void> newest = std::move(objects_.back());
            objects_.pop_back();
            std::erase_if(tagged_, [&](const auto& entry) { return entry.second == newest.get(); });
        }
    }

private:
    std::vector<std::shared_ptr<void>> objects_;
    std::vector<std::pair<const void*, void*>> tagged_;
};

// What lives for one boot, and the actions that it wants run as that boot starts and ends.
struct BootObjects : ObjectStore {
    using Actions = std::vector<std::move_only_function<void()>>;

    static void run_once(Actions& actions) {
        for (auto& action : std::exchange(actions, {})) {
            action();
        }
    }

    void clear() {
        before_start.clear();
        after_start.clear();
        after_last_job.clear();
        before_end.clear();
        ObjectStore::clear();
    }

    // Everything has been declared. An error refuses the boot.
    std::vector<std::move_only_function<Result<void, BootError>()>> before_start;
    // The runtime takes work, and no job has run yet.
    Actions after_start;
    // A stop has ended every job. These may start background jobs, and it waits for those. Not after a power loss.
    Actions after_last_job;
    // The last thing that a stop does. Not after a power loss.
    Actions before_end;
};

}  // namespace sluice::detail
