// A codestream's main header, and its tile-parts on demand (T.800 A.3).
#pragma once

#include <string>
#include <vector>

#include "core/codestream/image_size.h"
#include "core/codestream/parameters.h"
#include "core/codestream/tile_part_guesses.h"
#include "core/codestream/tile_part_index.h"

namespace jp2cuda {

struct TilePart {
  u32 tile = 0;
  u8 index = 0;               // TPsot
  u8 count = 0;               // TNsot; 0 if not stated
  bool length_wrong = false;  // its end was found by searching, and is not where Psot says
  bool has_length = true;     // Psot leads to some place in its body, or to its end
  // So many bytes of the body lie past Psot's end. They are padding if the packets end there too.
  u64 padding = 0;
  // Zeros stand where the next marker should, or end a file that has no EOC. They may have overwritten
  // packets.
  bool ends_in_zeros = false;
  bool is_one_packet = false;  // its body is a packet, unless a false PLT has said so
  Bytes header;                // the marker segments between SOT and SOD
  Bytes body;
  Bytes ppm_share;
  u64 body_offset = 0;                // in the file
  std::shared_ptr<const void> owner;  // of `header` and `body`; null if the source is in memory

  // Appends the packet headers that it has in PPM or PPT segments. Returns whether it has a PPT segment.
  bool append_packed_headers(std::vector<u8>& headers) const;
};

// The bytes of a tile.
struct TileData {
  std::vector<TilePart> parts;  // in decoding order
  bool lacks_parts = false;     // judged by their TPsot and TNsot, or by gaps among all the tile-parts
  bool has_end_marker = true;   // the codestream has

  // The parts were found without the index, or are an excerpt. They are right if all the packets that are
  // wanted can be read from them. If not, Codestream::read_tile has the last word.
  bool is_guess = false;
  bool is_excerpt = false;

  // Leaves it as if the file ended after so many bytes of this part's body.
  void cut(std::size_t part, u64 bytes);
};

// Any threads may use it at once. A function that takes a source takes a working copy of source(), and throws
// if its reader fails.
class Codestream {
 public:
  // Reads the main header, which must be sound. The range may go on past EOC. In memory it also indexes the
  // tile-parts. From a reader that takes a request for each, so it is left until nothing else will do.
  Codestream(const ByteSource& source, const ByteRange& range);
  Codestream(const Codestream&) = delete;
  Codestream& operator=(const Codestream&) = delete;

  const ImageSize& size() const { return parsed_->size; }
  bool is_sign_magnitude(u32 component) const;
  const HeaderParameters& parameters() const { return parsed_->parameters; }
  Bytes main_header() const { return main_header_.bytes; }  // from SOC up to the first SOT
  ByteRange range() const { return range_; }
  bool has_packed_headers() const { return has_packed_headers_; }
  const ByteSource& source() const { return source_; }
  const SourceCache& cache() const { return cache_; }

  // If so, read_tile() copies nothing, and all the bytes that it gives lie in one block of memory.
  bool in_memory() const { return source_.in_memory(); }

  // Of EOC or the last tile-part, in the file.
  u64 end(const ByteSource& source) const;

  // Whether its index in memory has a tile-part of each.
  bool has_every_tile() const { return in_memory() && index_.has_every_tile(); }

  // Whether it is in memory, and each tile's tile-parts come before the next tile's.
  bool has_tiles_in_order() const { return in_memory() && index_.has_tiles_in_order(); }

  // In memory: from the first of these tiles' bytes to the last.
  Bytes bytes_around(std::span<const u32> tiles) const;

  // As the index has it. A reader's codestream that has no EOC is indexed when its file is opened.
  std::optional<u32> cut_tile() const { return is_indexed() ? index(source_).cut_tile() : std::nullopt; }

  // Those of the tiles that have no tile-part. Unless `may_search`, a reader is asked only about tiles that
  // TLM does not list, and without TLM or an index none is taken to be missing.
  std::vector<u32> missing_tiles(std::vector<u32> tiles, bool may_search, const ByteSource& source) const;

  TileData read_tile(u32 tile, const ByteSource& source) const;

  // Where a reader's tile-parts seem to lie. Empty if only read_tile() can tell.
  std::vector<TilePartPlace> locate_tile(u32 tile, const ByteSource& source) const;

  // The tile-part at such a place, with as much of its body as `bytes` has. Empty unless it starts with an
  // SOT that agrees, and a whole header.
  std::optional<TilePart> tile_part_at(const TilePartPlace& place, u32 tile, u32 index,
                                       const SharedBytes& bytes) const;

 private:
  // What has been found of a reader's tile-parts since it was opened.
  struct Located {
    std::mutex mutex;
    std::optional<TilePartIndex> index;
    std::optional<TilePartGuesses> hops;
  };

  // What a main header says. Pictures whose headers are the same may share it. Its alignment keeps the count
  // of those out of the cache lines that workers read.
  struct alignas(64) Parsed {
    ImageSize size;
    HeaderParameters parameters;
    std::vector<u8> bytes;  // only if it is to be shared
  };

  bool share_main_header(const std::shared_ptr<const Parsed>& other);
  std::shared_ptr<Parsed> read_main_header(const ByteSource& source);
  void check_main_header() const;
  void share_packed_headers();
  Bytes ppm_share(u32 position) const;
  const TilePartIndex& index(const ByteSource& source) const;
  bool is_indexed() const;

  ByteSource source_;
  ByteRange range_;
  SharedBytes main_header_;
  std::shared_ptr<const Parsed> parsed_;
  TilePartIndex index_;                    // in memory
  std::optional<TilePartGuesses> listed_;  // by a reader's TLM segments
  PerProcess<Located> located_;
  bool has_packed_headers_ = false;
  std::vector<u8> packed_headers_;  // the PPM segments, joined
  std::vector<Bytes> ppm_shares_;   // of each tile-part, in the order of the file
  SourceCache cache_;
};

}  // namespace jp2cuda
