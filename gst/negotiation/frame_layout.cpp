#include "gst/negotiation/frame_layout.h"

#include <algorithm>

#include "gst/input/stream_color.h"

namespace jp2cuda::gst {

Result<FrameLayout> FrameLayout::of(const CodedPicture& picture, const Settings& settings,
                                    const ColorManager& colors) {
  if (!picture.status.ok()) return picture.status;
  ColorContext context = settings.color;
  context.stream = stream_color(picture);
  Result<ColorPlan> color = colors.plan(picture.image(0), context, ColorGoal::display);
  if (!color.ok()) return color.status();

  Selection selection = settings.selection;
  std::vector<Image> images;
  for (const Coded& part : picture.parts) {
    images.push_back(*part.image);
    selection.reduce = std::min(selection.reduce, part.image->header().levels);
  }
  const bool woven = picture.kind == CodedPicture::Kind::fields;
  if (woven && picture.hints->bottom_field_first) std::ranges::reverse(images);
  Result<FramePlan> plan =
      FramePlan::of(std::move(images), woven ? FramePlan::Parts::fields : FramePlan::Parts::stripes,
                    selection, FramePlan::Rounding::keep_size);
  if (!plan.ok()) return plan.status();
  if (Status status = check_output_size(plan->size(), 0, settings.max_pixels); !status.ok()) return status;

  const Header& first = picture.image(0).header();
  return FrameLayout{.content = {.size = plan->size(),
                                 .color = std::move(*color),
                                 .channels = first.channels,
                                 .interlaced = woven || picture.hints->interlaced,
                                 .pixel_aspect = first.pixel_aspect,
                                 .hints = picture.hints},
                     .plan = std::move(*plan),
                     .reduce_clamped = selection.reduce < settings.selection.reduce,
                     .time_stages = settings.stage_timing ||
                                    gst_debug_category_get_threshold(GST_CAT_DEFAULT) >= GST_LEVEL_LOG};
}

}  // namespace jp2cuda::gst
