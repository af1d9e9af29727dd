#include "program.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace runner_tests {

Workspace::Workspace() {
    std::filesystem::create_directory(folder_ / "work");
    std::filesystem::create_symlink(SUBJECT_PROGRAM, folder_ / "subject");
}

Ran Workspace::shell(const std::string& script) const {
    write("../script", script);
    ::setenv("DESK", folder_.c_str(), 1);
    const int status =
        std::system(R"(cd "$DESK/work" && PATH="$DESK:$PATH" bash ../script >../out 2>../err </dev/null)");
    return {WEXITSTATUS(status), read("../out"), read("../err")};
}

std::string Workspace::read(const std::string& file) const {
    std::ostringstream text;
    text << std::ifstream{folder_ / "work" / file}.rdbuf();
    return text.str();
}

void Workspace::write(const std::string& file, const std::string& text) const {
    std::ofstream{folder_ / "work" / file} << text;
}

nlohmann::json findings_of(nlohmann::json report) {
    for (const char* const key : {"seconds", "workers", "runs_per_second"}) {
        report.erase(key);
    }
    for (nlohmann::json& scenario : report.at("scenarios")) {
        scenario.erase("seconds");
    }
    for (nlohmann::json& failure : report.at("failures")) {
        for (const char* const key : {"trace", "replay", "output"}) {
            failure.erase(key);
        }
    }
    return report;
}

}  // namespace runner_tests
