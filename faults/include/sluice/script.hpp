// Scripted scheduling decisions. The same can be written in TOML, as `SimulationOptions::script`.
#pragma once

#include <cstdint>
#include <string>

namespace sluice {

/// "When `writer` reaches `b`, run `checker` first":
///
///     sim.script({.when = "writer", .reaches = "b", .run = "checker"});
///
/// The first job is held back at that wait while the second runs, up to its end or to `until`. Other jobs run meanwhile
/// only when the second cannot. The clock does not advance while a job is held: the job is released when nothing else
/// is ready.
///
/// Unless the step is `optional`, a run in which the second job took no step in that gap fails as `ScriptUnmet`.
struct RunFirst {
    std::string when{};     ///< a job's name
    std::string reaches{};  ///< what its wait names: a `yield`, a lock, a port, a resident. Empty for any wait.
    std::string run{};      ///< a job's name
    std::string until{};    ///< what a wait of the second job names
    std::uint64_t nth = 1;  ///< which such wait of the first job, from 1
    bool optional = false;
};

}  // namespace sluice
