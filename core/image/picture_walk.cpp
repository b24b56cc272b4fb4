#include "core/image/picture_walk.h"

#include <utility>

#include "core/boxes/signatures.h"

namespace jp2cuda {
namespace {

using Cut = Framer::Cut;

constexpr u64 kMaxMetadataBytes = u64(1) << 30;  // for the boxes before a codestream, or one after it
constexpr u64 kMaxBoxPadding = 16;               // between EOC and the end of its box
constexpr u64 kUnending = u64(1) << 48;          // a length that no data reaches

// Four characters of text, read as a length, are more than this.
constexpr u64 kMaxTrustedLength = u64(1) << 27;

bool is_printable(u32 type) {
  for (int shift = 0; shift < 32; shift += 8) {
    if (const u8 character = u8(type >> shift); character < ' ' || character > '~') return false;
  }
  return true;
}

bool is_plausible(const BoxHeader& box) {
  return is_printable(box.type) && box.length >= box.header_bytes && box.length <= kMaxMetadataBytes;
}

// A top-level box that T.800, T.801 or T.805 defines. Junk is most unlikely to pass for one.
bool is_standard(const BoxHeader& box) {
  constexpr u32 kTypes[] = {box_type("ftyp"), box_type("jp2h"), box_type("jp2i"), box_type("xml "),
                            box_type("uuid"), box_type("uinf"), box_type("rreq"), box_type("jpch"),
                            box_type("jplh"), box_type("asoc"), box_type("ftbl"), box_type("dtbl"),
                            box_type("comp"), box_type("free"), box_type("mhdr"), box_type("pcol"),
                            box_type("page"), box_type("sdat"), box_type("lbl ")};
  if (box.holds_codestream() || box.type == box_type("mdat")) return box.valid();
  return box.length >= box.header_bytes && box.length <= kMaxTrustedLength &&
         std::find(std::begin(kTypes), std::end(kTypes), box.type) != std::end(kTypes);
}

// Whether what stands at `at` shows that a box ends there.
bool confirms_box_end(ByteWindow& bytes, u64 at) {
  const auto next = BoxHeader::read(bytes, at);
  return (next && is_standard(*next)) || kind_at(bytes, at) != FileKind::unknown;
}

}  // namespace

std::optional<Cut> PictureWalk::next(ByteWindow& pending, bool at_end) {
  bytes_ = &pending;
  at_end_ = at_end;
  while (!cut_ && step()) ++work_;
  if (!cut_ && at_end && size() > 0) end_picture(size());
  bytes_ = nullptr;
  return std::exchange(cut_, std::nullopt);
}

bool PictureWalk::step() {
  switch (state_) {
    case State::searching: return search();
    case State::leading_boxes: return read_leading_box();
    case State::header: return read_marker();
    case State::tile_part_data: return find_tile_part_end();
    case State::trailing_boxes: return box_end_ > at_ ? skip_box_padding() : read_trailing_box();
  }
  return false;
}

// How far a search can go before a signature might be only partly here.
u64 PictureWalk::settled() const { return at_end_ ? size() : size() - std::min(size(), kMaxSignatureBytes); }

bool PictureWalk::search() {
  if (settled() == 0) return false;
  if (const u64 junk = find_picture(*bytes_, 0, settled()); junk > 0) {
    cut_ = Cut{junk, 0, true};
    return true;
  }
  const FileKind kind = kind_at(*bytes_, 0);
  trailer_ = kind == FileKind::jp2 ? Trailer::skipped : Trailer::none;
  state_ = kind == FileKind::codestream ? State::header : State::leading_boxes;
  at_ = kind == FileKind::codestream ? 2 : 0;
  box_end_ = 0;
  claimed_end_ = 0;
  scanned_ = 1;
  return true;
}

bool PictureWalk::read_leading_box() {
  const auto box = BoxHeader::read(*bytes_, at_);
  if (!box) return at_end_ && end_damaged_picture();
  if (box->holds_codestream()) {
    box_end_ = box->length > box->header_bytes && box->length < kUnending ? at_ + box->length : 0;
    at_ += box->header_bytes + 2;
    scanned_ = at_;
    state_ = State::header;
    return true;
  }
  if (box->type == box_type("ftyp")) {
    const Bytes brand = bytes_->peek(at_ + box->header_bytes, 4);
    if (brand.size() < 4) return false;
    if (big_endian(brand, 0, 4) == box_type("jpx ")) trailer_ = Trailer::arrived;
    if (big_endian(brand, 0, 4) == box_type("jpm ")) trailer_ = Trailer::required;
  }
  if (trailer_ == Trailer::arrived && (box->type == box_type("ftbl") || box->type == box_type("mdat"))) {
    trailer_ = Trailer::required;
  }
  if (trailer_ == Trailer::required) {
    state_ = State::trailing_boxes;
    return true;
  }
  if (!is_plausible(*box) || (at_ > 0 && box->type == box_type("jP  ")) || at_ > kMaxMetadataBytes) {
    return end_damaged_picture();
  }
  at_ += box->length;
  return true;
}

bool PictureWalk::read_marker() {
  const auto segment = skip_segment(*bytes_, at_);
  if (!segment) return at_end_ && end_damaged_picture();
  if (segment->code == 0) return end_damaged_picture();
  if (segment->code == marker::kEoc) return end_codestream(segment->end);
  if (segment->code == marker::kSot) {
    if (at_ + marker::kSotBytes > size()) return false;
    if (const auto next = overrun_codestream()) return end_picture(picture_start(*bytes_, scanned_, *next));
    claimed_end_ = at_ + big_endian(bytes_->peek(at_, marker::kSotBytes), 6, 4);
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
// shows as a codestream that has started since `scanned_` and, unlike one quoted in a comment, has not ended.
std::optional<u64> PictureWalk::overrun_codestream() {
  work_ += at_ - scanned_;
  std::optional<u64> start;
  for (u64 at = find_delimiter(*bytes_, scanned_, at_); at < at_; at = find_delimiter(*bytes_, at + 1, at_)) {
    if (has_marker(*bytes_, at, marker::kSoc) && !start) start = at;
    if (has_marker(*bytes_, at, marker::kEoc)) start.reset();
  }
  return start;
}

// A Psot that leads to a marker saves reading the data. Until it can be checked the data is searched, so that
// a false one does not hold back the pictures behind it.
bool PictureWalk::find_tile_part_end() {
  if (claimed_end_ >= at_ &&
      (starts_tile_part(*bytes_, claimed_end_) || has_marker(*bytes_, claimed_end_, marker::kEoc))) {
    at_ = scanned_ = claimed_end_;
    state_ = State::header;
    return true;
  }
  const u64 found = find_delimiter(*bytes_, scanned_, size());
  if (found == size()) {
    scanned_ = std::max(scanned_, settled());
    return false;
  }
  if (starts_codestream(*bytes_, found)) return end_picture(picture_start(*bytes_, at_, found));
  // Damage can forge a marker, but Psot then still leads to a real one.
  const bool length_may_hold = !at_end_ && claimed_end_ > found && claimed_end_ + 4 > size();
  if (length_may_hold && found + 2 < size()) {
    scanned_ = found + 2;
    return true;
  }
  // The marker may lie among the next file's boxes, such as at the end of a JPEG thumbnail.
  if (const u64 file = find_jp2_signature(*bytes_, at_, found); file < found) return end_picture(file);
  at_ = scanned_ = found;
  state_ = State::header;
  return true;
}

// The structure broke somewhere after `scanned_`. The picture runs up to the next one, or its own end.
bool PictureWalk::end_damaged_picture() {
  if (!at_end_ && settled() < at_) return false;
  at_ = std::min(at_, size());
  if (const u64 next = find_picture(*bytes_, scanned_, at_); next < at_) return end_picture(next);
  scanned_ = at_;
  claimed_end_ = 0;
  state_ = State::tile_part_data;
  return true;
}

// At EOC. The file's boxes go on only if the codestream's own box ends about here.
bool PictureWalk::end_codestream(u64 end) {
  if (trailer_ == Trailer::none || box_end_ < end || box_end_ - end > kMaxBoxPadding) return end_picture(end);
  if (trailer_ == Trailer::skipped) {
    cut_ = Cut{0, end};
    box_end_ -= std::exchange(end, 0);
  }
  at_ = scanned_ = end;
  state_ = State::trailing_boxes;
  return true;
}

// A box length that is a little too long must not take the start of the next picture.
bool PictureWalk::skip_box_padding() {
  if (!at_end_ && settled() < box_end_) return false;
  const u64 end = std::min(std::exchange(box_end_, 0), size());
  at_ = find_picture(*bytes_, at_, end);
  return at_ == end || end_file(at_);
}

// A standard box may quote pictures, if its length is borne out. Any other length may be junk's, or belong to
// a box that was cut short, so the box is searched for the next picture.
bool PictureWalk::read_trailing_box() {
  if (trailer_ == Trailer::skipped && at_ > 0) {
    cut_ = Cut{at_, 0, false};
    at_ = scanned_ = box_end_ = 0;
    return true;
  }
  const auto box = BoxHeader::read(*bytes_, at_);
  if (!box) return (at_end_ || (trailer_ == Trailer::arrived && at_ == size())) && end_file(size());
  const bool standard = is_standard(*box);
  if (!(standard || is_plausible(*box)) || box->type == box_type("jP  ")) return end_file(at_);
  const u64 end = at_ + (box->length == 0 ? kUnending : std::min(box->length, kUnending));

  const bool ends_data = end == size() && (at_end_ || trailer_ == Trailer::arrived);
  if (!standard || !(ends_data || confirms_box_end(*bytes_, end))) {
    const u64 limit = std::min(end, settled());
    const u64 own_start = at_ + (kind_at(*bytes_, at_) == FileKind::codestream_box ? box->header_bytes : 0);
    const auto find = standard && trailer_ != Trailer::skipped ? find_jp2_signature : find_picture;
    scanned_ = find(*bytes_, std::max(scanned_, own_start + 1), limit);
    if (scanned_ < limit) {
      const bool length_may_hold = standard && box->length != 0 && !at_end_ && end > settled();
      return !length_may_hold && end_file(standard ? scanned_ : at_);
    }
    if (end > limit) return at_end_ && end_file(standard ? size() : at_);
  }
  at_ = end;
  return true;
}

bool PictureWalk::end_picture(u64 end) {
  cut_ = Cut{0, end};
  state_ = State::searching;
  return true;
}

bool PictureWalk::end_file(u64 end) {
  if (trailer_ != Trailer::skipped) return end_picture(end);
  if (end > 0) cut_ = Cut{end, 0, false};
  state_ = State::searching;
  return true;
}

}  // namespace jp2cuda
