#include "core/boxes/jpm.h"

#include <unordered_set>

#include "core/codestream/markers.h"

namespace jp2cuda {
namespace {

// The fields of an Object Header box.
struct ObjectHeader {
  static constexpr std::size_t kBytes = 24;

  explicit ObjectHeader(ByteReader in)
      : is_image(in.byte() == 1),
        has_codestream(in.byte() == 0),
        is_cropped(in.number(8) != 0),
        offset(in.number(8)),
        length(in.word32()),
        in_this_file(in.word16() == 0) {}

  bool is_image;  // and not a mask, or both
  bool has_codestream;
  bool is_cropped;
  u64 offset;
  u64 length;
  bool in_this_file;
};

// From the Page Header box: the number of layout objects, the height, the width and the orientation.
std::optional<Size> upright_size(ByteWindow& bytes, const Box& page) {
  const auto box = find_box(bytes, page.body, box_type("phdr"));
  if (!box || box->body.length < 12) return std::nullopt;
  const Bytes fields = box->head(bytes, 12);
  if (big_endian(fields, 10, 2) > 1) return std::nullopt;
  return Size{u32(big_endian(fields, 6, 4)), u32(big_endian(fields, 2, 4))};
}

class PageWalk {
 public:
  PageWalk(ByteWindow& bytes, FileLayout& layout, std::vector<PictureBoxes>* all)
      : bytes_(bytes), layout_(layout), all_(all) {}

  void run() {
    layout_.picture_count = 0;
    layout_.codestream.reset();
    for (std::size_t i = 0; all_ && i < all_->size(); ++i) (*all_)[i].codestream.reset();
    u32 pages = 0;
    for_each_box(bytes_, layout_.boxes, [&](const Box& box) {
      if (box.type == box_type("page")) read_page(box, pages++);
    });
    for_each_box(bytes_, layout_.boxes, [&](const Box& box) {
      if (box.holds_codestream()) add(box.body);
    });
  }

 private:
  void read_page(const Box& page, u32 number) {
    u32 objects = 0;
    PictureBoxes* plain_image = nullptr;
    for_each_box(bytes_, page.body, [&](const Box& layout_object) {
      if (layout_object.type != box_type("lobj")) return;
      for_each_box(bytes_, layout_object.body, [&](const Box& object) {
        if (object.type != box_type("objc")) return;
        ++objects;
        plain_image = read_object(object, number);
      });
    });
    if (objects == 1 && plain_image) plain_image->page->size = upright_size(bytes_, page);
  }

  // Null unless it is a picture that is wanted, and a whole image.
  PictureBoxes* read_object(const Box& object, u32 page) {
    const auto box = find_box(bytes_, object.body, box_type("ohdr"));
    if (!box || box->body.length < ObjectHeader::kBytes) return nullptr;
    const ObjectHeader header({box->head(bytes_, ObjectHeader::kBytes), "the ohdr box"});
    const auto codestream = codestream_of(header);
    PictureBoxes* const picture = codestream ? add(*codestream) : nullptr;
    if (!picture) return nullptr;
    const auto boxes = find_box(bytes_, object.body, box_type("jp2h"));
    picture->layer_header = boxes ? boxes->body : ByteRange{};
    picture->page = PictureBoxes::Page{page, std::nullopt};
    return header.is_image && !header.is_cropped ? picture : nullptr;
  }

  // The offset may lead to the codestream itself, to its box, or to a table of its fragments.
  std::optional<ByteRange> codestream_of(const ObjectHeader& header) {
    const ByteRange& file = layout_.file;
    if (!header.has_codestream || !header.in_this_file || header.offset >= file.length) return std::nullopt;
    if (!followed_.insert(header.offset).second) return std::nullopt;  // pages may share an object
    const u64 at = file.offset + header.offset;
    const auto box = Box::read(bytes_, at, end_of(file));
    if (box && box->holds_codestream()) return box->body;
    if (box && box->type == box_type("ftbl")) return joined_fragments(bytes_, file, *box);
    const u64 left = end_of(file) - at;
    return ByteRange{at, header.length != 0 ? std::min(header.length, left) : left};
  }

  // Counts a codestream if it is JPEG 2000 and new. Null unless it is wanted.
  PictureBoxes* add(const ByteRange& codestream) {
    if (!starts_codestream(bytes_, codestream.offset) || !seen_.insert(codestream.offset).second) {
      return nullptr;
    }
    PictureBoxes* const picture = boxes_of_picture(layout_.picture_count++, layout_, all_);
    if (picture) picture->codestream = codestream;
    return picture;
  }

  ByteWindow& bytes_;
  FileLayout& layout_;
  std::vector<PictureBoxes>* all_;
  std::unordered_set<u64> followed_;  // the objects' offsets
  std::unordered_set<u64> seen_;      // the codestreams'
};

}  // namespace

void locate_jpm_picture(ByteWindow& bytes, FileLayout& layout, std::vector<PictureBoxes>* all) {
  PageWalk(bytes, layout, all).run();
}

}  // namespace jp2cuda
