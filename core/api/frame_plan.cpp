#include <algorithm>

#include "core/base/error.h"
#include "core/image/source.h"
#include "jp2cuda/frame.h"

namespace jp2cuda {
namespace {

void require_one_frame(const std::vector<Image>& images, bool woven) {
  if (woven ? images.size() != 2 : images.empty()) {
    fail(Code::bad_request, "a frame cannot have ", images.size(), woven ? " fields" : " stripes");
  }
  for (std::size_t i = 1; i < images.size(); ++i) {
    const Header& above = images[i - 1].header();
    const Header& below = images[i].header();
    const bool joined = woven ? std::abs(i64(above.size.height) - below.size.height) <= 1
                              : below.origin_y == above.origin_y + above.size.height;
    if (!joined || below.origin_x != above.origin_x || below.size.width != above.size.width ||
        below.channels != above.channels) {
      fail(Code::bad_request, woven ? "the frame's two fields differ in size or in channels"
                                    : "the frame's stripes do not join, or differ in channels");
    }
  }
}

// Whether two rows of pixels share a row of the planes after the first.
bool halves_chroma(const Layout& layout) {
  const auto* picture = std::get_if<PictureLayout>(&layout);
  return picture && !picture->luma_only && std::size_t(picture->format) < pixel_formats().size() &&
         format_info(picture->format).chroma_shift_y > 0;
}

u32 samples_between(u32 begin, u32 end, u32 step) {
  return u32(ceil_div<u64>(end, step) - ceil_div<u64>(begin, step));
}

}  // namespace

Result<FramePlan> FramePlan::of(std::vector<Image> images, Parts parts, const Selection& selection,
                                Rounding rounding) noexcept {
  return guarded([&] { return FramePlan(std::move(images), parts, selection, rounding); });
}

FramePlan::FramePlan(std::vector<Image> images, Parts parts, const Selection& selection, Rounding rounding)
    : images_(std::move(images)), woven_(parts == Parts::fields), rounding_(rounding), selection_(selection) {
  require_one_frame(images_, woven_);
  u64 height = 0;
  for (const Image& image : images_) {
    height += image.header().size.height;
    if (selection.reduce > image.header().levels) {
      fail(Code::bad_request, "cannot drop ", selection.reduce, " resolution levels: the picture has ",
           image.header().levels);
    }
  }
  if (woven_ && height > UINT32_MAX) fail(Code::limit, "two fields of ", height, " rows are too tall");

  const Header& first = images_[0].header();
  const Rect region = selection.region.value_or(Rect{0, 0, first.size.width, u32(height)});
  columns_ = select(first.origin_x, first.size.width, region.x, region.width);
  if (woven_) {
    for (u32 parity = 0; parity < 2; ++parity) {
      const Header& field = images_[parity].header();
      const u64 rows = (u64(region.height) + (rounding == Rounding::keep_size ? 1 - parity : 1)) / 2;
      rows_[parity] = select(field.origin_y, field.size.height, region.y / 2, rows);
    }
    rows_[1].end = rows_[1].begin + std::min(rows_[1].size(), rows_[0].size());
    rows_[0].end = rows_[0].begin + std::min(rows_[0].size(), rows_[1].size() + 1);
  } else {
    rows_[0] = select(first.origin_y, height, region.y, region.height);
  }
  if (columns_.size() > 0 && rows_[0].size() > 0) return;
  if (region.x >= first.size.width || region.y >= height || region.width == 0 || region.height == 0) {
    fail(Code::bad_request, "the region holds none of the picture's ", first.size.width, "x", height,
         " pixels");
  }
  fail(Code::bad_request, "no pixel is left when ", selection.reduce, " resolution levels are dropped");
}

// To keep its size, a span moves back by a pixel where rounding has pushed it over the edge.
FramePlan::Span FramePlan::select(u64 origin, u64 size, u64 start, u64 length) const {
  if (start >= size) return {};
  const auto reduced = [&](u64 at) { return ceil_shift(at, selection_.reduce); };
  length = std::min(length, size - start);
  if (rounding_ == Rounding::as_image) return {reduced(origin + start), reduced(origin + start + length)};
  const Span all{reduced(origin), reduced(origin + size)};
  const u32 wanted = std::min(reduced(length), all.size());
  const u32 begin = std::min(reduced(origin + start), all.end - wanted);
  return {begin, begin + wanted};
}

FramePlan::Span FramePlan::rows_of(std::size_t part) const {
  if (woven_) return rows_[part];
  const Header& stripe = images_[part].header();
  const auto within = [&](u64 row) {
    return std::clamp(ceil_shift(row, selection_.reduce), rows_[0].begin, rows_[0].end);
  };
  return {within(stripe.origin_y), within(u64(stripe.origin_y) + stripe.size.height)};
}

// The region runs from the first to the last of the full-size pixels that the reduced ones stand on.
Selection FramePlan::selection_of(std::size_t part, Span rows) const {
  const Header& header = images_[part].header();
  const auto full_size = [&](u64 at) { return u32(at << selection_.reduce); };
  return {selection_.reduce, selection_.layers,
          Rect{full_size(columns_.begin) - header.origin_x, full_size(rows.begin) - header.origin_y,
               full_size(columns_.size() - 1) + 1, full_size(rows.size() - 1) + 1}};
}

Size FramePlan::size() const noexcept { return {columns_.size(), rows_[0].size() + rows_[1].size()}; }

Result<Extent> FramePlan::extent() const noexcept {
  return guarded([&] {
    Extent extent{size(), {}};
    for (const Channel& channel : images_[0].header().channels) {
      Size& samples = extent.channels.emplace_back();
      samples.width = samples_between(columns_.begin, columns_.end, channel.step_x);
      for (const Span& rows : rows_) samples.height += samples_between(rows.begin, rows.end, channel.step_y);
    }
    return extent;
  });
}

Status FramePlan::check_tiles() const noexcept {
  return status_of([&] {
    for (std::size_t part = 0; part < images_.size(); ++part) {
      const Span rows = rows_of(part);
      if (rows.size() > 0) images_[part].source().check_tiles(selection_of(part, rows));
    }
  });
}

// In 4:2:0, a stripe's first row may share its chroma with the stripe above, and a field's last row may have
// no chroma row left in the frame. Such a row gives its luma alone.
Result<std::vector<Request>> FramePlan::requests(const Destination& frame) const noexcept {
  return guarded([&] {
    if (woven_ && std::holds_alternative<ChannelLayout>(frame.layout)) {
      for (const Channel& channel : images_[0].header().channels) {
        const u32 top = samples_between(rows_[0].begin, rows_[0].end, channel.step_y);
        const u32 bottom = samples_between(rows_[1].begin, rows_[1].end, channel.step_y);
        if (top < bottom || top > bottom + 1) {
          fail(Code::bad_request, "a channel has ", top, " rows in one field and ", bottom, " in the other");
        }
      }
    }
    const bool halved = halves_chroma(frame.layout);
    std::vector<Request> requests;
    for (std::size_t part = 0; part < images_.size(); ++part) {
      Span rows = rows_of(part);
      if (rows.size() == 0) continue;
      if (halved && !woven_ && (rows.begin - rows_[0].begin) % 2 == 1) {
        requests.push_back(request(part, {rows.begin, rows.begin + 1}, frame, true));
        ++rows.begin;
      } else if (halved && woven_ && part + (rows.size() - 1) / 2 * 2 >= ceil_div<u64>(size().height, 2)) {
        requests.push_back(request(part, {rows.end - 1, rows.end}, frame, true));
        --rows.end;
      }
      if (rows.size() > 0) requests.push_back(request(part, rows, frame, false));
    }
    return requests;
  });
}

Request FramePlan::request(std::size_t part, Span rows, const Destination& frame, bool luma_only) const {
  Request request{.image = images_[part],
                  .selection = selection_of(part, rows),
                  .destination = frame,
                  .is_field = woven_};
  if (images_.size() == 1) return request;

  std::vector<Plane>& planes = request.destination.planes;
  if (luma_only) {
    std::get<PictureLayout>(request.destination.layout).luma_only = true;
    planes.resize(std::min<std::size_t>(planes.size(), 1));
  }
  const std::vector<Channel>& channels = images_[part].header().channels;
  const u32 top = rows_[woven_ ? part : 0].begin;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    if (!planes[i].data) continue;
    std::size_t rows_above = rows.begin - top;
    if (std::holds_alternative<ChannelLayout>(frame.layout) && i < channels.size()) {
      rows_above = samples_between(top, rows.begin, channels[i].step_y);
    } else if (i > 0 && halves_chroma(frame.layout)) {
      rows_above /= 2;
    }
    const std::size_t row = woven_ ? 2 * rows_above + part : rows_above;
    planes[i].data = static_cast<u8*>(planes[i].data) + row * planes[i].pitch;
    if (woven_) planes[i].pitch *= 2;
  }
  return request;
}

}  // namespace jp2cuda
