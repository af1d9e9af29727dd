// Pipes, terminals, epoll and files.
#include <dirent.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "probe.hpp"

namespace plain {

PLAIN_CASE("pipes, socket pairs and event counters", false) {
    std::array<int, 2> ends{};
    std::string bytes(100'000, 'x');
    NOTE(pipe2(ends.data(), O_NONBLOCK));
    NOTE(read(ends[0], bytes.data(), 1));
    NOTE(write(ends[0], bytes.data(), 1));
    NOTE(write(ends[1], bytes.data(), bytes.size()));
    probe.note_events(ends[1], POLLOUT, 0);
    NOTE(lseek(ends[0], 0, SEEK_SET));
    const int copy = dup(ends[1]);
    NOTE(close(ends[1]));
    NOTE(read(ends[0], bytes.data(), bytes.size()));
    probe.note_events(ends[0], POLLIN, 1);
    NOTE(close(copy));
    NOTE(close(copy));
    probe.note_events(ends[0], POLLIN, 1);
    NOTE(read(ends[0], bytes.data(), 1));
    close(ends[0]);

    NOTE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
    NOTE(dprintf(ends[0], "%d\n", 42));
    probe.note_line(ends[1]);
    close(ends[0]);
    NOTE(send(ends[1], "x", 1, MSG_NOSIGNAL));
    close(ends[1]);

    const int counter = eventfd(2, EFD_NONBLOCK);
    eventfd_t count = 0;
    NOTE(eventfd_write(counter, 3) + eventfd_read(counter, &count));
    probe.note("count", static_cast<long>(count));
    NOTE(eventfd_read(counter, &count));
    close(counter);
}

PLAIN_CASE("a terminal: VMIN, VTIME, select, flushing, canonical lines and stdio", true) {
    std::array<char, 64> bytes{};
    int terminal = probe.open_raw(0, 1);
    NOTE(isatty(terminal));
    NOTE(read(terminal, bytes.data(), bytes.size()));
    close(terminal);

    terminal = probe.open_raw(8, 0);
    NOTE(write(terminal, "TWO\n", 4));
    NOTE(tcdrain(terminal));
    NOTE(read(terminal, bytes.data(), bytes.size()));
    NOTE(write(terminal, "1234567\n", 8));
    fd_set reading{};
    FD_SET(terminal, &reading);
    NOTE(select(terminal + 1, &reading, nullptr, nullptr, nullptr));
    int queued = 0;
    NOTE(ioctl(terminal, FIONREAD, &queued) + queued);
    NOTE(tcflush(terminal, TCIFLUSH));
    NOTE(fcntl(terminal, F_SETFL, O_NONBLOCK));
    NOTE(read(terminal, bytes.data(), bytes.size()));
    NOTE(fcntl(terminal, F_SETFL, 0));

    termios line{};
    NOTE(tcgetattr(terminal, &line) + cfgetospeed(&line));
    line.c_lflag |= ICANON;
    NOTE(tcsetattr(terminal, TCSADRAIN, &line));
    FILE* const stream = fdopen(terminal, "r+");
    NOTE(std::fputs("TWO\n", stream) + std::fflush(stream));
    NOTE(read(terminal, bytes.data(), bytes.size()));
    probe.notes.emplace_back(std::fgets(bytes.data(), bytes.size(), stream));
    NOTE(std::fclose(stream));
}

PLAIN_CASE("epoll, by level and by edge, and timerfd", false) {
    const int set = epoll_create1(0);
    std::array<int, 2> ends{};
    NOTE(pipe2(ends.data(), O_NONBLOCK));
    epoll_event event{};
    const auto watch = [&](int operation, int descriptor, unsigned events) {
        event = {events, {}};
        return epoll_ctl(set, operation, descriptor, &event);
    };
    char byte = 0;
    NOTE(watch(EPOLL_CTL_MOD, ends[0], EPOLLIN));
    NOTE(watch(EPOLL_CTL_ADD, ends[0], EPOLLIN));
    NOTE(watch(EPOLL_CTL_ADD, ends[0], EPOLLIN));
    NOTE(epoll_wait(set, &event, 1, 1));
    for (const unsigned mode : {0U, unsigned{EPOLLET}, unsigned{EPOLLONESHOT}}) {
        NOTE(watch(EPOLL_CTL_MOD, ends[0], EPOLLIN | mode));
        for (int times = 0; times < 2; ++times) {
            NOTE(write(ends[1], "x", 1));
            NOTE(epoll_wait(set, &event, 1, 0));
            NOTE(epoll_wait(set, &event, 1, 0));
            NOTE(read(ends[0], &byte, 1));
        }
    }
    close(ends[0]);
    close(ends[1]);

    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    std::uint64_t count = 0;
    NOTE(read(timer, &count, sizeof count));
    const itimerspec soon{.it_interval = {}, .it_value = {0, 2'000'000}};
    NOTE(watch(EPOLL_CTL_ADD, timer, EPOLLIN) + timerfd_settime(timer, 0, &soon, nullptr));
    NOTE(epoll_wait(set, &event, 1, -1));
    NOTE(read(timer, &count, sizeof count) + static_cast<long>(count));
    NOTE(read(timer, &count, sizeof count));
    close(timer);
    close(set);
}

PLAIN_CASE("epoll takes turns among descriptors that stay ready", false) {
    const int set = epoll_create1(0);
    const std::array counters{eventfd(1, 0), eventfd(1, 0), eventfd(1, 0)};
    epoll_event event{EPOLLIN, {.u32 = 0}};
    for (const int counter : counters) {
        NOTE(epoll_ctl(set, EPOLL_CTL_ADD, counter, &event));
        ++event.data.u32;
    }
    for (int round = 0; round < 7; ++round) {
        NOTE(epoll_wait(set, &event, 1, 0));
        NOTE(event.data.u32);
    }
    std::ranges::for_each(counters, close);
    close(set);
}

PLAIN_CASE("ordinary files", false) {
    const std::string log = probe.folder + "/log";
    NOTE(open(log.c_str(), O_RDONLY));
    NOTE(open((probe.folder + "/no/log").c_str(), O_WRONLY | O_CREAT, 0600));
    const int made = open(log.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
    NOTE(write(made, "one\n", 4) + close(made));
    NOTE(open(log.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600));
    std::ofstream{log, std::ios::app} << "two\n";
    NOTE(static_cast<long>(std::filesystem::file_size(log)));
    const int again = open(log.c_str(), O_RDONLY);
    NOTE(lseek(again, 4, SEEK_SET));
    probe.note_line(again);
    NOTE(close(again) + unlink(log.c_str()));
    NOTE(access(log.c_str(), F_OK));
}

PLAIN_CASE("a terminal that is open twice, keeps its settings, and maps line ends", true) {
    const int first = probe.open_raw(1, 0);
    const int second = open(probe.path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK);
    char byte = 0;
    NOTE(read(second, &byte, 1));
    NOTE(write(second, "one\n", 4));
    probe.note_line(first);
    termios line{};
    tcgetattr(first, &line);
    line.c_oflag |= OPOST | ONLCR;
    line.c_iflag |= IGNCR;
    NOTE(tcsetattr(first, TCSANOW, &line) + close(first));
    NOTE(tcgetattr(second, &line) + static_cast<long>(line.c_iflag & IGNCR));
    NOTE(write(second, "a\nb\n", 4) + fcntl(second, F_SETFL, 0));
    probe.note_line(second);
    probe.note_line(second);
    close(second);
}

PLAIN_CASE("a terminal's special characters", true) {
    const int terminal = probe.open_raw(1, 0);
    termios line{};
    tcgetattr(terminal, &line);
    line.c_lflag |= ICANON | ISIG | NOFLSH;
    line.c_cc[VEOL] = ';';
    tcsetattr(terminal, TCSANOW, &line);
    const std::string sent =
        "no\x15"
        "ab\x7f"
        "c\x03;d\x04"
        "e\n";
    NOTE(write(terminal, sent.data(), sent.size()));
    for (int lines = 0; lines < 3; ++lines) {
        std::string got(20, '\0');
        NOTE(read(terminal, got.data(), got.size()));
        probe.notes.push_back(got);
    }
    close(terminal);
}

PLAIN_CASE("folders are renamed, and links are followed on the way", false) {
    const auto at = [&](const char* name) { return probe.folder + "/" + name; };
    const auto status_of = [&](const char* name) {
        struct stat status{};
        NOTE(stat(at(name).c_str(), &status));
        return status;
    };
    NOTE(mkdir(at("old").c_str(), 0700) + mkdir(at("old/deep").c_str(), 0700));
    NOTE(symlink("old/deep", at("way").c_str()) + symlink("way/file", at("short").c_str()));
    const int file = open(at("short").c_str(), O_WRONLY | O_CREAT, 0600);
    NOTE(write(file, "text", 4) + close(file));
    NOTE(rename(at("old").c_str(), at("old/deep/self").c_str()));
    NOTE(rename(at("old").c_str(), at("new").c_str()));
    NOTE(status_of("new/deep/file").st_size + status_of("short").st_size + status_of("old/deep/file").st_size);
    NOTE(static_cast<long>(status_of("new").st_ino != status_of("new/deep").st_ino));
    NOTE(rename(at("new/deep").c_str(), at("new").c_str()));
    for (const char* const name : {"short", "way", "new/deep/file", "new/deep", "new"}) {
        NOTE(remove(at(name).c_str()));
    }
}

PLAIN_CASE("flags of descriptors, vectors, and bad arguments", false) {
    std::array<int, 2> ends{};
    NOTE(pipe2(ends.data(), O_CLOEXEC));
    const int copy = dup(ends[0]);
    NOTE(fcntl(ends[0], F_GETFD) * 2 + fcntl(copy, F_GETFD));
    NOTE(fcntl(ends[1], F_GETFL) & O_ACCMODE);
    NOTE(dup3(copy, copy, 0));
    std::string left = "ab";
    std::string right = "cde";
    const std::array parts{iovec{left.data(), 2}, iovec{right.data(), 3}};
    NOTE(writev(ends[1], parts.data(), 2) + write(ends[1], "12345", 5));
    NOTE(read(copy, left.data(), 1));
    NOTE(readv(copy, parts.data(), 2));
    probe.notes.push_back(left + "," + right);
    NOTE(close(copy));
    fd_set reading{};
    FD_SET(copy, &reading);
    timeval none{};
    NOTE(select(copy + 1, &reading, nullptr, nullptr, &none));
    probe.note_events(copy, POLLIN, 0);
    NOTE(tcdrain(ends[0]));
    NOTE(listen(ends[0], 1));
    close(ends[0]);
    close(ends[1]);
}

PLAIN_CASE("folders, links, renaming and mapping", false) {
    const auto at = [&](const char* name) { return probe.folder + "/logs" + name; };
    NOTE(mkdir(at("").c_str(), 0700));
    NOTE(mkdir(at("").c_str(), 0700));
    NOTE(mkdir(at("/a/b").c_str(), 0700));
    std::ofstream{at("/new")} << "text\n";
    NOTE(mkdir(at("/new/c").c_str(), 0700));
    NOTE(link(at("/new").c_str(), at("/lock").c_str()));
    NOTE(link(at("/new").c_str(), at("/lock").c_str()));
    NOTE(rename(at("/new").c_str(), at("/old").c_str()));
    NOTE(rename(at("/new").c_str(), at("/old").c_str()));
    NOTE(symlink("old", at("/latest").c_str()));
    probe.notes.push_back(std::filesystem::read_symlink(at("/latest")));
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator{at("")}) {
        names.insert(entry.path().filename());
    }
    probe.notes.insert(probe.notes.end(), names.begin(), names.end());

    const int file = open(at("/latest").c_str(), O_RDWR);
    NOTE(pwrite(file, "n", 1, 0) + ftruncate(file, 4096) + fsync(file));
    auto* const mapped = static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    mapped[1] = 'E';
    NOTE(munmap(mapped, 4096) + close(file));
    const int other_name = open(at("/lock").c_str(), O_RDONLY);
    NOTE(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, other_name, 0) == MAP_FAILED ? -1 : 0);
    NOTE(write(other_name, "x", 1));
    probe.note_line(other_name);
    NOTE(close(other_name) + rmdir(at("").c_str()));
    NOTE(static_cast<long>(std::filesystem::remove_all(at(""))));
    NOTE(access(at("").c_str(), F_OK));
}

PLAIN_CASE("closing a descriptor does not wake a thread that polls it", false) {
    std::array<int, 2> ends{};
    NOTE(pipe(ends.data()));
    const int other = eventfd(0, 0);
    bool was_woken_early = false;
    std::thread reader{[&] {
        pollfd watched{ends[0], POLLIN, 0};
        const auto began = std::chrono::steady_clock::now();
        poll(&watched, 1, 300);
        // On a busy machine the poll may begin after the close, and it then ends at once.
        const auto took = std::chrono::steady_clock::now() - began;
        was_woken_early = took >= 50ms && took < 300ms;
    }};
    std::this_thread::sleep_for(100ms);
    close(ends[0]);
    NOTE(eventfd_write(other, 1));
    reader.join();
    NOTE(was_woken_early ? 1 : 0);
    close(ends[1]);
    close(other);
}

PLAIN_CASE("a pipe can be made larger, a file can begin to append, and the disk has room", false) {
    std::array<int, 2> ends{};
    const std::string bytes(300'000, 'x');
    NOTE(pipe2(ends.data(), O_NONBLOCK));
    NOTE(fcntl(ends[0], F_SETPIPE_SZ, 200'000));
    NOTE(fcntl(ends[1], F_GETPIPE_SZ));
    NOTE(write(ends[1], bytes.data(), bytes.size()));
    NOTE(fcntl(ends[1], F_SETPIPE_SZ, 4096));
    std::ranges::for_each(ends, close);

    const std::string log = probe.folder + "/appended";
    const int file = open(log.c_str(), O_RDWR | O_CREAT, 0600);
    NOTE(fcntl(file, F_GETPIPE_SZ));
    NOTE(write(file, "a", 1) + fcntl(file, F_SETFL, O_APPEND));
    NOTE(lseek(file, 0, SEEK_SET) + write(file, "b\n", 2));
    NOTE(lseek(file, 0, SEEK_SET) + (fcntl(file, F_GETFL) & O_APPEND));
    probe.note_line(file);
    struct statvfs disk{};
    NOTE(fstatvfs(file, &disk) + close(file));
    NOTE(std::filesystem::space(log).available > 1'000'000 ? 1 : 0);
    NOTE(unlink(log.c_str()));
    NOTE(statvfs(log.c_str(), &disk));
}

}  // namespace plain
