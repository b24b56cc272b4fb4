#include "core/boxes/image_header_box.h"

namespace jp2cuda {
namespace {

constexpr std::size_t kSizeAndDepthBytes = 11;  // HEIGHT, WIDTH, NC and BPC
constexpr u8 kDepthsDiffer = 255;               // as BPC: the Bits Per Component box has them

// The file's header is the default for later pictures too, but writers leave it as that of the first. In a
// JPM file it is a thumbnail's.
ByteRange own_header(ByteWindow& bytes, const FileLayout& layout) {
  if (layout.is_jpm()) return layout.layer_header;
  if (find_box(bytes, layout.codestream_header, box_type("ihdr"))) return layout.codestream_header;
  return layout.index == 0 ? layout.default_header() : ByteRange{};
}

std::string describe_depth(u32 depth, bool is_signed) {
  return concat(depth, is_signed ? " signed" : " unsigned", " bits");
}

// `stated` has a code for each component, as in SIZ.
void compare_depths(Bytes stated, const ImageSize& size, std::vector<std::string>& warnings) {
  for (std::size_t c = 0; c < std::min(stated.size(), size.components.size()); ++c) {
    const Channel& own = size.components[c];
    const u32 depth = (stated[c] & 0x7FU) + 1;
    const bool is_signed = (stated[c] & 0x80) != 0;
    if (depth == own.depth && is_signed == own.is_signed) continue;
    warnings.push_back(concat("the file's header gives component ", c, " ", describe_depth(depth, is_signed),
                              ", but it is decoded with the codestream's ",
                              describe_depth(own.depth, own.is_signed)));
    return;
  }
}

}  // namespace

ImageHeaderCheck ImageHeaderCheck::run(const ByteSource& source, const FileLayout& layout,
                                       const ImageSize& size, std::vector<std::string>& warnings) {
  ByteWindow bytes(source, {0, end_of(layout.file)});
  const ByteRange header = own_header(bytes, layout);
  const auto ihdr = find_box(bytes, header, box_type("ihdr"));
  if (!ihdr || ihdr->body.length < kSizeAndDepthBytes) return {};
  const Bytes fields = ihdr->head(bytes, kSizeAndDepthBytes);
  const u64 height = big_endian(fields, 0, 4);
  const u64 width = big_endian(fields, 4, 4);

  if (const u8 depth = fields.back(); depth != kDepthsDiffer) {
    compare_depths(std::vector(size.components.size(), depth), size, warnings);
  } else if (const auto bpcc = find_box(bytes, header, box_type("bpcc"))) {
    compare_depths(bpcc->head(bytes, size.components.size()), size, warnings);
  }

  // A writer that does not know the size yet leaves zeros, and some count from the origin of the grid.
  const Area& area = size.area;
  if ((width == area.width() && height == area.height()) || (width == area.x1 && height == area.y1) ||
      (width == 0 && height == 0)) {
    return {};
  }
  return {concat("the codestream has ", area.width(), "x", area.height(), " pixels, but the ihdr box says ",
                 width, "x", height),
          width == area.width() && (height / 2 == area.height() || (height + 1) / 2 == area.height())};
}

}  // namespace jp2cuda
