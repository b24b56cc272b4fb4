// A picture at one resolution level, as GDAL sees it.
//
// A GPU needs much work at a time. So the blocks of a request that the cache lacks are decoded together, and
// GDAL then serves it from there. A large request goes straight into the caller's buffer if the cache cannot
// hold it, or if it is made of whole blocks, which are then copied to the cache.
#pragma once

#include <gdaljp2abstractdataset.h>

#include <optional>

#include "bindings/gdal/raster.h"
#include "bindings/gdal/virtual_file.h"

namespace jp2cuda::gdal {

// From 3.10 on, GDAL names this type, which it means to make const.
#ifdef BANDMAP_TYPE
using BandList = BANDMAP_TYPE;
#else
using BandList = int*;
#endif

// GDAL 3.13 made lists of options const.
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 13, 0)
using Options = CSLConstList;
#else
using Options = char**;
#endif

// What RasterIO is asked to read.
struct RasterRequest {
  Target target;
  int buffer_width, buffer_height;
  GDALDataType type;
  std::span<const int> bands;  // counted from 1
  const GDALRasterIOExtraArg* extra;
};

class Dataset final : public GDALJP2AbstractDataset {
 public:
  Dataset(std::shared_ptr<const Raster> raster, uint32_t reduce, bool tile_is_block);

  // For the full-size one: georeferencing, metadata and overviews.
  void complete(GDALOpenInfo& info);

  CPLErr IRasterIO(GDALRWFlag flag, int x, int y, int width, int height, void* data, int buffer_width,
                   int buffer_height, GDALDataType type, int band_count, BandList bands, GSpacing pixel_space,
                   GSpacing line_space, GSpacing band_space, GDALRasterIOExtraArg* extra) override;
  CPLErr AdviseRead(int x, int y, int width, int height, int buffer_width, int buffer_height,
                    GDALDataType type, int band_count, int* bands, Options options) override;
  CPLErr IBuildOverviews(const char* resampling, int factor_count, const int* factors, int band_count,
                         const int* bands, GDALProgressFunc progress, void* progress_data,
                         CSLConstList options) override;

  // For its bands. Each reports its own failure.

  // Empty if the request is to be served from the cache.
  std::optional<CPLErr> read(const RasterRequest& request);

  // Decodes one band's block into `data`, and the other bands' into the cache.
  CPLErr read_block(int column, int row, int band, void* data);

  const Raster& raster() const { return *raster_; }
  const Window& block() const { return block_; }

  // The resolution levels that it offers as overviews.
  std::span<const std::unique_ptr<Dataset>> levels() const;

 protected:
  // For the metadata item COMPRESSION_REVERSIBILITY.
  VSILFILE* GetFileHandle() override;

 private:
  struct BlockIndex {
    int column, row;
  };

  template <class Function>
  CPLErr reporting(Function function) const;

  bool can_decode_into(const RasterRequest& request) const;
  bool is_whole_blocks(const Window& window) const;
  Window window_of(const BlockIndex& block) const;
  std::vector<BlockIndex> blocks_of(const Window& window) const;
  std::vector<BlockIndex> not_cached(std::vector<BlockIndex> blocks, std::span<const int> bands);
  std::size_t block_bytes() const;  // of one band

  // How many blocks of so many bands the cache will keep until they are used.
  std::size_t cacheable_blocks(std::size_t band_count) const;

  // Each is false if it left out blocks that are damaged. `bands` are all different. `progress` may be null,
  // and is only asked whether to go on.
  bool preload(std::span<const BlockIndex> blocks, std::span<const int> bands,
               const GDALRasterIOExtraArg* progress);
  bool cache_blocks(std::span<const BlockIndex> blocks, std::span<const int> bands,
                    std::vector<GByte>& samples, const GDALRasterIOExtraArg* progress, int own_band = 0,
                    void* own_data = nullptr);

  // From the buffer of a request that has been decoded.
  void copy_to_cache(const RasterRequest& request, std::span<const BlockIndex> blocks);

  std::shared_ptr<const Raster> raster_;
  uint32_t reduce_;
  bool tile_is_block_;
  Window block_{};
  std::vector<int> all_bands_;
  std::vector<std::unique_ptr<Dataset>> levels_;
  bool builds_overviews_ = false;
  FileHandle file_;
};

}  // namespace jp2cuda::gdal
