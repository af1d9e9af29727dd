// An instrument that speaks SCPI in lines, for the driver in <sluice/protocols/scpi.hpp> or for any other client.
//
//     auto& supply = sim.device<ScpiInstrument>("supply");
//     const double& volts = supply.setting("[SOURce:]VOLTage[:LEVel]", {.least = 0, .most = 30, .takes = 50ms});
//     supply.reading("MEASure:CURRent[:DC]", [&volts] { return volts / 100; });
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/device.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {
class ScpiMachine;
}  // namespace sluice::detail

namespace sluice::models {

/// A pattern is a header as manuals print it: capitals for the short form, and brackets around optional nodes. A
/// request may use either form in any case, and may leave out a suffix of 1. A malformed pattern throws `Misuse`, and
/// where several match, the first that was declared wins.
///
/// It serves one line at a time. After a semicolon, a header without a leading colon goes on from the path of the one
/// before. `*IDN?`, `*RST`, `*CLS`, `*STB?`, `*OPC?`, `*WAI` and `SYSTem:ERRor[:NEXT]?` are built in.
///
/// A mistake gets no reply, and only adds an entry to the error queue. One from -100 to -199 also drops the rest of its
/// line. Under `execution-error` the line is not run, and the entry is -200.
///
/// The other codes are -104 for a string in place of a number or a word, -108 and -109 for too many and too few
/// parameters, -113 for an unknown header, -138 for anything after a number, -222 for a number out of range, -224 for a
/// word that the setting does not take, and -440 for a query after `*IDN?` in one line.
///
/// It has no event or status registers but `*STB?`, no string or block parameters, and no device clear. It never gives
/// -410 for a reply that was not read.
class ScpiInstrument {
public:
    struct Setting {
        double initial = 0;  ///< also after `*RST`, after a power cycle, and for `DEFault`
        double least = std::numeric_limits<double>::lowest();
        double most = std::numeric_limits<double>::max();
        Duration takes{};  ///< until the true value changes. Other lines are served meanwhile, and `*OPC?` waits.
        /// If there are any, it takes one of these words, such as "IMMediate", and its value is that one's index.
        std::vector<std::string> choices{};
    };

    ScpiInstrument();
    ScpiInstrument(const ScpiInstrument&) = delete;
    ScpiInstrument& operator=(const ScpiInstrument&) = delete;
    ~ScpiInstrument();

    /// Declares a command that takes a number, `MINimum`, `MAXimum`, `DEFault`, `ON` or `OFF`, and its query. It gives
    /// the true value, which lives as long as the model. Each change passes through `Device::portion`.
    double& setting(std::string_view pattern, const Setting& setting);

    /// Declares a query that replies with `truth()`, passed through `Device::sense`. It takes that long, and later
    /// lines wait for it. The pattern may leave out the question mark, and any parameters are ignored.
    void reading(std::string_view pattern, std::function<double()> truth, Duration takes = {});

    /// Declares a command without parameters that goes on in the background, as `INITiate` does. `done` runs at its
    /// end, unless `*RST` or a power cycle comes first, or `Device::portion` gives less than the whole.
    void operation(std::string_view pattern, Duration takes, std::function<void()> done = {});

    /// Adds an entry to the error queue, as a failure inside the instrument would.
    void add_error(int code, std::string_view text);

    std::string identity = "Sluice,ScpiInstrument,0,1";
    std::string line_end = "\n";                         ///< of replies. A request may end in LF or CRLF.
    Duration turnaround = std::chrono::milliseconds{1};  ///< before each line is run
    std::size_t queue_size = 16;                         ///< one more error turns the newest entry into -350

    // The simulation calls these: see <sluice/device.hpp>.
    static bool waits_its_turn(std::string_view /*line*/) { return true; }
    void receive(Device& device, std::string_view line);
    [[nodiscard]] std::string error_reply(std::string_view line);
    [[nodiscard]] std::string describe() const;
    void power_cycle();

private:
    std::unique_ptr<detail::ScpiMachine> machine_;
};

}  // namespace sluice::models
