// A driver for a meter on a serial line, as such drivers are often written: one thread reads lines, and callers wait
// for the next one. It knows nothing of Sluice, and has a bug that docs/existing-driver.md finds.
#pragma once

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

class MeterDriver {
public:
    explicit MeterDriver(const char* path) : port_(open(path, O_RDWR | O_NOCTTY)) {
        termios line{};
        if (tcgetattr(port_, &line) != 0) {
            throw std::runtime_error{std::string{"cannot open "} + path};
        }
        cfmakeraw(&line);
        cfsetspeed(&line, B9600);
        line.c_cc[VMIN] = 0;
        line.c_cc[VTIME] = 1;
        tcsetattr(port_, TCSANOW, &line);
        reader_ = std::thread{[this] { read_lines(); }};
    }

    MeterDriver(const MeterDriver&) = delete;
    MeterDriver& operator=(const MeterDriver&) = delete;

    ~MeterDriver() {
        closing_ = true;
        reader_.join();
        close(port_);
    }

    // Nothing if the meter does not answer in time.
    std::optional<int> measure(int channel) {
        std::unique_lock lock{mutex_};
        reply_.reset();
        const std::string request = "READ " + std::to_string(channel) + "\n";
        if (write(port_, request.data(), request.size()) < 0 ||
            !replied_.wait_for(lock, std::chrono::milliseconds{500}, [this] { return reply_.has_value(); })) {
            return std::nullopt;
        }
        return std::stoi(reply_.value_or("0"));
    }

private:
    void read_lines() {
        std::string line;
        for (char byte = 0; !closing_;) {
            if (read(port_, &byte, 1) == 1) {
                line += byte;
            }
            if (line.ends_with('\n')) {
                const std::scoped_lock lock{mutex_};
                reply_ = std::exchange(line, {});
                replied_.notify_one();
            }
        }
    }

    int port_;
    std::mutex mutex_;
    std::condition_variable replied_;
    std::optional<std::string> reply_;
    std::atomic<bool> closing_ = false;
    std::thread reader_;
};
