#include "unshared_descriptor.hpp"

#include <pthread.h>

#include <mutex>

namespace sluice::detail {
namespace {

struct AllUnshared {
    std::mutex mutex;
    List<UnsharedDescriptor> list;
};

// It is never destroyed, since a descriptor may end after the statics have.
AllUnshared& all_unshared() {
    static auto& all = *new AllUnshared;
    return all;
}

}  // namespace

UnsharedDescriptor& UnsharedDescriptor::operator=(Descriptor descriptor) {
    [[maybe_unused]] static const int closed_in_children =
        pthread_atfork([] { all_unshared().mutex.lock(); }, [] { all_unshared().mutex.unlock(); },
                       [] {
                           while (!all_unshared().list.empty()) {
                               all_unshared().list.pop_front().descriptor_ = {};
                           }
                           all_unshared().mutex.unlock();
                       });
    const std::scoped_lock guard{all_unshared().mutex};
    if (linked()) {
        unlink();
    }
    descriptor_ = std::move(descriptor);
    if (descriptor_) {
        all_unshared().list.push_back(*this);
    }
    return *this;
}

}  // namespace sluice::detail
