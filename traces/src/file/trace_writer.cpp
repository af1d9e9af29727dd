#include <sluice/trace_file.hpp>

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

#include "file/format.hpp"
#include "file/schema.hpp"
#include "file/whole_file.hpp"
#include "text/printable.hpp"

namespace sluice {

namespace {

constexpr std::size_t entries_per_chunk = 4096;
constexpr std::size_t text_per_chunk = std::size_t{1} << 20U;

capnp::Data::Reader as_data(std::string_view bytes) {
    return kj::arrayPtr(bytes.empty() ? "" : bytes.data(), bytes.size()).asBytes();
}

unsigned list_size(std::size_t size) { return static_cast<unsigned>(size); }

void encode(schema::Header::Builder out, const TraceHeader& header) {
    out.setMagic(schema::MAGIC);
    out.setVersion(schema::CURRENT_VERSION);
    out.setSimulated(header.simulated);
    out.setScenario(as_data(header.scenario));
    out.setSeed(header.seed);
    auto options = out.initOptions(list_size(header.options.size()));
    for (unsigned index = 0; const auto& [name, value] : header.options) {
        auto option = options[index++];
        option.setName(as_data(name));
        option.setValue(as_data(value));
    }
    out.setScript(as_data(header.script));
    out.setBuild(as_data(header.build));
}

void encode(schema::Choice::Builder out, const Choice& choice) {
    out.setKind(static_cast<schema::Choice::Kind>(choice.key.kind));
    out.setWho(choice.key.who);
    out.setWhere(choice.key.where);
    out.setNth(choice.key.nth);
    out.setValue(choice.value);
    out.setLabel(as_data(choice.label));
}

void encode(capnp::List<schema::Tally>::Builder out, const std::vector<Tally>& tallies) {
    for (unsigned index = 0; const Tally& tally : tallies) {
        auto entry = out[index++];
        entry.setKind(static_cast<schema::Tally::Kind>(tally.kind));
        entry.setName(as_data(tally.name));
        entry.setSeen(tally.seen);
        entry.setHit(tally.hit);
        entry.setCause(as_data(tally.cause));
    }
}

void encode(schema::Report::Builder out, const Report& report) {
    out.setVerdict(static_cast<schema::Report::Verdict>(report.verdict));
    out.setProperty(as_data(report.property));
    out.setMessage(as_data(report.message));
    out.setDigest(report.digest);
    out.setChoices(report.choices);
    out.setFaults(report.faults);
    out.setSteps(report.steps);
    out.setElapsed(report.elapsed.count());
    out.setSimulated(report.simulated);
    out.setCrash(as_data(report.crash));
    encode(out.initTallies(list_size(report.tallies.size())), report.tallies);
    encode(out.initExercised(list_size(report.exercised.size())), report.exercised);
}

// The bytes of one message, in one segment. Empty if it would pass the limit.
kj::Array<capnp::word> build_record(const std::function<void(schema::Record::Builder)>& fill) {
    try {
        capnp::MallocMessageBuilder draft{entries_per_chunk * 8};
        fill(draft.initRoot<schema::Record>());
        if (draft.getSegmentsForOutput().size() == 1) {
            return capnp::messageToFlatArray(draft);
        }
        const auto root = draft.getRoot<schema::Record>().asReader();
        const std::size_t words = root.totalSize().wordCount + 1;
        if (words * sizeof(capnp::word) > detail::record_limit) {
            return {};
        }
        capnp::MallocMessageBuilder flat{list_size(words)};
        flat.setRoot(root);
        return capnp::messageToFlatArray(flat);
    } catch (const kj::Exception&) {
        return {};  // past Cap'n Proto's own limit for one field
    }
}

}  // namespace

namespace detail::inline traces {

// Events that wait for their chunk to fill. Each distinct string is kept once.
class PendingEvents {
public:
    void add(const Event& event, const Caption& caption) {
        entries_.push_back({event, index_of(caption.name.text()), index_of(caption.text)});
    }

    [[nodiscard]] bool empty() const { return entries_.empty(); }
    [[nodiscard]] bool has_room(std::size_t text_size) const {
        return empty() || (entries_.size() < entries_per_chunk && text_size_ + text_size <= text_per_chunk);
    }

    void move_into(schema::EventChunk::Builder chunk) {
        auto events = chunk.initEvents(list_size(entries_.size()));
        for (unsigned index = 0; const auto& [event, name, text] : entries_) {
            auto out = events[index++];
            out.setTime(event.time.time_since_epoch().count());
            out.setJob(event.job);
            out.setValue(event.value);
            out.setLane(event.lane);
            out.setKind(static_cast<schema::Event::Kind>(event.kind));
            out.setCode(event.code);
            out.setName(name);
            out.setText(text);
        }
        auto strings = chunk.initStrings(list_size(strings_.size() + 1));
        for (unsigned index = 0; const std::string_view text : strings_) {
            strings.set(++index, as_data(text));
        }
        entries_.clear();
        strings_.clear();
        indexes_.clear();
        text_size_ = 0;
    }

private:
    struct Entry {
        Event event;
        std::uint32_t name;
        std::uint32_t text;
    };

    struct TextHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::uint32_t index_of(std::string_view text) {
        if (text.empty()) {
            return 0;
        }
        auto found = indexes_.find(text);
        if (found == indexes_.end()) {
            found = indexes_.emplace(text, list_size(strings_.size() + 1)).first;
            strings_.emplace_back(found->first);
            text_size_ += text.size();
        }
        return found->second;
    }

    std::vector<Entry> entries_;
    std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>> indexes_;
    std::vector<std::string_view> strings_;  // the keys above, in order of first use
    std::size_t text_size_ = 0;
};

}  // namespace detail::inline traces

struct TraceWriter::State {
    explicit State(const std::string& file_path) : path(file_path), file(file_path) {}

    void append(const std::function<void(schema::Record::Builder)>& fill) {
        const kj::Array<capnp::word> words = build_record(fill);
        const auto bytes = words.asChars();
        too_large = too_large || bytes.size() == 0;
        checksum.add(bytes.begin(), bytes.size());
        file.write({bytes.begin(), bytes.size()});
    }

    void append_events() {
        if (!pending.empty()) {
            append([&](schema::Record::Builder record) { pending.move_into(record.initEvents()); });
        }
    }

    void append_choices(std::span<const Choice> choices) {
        while (!choices.empty()) {
            unsigned count = 0;
            for (std::size_t text = 0; count < std::min(choices.size(), entries_per_chunk) && text < text_per_chunk;) {
                text += choices[count++].label.size();
            }
            append([&](schema::Record::Builder record) {
                auto list = record.initChoices(count);
                for (unsigned index = 0; index < count; ++index) {
                    encode(list[index], choices[index]);
                }
            });
            choices = choices.subspan(count);
        }
    }

    // The checksum covers the closing too, so it is built twice: first with zero in the checksum's place.
    void append_closing(std::uint64_t choice_count, const Report& report, std::string_view what_if) {
        std::uint64_t sum = 0;
        const auto fill = [&](schema::Record::Builder record) {
            auto closing = record.initClosing();
            closing.setChecksum(sum);
            closing.setEventCount(event_count);
            closing.setChoiceCount(choice_count);
            encode(closing.initReport(), report);
            closing.setWhatIf(as_data(what_if));
        };
        const kj::Array<capnp::word> unsummed = build_record(fill);
        checksum.add(unsummed.begin(), unsummed.asBytes().size());
        sum = checksum.value();
        append(fill);
    }

    std::string path;
    WholeFile file;
    detail::FileChecksum checksum;
    detail::PendingEvents pending;
    std::uint64_t event_count = 0;
    bool too_large = false;
};

TraceWriter::TraceWriter(const std::string& path, const TraceHeader& header) : state_(std::make_unique<State>(path)) {
    state_->append([&](schema::Record::Builder record) { encode(record.initHeader(), header); });
}

TraceWriter::~TraceWriter() = default;

void TraceWriter::record(const Event& event, const Caption& caption) {
    if (!state_->pending.has_room(caption.name.text().size() + caption.text.size())) {
        state_->append_events();
    }
    state_->pending.add(event, caption);
    ++state_->event_count;
}

Result<void, std::string> TraceWriter::finish(std::span<const Choice> choices, const Report& report,
                                              std::string_view what_if) {
    state_->append_events();
    state_->append_choices(choices);
    state_->append_closing(choices.size(), report, what_if);
    if (state_->too_large) {
        return std::unexpected(printable(state_->path) +
                               ": cannot write: one event, the script or the report is over " +
                               std::to_string(detail::record_limit_mib) + " MiB");
    }
    return state_->file.commit();
}

Result<void, std::string> write_trace(const std::string& path, const Trace& trace) {
    TraceWriter writer{path, trace.header};
    TraceSource{trace}.play(writer);
    return writer.finish(trace.choices, trace.report, trace.what_if);
}

}  // namespace sluice
