// The cases in this folder are plain POSIX code. Each runs on the real kernel, as a linked guest and in a rig, and has
// to note the same results and the same errno in all three.
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace plain {

using namespace std::chrono_literals;

inline constexpr int long_enough = 30'000;

inline sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}
inline sockaddr* plain_address(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

struct Probe {
    void note(const std::string& what, long result) {
        notes.push_back(what + " = " + std::to_string(result) +
                        (result < 0 ? std::string{" "} + strerrorname_np(errno) : ""));
    }

    // Up to the first line's end, however the reads split it.
    void note_line(int descriptor) {
        std::string line;
        for (char byte = 0; !line.ends_with('\n') && read(descriptor, &byte, 1) == 1;) {
            line += byte;
        }
        notes.push_back(line);
    }

    void note_events(int descriptor, short wanted, int limit) {
        pollfd watched{descriptor, wanted, 0};
        note("poll", poll(&watched, 1, limit));
        note("its events", watched.revents);
    }

    [[nodiscard]] int open_raw(cc_t least, cc_t tenths) const {
        const int terminal = open(path.c_str(), O_RDWR | O_NOCTTY);
        termios line{};
        tcgetattr(terminal, &line);
        cfmakeraw(&line);
        cfsetspeed(&line, B115200);
        line.c_cc[VMIN] = least;
        line.c_cc[VTIME] = tenths;
        tcsetattr(terminal, TCSANOW, &line);
        return terminal;
    }

    int connect_to_peer(int type) {
        const int made = socket(AF_INET, type, 0);
        sockaddr_in address = loopback(type == SOCK_DGRAM ? udp_port : tcp_port);
        note("connect", connect(made, plain_address(address), sizeof address));
        return made;
    }

    std::string folder;
    std::string path = folder + "/peer";
    int tcp_port = 0;
    int udp_port = 0;
    std::vector<std::string> notes{};
};

struct Case {
    void (*code)(Probe&);
    bool needs_peer;  // that of tests/wires/, at the probe's path and ports
};

inline std::map<std::string, Case>& cases() {
    static std::map<std::string, Case> all;
    return all;
}

}  // namespace plain

#define NOTE(call) probe.note(#call, call)

#define PLAIN_JOIN(left, right) left##right
#define PLAIN_CASE_NUMBERED(name, needs_peer, number)                              \
    static void PLAIN_JOIN(code_, number)(Probe & probe);                          \
    static const bool PLAIN_JOIN(listed_, number) =                                \
        cases().emplace(name, Case{PLAIN_JOIN(code_, number), needs_peer}).second; \
    static void PLAIN_JOIN(code_, number)(Probe & probe)
#define PLAIN_CASE(name, needs_peer) PLAIN_CASE_NUMBERED(name, needs_peer, __COUNTER__)
