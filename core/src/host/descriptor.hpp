// A file descriptor with an owner.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace sluice::detail {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        reset(std::exchange(other.number_, -1));
        return *this;
    }
    ~Descriptor() { reset(); }

    void reset(int number = -1) {
        if (const int old = std::exchange(number_, number); old >= 0) {
            close(old);
        }
    }

    // -1 when there is none, which `poll` ignores.
    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_ = -1;
};

// Throws if a system call has failed. Use it where there is no way to recover.
inline int or_throw(int result, const char* call) {
    if (result < 0) {
        throw std::system_error(errno, std::system_category(), call);
    }
    return result;
}

auto despite_signals(auto call) {
    auto result = call();
    while (result < 0 && errno == EINTR) {
        result = call();
    }
    return result;
}

}  // namespace sluice::detail
