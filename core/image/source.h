// What stands behind a public Image: its boxes, its indexed codestream, and the channels that they make.
#pragma once

#include "core/boxes/container.h"
#include "core/boxes/image_header_box.h"
#include "core/codestream/codestream.h"

namespace jp2cuda {

class PictureList;

struct Image::Source {
  // As Image::open, or Image::open_picture if there is a choice, but from any source. It throws.
  static Image open(const ByteSource& bytes, std::optional<u32> choice = std::nullopt,
                    std::shared_ptr<const void> owner = nullptr);

  // The same. A short file is read in one request, and is then in memory.
  static Image open_ranges(std::shared_ptr<const RangeReader> reader, std::optional<u32> choice,
                           std::shared_ptr<const void> owner = nullptr);

  Image open_other(u32 index) const;  // as Image::picture, but it throws

  Source(const ByteSource& source, const FileLayout& layout, const FileMetadata* metadata = nullptr);

  // The selection's pixels on the reference grid, with its levels dropped. Throws if there are none, or too
  // many.
  Area selected_area(const Selection& selection) const;
  Area region_area(const Selection& selection) const;  // the same at full size, with no limit
  Extent extent(const Area& selected) const;

  // What is decoded for a selection. A palette's indices are noise unless they are exact, so they keep all
  // their levels and layers, and a reduced picture is sampled from them.
  u32 levels_dropped(u32 reduce) const { return has_indices ? 0 : reduce; }
  Selection decoded_for(const Selection& selection) const {
    return has_indices ? Selection{.region = selection.region} : selection;
  }
  u64 sample_count(const Area& selected, u32 reduce) const;  // over all components

  void check_tiles(const Selection& selection) const;  // as Image's, but it throws

  // Empty unless its headers contradict each other. See Request::is_field.
  std::string_view header_damage(bool is_field) const;

  bool is_half_float(u32 channel) const;

  std::shared_ptr<const void> owner;  // of the source's memory
  Header header;
  std::vector<std::string> warnings;
  u32 picture_count = 1;
  Codestream codestream;
  Container container;
  std::vector<ChannelSource> channels;  // one for each of the header's
  bool has_indices;                     // some of them are a palette's
  ImageHeaderCheck ihdr;

 private:
  struct Listing {
    std::mutex mutex;
    std::shared_ptr<const PictureList> list;
  };

  static Image open_listed(const ByteSource& source, const std::shared_ptr<const PictureList>& list,
                           std::optional<u32> choice, std::shared_ptr<const void> owner);

  std::shared_ptr<const PictureList> opened_from_;  // if open_listed made it
  PerProcess<Listing> listing_;                     // otherwise
};

}  // namespace jp2cuda
