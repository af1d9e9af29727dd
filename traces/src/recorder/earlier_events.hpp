// Events that have left a recorder's window, but that are needed to read the events still in it, or to play them back.
#pragma once

#include <map>
#include <string>
#include <vector>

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

    struct Kept {
        std::uint64_t index = 0;
        Event event{};
        std::string words{};
        std::size_t name_size = 0;
        std::vector<RingSlot*> slots{};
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

    [[nodiscard]] Kept keep(std::uint64_t index, const Event& event, std::string_view words,
                            std::size_t name_size) const;
    void release(const Kept& kept) const;
    void cut(Opening& opening, std::size_t count) const;
    void close_port(std::string_view name);
    void add_traffic(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);
    void add_status(std::uint64_t index, const Event& event, std::string_view words, std::size_t name_size);

    RingFile* file_;
    std::map<std::uint32_t, Kept> lanes_;
    std::map<std::string, Opening, std::less<>> ports_;  // and listeners
    std::map<std::pair<JobNumber, Aspect>, Kept> jobs_;
};

}  // namespace sluice::detail::inline traces
