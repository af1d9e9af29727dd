// The last moments of a production program, as an ordinary trace.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <sluice/result.hpp>
#include <sluice/trace.hpp>

namespace sluice {

struct FlightRecorderOptions {
    std::string program{};                                   ///< shown where a simulated trace has its scenario
    std::string build{};                                     ///< the program's version, for people
    std::size_t events = 100'000;                            ///< It keeps at most this many,
    std::size_t text_bytes = std::size_t{16} * 1024 * 1024;  ///< with at most this much of names, text and wire bytes.
    /// With a path, the window is in that file, so that it outlives SIGKILL and a crash: see `recover_trace`. Three
    /// earlier recordings are kept beside it, with ".1", ".2" and ".3" after the name. A forked child records nothing.
    ///
    /// The oldest makes way for the latest, but a much longer one is passed over, so that a loop of crashes does not
    /// erase the incident that began it.
    ///
    /// Keep log rotation away from the file. It is mapped into memory, so truncating it ends the program with SIGBUS.
    std::string file{};
};

/// Keeps the latest events of one runtime, in memory that it allocates at the start. Of older events it keeps those
/// that name each lane and each unfinished job, and how each open port was set up, so the trace reads like any other.
///
///     FlightRecorder recorder{{.program = "scanner"}};  // before the runtime, which it must outlive
///     Runtime runtime;
///     runtime.observe(recorder);
///     ...
///     recorder.write("incident.trace");
///
/// The first false `always`, exception or cause for `on_unsafe` is the trace's verdict, even once it has left the
/// window.
///
/// A port's set-up is the traffic of its resident's `set_up`, or else its first 500 events or 64 KiB. A text that is
/// larger than `text_bytes` is cut. The summary's "events-dropped" counts the events that have left the window.
class FlightRecorder final : public EventSink {
public:
    /// It throws `std::runtime_error`, and loses at most one earlier recording, if the file's disk has no room
    /// for all of it, if another recorder is using the file, or if that is some other kind of file.
    explicit FlightRecorder(const FlightRecorderOptions& options = {});
    ~FlightRecorder() override;

    void record(const Event& event, const Caption& caption) override;

    /// Both may be called at any time from any thread, but not from a signal handler. The runtime waits while the
    /// events are copied, and not while they are written.
    [[nodiscard]] Trace snapshot() const;
    [[nodiscard]] Result<void, std::string> write(const std::string& path) const;

private:
    class Window;
    std::unique_ptr<Window> window_;
};

/// Reads a recorder's file. If its program had not stopped, the trace says that it ended suddenly. Of a file that is
/// damaged, or that a power cut has left partly written, it gives the events that are sound, and the header's option
/// "damage" says what is missing. The error names the file and the cause.
///
/// It can also read the file of a running program. "damage" also counts older events for which the file had no room.
[[nodiscard]] Result<Trace, std::string> recover_trace(const std::string& path);

}  // namespace sluice
