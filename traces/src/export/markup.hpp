// The pieces of HTML that the timeline and the index share. Each takes plain text, in any bytes.
#pragma once

#include <string>
#include <string_view>

namespace sluice::detail::inline traces {

// A page up to its body's first element. The page may load nothing.
std::string page_opening(std::string_view title, std::string_view body_class);
// The rest of it, with the script that `copyable_command` needs.
std::string page_closing();

std::string markup_lines(std::string_view bytes);
std::string badge(std::string_view text, std::string_view style = {});

// Each is empty if its first argument is.
std::string file_link(std::string_view file, std::string_view label);
std::string copyable_command(std::string_view command);

}  // namespace sluice::detail::inline traces
