// Ties a port or a listener to the boot in which a job first uses it, so that what it has open ends with that boot.
// Either may end first, and a boot keeps nothing of those that are gone.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "helper_watch.hpp"
#include "kernel/services.hpp"

namespace sluice::detail {

class BootBinding : public ListNode<BootBinding> {
public:
    // `close` runs after a stop's last job, while the stop can still wait for the last bytes. `end` runs when the boot
    // ends in any way, and has to destroy this binding.
    BootBinding(Services& its_services, std::string its_name, std::function<void()> close, std::function<void()> end)
        : services(its_services),
          name(shared_name(std::move(its_name))),
          close_(std::move(close)),
          end_(std::move(end)) {
        services.boot_objects.one<All>(services).list.push_back(*this);
    }
    BootBinding(const BootBinding&) = delete;
    BootBinding& operator=(const BootBinding&) = delete;
    ~BootBinding() { unlink(); }

    Services& services;
    // The records of doubt share it, since a port may be gone before the attempt that wrote to it has ended.
    const std::shared_ptr<const Name> name;
    HelperWatch helper;

private:
    struct All {
        explicit All(Services& services) {
            services.boot_objects.after_last_job.emplace_back([this] {
                for (const BootBinding& binding : list) {
                    binding.close_();
                }
            });
        }
        All(const All&) = delete;
        All& operator=(const All&) = delete;
        ~All() {
            while (!list.empty()) {
                list.back().close_();
                std::exchange(list.back().end_, nullptr)();
            }
        }

        List<BootBinding> list;
    };

    static std::shared_ptr<const Name> shared_name(std::string text) {
        const auto both = std::make_shared<std::pair<std::string, Name>>(std::move(text), Name{});
        both->second = Name{both->first};
        return {both, &both->second};
    }

    std::function<void()> close_;
    std::function<void()> end_;
};

}  // namespace sluice::detail
