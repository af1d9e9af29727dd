// Reads a trace file one message at a time, and trusts none of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/trace_file.hpp>

namespace sluice::detail::inline traces {

class FileChecksum;

// An open regular file. Every failure here and below is a TraceError that names it.
class TraceInput {
public:
    explicit TraceInput(std::string path);
    TraceInput(const TraceInput&) = delete;
    TraceInput& operator=(const TraceInput&) = delete;
    ~TraceInput();

    [[nodiscard]] std::uint64_t size() const { return size_; }
    void read(std::uint64_t offset, void* into, std::size_t size) const;
    [[noreturn]] void fail(std::string_view cause) const;

private:
    std::string path_;
    int descriptor_;
    std::uint64_t size_ = 0;
};

// One decoded message. Only the members of its kind are set, and captions are valid until the next is read.
struct Record {
    enum class Kind : std::uint8_t { Header, Events, Choices, Closing, Unknown };

    struct Entry {
        Event event;
        std::uint32_t name;
        std::uint32_t text;
    };

    [[nodiscard]] Caption caption(const Entry& entry) const {
        return {strings[entry.name], strings[entry.text].text()};
    }

    Kind kind{};
    TraceHeader header;
    std::vector<Entry> events;
    std::vector<Name> strings;
    std::vector<Choice> choices;
    Report report;
    std::string what_if;
    std::uint64_t event_count = 0;
    std::uint64_t choice_count = 0;
    std::uint64_t checksum = 0;
};

class RecordReader {
public:
    explicit RecordReader(const TraceInput& input) : input_(input) {}

    [[nodiscard]] bool at_end() const { return offset_ == input_.size(); }
    // Also adds the message's bytes to the checksum, if one is given.
    const Record& next(FileChecksum* checksum = nullptr);

private:
    void load();
    void decode();
    [[noreturn]] void damaged(std::string_view how) const;

    const TraceInput& input_;
    std::uint64_t offset_ = 0;
    std::vector<std::uint64_t> words_;  // the message, with the word that gives its length
    Record record_;
};

}  // namespace sluice::detail::inline traces
