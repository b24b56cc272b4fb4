#include "core/batch/task.h"

#include "core/layout/output_plan.h"
#include "core/layout/tile_layout.h"

namespace jp2cuda {

bool Task::wants_every_packet(const OutputPlan& output) const {
  const Selection selection = decoded();
  return selection.reduce == 0 && whole.count() == source().codestream.size().area.count() &&
         (selection.layers == 0 || selection.layers >= source().header.layers) &&
         std::ranges::none_of(output.windows(), &Area::empty);
}

// A tile is fetched once, with what all the slices need of it.
void Task::fetch(const Area& slice, const ForEach& for_each) {
  const auto windows_of = [&](const Area& rows) {
    return OutputPlan(source(), format, request.selection.reduce, whole, rows).windows();
  };
  const Selection selection = decoded();
  const std::vector<Area> windows = windows_of(whole);
  tiles.fetch(tiles_touched(source().codestream.size(),
                            slice.height() == whole.height() ? windows : windows_of(slice), selection.reduce),
              {windows, selection, cancelled}, for_each);
}

}  // namespace jp2cuda
