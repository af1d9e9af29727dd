// One writer for each export format, and what they share.
#pragma once

#include <string>
#include <string_view>

#include <sluice/trace_file.hpp>

#include "file/whole_file.hpp"

namespace sluice::detail::inline traces {

void write_json(const TraceSource& trace, WholeFile& out);
void write_perfetto(const TraceSource& trace, WholeFile& out);
void write_timeline(const TraceSource& trace, WholeFile& out);

// A quoted JSON string in ASCII, which may also stand inside a script element. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view bytes);

std::string hex_of(std::string_view bytes, std::string_view separator = {});

// An HTML page up to its body's first element. The page may load nothing.
std::string page_opening(std::string_view title, std::string_view body_class);
std::string markup_lines(std::string_view bytes);
std::string badge(std::string_view text, std::string_view style = {});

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
