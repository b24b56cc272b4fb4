// Plans one tile: from the samples that are wanted, down through the wavelet, to the code-blocks behind them.
#pragma once

#include "core/codestream/tile_reader.h"
#include "core/plan/job_lists.h"

namespace jp2cuda {

// The tiles that hold some of the windows' samples. `windows` has an area for each component.
std::vector<u32> tiles_touched(const ImageSize& size, const std::vector<Area>& windows, u32 reduce);

class TilePlanner {
 public:
  TilePlanner(const ImageSize& size, const TileReader& tile, u32 tile_index, const std::vector<Area>& windows,
              u32 reduce, JobLists& jobs)
      : size_(size), tile_(tile), tile_index_(tile_index), windows_(windows), reduce_(reduce), jobs_(jobs) {}

  void plan();

 private:
  bool has_color_transform() const;
  void plan_components(u32 first, u32 count);
  const Resolution& top_resolution(u32 component) const;
  kernels::Band plan_resolution(const Resolution& resolution, const Area& window, u32 depth);
  void plan_subbands(const Resolution& resolution, const Area& window, u32 depth, kernels::Band (&bands)[4]);
  kernels::Band plan_subband(const Resolution& resolution, u32 band_index, const Area& window);
  bool has_data(const Resolution& resolution, u32 band_index, const Area& blocks) const;
  Area input_window(const Resolution& resolution, const Area& window) const;
  bool is_reversible(u32 component) const { return tile_.parameters().coding(component).reversible; }

  kernels::Band allocate(const Area& area);
  kernels::Band zeros(u32 width);
  void clear(const kernels::BlockArea& area);

  const ImageSize& size_;
  const TileReader& tile_;
  u32 tile_index_;
  const std::vector<Area>& windows_;
  u32 reduce_;
  JobLists& jobs_;
};

}  // namespace jp2cuda
