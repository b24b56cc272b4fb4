#include "bindings/gdal/raster.h"

#include <jp2cuda/status.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace jp2cuda::gdal {
namespace {

// A forked child needs decoders of its own. They are never destroyed at exit, when CUDA may have gone.
struct Decoders {
  std::mutex mutex;
  std::map<std::pair<pid_t, jp2cuda_backend>, std::shared_ptr<jp2cuda_decoder>> made;

  static Decoders& get() {
    static auto* const decoders = new Decoders;
    return *decoders;
  }
};

std::shared_ptr<jp2cuda_decoder> decoder_for(jp2cuda_backend backend) {
  const std::lock_guard lock(Decoders::get().mutex);
  std::shared_ptr<jp2cuda_decoder>& decoder = Decoders::get().made[{getpid(), backend}];
  if (decoder) return decoder;
  const jp2cuda_decoder_options options{sizeof(options), backend, JP2CUDA_CURRENT_DEVICE};
  jp2cuda_decoder* made = nullptr;
  call(jp2cuda_decoder_create, &options, &made);
  decoder = {made, jp2cuda_decoder_destroy};
  jp2cuda_decoder_info info{sizeof(info)};
  call(jp2cuda_decoder_describe, made, &info);
  CPLDebug("JP2CUDA", "decoding with %s: %s", jp2cuda_backend_name(info.backend), info.description);
  return decoder;
}

GDALColorInterp interpretation_of(jp2cuda_color_space space, uint32_t index, uint32_t count) {
  if (space == JP2CUDA_SPACE_GRAY) return index == 0 ? GCI_GrayIndex : GCI_Undefined;
  if (space == JP2CUDA_SPACE_RGB && count >= 3 && index < 3) return GDALColorInterp(GCI_RedBand + index);
  if (space == JP2CUDA_SPACE_CMYK && count >= 4 && index < 4) return GDALColorInterp(GCI_CyanBand + index);
  return GCI_Undefined;
}

// Three or four columns of a byte each, in their order. The fourth is opacity.
bool fits_color_table(std::span<const jp2cuda_channel> bands) {
  for (uint32_t i = 0; i < bands.size(); ++i) {
    const jp2cuda_channel& band = bands[i];
    const jp2cuda_role role = i < 3 ? JP2CUDA_ROLE_COLOR : JP2CUDA_ROLE_ALPHA;
    if (!band.palette || band.palette_column != i || band.depth != 8 || band.is_signed) return false;
    if (band.role != role && band.role != JP2CUDA_ROLE_UNSTATED) return false;
  }
  return bands.size() == 3 || bands.size() == 4;
}

std::unique_ptr<GDALColorTable> color_table_of(std::span<const jp2cuda_channel> bands) {
  auto table = std::make_unique<GDALColorTable>();
  for (std::size_t i = 0; i < bands.front().palette_entries; ++i) {
    const auto value = [&](std::size_t band) {
      return short(band < bands.size() ? bands[band].palette[i] : 255);
    };
    const GDALColorEntry entry{value(0), value(1), value(2), value(3)};
    table->SetColorEntry(int(i), &entry);
  }
  return table;
}

uint64_t reduced(uint64_t value, uint32_t levels) { return (value + (uint64_t(1) << levels) - 1) >> levels; }

// Damage is left for the items' outcomes to tell.
void wait_for(jp2cuda_job* job, std::size_t items, const GDALRasterIOExtraArg* progress) {
  constexpr int32_t kProgressMs = 100;
  for (bool finished = false; !finished;) {
    jp2cuda_error error;
    const jp2cuda_status status = jp2cuda_job_wait(job, kProgressMs, &error);
    finished = status == JP2CUDA_OK || status == JP2CUDA_DAMAGED;
    if (!finished && status != JP2CUDA_TRY_LATER) throw Failure(error);
    const double done = double(jp2cuda_job_poll(job)) / double(items);
    if (progress && progress->pfnProgress && !progress->pfnProgress(done, "", progress->pProgressData)) {
      throw Failure(JP2CUDA_CANCELLED, "interrupted");
    }
  }
}

}  // namespace

// CPLGetConfigOption would read the environment too.
jp2cuda_backend chosen_backend() {
  constexpr const char* kOption = "JP2CUDA_BACKEND";
  const CPLStringList global(CPLGetConfigOptions());
  CPLString name = CPLGetThreadLocalConfigOption(kOption, global.FetchNameValueDef(kOption, ""));
  if (name.Trim().empty()) name = "auto";
  for (jp2cuda_backend backend = 0; jp2cuda_backend_name(backend); ++backend) {
    if (!EQUAL(name, jp2cuda_backend_name(backend))) continue;
    jp2cuda_backend resolved = backend;
    call(jp2cuda_backend_resolve, backend, &resolved);
    return resolved;
  }
  throw Failure(JP2CUDA_BAD_REQUEST,
                "JP2CUDA_BACKEND must be auto, cuda or cpu, not '" + printable(name) + "'");
}

void release_decoders() {
  const std::lock_guard lock(Decoders::get().mutex);
  Decoders::get().made.clear();
}

Raster::Raster(const GDALOpenInfo& info, jp2cuda_backend backend)
    : name_(info.pszFilename),
      backend_(backend),
      is_strict_(CPLFetchBool(info.papszOpenOptions, "STRICT", true)),
      file_(info.pszFilename) {
  open(file_.source());
  for (uint32_t i = 0; const char* warning = jp2cuda_image_warning(image_.get(), i); ++i) {
    CPLError(CE_Warning, CPLE_AppDefined, "%s: %s", info.pszFilename, warning);
  }
  const std::vector<jp2cuda_channel> channels =
      describe_bands(CPLFetchBool(info.papszOpenOptions, "1BIT_ALPHA_PROMOTION", true));
  for (uint32_t i = 0; i < header_.channels; ++i) {
    jp2cuda_channel channel{sizeof(channel)};
    call(jp2cuda_image_channel, image_.get(), i, &channel);
    has_palette_ |= channel.palette != nullptr;
  }
  if (header_.color_space == JP2CUDA_SPACE_RGB && fits_color_table(channels)) open_indices(channels);
}

void Raster::open(jp2cuda_source source) {
  jp2cuda_image* opened = nullptr;
  call(jp2cuda_image_open, &source, &opened);
  image_ = {opened, jp2cuda_image_close};
  header_.struct_size = sizeof(header_);
  call(jp2cuda_image_header, opened, &header_);
}

// The indices take the place of the colours, if they are the one component of the codestream. That is opened
// without its boxes.
void Raster::open_indices(std::span<const jp2cuda_channel> colors) {
  // Without the boxes, damage that only they show would go unseen.
  const jp2cuda_selection corner = select(0, {0, 0, 1, 1}, {});
  if (jp2cuda_image_check(image_.get(), &corner, nullptr, nullptr) == JP2CUDA_DAMAGED) return;
  const auto with_boxes = std::pair(image_, header_);
  jp2cuda_source codestream = file_.source();
  codestream.offset = header_.codestream_offset;
  codestream.size = header_.codestream_size;
  codestream.has_picture = 1;
  open(codestream);
  if (header_.channels != 1) {
    std::tie(image_, header_) = with_boxes;
    return;
  }
  color_table_ = color_table_of(colors);
  describe_bands(false);
  bands_.front().interpretation = GCI_PaletteIndex;
}

// GDAL 3.6 has neither signed bytes nor half floats.
std::vector<jp2cuda_channel> Raster::describe_bands(bool promotes_alpha) {
  constexpr GDALDataType kTypes[] = {GDT_Byte,   GDT_Int16, GDT_UInt16,  GDT_Int16,
                                     GDT_UInt32, GDT_Int32, GDT_Float32, GDT_Float32};
  const jp2cuda_selection pixel = select(0, {0, 0, 1, 1}, {});
  jp2cuda_shape shape{sizeof(shape)};
  call(jp2cuda_image_shape, image_.get(), &pixel, &shape);
  type_ = kTypes[shape.type];
  sample_type_ = type_ == GDT_Int16 ? JP2CUDA_INT16 : type_ == GDT_Float32 ? JP2CUDA_FLOAT32 : shape.type;
  std::vector<jp2cuda_channel> channels(shape.channels, {sizeof(jp2cuda_channel)});
  call(jp2cuda_image_bands, image_.get(), &pixel, channels.data(), channels.size());
  bands_.clear();
  for (uint32_t i = 0; i < shape.channels; ++i) {
    const uint32_t depth = channels[i].depth;
    const bool alpha = channels[i].role == JP2CUDA_ROLE_ALPHA;
    const bool promoted = promotes_alpha && alpha && depth == 1 && shape.depth == 8 && type_ == GDT_Byte;
    bands_.push_back({promoted ? 8 : depth,
                      alpha ? GCI_AlphaBand : interpretation_of(shape.color_space, i, shape.channels),
                      promoted});
  }
  return channels;
}

Window Raster::whole(uint32_t reduce) const {
  const auto length = [&](uint64_t origin, uint32_t size) {
    return int(reduced(origin + size, reduce) - reduced(origin, reduce));
  };
  return {0, 0, length(header_.origin_x, header_.width), length(header_.origin_y, header_.height)};
}

jp2cuda_selection Raster::select(uint32_t reduce, const Window& window,
                                 std::span<const uint32_t> bands) const {
  const auto full_size = [&](int at, uint32_t origin) {
    return uint32_t(((reduced(origin, reduce) + at) << reduce) - origin);
  };
  return {.struct_size = sizeof(jp2cuda_selection),
          .reduce = reduce,
          .has_region = 1,
          .x = full_size(window.x, header_.origin_x),
          .y = full_size(window.y, header_.origin_y),
          .width = (uint32_t(window.width - 1) << reduce) + 1,
          .height = (uint32_t(window.height - 1) << reduce) + 1,
          .band_count = uint32_t(bands.size()),
          .bands = bands.data()};
}

std::vector<std::string> Raster::decode(uint32_t reduce, std::span<const Target> targets,
                                        std::span<const uint32_t> bands,
                                        const GDALRasterIOExtraArg* progress) const {
  std::vector<std::string> damage(targets.size());
  std::vector<jp2cuda_selection> selections(targets.size());
  std::vector<jp2cuda_destination> destinations(targets.size());
  std::vector<jp2cuda_item> items;
  std::vector<std::size_t> started;  // each item's target
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [window, data, pixel_space, line_space, band_space] = targets[i];
    selections[i] = select(reduce, window, bands);
    // A short file can claim a huge picture, whose buffer is best left untouched.
    jp2cuda_error error;
    if (is_strict_ && jp2cuda_image_check(image_.get(), &selections[i], nullptr, &error) == JP2CUDA_DAMAGED) {
      damage[i] = error.message;
      continue;
    }
    // GDAL's caller answers for the size of its buffer.
    destinations[i] = {sizeof(jp2cuda_destination),
                       data,
                       PTRDIFF_MAX,
                       0,
                       JP2CUDA_MEMORY_HOST,
                       sample_type_,
                       line_space,
                       pixel_space,
                       band_space};
    items.push_back({sizeof(jp2cuda_item), image_.get(), &selections[i], &destinations[i]});
    started.push_back(i);
  }
  if (items.empty()) return damage;

  jp2cuda_job* submitted = nullptr;
  call(jp2cuda_submit, decoder_for(backend_).get(), items.data(), items.size(), nullptr, JP2CUDA_FOREVER,
       &submitted);
  const std::shared_ptr<jp2cuda_job> job(submitted, jp2cuda_job_release);
  wait_for(job.get(), items.size(), progress);
  for (std::size_t item = 0; item < items.size(); ++item) {
    jp2cuda_outcome outcome{sizeof(outcome)};
    call(jp2cuda_job_outcome, job.get(), item, &outcome);
    if (*outcome.damage) damage[started[item]] = std::string("damaged: ") + outcome.damage;
    promote_alpha(targets[started[item]], bands);
  }
  return damage;
}

void Raster::report(const std::string& damage) const {
  if (damage.empty()) return;
  if (is_strict_) {
    throw Failure(JP2CUDA_DAMAGED, damage + ". The open option STRICT=NO gives what can be decoded");
  }
  CPLError(CE_Warning, CPLE_AppDefined, "%s: %s", name_.c_str(), damage.c_str());
}

void Raster::promote_alpha(const Target& target, std::span<const uint32_t> bands) const {
  for (std::size_t i = 0; i < bands.size(); ++i) {
    if (!bands_[bands[i]].promoted) continue;
    for (int y = 0; y < target.window.height; ++y) {
      GByte* row = static_cast<GByte*>(target.data) + GSpacing(i) * target.band_space + y * target.line_space;
      for (int x = 0; x < target.window.width; ++x) row[x * target.pixel_space] *= 255;
    }
  }
}

}  // namespace jp2cuda::gdal
