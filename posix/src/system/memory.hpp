// The guest's memory, for the length of one call. That of a linked guest is used in place. That of a program is in
// another process, so it is copied in, and what the call has changed is copied back.
#pragma once

#include <sys/types.h>

#include <concepts>
#include <list>
#include <span>
#include <string>
#include <string_view>

#include "inside/protocol.hpp"

namespace sluice::posix {

// The call gives EFAULT.
struct BadAddress {};

class Memory {
public:
    // 0 is this process.
    explicit Memory(pid_t process) : process_(process) {}

    // Null for null.
    template <class Pointee>
    Pointee* at(long address, std::size_t count = 1) {
        return process_ == 0 || address == 0 ? pointer<Pointee>(address)
                                             : static_cast<Pointee*>(copy_in(address, count * sizeof(Pointee)));
    }

    [[nodiscard]] std::string text(long address);

    // A place to put bytes before they are given to `store`. What it holds is unknown.
    std::span<char> room(long address, std::size_t size);
    void store(long address, std::string_view bytes) const;

    // The call has ended.
    void copy_back();

private:
    struct Copy {
        long address;
        std::string bytes;
        std::string before;
    };

    void* copy_in(long address, std::size_t size);

    pid_t process_;
    std::list<Copy> copies_;
};

// It converts to whatever the call takes in its place.
struct Argument {
    template <class Pointee>
    operator Pointee*() const {
        return memory.at<Pointee>(value);
    }
    template <std::integral Number>
    operator Number() const {
        return static_cast<Number>(value);
    }

    template <class Pointee>
    [[nodiscard]] Pointee& one() const {
        return *many<Pointee>(1).data();
    }

    template <class Element>
    [[nodiscard]] std::span<Element> many(std::size_t count) const {
        return value != 0 || count == 0 ? std::span{memory.at<Element>(value, count), count} : throw BadAddress{};
    }

    [[nodiscard]] std::string_view bytes(std::size_t size) const { return {many<const char>(size).data(), size}; }
    [[nodiscard]] std::string text() const { return memory.text(value); }

    Memory& memory;
    long value;
};

}  // namespace sluice::posix
