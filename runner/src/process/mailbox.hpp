// What a child process shares with the runner: its progress counters (Pulse), and messages that survive its death.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

namespace sluice::runner {

inline constexpr std::uint64_t unknown_step = std::numeric_limits<std::uint64_t>::max();

// It lives in memory that both processes map.
struct Pulse {
    std::atomic<std::uint64_t> runs = 0;             // that the child has begun
    std::atomic<std::uint64_t> seed = 0;             // of the last of them
    std::atomic<std::uint64_t> step = unknown_step;  // in that run, when the runner last asked
    std::atomic<std::uint64_t> done = 0;             // seeds of its batch that a worker has finished
    std::atomic<bool> in_run = false;
    std::atomic<bool> stop = false;             // set by the runner: begin no more runs
    std::atomic<double> first_run_seconds = 0;  // of a worker's batch

    std::atomic<pid_t> fresh_process = 0;  // the copy of the child that is making the runs, if there is one
    std::atomic<bool> answered = false;    // set by that copy when it finishes without dying
    std::atomic<std::uint64_t> answer = 0;

    // Messages pass through this ring on their way to the socket. What a dead child had not sent is still here.
    std::atomic<std::uint64_t> posted = 0;
    std::atomic<std::uint64_t> sent = 0;
    std::array<char, std::size_t{1} << 16U> ring{};
};

enum class Topic : std::uint8_t {
    Header,        // begins a trace
    Event,         // of that trace
    Choice,        // likewise
    WhatIf,        // likewise
    Report,        // ends it
    Number,        // one of a task's figures
    Find,          // of a guided run, which reached something new
    Done,          // a task or a batch has ended, with this result
    WitnessedRun,  // begins a run, whose events and choices follow as they happen
    WitnessedEvent,
    WitnessedChoice,
    WitnessedVerdict,
    Forbidden,  // the guard caught a call
    Leaked,
    BadScript,
    Error,
};

struct Message {
    Topic topic{};
    std::string_view body;
};

template <class T>
    requires std::is_trivially_copyable_v<T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Takes a value from the front of bytes that this same program wrote.
template <class T>
    requires std::is_trivially_copyable_v<T>
T take_value(std::string_view& bytes) {
    T value{};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
    return value;
}

// The child's end. Posting allocates nothing, so it works beside a damaged heap.
class Mailbox {
public:
    Mailbox(Pulse& shared, int socket) : pulse(shared), socket_(socket) {}

    void post(Topic topic, std::initializer_list<std::string_view> parts);
    void flush();
    // Waits for exactly that many bytes from the runner.
    std::string receive(std::size_t size) const;

    Pulse& pulse;

private:
    void append(std::string_view bytes);

    int socket_;
};

}  // namespace sluice::runner
