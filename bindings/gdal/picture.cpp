#include "bindings/gdal/picture.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "bindings/gdal/virtual_file.h"

namespace jp2cuda::gdal {
namespace {

// Makes a call of the C API, whose last argument is the place for its error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  jp2cuda_error error;
  if (function(arguments..., &error) != JP2CUDA_OK) throw Failure(error);
}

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

jp2cuda_backend chosen_backend() {
  CPLString name = CPLGetConfigOption("JP2CUDA_BACKEND", "");
  if (name.Trim().empty()) return JP2CUDA_BACKEND_AUTO;
  for (jp2cuda_backend backend = 0; jp2cuda_backend_name(backend); ++backend) {
    if (EQUAL(name, jp2cuda_backend_name(backend))) return backend;
  }
  throw Failure(JP2CUDA_BAD_REQUEST, "JP2CUDA_BACKEND must be auto, cuda or cpu, not '" + name + "'");
}

void release_decoders() {
  const std::lock_guard lock(Decoders::get().mutex);
  Decoders::get().made.clear();
}

Picture::Picture(const GDALOpenInfo& info, jp2cuda_backend backend)
    : name_(info.pszFilename),
      backend_(backend),
      is_strict_(CPLFetchBool(info.papszOpenOptions, "STRICT", true)) {
  open(source_named(info.pszFilename));
  for (uint32_t i = 0; const char* warning = jp2cuda_image_warning(image_.get(), i); ++i) {
    CPLError(CE_Warning, CPLE_AppDefined, "%s: %s", info.pszFilename, warning);
  }
  describe_bands(CPLFetchBool(info.papszOpenOptions, "1BIT_ALPHA_PROMOTION", true));
  if (const auto palette =
          header_.codestream_offset > 0 && info.fpL ? read_palette(info.fpL) : std::nullopt) {
    has_palette_ = true;
    open_indices(*palette);
  }
}

void Picture::open(jp2cuda_source source) {
  jp2cuda_image* opened = nullptr;
  call(jp2cuda_image_open, &source, &opened);
  image_ = {opened, jp2cuda_image_close};
  header_.struct_size = sizeof(header_);
  call(jp2cuda_image_header, opened, &header_);
}

// If a colour table can say what the bands do, the indices take their place. Those are the one component of
// the codestream, opened without its boxes. Otherwise the library applies the palette.
void Picture::open_indices(const Palette& palette) {
  const bool is_rgb = header_.color_space == JP2CUDA_SPACE_RGB && type_ == GDT_Byte &&
                      bands_.size() == palette.columns &&
                      std::ranges::all_of(bands_, [](const Band& band) { return band.depth == 8; });
  if (!is_rgb || !palette.is_table) return;
  // Without the boxes, damage that only they show would go unseen.
  const jp2cuda_selection corner = select(0, {0, 0, 1, 1}, {});
  if (jp2cuda_image_check(image_.get(), &corner, nullptr, nullptr) == JP2CUDA_DAMAGED) return;
  color_table_ = palette.color_table();
  jp2cuda_source codestream = source_named(name_.c_str());
  codestream.offset = header_.codestream_offset;
  codestream.size = header_.codestream_size;
  codestream.has_picture = 1;
  open(codestream);
  describe_bands(false);
  bands_.front().interpretation = GCI_PaletteIndex;
}

jp2cuda_shape Picture::shape_of(std::span<const uint32_t> bands) const {
  const jp2cuda_selection pixel = select(0, {0, 0, 1, 1}, bands);
  jp2cuda_shape shape{sizeof(shape)};
  call(jp2cuda_image_shape, image_.get(), &pixel, &shape);
  return shape;
}

// GDAL 3.6 has neither signed bytes nor half floats.
void Picture::describe_bands(bool promotes_alpha) {
  constexpr GDALDataType kTypes[] = {GDT_Byte,   GDT_Int16, GDT_UInt16,  GDT_Int16,
                                     GDT_UInt32, GDT_Int32, GDT_Float32, GDT_Float32};
  constexpr uint32_t kMaxColors = 4;
  const jp2cuda_shape shape = shape_of({});
  type_ = kTypes[shape.type];
  sample_type_ = type_ == GDT_Int16 ? JP2CUDA_INT16 : type_ == GDT_Float32 ? JP2CUDA_FLOAT32 : shape.type;
  bands_.clear();
  for (uint32_t i = 0; i < shape.channels; ++i) {
    jp2cuda_channel channel{sizeof(channel)};
    call(jp2cuda_image_channel, image_.get(), i, &channel);
    // A converted colour may be deeper than the channel whose place it takes.
    const uint32_t depth = i < kMaxColors ? shape_of({&i, 1}).depth : channel.depth;
    const bool alpha = channel.role == JP2CUDA_ROLE_ALPHA;
    const bool promoted = promotes_alpha && alpha && depth == 1 && shape.depth == 8 && type_ == GDT_Byte;
    bands_.push_back({promoted ? 8 : depth,
                      alpha ? GCI_AlphaBand : interpretation_of(shape.color_space, i, shape.channels),
                      promoted});
  }
}

Window Picture::whole(uint32_t reduce) const {
  const auto length = [&](uint64_t origin, uint32_t size) {
    return int(reduced(origin + size, reduce) - reduced(origin, reduce));
  };
  return {0, 0, length(header_.origin_x, header_.width), length(header_.origin_y, header_.height)};
}

jp2cuda_selection Picture::select(uint32_t reduce, const Window& window,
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

std::vector<std::string> Picture::decode(uint32_t reduce, std::span<const Target> targets,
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

void Picture::report(const std::string& damage) const {
  if (damage.empty()) return;
  if (is_strict_) {
    throw Failure(JP2CUDA_DAMAGED, damage + ". The open option STRICT=NO gives what can be decoded");
  }
  CPLError(CE_Warning, CPLE_AppDefined, "%s: %s", name_.c_str(), damage.c_str());
}

void Picture::promote_alpha(const Target& target, std::span<const uint32_t> bands) const {
  for (std::size_t i = 0; i < (bands.empty() ? bands_.size() : bands.size()); ++i) {
    if (!bands_[bands.empty() ? i : bands[i]].promoted) continue;
    for (int y = 0; y < target.window.height; ++y) {
      GByte* row = static_cast<GByte*>(target.data) + GSpacing(i) * target.band_space + y * target.line_space;
      for (int x = 0; x < target.window.width; ++x) row[x * target.pixel_space] *= 255;
    }
  }
}

}  // namespace jp2cuda::gdal
