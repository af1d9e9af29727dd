#include "text/printable.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sluice {

namespace {

bool is_plain_ascii(char byte) { return byte >= ' ' && byte <= '~'; }

}  // namespace

std::string printable(std::string_view bytes) {
    if (std::ranges::all_of(bytes, is_plain_ascii)) {
        return std::string{bytes};
    }
    // fmt knows which characters are printable. It also adds quotes, and escapes those and backslashes: undo that.
    const std::string quoted = fmt::format("{:?}", bytes);
    std::string text;
    for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
        if (quoted[at] == '\\' && (quoted[at + 1] == '\\' || quoted[at + 1] == '"')) {
            ++at;
        }
        text += quoted[at];
    }
    return text;
}

std::string printable_lines(std::string_view bytes, std::string_view indent) {
    std::string text;
    for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
        text += printable(bytes.substr(0, end));
        text += '\n';
        text += indent;
        bytes.remove_prefix(end + 1);
    }
    return text + printable(bytes);
}

std::string escaped_bytes(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        switch (byte) {
            case '\n': text += "\\n"; break;
            case '\r': text += "\\r"; break;
            case '\t': text += "\\t"; break;
            case '\\': text += "\\\\"; break;
            case '"': text += "\\\""; break;
            default:
                text += is_plain_ascii(byte) ? std::string(1, byte)
                                             : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        }
    }
    return text;
}

std::string markup_text(std::string_view bytes) {
    std::string text;
    for (const char byte : printable(bytes)) {
        switch (byte) {
            case '&': text += "&amp;"; break;
            case '<': text += "&lt;"; break;
            case '>': text += "&gt;"; break;
            case '"': text += "&quot;"; break;
            case '\'': text += "&#39;"; break;
            default: text += byte;
        }
    }
    return text;
}

}  // namespace sluice
