// An open file descriptor with one owner.
#pragma once

#include <unistd.h>

#include <utility>

namespace sluice::runner {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { reset(); }

    // -1 when there is none, which `poll` ignores.
    [[nodiscard]] int get() const { return number_; }

    void reset(int number = -1) {
        if (const int old = std::exchange(number_, number); old >= 0) {
            ::close(old);
        }
    }

private:
    int number_ = -1;
};

}  // namespace sluice::runner
