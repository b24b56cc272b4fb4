#include "core/boxes/file_layout.h"

#include "core/boxes/jpm.h"
#include "core/codestream/markers.h"

namespace jp2cuda {
namespace {

// Whether EOC stands where the box's length says that it ends.
bool ends_in_eoc(ByteWindow& bytes, const Box& box) {
  return box.fits && box.length != 0 && box.body.length >= 2 &&
         has_marker(bytes, end_of(box.body) - 2, marker::kEoc);
}

// Whether a JPX compositing layer is made of this codestream alone. Layer n has codestream n, unless it has a
// Codestream Registration box: a grid of four bytes, then six for each codestream (T.801 Annex M).
bool layer_shows(ByteWindow& bytes, const Box& layer_header, u32 layer, u32 codestream) {
  const auto registration = find_box(bytes, layer_header.body, box_type("creg"));
  if (!registration) return layer == codestream;
  return registration->body.length == 10 && big_endian(registration->head(bytes, 6), 4, 2) == codestream;
}

// The walk over a file's top-level boxes.
class Scan {
 public:
  Scan(ByteWindow& bytes, FileLayout& layout) : bytes_(bytes), layout_(layout) {}

  void run() {
    const u64 end = end_of(layout_.file);
    u64 at = layout_.file.offset;
    while (const auto box = Box::read(bytes_, at, end)) {
      if (!take(*box)) break;
      at = end_of(box->body);
    }
    layout_.boxes = {layout_.file.offset, at - layout_.file.offset};
    layout_.fills_file = at == end && !doubtful_;
  }

 private:
  // False if the file's boxes have ended before this one.
  bool take(const Box& box) {
    if (box.holds_codestream()) {
      take_codestream(box);
      return true;
    }
    if (!box.valid()) layout_.invalid_box = box.offset;
    if (!box.fits) return false;
    doubtful_ |= box.length == 0 && !layout_.is_jpm();
    switch (box.type) {
      case box_type("jP  "): return layout_.picture_count == 0 && !layout_.is_jpm();
      case box_type("ftyp"):
        if (box.body.length >= 4) layout_.brand = u32(big_endian(box.head(bytes_, 4), 0, 4));
        break;
      case box_type("jp2h"):
        if (layout_.picture_count == 0 || layout_.default_header.length == 0) {
          layout_.default_header = box.body;
        }
        break;
      case box_type("jpch"):
        if (codestream_headers_++ == layout_.index) layout_.codestream_header = box.body;
        break;
      case box_type("jplh"):
        if (layout_.layer_header.length == 0 && layer_shows(bytes_, box, layers_++, layout_.index)) {
          layout_.layer_header = box.body;
        }
        break;
      case box_type("ftbl"):
        if (layout_.picture_count++ == layout_.index) {
          layout_.codestream = joined_fragments(bytes_, layout_.file, box);
        }
        break;
      default: break;
    }
    return true;
  }

  // A codestream says where it ends, so it is given all that follows unless EOC confirms the box's length.
  void take_codestream(const Box& box) {
    const u32 number = layout_.picture_count++;
    doubtful_ |= !box.fits;
    if (number != 0 && number != layout_.index) return;
    const bool confirmed = ends_in_eoc(bytes_, box);
    doubtful_ |= number == 0 && !confirmed && !layout_.is_jpm();
    if (number != layout_.index) return;
    layout_.codestream =
        confirmed ? box.body : ByteRange{box.body.offset, end_of(layout_.file) - box.body.offset};
  }

  ByteWindow& bytes_;
  FileLayout& layout_;
  u32 codestream_headers_ = 0;
  u32 layers_ = 0;
  bool doubtful_ = false;  // some box may have taken in the start of another file
};

}  // namespace

FileLayout FileLayout::scan(const ByteSource& source, const ByteRange& file, u32 index) {
  FileLayout layout{.file = file, .index = index};
  ByteWindow bytes(source, {0, end_of(file)});
  if (has_marker(bytes, file.offset, marker::kSoc)) {
    layout.picture_count = 1;
    if (index == 0) layout.codestream = file;
    return layout;
  }
  const auto first = BoxHeader::read(bytes, file.offset);
  if (!first || !(first->type == box_type("jP  ") || first->holds_codestream())) {
    fail(Code::invalid, "not JPEG 2000: ",
         file.length == 0 ? "there is no data" : "it starts with neither a JP2 signature nor an SOC marker");
  }
  Scan(bytes, layout).run();
  if (layout.is_jpm()) locate_jpm_picture(bytes, layout);
  return layout;
}

ByteRange FileLayout::require_codestream() const {
  if (codestream) return *codestream;
  if (index < picture_count) {
    fail(Code::unsupported,
         "a JPX codestream in fragments that lie apart, or in other files, is not supported");
  }
  if (picture_count > 0) {
    fail(Code::bad_request, "there is no picture ", index, ": the file has ", picture_count,
         ", counted from 0");
  }
  if (brand == box_type("mjp2")) {
    fail(Code::unsupported, "a Motion JPEG 2000 file is a video: its frames must come from a demuxer");
  }
  if (is_jpm() && fills_file) fail(Code::unsupported, "the JPM file has no JPEG 2000 picture");
  if (invalid_box) fail(Code::invalid, "the box at byte ", *invalid_box, " is shorter than its header");
  fail(Code::truncated, "truncated: the file ends before the codestream's main header, at byte ",
       end_of(file));
}

std::optional<ByteRange> joined_fragments(ByteWindow& bytes, const ByteRange& file, const Box& table) {
  constexpr std::size_t kFragmentBytes = 14;
  const auto list = Box::read(bytes, table.body.offset, end_of(table.body));
  if (!list || list->type != box_type("flst") || list->body.length < 2) return std::nullopt;
  const std::size_t count = big_endian(list->head(bytes, 2), 0, 2);
  if (count == 0 || list->body.length < 2 + count * kFragmentBytes) return std::nullopt;

  ByteReader in(list->head(bytes, 2 + count * kFragmentBytes).subspan(2), "the flst box");
  ByteRange run{big_endian(in.rest(), 0, 8), 0};
  if (run.offset >= file.length) return std::nullopt;
  while (in.left() > 0) {
    if (in.number(8) != end_of(run)) return std::nullopt;
    run.length += in.word32();
    if (const u16 other_file = in.word16(); other_file != 0) return std::nullopt;
  }
  return ByteRange{file.offset + run.offset, std::min(run.length, file.length - run.offset)};
}

}  // namespace jp2cuda
