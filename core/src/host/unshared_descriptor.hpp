// A descriptor that a forked child closes, for a file whose closing has to show that this process has gone.
#pragma once

#include <sluice/detail/list.hpp>

#include "descriptor.hpp"

namespace sluice::detail {

class UnsharedDescriptor : public ListNode<UnsharedDescriptor> {
public:
    UnsharedDescriptor() = default;
    UnsharedDescriptor(const UnsharedDescriptor&) = delete;
    UnsharedDescriptor& operator=(const UnsharedDescriptor&) = delete;
    UnsharedDescriptor& operator=(Descriptor descriptor);
    ~UnsharedDescriptor() { *this = Descriptor{}; }

    [[nodiscard]] int get() const { return descriptor_.get(); }
    explicit operator bool() const { return static_cast<bool>(descriptor_); }

private:
    Descriptor descriptor_;
};

}  // namespace sluice::detail
