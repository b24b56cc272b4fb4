#include "core/boxes/file_layout.h"

#include "core/base/limits.h"
#include "core/boxes/jpm.h"
#include "core/codestream/markers.h"

namespace jp2cuda {
namespace {

// Whether EOC stands where the box's length says that it ends.
bool ends_in_eoc(ByteWindow& bytes, const Box& box) {
  return box.fits && box.length != 0 && box.body.length >= 2 &&
         has_marker(bytes, end_of(box.body) - 2, marker::kEoc);
}

// The codestream that a JPX compositing layer is made of alone. Layer n has codestream n, unless it has a
// Codestream Registration box: a grid of four bytes, then six for each codestream (T.801 Annex M).
std::optional<u32> codestream_of_layer(ByteWindow& bytes, const Box& layer_header, u32 layer) {
  const auto registration = find_box(bytes, layer_header.body, box_type("creg"));
  if (!registration) return layer;
  if (registration->body.length != 10) return std::nullopt;
  return u32(big_endian(registration->head(bytes, 6), 4, 2));
}

// The walk over a file's top-level boxes.
class Scan {
 public:
  Scan(ByteWindow& bytes, FileLayout& layout, std::vector<PictureBoxes>* all)
      : bytes_(bytes), layout_(layout), all_(all) {}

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
        if (layout_.picture_count == 0 || layout_.file_header.length == 0) {
          layout_.file_header = box.body;
        }
        break;
      case box_type("jpch"):
        if (PictureBoxes* picture = wanted(codestream_headers_++)) picture->codestream_header = box.body;
        break;
      case box_type("jplh"): take_layer_header(box); break;
      case box_type("ftbl"):
        if (PictureBoxes* picture = wanted(layout_.picture_count++)) {
          picture->codestream = joined_fragments(bytes_, layout_.file, box);
        }
        break;
      default: break;
    }
    return true;
  }

  PictureBoxes* wanted(u32 number) { return boxes_of_picture(number, layout_, all_); }

  // A picture has the first layer that shows it.
  void take_layer_header(const Box& box) {
    if (layout_.layer_header.length != 0) return;
    const std::optional<u32> number = codestream_of_layer(bytes_, box, layers_++);
    PictureBoxes* const picture = number ? wanted(*number) : nullptr;
    if (picture && picture->layer_header.length == 0) picture->layer_header = box.body;
  }

  // A codestream says where it ends, so it is given all that follows unless EOC confirms the box's length.
  void take_codestream(const Box& box) {
    const u32 number = layout_.picture_count++;
    doubtful_ |= !box.fits;
    PictureBoxes* const picture = wanted(number);
    if (number != 0 && !picture) return;
    const bool confirmed = ends_in_eoc(bytes_, box);
    doubtful_ |= number == 0 && !confirmed && !layout_.is_jpm();
    if (!picture) return;
    picture->codestream =
        confirmed ? box.body : ByteRange{box.body.offset, end_of(layout_.file) - box.body.offset};
  }

  ByteWindow& bytes_;
  FileLayout& layout_;
  std::vector<PictureBoxes>* all_;
  u32 codestream_headers_ = 0;
  u32 layers_ = 0;
  bool doubtful_ = false;  // some box may have taken in the start of another file
};

}  // namespace

PictureBoxes* boxes_of_picture(u32 number, FileLayout& layout, std::vector<PictureBoxes>* all) {
  if (!all) return number == 0 ? &layout : nullptr;
  check_limit(u64(number) + 1, limits::kListedPictures, "pictures in one file");
  if (number >= all->size()) all->resize(number + 1);
  return &(*all)[number];
}

FileLayout FileLayout::scan(const ByteSource& source, const ByteRange& file, std::vector<PictureBoxes>* all) {
  FileLayout layout;
  layout.file = file;
  ByteWindow bytes(source, {0, end_of(file)});
  if (has_marker(bytes, file.offset, marker::kSoc)) {
    layout.picture_count = 1;
    layout.codestream = file;
    return layout;
  }
  const auto first = BoxHeader::read(bytes, file.offset);
  if (!first || !(first->type == box_type("jP  ") || first->holds_codestream())) {
    fail(Code::invalid, "not JPEG 2000: ",
         file.length == 0 ? "there is no data" : "it starts with neither a JP2 signature nor an SOC marker");
  }
  Scan(bytes, layout, all).run();
  if (layout.is_jpm()) locate_jpm_picture(bytes, layout, all);
  return layout;
}

ByteRange FileLayout::require_codestream() const {
  if (codestream) return *codestream;
  if (picture_count > 0) {
    fail(Code::unsupported,
         "a JPX codestream in fragments that lie apart, or in other files, is not supported");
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
