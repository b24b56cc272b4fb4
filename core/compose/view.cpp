#include "core/compose/view.h"

#include <cmath>

#include "core/base/limits.h"
#include "core/image/source.h"
#include "kernels/pack/resample.h"

namespace jp2cuda {
namespace {

// So that a whole number of pixels is not blurred for the rounding of a division.
double snapped(double value) {
  return std::abs(value - std::round(value)) < 1e-6 ? std::round(value) : value;
}

// `count` samples from `start` up to `stop`, which are in pixels before `reduce` levels are dropped. The
// low-pass sample k lies on pixel k << reduce, not in the middle of the pixels that it stands for. So the
// raster is shifted, and the filter needs the samples on both sides of each end.
View::Axis axis_over(double start, double stop, u32 count, u32 reduce) {
  const double scale = std::ldexp(1, -int(reduce));
  start = snapped(start);
  stop = snapped(stop);
  const auto begin = i64(std::floor(std::floor(start) * scale));
  return {(start - 0.5) * scale + 0.5, snapped((stop - start) * scale / count), begin,
          std::max(i64(std::ceil((std::ceil(stop) - 1) * scale)), begin) + 1};
}

Size checked_size(Size size) {
  if (size.width == 0 || size.height == 0) {
    fail(Code::bad_request, "a picture cannot be resized to ", size.width, "x", size.height);
  }
  check_limit(std::max(size.width, size.height), limits::kSide, "pixels on one side");
  return size;
}

u32 levels_to_drop(const Image::Source& picture, const Selection& selection, Size size) {
  const Area region = picture.region_area(selection);
  u32 reduce = selection.reduce;
  const auto is_enough = [&](const Area& area) {
    return area.width() >= size.width && area.height() >= size.height;
  };
  while (reduce < picture.header.levels && !picture.has_indices && is_enough(region.reduced(reduce + 1))) {
    ++reduce;
  }
  return reduce;
}

ExactRect box_of(const Mosaic& mosaic, const Framing& framing) {
  const Size full = mosaic.levels.front().size;
  const Rect region = framing.selection.region.value_or(Rect{0, 0, full.width, full.height});
  const ExactRect box = framing.box.value_or(
      ExactRect{double(region.x), double(region.y), double(region.width), double(region.height)});
  if (!(box.width > 0 && box.height > 0)) fail(Code::bad_request, "the region holds no pixels");
  for (const double edge : {box.x, box.y, box.x + box.width, box.y + box.height}) {
    if (!(std::abs(edge) <= limits::kSide)) {
      fail(Code::limit, "the region reaches to pixel ", edge, "; the limit is ", limits::kSide);
    }
  }
  if (framing.box && !framing.resize) fail(Code::bad_request, "a box needs a size to be resized to");
  return box;
}

}  // namespace

View View::of(const Image::Source& picture, const Framing& framing) {
  if (framing.box) fail(Code::bad_request, "only a mosaic takes a box");
  Selection selection = framing.selection;
  if (framing.resize) selection.reduce = levels_to_drop(picture, selection, checked_size(*framing.resize));
  const Area selected = picture.selected_area(selection);
  const Area region = framing.resize ? picture.region_area(selection) : selected;
  const u32 shifted = framing.resize ? selection.reduce : 0;
  View view{0, selection.reduce, framing.resize.value_or(selected.size())};
  const Area raster = picture.codestream.size().area.reduced(view.reduce);
  const auto within = [](Axis axis, u32 begin, u32 end) {
    return Axis{axis.origin - begin,
                axis.step,
                std::max<i64>(axis.begin, begin) - begin,
                std::min<i64>(axis.end, end) - begin,
                end - begin,
                end - begin};
  };
  view.x = within(axis_over(region.x0, region.x1, view.size.width, shifted), raster.x0, raster.x1);
  view.y = within(axis_over(region.y0, region.y1, view.size.height, shifted), raster.y0, raster.y1);
  return view;
}

View View::of(const Mosaic& mosaic, const Framing& framing) {
  constexpr double kSlack = 1.001;  // a level's downsample is seldom quite the whole number that was meant
  const ExactRect box = box_of(mosaic, framing);
  const u32 asked = std::min(framing.selection.reduce, 31U);
  View view{.size = checked_size(framing.resize.value_or(
                Size{ceil_shift(u64(box.width), asked), ceil_shift(u64(box.height), asked)}))};
  const double shrink = kSlack * std::min(box.width / view.size.width, box.height / view.size.height);
  while (view.level + 1 < mosaic.levels.size() && mosaic.levels[view.level + 1].downsample <= shrink) {
    ++view.level;
  }
  const Mosaic::Level& level = mosaic.levels[view.level];
  // The tiles must still join once they are reduced.
  while (view.reduce < level.max_reduce && ((level.tile.width | level.tile.height) >> view.reduce & 1) == 0 &&
         std::ldexp(level.downsample, int(view.reduce) + 1) <= shrink) {
    ++view.reduce;
  }

  // A level may end a little before the full-size picture does. A region within that shows no background.
  const auto axis = [&](double start, double length, u32 count, u32 full, u32 side, u32 tile) {
    Axis own = axis_over(start / level.downsample, (start + length) / level.downsample, count, view.reduce);
    own.raster = ceil_shift(side, view.reduce);
    own.tile = tile >> view.reduce;
    if (!framing.box && start + length <= full) own.end = std::min<i64>(own.end, own.raster);
    own.begin = std::min(own.begin, own.end - 1);
    return own;
  };
  const Size full = mosaic.levels.front().size;
  view.x = axis(box.x, box.width, view.size.width, full.width, level.size.width, level.tile.width);
  view.y = axis(box.y, box.height, view.size.height, full.height, level.size.height, level.tile.height);
  for (const Size size : {view.size, view.source_size()}) {
    check_limit(u64(size.width) * size.height, limits::kSamples / mosaic.planes / mosaic.tile_channels,
                "pixels in one region");
  }
  return view;
}

// The kernel's own taps tell what is needed.
kernels::ResampleAxis View::Axis::part(u32 first, u32 last, u32& start) const {
  constexpr i64 kSample = kernels::ResampleAxis::kSample;
  const kernels::ResampleAxis whole{std::llround(origin * kSample), std::llround(step * kSample), i32(begin),
                                    i32(end)};
  const i64 needed_begin = kernels::Taps(whole, first).begin;
  const i64 needed_end = kernels::Taps(whole, last - 1).end;
  start = u32(std::clamp<i64>(needed_begin, 0, raster));
  return {whole.origin + first * whole.step - start * kSample,
          whole.step,
          i32(needed_begin - start),
          i32(needed_end - start),
          u32(std::clamp<i64>(needed_end, start, raster)) - start,
          tile,
          start % tile};
}

Selection selection_for(const Image::Source& picture, const Area& samples, u32 reduce, u32 layers) {
  const Area full = picture.codestream.size().area;
  const Area raster = full.reduced(reduce);
  if (samples.size() == raster.size()) return {reduce, layers};
  const Area region = Area::within(
      full, i64(raster.x0 + samples.x0) << reduce, i64(raster.y0 + samples.y0) << reduce,
      (i64(raster.x0 + samples.x1 - 1) << reduce) + 1, (i64(raster.y0 + samples.y1 - 1) << reduce) + 1);
  return {reduce, layers, Rect{region.x0 - full.x0, region.y0 - full.y0, region.width(), region.height()}};
}

}  // namespace jp2cuda
