// Contract V4: false properties, exceptions that were not expected, and unsafe endings that nobody saw.
#pragma once

#include <string>
#include <vector>

#include "books.hpp"
#include "verdicts.hpp"

namespace sluice::detail {

class PropertyChecker {
public:
    PropertyChecker(const Books& books, Verdicts& verdicts) : books_(books), verdicts_(verdicts) {}

    void expect_panic(std::string_view text) { expected_.emplace_back(text); }
    void read(const Event& event, const Caption& caption);

private:
    void panicked(const Event& event, const Caption& caption, std::string_view what, std::string_view text);

    const Books& books_;
    Verdicts& verdicts_;
    std::vector<std::string> expected_;
};

}  // namespace sluice::detail
