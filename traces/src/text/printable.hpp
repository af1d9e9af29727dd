// Any bytes, as text that is safe to show.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// One line of valid UTF-8 that a terminal only displays, and that XML and JSON can hold. Control characters, those
// that reorder text, and bytes that are not UTF-8 become escapes such as `\n`, `\x1b` or `\u202e`. All else is kept,
// so applying it twice changes nothing.
std::string printable(std::string_view bytes);

// The same, but line breaks are kept, and `indent` follows each.
std::string printable_lines(std::string_view bytes, std::string_view indent = {});

// Wire bytes, exactly, in ASCII: `\n`, `\r`, `\t`, `\\`, `\"`, and `\xNN` with always two digits.
std::string escaped_bytes(std::string_view bytes);

// `printable`, with `&`, `<`, `>` and both quotes as entities: for text and quoted attributes in HTML and XML.
std::string markup_text(std::string_view bytes);

}  // namespace sluice
