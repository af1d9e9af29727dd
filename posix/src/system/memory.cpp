#include "memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace sluice::posix {

namespace {

// No call that is simulated takes more at once, and a length that is garbage must not exhaust the simulation's memory.
constexpr std::size_t largest_copy = std::size_t{1} << 30U;

}  // namespace

void* Memory::copy_in(long address, std::size_t size) {
    if (size > largest_copy) {
        throw BadAddress{};
    }
    std::string bytes(size, '\0');
    const iovec here{bytes.data(), size};
    const iovec there{pointer<void>(address), size};
    if (process_vm_readv(process_, &here, 1, &there, 1, 0) != std::ssize(bytes)) {
        throw BadAddress{};
    }
    return copies_.emplace_back(address, bytes, bytes).bytes.data();
}

std::string Memory::text(long address) {
    constexpr std::size_t page = 4096;
    if (address == 0) {
        throw BadAddress{};
    }
    if (process_ == 0) {
        return pointer<const char>(address);
    }
    std::string text;
    while (!text.contains('\0') && text.size() <= PATH_MAX) {
        const long next = address + std::ssize(text);
        const std::size_t size = std::min<std::size_t>(page - (next % page), 256);
        text.append(at<const char>(next, size), size);
    }
    return text.substr(0, text.find('\0'));
}

std::span<char> Memory::room(long address, std::size_t size) {
    if (address == 0 && size > 0) {
        throw BadAddress{};
    }
    return process_ == 0
               ? std::span{pointer<char>(address), size}
               : std::span<char>{copies_.emplace_back(0, std::string(std::min(size, largest_copy), '\0')).bytes};
}

void Memory::store(long address, std::string_view bytes) const {
    const iovec here{const_cast<char*>(bytes.data()), bytes.size()};
    const iovec there{pointer<void>(address), bytes.size()};
    if (bytes.empty() || (process_ == 0 && here.iov_base == there.iov_base)) {
        return;
    }
    if (process_ == 0 && address != 0) {
        std::memcpy(there.iov_base, here.iov_base, bytes.size());
    } else if (process_ == 0 || process_vm_writev(process_, &here, 1, &there, 1, 0) != std::ssize(bytes)) {
        throw BadAddress{};
    }
}

void Memory::copy_back() {
    for (const Copy& copy : copies_) {
        if (copy.address != 0 && copy.bytes != copy.before) {
            store(copy.address, copy.bytes);
        }
    }
}

}  // namespace sluice::posix
