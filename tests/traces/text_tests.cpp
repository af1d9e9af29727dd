#include <algorithm>
#include <cuchar>
#include <locale>
#include <random>

#include <sluice/describe.hpp>

#include "text/printable.hpp"
#include "text/wire_difference.hpp"
#include "traces/support.hpp"

namespace text_tests {

using namespace trace_support;
using sluice::Instant;
using sluice::Trace;

std::string listing(const Trace& trace, const sluice::EventFilter& filter = {}) {
    std::ostringstream out;
    const auto printed = sluice::print_events(out, trace, filter);
    return printed ? out.str() : out.str() + "error: " + printed.error();
}

auto events_in(const std::string& table) { return std::ranges::count(table, '\n') - 1; }

bool is_inert(const std::string& text) {
    return std::ranges::all_of(text, [](char byte) { return byte == '\n' || (byte >= ' ' && byte <= '~'); });
}

TEST_CASE("Printable text keeps what is harmless, and spells out the rest") {
    CHECK(sluice::printable("5 µl \"日本\" a\\b") == "5 µl \"日本\" a\\b");
    CHECK(sluice::printable("a\nb\x1b[2J\x7f") == "a\\nb\\x1b[2J\\x7f");
    CHECK(sluice::printable("\xc2\x9b|\xef\xbf\xbf") == "\\x9b|\\uffff");
    CHECK(sluice::printable(std::string{'\xe2', '\x80', '\xae'}) == "\\u202e");
    CHECK(sluice::printable("\xc0\xaf|\xed\xa0\x80|\xe2\x82") == "\\xc0\\xaf|\\xed\\xa0\\x80|\\xe2\\x82");
    CHECK(sluice::printable_lines("a\r\nb", "  ") == "a\\r\n  b");
    CHECK(sluice::escaped_bytes(std::string{"\0\"\\µ\r\n", 7}) == R"(\x00\"\\\xc2\xb5\r\n)");
    CHECK(sluice::markup_text("<a b='\"'>&\x01") == "&lt;a b=&#39;&quot;&#39;&gt;&amp;\\x01");
}

TEST_CASE("Any bytes become valid UTF-8 without controls, which a second pass leaves alone") {
    const std::locale utf8{"C.UTF-8"};
    const auto& decoder = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(utf8);
    const std::string alphabet = "\x1b\n\"\\ax\x80\x9b\xa0\xbf\xc2\xe0\xe2\xed\xef\xf0\xf4\xf8\xff";
    std::mt19937 random{1};
    for (int round = 0; round < 20'000; ++round) {
        std::string bytes(random() % 9, ' ');
        std::ranges::generate(bytes, [&] { return alphabet[random() % alphabet.size()]; });
        const std::string text = sluice::printable(bytes);
        INFO(sluice::escaped_bytes(bytes), " became ", sluice::escaped_bytes(text));
        std::mbstate_t state{};
        REQUIRE(decoder.length(state, text.data(), text.data() + text.size(), text.size()) == std::ssize(text));
        REQUIRE(text.find_first_of("\x1b\n") == std::string::npos);
        REQUIRE(!text.contains("\xc2\x9b"));
        REQUIRE(text.size() >= bytes.size());
        REQUIRE(sluice::printable(text) == text);
    }
}

TEST_CASE("Each event is one line, with its time, job, lane and bytes") {
    const std::string text = listing(late_reply());
    CHECK(events_in(text) == late_reply().events.size());
    CHECK(text.contains("\n    8       0 s  Query#2   bench  sends \"VOLT?\\n\" to meter\n"));
    CHECK(text.contains("\n   16  10.001 s  Query#4   bench  reads \"1.5 V\\xff\\n\" from meter\n"));
    CHECK(text.contains("Query#4   bench  submitted by Survey#1\n"));
}

TEST_CASE("Hostile text and unknown numbers print harmlessly") {
    const Trace trace = hostile_trace();
    const std::string text = listing(trace);
    CHECK(events_in(text) == trace.events.size());
    CHECK(text.contains("an event of unknown kind 255"));
    CHECK(is_inert(text));
    CHECK(is_inert(sluice::describe_summary(trace)));
    CHECK(is_inert(sluice::describe_lead_up(trace)));
    CHECK(
        is_inert(sluice::describe_difference(trace, hostile(), late_reply(), "b").value_or(sluice::Difference{}).text));
}

TEST_CASE("A job keeps its name however many others come and go") {
    Story story;
    story.start(1, "Patient");
    for (sluice::JobNumber job = 2; job < 13'000; ++job) {
        story.add({.job = job, .kind = EventKind::Submitted}, "Brief").add({.job = job, .kind = EventKind::Settled});
    }
    story.at(1s).add({.job = 1, .kind = EventKind::Settled});
    CHECK(listing(story.trace, {.from = Instant{1s}}).contains("Patient#1"));
}

TEST_CASE("Filters pick events by job, device and time") {
    const Trace trace = late_reply(3);
    CHECK(events_in(listing(trace, {.jobs = {"Logger"}})) == 5);
    CHECK(events_in(listing(trace, {.jobs = {"Query"}})) == 10);
    CHECK(events_in(listing(trace, {.jobs = {"Survey"}})) == 12);  // with its children
    for (const char* const spelling : {"Query#4", "#4", "4"}) {
        CHECK(events_in(listing(trace, {.jobs = {spelling}})) == 5);
    }
    CHECK(events_in(listing(trace, {.jobs = {"#4", "Logger"}})) == 10);
    CHECK(events_in(listing(trace, {.devices = {"meter"}})) == 5);
    CHECK(events_in(listing(trace, {.from = Instant{1ms}, .to = Instant{5s}})) == 6);
    CHECK(events_in(listing(trace, {.jobs = {"Query"}, .devices = {"meter"}, .from = Instant{6s}})) == 2);
}

TEST_CASE("A filter for something that is not there says what is") {
    CHECK(listing(late_reply(), {.jobs = {"Query#3"}}) ==
          "error: the trace has no job \"Query#3\"; it has Logger, Query, Survey");
    CHECK(listing(late_reply(), {.devices = {"metre"}}) == "error: the trace has no device \"metre\"; it has meter");
}

TEST_CASE("A summary says whether the run was simulated") {
    Trace trace = late_reply();
    CHECK(sluice::describe_summary(trace).contains("run       simulated"));
    CHECK(sluice::describe_summary(trace).contains("verdict   property-failed"));
    trace.header.simulated = false;
    CHECK(sluice::describe_summary(trace).contains("production"));
    CHECK(!sluice::describe_summary(trace).contains("simulated"));
}

TEST_CASE("A difference shows the first event that differs, on both sides") {
    const auto difference = [](const Trace& left, const Trace& right) {
        return sluice::describe_difference(left, "a", right, "b").value_or(sluice::Difference{{}, "same"});
    };
    Trace other = late_reply();
    CHECK(difference(late_reply(), other).text == "same");

    const auto middle = difference(late_reply(), late_reply(1));
    CHECK(middle.event == 12);
    CHECK(
        middle.text.ends_with("-    12   6 s  Query#4   bench  submitted by Survey#1\n"
                              "+    12   5 s  Logger#3  bench  note log: line 0\n"));

    other.report.verdict = sluice::Verdict::Crashed;
    CHECK(!difference(late_reply(), other).event);
    CHECK(difference(late_reply(), other).text.contains("- verdict: property-failed\n+ verdict: crashed\n"));

    other.events.record({.kind = EventKind::Note}, {"", std::string(300, 'x') + "left"});
    CHECK(difference(other, late_reply()).text.ends_with("(no event: this run has ended)\n"));

    Trace alike = late_reply();
    alike.events.record({.kind = EventKind::Note}, {"", std::string(300, 'x') + "LEFT"});
    CHECK(difference(other, alike).text.contains("differs at \"LEFT\""));
}

TEST_CASE("Traces are not the same on the wire if no byte of them could be compared") {
    const auto difference = [](const Story& left, const Story& right) {
        return sluice::detail::describe_wire_difference(left.trace, "left", right.trace, "right")
            .value_or(sluice::Difference{})
            .text;
    };
    Story busy;
    busy.add({.kind = EventKind::Sent}, "pump", "ON");
    Story wrapped;
    wrapped.trace.header.options["events-dropped"] = "900";
    CHECK(difference(busy, busy).empty());
    CHECK(difference({}, {}).contains("Nothing was compared"));
    CHECK(difference(wrapped, busy).contains("Nothing was compared"));
    CHECK(difference(busy, wrapped).contains("Nothing was compared"));

    Story longer = wrapped;
    longer.add({.kind = EventKind::Sent}, "pump", "OFF ON");
    wrapped.add({.kind = EventKind::Sent}, "pump", "ON");
    CHECK(difference(wrapped, longer).empty());
    CHECK(difference(longer, wrapped).empty());
}

}  // namespace text_tests
