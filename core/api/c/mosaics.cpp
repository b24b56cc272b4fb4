// Opening a mosaic from a jp2cuda_mosaic.
#include "core/api/c/array_choice.h"
#include "core/api/c/handles.h"
#include "core/api/c/sources.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

namespace {

Mosaic::Source open_mosaic_source(const jp2cuda_source& source, std::shared_ptr<const void> owner) {
  check_source(source);
  if (source.data) return {std::move(owner), ByteSource(bytes_of(source))};
  FileRanges files;
  const std::shared_ptr<const RangeReader> reader = reader_of(source, files);
  return {std::move(owner), ByteSource(reader), source.path ? reader : nullptr};
}

Mosaic::Level level_of(const jp2cuda_mosaic_level& given) {
  Mosaic::Level level{{given.width, given.height},
                      {given.tile_width, given.tile_height},
                      given.downsample,
                      given.tile_levels,
                      stated_colors(given.color_space, given.matrix, given.range)};
  const std::span tiles(&required(given.tiles, "the level's tiles"), given.tile_count);
  level.tiles.resize(tiles.size());
  std::ranges::transform(tiles, level.tiles.begin(), [](const jp2cuda_tile& tile) {
    return Mosaic::Tile{{tile.offset, tile.size}, tile.source};
  });
  return level;
}

}  // namespace

jp2cuda_status jp2cuda_mosaic_open(const jp2cuda_mosaic* mosaic, jp2cuda_image** image,
                                   jp2cuda_error* error) {
  return call(error, [&] {
    if (image) *image = nullptr;
    const jp2cuda_mosaic asked = given(mosaic, "the mosaic");
    std::vector<jp2cuda_source> sources;
    std::vector<std::shared_ptr<const void>> owners;  // first, so that a failure releases them all
    owners.reserve(asked.source_count);
    for (std::size_t i = 0; i < asked.source_count; ++i) {
      owners.push_back(owner_of(sources.emplace_back(given_at(asked.sources, i, "the source"))));
    }
    required(image, "the place for the image");
    Mosaic made{.planes = asked.planes,
                .tile_channels = asked.tile_channels,
                .type = enumerator<SampleType>(asked.type, JP2CUDA_FLOAT32, "the mosaic's type"),
                .depth = asked.depth,
                .background = asked.background,
                .in_dicom_items = asked.in_dicom_items != 0};
    if (asked.icc_profile) {
      made.icc_profile.assign(asked.icc_profile, asked.icc_profile + asked.icc_profile_size);
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      with_index(i, [&] { made.sources.push_back(open_mosaic_source(sources[i], std::move(owners[i]))); });
    }
    for (std::size_t i = 0; i < asked.level_count; ++i) {
      made.levels.push_back(level_of(given_at(asked.levels, i, "the level")));
    }
    made.check();
    *image = new jp2cuda_image{std::nullopt, std::make_shared<const Mosaic>(std::move(made))};
  });
}
