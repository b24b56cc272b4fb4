// Layouts, kept by all that they follow from. The frames of a video, or the tiles of a slide, share one.
//
// Quantisation is no part of a layout, since rate control may rewrite it in every frame.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <unordered_map>

#include "core/layout/output_plan.h"
#include "core/layout/tile_layout.h"

namespace jp2cuda {

// Some rows of a picture, and the form that they are to be given. Nearly always they are all that is
// selected.
struct SliceSpec {
  const Image::Source& source;
  const OutputFormat& format;
  u32 reduce;
  Area whole;  // the selected pixels
  Area slice;
};

struct SliceLayout {
  std::string key;
  OutputPlan output;
  std::vector<u32> tiles;

  // One for each of the tiles, or null if it has yet to be made. It may be another's, which serves it. The
  // key does not cover a tile's own headers, so each must be checked with TileGeometry::matches before it is
  // used.
  std::vector<std::shared_ptr<const TileLayout>> tile_layouts;
};

// Any threads may use it at once.
class LayoutCache {
 public:
  explicit LayoutCache(u64 max_bytes) : max_bytes_(max_bytes) {}

  // The cached layout, or else a new one with no tile laid out.
  std::shared_ptr<const SliceLayout> find(const SliceSpec& spec);

  // Takes the place of any with the same key. Those longest unused make room for it. Once the cache has
  // some, a layout is kept only the second time that it is offered.
  void keep(std::shared_ptr<const SliceLayout> layout);

  u64 bytes() const;

 private:
  struct Entry {
    std::shared_ptr<const SliceLayout> layout;
    u64 bytes;
  };
  using Entries = std::list<Entry>;

  static constexpr u64 kBytesKeptAtOnce = 4 << 20;

  bool is_worth_keeping(std::string_view key);
  void remove(Entries::iterator entry, Entries& removed);

  const u64 max_bytes_;
  mutable std::mutex mutex_;
  Entries entries_;  // the longest unused first
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
  u64 bytes_ = 0;
  std::array<std::atomic<std::size_t>, 4096> offered_{};  // the hashes of recent keys
};

}  // namespace jp2cuda
