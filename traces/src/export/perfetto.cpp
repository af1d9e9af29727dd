// The Chrome JSON trace format. Each job is a thread whose slices are its phases, each device is a thread of instants,
// and each bounded lane is a pair of counters.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "export/writers.hpp"
#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

class PerfettoWriter {
public:
    PerfettoWriter(const TraceSource& trace, WholeFile& out) : walk_(trace), list_(out) {
        const std::string suffix = " (" + origin_of(trace) + ")";
        name_track("process_name", {Process::Jobs, 0}, "jobs" + suffix);
        name_track("process_name", {Process::Devices, 0}, "devices" + suffix);
        name_track("process_name", {Process::Lanes, 0}, "lanes" + suffix);
        name_track("thread_name", job_track(0), "outside all jobs");
    }

    void write() {
        while (walk_.next()) {
            const Roster::Job* const job = walk_.roster.find(walk_.event.job);
            if (job != nullptr && walk_.event.kind == EventKind::Submitted) {
                name_track("thread_name", job_track(job->number), walk_.roster.title(job->number));
                begin(job->number, walk_.roster.title(job->number), "job");
            }
            instant();
            if (job != nullptr && walk_.event.kind != EventKind::Submitted) {
                move(walk_.before, *job);
            }
        }
        // Perfetto shows a slice without an end as one that never ends.
        for (const Roster::Job& job : walk_.roster.jobs()) {
            Roster::Job ended = job;
            ended.phase = JobPhase::Settled;
            move_slices(job, ended);
        }
    }

private:
    enum class Process : std::uint8_t { Jobs = 1, Devices, Lanes };

    struct Track {
        Process process;
        std::uint64_t thread;
    };

    struct LaneLoad {
        std::int64_t holders = 0;
        std::int64_t queued = 0;
    };

    // Thread numbers are kept apart from each other and from the processes', as they would be on a system.
    static Track job_track(JobNumber job) { return {Process::Jobs, (2 * job) + 10}; }

    Track device_track(std::string_view name) {
        const auto [entry, added] = devices_.try_emplace(std::string{name}, (2 * devices_.size()) + 11);
        if (added) {
            name_track("thread_name", {Process::Devices, entry->second}, printable(name));
        }
        return {Process::Devices, entry->second};
    }

    void name_track(std::string_view what, Track track, std::string_view name) {
        add('M', track, fmt::format(R"(,"name":"{}","args":{{"name":{}}})", what, json_string(name)));
    }

    // Times are in microseconds, with the nanoseconds as an exact fraction.
    void add(char phase, Track track, std::string_view rest) {
        const std::int64_t time = std::max<std::int64_t>(walk_.event.time.time_since_epoch().count(), 0);
        list_.add(fmt::format(R"({{"ph":"{}","pid":{},"tid":{},"ts":{}.{:03}{}}})", phase,
                              static_cast<int>(track.process), track.thread, time / 1000, time % 1000, rest));
    }

    void begin(JobNumber job, std::string_view name, std::string_view category) {
        add('B', job_track(job), fmt::format(R"(,"name":{},"cat":"{}")", json_string(name), category));
    }

    void instant() {
        const Event& event = walk_.event;
        const KindTraits traits = traits_of(event.kind);
        const std::string_view text = walk_.caption.text;
        const std::string_view device = traits.names_device ? walk_.caption.name.text() : "";
        add('i', device.empty() ? job_track(event.job) : device_track(device),
            fmt::format(R"(,"s":"{}","name":{},"cat":"{}","args":{{"event":{},"kind":"{}","job":{},"text":{}}})",
                        event.kind == EventKind::Failed ? 'g' : 't',
                        json_string(sentence(event, walk_.caption, walk_.roster)), to_string(topic_of(event)),
                        walk_.index, traits.name, json_string(walk_.roster.title(event.job)),
                        json_string(traits.carries_bytes ? escaped_bytes(text) : printable(text))));
    }

    void move(const Roster::Job& before, const Roster::Job& after) {
        move_slices(before, after);
        const int holders = int{after.holds_slot} - int{before.holds_slot};
        const int queued = int{after.phase == JobPhase::Queued} - int{before.phase == JobPhase::Queued};
        if (holders != 0 || queued != 0) {
            LaneLoad& load = lanes_[after.lane];
            load = {load.holders + holders, load.queued + queued};
            add('C', {Process::Lanes, static_cast<std::uint64_t>(Process::Lanes)},
                fmt::format(R"(,"name":{},"args":{{"holders":{},"queued":{}}})",
                            json_string(printable(walk_.roster.lane_of(after))), load.holders, load.queued));
        }
    }

    void move_slices(const Roster::Job& before, const Roster::Job& after) {
        if (before.phase == after.phase) {
            return;
        }
        if (before.phase != JobPhase::Ready) {
            add('E', job_track(after.number), {});
        }
        if (after.phase == JobPhase::Settled) {
            add('E', job_track(after.number), {});
        } else if (after.phase == JobPhase::Running) {
            begin(after.number, fmt::format("attempt {}", walk_.event.value), to_string(after.phase));
        } else if (after.phase != JobPhase::Ready) {
            begin(after.number, to_string(after.phase), to_string(after.phase));
        }
    }

    Walk walk_;
    JsonList list_;
    std::map<std::string, std::uint64_t> devices_;
    std::map<std::uint32_t, LaneLoad> lanes_;
};

}  // namespace

void write_perfetto(const TraceSource& trace, WholeFile& out) {
    out.write(R"({"traceEvents":[)");
    PerfettoWriter{trace, out}.write();
    out.write("\n],\n\"displayTimeUnit\":\"ns\",\"otherData\":{");
    for (JsonList facts{out}; const auto& [label, value] : facts_of(trace)) {
        facts.add(json_string(label) + ":" + json_string(value));
    }
    out.write("}}\n");
}

}  // namespace sluice::detail::inline traces
