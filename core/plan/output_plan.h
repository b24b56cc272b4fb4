// The way from a slice's components to its destination.
//
// Where it can, the wavelet's last level writes straight into the destination. Otherwise it writes to scratch
// planes, a map step makes channels out of components, and a pack step makes pixels out of channels.
#pragma once

#include <optional>
#include <vector>

#include "core/codestream/source.h"
#include "core/plan/arena.h"
#include "jp2cuda/output.h"
#include "kernels/pack_jobs.h"

namespace jp2cuda {

struct OutputJobs {
  std::vector<kernels::ComponentTarget> targets;  // one for each component
  std::vector<kernels::MapJob> maps;
  std::optional<kernels::PackLaunch> pack;
};

class OutputPlan {
 public:
  // `slice` is some rows of `whole`; both are on the reference grid with `reduce` levels dropped.
  OutputPlan(const Image::Source& source, const Layout& layout, u32 reduce, const Area& whole,
             const Area& slice);

  // For each component, the samples that are needed, in its own coordinates. Empty if none is.
  const std::vector<Area>& windows() const { return windows_; }
  u64 sample_count() const;

  const std::vector<PlaneSize>& plane_sizes() const { return plane_sizes_; }
  std::vector<Plane> slice_of(const std::vector<Plane>& whole_planes) const;

  u64 scratch_bytes() const { return scratch_.size(); }
  std::size_t map_count() const { return map_count_; }
  const std::vector<i32>& palette() const { return palette_; }

  // `planes` hold the slice alone.
  OutputJobs jobs(const std::vector<Plane>& planes, u8* scratch) const;

 private:
  // A SampleTarget whose memory is not known yet: a plane of the destination, or else the scratch memory.
  struct Place {
    std::optional<u32> plane;
    u64 offset = 0;
    kernels::SampleTarget target{};

    kernels::SampleTarget bind(const std::vector<Plane>& planes, u8* scratch) const;
  };

  struct Route {
    u32 channel;
    Place place;
    bool mapped = false;  // by the map step, from its component's own place
    u32 first_entry = 0;
  };

  void route_channels(const ChannelLayout& layout);
  void route_picture(const PictureLayout& layout, u32 reduce);
  bool can_skip_pack(const FormatInfo& format) const;
  void place_components();
  Place scratch_place(const Area& window, u32 sample_bytes);
  static Place format_place(const FormatInfo& format, int channel);

  const Channel& channel(const Route& route) const { return source_.header.channels[route.channel]; }
  u32 component(const Route& route) const { return source_.channels[route.channel].component; }

  const Image::Source& source_;
  Area slice_;
  std::vector<Area> windows_;
  std::vector<PlaneSize> plane_sizes_;
  std::vector<PlaneSize> rows_above_;
  std::vector<Route> routes_;
  std::vector<std::optional<Place>> component_places_;
  std::vector<i32> palette_;
  std::size_t map_count_ = 0;
  Arena scratch_;

  // For pictures. Routes are in the order of the pack's sources, but a gray picture's alpha comes second.
  std::optional<kernels::PackLaunch> pack_;
  FormatInfo format_{};
  std::vector<int> pack_sources_;
};

// Throws if the destination cannot hold this picture.
void check_destination(const Image::Source& source, const Area& whole, const Destination& destination);

std::vector<PlaneSize> plane_sizes_of(const Image::Source& source, const Area& area, const Layout& layout);

}  // namespace jp2cuda
