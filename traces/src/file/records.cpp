#include "file/records.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "file/format.hpp"
#include "file/schema.hpp"
#include "text/printable.hpp"

namespace sluice::detail::inline traces {

namespace {

constexpr std::string_view not_a_trace = "not a Sluice trace, or its first bytes are damaged";

std::string system_cause() { return "cannot read: " + std::generic_category().message(errno); }

void require_intact(bool holds, const char* otherwise) {
    if (!holds) {
        throw kj::Exception{kj::Exception::Type::FAILED, __FILE__, __LINE__, kj::heapString(otherwise)};
    }
}

std::string_view as_text(capnp::Data::Reader data) { return {data.asChars().begin(), data.size()}; }

// Numbers that a newer writer added stay unknown, and never wrap round to one that has a meaning.
template <class Enum>
Enum as_enum(auto stored) {
    return static_cast<Enum>(std::min<unsigned>(std::to_underlying(stored), UINT8_MAX));
}

// A list of empty structs takes no room in the file, however long it says it is.
template <class List>
List backed(List list, std::size_t words_each) {
    require_intact(list.totalSize().wordCount >= list.size() * words_each, "a list is longer than its bytes");
    return list;
}

TraceHeader decode_header(schema::Header::Reader in) {
    TraceHeader header{.scenario = std::string{as_text(in.getScenario())},
                       .seed = in.getSeed(),
                       .script = std::string{as_text(in.getScript())},
                       .build = std::string{as_text(in.getBuild())},
                       .simulated = in.getSimulated()};
    for (const auto option : backed(in.getOptions(), 2)) {
        header.options.emplace(as_text(option.getName()), as_text(option.getValue()));
    }
    return header;
}

void decode_events(schema::EventChunk::Reader in, Record& record) {
    const auto events = backed(in.getEvents(), 5);
    const auto strings = in.getStrings();
    require_intact(strings.size() <= (2 * events.size()) + 1, "a chunk has more strings than its events can use");
    for (const auto text : strings) {
        record.strings.emplace_back(as_text(text));
    }
    record.events.reserve(events.size());
    for (const auto event : events) {
        const std::uint32_t name = event.getName();
        const std::uint32_t text = event.getText();
        require_intact(std::max(name, text) < strings.size(), "an event refers to a string that is not there");
        const Duration time{std::max(event.getTime(), -most_ticks)};
        record.events.push_back({{Instant{time}, event.getJob(), event.getValue(), event.getLane(),
                                  as_enum<EventKind>(event.getKind()), event.getCode()},
                                 name,
                                 text});
    }
}

Choice decode_choice(schema::Choice::Reader in) {
    return {{as_enum<ChoiceKind>(in.getKind()), in.getWho(), in.getWhere(), in.getNth()},
            in.getValue(),
            std::string{as_text(in.getLabel())}};
}

std::vector<Tally> decode_tallies(capnp::List<schema::Tally>::Reader in) {
    std::vector<Tally> tallies;
    for (const auto tally : backed(in, 4)) {
        tallies.push_back({as_enum<Tally::Kind>(tally.getKind()), std::string{as_text(tally.getName())},
                           tally.getSeen(), tally.getHit(), std::string{as_text(tally.getCause())}});
    }
    return tallies;
}

Report decode_report(schema::Report::Reader in) {
    return {.verdict = as_enum<Verdict>(in.getVerdict()),
            .property = std::string{as_text(in.getProperty())},
            .message = std::string{as_text(in.getMessage())},
            .digest = in.getDigest(),
            .choices = in.getChoices(),
            .faults = in.getFaults(),
            .steps = in.getSteps(),
            .elapsed = Duration{std::max(in.getElapsed(), -most_ticks)},
            .tallies = decode_tallies(in.getTallies()),
            .simulated = in.getSimulated(),
            .exercised = decode_tallies(in.getExercised()),
            .crash = std::string{as_text(in.getCrash())}};
}

// Leaves zero in the checksum's place in the message, as it was when the writer summed it.
void decode_closing(schema::Closing::Reader in, std::span<std::uint64_t> words, Record& record) {
    record.checksum = in.getChecksum();
    record.event_count = in.getEventCount();
    record.choice_count = in.getChoiceCount();
    record.report = decode_report(in.getReport());
    record.what_if = as_text(in.getWhatIf());
    const auto data = capnp::AnyStruct::Reader{in}.getDataSection();
    require_intact(data.size() >= sizeof record.checksum, "the closing has no checksum");
    const auto place = data.begin() - kj::arrayPtr(words.data(), words.size()).asBytes().begin();
    words[static_cast<std::size_t>(place) / sizeof(std::uint64_t)] = 0;
}

// The header's first field comes early in its message, so even a file that was cut soon after it can be told from a
// foreign one.
bool starts_like_a_trace(const TraceInput& input) {
    std::array<char, 64> start{};
    const std::size_t size = std::min<std::uint64_t>(start.size(), input.size());
    input.read(0, start.data(), size);
    return std::string_view{start.data(), size}.contains("sluicetr");
}

}  // namespace

// O_NONBLOCK, because opening a pipe that has no writer would wait for ever.
TraceInput::TraceInput(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {
    if (descriptor_ < 0) {
        fail(system_cause());
    }
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        ::close(descriptor_);
        fail(S_ISDIR(status.st_mode) ? "is a directory, not a trace"
                                     : "not a regular file; a trace is read more than once, so save it to one first");
    }
    size_ = static_cast<std::uint64_t>(status.st_size);
}

TraceInput::~TraceInput() { ::close(descriptor_); }

void TraceInput::read(std::uint64_t offset, void* into, std::size_t size) const {
    for (std::span left{static_cast<char*>(into), size}; !left.empty();) {
        const ssize_t got = ::pread(descriptor_, left.data(), left.size(), static_cast<off_t>(offset));
        if (got > 0) {
            offset += static_cast<std::uint64_t>(got);
            left = left.subspan(static_cast<std::size_t>(got));
        } else if (got == 0) {
            fail("the file was cut short while it was being read");
        } else if (errno != EINTR) {
            fail(system_cause());
        }
    }
}

void TraceInput::fail(std::string_view cause) const { throw TraceError{printable(path_) + ": " + printable(cause)}; }

const Record& RecordReader::next(FileChecksum* checksum) {
    load();
    try {
        decode();
    } catch (const kj::Exception& error) {
        damaged(error.getDescription().cStr());
    }
    const std::size_t size = words_.size() * sizeof(std::uint64_t);
    if (checksum != nullptr) {
        checksum->add(words_.data(), size);
    }
    offset_ += size;
    return record_;
}

// Cap'n Proto's own stream reader allocates whatever a length asks for before it finds that the file is shorter.
void RecordReader::load() {
    if (offset_ == 0 && !starts_like_a_trace(input_)) {
        input_.fail(input_.size() == 0   ? "the file is empty"
                    : input_.size() < 64 ? "not a Sluice trace, or one that is cut short (truncated)"
                                         : not_a_trace);
    }
    const std::uint64_t left = input_.size() - offset_;
    std::array<capnp::_::WireValue<std::uint32_t>, 2> frame{};  // segments less one, and words
    if (left >= sizeof frame) {
        input_.read(offset_, frame.data(), sizeof frame);
    }
    const std::uint64_t size = std::uint64_t{frame[1].get()} * sizeof(capnp::word);
    if (frame[0].get() != 0 || size > record_limit) {
        damaged("its length is impossible");
    }
    if (sizeof frame + size > left) {
        input_.fail("the trace is cut short (truncated): it ends at byte " + std::to_string(input_.size()) +
                    (left == 0 ? ", without its closing message" : ", in the middle of a message"));
    }
    words_.resize(std::size_t{1} + frame[1].get());
    input_.read(offset_, words_.data(), sizeof frame + size);
}

void RecordReader::decode() {
    // The limit counts every read, and lists are read twice. It keeps many pointers to one string from adding up.
    const capnp::ReaderOptions limits{.traversalLimitInWords = (3 * words_.size()) + 64, .nestingLimit = 8};
    capnp::FlatArrayMessageReader message{{reinterpret_cast<const capnp::word*>(words_.data()), words_.size()}, limits};
    const auto root = message.getRoot<schema::Record>();
    if (offset_ == 0) {
        if (!root.isHeader() || root.getHeader().getMagic() != schema::MAGIC) {
            input_.fail(not_a_trace);
        }
        if (const std::uint32_t version = root.getHeader().getVersion(); version > schema::CURRENT_VERSION) {
            input_.fail("the trace has format version " + std::to_string(version) + ", and this program reads up to " +
                        std::to_string(schema::CURRENT_VERSION) + ": it needs a newer Sluice, or is damaged");
        }
    }
    record_.events.clear();
    record_.strings.clear();
    record_.choices.clear();
    record_.kind = Record::Kind::Unknown;
    switch (root.which()) {
        case schema::Record::HEADER:
            require_intact(offset_ == 0, "a second header");
            record_.kind = Record::Kind::Header;
            record_.header = decode_header(root.getHeader());
            break;
        case schema::Record::EVENTS:
            record_.kind = Record::Kind::Events;
            decode_events(root.getEvents(), record_);
            break;
        case schema::Record::CHOICES:
            record_.kind = Record::Kind::Choices;
            for (const auto choice : backed(root.getChoices(), 6)) {
                record_.choices.push_back(decode_choice(choice));
            }
            break;
        case schema::Record::CLOSING:
            record_.kind = Record::Kind::Closing;
            decode_closing(root.getClosing(), words_, record_);
            break;
    }
}

void RecordReader::damaged(std::string_view how) const {
    // Cap'n Proto puts the failed condition first, and the words for people after a semicolon.
    if (const std::size_t words = how.find("; "); words != std::string_view::npos) {
        how.remove_prefix(words + 2);
    }
    input_.fail("the trace is damaged (corrupt) in the message at byte " + std::to_string(offset_) + ": " +
                std::string{how});
}

}  // namespace sluice::detail::inline traces
