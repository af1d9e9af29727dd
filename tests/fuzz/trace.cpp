// The trace reader, and all that prints or exports a trace.
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>

#include <sluice/describe.hpp>
#include <sluice/export.hpp>

#include "readers.hpp"

namespace sluice::fuzz {
namespace trace {

// A mutated file would never get past its checksum, so it is given the right one. The writer puts it in the fourth
// word of the last message's segment.
void seal(std::string& file) {
    std::size_t last = 0;
    for (std::size_t at = 0; at + 8 <= file.size();) {
        std::uint32_t words = 0;
        std::memcpy(&words, &file[at + 4], sizeof words);
        last = at;
        at += 8 + (std::size_t{words} * 8);
    }
    if (const std::size_t place = last + 32; place + 8 <= file.size()) {
        file.replace(place, 8, 8, '\0');
        const std::uint64_t sum = XXH3_64bits(file.data(), file.size());
        std::memcpy(&file[place], &sum, sizeof sum);
    }
}

void use(const TraceSource& trace) {
    std::ostringstream out;
    out << describe_summary(trace) << describe_lead_up(trace);
    require(print_events(out, trace).has_value(), "its events are printed");
    require(!out.str().contains('\x1b'), "no escape reaches the terminal");
    require(!describe_difference(trace, "a", trace, "b"), "it is the same as itself");
    for (const auto format : {ExportFormat::Html, ExportFormat::Json, ExportFormat::Perfetto}) {
        require(export_trace(trace, format, "/dev/null").has_value(), "it is exported");
    }
}

}  // namespace trace

bool read_trace(std::string_view input) {
    static const int memory = ::memfd_create("trace", MFD_CLOEXEC);
    std::string file{input};
    trace::seal(file);
    require(::ftruncate(memory, 0) == 0 && ::pwrite(memory, file.data(), file.size(), 0) == std::ssize(file),
            "the input is written");
    const auto source = TraceSource::open("/dev/fd/" + std::to_string(memory));
    if (source) {
        trace::use(*source);
    }
    return source.has_value();
}

}  // namespace sluice::fuzz
