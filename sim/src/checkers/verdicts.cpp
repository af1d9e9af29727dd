#include "verdicts.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <typeinfo>

#include <sluice/detail/exception_text.hpp>
#include <sluice/detail/type_name.hpp>

#include "base/hash.hpp"
#include "text/varying.hpp"

namespace sluice::detail {
namespace {

// Such as "out_of_range: ", or nothing outside a handler.
std::string exception_type_prefix() {
    const std::type_info* const type = abi::__cxa_current_exception_type();
    if (type == nullptr) {
        return {};
    }
    const auto release = [](char* text) { std::free(text); };
    const std::unique_ptr<char, decltype(release)> name{abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr)};
    return std::string{last_identifier(name != nullptr ? name.get() : type->name())} + ": ";
}

}  // namespace

void Verdicts::fail(const Event& at, Verdict verdict, std::string_view property, std::string message) {
    if (!failed() && discarded.empty()) {
        report.verdict = verdict;
        report.property = without_addresses(property).value_or(std::string{property});
        report.message = std::move(message);
        sink_.record({.time = at.time, .job = at.job, .kind = EventKind::Failed}, {report.property, report.message});
    }
}

void Verdicts::tally(Tally::Kind kind, const Name& name, std::uint64_t seen, std::uint64_t hit) {
    // The report of a discarded run loses its tallies when it is finished.
    const auto [place, is_new] = tally_places_.at(combine(name.hash(), std::to_underlying(kind)));
    if (is_new || place >= report.tallies.size()) {
        place = report.tallies.size();
        report.tallies.push_back({kind, std::string{name.text()}});
    }
    report.tallies[place].seen += seen;
    report.tallies[place].hit += hit;
}

void Verdicts::fail_for_exception(const Event& at, std::string_view who, std::string_view text, std::string message) {
    if (failed() || !discarded.empty() || text.starts_with(succeeded_case)) {
        return;
    }
    if (text.starts_with(discarded_case)) {
        discarded = text;
        sink_.record({.time = at.time, .job = at.job, .kind = EventKind::Note}, {"the run", discarded});
    } else {
        // RC_ASSERT adds the values that it compared, which may be any text and differ from run to run.
        text = text.substr(0, text.find("\n\nExpands to:"));
        fail(at, Verdict::Panicked, std::string{who} + ": " + exception_type_prefix() + without_numbers(text),
             std::move(message));
    }
}

}  // namespace sluice::detail
