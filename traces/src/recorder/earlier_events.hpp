// Events that have left a recorder's window, but that are needed to read, judge or play back the recording.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "failure_kind.hpp"
#include "ring_file.hpp"

namespace sluice::detail::inline traces {

class EarlierEvents {
public:
    // With a file, it keeps each there too.
    explicit EarlierEvents(RingFile* file) : file_(file) {}

    // `words` are the name and then the text.
    void add(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);

    void play(EventSink& sink) const;

private:
    enum class Aspect : std::uint8_t { Name, Slot, Phase };

    // Who gets the file's slots first. Each leaves this many free for those after it, and jobs also give theirs back.
    enum class Rank : std::uint16_t { Job = 512, Traffic = 256, Declaration = 96, Verdict = 0 };

    struct Kept {
        std::uint64_t index = 0;
        Event event{};
        std::string words{};
        std::size_t name_size = 0;
        std::vector<RingSlot*> slots{};
        Rank rank = Rank::Job;
        bool is_refused = false;  // the file has no room for it
    };

    // A port's latest connect and the traffic after it: as far as the end of its resident's `set_up`, or else up to a
    // limit.
    struct Opening {
        std::vector<Kept> events;
        std::size_t bytes = 0;
        JobNumber user = 0;    // the job that last connected or wrote
        std::string resident;  // whose `set_up` this is, once that has ended
        bool is_full = false;
    };

    [[nodiscard]] Kept keep(Rank rank, std::uint64_t index, const Event& event, std::string_view words,
                            std::size_t name_size);
    void release(const Kept& kept);
    void refuse(Kept& kept);
    [[nodiscard]] std::uint64_t& refused_count(Rank rank) const;
    void take_slots_from_jobs(std::size_t wanted_free);
    void cut(Opening& opening, std::size_t count);
    void add_to_failures(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);
    void close_port(std::string_view name);
    void add_traffic(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);
    void add_status(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);

    RingFile* file_;
    std::map<std::uint32_t, Kept> lanes_;
    std::map<std::string, Opening, std::less<>> ports_;  // and listeners
    std::map<std::pair<JobNumber, Aspect>, Kept> jobs_;
    std::size_t slots_of_jobs_ = 0;
    Kept boot_;  // its event is a Booted while that boot has not stopped
    // The first of each kind, and then the events that name its job and show that it has settled.
    std::map<FailureKind, std::vector<Kept>> failures_;
};

}  // namespace sluice::detail::inline traces
