#include <sluice/trace_file.hpp>

#include <utility>

#include "file/format.hpp"
#include "file/records.hpp"

namespace sluice {

using detail::Record;
using detail::RecordReader;

namespace {

class MemoryCursor final : public EventCursor {
public:
    explicit MemoryCursor(const EventLog& log) : log_(log) {}

    bool next(Event& event, Caption& caption) override {
        if (index_ == log_.size()) {
            return false;
        }
        event = log_.event(index_);
        caption = log_.caption(index_++);
        return true;
    }

private:
    const EventLog& log_;
    std::size_t index_ = 0;
};

class FileCursor final : public EventCursor {
public:
    FileCursor(const detail::TraceInput& input, std::uint64_t count) : reader_(input), left_(count) {}

    bool next(Event& event, Caption& caption) override {
        if (left_ == 0) {
            return false;
        }
        while (chunk_ == nullptr || index_ == chunk_->events.size()) {
            chunk_ = &reader_.next();
            index_ = 0;
        }
        const Record::Entry& entry = chunk_->events[index_++];
        event = entry.event;
        caption = chunk_->caption(entry);
        --left_;
        return true;
    }

private:
    RecordReader reader_;
    std::uint64_t left_;
    const Record* chunk_ = nullptr;
    std::size_t index_ = 0;
};

}  // namespace

struct TraceSource::File {
    // A file that is cut between two messages, or has a flipped data bit, is valid Cap'n Proto. Only the closing
    // message reveals the damage.
    explicit File(const std::string& path) : input(path) {
        RecordReader reader{input};
        detail::FileChecksum checksum;
        const Record* record = &reader.next(&checksum);
        outline.header = record->header;
        std::uint64_t choice_count = 0;
        while (record->kind != Record::Kind::Closing) {
            record = &reader.next(&checksum);
            event_count += record->events.size();
            choice_count += record->choices.size();
        }
        if (record->checksum != checksum.value()) {
            input.fail("the trace is damaged (corrupt): its checksum does not match");
        }
        if (record->event_count != event_count || record->choice_count != choice_count) {
            input.fail(
                "the trace is damaged (corrupt): its closing message counts other events or choices than it has");
        }
        if (!reader.at_end()) {
            input.fail("the trace is damaged (corrupt): there are more bytes after its closing message");
        }
        outline.report = record->report;
        outline.what_if = record->what_if;
    }

    detail::TraceInput input;
    Trace outline;
    std::uint64_t event_count = 0;
};

TraceSource::TraceSource(const Trace& trace) : trace_(&trace) {}

TraceSource::TraceSource(std::shared_ptr<const File> file) : file_(std::move(file)), trace_(&file_->outline) {}

Result<TraceSource, std::string> TraceSource::open(const std::string& path) {
    try {
        return TraceSource{std::make_shared<const File>(path)};
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
}

const TraceHeader& TraceSource::header() const { return trace_->header; }

const Report& TraceSource::report() const { return trace_->report; }

const std::string& TraceSource::what_if() const { return trace_->what_if; }

std::uint64_t TraceSource::event_count() const { return file_ ? file_->event_count : trace_->events.size(); }

std::unique_ptr<EventCursor> TraceSource::events() const {
    if (file_) {
        return std::make_unique<FileCursor>(file_->input, file_->event_count);
    }
    return std::make_unique<MemoryCursor>(trace_->events);
}

void TraceSource::play(EventSink& sink) const {
    Event event;
    Caption caption;
    for (const auto cursor = events(); cursor->next(event, caption);) {
        sink.record(event, caption);
    }
}

void TraceSource::each_choice(const std::function<void(const Choice&)>& visit) const {
    const auto visit_all = [&](const std::vector<Choice>& choices) {
        for (const Choice& choice : choices) {
            visit(choice);
        }
    };
    if (!file_) {
        visit_all(trace_->choices);
        return;
    }
    for (RecordReader reader{file_->input}; !reader.at_end();) {
        visit_all(reader.next().choices);
    }
}

Result<Trace, std::string> read_trace(const std::string& path) {
    const TraceSource source = SLUICE_TRY(TraceSource::open(path));
    try {
        Trace trace{.header = source.header(), .report = source.report(), .what_if = source.what_if()};
        source.play(trace.events);
        source.each_choice([&](const Choice& choice) { trace.choices.push_back(choice); });
        return trace;
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace sluice
