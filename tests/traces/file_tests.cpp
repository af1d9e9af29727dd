#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "file/whole_file.hpp"
#include "text/wording.hpp"
#include "traces/support.hpp"

namespace file_tests {

using namespace trace_support;
using doctest::Contains;
using sluice::Trace;

void check_same(const Trace& read, const Trace& written) {
    CHECK(read.header == written.header);
    CHECK(read.choices == written.choices);
    CHECK(read.report == written.report);
    REQUIRE(read.events.size() == written.events.size());
    std::size_t same = 0;
    while (same < read.events.size() && read.events.event(same) == written.events.event(same) &&
           read.events.caption(same) == written.events.caption(same)) {
        ++same;
    }
    CHECK(same == read.events.size());
}

std::string bytes_of(const Trace& trace) {
    const Folder folder;
    REQUIRE(sluice::write_trace(folder / "trace", trace));
    return contents(folder / "trace");
}

doctest::String error_of(const auto& result) { return result ? "no error" : result.error().c_str(); }

doctest::String refusal_of(const std::string& bytes) {
    const Folder folder;
    put(folder / "bad.trace", bytes);
    const doctest::String error = error_of(sluice::read_trace(folder / "bad.trace"));
    CHECK(error == Contains("bad.trace: "));
    return error;
}

TEST_CASE("A trace reads back as it was written") {
    Trace large = late_reply(9000);
    large.choices.resize(9000, large.choices.front());
    large.events.record({.kind = EventKind::Sent}, {"port", std::string(3'000'000, 'x')});
    Trace production;
    production.header.simulated = production.report.simulated = false;
    const Folder folder;
    for (const Trace& trace : {late_reply(), hostile_trace(), large, production}) {
        REQUIRE(sluice::write_trace(folder / "trace", trace));
        check_same(sluice::read_trace(folder / "trace").value(), trace);
    }
    CHECK(folder.file_count() == 1);
}

TEST_CASE("capnp decode reads a trace, and calls every kind of event by its name") {
    const Folder folder;
    REQUIRE(sluice::write_trace(folder / "trace", hostile_trace()));
    std::string decoded = output_of("capnp decode --short '" TRACES_FOLDER "/schema/trace.capnp' Record <" +
                                    (folder / "trace") + " | tr A-Z a-z");
    CHECK(decoded.contains("version = 1, simulated = true"));
    CHECK(decoded.contains("verdict = propertyfailed"));
    for (std::uint8_t kind = 0; sluice::detail::traits_of(EventKind{kind}).name != "unknown"; ++kind) {
        std::string name{sluice::detail::traits_of(EventKind{kind}).name};
        std::erase(name, '-');
        const std::size_t found = decoded.find("kind = " + name + ",");
        REQUIRE_MESSAGE((found != std::string::npos || name == "failed"), name, " is not in its place in trace.capnp");
        decoded.erase(0, name == "failed" ? 0 : found);
    }
}

// The file was written once, by format version 1. It must never be written again.
TEST_CASE("A trace of format version 1 still reads") {
    check_same(sluice::read_trace(TRACES_FOLDER "/../tests/traces/version-1.trace").value(), late_reply());
}

TEST_CASE("A trace that is cut anywhere is refused as cut") {
    const std::string whole = bytes_of(late_reply());
    const Folder folder;
    put(folder / "cut", whole);
    for (std::size_t size = whole.size() - 1; size > 0; --size) {
        std::filesystem::resize_file(folder / "cut", size);
        REQUIRE_MESSAGE(error_of(sluice::TraceSource::open(folder / "cut")) == Contains("cut short"), size);
    }
}

TEST_CASE("A trace with any one bit flipped is refused") {
    Story story;
    story.trace.header = late_reply().header;
    story.trace.choices = late_reply().choices;
    story.trace.report = late_reply().report;
    const std::string whole = bytes_of(story.start(1, "Job").fail(1, "holds", "it broke").trace);
    const Folder folder;
    const std::string path = folder / "flipped";
    put(path, whole);
    std::fstream file{path, std::ios::binary | std::ios::in | std::ios::out};
    for (std::size_t bit = 0; bit < whole.size() * 8; ++bit) {
        const auto at = static_cast<std::streamoff>(bit / 8);
        file.seekp(at).put(static_cast<char>(whole[bit / 8] ^ (1 << (bit % 8)))).flush();
        const auto opened = sluice::TraceSource::open(path);
        REQUIRE_MESSAGE(!opened, "bit ", bit);
        REQUIRE(opened.error().starts_with(path + ": "));
        REQUIRE((opened.error().contains("damaged") || opened.error().contains("cut short")));
        file.seekp(at).put(whole[bit / 8]).flush();
    }
    CHECK(sluice::TraceSource::open(path));
}

TEST_CASE("Each other kind of bad file is refused with its cause") {
    const std::string whole = bytes_of(late_reply());
    CHECK(refusal_of("") == Contains("empty"));
    CHECK(refusal_of(std::string(500, 'a')) == Contains("not a Sluice trace"));
    CHECK(refusal_of(std::string(500, '\0')) == Contains("not a Sluice trace"));
    CHECK(refusal_of(std::string{"\0\0\0\0\xff\xff\x7f\0", 8}) == Contains("not a Sluice trace"));
    CHECK(refusal_of(whole + "\n") == Contains("after its closing"));
    CHECK(refusal_of(whole + whole) == Contains("after its closing"));

    std::string newer = whole;
    newer[newer.find("sluicetr") + 8] = 2;
    CHECK(refusal_of(newer) == Contains("format version 2, and this program reads up to 1"));

    const Folder folder;
    REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
    CHECK(error_of(sluice::read_trace(folder / "pipe")) == Contains("not a regular file"));
    CHECK(error_of(sluice::read_trace(folder.path)) == Contains("is a directory"));
    CHECK(error_of(sluice::read_trace(folder / "no\x1bne")) == Contains("no\\x1bne: cannot read: No such file"));
}

TEST_CASE("A file that shrinks after it was opened throws an error that names it") {
    const Folder folder;
    REQUIRE(sluice::write_trace(folder / "trace", late_reply()));
    const auto source = sluice::TraceSource::open(folder / "trace").value();
    std::filesystem::resize_file(folder / "trace", 400);
    sluice::EventLog log;
    CHECK_THROWS_WITH_AS(source.play(log), Contains("trace: the file was cut short"), sluice::TraceError);
}

TEST_CASE("A write that fails leaves the old file, and nothing else") {
    const Folder folder;
    put(folder / "trace", "old");
    Trace trace = late_reply();
    SUBCASE("for want of room") {
        rlimit before{};
        REQUIRE(::getrlimit(RLIMIT_FSIZE, &before) == 0);
        const rlimit small{100, before.rlim_max};
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        ::setrlimit(RLIMIT_FSIZE, &small);
        const auto written = sluice::write_trace(folder / "trace", trace);
        ::setrlimit(RLIMIT_FSIZE, &before);
        std::signal(SIGXFSZ, handler);
        CHECK(error_of(written) == Contains("trace: cannot write: File too large"));
    }
    SUBCASE("for an event past the limit") {
        trace.events.record({.kind = EventKind::Note}, {"", std::string(std::size_t{32} << 20U, 'x')});
        CHECK(error_of(sluice::write_trace(folder / "trace", trace)) == Contains("over 32 MiB"));
    }
    SUBCASE("as it is never finished") { const sluice::TraceWriter writer{folder / "trace", trace.header}; }
    CHECK(contents(folder / "trace") == "old");
    CHECK(folder.file_count() == 1);
}

TEST_CASE("A place that cannot be written is named with the cause") {
    const Folder folder;
    CHECK(error_of(sluice::write_whole_file(folder / "no/file", "x")) == Contains("no/file: cannot write: No such"));
    CHECK(error_of(sluice::write_whole_file(folder.path, "x")) == Contains("Is a directory"));
    CHECK(error_of(sluice::write_whole_file("", "x")) == Contains("No such"));
    std::filesystem::create_symlink("loop", folder / "loop");
    CHECK(error_of(sluice::write_whole_file(folder / "loop", "x")) == Contains("symbolic links"));
}

TEST_CASE("What is not a regular file is written in place") {
    const Folder folder;
    REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
    const int reader = ::open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    CHECK(sluice::write_whole_file(folder / "pipe", "abc"));
    std::array<char, 8> got{};
    CHECK(::read(reader, got.data(), got.size()) == 3);
    ::close(reader);
    // Only once a pipe has survived is it safe to try a device.
    REQUIRE(std::filesystem::is_fifo(folder / "pipe"));
    CHECK(error_of(sluice::write_trace("/dev/full", late_reply())) ==
          "/dev/full: cannot write: No space left on device");
}

TEST_CASE("A link is kept, and the file behind it keeps its permissions") {
    const Folder folder;
    std::filesystem::create_symlink("target", folder / "link");
    REQUIRE(sluice::write_whole_file(folder / "link", "first"));
    std::filesystem::permissions(folder / "target", std::filesystem::perms{0640});
    REQUIRE(sluice::write_whole_file(folder / "link", "second"));
    CHECK(std::filesystem::is_symlink(folder / "link"));
    CHECK(contents(folder / "target") == "second");
    CHECK(std::filesystem::status(folder / "target").permissions() == std::filesystem::perms{0640});
}

TEST_CASE("Output that is redirected to a file is added to it") {
    const Folder folder;
    put(folder / "log", "before ");
    const int descriptor = ::open((folder / "log").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    CHECK(sluice::write_whole_file("/dev/fd/" + std::to_string(descriptor), "after"));
    ::close(descriptor);
    CHECK(contents(folder / "log") == "before after");
}

}  // namespace file_tests
