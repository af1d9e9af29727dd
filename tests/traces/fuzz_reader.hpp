#pragma once

#include <string>

namespace fuzz_reader {

// Gives the bytes a matching checksum, and says whether they then read as a trace. If so, it prints and exports that
// in every way, and aborts on anything amiss.
bool survive(std::string file);

}  // namespace fuzz_reader
