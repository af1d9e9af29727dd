#include "mailbox.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace sluice::runner {

void Mailbox::post(Topic topic, std::initializer_list<std::string_view> parts) {
    std::uint64_t size = 0;
    for (const std::string_view part : parts) {
        size += part.size();
    }
    append(bytes_of(topic));
    append(bytes_of(size));
    for (const std::string_view part : parts) {
        append(part);
    }
}

void Mailbox::append(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::uint64_t posted = pulse.posted.load(std::memory_order_relaxed);
        const std::size_t at = posted % pulse.ring.size();
        const std::size_t copied = bytes.copy(&pulse.ring[at], pulse.ring.size() - at);
        bytes.remove_prefix(copied);
        pulse.posted.store(posted + copied, std::memory_order_release);
        if (at + copied == pulse.ring.size()) {
            flush();  // so what is unsent is always one piece of the ring
        }
    }
}

void Mailbox::flush() {
    while (pulse.sent < pulse.posted) {
        const ssize_t sent =
            ::send(socket_, &pulse.ring[pulse.sent % pulse.ring.size()], pulse.posted - pulse.sent, MSG_NOSIGNAL);
        if (sent >= 0) {
            pulse.sent += sent;
        } else if (errno != EINTR) {
            ::_exit(EXIT_FAILURE);  // the runner has gone
        }
    }
}

std::string Mailbox::receive(std::size_t size) const {
    std::string bytes(size, '\0');
    for (std::size_t have = 0; have < size;) {
        const ssize_t got = ::recv(socket_, &bytes[have], size - have, 0);
        if (got > 0) {
            have += got;
        } else if (got == 0 || errno != EINTR) {
            ::_exit(EXIT_FAILURE);
        }
    }
    return bytes;
}

}  // namespace sluice::runner
