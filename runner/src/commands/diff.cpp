#include "commands.hpp"
#include "json.hpp"
#include "text/wire_difference.hpp"

namespace sluice::runner {

Exit execute(const DiffCommand& command) {
    const TraceSource left = require(TraceSource::open(command.left));
    const TraceSource right = require(TraceSource::open(command.right));
    const std::optional<Difference> difference =
        (command.wire_only ? detail::describe_wire_difference : describe_difference)(left, command.left, right,
                                                                                     command.right);
    Fields fields{{"same", !difference}};
    if (difference) {
        fields["difference"] = difference->text;
        if (difference->event) {
            fields["diverged_at"] = *difference->event;
        }
    }
    const std::string same =
        command.wire_only ? "The traces have the same bytes on every port.\n"
                          : "The traces have the same " + counted(left.event_count(), "event") + " and verdict.\n";
    print(command.json ? json_text(fields) : difference ? difference->text : same);
    return difference ? Exit::Failed : Exit::Passed;
}

}  // namespace sluice::runner
