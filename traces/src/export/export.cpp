#include <sluice/export.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "export/writers.hpp"
#include "page_assets.hpp"
#include "text/printable.hpp"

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

std::string detail::page_opening(std::string_view title, std::string_view body_class) {
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
</head>
<body class="{}">
)",
                       markup_text(title), assets::style, body_class);
}

std::string detail::markup_lines(std::string_view bytes) {
    std::string html;
    while (!bytes.empty()) {
        const std::string_view line = bytes.substr(0, bytes.find('\n'));
        html += markup_text(line) + "\n";
        bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
    }
    return html;
}

std::string detail::badge(std::string_view text, std::string_view style) {
    return fmt::format(R"(<span class="badge {}">{}</span>)", style, markup_text(text));
}

Result<void, std::string> export_trace(const TraceSource& trace, ExportFormat format, const std::string& path) {
    WholeFile out{path};
    SLUICE_TRY(out.status());
    try {
        switch (format) {
            case ExportFormat::Html: detail::write_timeline(trace, out); break;
            case ExportFormat::Perfetto: detail::write_perfetto(trace, out); break;
            case ExportFormat::Json: detail::write_json(trace, out); break;
        }
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
    return out.commit();
}

}  // namespace sluice
