#include "gst/negotiation/frame_layout.h"

#include <algorithm>

#include "gst/input/stream_color.h"

namespace jp2cuda::gst {
namespace {

std::uint64_t ceil_shift(std::uint64_t value, std::uint32_t shift) {
  return (value + (std::uint64_t(1) << shift) - 1) >> shift;
}

}  // namespace

Result<FrameLayout> FrameLayout::of(const Picture& picture, const Settings& settings,
                                    const ColorManager& colors) {
  if (!picture.status.ok()) return picture.status;
  ColorContext context = settings.color;
  context.stream = stream_color(picture);
  Result<ColorPlan> color = colors.plan(picture.image(0), context, ColorGoal::display);
  if (!color.ok()) return color.status();

  const Header& first = picture.image(0).header();
  FrameLayout layout;
  layout.content_ = {.color = std::move(*color),
                     .channels = first.channels,
                     .interlaced = picture.kind == Picture::Kind::fields || picture.hints->interlaced,
                     .pixel_aspect = first.pixel_aspect,
                     .hints = picture.hints};
  layout.selection_ = settings.selection;
  layout.time_stages_ =
      settings.stage_timing || gst_debug_category_get_threshold(GST_CAT_DEFAULT) >= GST_LEVEL_LOG;
  for (const Coded& part : picture.parts) {
    layout.selection_.reduce = std::min(layout.selection_.reduce, part.image->header().levels);
  }
  layout.reduce_clamped_ = layout.selection_.reduce < settings.selection.reduce;

  const Rect region = settings.selection.region.value_or(Rect{0, 0, first.size.width, picture.height()});
  layout.columns_ = layout.select(first.origin_x, first.size.width, region.x, region.width);
  layout.content_.size.width = layout.columns_.size();
  if (picture.kind == Picture::Kind::fields) {
    layout.place_fields(picture, region);
  } else {
    layout.place_frame(picture, region);
  }
  const Size size = layout.content_.size;
  if (size.width == 0 || size.height == 0) {
    return Status{Code::bad_request, "region and reduce leave none of the picture's " +
                                         std::to_string(first.size.width) + "x" +
                                         std::to_string(picture.height()) + " pixels"};
  }
  if (Status status = check_output_size(size, 0, settings.max_pixels); !status.ok()) return status;
  return layout;
}

// The size depends on the region's size and not on its place, so that a pan keeps its caps. To that end the
// span moves back by a pixel where rounding has pushed it over the edge.
FrameLayout::Span FrameLayout::select(std::uint64_t origin, std::uint64_t size, std::uint64_t start,
                                      std::uint64_t length) const {
  if (start >= size) return {};
  const std::uint32_t reduce = selection_.reduce;
  const Span all{ceil_shift(origin, reduce), ceil_shift(origin + size, reduce)};
  const std::uint64_t wanted =
      std::min<std::uint64_t>(ceil_shift(std::min(length, size - start), reduce), all.size());
  const std::uint64_t begin = std::min(ceil_shift(origin + start, reduce), all.end - wanted);
  return {begin, begin + wanted};
}

// Stripes lie on one grid, each at its own origin. A plain frame is a single stripe.
void FrameLayout::place_frame(const Picture& picture, const Rect& region) {
  const Span rows = select(picture.image(0).header().origin_y, picture.height(), region.y, region.height);
  content_.size.height = rows.size();
  for (const Coded& stripe : picture.parts) {
    const Header& header = stripe.image->header();
    const Span own{std::max(rows.begin, ceil_shift(header.origin_y, selection_.reduce)),
                   std::min(rows.end, ceil_shift(std::uint64_t(header.origin_y) + header.size.height,
                                                 selection_.reduce))};
    if (own.begin < own.end) parts_.push_back({*stripe.image, own, std::uint32_t(own.begin - rows.begin), 1});
  }
}

// A region starts on a row of the top field, so that the field order holds.
void FrameLayout::place_fields(const Picture& picture, const Rect& region) {
  Span rows[2];
  const std::size_t top = picture.hints->bottom_field_first ? 1 : 0;
  for (std::uint32_t parity = 0; parity < 2; ++parity) {
    const Header& header = picture.image(top ^ parity).header();
    rows[parity] = select(header.origin_y, header.size.height, region.y / 2,
                          (std::uint64_t(region.height) + 1 - parity) / 2);
  }
  rows[1].end = rows[1].begin + std::min(rows[1].size(), rows[0].size());
  rows[0].end = rows[0].begin + std::min(rows[0].size(), rows[1].size() + 1);
  content_.size.height = rows[0].size() + rows[1].size();
  for (std::uint32_t parity = 0; parity < 2; ++parity) {
    if (rows[parity].size() > 0) parts_.push_back({picture.image(top ^ parity), rows[parity], parity, 2});
  }
}

// In 4:2:0, a stripe's first row may share its chroma with the stripe above, and a field's last row may have
// no chroma row left in the frame. Such a row gives its luma alone.
std::vector<Request> FrameLayout::requests(const Destination& frame) const {
  const bool halved = format_info(std::get<PictureLayout>(frame.layout).format).chroma_shift_y > 0;
  std::vector<Request> requests;
  for (const Part& part : parts_) {
    Span rows = part.rows;
    if (halved && part.row_step == 1 && part.first_row % 2 == 1) {
      requests.push_back(request(part, {rows.begin, rows.begin + 1}, frame, true));
      ++rows.begin;
    } else if (halved && part.row_step == 2 &&
               part.first_row + (rows.size() - 1) / 2 * 2 >= (content_.size.height + 1) / 2) {
      requests.push_back(request(part, {rows.end - 1, rows.end}, frame, true));
      --rows.end;
    }
    if (rows.size() > 0) requests.push_back(request(part, rows, frame, false));
  }
  return requests;
}

Request FrameLayout::request(const Part& part, Span rows, const Destination& frame, bool luma_only) const {
  const Header& header = part.image.header();
  const auto full_size = [&](std::uint64_t at, std::uint32_t origin) {
    return std::uint32_t((at << selection_.reduce) - origin);
  };
  Request request{part.image, selection_, frame, 0, time_stages_};
  request.selection.region =
      Rect{full_size(columns_.begin, header.origin_x), full_size(rows.begin, header.origin_y),
           full_size(columns_.size() - 1, 0) + 1, full_size(rows.size() - 1, 0) + 1};

  auto& layout = std::get<PictureLayout>(request.destination.layout);
  layout.luma_only = luma_only;
  std::vector<Plane>& planes = request.destination.planes;
  if (luma_only) planes.resize(1);
  const std::size_t row = part.first_row + (rows.begin - part.rows.begin) * part.row_step;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const bool halved = i > 0 && part.row_step == 1 && format_info(layout.format).chroma_shift_y > 0;
    planes[i].data = static_cast<std::uint8_t*>(planes[i].data) + (halved ? row / 2 : row) * planes[i].pitch;
    planes[i].pitch *= part.row_step;
  }
  return request;
}

}  // namespace jp2cuda::gst
