#include "gst/output_caps.h"

#include "gst/cuda_memory.h"

namespace jp2cuda::gst {
namespace {

constexpr const char* kCudaFeature = "memory:CUDAMemory";

// The structures that name this kind of memory. ANY means system memory: an element that accepts anything has
// not said that it can read from a GPU.
Owned<GstCaps> caps_for_memory(GstCaps* caps, bool cuda) {
  if (gst_caps_is_any(caps)) return Owned<GstCaps>(cuda ? gst_caps_new_empty() : gst_caps_new_any());
  Owned<GstCaps> named(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    const GstCapsFeatures* features = gst_caps_get_features(caps, i);
    if (!cuda ||
        (!gst_caps_features_is_any(features) && gst_caps_features_contains(features, kCudaFeature))) {
      gst_caps_append(named.get(), gst_caps_copy_nth(caps, i));
    }
  }
  return named;
}

void set_coding(GstVideoColorimetry& colorimetry, const YcbcrCoding& coding) {
  constexpr GstVideoColorMatrix kMatrices[] = {GST_VIDEO_COLOR_MATRIX_BT601, GST_VIDEO_COLOR_MATRIX_BT709,
                                               GST_VIDEO_COLOR_MATRIX_BT2020};
  colorimetry.matrix = kMatrices[int(coding.matrix)];
  colorimetry.range = coding.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
}

// YCbCr keeps its coding, and gray its values. Colours become what encoders expect.
YcbcrCoding natural_coding(const Content& content) {
  if (content.appearance.space == ColorSpace::ycbcr) return content.appearance.ycbcr;
  YcbcrCoding coding = usual_video_coding(content.size.height);
  const auto& stated = content.hints->colorimetry;
  if (stated && stated->primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020) {
    coding.matrix = YcbcrCoding::Matrix::bt2020;
  }
  coding.full_range = content.appearance.space == ColorSpace::gray;
  return coding;
}

// Transfer and primaries pass through unchanged, so they are the source's: by its file, its caps, or
// convention.
GstVideoColorimetry colorimetry_of(const Content& content, const PictureLayout& layout) {
  const ColorSpace source = content.appearance.space;
  const ColorSpace output = format_info(layout.format).space;
  GstVideoColorimetry result{};
  gst_video_colorimetry_from_string(&result, GST_VIDEO_COLORIMETRY_SRGB);
  if (content.raw_xyz) {
    result.transfer = GST_VIDEO_TRANSFER_UNKNOWN;
    result.primaries = GST_VIDEO_COLOR_PRIMARIES_SMPTEST428;
  } else if (source == ColorSpace::xyz || source == ColorSpace::cmyk) {
    // converted to sRGB
  } else if (content.color_codes) {
    result.transfer = gst_video_transfer_function_from_iso(content.color_codes->transfer);
    result.primaries = gst_video_color_primaries_from_iso(content.color_codes->primaries);
  } else if (content.hints->colorimetry) {
    result.transfer = content.hints->colorimetry->transfer;
    result.primaries = content.hints->colorimetry->primaries;
  } else if (source == ColorSpace::ycbcr &&
             !(content.ycbcr_from_file && content.appearance.ycbcr.full_range)) {
    constexpr const char* kNames[] = {GST_VIDEO_COLORIMETRY_BT601, GST_VIDEO_COLORIMETRY_BT709,
                                      GST_VIDEO_COLORIMETRY_BT2020};
    gst_video_colorimetry_from_string(&result, kNames[int(content.appearance.ycbcr.matrix)]);
  }
  set_coding(result, output == ColorSpace::ycbcr ? layout.ycbcr : YcbcrCoding{layout.ycbcr.matrix, true});
  if (output == ColorSpace::rgb) result.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
  return result;
}

// The file's own aspect counts unless the container has one that is not square.
void set_aspect(const Content& content, GstVideoInfo& info) {
  const InputHints& hints = *content.hints;
  if (hints.aspect_n > 0 && (hints.aspect_n != hints.aspect_d || content.pixel_aspect == 0)) {
    info.par_n = hints.aspect_n;
    info.par_d = hints.aspect_d;
  } else if (content.pixel_aspect > 0) {
    gst_util_double_to_fraction(content.pixel_aspect, &info.par_n, &info.par_d);
  }
}

// All but the colorimetry. Null if the frame is too large.
Owned<GstCaps> caps_of(const Content& content, const Candidate& candidate) {
  const InputHints& hints = *content.hints;
  const GstVideoFormat format = gst_video_format_from_string(format_info(candidate.format).name);
  GstVideoInfo info;
  if (!gst_video_info_set_interlaced_format(
          &info, format,
          content.interlaced ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
          content.size.width, content.size.height)) {
    return nullptr;
  }
  if (content.interlaced) {
    GST_VIDEO_INFO_FIELD_ORDER(&info) = hints.bottom_field_first ? GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST
                                                                 : GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
  }
  info.fps_n = hints.rate_n;
  info.fps_d = hints.rate_d;
  set_aspect(content, info);
  Owned<GstCaps> caps(gst_video_info_to_caps(&info));
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  gst_structure_remove_fields(fields, "colorimetry", "chroma-site", nullptr);
  if (!hints.mastering_display.empty()) {
    gst_structure_set(fields, "mastering-display-info", G_TYPE_STRING, hints.mastering_display.c_str(),
                      nullptr);
  }
  if (!hints.light_level.empty()) {
    gst_structure_set(fields, "content-light-level", G_TYPE_STRING, hints.light_level.c_str(), nullptr);
  }
  if (candidate.cuda) gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string(kCudaFeature));
  return caps;
}

// If downstream insists on a colorimetry of its own, YCbCr is converted to its matrix and range.
OutputFormat complete(const Content& content, const Candidate& candidate, Owned<GstCaps> caps,
                      GstCaps* accepted) {
  OutputFormat output{
      nullptr, {}, {candidate.format, content.appearance, natural_coding(content)}, candidate.cuda};
  const Owned<GstCaps> common(gst_caps_fixate(gst_caps_intersect(caps.get(), accepted)));
  const GstVideoColorimetry natural = colorimetry_of(content, output.layout);
  const Owned<gchar> name(gst_video_colorimetry_to_string(&natural));
  if (name) gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, name.get(), nullptr);
  const char* wanted = gst_structure_get_string(gst_caps_get_structure(common.get(), 0), "colorimetry");
  GstVideoColorimetry theirs{};
  if (!gst_caps_can_intersect(caps.get(), accepted) && wanted &&
      gst_video_colorimetry_from_string(&theirs, wanted)) {
    output.layout.ycbcr = coding_of(theirs).value_or(output.layout.ycbcr);
    gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, wanted, nullptr);
  }
  gst_video_info_from_caps(&output.info, caps.get());
  output.caps = std::move(caps);
  return output;
}

}  // namespace

Owned<GstCaps> source_template_caps() {
  Owned<GstCaps> caps(gst_caps_new_empty());
  for (const bool cuda : {true, false}) {
    if (cuda && !CudaMemory::kBuilt) continue;
    std::string formats;
    for (const FormatInfo& format : pixel_formats()) {
      if (exists({format.format, cuda})) formats += (formats.empty() ? "" : ",") + std::string(format.name);
    }
    const std::string text = std::string("video/x-raw") + (cuda ? "(memory:CUDAMemory)" : "") + ",format={" +
                             formats + "},width=[1,max],height=[1,max],framerate=(fraction)[0,max]";
    gst_caps_append(caps.get(), gst_caps_from_string(text.c_str()));
  }
  return caps;
}

Result<OutputFormat> choose_output(const Content& content, GstCaps* downstream, bool has_cuda) {
  const Owned<GstCaps> accepted[] = {caps_for_memory(downstream, false), caps_for_memory(downstream, true)};
  const std::string size = std::to_string(content.size.width) + "x" + std::to_string(content.size.height);
  for (const Candidate& candidate : rank_formats(content, has_cuda)) {
    GstCaps* wanted = accepted[candidate.cuda].get();
    Owned<GstCaps> caps = caps_of(content, candidate);
    if (caps && gst_caps_can_intersect(caps.get(), wanted)) {
      return complete(content, candidate, std::move(caps), wanted);
    }
    if (caps) continue;
    // A smaller format would lose bits that downstream has not refused.
    const Owned<GstCaps> any_size(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                                                      format_info(candidate.format).name, nullptr));
    if (candidate.cuda) gst_caps_set_features(any_size.get(), 0, gst_caps_features_from_string(kCudaFeature));
    if (!gst_caps_can_intersect(any_size.get(), wanted)) continue;
    return Status{Code::limit,
                  "a picture of " + size +
                      " is over the limit of 4 GB for a video frame; set the region or reduce property"};
  }
  const bool needs_gpu = !has_cuda && !gst_caps_is_empty(accepted[1].get());
  return Status{Code::bad_request,
                needs_gpu ? "downstream wants CUDA memory, but no GPU is in use"
                          : "downstream takes no format in which a frame of " + size + " can be given"};
}

std::string describe_loss(const Content& content, const OutputFormat& output) {
  const FormatInfo& format = format_info(output.layout.format);
  const std::size_t shown = content.appearance.colors.size() + content.appearance.alpha.has_value();
  std::string loss;
  if (color_depth(content) > format.depth) {
    loss = std::string(format.name) + " keeps " + std::to_string(format.depth) + " of each sample's " +
           std::to_string(color_depth(content)) + " bits";
  }
  if (shown < content.channels.size() && !content.bands_chosen) {
    loss += (loss.empty() ? "" : "; ") + std::to_string(shown) + " of the " +
            std::to_string(content.channels.size()) +
            " components are shown, and the components property chooses which";
  }
  return loss;
}

}  // namespace jp2cuda::gst
