#include "bindings/gdal/dataset.h"

#include <algorithm>

#include "bindings/gdal/band.h"
#include "bindings/gdal/block_writer.h"

namespace jp2cuda::gdal {
namespace {

constexpr int kMinBlockSide = 256;
constexpr int kMaxBlockSide = 1024;
constexpr int kMaxSmallestOverview = 128;

// Whoever asks for fewer rows or columns will soon ask for their neighbours.
constexpr int kMinLargeSide = 128;

// Whoever asks for one band of up to this many will soon ask for the others, which are mostly decoded with
// it.
constexpr int kMaxColorBands = 4;

// Blocks go to the cache through a buffer of about this size.
constexpr std::size_t kMaxJobBytes = 64 << 20;

// A tile, or as many as make a block worth a request.
int block_side(uint32_t tile_side, int picture_side, bool tile_is_block) {
  if (tile_is_block) return int(std::min<uint32_t>(tile_side, picture_side));
  const int tile = int(std::min<uint32_t>(tile_side, kMaxBlockSide));
  return std::min((kMinBlockSide + tile - 1) / tile * tile, picture_side);
}

std::vector<uint32_t> from_zero(std::span<const int> bands) {
  std::vector<uint32_t> indices;
  for (const int band : bands) indices.push_back(band - 1);
  return indices;
}

}  // namespace

Dataset::Dataset(std::shared_ptr<const Raster> raster, uint32_t reduce, bool tile_is_block)
    : raster_(std::move(raster)), reduce_(reduce), tile_is_block_(tile_is_block) {
  const Window whole = raster_->whole(reduce);
  nRasterXSize = whole.width;
  nRasterYSize = whole.height;
  block_ = {0, 0, block_side(raster_->header().tile_width, whole.width, tile_is_block),
            block_side(raster_->header().tile_height, whole.height, tile_is_block)};
  for (int band = 1; band <= int(raster_->bands().size()); ++band) {
    SetBand(band, new Band(*this, band));
    all_bands_.push_back(band);
  }
  if (nBands > 1) oMDMD.SetMetadataItem("INTERLEAVE", "PIXEL", "IMAGE_STRUCTURE");
}

void Dataset::complete(GDALOpenInfo& info) {
  for (uint32_t reduce = 1; reduce <= raster_->levels(); ++reduce) {
    const Window larger = raster_->whole(reduce - 1);
    const Window own = raster_->whole(reduce);
    if (std::max(larger.width, larger.height) <= kMaxSmallestOverview || own.width == 0 || own.height == 0) {
      break;
    }
    levels_.push_back(std::make_unique<Dataset>(raster_, reduce, tile_is_block_));
  }
  SetDescription(info.pszFilename);
  LoadJP2Metadata(&info, nullptr, raster_->inflated_copy());
  if (info.nOpenFlags & GDAL_OF_VECTOR) {
    LoadVectorLayers(CPLFetchBool(info.papszOpenOptions, "OPEN_REMOTE_GML", false));
  }
  TryLoadXML(info.GetSiblingFiles());
  oOvManager.Initialize(this, info.pszFilename, info.GetSiblingFiles());
}

VSILFILE* Dataset::GetFileHandle() {
  if (!file_ && reduce_ == 0) file_.reset(VSIFOpenL(GetDescription(), "rb"));
  return file_.get();
}

std::span<const std::unique_ptr<Dataset>> Dataset::levels() const {
  return std::span(levels_).first(builds_overviews_ || !AreOverviewsEnabled() ? 0 : levels_.size());
}

// GDAL would take a resolution level of the right size for the overview to write, so they are hidden
// meanwhile.
CPLErr Dataset::IBuildOverviews(const char* resampling, int factor_count, const int* factors, int band_count,
                                const int* bands, GDALProgressFunc progress, void* progress_data,
                                CSLConstList options) {
  builds_overviews_ = true;
  const CPLErr result = GDALJP2AbstractDataset::IBuildOverviews(resampling, factor_count, factors, band_count,
                                                                bands, progress, progress_data, options);
  builds_overviews_ = false;
  return result;
}

template <class Function>
CPLErr Dataset::reporting(Function function) const {
  try {
    function();
    return CE_None;
  } catch (const Failure& failure) {
    const bool interrupted = failure.status == JP2CUDA_CANCELLED;
    CPLError(CE_Failure, interrupted ? CPLE_UserInterrupt : CPLE_AppDefined, "%s: %s",
             raster_->name().c_str(), failure.what());
  } catch (const std::bad_alloc&) {
    CPLError(CE_Failure, CPLE_OutOfMemory, "JP2CUDA: out of host memory");
  }
  return CE_Failure;
}

CPLErr Dataset::IRasterIO(GDALRWFlag flag, int x, int y, int width, int height, void* data, int buffer_width,
                          int buffer_height, GDALDataType type, int band_count, BandList bands,
                          GSpacing pixel_space, GSpacing line_space, GSpacing band_space,
                          GDALRasterIOExtraArg* extra) {
  int tried = FALSE;
  if (flag == GF_Read && (buffer_width < width || buffer_height < height)) {
    const CPLErr result =
        TryOverviewRasterIO(flag, x, y, width, height, data, buffer_width, buffer_height, type, band_count,
                            bands, pixel_space, line_space, band_space, extra, &tried);
    if (tried) return result;
  }
  const RasterRequest request{{{x, y, width, height}, data, pixel_space, line_space, band_space},
                              buffer_width,
                              buffer_height,
                              type,
                              {bands, std::size_t(band_count)},
                              extra};
  if (const auto result = flag == GF_Read ? read(request) : std::nullopt) return *result;
  return GDALJP2AbstractDataset::IRasterIO(flag, x, y, width, height, data, buffer_width, buffer_height, type,
                                           band_count, bands, pixel_space, line_space, band_space, extra);
}

// A smaller buffer will be filled from an overview.
CPLErr Dataset::AdviseRead(int x, int y, int width, int height, int buffer_width, int buffer_height,
                           GDALDataType /*type*/, int /*band_count*/, int* /*bands*/, Options /*options*/) {
  int stop = FALSE;
  const CPLErr checked = ValidateRasterIOOrAdviseReadParameters("AdviseRead()", &stop, x, y, width, height,
                                                                buffer_width, buffer_height, nBands, nullptr);
  if (checked != CE_None || stop || buffer_width <= width / 2 || buffer_height <= height / 2) return checked;
  return reporting([&] {
    preload(not_cached(blocks_of({x, y, width, height}), all_bands_), all_bands_, nullptr);
  });
}

std::optional<CPLErr> Dataset::read(const RasterRequest& request) {
  const Window& window = request.target.window;
  const std::vector<BlockIndex> touched = blocks_of(window);
  const std::vector<BlockIndex> missing = not_cached(touched, request.bands);
  if (missing.empty()) return std::nullopt;
  const bool is_large = window.width >= std::min(kMinLargeSide, nRasterXSize) &&
                        window.height >= std::min(kMinLargeSide, nRasterYSize);
  std::vector<int> bands = all_bands_;
  if (is_large && nBands > kMaxColorBands) {
    std::erase_if(bands,
                  [&](int band) { return std::ranges::find(request.bands, band) == request.bands.end(); });
  }
  const bool suits = can_decode_into(request);
  const bool fits = touched.size() <= cacheable_blocks(bands.size());
  const bool fills_cache = suits && fits && missing.size() == touched.size() && is_whole_blocks(window) &&
                           request.target.pixel_space <= INT_MAX &&
                           std::ranges::is_permutation(bands, request.bands);
  if (!fills_cache && (!is_large || !suits || fits)) {
    bool whole = true;
    if (reporting([&] { whole = preload(missing, bands, request.extra); }) != CE_None) return CE_Failure;
    // A block may hold several tiles, so its damage may lie outside the window.
    if (whole || !suits) return std::nullopt;
  }
  return reporting([&] {
    raster_->report(
        raster_->decode(reduce_, {&request.target, 1}, from_zero(request.bands), request.extra).front());
    if (fills_cache) copy_to_cache(request, touched);
  });
}

bool Dataset::can_decode_into(const RasterRequest& request) const {
  const auto& [window, data, pixel_space, line_space, band_space] = request.target;
  const bool is_resampled = request.buffer_width != window.width || request.buffer_height != window.height ||
                            (request.extra && request.extra->bFloatingPointWindowValidity &&
                             (request.extra->dfXOff != window.x || request.extra->dfYOff != window.y));
  return !is_resampled && request.type == raster_->type() && pixel_space > 0 && line_space > 0 &&
         (band_space > 0 || request.bands.size() == 1);
}

bool Dataset::is_whole_blocks(const Window& window) const {
  const auto [x, y, width, height] = window;
  return x % block_.width == 0 && (width % block_.width == 0 || x + width == nRasterXSize) &&
         y % block_.height == 0 && (height % block_.height == 0 || y + height == nRasterYSize);
}

Window Dataset::window_of(const BlockIndex& block) const {
  const int x = block.column * block_.width;
  const int y = block.row * block_.height;
  return {x, y, std::min(block_.width, nRasterXSize - x), std::min(block_.height, nRasterYSize - y)};
}

std::vector<Dataset::BlockIndex> Dataset::blocks_of(const Window& window) const {
  std::vector<BlockIndex> blocks;
  for (int row = window.y / block_.height; row <= (window.y + window.height - 1) / block_.height; ++row) {
    for (int column = window.x / block_.width; column <= (window.x + window.width - 1) / block_.width;
         ++column) {
      blocks.push_back({column, row});
    }
  }
  return blocks;
}

std::vector<Dataset::BlockIndex> Dataset::not_cached(std::vector<BlockIndex> blocks,
                                                     std::span<const int> bands) {
  std::erase_if(blocks, [&](const BlockIndex& block) {
    return std::ranges::all_of(bands, [&](int band) {
      GDALRasterBlock* const cached = GetRasterBand(band)->TryGetLockedBlockRef(block.column, block.row);
      if (cached) cached->DropLock();
      return cached != nullptr;
    });
  });
  return blocks;
}

std::size_t Dataset::block_bytes() const {
  return std::size_t(block_.width) * block_.height * GDALGetDataTypeSizeBytes(raster_->type());
}

std::size_t Dataset::cacheable_blocks(std::size_t band_count) const {
  return GDALGetCacheMax64() / 2 / (block_bytes() * band_count);
}

// It takes as many of the first blocks as the cache will keep. GDAL reports the progress, as it reads them.
bool Dataset::preload(std::span<const BlockIndex> blocks, std::span<const int> bands,
                      const GDALRasterIOExtraArg* progress) {
  GDALRasterIOExtraArg at_start;
  INIT_RASTERIO_EXTRA_ARG(at_start);
  const std::unique_ptr<void, decltype(&GDALDestroyScaledProgress)> scaled(
      progress ? GDALCreateScaledProgress(0, 0, progress->pfnProgress, progress->pProgressData) : nullptr,
      GDALDestroyScaledProgress);
  at_start.pfnProgress = GDALScaledProgress;
  at_start.pProgressData = scaled.get();

  const std::size_t count = std::min(blocks.size(), cacheable_blocks(bands.size()));
  const std::size_t in_job = std::max<std::size_t>(kMaxJobBytes / (block_bytes() * bands.size()), 1);
  std::vector<GByte> samples;
  bool whole = true;
  for (std::size_t first = 0; first < count; first += in_job) {
    whole &= cache_blocks(blocks.subspan(first, std::min(in_job, count - first)), bands, samples, &at_start);
  }
  return whole;
}

CPLErr Dataset::read_block(int column, int row, int band, void* data) {
  const BlockIndex block{column, row};
  std::vector<GByte> samples;
  return reporting([&] { cache_blocks({&block, 1}, all_bands_, samples, nullptr, band, data); });
}

// A damaged block that is refused stays out of the cache, so whoever needs it fails, each time.
bool Dataset::cache_blocks(std::span<const BlockIndex> blocks, std::span<const int> bands,
                           std::vector<GByte>& samples, const GDALRasterIOExtraArg* progress, int own_band,
                           void* own_data) {
  const GSpacing sample_bytes = GDALGetDataTypeSizeBytes(raster_->type());
  samples.resize(blocks.size() * bands.size() * block_bytes());
  std::vector<Target> targets;
  for (const BlockIndex& block : blocks) {
    targets.push_back({window_of(block), &samples[targets.size() * bands.size() * block_bytes()],
                       sample_bytes, sample_bytes * block_.width, GSpacing(block_bytes())});
  }
  const std::vector<std::string> damage = raster_->decode(reduce_, targets, from_zero(bands), progress);
  const auto hurt = std::ranges::find_if_not(damage, &std::string::empty);
  if (hurt != damage.end() && (own_data || !raster_->is_strict())) raster_->report(*hurt);

  BlockWriter writer(raster_->type(), block_, blocks.size() * bands.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (raster_->is_strict() && !damage[i].empty()) continue;
    Target next = targets[i];
    for (const int band : bands) {
      band == own_band ? writer.add(next, own_data) : writer.add_to_cache(next, *GetRasterBand(band));
      next.data = static_cast<GByte*>(next.data) + next.band_space;
    }
  }
  writer.write();
  return hurt == damage.end() || !raster_->is_strict();
}

void Dataset::copy_to_cache(const RasterRequest& request, std::span<const BlockIndex> blocks) {
  const auto& [window, data, pixel_space, line_space, band_space] = request.target;
  BlockWriter writer(raster_->type(), block_, blocks.size() * request.bands.size());
  for (const BlockIndex& block : blocks) {
    const Window own = window_of(block);
    GSpacing offset = (own.y - window.y) * line_space + (own.x - window.x) * pixel_space;
    for (const int band : request.bands) {
      writer.add_to_cache({own, static_cast<GByte*>(data) + offset, pixel_space, line_space, 0},
                          *GetRasterBand(band));
      offset += band_space;
    }
  }
  writer.write();
}

}  // namespace jp2cuda::gdal
