
#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "text/printable.hpp"

namespace sluice::runner {

Exit execute(const ListCommand& command) {
    std::vector<std::string> names;
    std::string lines;
    if (!command.globs.empty() || !scenarios().empty()) {
        for (const Scenario* const scenario : scenarios_matching(command.globs)) {
            names.push_back(scenario->name);
            lines += printable(scenario->name) + "\n";
        }
    }
    print(command.json ? json_text(Fields{{"scenarios", names}}) : lines);
    return Exit::Passed;
}

}  // namespace sluice::runner
