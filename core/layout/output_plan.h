// The way from a slice's components to its destination.
//
// Where it can, the wavelet's last level writes straight into the destination. Otherwise it writes to scratch
// planes, map steps make channels out of components, and pack steps make pixels out of channels. A plan
// holds no part of the picture that it was made from, so that others can use it.
#pragma once

#include <optional>
#include <vector>

#include "core/color/stage.h"
#include "core/image/source.h"
#include "core/layout/arena.h"
#include "core/layout/pixel_layout.h"

namespace jp2cuda {

struct OutputJobs {
  std::vector<kernels::ComponentTarget> targets;  // one for each component
  std::vector<kernels::MapJob> maps;
  std::vector<kernels::PackJob> packs;  // with their colour tables in host memory
};

class OutputPlan {
 public:
  // `slice` is some rows of `whole`; both are on the reference grid with `reduce` levels dropped.
  OutputPlan(const Image::Source& source, const OutputFormat& format, u32 reduce, const Area& whole,
             const Area& slice);

  // For each component, the samples that are needed, in its own coordinates with Source::levels_dropped.
  // Empty if none is.
  const std::vector<Area>& windows() const { return windows_; }
  u64 sample_count() const;

  const std::vector<PlaneSize>& plane_sizes() const { return plane_sizes_; }
  std::vector<Plane> slice_of(const std::vector<Plane>& whole_planes) const;

  u64 scratch_bytes() const { return scratch_.size(); }
  std::size_t map_count() const { return map_count_; }
  std::size_t pack_count() const { return packs_.size(); }
  const std::vector<i32>& palette() const { return palette_; }
  const ColorStage* color() const { return color_.get(); }  // null if it has no stage
  std::size_t bytes() const;

  // `planes` hold the slice alone.
  OutputJobs jobs(const std::vector<Plane>& planes, u8* scratch) const;

 private:
  struct PackPlace {
    std::size_t pack;
    int source;
  };

  // A channel's way to its target.
  struct Route {
    Channel channel;
    ChannelSource source;
    UnboundTarget target{};
    std::optional<PackPlace> packed{};  // which source of which pack step the target is
    bool mapped = false;                // by the map step, from its component's own target
    kernels::MapJob map{};
  };

  void route_channels(const Image::Source& source, const ChannelLayout& layout);
  void route_array(const Image::Source& source, const ArrayLayout& array, u32 reduce);
  void route_converted_bands(const Image::Source& source, const ArrayLayout& array, u32 reduce);
  void route_picture(const Image::Source& source, Appearance appearance, PixelLayout pixels, u32 reduce);
  Route& add_route(const Image::Source& source, u32 channel);
  kernels::PackSource show(const Image::Source& source, const Route& route, u32 reduce);
  void place_components(const Image::Source& source, u32 skip);
  UnboundTarget scratch_target(const Area& window, u32 sample_bytes);

  Area slice_;
  std::vector<Area> windows_;
  std::vector<PlaneSize> plane_sizes_;
  std::vector<PlaneSize> rows_above_;
  std::vector<Route> routes_;
  std::vector<std::optional<UnboundTarget>> component_targets_;
  std::vector<i32> half_ranges_;  // of each component
  std::vector<i32> palette_;
  std::size_t map_count_ = 0;
  Arena scratch_;
  std::vector<PixelLayout> packs_;
  std::shared_ptr<const ColorStage> color_;
};

}  // namespace jp2cuda
