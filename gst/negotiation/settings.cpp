#include "gst/negotiation/settings.h"

namespace jp2cuda::gst {
namespace {

enum Property : guint {
  kBackend = kStatsProperty + 1,
  kDeviceId,
  kMaxFramesInFlight,
  kMaxThreads,
  kMaxSliceThreads,
  kMaxMemory,
  kMaxCachedMemory,
  kReduce,
  kLowres,
  kMaxLayers,
  kRegion,
  kComponents,
  kColorSpace,
  kConvertXyz,
  kStageTiming,
  kMaxPixels,
  kRange,
  kMatrix,
  kColorManagement,
  kAdaptCinemaWhite,
};

// Of the range property. The matrix property has kAuto, and then each YcbcrCoding::Matrix plus one.
enum Range { kAuto, kFull, kLimited };

constexpr guint64 kAutomaticCache = G_MAXUINT64;
constexpr guint kLowestLowres = 2;

GType backend_type() {
  static GEnumValue values[] = {
      {int(Backend::automatic), "The GPU if there is one, otherwise the CPU", "auto"},
      {int(Backend::cuda), "The GPU; fail if there is none", "cuda"},
      {int(Backend::cpu), "The CPU, with OpenJPEG", "cpu"},
      {int(Backend::emulated), "The GPU's kernels on the CPU, for testing", "emulated"},
      {}};
  if (!probe(Backend::emulated).ok()) values[int(Backend::emulated)] = {};
  return g_enum_register_static("GstJp2CudaBackend", values);
}

GType color_space_type() {
  static const GEnumValue kValues[] = {{int(ColorSpace::unknown), "As the stream says", "auto"},
                                       {int(ColorSpace::gray), "Gray", "gray"},
                                       {int(ColorSpace::rgb), "RGB", "rgb"},
                                       {int(ColorSpace::ycbcr), "YCbCr", "ycbcr"},
                                       {int(ColorSpace::xyz), "Cinema X'Y'Z'", "xyz"},
                                       {}};
  return g_enum_register_static("GstJp2CudaColorSpace", kValues);
}

GType range_type() {
  static const GEnumValue kValues[] = {
      {kAuto, "As the stream says; else limited for video and full for stills", "auto"},
      {kFull, "Full range", "full"},
      {kLimited, "Limited range", "limited"},
      {}};
  return g_enum_register_static("GstJp2CudaRange", kValues);
}

GType matrix_type() {
  using Matrix = YcbcrCoding::Matrix;
  static const GEnumValue kValues[] = {
      {kAuto, "As the stream says; else by height for video and BT.601 for stills", "auto"},
      {int(Matrix::bt601) + 1, "BT.601", "bt601"},
      {int(Matrix::bt709) + 1, "BT.709", "bt709"},
      {int(Matrix::bt2020) + 1, "BT.2020", "bt2020"},
      {}};
  return g_enum_register_static("GstJp2CudaMatrix", kValues);
}

GType lowres_type() {
  static const GEnumValue kValues[] = {
      {0, "Full size", "full"}, {1, "Half size", "1/2-size"}, {2, "Quarter size", "1/4-size"}, {}};
  return g_enum_register_static("GstJp2CudaLowres", kValues);
}

GParamSpec* number_list(const char* name, const char* nick, const char* blurb, GParamFlags flags) {
  return gst_param_spec_array(name, nick, blurb,
                              g_param_spec_int("number", "Number", "One of the list", 0, G_MAXINT, 0,
                                               GParamFlags(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS)),
                              flags);
}

std::vector<std::uint32_t> read_numbers(const GValue* list) {
  std::vector<std::uint32_t> numbers(gst_value_array_get_size(list));
  for (guint i = 0; i < numbers.size(); ++i) numbers[i] = g_value_get_int(gst_value_array_get_value(list, i));
  return numbers;
}

void write_numbers(const std::vector<std::uint32_t>& numbers, GValue* list) {
  for (const std::uint32_t number : numbers) {
    GValue value = G_VALUE_INIT;
    g_value_set_int(g_value_init(&value, G_TYPE_INT), int(number));
    gst_value_array_append_and_take_value(list, &value);
  }
}

void set_region(const std::vector<std::uint32_t>& numbers, std::optional<Rect>& region) {
  if (numbers.empty() || numbers == std::vector<std::uint32_t>(4)) {
    region.reset();
  } else if (numbers.size() == 4) {
    region = Rect{numbers[0], numbers[1], numbers[2], numbers[3]};
  } else {
    g_warning("jp2cudadec: region takes <x,y,width,height>, or <> for the whole picture");
  }
}

}  // namespace

void install_properties(GObjectClass* type) {
  const auto before_start =
      GParamFlags(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | int(GST_PARAM_MUTABLE_READY));
  const auto any_time =
      GParamFlags(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | int(GST_PARAM_MUTABLE_PLAYING));
  const auto add = [type](guint id, GParamSpec* spec) { g_object_class_install_property(type, id, spec); };
  add(kBackend, g_param_spec_enum("backend", "Backend", "What decodes", backend_type(),
                                  int(Backend::automatic), before_start));
  add(kDeviceId, g_param_spec_int("cuda-device-id", "CUDA device",
                                  "The GPU to use; -1 takes the pipeline's context, else GPU 0", -1, G_MAXINT,
                                  -1, before_start));
  add(kMaxFramesInFlight,
      g_param_spec_uint("max-frames-in-flight", "Frames in flight",
                        "The most frames to decode at once; 0 is automatic", 0, 1024, 0, before_start));
  add(kMaxThreads, g_param_spec_int("max-threads", "Threads", "The most host threads; 0 is automatic", 0,
                                    G_MAXINT, 0, before_start));
  add(kMaxSliceThreads,
      g_param_spec_int("max-slice-threads", "Slice threads", "Accepted for openjpegdec's sake, and ignored",
                       0, G_MAXINT, 0, before_start));
  add(kMaxMemory,
      g_param_spec_uint64("max-memory", "Memory", "The most bytes of working memory in use; 0 is automatic",
                          0, G_MAXUINT64, 0, before_start));
  add(kMaxCachedMemory, g_param_spec_uint64("max-cached-memory", "Cached memory",
                                            "The most bytes kept for reuse; the largest value is automatic",
                                            0, G_MAXUINT64, kAutomaticCache, before_start));
  add(kReduce,
      g_param_spec_uint("reduce", "Reduce", "Resolution levels to drop; each halves the width and the height",
                        0, 32, 0, any_time));
  add(kLowres, g_param_spec_enum("lowres", "Low resolution", "avdec_jpeg2000's name for reduce",
                                 lowres_type(), 0, any_time));
  add(kMaxLayers,
      g_param_spec_uint("max-layers", "Layers", "Quality layers to decode; 0 is all", 0, 65535, 0, any_time));
  add(kRegion,
      number_list("region", "Region",
                  "The part to decode, as <x,y,width,height> in full-size pixels; <> is all", any_time));
  add(kMaxPixels,
      g_param_spec_uint64("max-pixels", "Pixels", "The most pixels in an output picture; 0 is no limit", 0,
                          G_MAXUINT64, 0, any_time));
  add(kComponents,
      number_list("components", "Components",
                  "The bands to show, counted from 0, such as <3,2,1>; <> is automatic", any_time));
  add(kColorSpace, g_param_spec_enum("color-space", "Colour space", "What the samples are taken to be",
                                     color_space_type(), int(ColorSpace::unknown), any_time));
  add(kRange, g_param_spec_enum("range", "Range", "The range that the samples are taken to have",
                                range_type(), kAuto, any_time));
  add(kMatrix, g_param_spec_enum("matrix", "Matrix", "The matrix that YCbCr samples are taken to have",
                                 matrix_type(), kAuto, any_time));
  add(kColorManagement,
      g_param_spec_boolean("color-management", "Colour management",
                           "Apply ICC profiles, and convert colours that downstream does not take", TRUE,
                           any_time));
  add(kAdaptCinemaWhite,
      g_param_spec_boolean("adapt-cinema-white", "Adapt cinema white",
                           "Show the greenish white of a DCI projector as white", FALSE, any_time));
  add(kConvertXyz,
      g_param_spec_boolean("convert-xyz", "Convert XYZ",
                           "Convert cinema X'Y'Z'; otherwise its code values pass as RGB", TRUE, any_time));
  add(kStageTiming, g_param_spec_boolean("stage-timing", "Stage timing", "Add each stage's time to stats",
                                         FALSE, any_time));
  add(kStatsProperty,
      g_param_spec_boxed("stats", "Statistics", "The backend in use, and counters since the element started",
                         GST_TYPE_STRUCTURE, GParamFlags(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
}

void set_property(Settings& settings, guint id, const GValue* value) {
  Config& config = settings.config;
  switch (id) {
    case kBackend: config.backend = Backend(g_value_get_enum(value)); break;
    case kDeviceId: config.device = g_value_get_int(value); break;
    case kMaxFramesInFlight: config.max_frames_in_flight = g_value_get_uint(value); break;
    case kMaxThreads: config.max_threads = g_value_get_int(value); break;
    case kMaxSliceThreads: settings.slice_threads = g_value_get_int(value); break;
    case kMaxMemory: config.max_memory = g_value_get_uint64(value); break;
    case kMaxCachedMemory:
      config.max_cached_memory = g_value_get_uint64(value);
      if (config.max_cached_memory == kAutomaticCache) config.max_cached_memory.reset();
      break;
    case kReduce: settings.selection.reduce = g_value_get_uint(value); break;
    case kLowres: settings.selection.reduce = g_value_get_enum(value); break;
    case kMaxLayers: settings.selection.layers = g_value_get_uint(value); break;
    case kRegion: set_region(read_numbers(value), settings.selection.region); break;
    case kMaxPixels: settings.max_pixels = g_value_get_uint64(value); break;
    case kComponents: settings.color.options.bands = read_numbers(value); break;
    case kColorSpace: settings.color.options.forced = ColorSpace(g_value_get_enum(value)); break;
    case kRange:
      settings.color.forced.full_range = g_value_get_enum(value) == kFull;
      if (g_value_get_enum(value) == kAuto) settings.color.forced.full_range.reset();
      break;
    case kMatrix:
      settings.color.forced.matrix.reset();
      if (g_value_get_enum(value) != kAuto) {
        settings.color.forced.matrix = YcbcrCoding::Matrix(g_value_get_enum(value) - 1);
      }
      break;
    case kColorManagement: settings.color.manage = g_value_get_boolean(value); break;
    case kAdaptCinemaWhite: settings.color.adapt_cinema_white = g_value_get_boolean(value); break;
    case kConvertXyz: settings.color.convert_xyz = g_value_get_boolean(value); break;
    case kStageTiming: settings.stage_timing = g_value_get_boolean(value); break;
    default: g_warn_if_reached();
  }
}

void get_property(const Settings& settings, guint id, GValue* value) {
  const Config& config = settings.config;
  const std::optional<Rect>& region = settings.selection.region;
  const auto& [matrix, full_range] = settings.color.forced;
  switch (id) {
    case kBackend: return g_value_set_enum(value, int(config.backend));
    case kDeviceId: return g_value_set_int(value, config.device);
    case kMaxFramesInFlight: return g_value_set_uint(value, config.max_frames_in_flight);
    case kMaxThreads: return g_value_set_int(value, int(config.max_threads));
    case kMaxSliceThreads: return g_value_set_int(value, settings.slice_threads);
    case kMaxMemory: return g_value_set_uint64(value, config.max_memory);
    case kMaxCachedMemory:
      return g_value_set_uint64(value, config.max_cached_memory.value_or(kAutomaticCache));
    case kReduce: return g_value_set_uint(value, settings.selection.reduce);
    case kLowres: return g_value_set_enum(value, int(std::min(settings.selection.reduce, kLowestLowres)));
    case kMaxLayers: return g_value_set_uint(value, settings.selection.layers);
    case kRegion:
      if (region) write_numbers({region->x, region->y, region->width, region->height}, value);
      return;
    case kMaxPixels: return g_value_set_uint64(value, settings.max_pixels);
    case kComponents: return write_numbers(settings.color.options.bands, value);
    case kColorSpace: return g_value_set_enum(value, int(settings.color.options.forced));
    case kRange: return g_value_set_enum(value, !full_range ? kAuto : *full_range ? kFull : kLimited);
    case kMatrix: return g_value_set_enum(value, matrix ? int(*matrix) + 1 : kAuto);
    case kColorManagement: return g_value_set_boolean(value, settings.color.manage);
    case kAdaptCinemaWhite: return g_value_set_boolean(value, settings.color.adapt_cinema_white);
    case kConvertXyz: return g_value_set_boolean(value, settings.color.convert_xyz);
    case kStageTiming: return g_value_set_boolean(value, settings.stage_timing);
    default: g_warn_if_reached();
  }
}

}  // namespace jp2cuda::gst
