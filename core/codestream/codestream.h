// A codestream's main header, and where its tile-parts lie.
#pragma once

#include <string>
#include <vector>

#include "core/codestream/image_size.h"
#include "core/codestream/parameters.h"

namespace jp2cuda {

struct TilePart {
  u32 tile = 0;
  u8 index = 0;
  u8 count = 0;               // as it claims; 0 if it does not say
  bool length_wrong = false;  // its end was found by searching
  Bytes header;               // the segments between SOT and SOD
  Bytes body;
  Bytes ppm_share;

  // Appends the packet headers that it has in PPM or PPT segments. Returns whether it has a PPT segment.
  bool append_packed_headers(std::vector<u8>& headers) const;
};

class Codestream {
 public:
  // `file` is the whole input, from which errors count their byte offsets. Only the main header must be
  // sound.
  Codestream(Bytes bytes, Bytes file);
  Codestream(const Codestream&) = delete;
  Codestream& operator=(const Codestream&) = delete;

  const ImageSize& size() const { return size_; }
  const HeaderParameters& parameters() const { return parameters_; }
  Bytes bytes() const { return bytes_; }
  Bytes main_header() const { return bytes_.first(main_header_bytes_); }
  bool has_packed_headers() const { return has_packed_headers_; }
  bool has_end_marker() const { return has_end_marker_; }

  // In decoding order.
  std::span<const TilePart> tile_parts(u32 tile) const {
    return std::span(parts_).subspan(first_parts_[tile], first_parts_[tile + 1] - first_parts_[tile]);
  }

  // By their own counts and indices.
  bool lacks_tile_parts(u32 tile) const;

  std::size_t offset_of(const u8* byte) const { return byte - file_.data(); }

 private:
  void read_main_header();
  void index_tile_parts(bool search_all);
  bool has_gaps() const;
  std::size_t read_tile_part(std::size_t start, TilePart& part, bool search_all) const;
  void group_by_tile();

  Bytes bytes_;
  Bytes file_;
  ImageSize size_;
  HeaderParameters parameters_;
  std::size_t main_header_bytes_ = 0;
  std::vector<u8> packed_headers_;
  bool has_packed_headers_ = false;
  bool has_end_marker_ = false;
  std::vector<TilePart> parts_;
  std::vector<u32> first_parts_;
};

}  // namespace jp2cuda
