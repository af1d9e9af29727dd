// With no argument it lists the cases. With names it runs those, and prints "case, figure, value, unit" between tabs.
#include "benchmark.hpp"

#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

namespace sluice::benchmark {
namespace {

std::string_view running_case;

std::map<std::string_view, void (*)()>& cases() {
    static std::map<std::string_view, void (*)()> all;
    return all;
}

double megabytes_in_status(std::string_view field) {
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word;) {
        if (double kibibytes = 0; word == field && status >> kibibytes) {
            return kibibytes * 1024 / 1e6;
        }
    }
    throw std::runtime_error("/proc/self/status does not say how much memory is in use");
}

int run_cases(std::span<char* const> names) {
    if (names.empty()) {
        for (const auto& [name, body] : cases()) {
            std::cout << name << '\n';
        }
    }
    for (const char* const name : names) {
        running_case = name;
        const auto found = cases().find(name);
        if (found == cases().end()) {
            std::cerr << "There is no case named " << name << ". Run this with no argument to list them.\n";
            return 2;
        }
        try {
            found->second();
        } catch (const std::exception& error) {
            std::cerr << name << " failed: " << error.what() << '\n';
            return 1;
        }
    }
    return 0;
}

}  // namespace

void report(std::string_view figure, double value, std::string_view unit) {
    std::cout << running_case << '\t' << figure << '\t' << value << '\t' << unit << '\n' << std::flush;
}

void require(bool holds, std::string_view what) {
    if (!holds) {
        throw std::runtime_error("it is not true that " + std::string{what});
    }
}

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double resident_megabytes() { return megabytes_in_status("VmRSS:"); }
double peak_megabytes() { return megabytes_in_status("VmHWM:"); }

bool register_case(const char* name, void (*body)()) noexcept { return cases().emplace(name, body).second; }

}  // namespace sluice::benchmark

int main(int count, char** arguments) { return sluice::benchmark::run_cases({arguments + 1, arguments + count}); }
