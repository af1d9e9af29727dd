// One writer for each export format, and what they share.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <sluice/trace_file.hpp>

#include "file/whole_file.hpp"

namespace sluice::detail::inline traces {

void write_json(const TraceSource& trace, WholeFile& out);
void write_perfetto(const TraceSource& trace, WholeFile& out);

// Writes the file whole or not at all. A trace that cannot be read to its end is an error too.
Result<void, std::string> export_with(const std::string& path, const std::function<void(WholeFile&)>& write);

// A quoted JSON string in ASCII, which may also stand inside a script element. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view bytes);

std::string hex_of(std::string_view bytes, std::string_view separator = {});

// Writes the commas between the items of a JSON list, one item a line.
class JsonList {
public:
    explicit JsonList(WholeFile& out) : out_(out) {}

    void add(std::string_view item) {
        out_.write(empty_ ? "\n" : ",\n");
        out_.write(item);
        empty_ = false;
    }

private:
    WholeFile& out_;
    bool empty_ = true;
};

}  // namespace sluice::detail::inline traces
