#include <sluice/export.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "export/timeline.hpp"
#include "export/writers.hpp"

namespace sluice {

std::string detail::json_string(std::string_view bytes) {
    const auto needs_no_escape = [](char byte) {
        return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<';
    };
    // Nearly every string of a long trace is like this.
    if (std::ranges::all_of(bytes, needs_no_escape)) {
        return '"' + std::string{bytes} + '"';
    }
    std::string text;
    for (const char byte : nlohmann::json(bytes).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
        text += byte == '<' ? std::string_view{"\\u003c"} : std::string_view{&byte, 1};
    }
    return text;
}

std::string detail::hex_of(std::string_view bytes, std::string_view separator) {
    std::string text;
    for (const char byte : bytes) {
        text += text.empty() ? "" : separator;
        fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:02x}"), static_cast<unsigned char>(byte));
    }
    return text;
}

Result<void, std::string> detail::export_with(const std::string& path, const std::function<void(WholeFile&)>& write) {
    WholeFile out{path};
    SLUICE_TRY(out.status());
    try {
        write(out);
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
    return out.commit();
}

Result<void, std::string> export_trace(const TraceSource& trace, ExportFormat format, const std::string& path) {
    if (format == ExportFormat::Html) {
        return detail::export_timeline(trace, {}, path);
    }
    const auto write = format == ExportFormat::Perfetto ? detail::write_perfetto : detail::write_json;
    return detail::export_with(path, [&](WholeFile& out) { write(trace, out); });
}

}  // namespace sluice
