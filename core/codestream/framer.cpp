#include "jp2cuda/framer.h"

#include "core/codestream/box_header.h"
#include "core/codestream/markers.h"

namespace jp2cuda {
namespace {

// Enough to recognise any start: a box header with a 64-bit length, and a codestream's signature.
constexpr std::size_t kLookAhead = 16 + kCodestreamSignatureBytes;

// The most that the boxes before a codestream, or one after it, may claim.
constexpr u64 kLongestMetadata = u64(1) << 30;

FileKind kind_at(Bytes bytes, std::size_t at) {
  if (starts_codestream(bytes, at)) return FileKind::codestream;
  if (starts_jp2(bytes, at)) return FileKind::jp2;
  const auto box = BoxHeader::read(bytes, at);
  const bool boxed = box && box->holds_codestream() && starts_codestream(bytes, at + box->header_bytes);
  return boxed ? FileKind::codestream_box : FileKind::unknown;
}

bool is_printable(u32 type) {
  for (; type != 0; type >>= 8) {
    if ((type & 0xFF) < ' ' || (type & 0xFF) > '~') return false;
  }
  return true;
}

bool is_plausible(const BoxHeader& box) {
  return box.type >> 24 != 0 && is_printable(box.type) && box.length >= box.header_bytes &&
         box.length <= kLongestMetadata;
}

// Where the picture begins whose codestream starts at `codestream`: at its JP2 signature or its box, if it
// has one after `from`.
std::size_t picture_start(Bytes bytes, std::size_t from, std::size_t codestream) {
  if (codestream < from + 8 || kind_at(bytes, codestream - 8) != FileKind::codestream_box) return codestream;
  for (std::size_t at = codestream - 8; at-- > from;) {
    if (starts_jp2(bytes, at)) return at;
  }
  return codestream - 8;
}

}  // namespace

// Each state looks at `at_`, and either moves on, makes a cut, or waits for more bytes.
class Framer::Walk {
 public:
  std::optional<Cut> next(Bytes bytes, bool at_end) {
    bytes_ = bytes;
    at_end_ = at_end;
    cut_.reset();
    while (!cut_ && step()) {
    }
    if (!cut_ && at_end && !bytes.empty()) {
      in_picture() ? end_picture(bytes.size()) : skip(bytes.size());
      *this = Walk(cut_);
    }
    return cut_;
  }

  explicit Walk(std::optional<Cut> cut = std::nullopt) : cut_(cut) {}

 private:
  enum class State { searching, leading_boxes, header, tile_part_data, trailing_boxes };

  bool in_picture() const { return state_ != State::searching && state_ != State::trailing_boxes; }

  // False when it needs more bytes.
  bool step() {
    switch (state_) {
      case State::searching: return search();
      case State::leading_boxes: return read_leading_box();
      case State::header: return read_marker();
      case State::tile_part_data: return find_tile_part_end();
      case State::trailing_boxes: return skip_trailing_box();
    }
    return false;
  }

  // How far a search can go before a signature might be only partly here.
  std::size_t settled() const {
    return at_end_ ? bytes_.size() : bytes_.size() - std::min(bytes_.size(), kLookAhead);
  }

  bool search() {
    std::size_t at = 0;
    while (at < settled() && kind_at(bytes_, at) == FileKind::unknown) ++at;
    if (at > 0) return skip(at);
    if (settled() == 0) return false;
    const FileKind kind = kind_at(bytes_, 0);
    in_file_ = kind == FileKind::jp2;
    state_ = kind == FileKind::codestream ? State::header : State::leading_boxes;
    at_ = kind == FileKind::codestream ? 2 : 0;
    box_end_ = 0;
    claimed_end_ = 0;
    scanned_ = 1;
    return true;
  }

  bool read_leading_box() {
    const auto box = BoxHeader::read(bytes_, at_);
    if (!box) return at_end_ && end_damaged_picture();
    if (box->holds_codestream()) {
      box_end_ = box->length > box->header_bytes && box->length < u64(1) << 48 ? at_ + box->length : 0;
      at_ += box->header_bytes + 2;
      scanned_ = at_;
      state_ = State::header;
    } else if (!is_plausible(*box) || (at_ > 0 && box->type == box_type("jP  ")) || at_ > kLongestMetadata) {
      return end_damaged_picture();
    } else {
      at_ += box->length;
    }
    return true;
  }

  bool read_marker() {
    const auto segment = read_segment(bytes_, at_);
    if (!segment) return at_end_ && end_damaged_picture();
    if (segment->code == 0) return end_damaged_picture();
    if (segment->code == marker::kEoc) return end_picture(segment->end);
    if (segment->code == marker::kSot) {
      if (at_ + marker::kSotBytes > bytes_.size()) return false;
      if (const auto next = overrun_codestream()) {
        return end_picture(picture_start(bytes_, scanned_, *next), true);
      }
      claimed_end_ = at_ + big_endian(bytes_, at_ + 6, 4);
      scanned_ = at_;
      at_ += marker::kSotBytes;
      return true;
    }
    at_ = segment->end;
    if (segment->code == marker::kSod) {
      scanned_ = at_;
      state_ = State::tile_part_data;
    }
    return true;
  }

  // If a header was cut short, its last length may have led to a marker in the next picture's header. That
  // shows as a codestream that has started since `scanned_` and, unlike one quoted in a comment, has not
  // ended.
  std::optional<std::size_t> overrun_codestream() const {
    const Bytes walked = bytes_.first(at_);
    std::optional<std::size_t> start;
    for (std::size_t at = find_delimiter(walked, scanned_); at < at_; at = find_delimiter(walked, at + 1)) {
      if (has_marker(walked, at, marker::kSoc) && !start) start = at;
      if (has_marker(walked, at, marker::kEoc)) start.reset();
    }
    return start;
  }

  // A length that leads to a marker saves reading the data. Until it can be checked the data is searched, so
  // that a false length does not hold back the pictures behind it.
  bool find_tile_part_end() {
    if (claimed_end_ >= at_ &&
        (starts_tile_part(bytes_, claimed_end_) || has_marker(bytes_, claimed_end_, marker::kEoc))) {
      at_ = scanned_ = claimed_end_;
      state_ = State::header;
      return true;
    }
    const std::size_t found = find_delimiter(bytes_, scanned_);
    if (found == bytes_.size()) {
      scanned_ = std::max(scanned_, settled());
      return false;
    }
    if (starts_codestream(bytes_, found)) return end_picture(picture_start(bytes_, at_, found), true);
    // Damage can forge a marker, but the length then still leads to a real one.
    const bool length_may_hold = !at_end_ && claimed_end_ > found && claimed_end_ + 4 > bytes_.size();
    if (length_may_hold && found + 2 < bytes_.size()) {
      scanned_ = found + 2;
      return true;
    }
    at_ = scanned_ = found;
    state_ = State::header;
    return true;
  }

  // The structure broke somewhere after `scanned_`. The picture runs up to the next one, or its own end.
  bool end_damaged_picture() {
    if (!at_end_ && settled() < at_) return false;
    for (std::size_t at = scanned_; at < std::min(at_, settled()); ++at) {
      if (kind_at(bytes_, at) != FileKind::unknown) return end_picture(at, true);
    }
    at_ = scanned_ = std::min(at_, bytes_.size());
    claimed_end_ = 0;
    state_ = State::tile_part_data;
    return true;
  }

  // The rest of a JP2 file may hold further codestreams, which are not pictures of their own.
  bool skip_trailing_box() {
    if (to_skip_ > 0) {
      const std::size_t count = std::min<u64>(to_skip_, bytes_.size());
      to_skip_ -= count;
      return count > 0 && skip(count);
    }
    const auto box = BoxHeader::read(bytes_, 0);
    if (!box) return false;
    if (is_plausible(*box) && box->type != box_type("jP  ")) {
      to_skip_ = box->length;
    } else {
      state_ = State::searching;
    }
    return true;
  }

  bool skip(std::size_t count) {
    cut_ = Cut{count, 0, state_ == State::searching};
    return true;
  }

  bool end_picture(std::size_t end, bool cut_short = false) {
    cut_ = Cut{0, end};
    constexpr std::size_t kMostPadding = 16;  // between EOC and the end of its box
    const bool box_ends = box_end_ >= end && box_end_ - end <= kMostPadding;
    state_ = in_file_ && !cut_short && box_ends ? State::trailing_boxes : State::searching;
    to_skip_ = box_ends ? box_end_ - end : 0;
    return true;
  }

  Bytes bytes_;
  bool at_end_ = false;
  std::optional<Cut> cut_;

  State state_ = State::searching;
  std::size_t at_ = 0;
  // No picture starts, and no tile-part ends, between the last checked marker and here.
  std::size_t scanned_ = 0;
  std::size_t claimed_end_ = 0;  // of the current tile-part
  std::size_t box_end_ = 0;      // of the codestream's box, if it says
  u64 to_skip_ = 0;
  bool in_file_ = false;
};

FileKind sniff(Bytes bytes) noexcept { return kind_at(bytes, 0); }

Framer::Framer() : walk_(std::make_unique<Walk>()) {}
Framer::~Framer() = default;
std::optional<Framer::Cut> Framer::next(Bytes pending, bool at_end) noexcept {
  return walk_->next(pending, at_end);
}
void Framer::reset() noexcept { *walk_ = Walk(); }

}  // namespace jp2cuda
