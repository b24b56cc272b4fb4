// Which parts of a TIFF's tiles make up some windows, and where their pixels go.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <span>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {
namespace {

// One level. Its tiles are listed plane by plane, and each plane's in raster order.
struct TileGrid {
  ByteRanges ranges;  // of a tile that the file leaves out, the offset or the size is 0
  uint64_t file_size;
  uint64_t tile_height, tile_width;
  uint64_t down, across, planes;
  int64_t tile_channels, sample_bytes;

  int64_t plane_bytes() const { return tile_channels * sample_bytes; }  // in a pixel
  int64_t pixel_bytes() const { return int64_t(planes) * plane_bytes(); }
  uint64_t in_plane(uint64_t tile, uint64_t plane) const { return plane * down * across + tile; }
  bool is_listed(uint64_t tile) const { return ranges.at(tile).first != 0 && ranges[tile].second != 0; }
  bool is_present(uint64_t tile) const { return is_listed(tile) && ranges[tile].first < file_size; }
};

using WindowAndTile = std::pair<size_t, uint64_t>;

// Regions of tiles to decode into one allocation. Those of a tile are consecutive.
struct Pieces {
  std::vector<WindowAndTile> labels;
  ByteRanges ranges;
  std::vector<Region> regions;
  std::vector<Place> places;

  // The ranges, regions and places of `count` from `first` on, and of any more that the last one's tile has.
  nb::tuple chunk(size_t first, size_t count) const {
    size_t end = std::min(first + count, labels.size());
    while (end > first && end < labels.size() && labels[end].second == labels[end - 1].second) ++end;
    const auto part = [&](const auto& all) {
      return std::vector(all.begin() + std::ptrdiff_t(std::min(first, end)),
                         all.begin() + std::ptrdiff_t(end));
    };
    return nb::make_tuple(part(ranges), part(regions), part(places));
  }
};

// Where a window and a tile of the first plane overlap.
struct Overlap {
  uint64_t tile;
  size_t window;
  Region region;  // within the tile
  uint32_t x, y;  // within the window
};

// The region of a tile to decode once, in place of its overlaps, if that is worth it.
std::optional<Region> shared_box(std::span<const Overlap> overlaps) {
  constexpr double kMaxWaste = 4;  // the box's area over that of the overlaps
  if (overlaps.size() == 1) return std::nullopt;
  uint32_t left = UINT32_MAX, top = UINT32_MAX, right = 0, bottom = 0;
  double area = 0;
  for (const Overlap& overlap : overlaps) {
    const auto [x, y, width, height] = overlap.region;
    left = std::min(left, x);
    top = std::min(top, y);
    right = std::max(right, x + width);
    bottom = std::max(bottom, y + height);
    area += double(width) * height;
  }
  if (double(right - left) * (bottom - top) > kMaxWaste * area) return std::nullopt;
  return Region{left, top, right - left, bottom - top};
}

class TileCover {
 public:
  // The windows lie within the level.
  TileCover(const TileGrid& grid, std::vector<Region> windows) : grid_(grid), windows_(std::move(windows)) {
    for (size_t window = 0; window < windows_.size(); ++window) cut(window);
    std::ranges::stable_sort(overlaps_, {}, &Overlap::tile);
    for (const Overlap& overlap : overlaps_) {
      for (uint64_t plane = 0; plane < grid_.planes; ++plane) {
        const WindowAndTile own{overlap.window, grid_.in_plane(overlap.tile, plane)};
        if (grid_.is_present(own.second)) continue;
        has_gaps_ = true;
        if (grid_.is_listed(own.second)) lost_ = std::min(own, lost_.value_or(own));
      }
    }
  }

  bool has_gaps() const { return has_gaps_; }
  std::optional<WindowAndTile> lost() const { return lost_; }  // the first that lies past the file's end

  // Given each window's offset, it returns the pieces that are decoded in place, those that go to scratch
  // memory, the size of that, and the copies from there.
  nb::tuple lay_out(const std::vector<int64_t>& offsets) const {
    constexpr int64_t kAlignment = 256;
    const int64_t pixel = grid_.pixel_bytes();
    const auto in_window = [&](const Overlap& overlap) {
      const int64_t stride = windows_[overlap.window][2] * pixel;
      return place_at(offsets.at(overlap.window) + overlap.y * stride + overlap.x * pixel, stride);
    };
    Pieces direct, shared;
    int64_t scratch_bytes = 0;
    std::vector<RowCopy> copies;
    for (auto next = overlaps_.begin(); next != overlaps_.end();) {
      const std::span own(next,
                          std::ranges::upper_bound(next, overlaps_.end(), next->tile, {}, &Overlap::tile));
      next += std::ssize(own);
      const std::optional<Region> box = shared_box(own);
      if (!box) {
        add(direct, own, in_window);
        continue;
      }
      const auto [left, top, box_width, box_height] = *box;
      const Place in_scratch = place_at(scratch_bytes, box_width * pixel);
      const Overlap boxed{own.front().tile, own.front().window, *box, 0, 0};
      add(shared, {&boxed, 1}, [&](const Overlap&) { return in_scratch; });
      for (const Overlap& overlap : own) {
        const auto [x, y, width, height] = overlap.region;
        const Place to = in_window(overlap);
        const int64_t from = scratch_bytes + (y - top) * in_scratch[1] + (x - left) * pixel;
        copies.push_back({size_t(to[0]), size_t(to[1]), size_t(from), size_t(in_scratch[1]),
                          size_t(width * pixel), height});
      }
      scratch_bytes += (box_height * in_scratch[1] + kAlignment - 1) / kAlignment * kAlignment;
    }
    return nb::make_tuple(std::move(direct), std::move(shared), scratch_bytes, copies);
  }

 private:
  void cut(size_t window) {
    const auto [x, y, width, height] = windows_[window];
    const uint64_t right = uint64_t(x) + width, bottom = uint64_t(y) + height;
    for (uint64_t top = y, rows = 0; top < bottom; top += rows) {
      rows = std::min(bottom - top, grid_.tile_height - top % grid_.tile_height);
      for (uint64_t left = x, columns = 0; left < right; left += columns) {
        columns = std::min(right - left, grid_.tile_width - left % grid_.tile_width);
        overlaps_.push_back({top / grid_.tile_height * grid_.across + left / grid_.tile_width,
                             window,
                             {uint32_t(left % grid_.tile_width), uint32_t(top % grid_.tile_height),
                              uint32_t(columns), uint32_t(rows)},
                             uint32_t(left - x),
                             uint32_t(top - y)});
      }
    }
  }

  Place place_at(int64_t offset, int64_t row_stride) const {
    return {offset, row_stride, grid_.pixel_bytes(), grid_.sample_bytes};
  }

  // A piece for each overlap of one tile, in each plane that the file has. A file that was cut short may
  // have only the start of a tile.
  template <class PlaceOf>
  void add(Pieces& pieces, std::span<const Overlap> overlaps, const PlaceOf& place_of) const {
    for (uint64_t plane = 0; plane < grid_.planes; ++plane) {
      const uint64_t tile = grid_.in_plane(overlaps.front().tile, plane);
      if (!grid_.is_present(tile)) continue;
      const auto [offset, size] = grid_.ranges[tile];
      for (const Overlap& overlap : overlaps) {
        pieces.labels.emplace_back(overlap.window, tile);
        pieces.ranges.emplace_back(offset, std::min(size, grid_.file_size - offset));
        pieces.regions.push_back(overlap.region);
        pieces.places.emplace_back(place_of(overlap))[0] += int64_t(plane) * grid_.plane_bytes();
      }
    }
  }

  const TileGrid& grid_;
  std::vector<Region> windows_;
  std::vector<Overlap> overlaps_;  // by tile, and then by window
  bool has_gaps_ = false;
  std::optional<WindowAndTile> lost_;
};

}  // namespace

void bind_tiles(nb::module_& module) {
  nb::class_<TileGrid>(module, "TileGrid")
      .def(nb::init<ByteRanges, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, int64_t,
                    int64_t>());
  nb::class_<Pieces>(module, "Pieces")
      .def_prop_ro("count", [](const Pieces& pieces) { return pieces.labels.size(); })
      .def("label", [](const Pieces& pieces, size_t number) { return pieces.labels.at(number); })
      .def("chunk", &Pieces::chunk);
  nb::class_<TileCover>(module, "TileCover")
      .def(nb::init<const TileGrid&, std::vector<Region>>(), nb::keep_alive<1, 2>())
      .def_prop_ro("has_gaps", &TileCover::has_gaps)
      .def_prop_ro("lost", &TileCover::lost)
      .def("lay_out", &TileCover::lay_out);
}

}  // namespace jp2cuda::python
