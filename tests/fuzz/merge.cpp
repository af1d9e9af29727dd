// The reports of a campaign's shards, one on each line, which are merged and then written out in every form.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "campaign/reporting.hpp"
#include "campaign/shards.hpp"
#include "json.hpp"
#include "readers.hpp"
#include "support/folder.hpp"

namespace sluice::fuzz {
namespace merge {

struct Folder : testing::TemporaryFolder {
    Folder() { std::filesystem::copy_file(TESTS_FOLDER "/traces/version-1.trace", *this / "a.trace"); }
};

bool is_plain_text(std::string_view text) {
    return std::ranges::none_of(text, [](char byte) { return byte >= 0 && byte < ' ' && byte != '\n'; });
}

}  // namespace merge

bool read_merge(std::string_view input) {
    static const merge::Folder folder;
    std::vector<std::string> reports;
    std::istringstream lines{std::string{input}};
    for (std::string line; reports.size() < 3 && std::getline(lines, line);) {
        std::ofstream{reports.emplace_back(folder / std::to_string(reports.size()))} << line;
    }
    if (reports.empty()) {
        return false;
    }
    runner::Results whole;
    try {
        whole = runner::merge_shards(reports, "");
    } catch (const runner::CommandError&) {
        return false;
    }
    require(merge::is_plain_text(describe_campaign(whole) + tap_text(whole) + junit_text(whole)),
            "no control character reaches a terminal or a test report");
    std::ofstream{folder / "whole"} << json_text(whole);
    require(runner::read_results(folder / "whole").runs() == whole.runs(), "the merged report can be read again");
    return true;
}

}  // namespace sluice::fuzz
