#include <sluice/flight_recorder.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include <sluice/trace_file.hpp>

#include "roster.hpp"

namespace sluice {

namespace detail::inline traces {

// Events that have left the window, but that are needed to interpret the events still in it.
class EarlierEvents {
public:
    void add(std::uint64_t index, const Event& event, std::string_view name) {
        const auto keep = [&](auto& kept, const auto& key) {
            kept.insert_or_assign(key, Kept{index, event, std::string{name}});
        };
        switch (event.kind) {
            case EventKind::LaneDeclared: keep(lanes_, event.lane); break;
            case EventKind::Connected: keep(ports_, std::string{name}); break;
            case EventKind::Disconnected: ports_.erase(std::string{name}); break;
            case EventKind::Listening:
                event.code != 0 ? keep(ports_, std::string{name}) : static_cast<void>(ports_.erase(std::string{name}));
                break;
            case EventKind::Submitted: keep(jobs_, JobKey{event.job, Aspect::Name}); break;
            case EventKind::Queued:
            case EventKind::Admitted: keep(jobs_, JobKey{event.job, Aspect::Slot}); break;
            case EventKind::AttemptStarted:
            case EventKind::BodyEnded:
            case EventKind::CleanupStarted:
            case EventKind::CleanupEnded: keep(jobs_, JobKey{event.job, Aspect::Phase}); break;
            case EventKind::Settled:
                jobs_.erase(jobs_.lower_bound({event.job, Aspect::Name}),
                            jobs_.upper_bound({event.job, Aspect::Phase}));
                break;
            case EventKind::Stopped:
                jobs_.clear();
                ports_.clear();
                break;
            default: break;
        }
    }

    void play(EventSink& sink) const {
        std::vector<const Kept*> all;
        const auto gather = [&](const auto& map) {
            for (const auto& [key, kept] : map) {
                all.push_back(&kept);
            }
        };
        gather(lanes_);
        gather(ports_);
        gather(jobs_);
        std::ranges::sort(all, {}, &Kept::index);
        for (const Kept* const kept : all) {
            sink.record(kept->event, {.name = kept->name});
        }
    }

private:
    enum class Aspect : std::uint8_t { Name, Slot, Phase };
    using JobKey = std::pair<JobNumber, Aspect>;

    struct Kept {
        std::uint64_t index;
        Event event;
        std::string name;
    };

    std::map<std::uint32_t, Kept> lanes_;
    std::map<std::string, Kept> ports_;
    std::map<JobKey, Kept> jobs_;
};

// No checker watches production, so the first false `always` becomes the verdict here, with the event that marks it.
class VerdictKeeper final : public EventSink {
public:
    explicit VerdictKeeper(Trace& trace) : trace_(trace) {}

    void record(const Event& event, const Caption& caption) override {
        trace_.events.record(event, caption);
        roster_.record(event, caption);
        Report& report = trace_.report;
        report.elapsed = event.time.time_since_epoch();
        if (report.verdict == Verdict::Passed && event.kind == EventKind::Always && event.code == 0) {
            report.verdict = Verdict::PropertyFailed;
            report.property = caption.name.text();
            report.message =
                "\"" + report.property + "\" is false" + (event.job != 0 ? " in " + roster_.title(event.job) : "");
            trace_.events.record({.time = event.time, .job = event.job, .kind = EventKind::Failed},
                                 {report.property, report.message});
        }
    }

private:
    Trace& trace_;
    Roster roster_;
};

}  // namespace detail::inline traces

// Two rings: one of fixed-size events, and one of their captions' bytes in the same order.
class FlightRecorder::Window {
public:
    explicit Window(const FlightRecorderOptions& options)
        : header{.scenario = options.program, .build = options.build, .simulated = false},
          entries_(options.events),
          bytes_(options.text_bytes, '\0') {}

    void add(const Event& event, const Caption& caption) {
        const std::string_view name = caption.name.text().substr(0, bytes_.size());
        const std::string_view text = caption.text.substr(0, bytes_.size() - name.size());
        while (end_ - first_ == entries_.size() ||
               bytes_end_ - bytes_first_ + name.size() + text.size() > bytes_.size()) {
            drop_oldest();
        }
        entries_[end_++ % entries_.size()] = {event, name.size(), text.size()};
        append(name);
        append(text);
    }

    // Gives how many events have left the window.
    std::uint64_t play(EventSink& sink) const {
        earlier_.play(sink);
        std::string joined;
        for (std::uint64_t index = first_, at = bytes_first_; index < end_; ++index) {
            const Entry& entry = entries_[index % entries_.size()];
            const std::string_view words = bytes_at(at, entry.name_size + entry.text_size, joined);
            sink.record(entry.event, {words.substr(0, entry.name_size), words.substr(entry.name_size)});
            at += words.size();
        }
        return first_;
    }

    const TraceHeader header;
    std::mutex mutex;

private:
    struct Entry {
        Event event;
        std::size_t name_size = 0;
        std::size_t text_size = 0;
    };

    void append(std::string_view bytes) {
        const std::size_t at = bytes_end_ % bytes_.size();
        const std::size_t fitted = bytes.copy(&bytes_[at], bytes_.size() - at);
        bytes.substr(fitted).copy(bytes_.data(), bytes_.size());
        bytes_end_ += bytes.size();
    }

    // Bytes that wrap round the ring's end are put together in `joined`.
    std::string_view bytes_at(std::uint64_t at, std::size_t size, std::string& joined) const {
        const std::string_view start = std::string_view{bytes_}.substr(at % bytes_.size(), size);
        return start.size() == size ? start : joined.assign(start).append(bytes_, 0, size - start.size());
    }

    void drop_oldest() {
        const Entry& entry = entries_[first_ % entries_.size()];
        std::string joined;
        earlier_.add(first_++, entry.event, bytes_at(bytes_first_, entry.name_size, joined));
        bytes_first_ += entry.name_size + entry.text_size;
    }

    std::vector<Entry> entries_;
    std::string bytes_;
    // These four count from the start of the recording, and never wrap.
    std::uint64_t first_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t bytes_first_ = 0;
    std::uint64_t bytes_end_ = 0;
    detail::EarlierEvents earlier_;
};

FlightRecorder::FlightRecorder(const FlightRecorderOptions& options) {
    if (options.events == 0 || options.text_bytes == 0) {
        throw Misuse("a flight recorder needs room: give it at least one event and one byte of text");
    }
    window_ = std::make_unique<Window>(options);
}

FlightRecorder::~FlightRecorder() = default;

void FlightRecorder::record(const Event& event, const Caption& caption) {
    const std::scoped_lock lock{window_->mutex};
    window_->add(event, caption);
}

Trace FlightRecorder::snapshot() const {
    Trace trace{.header = window_->header, .report = {.simulated = false}};
    detail::VerdictKeeper verdicts{trace};
    const std::scoped_lock lock{window_->mutex};
    if (const std::uint64_t dropped = window_->play(verdicts); dropped > 0) {
        trace.header.options["events-dropped"] = std::to_string(dropped);
    }
    return trace;
}

Result<void, std::string> FlightRecorder::write(const std::string& path) const { return write_trace(path, snapshot()); }

}  // namespace sluice
