#include "commands.hpp"
#include "json.hpp"
#include "recorder/window_start.hpp"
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
    const bool is_partial = detail::window_start(left.header()) || detail::window_start(right.header());
    const std::string same =
        !command.wire_only ? "The traces have the same " + counted(left.event_count(), "event") + " and verdict.\n"
        : is_partial ? "On every port, the bytes of the recorder's window are in the other trace too. What came before "
                       "and after them there was not compared.\n"
                     : "The traces have the same bytes on every port.\n";
    print(command.json ? json_text(fields) : difference ? difference->text : same);
    return difference ? Exit::Failed : Exit::Passed;
}

}  // namespace sluice::runner
