// Runs the subject program through bash, in a folder of its own, as a user would.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "support/folder.hpp"

namespace runner_tests {

struct Ran {
    int status = 0;
    std::string out;
    std::string err;

    // Throws unless standard output is exactly one JSON value.
    [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

class Workspace {
public:
    Workspace();

    // In the script, `subject` is the program.
    [[nodiscard]] Ran shell(const std::string& script) const;
    [[nodiscard]] Ran operator()(const std::string& arguments) const { return shell("subject " + arguments); }
    [[nodiscard]] int status(const std::string& arguments) const { return (*this)(arguments).status; }

    [[nodiscard]] std::string read(const std::string& file) const;
    void write(const std::string& file, const std::string& text) const;
    [[nodiscard]] bool has(const std::string& file) const { return std::filesystem::exists(folder_ / "work" / file); }

private:
    sluice::testing::TemporaryFolder temporary_;
    std::filesystem::path folder_ = temporary_.path;
};

// What must not depend on workers or shards: a campaign's report without its timings and paths.
nlohmann::json findings_of(nlohmann::json report);

}  // namespace runner_tests

// Shows the text when it lacks the part.
#define CHECK_SAYS(text, part)                                                                                       \
    do {                                                                                                             \
        const std::string said_text = (text); /* NOLINT(performance-unnecessary-copy-initialization): or converts */ \
        CHECK_MESSAGE(said_text.contains(part), "in: ", said_text);                                                  \
    } while (false)
