#include "recovery.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "ring_format.hpp"
#include "text/printable.hpp"
#include "verdict_keeper.hpp"

namespace sluice {

namespace detail::inline traces {

namespace {

std::string_view part_of(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
    return bytes.substr(std::min<std::uint64_t>(at, bytes.size()), size);
}

// What lies past the end of a file that was cut is as it was before it was written.
template <class Record>
Record record_at(std::string_view bytes, std::uint64_t at) {
    Record record{};
    const std::string_view there = part_of(bytes, at, sizeof record);
    there.copy(reinterpret_cast<char*>(&record), there.size() == sizeof record ? there.size() : 0);
    return record;
}

Result<RingHeader, std::string> header_in(std::string_view bytes) {
    bool is_ring = false;
    for (const std::uint64_t at : {std::size_t{0}, bytes.size() - std::min(bytes.size(), ring_page)}) {
        const auto header = record_at<RingHeader>(bytes, at);
        is_ring = is_ring || bytes.substr(at).starts_with({ring_magic.data(), ring_magic.size()});
        if (header.magic != ring_magic || header.seal != header.checksum()) {
            continue;
        }
        if (header.version != ring_version) {
            return std::unexpected(
                fmt::format("it has the format {}, and this version reads only {}", header.version, ring_version));
        }
        if (header.entries > 0 && header.text_bytes > 0 &&
            std::max({header.entries, header.slots, header.text_bytes}) <= largest_ring_part) {
            return header;
        }
    }
    return std::unexpected(is_ring ? "its header is damaged, so nothing in it can be found"
                                   : "it is not the file of a flight recorder");
}

std::string text_in(const std::array<char, 1024>& field) { return {field.begin(), std::ranges::find(field, '\0')}; }

class Recovery {
public:
    Recovery(std::string_view bytes, const RingHeader& header)
        : bytes_(bytes),
          header_(header),
          layout_(header),
          progress_(record_at<RingProgress>(bytes, RingLayout::progress)) {}

    Trace read(bool is_live) {
        read_window();
        read_slots();
        Trace trace{
            .header = {.scenario = text_in(header_.program), .build = text_in(header_.build), .simulated = false},
            .report = {.simulated = false}};
        VerdictKeeper sink{trace};
        const std::uint64_t first = window_.empty() ? progress_.first : window_.begin()->first;
        for (auto kept = kept_.begin(); kept != kept_.lower_bound(first); ++kept) {
            if (const auto& [entry, words] = kept->second; words.size() == entry.size()) {
                play(sink, kept->second);
            }
        }
        sink.begin_window(first);
        std::uint64_t missing = first - std::min(first, progress_.first);
        for (std::uint64_t next = first; const auto& [index, found] : window_) {
            if (index != next) {
                missing += index - next;
                sink.record({.time = found.entry.event().time, .kind = EventKind::Note},
                            {"recovery", fmt::format("{} events are missing here", index - next)});
            }
            play(sink, found);
            next = index + 1;
        }
        const std::uint64_t end = window_.empty() ? first : window_.rbegin()->first + 1;
        if (is_live) {
            trace.header.options["recorded"] = "by a program that was still running";
        } else {
            sink.end(progress_.is_closed != 0);
        }
        if (const std::string damage = describe_damage(is_live, missing, progress_.end - std::min(progress_.end, end));
            !damage.empty()) {
            trace.header.options["damage"] = damage;
        }
        return trace;
    }

private:
    struct Found {
        RingEntry entry;
        std::string words;
    };

    static void play(EventSink& sink, const Found& found) {
        const std::string_view words = found.words;
        sink.record(found.entry.event(), {words.substr(0, found.entry.name_size), words.substr(found.entry.name_size)});
    }

    void read_window() {
        const std::string_view text = part_of(bytes_, layout_.text, header_.text_bytes);
        std::uint64_t unread = 2 * text.size();  // sound entries share no byte, so this bounds the work
        for (std::uint64_t at = RingLayout::entries; at < std::min<std::uint64_t>(layout_.slots, bytes_.size());
             at += sizeof(RingEntry)) {
            const auto entry = record_at<RingEntry>(bytes_, at);
            if (entry.seal == 0) {
                continue;
            }
            if ((entry.seal & UINT32_MAX) == entry.own_seal() && entry.time >= 0 && entry.size() <= unread) {
                unread -= entry.size();
                const std::string_view start = part_of(text, entry.at % header_.text_bytes, entry.size());
                const std::string_view rest = text.substr(0, entry.size() - start.size());
                if (start.size() + rest.size() == entry.size() && entry.seal == entry.seal_with(start, rest)) {
                    window_.try_emplace(entry.index, entry, std::string{start}.append(rest));
                    continue;
                }
            }
            ++unsound_;
        }
    }

    void read_slots() {
        std::map<std::pair<std::uint64_t, std::uint64_t>, Found> pieces;
        for (std::uint64_t at = layout_.slots; at < std::min<std::uint64_t>(layout_.text, bytes_.size());
             at += sizeof(RingSlot)) {
            const auto [entry, room] = record_at<RingSlot>(bytes_, at);
            const std::string_view words{room.data(), std::min<std::uint64_t>(room.size(), entry.size() - entry.at)};
            if (entry.seal != 0 && entry.time >= 0 && entry.seal == entry.seal_with(words)) {
                pieces.try_emplace({entry.index, entry.at}, entry, std::string{words});
            } else if (entry.seal != 0) {
                ++unsound_;
            }
        }
        for (const auto& [place, piece] : pieces) {
            Found& whole = kept_.try_emplace(place.first, piece.entry).first->second;
            whole.words += whole.words.size() == place.second ? piece.words : "";
        }
    }

    [[nodiscard]] std::string describe_damage(bool is_live, std::uint64_t missing,
                                              std::uint64_t missing_at_the_end) const {
        std::string text;
        const auto add = [&](bool happened, const std::string& what) {
            text += !happened ? "" : (text.empty() ? "" : "; ") + what;
        };
        add(progress_.refused_of_ports > 0,
            fmt::format("earlier events of ports and lanes that found no room: {}", progress_.refused_of_ports));
        add(progress_.refused_of_jobs > 0,
            fmt::format("earlier events of unfinished jobs that found no room: {}", progress_.refused_of_jobs));
        // The rest can all come from reading a file while it is written. Only holes then make the trace worth less.
        if (is_live) {
            const std::uint64_t span = window_.empty() ? 0 : window_.rbegin()->first - window_.begin()->first + 1;
            add(span > window_.size(),
                fmt::format("events that were overwritten while it was read: {}", span - window_.size()));
            return text;
        }
        const std::uint64_t size = layout_.last_page + ring_page;
        add(bytes_.size() < size, fmt::format("the file has only {} of its {} bytes", bytes_.size(), size));
        add(record_at<RingHeader>(bytes_, 0).seal != header_.seal ||
                record_at<RingHeader>(bytes_, 0).checksum() != header_.seal,
            "its header is damaged, so the copy was used");
        add(unsound_ > 0, fmt::format("records that fail their checksums: {}", unsound_));
        add(missing > 0, fmt::format("events that are missing before the last one: {}", missing));
        add(missing_at_the_end > 0, fmt::format("events that are missing at the end: {}", missing_at_the_end));
        return text;
    }

    std::string_view bytes_;
    RingHeader header_;
    RingLayout layout_;
    RingProgress progress_;
    std::map<std::uint64_t, Found> window_;  // by index
    std::map<std::uint64_t, Found> kept_;
    std::uint64_t unsound_ = 0;
};

}  // namespace

Result<Trace, std::string> recover_ring(std::string_view bytes, bool is_live) {
    const RingHeader header = SLUICE_TRY(header_in(bytes));
    return Recovery{bytes, header}.read(is_live);
}

}  // namespace detail::inline traces

// The file is read and not mapped, so that a bad sector loses one page, and is no SIGBUS.
Result<Trace, std::string> recover_trace(const std::string& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status{};
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        const std::string why = file < 0 ? std::strerror(errno) : "it is not an ordinary file";
        close(file);
        return std::unexpected(printable(path + ": " + why));
    }
    const bool is_live = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    const auto read_pages = [file](std::string& into, std::size_t from) {
        for (std::size_t at = 0; at < into.size(); at += detail::ring_page) {
            static_cast<void>(pread(file, &into[at], std::min(detail::ring_page, into.size() - at),
                                    static_cast<off_t>(from + at)) < 0);
        }
    };
    // A large file of another kind is refused by its first and last pages alone.
    const auto size = static_cast<std::size_t>(status.st_size);
    std::string bytes(std::min(size, detail::ring_page), '\0');
    std::string last = bytes;
    read_pages(bytes, 0);
    read_pages(last, size - last.size());
    bytes += last;
    if (detail::header_in(bytes)) {
        bytes.assign(size, '\0');
        read_pages(bytes, 0);
    }
    close(file);
    Result<Trace, std::string> trace = detail::recover_ring(bytes, is_live);
    return trace ? std::move(trace) : std::unexpected(printable(path + ": " + trace.error()));
}

}  // namespace sluice
