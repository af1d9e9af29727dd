// The text of an exception, for events and verdicts.
#pragma once

#include <string>
#include <string_view>

namespace sluice::detail {

// The text of the exception that is being handled.
std::string current_exception_text();

// <sluice/rapidcheck.hpp> sets this before `main`, since the libraries do not link RapidCheck. It gives the text of the
// exception that is being handled, or rethrows it.
inline std::string (*rapidcheck_exception_text)() = nullptr;

// RapidCheck exceptions that are not failures have texts that begin with these prefixes.
inline constexpr std::string_view discarded_case = "RapidCheck discarded the case: ";
inline constexpr std::string_view succeeded_case = "RapidCheck ended the case as a success: ";

}  // namespace sluice::detail
