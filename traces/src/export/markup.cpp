#include "export/markup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "export/writers.hpp"
#include "page_assets.hpp"
#include "text/printable.hpp"

namespace sluice::detail::inline traces {

std::string page_opening(std::string_view title, std::string_view body_class) {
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

std::string page_closing() { return fmt::format("<script>\n{}</script>\n</body>\n</html>\n", assets::copy_script); }

std::string markup_lines(std::string_view bytes) {
    std::string html;
    while (!bytes.empty()) {
        const std::string_view line = bytes.substr(0, bytes.find('\n'));
        html += markup_text(line) + "\n";
        bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
    }
    return html;
}

std::string badge(std::string_view text, std::string_view style) {
    return fmt::format(R"(<span class="badge {}">{}</span>)", style, markup_text(text));
}

// All but letters, digits and a few marks are percent-encoded, so that no file name reads as a scheme or a query.
std::string file_link(std::string_view file, std::string_view label) {
    constexpr std::string_view kept = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._/";
    std::string address = "./";
    for (const char byte : file) {
        address += kept.contains(byte) ? std::string(1, byte) : "%" + hex_of({&byte, 1});
    }
    return file.empty() ? "" : fmt::format(R"(<a href="{}">{}</a>)", address, markup_text(label));
}

std::string copyable_command(std::string_view command) {
    if (command.empty()) {
        return {};
    }
    return fmt::format(R"(<div class="command"><code title="{0}">{0}</code><button class="copy">Copy</button></div>)",
                       markup_text(command));
}

}  // namespace sluice::detail::inline traces
