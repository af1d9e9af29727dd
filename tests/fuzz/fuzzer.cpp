// libFuzzer's way in. It passes over arguments with two dashes, so `--trace` and so on can name the reader.
#include <cstddef>
#include <map>
#include <span>

#include "readers.hpp"

namespace {

bool (*chosen_reader)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    using namespace sluice::fuzz;
    const std::map<std::string_view, bool (*)(std::string_view)> readers{
        {"--framing", read_framing}, {"--journal", read_journal}, {"--merge", read_merge},

#ifdef WITH_RIGS
        {"--rig", read_rig},
#endif
        {"--ring", read_ring},       {"--script", read_script},   {"--trace", read_trace}};
    for (const char* const argument : std::span(*arguments, *count)) {
        chosen_reader = readers.contains(argument) ? readers.at(argument) : chosen_reader;
    }
    require(chosen_reader != nullptr, "an argument names a reader");
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    chosen_reader({data, size});
    return 0;
}
