// A run's events, kept in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/event.hpp>

namespace sluice {

/// Fixed-size events in order, with their captions in a side table.
class EventLog final : public EventSink {
public:
    void record(const Event& event, const Caption& caption) override {
        entries_.push_back({event, words_.size(), static_cast<std::uint32_t>(caption.name.text().size()),
                            static_cast<std::uint32_t>(caption.text.size())});
        words_ += caption.name.text();
        words_ += caption.text;
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] const Event& event(std::size_t index) const { return entries_[index].event; }

    /// Valid until the log changes.
    [[nodiscard]] Caption caption(std::size_t index) const {
        const Entry& entry = entries_[index];
        const std::string_view words = std::string_view{words_}.substr(entry.offset);
        return {words.substr(0, entry.name_size), words.substr(entry.name_size, entry.text_size)};
    }

private:
    struct Entry {
        Event event;
        std::size_t offset;
        std::uint32_t name_size;
        std::uint32_t text_size;
    };

    std::vector<Entry> entries_;
    std::string words_;
};

}  // namespace sluice
