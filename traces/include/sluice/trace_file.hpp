// Traces on disk. docs/formats.md describes the file. Every error is one line that names the file and the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <sluice/result.hpp>
#include <sluice/trace.hpp>

namespace sluice {

/// Writes the file atomically: after an error, a file that was already there is unchanged.
[[nodiscard]] Result<void, std::string> write_trace(const std::string& path, const Trace& trace);

/// All of a trace, in memory, as a replay needs it. To print or export one, use `TraceSource::open`.
[[nodiscard]] Result<Trace, std::string> read_trace(const std::string& path);

/// Writes a trace while its events happen, in constant memory. The file appears only when `finish` succeeds.
class TraceWriter final : public EventSink {
public:
    TraceWriter(const std::string& path, const TraceHeader& header);
    ~TraceWriter() override;

    void record(const Event& event, const Caption& caption) override;

    /// Call it once. It reports the first error since the writer was made.
    [[nodiscard]] Result<void, std::string> finish(std::span<const Choice> choices, const Report& report,
                                                   std::string_view what_if = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Thrown while a `TraceSource` is read, and only if its file has changed or its disk has failed since `open`.
class TraceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One pass over a trace's events.
class EventCursor {
public:
    virtual ~EventCursor() = default;

    /// False after the last event. The caption is valid until the next call.
    virtual bool next(Event& event, Caption& caption) = 0;
};

/// A trace to read, any number of times: one in memory, or a file of which only a small part is in memory at once.
class TraceSource {
public:
    /// Borrows the trace, which must outlive the source.
    TraceSource(const Trace& trace);

    /// Checks the whole file first, so that nothing is ever shown of a damaged one.
    [[nodiscard]] static Result<TraceSource, std::string> open(const std::string& path);

    [[nodiscard]] const TraceHeader& header() const;
    [[nodiscard]] const Report& report() const;
    [[nodiscard]] const std::string& what_if() const;
    [[nodiscard]] std::uint64_t event_count() const;

    /// The cursor must not outlive the source.
    [[nodiscard]] std::unique_ptr<EventCursor> events() const;
    /// Gives every event to the sink, in order.
    void play(EventSink& sink) const;
    void each_choice(const std::function<void(const Choice&)>& visit) const;

private:
    struct File;
    explicit TraceSource(std::shared_ptr<const File> file);

    std::shared_ptr<const File> file_;
    const Trace* trace_;  // for a file, all but its events and choices
};

}  // namespace sluice
