// The frame of the benchmark. A case checks its results and reports figures; tools/bench gives each run of a case a
// process of its own, and prints the medians.
//
//     SLUICE_BENCHMARK("journal/append") {
//         const double took = seconds_for([&] { ... });
//         require(written == facts, "every fact was written");
//         report("append", took * 1e9 / facts, "ns");
//     }
#pragma once

#include <chrono>
#include <string_view>

#include <sluice/result.hpp>

namespace sluice::benchmark {

void report(std::string_view figure, double value, std::string_view unit);

// A figure from a wrong result is worthless, so this ends the case with an error.
void require(bool holds, std::string_view what);

// The processor time of this process, which other programs on the machine disturb less than they do the wall clock.
double processor_seconds();

double seconds_for(auto&& work) {
    const double start = processor_seconds();
    work();
    return processor_seconds() - start;
}

// For work that waits, such as for a disk.
double wall_seconds_for(auto&& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

// In units of a million bytes: the memory that is resident now, and the most that has been.
double resident_megabytes();
double peak_megabytes();

bool register_case(const char* name, void (*body)()) noexcept;

}  // namespace sluice::benchmark

#define SLUICE_BENCHMARK(name) SLUICE_DETAIL_BENCHMARK(name, SLUICE_DETAIL_JOIN(benchmark_case_, __COUNTER__))

#define SLUICE_DETAIL_BENCHMARK(name, body)                                \
    static void body();                                                    \
    [[maybe_unused]] static const bool SLUICE_DETAIL_JOIN(body, _listed) = \
        ::sluice::benchmark::register_case(name, body);                    \
    static void body()
