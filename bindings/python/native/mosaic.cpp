// A mosaic as an image, from what tifffile or pydicom has read.
#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {
namespace {

struct MosaicLevel {
  std::array<uint32_t, 2> size;
  std::array<uint32_t, 2> tile;
  double downsample;
  uint32_t tile_levels;
  std::array<int32_t, 3> colors;
  nb::bytes tiles;  // an array of jp2cuda_tile

  jp2cuda_mosaic_level described() const {
    return {.struct_size = sizeof(jp2cuda_mosaic_level),
            .width = size[0],
            .height = size[1],
            .tile_width = tile[0],
            .tile_height = tile[1],
            .downsample = downsample,
            .tile_levels = tile_levels,
            .color_space = colors[0],
            .matrix = colors[1],
            .range = colors[2],
            .tiles = static_cast<const jp2cuda_tile*>(tiles.data()),
            .tile_count = tiles.size() / sizeof(jp2cuda_tile)};
  }
};

// The sources are paths and readers.
Image* open_mosaic(const nb::list& sources, const std::vector<MosaicLevel>& levels, uint32_t planes,
                   uint32_t tile_channels, jp2cuda_type type, uint32_t depth, double background,
                   bool in_dicom_items, const nb::bytes& profile) {
  std::vector<std::unique_ptr<Image>> files;
  std::vector<jp2cuda_source> described;
  for (const nb::handle source : sources) {
    described.push_back(files.emplace_back(std::make_unique<Image>(source))->describe_source());
  }
  std::vector<jp2cuda_mosaic_level> all(levels.size());
  std::ranges::transform(levels, all.begin(), &MosaicLevel::described);
  const jp2cuda_mosaic mosaic{.struct_size = sizeof(mosaic),
                              .sources = described.data(),
                              .source_count = described.size(),
                              .levels = all.data(),
                              .level_count = all.size(),
                              .planes = planes,
                              .tile_channels = tile_channels,
                              .type = type,
                              .depth = depth,
                              .background = background,
                              .in_dicom_items = in_dicom_items,
                              .icc_profile = static_cast<const uint8_t*>(profile.data()),
                              .icc_profile_size = profile.size()};
  jp2cuda_image* handle = nullptr;
  call_without_gil(jp2cuda_mosaic_open, &mosaic, &handle);
  return new Image(handle, files);
}

}  // namespace

void bind_mosaics(nb::module_& module) {
  using Pair = std::array<uint32_t, 2>;
  nb::class_<MosaicLevel>(module, "MosaicLevel")
      .def(nb::init<Pair, Pair, double, uint32_t, std::array<int32_t, 3>, nb::bytes>());
  module.def("open_mosaic", open_mosaic, nb::rv_policy::take_ownership);
}

}  // namespace jp2cuda::python
