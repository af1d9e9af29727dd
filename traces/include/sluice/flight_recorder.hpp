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
};

/// Keeps the latest events of one runtime, in memory that it allocates at the start. Of older events it keeps those
/// that name each lane, each unfinished job and each open port, so the trace reads like any other.
///
///     FlightRecorder recorder{{.program = "scanner"}};  // before the runtime, which it must outlive
///     Runtime runtime;
///     runtime.observe(recorder);
///     ...
///     recorder.write("incident.trace");
///
/// A false `always` is the trace's verdict for as long as its event is kept.
class FlightRecorder final : public EventSink {
public:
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

}  // namespace sluice
