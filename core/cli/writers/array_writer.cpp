#include "core/cli/writers/array_writer.h"

#include <utility>

#include "core/cli/errors.h"
#include "core/cli/frame_planes.h"
#include "core/cli/writers/array_file.h"

namespace jp2cuda::cli {
namespace {

u64 reduced(u64 value, u32 levels) { return (value + (u64(1) << levels) - 1) >> levels; }

// Where the rows and columns of a selection lie in the whole picture.
class Scene {
 public:
  Scene(const Header& header, const Selection& selection) : header_(header), selection_(selection) {
    if (!selection_.region) selection_.region = {0, 0, header.size.width, header.size.height};
  }

  Georeferencing place_within(const Georeferencing& whole) const {
    return whole.moved(full_size(header_.origin_x, selection_.region->x, 0), full_size_row(0),
                       double(u64(1) << selection_.reduce));
  }

  Selection strip(u32 top, u32 rows) const {
    Selection strip = selection_;
    strip.region->y = full_size_row(top);
    strip.region->height = full_size_row(top + rows - 1) - strip.region->y + 1;
    return strip;
  }

  // Whole rows of tiles if they fit, so that none is read twice; and whole rows of the file's own tiles.
  u32 strip_rows(u32 all_rows, u64 max_rows) const {
    constexpr u32 kStep = ArrayHeader::kStripRowsStep;
    constexpr u32 kUsualStep = 256;
    if (max_rows >= all_rows) return round_up(all_rows, all_rows > kUsualStep ? kUsualStep : kStep);
    const u64 of_tile = reduced(header_.tile_size.height, selection_.reduce);
    const u64 step = of_tile % kUsualStep == 0 && of_tile <= max_rows ? of_tile
                     : max_rows >= kUsualStep                         ? kUsualStep
                                                                      : kStep;
    return u32(std::max(max_rows / step, u64(1)) * step);
  }

 private:
  u32 full_size(u64 origin, u32 start, u32 index) const {
    return u32(((reduced(origin + start, selection_.reduce) + index) << selection_.reduce) - origin);
  }
  u32 full_size_row(u32 row) const { return full_size(header_.origin_y, selection_.region->y, row); }

  const Header& header_;
  Selection selection_;
};

ArrayHeader describe_array(const Input& input, const CodedFrame& frame, const Scene& scene,
                           const Options& options, std::vector<std::string>& warnings) {
  constexpr u64 kMaxStripBytes = 128 << 20;
  const Image& image = frame.image();
  const bool tiff = options.format == FileFormat::tiff;
  ArrayHeader header{.size = value_of(image.extent(options.selection)).picture,
                     .plan = value_of(plan_array(image, frame.color_context(options.color),
                                                 tiff ? ArrayColor::portable : ArrayColor::standard)),
                     .resolution = frame.resolution(options.selection)};
  for (const ArrayLayout::Band& band : header.plan.layout.bands)
    header.bands.push_back(band_format(image, header.plan.layout, band));
  const u64 memory = options.config.max_memory ? options.config.max_memory : max_picture_bytes();
  header.strip_rows =
      scene.strip_rows(header.size.height, std::min(memory / 4, kMaxStripBytes) / header.row_bytes());
  if (const auto whole = tiff ? Georeferencing::of(image.header(), input.path(), warnings) : std::nullopt) {
    header.georeferencing = scene.place_within(*whole);
  }
  return header;
}

// The two strips have half of --max-memory, and the decoder the rest.
Config with_half_the_memory(Config config) {
  config.max_memory = ceil_div<u64>(config.max_memory, 2);
  return config;
}

}  // namespace

ArrayWriter::ArrayWriter(const Options& options, Reporter& reporter, OptionUse& use)
    : options_(options),
      reporter_(reporter),
      use_(use),
      decoder_(value_of(Decoder::create(with_half_the_memory(options.config)))) {}

void ArrayWriter::write(const Job& job) {
  const Input input(job.input, options_);
  const CodedFrame frame = input.open(options_.index);
  if (frame.field_count() > 1) throw std::runtime_error("two fields are woven only in PNG, PNM, PGX and Y4M");
  const Scene scene(frame.image().header(), options_.selection);
  std::vector<std::string> warnings = input.warnings(frame);
  const ArrayHeader header = describe_array(input, frame, scene, options_, warnings);
  const ArrayPlan& plan = header.plan;
  use_.see(input);
  use_.see(plan);
  check_before_decoding(frame, header.size, 0, options_);
  const ColorTransform transform =
      plan.request ? value_of(colors_.transform(frame.image(), *plan.layout.picture, *plan.request))
                   : ColorTransform();
  for (const std::string& warning : warnings) reporter_.warn(job.input, warning);
  if (!options_.index) reporter_.offer_index(job.input, input.picture_count(frame));

  OutputFile output(job.output);
  const auto file =
      options_.format == FileFormat::tiff ? begin_tiff(header, output) : begin_npy(header, output);
  const u32 rows = header.size.height;
  FramesInFlight strips(decoder_);
  std::string last_damage;
  for (u32 submitted = 0, written = 0; written < rows;) {
    for (; submitted < rows && strips.size() < 2; submitted += header.strip_rows) {
      const Selection strip = scene.strip(submitted, std::min(header.strip_rows, rows - submitted));
      strips.submit({frame, strip, plan.layout, options_.stats}, transform);
    }
    const auto [strip, outcome] = strips.receive();
    if (!outcome.has_pixels() || outcome.damage != std::exchange(last_damage, outcome.damage)) {
      reporter_.check_frame(job.input, outcome, options_.salvage);
    }
    file->write({strip.row(0, 0), strip.bytes()});
    written += strip.extent().picture.height;
    reporter_.show_progress(written, rows, "rows");
  }
  file->finish();
  output.finish();
  output.publish();
}

}  // namespace jp2cuda::cli
