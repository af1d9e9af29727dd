// A libFuzzer target for the trace reader and all that prints or exports a trace. fuzz.sh builds and runs it.
#include "traces/fuzz_reader.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

#include <sluice/describe.hpp>
#include <sluice/export.hpp>

namespace fuzz_reader {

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

void require(bool holds) {
    if (!holds) {
        std::abort();
    }
}

void use(const sluice::TraceSource& trace) {
    std::ostringstream out;
    out << sluice::describe_summary(trace) << sluice::describe_lead_up(trace);
    require(sluice::print_events(out, trace).has_value());
    require(!out.str().contains('\x1b'));
    require(!sluice::describe_difference(trace, "a", trace, "b"));
    for (const auto format : {sluice::ExportFormat::Html, sluice::ExportFormat::Json, sluice::ExportFormat::Perfetto}) {
        require(sluice::export_trace(trace, format, "/dev/null").has_value());
    }
}

bool survive(std::string file) {
    static const int memory = ::memfd_create("trace", MFD_CLOEXEC);
    seal(file);
    require(::ftruncate(memory, 0) == 0 && ::pwrite(memory, file.data(), file.size(), 0) == std::ssize(file));
    const auto trace = sluice::TraceSource::open("/dev/fd/" + std::to_string(memory));
    if (trace) {
        use(*trace);
    }
    return trace.has_value();
}

}  // namespace fuzz_reader

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    fuzz_reader::survive({data, size});
    return 0;
}
