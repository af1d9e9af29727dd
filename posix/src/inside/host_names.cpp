// Looking up a host's name. The C library builds each answer, so that its own functions free it, but it is given only
// numbers, and so asks nobody.
#include <arpa/inet.h>
#include <netdb.h>

#include "interpose.hpp"

namespace sluice::posix {

namespace {

struct NumericHost {
    // Empty text says that the name is not known.
    explicit NumericHost(const char* host) {
        if (const long address = call(Operation::LookUp, host); address >= 0) {
            const in_addr in_network_order{htonl(static_cast<std::uint32_t>(address))};
            inet_ntop(AF_INET, &in_network_order, text.data(), INET_ADDRSTRLEN);
        }
    }

    std::array<char, INET_ADDRSTRLEN> text{};
};

int address_information(const char* host, const char* service, const addrinfo* hints, addrinfo** found);
hostent* host_entry(const char* host);
int host_entry(const char* host, hostent* entry, char* room, size_t size, hostent** found, int* error);

}  // namespace

SLUICE_INTERPOSE(getaddrinfo, int, (const char* host, const char* service, const addrinfo* hints, addrinfo** found),
                 (host, service, hints, found), address_information(host, service, hints, found))
SLUICE_INTERPOSE(gethostbyname, hostent*, (const char* host), (host), host_entry(host))
SLUICE_INTERPOSE(gethostbyname_r, int,
                 (const char* host, hostent* entry, char* room, size_t size, hostent** found, int* error),
                 (host, entry, room, size, found, error), host_entry(host, entry, room, size, found, error))
SLUICE_INTERPOSE(getnameinfo, int,
                 (const sockaddr* address, socklen_t size, char* host, socklen_t host_size, char* service,
                  socklen_t service_size, int flags),
                 (address, size, host, host_size, service, service_size, flags),
                 real_getnameinfo(address, size, host, host_size, service, service_size, flags | NI_NUMERICHOST))
SLUICE_INTERPOSE(gethostbyaddr_r, int,
                 (const void* address, socklen_t length, int family, hostent* entry, char* room, size_t size,
                  hostent** found, int* error),
                 (address, length, family, entry, room, size, found, error),
                 (*found = nullptr, *error = HOST_NOT_FOUND, 0))

namespace {

int address_information(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
    addrinfo numeric = hints != nullptr ? *hints : addrinfo{};
    if (numeric.ai_family == AF_INET6) {
        return EAI_FAMILY;
    }
    numeric.ai_family = AF_INET;
    numeric.ai_flags &= ~AI_ADDRCONFIG;
    if (host == nullptr || (numeric.ai_flags & AI_NUMERICHOST) != 0) {
        return real_getaddrinfo(host, service, &numeric, found);
    }
    numeric.ai_flags |= AI_NUMERICHOST;
    return real_getaddrinfo(NumericHost{host}.text.data(), service, &numeric, found);
}

hostent* host_entry(const char* host) {
    const NumericHost numeric{host};
    h_errno = HOST_NOT_FOUND;
    return numeric.text[0] != 0 ? real_gethostbyname(numeric.text.data()) : nullptr;
}

int host_entry(const char* host, hostent* entry, char* room, size_t size, hostent** found, int* error) {
    const NumericHost numeric{host};
    *found = nullptr;
    *error = HOST_NOT_FOUND;
    return numeric.text[0] != 0 ? real_gethostbyname_r(numeric.text.data(), entry, room, size, found, error) : 0;
}

}  // namespace

}  // namespace sluice::posix
