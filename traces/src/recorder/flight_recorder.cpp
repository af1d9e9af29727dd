#include <sluice/flight_recorder.hpp>

#include <algorithm>
#include <mutex>

#include <sluice/trace_file.hpp>

#include "earlier_events.hpp"
#include "verdict_keeper.hpp"

namespace sluice {

namespace {

std::unique_ptr<detail::RingFile> file_for(const FlightRecorderOptions& options) {
    constexpr std::size_t fewest_slots = 4096;
    detail::RingHeader header{.entries = options.events,
                              .slots = std::max(options.events / 8, fewest_slots),
                              .text_bytes = options.text_bytes};
    options.program.copy(header.program.data(), header.program.size());
    options.build.copy(header.build.data(), header.build.size());
    return options.file.empty() ? nullptr : std::make_unique<detail::RingFile>(options.file, header);
}

}  // namespace

// Two rings: one of fixed-size events, and one of their captions' bytes in the same order. They are in the file if
// there is one, and only then are entries sealed.
class FlightRecorder::Window {
public:
    explicit Window(const FlightRecorderOptions& options)
        : header{.scenario = options.program, .build = options.build, .simulated = false},
          file_(file_for(options)),
          own_entries_(file_ ? 0 : options.events),
          own_bytes_(file_ ? 0 : options.text_bytes),
          entries_(file_ ? file_->entries : own_entries_),
          bytes_(file_ ? file_->text : own_bytes_),
          earlier_(file_.get()) {}

    void add(const Event& event, const Caption& caption) {
        const std::size_t longest = std::min<std::size_t>(bytes_.size(), UINT32_MAX);
        const std::string_view name = caption.name.text().substr(0, longest);
        const std::string_view text = caption.text.substr(0, longest - name.size());
        while (end_ - first_ == entries_.size() ||
               bytes_end_ - bytes_first_ + name.size() + text.size() > bytes_.size()) {
            drop_oldest();
        }
        const detail::RingEntry entry = detail::entry_for(end_, event, bytes_end_, name.size(), text.size());
        detail::RingEntry& place = entries_[end_++ % entries_.size()] = entry;
        append(name);
        append(text);
        if (file_) {
            const auto [start, rest] = words_of(entry);
            const std::uint64_t seal = entry.seal_with(start, rest);
            detail::keep_order();
            place.seal = seal;
            detail::keep_order();
            file_->progress->end = end_;
        }
    }

    void play(detail::VerdictKeeper& sink) const {
        earlier_.play(sink);
        sink.begin_window(first_);
        std::string joined;
        for (std::uint64_t index = first_; index < end_; ++index) {
            const detail::RingEntry& entry = entries_[index % entries_.size()];
            const std::string_view words = joined_words_of(entry, joined);
            sink.record(entry.event(), {words.substr(0, entry.name_size), words.substr(entry.name_size)});
        }
    }

    // A forked child shares the file's pages with the process that is recording there.
    [[nodiscard]] bool is_inherited() const { return file_ && !file_->is_ours(); }

    const TraceHeader header;
    std::mutex mutex;

private:
    void append(std::string_view bytes) {
        if (!bytes.empty()) {
            const std::size_t at = bytes_end_ % bytes_.size();
            const std::size_t fitted = bytes.copy(&bytes_[at], bytes_.size() - at);
            bytes.substr(fitted).copy(bytes_.data(), bytes_.size());
            bytes_end_ += bytes.size();
        }
    }

    // The second part is what wraps round the ring's end.
    [[nodiscard]] std::pair<std::string_view, std::string_view> words_of(const detail::RingEntry& entry) const {
        const std::string_view all{bytes_.data(), bytes_.size()};
        const std::string_view start = entry.size() > 0 ? all.substr(entry.at % all.size(), entry.size()) : "";
        return {start, all.substr(0, entry.size() - start.size())};
    }

    std::string_view joined_words_of(const detail::RingEntry& entry, std::string& joined) const {
        const auto [start, rest] = words_of(entry);
        return rest.empty() ? start : joined.assign(start).append(rest);
    }

    void drop_oldest() {
        detail::RingEntry& entry = entries_[first_++ % entries_.size()];
        std::string joined;
        earlier_.add(entry.index, entry.event(), joined_words_of(entry, joined), entry.name_size);
        bytes_first_ += entry.size();
        if (file_) {
            file_->progress->first = first_;
            detail::keep_order();
            entry.seal = 0;
            detail::keep_order();
        }
    }

    std::unique_ptr<detail::RingFile> file_;
    std::vector<detail::RingEntry> own_entries_;
    std::vector<char> own_bytes_;
    std::span<detail::RingEntry> entries_;
    std::span<char> bytes_;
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
    if (std::max<std::uint64_t>(options.events, options.text_bytes) > detail::largest_ring_part) {
        throw Misuse("a flight recorder keeps at most 2^40 events, and as many bytes of text");
    }
    window_ = std::make_unique<Window>(options);
}

FlightRecorder::~FlightRecorder() = default;

void FlightRecorder::record(const Event& event, const Caption& caption) {
    if (window_->is_inherited()) {
        return;
    }
    const std::scoped_lock lock{window_->mutex};
    window_->add(event, caption);
}

Trace FlightRecorder::snapshot() const {
    Trace trace{.header = window_->header, .report = {.simulated = false}};
    if (window_->is_inherited()) {
        trace.header.options["damage"] = "it has no events, because the recorder belongs to the parent of this process";
        return trace;
    }
    detail::VerdictKeeper verdicts{trace};
    const std::scoped_lock lock{window_->mutex};
    window_->play(verdicts);
    return trace;
}

Result<void, std::string> FlightRecorder::write(const std::string& path) const { return write_trace(path, snapshot()); }

}  // namespace sluice
