// Text with names in it, such as "MOVE {x},{y}", for the requests and replies of a dialogue.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::rig {

using Values = std::map<std::string, std::string, std::less<>>;

struct Pattern {
    // Gives the text that each name stands for, if the request fits. Each takes at least one byte, and otherwise as few
    // as it can. A gap with no name is left out.
    [[nodiscard]] std::optional<Values> fit(std::string_view request) const {
        Values found;
        if (!request.starts_with(texts.front())) {
            return std::nullopt;
        }
        request.remove_prefix(texts.front().size());
        for (std::size_t at = 0; at < names.size(); ++at) {
            const std::string& next = texts[at + 1];
            const std::size_t end = at + 1 < names.size() ? request.find(next, 1) : request.rfind(next);
            if (end == std::string_view::npos || end == 0) {
                return std::nullopt;
            }
            if (!names[at].empty()) {
                found[names[at]] = request.substr(0, end);
            }
            request.remove_prefix(end + next.size());
        }
        return request.empty() ? std::optional{found} : std::nullopt;
    }

    [[nodiscard]] std::string filled(const Values& values) const {
        std::string text = texts.front();
        for (std::size_t at = 0; at < names.size(); ++at) {
            text += values.at(names[at]) + texts[at + 1];
        }
        return text;
    }

    std::vector<std::string> texts{1};  // before, between and after the names
    std::vector<std::string> names;
};

}  // namespace sluice::rig
