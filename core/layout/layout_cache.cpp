#include "core/layout/layout_cache.h"

namespace jp2cuda {
namespace {

// Joins values so that different ones never give the same bytes: each list starts with its length.
class KeyWriter {
 public:
  KeyWriter() { key_.reserve(512); }

  template <class... Numbers>
  void add(Numbers... numbers) {
    const u32 words[] = {u32(numbers)...};
    key_.append(reinterpret_cast<const char*>(words), sizeof(words));
  }

  template <class List>
  void add_list(const List& list) {
    add(list.size());
    key_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0]));
  }

  void add(const Area& area) { add(area.x0, area.y0, area.x1, area.y1); }
  void add(const Channel& channel) { add(channel.depth, channel.is_signed, channel.step_x, channel.step_y); }
  void add(const YcbcrCoding& coding) { add(coding.matrix, coding.full_range); }
  void add(const ChannelLayout& layout) { add(layout.sample_bytes); }

  void add(const Appearance& appearance) {
    add(appearance.space, appearance.alpha.value_or(~0U), appearance.premultiplied_by.value_or(~0U));
    add(appearance.ycbcr);
    add_list(appearance.colors);
    add_list(appearance.shown);
  }

  void add(const PictureLayout& layout) {
    add(layout.format, layout.luma_only);
    add(layout.ycbcr);
    add(layout.appearance);
  }

  void add(const ArrayLayout& layout) {
    add(layout.type, layout.interleaved, layout.column_stride);
    add(layout.picture.value_or(Appearance{}));
    add_list(layout.bands);
    add_list(layout.scale);
    add_list(layout.offset);
  }

  // A layout keeps its colour stage alive, so no other can have that address.
  void add(const OutputFormat& format) {
    const u64 stage = reinterpret_cast<std::uintptr_t>(format.color.get());
    add(format.layout.index(), stage, stage >> 32);
    std::visit([&](const auto& layout) { add(layout); }, format.layout);
  }

  void add(const Codestream& codestream) {
    const ImageSize& size = codestream.size();
    add(size.area);
    add(size.tile_x0, size.tile_y0, size.tile_size.width, size.tile_size.height, size.components.size());
    for (const Channel& component : size.components) add(component);
    add_list(codestream.parameters().coding_segments);
  }

  // How components become channels.
  void add_channels(const Image::Source& source) {
    add(source.channels.size(), source.container.palette.size());
    for (const ChannelSource& channel : source.channels) {
      add(channel.component, channel.column.value_or(~0U),
          source.codestream.is_sign_magnitude(channel.component));
    }
    for (const PaletteColumn& column : source.container.palette) {
      add(column.format);
      add_list(column.entries);
    }
  }

  std::string take() { return std::move(key_); }

 private:
  std::string key_;
};

std::string key_of(const SliceSpec& spec) {
  KeyWriter key;
  key.add(spec.source.codestream);
  key.add_channels(spec.source);
  key.add(spec.whole);
  key.add(spec.slice);
  key.add(spec.reduce);
  key.add(spec.format);
  return key.take();
}

u64 bytes_of(const SliceLayout& layout) {
  u64 bytes = sizeof(layout) + layout.key.capacity() + layout.output.bytes();
  for (std::size_t i = 0; i < layout.tiles.size(); ++i) {
    const auto& tile = layout.tile_layouts[i];
    bytes += sizeof(u32) + sizeof(tile) + (tile && tile->tile == layout.tiles[i] ? tile->bytes() : 0);
  }
  return bytes;
}

}  // namespace

std::shared_ptr<const SliceLayout> LayoutCache::find(const SliceSpec& spec) {
  std::string key = key_of(spec);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = by_key_.find(key); found != by_key_.end()) {
      entries_.splice(entries_.end(), entries_, found->second);
      return found->second->layout;
    }
  }
  const auto layout = std::make_shared<SliceLayout>(
      SliceLayout{std::move(key), OutputPlan(spec.source, spec.format, spec.reduce, spec.whole, spec.slice)});
  layout->tiles = tiles_touched(spec.source.codestream.size(), layout->output.windows(),
                                spec.source.levels_dropped(spec.reduce));
  layout->tile_layouts.resize(layout->tiles.size());
  return layout;
}

// Random crops never come again. They would only fill the cache, and each would be made in cold memory.
bool LayoutCache::is_worth_keeping(std::string_view key) {
  const std::size_t hash = std::hash<std::string_view>()(key);
  return offered_[hash % offered_.size()].exchange(hash, std::memory_order_relaxed) == hash ||
         bytes() < kBytesKeptAtOnce;
}

void LayoutCache::keep(std::shared_ptr<const SliceLayout> layout) {
  const u64 bytes = bytes_of(*layout);
  if (bytes > max_bytes_ || !is_worth_keeping(layout->key)) return;
  Entries added{{std::move(layout), bytes}};
  const std::string_view key = added.front().layout->key;
  Entries removed;  // freed outside the lock
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) remove(found->second, removed);
  while (bytes_ + bytes > max_bytes_) remove(entries_.begin(), removed);
  by_key_.emplace(key, added.begin());
  entries_.splice(entries_.end(), added);
  bytes_ += bytes;
}

void LayoutCache::remove(Entries::iterator entry, Entries& removed) {
  by_key_.erase(entry->layout->key);
  bytes_ -= entry->bytes;
  removed.splice(removed.end(), entries_, entry);
}

u64 LayoutCache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace jp2cuda
