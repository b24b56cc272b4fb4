#include "gst/negotiation/output_caps.h"

namespace jp2cuda::gst {
namespace {

constexpr const char* kCudaFeature = "memory:CUDAMemory";

std::string size_of(const Content& content) {
  return std::to_string(content.size.width) + "x" + std::to_string(content.size.height);
}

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

// All but the colour. Null if the frame is too large.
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
  if (hints.eyes_in_turn) {
    GST_VIDEO_INFO_MULTIVIEW_MODE(&info) = GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME;
    info.views = 2;
  }
  Owned<GstCaps> caps(gst_video_info_to_caps(&info));
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  gst_structure_remove_fields(fields, "colorimetry", "chroma-site", nullptr);
  if (candidate.cuda) gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string(kCudaFeature));
  return caps;
}

std::vector<std::string> warnings_of(const Content& content, const FormatInfo& format) {
  std::vector<std::string> warnings;
  if (color_depth(content) > format.depth) {
    warnings.push_back("Not all of the picture is output: " + std::string(format.name) + " keeps " +
                       std::to_string(format.depth) + " of each sample's " +
                       std::to_string(color_depth(content)) + " bits");
  }
  for (const std::string& warning : content.color.warnings) {
    warnings.push_back("In this picture " + warning);
  }
  return warnings;
}

// The light levels are those of the code values. The mastering display is that of any PQ that they become.
void add_hdr_metadata(const Content& content, const Colorimetry& target, GstStructure* fields) {
  const ColorPlan& source = content.color;
  const InputHints& hints = *content.hints;
  const bool unconverted =
      !source.request.convert || (!source.has_own_colors && target == source.appearance.colorimetry);
  const bool stays_pq = !source.has_own_colors &&
                        source.appearance.colorimetry.transfer == Colorimetry::Transfer::pq &&
                        target.transfer == Colorimetry::Transfer::pq;
  if (!hints.mastering_display.empty() && (unconverted || stays_pq)) {
    gst_structure_set(fields, "mastering-display-info", G_TYPE_STRING, hints.mastering_display.c_str(),
                      nullptr);
  }
  if (!hints.light_level.empty() && unconverted) {
    gst_structure_set(fields, "content-light-level", G_TYPE_STRING, hints.light_level.c_str(), nullptr);
  }
}

// A codestream does not say where its chroma lies. An SDI sink refuses caps that do not say so either.
void adopt_chroma_site(const GstCaps* accepted, GstStructure* fields) {
  const Owned<GstCaps> first(gst_caps_fixate(gst_caps_copy(accepted)));
  if (const char* site = gst_structure_get_string(gst_caps_get_structure(first.get(), 0), "chroma-site")) {
    gst_structure_set(fields, "chroma-site", G_TYPE_STRING, site, nullptr);
  }
}

// Adds the colorimetry, if downstream takes one that the frame can be given in.
Result<OutputCaps> complete(const Content& content, const Candidate& candidate, Owned<GstCaps> caps,
                            GstCaps* accepted, const ConversionCheck& check) {
  const Owned<GstCaps> common(gst_caps_intersect_full(accepted, caps.get(), GST_CAPS_INTERSECT_FIRST));
  Result<OutputColor> color = choose_color(content.color, candidate.format, common.get(), check);
  if (!color.ok()) return color.status();
  caps.reset(gst_caps_make_writable(caps.release()));  // `common` may be the same caps
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  gst_structure_set(fields, "colorimetry", G_TYPE_STRING, color->name.c_str(), nullptr);
  add_hdr_metadata(content, color->request.target, fields);
  adopt_chroma_site(common.get(), fields);
  OutputCaps output{std::move(caps),
                    {},
                    std::move(*color),
                    candidate.cuda,
                    warnings_of(content, format_info(candidate.format))};
  gst_video_info_from_caps(&output.info, output.caps.get());
  return output;
}

// Whether a format further down the ranking is better than one that needs its transfer or primaries
// converted. It is if it needs no conversion, or if eight bits of HDR or linear light would show bands.
bool is_better(const OutputCaps& later, const OutputCaps& converted) {
  using Transfer = Colorimetry::Transfer;
  const FormatInfo& format = format_info(later.color.layout.format);
  const FormatInfo& first = format_info(converted.color.layout.format);
  if (format.space == ColorSpace::gray && first.space != ColorSpace::gray) return false;
  const Transfer transfer = converted.color.request.target.transfer;
  const bool needs_depth =
      transfer == Transfer::pq || transfer == Transfer::hlg || transfer == Transfer::linear;
  return later.color.changes == 0 || (needs_depth && first.depth == 8 && format.depth > 8);
}

// False if it is only for its size that the frame has no caps in this format.
bool is_refused_at_any_size(const Candidate& candidate, GstCaps* accepted) {
  const Owned<GstCaps> any_size(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                                                    format_info(candidate.format).name, nullptr));
  if (candidate.cuda) gst_caps_set_features(any_size.get(), 0, gst_caps_features_from_string(kCudaFeature));
  return !gst_caps_can_intersect(any_size.get(), accepted);
}

// Names the field of the caps that alone keeps downstream from taking the frame, if there is one.
std::string explain_refusal(const Content& content, const std::vector<Candidate>& candidates,
                            const Owned<GstCaps> (&accepted)[2]) {
  for (const auto& [field, words] : {std::pair("framerate", "frame rate"),
                                     {"pixel-aspect-ratio", "pixel aspect ratio"},
                                     {"interlace-mode", "interlace mode"}}) {
    for (const Candidate& candidate : candidates) {
      const Owned<GstCaps> caps = caps_of(content, candidate);
      if (!caps) continue;
      GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
      const Owned<gchar> ours(gst_value_serialize(gst_structure_get_value(fields, field)));
      gst_structure_remove_field(fields, field);
      const Owned<GstCaps> common(gst_caps_intersect(caps.get(), accepted[candidate.cuda].get()));
      if (gst_caps_is_empty(common.get())) continue;
      const Owned<gchar> theirs(
          gst_value_serialize(gst_structure_get_value(gst_caps_get_structure(common.get(), 0), field)));
      const std::string wanted = std::string("downstream takes only the ") + words + " " + theirs.get();
      return std::string_view(ours.get()) == "0/1"
                 ? wanted + ", and the stream has none; give it one in the input caps"
                 : wanted + ", and the stream's is " + ours.get();
    }
  }
  return "downstream takes no format in which a frame of " + size_of(content) + " can be given";
}

}  // namespace

Owned<GstCaps> source_template_caps(bool with_cuda) {
  Owned<GstCaps> caps(gst_caps_new_empty());
  for (const bool cuda : {true, false}) {
    if (cuda && !with_cuda) continue;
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

Result<OutputCaps> choose_output(const Content& content, GstCaps* downstream, bool has_cuda,
                                 const ConversionCheck& check) {
  const Owned<GstCaps> accepted[] = {caps_for_memory(downstream, false), caps_for_memory(downstream, true)};
  const std::vector<Candidate> candidates = rank_formats(content, has_cuda);
  std::optional<OutputCaps> best;
  Status color_refusal;
  for (const Candidate& candidate : candidates) {
    GstCaps* wanted = accepted[candidate.cuda].get();
    Owned<GstCaps> caps = caps_of(content, candidate);
    // A smaller format would lose bits that downstream has not refused.
    if (!caps && !best && !is_refused_at_any_size(candidate, wanted)) {
      return Status{Code::limit,
                    "a picture of " + size_of(content) +
                        " is over the limit of 4 GB for a video frame; set the region or reduce property"};
    }
    if (!caps || !gst_caps_can_intersect(caps.get(), wanted)) continue;
    Result<OutputCaps> output = complete(content, candidate, std::move(caps), wanted, check);
    if (color_refusal.ok()) color_refusal = output.status();
    if (output.ok() && (!best || is_better(*output, *best))) best = std::move(*output);
    if (best && best->color.changes == 0) break;
  }
  if (best) return std::move(*best);
  if (!color_refusal.ok()) return color_refusal;
  const bool needs_gpu = !has_cuda && !gst_caps_is_empty(accepted[1].get());
  return Status{Code::bad_request, needs_gpu ? "downstream wants CUDA memory, but no GPU is in use"
                                             : explain_refusal(content, candidates, accepted)};
}

}  // namespace jp2cuda::gst
