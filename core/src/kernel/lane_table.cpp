#include "lane_table.hpp"

#include <string>

#include "services.hpp"

namespace sluice::detail {

Result<void, BootError> LaneTable::declare(std::span<const LaneDeclaration> catalogs) {
    catalogs_ = catalogs;
    std::size_t count = 0;
    for (const LaneDeclaration& catalog : catalogs) {
        count += catalog.shapes.size();
    }
    lanes_ = std::make_unique_for_overwrite<LaneState[]>(count);  // NOLINT(modernize-avoid-c-arrays)
    count_ = 0;
    for (const LaneDeclaration& catalog : catalogs) {
        for (const LaneShape& shape : catalog.shapes) {
            if (shape.name.text().empty()) {
                return refuse_boot("lane " + std::to_string(&shape - catalog.shapes.data() + 1) +
                                   " in the catalog of " + std::string{catalog.name} +
                                   " has an empty name (\"\"): give it one");
            }
            for (const LaneState& earlier : all()) {
                if (earlier.shape.name == shape.name) {
                    return refuse_boot("the lane name '" + std::string{shape.name.text()} +
                                       "' is a duplicate: names must differ across all declared catalogs");
                }
            }
            LaneState& lane = lanes_[count_++];
            lane.shape = shape;
            lane.shape.width = shape.bounded ? saturating_sum(shape.width, extra_width_) : 0;
        }
    }
    return {};
}

}  // namespace sluice::detail
