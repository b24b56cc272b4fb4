#include "core/schedule/picture_cost.h"

namespace jp2cuda {
namespace {

// From a reader, that is about the tiles that the selection touches. Large ones have PLT if they are meant to
// be read in part.
u64 input_bytes(const Task& task) {
  constexpr double kMaxBytesAround = 16 << 20;
  const Codestream& codestream = task.source().codestream;
  const u64 length = codestream.range().length;
  if (codestream.in_memory()) return length;
  const ImageSize& size = codestream.size();
  const double of_pixel = double(length) / double(size.area.count());
  const double scale = double(u64(1) << task.request.selection.reduce);
  const double tiles = (task.whole.width() * scale + size.tile_size.width) *
                       (task.whole.height() * scale + size.tile_size.height) * of_pixel;
  return u64(std::min({double(length), tiles, kMaxBytesAround + 4 * double(task.whole.count()) * of_pixel}));
}

}  // namespace

Cost cost_within(const Task& task, const Engine& engine, u64 budget, u32 max_frames) {
  Cost cost = engine.cost_of(task);
  cost.input_bytes = input_bytes(task);
  cost.held_bytes = cost.input_bytes + task.output_bytes;
  cost.max_in_flight = u32(
      std::clamp<u64>(engine.pictures_within(cost, budget), 1, max_frames ? max_frames : cost.max_in_flight));
  return cost;
}

}  // namespace jp2cuda
