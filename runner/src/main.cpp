#include <sluice/runner.hpp>

// Weak, so that a program may bring its own.
[[gnu::weak]] int main(int argc, char** argv) { return sluice::run_command_line(argc, argv); }
