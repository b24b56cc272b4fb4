#include "core/codestream/progression.h"

namespace jp2cuda {

void PacketOrder::walk(const ImageSize& size, const TileGeometry& geometry, const TileParameters& parameters,
                       WorkAllowance& allowance, const Visit& visit) {
  size_ = &size;
  geometry_ = &geometry;
  allowance_ = &allowance;
  visit_ = &visit;
  next_layers_.assign(geometry.precinct_count(), 0);
  const TileCoding& coding = parameters.coding();
  if (parameters.progression_changes().empty()) {
    walk_progression({coding.order, 0, kMostLevels + 1, 0, u32(size.components.size()), coding.layers});
  }
  for (Progression progression : parameters.progression_changes()) {
    allowance.charge(geometry.resolutions().size());
    progression.layer_end = std::min<u32>(progression.layer_end, coding.layers);
    if (!walk_progression(progression)) return;
  }
}

bool PacketOrder::walk_progression(const Progression& progression) {
  chosen_.clear();
  for (const Resolution& resolution : geometry_->resolutions()) {
    if (resolution.index >= progression.resolution_begin && resolution.index < progression.resolution_end &&
        resolution.component >= progression.component_begin &&
        resolution.component < progression.component_end && !resolution.precincts.empty()) {
      chosen_.push_back(&resolution);
    }
  }
  if (chosen_.empty()) return true;
  if (progression.order > Order::rlcp) return walk_by_position(progression.order, progression.layer_end);

  std::sort(chosen_.begin(), chosen_.end(), [](const Resolution* a, const Resolution* b) {
    return std::pair(a->index, a->component) < std::pair(b->index, b->component);
  });
  if (progression.order == Order::lrcp) return walk_by_layer(chosen_, progression.layer_end);
  for (auto begin = chosen_.begin(); begin != chosen_.end();) {
    const auto end =
        std::find_if(begin, chosen_.end(), [&](const Resolution* r) { return r->index != (*begin)->index; });
    if (!walk_by_layer({&*begin, std::size_t(end - begin)}, progression.layer_end)) return false;
    begin = end;
  }
  return true;
}

bool PacketOrder::walk_by_layer(std::span<const Resolution* const> resolutions, u32 layer_end) {
  for (u32 layer = 0; layer < layer_end; ++layer) {
    for (const Resolution* resolution : resolutions) {
      for (u32 precinct = 0; precinct < resolution->precincts.count(); ++precinct) {
        if (!offer(*resolution, precinct, layer + 1)) return false;
      }
    }
  }
  return true;
}

// The standard steps over every point of the tile. Each resolution's precincts are in that order already, so
// merging them gives the same sequence without the steps in between.
bool PacketOrder::walk_by_position(Order order, u32 layer_end) {
  const auto later = [](const Cursor& a, const Cursor& b) { return a.key > b.key; };
  heap_.clear();
  for (const Resolution* resolution : chosen_) heap_.push_back(cursor_at(order, *resolution, 0));
  std::make_heap(heap_.begin(), heap_.end(), later);
  while (!heap_.empty()) {
    std::pop_heap(heap_.begin(), heap_.end(), later);
    Cursor& cursor = heap_.back();
    if (!offer(*cursor.resolution, cursor.precinct, layer_end)) return false;
    if (cursor.precinct + 1 == cursor.resolution->precincts.count()) {
      heap_.pop_back();
    } else {
      cursor = cursor_at(order, *cursor.resolution, cursor.precinct + 1);
      std::push_heap(heap_.begin(), heap_.end(), later);
    }
  }
  return true;
}

PacketOrder::Cursor PacketOrder::cursor_at(Order order, const Resolution& resolution, u32 precinct) const {
  const Channel& component = size_->components[resolution.component];
  const u64 column = resolution.precincts.x0 + precinct % resolution.precincts.width();
  const u64 row = resolution.precincts.y0 + precinct / resolution.precincts.width();
  // Its corner on the reference grid, or the tile's edge if it starts before that.
  const u64 x =
      std::max<u64>(geometry_->area().x0,
                    (column << (resolution.precinct_width_log2 + resolution.levels_down)) * component.step_x);
  const u64 y =
      std::max<u64>(geometry_->area().y0,
                    (row << (resolution.precinct_height_log2 + resolution.levels_down)) * component.step_y);
  const u64 r = resolution.index;
  const u64 c = resolution.component;
  if (order == Order::rpcl) return {{r, y, x, c}, &resolution, precinct};
  if (order == Order::pcrl) return {{y, x, c, r}, &resolution, precinct};
  return {{c, y, x, r}, &resolution, precinct};
}

// Visits the precinct's layers below `layer_end` that have not been visited yet.
bool PacketOrder::offer(const Resolution& resolution, u32 precinct, u32 layer_end) {
  u16& next = next_layers_[resolution.first_precinct + precinct];
  if (next >= layer_end) allowance_->charge(1);
  while (next < layer_end) {
    if (!(*visit_)({resolution, precinct, next++})) return false;
  }
  return true;
}

}  // namespace jp2cuda
