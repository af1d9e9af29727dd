// The command line of a test program: list, run, campaign, replay and the rest (docs/runner.md).
#pragma once

namespace sluice {

/// What the `main` of sluice-main calls. A program that has something to set up first defines its own `main`, and
/// returns this. Runs are made in forked children, so start no thread before it.
int run_command_line(int argc, const char* const* argv);

}  // namespace sluice
