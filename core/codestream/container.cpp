#include "core/codestream/container.h"

#include <cmath>

#include "core/codestream/box_header.h"
#include "core/codestream/image_size.h"
#include "core/codestream/limits.h"
#include "core/codestream/markers.h"

namespace jp2cuda {
namespace {

using Matrix = YcbcrCoding::Matrix;

void set_ycbcr(Header& header, Matrix matrix, bool full_range) {
  header.color_space = ColorSpace::ycbcr;
  header.ycbcr = YcbcrCoding{matrix, full_range};
}

void read_enumerated_color(u32 space, Header& header) {
  enum Space {
    kYcbcr1 = 1,
    kYcbcr2 = 3,
    kYcbcr3 = 4,
    kCmyk = 12,
    kSrgb = 16,
    kGray,
    kSycc,
    kExtendedSrgb = 20,
    kRomm,
    kYpbpr1125,
    kYpbpr1250,
    kExtendedSycc
  };
  switch (space) {
    case kYcbcr1:
    case kYpbpr1125:
    case kYpbpr1250: return set_ycbcr(header, Matrix::bt709, false);
    case kYcbcr2:
    case kSycc:
    case kExtendedSycc: return set_ycbcr(header, Matrix::bt601, true);
    case kYcbcr3: return set_ycbcr(header, Matrix::bt601, false);
    case kCmyk: header.color_space = ColorSpace::cmyk; break;
    case kSrgb:
    case kExtendedSrgb:
    case kRomm: header.color_space = ColorSpace::rgb; break;
    case kGray: header.color_space = ColorSpace::gray; break;
    default: break;
  }
}

ColorSpace space_of_profile(Bytes profile) {
  constexpr std::size_t kSpaceField = 16;
  if (profile.size() < kSpaceField + 4) return ColorSpace::unknown;
  switch (big_endian(profile, kSpaceField, 4)) {
    case box_type("GRAY"): return ColorSpace::gray;
    case box_type("RGB "): return ColorSpace::rgb;
    case box_type("CMYK"): return ColorSpace::cmyk;
    default: return ColorSpace::unknown;
  }
}

// The code points of H.273, which JPH files may carry.
void read_parameterized_color(ByteReader& in, Header& header) {
  enum MatrixCode { kIdentity = 0, kBt709 = 1, kBt470 = 5, kBt601 = 6, kBt2020 = 9 };
  header.color_codes = Header::ColorCodes{in.word16(), in.word16()};
  const u32 matrix = in.word16();
  const bool full_range = in.byte() >> 7;
  if (matrix == kIdentity) header.color_space = ColorSpace::rgb;
  if (matrix == kBt709) set_ycbcr(header, Matrix::bt709, full_range);
  if (matrix == kBt470 || matrix == kBt601) set_ycbcr(header, Matrix::bt601, full_range);
  if (matrix == kBt2020) set_ycbcr(header, Matrix::bt2020, full_range);
}

// The first colr box that is understood counts.
void read_color(ByteReader in, Header& header) {
  enum Method { kEnumerated = 1, kRestrictedIcc, kAnyIcc, kParameterized = 5 };
  const u8 method = in.byte();
  in.take(2);
  const bool is_icc = method == kRestrictedIcc || method == kAnyIcc;
  if (is_icc && header.icc_profile.empty()) header.icc_profile = in.rest();
  if (header.color_space != ColorSpace::unknown) return;
  if (is_icc) header.color_space = space_of_profile(in.rest());
  if (method == kEnumerated) read_enumerated_color(in.word32(), header);
  if (method == kParameterized) read_parameterized_color(in, header);
}

std::vector<PaletteColumn> read_palette(ByteReader in) {
  const u32 entries = in.word16();
  std::vector<PaletteColumn> columns(in.byte());
  in.require(entries > 0 && !columns.empty(), "it is empty");
  for (PaletteColumn& column : columns) column.format = parse_depth(in.byte());
  for (u32 i = 0; i < entries; ++i) {
    for (PaletteColumn& column : columns) {
      const u32 spare = 32 - column.format.depth;
      const u32 bits = u32(in.number(ceil_div(column.format.depth, 8))) << spare;
      column.entries.push_back(column.format.is_signed ? i32(bits) >> spare : i32(bits >> spare));
    }
  }
  return columns;
}

std::vector<ChannelSource> read_mapping(ByteReader in) {
  check_limit(in.left() / 4, limits::kComponents, "channels");
  std::vector<ChannelSource> mapping;
  while (in.left() > 0) {
    const u32 component = in.word16();
    const bool through_palette = in.byte() != 0;
    const u32 column = in.byte();
    mapping.push_back({component, through_palette ? std::optional(column) : std::nullopt});
  }
  return mapping;
}

std::vector<ChannelDefinition> read_definitions(ByteReader in) {
  std::vector<ChannelDefinition> definitions;
  for (u32 count = in.word16(); count > 0; --count) {
    definitions.push_back({in.word16(), in.word16(), in.word16()});
  }
  return definitions;
}

// A pixel's width over its height, from samples per metre down and across; 0 if that makes no sense.
double read_pixel_aspect(ByteReader in) {
  if (in.left() < 10) return 0;
  const double terms[] = {double(in.word16()), double(in.word16()), double(in.word16()), double(in.word16())};
  const auto signed_byte = [&in] { return (in.byte() ^ 0x80) - 0x80; };
  const int vertical_exponent = signed_byte();
  const int horizontal_exponent = signed_byte();
  if (terms[1] * terms[2] == 0) return 0;
  const double aspect =
      terms[0] * terms[3] / (terms[1] * terms[2]) * std::pow(10.0, vertical_exponent - horizontal_exponent);
  return aspect > 1e-3 && aspect < 1e3 ? aspect : 0;
}

class BoxWalk {
 public:
  BoxWalk(Bytes file, Container& container, Header& header)
      : file_(file), container_(container), header_(header) {}

  // Once the codestream has been found, a box that makes no sense only ends the walk: it is padding, or
  // metadata that the picture can do without.
  void walk(Bytes bytes, u32 nesting) {
    check_limit(nesting, limits::kBoxNesting, "boxes inside each other");
    std::size_t at = 0;
    while (const auto box = BoxHeader::read(bytes, at)) {
      const bool found = container_.codestream.data() != nullptr;
      const u64 left = bytes.size() - at;
      const bool fits = box->valid() && box->length <= left;
      if (nesting == 0 && box->holds_codestream() && !found) {
        at += take_codestream(bytes.subspan(at), *box, fits);
        continue;
      }
      if (found && (!fits || box->type == box_type("jP  "))) return;
      if (!box->valid()) {
        fail(Code::invalid, "the box at byte ", &bytes[at] - file_.data(), " is shorter than its header");
      }
      if (!fits) return;
      const std::size_t length = box->length ? box->length : left;
      read_box(box->type, bytes.subspan(at + box->header_bytes, length - box->header_bytes), nesting);
      at += length;
    }
  }

 private:
  // The codestream says where it ends, so it is given all that follows unless EOC confirms the box's length.
  std::size_t take_codestream(Bytes rest, const BoxHeader& box, bool fits) {
    const bool stated = fits && box.length != 0;
    const bool confirmed =
        stated && box.length >= box.header_bytes + 2 && has_marker(rest, box.length - 2, marker::kEoc);
    container_.codestream = (confirmed ? rest.first(box.length) : rest).subspan(box.header_bytes);
    return stated ? box.length : rest.size();
  }

  void read_box(u32 type, Bytes body, u32 nesting) {
    switch (type) {
      case box_type("jp2h"): return read_header_boxes(body, nesting);
      case box_type("res "):
      case box_type("asoc"): return walk(body, nesting + 1);
      case box_type("xml "): return header_.xml.push_back(body);
      case box_type("uuid"): return read_uuid(body);
      case box_type("ftbl"):
        if (!container_.codestream.data()) {
          fail(Code::unsupported, "a JPX codestream in fragments is not supported");
        }
        return;
      default:
        if (in_header_) read_header_box(type, body);
    }
  }

  void read_header_boxes(Bytes body, u32 nesting) {
    in_header_ = true;
    walk(body, nesting + 1);
    in_header_ = false;
  }

  void read_header_box(u32 type, Bytes body) {
    if (type == box_type("colr")) read_color({body, "the colr box"}, header_);
    if (type == box_type("pclr")) container_.palette = read_palette({body, "the pclr box"});
    if (type == box_type("cmap")) container_.mapping = read_mapping({body, "the cmap box"});
    if (type == box_type("cdef")) container_.definitions = read_definitions({body, "the cdef box"});
    if (type == box_type("resd") || (type == box_type("resc") && header_.pixel_aspect == 0)) {
      header_.pixel_aspect = read_pixel_aspect({body, "the resolution box"});
    }
  }

  void read_uuid(Bytes body) {
    UuidBox box{};
    if (body.size() < box.id.size()) return;
    std::copy_n(body.begin(), box.id.size(), box.id.begin());
    box.data = body.subspan(box.id.size());
    header_.uuids.push_back(box);
  }

  Bytes file_;
  Container& container_;
  Header& header_;
  bool in_header_ = false;
};

}  // namespace

Container Container::parse(Bytes file, Header& header) {
  Container container;
  if (has_marker(file, 0, marker::kSoc)) {
    container.codestream = file;
    return container;
  }
  const auto first = BoxHeader::read(file, 0);
  if (!first || !(first->type == box_type("jP  ") || first->holds_codestream())) {
    fail(Code::invalid, "not JPEG 2000: ",
         file.empty() ? "there is no data" : "it starts with neither a JP2 signature nor an SOC marker");
  }
  BoxWalk(file, container, header).walk(file, 0);
  if (!container.codestream.data()) {
    fail(Code::truncated, "truncated: the file ends before the codestream's main header, at byte ",
         file.size());
  }
  return container;
}

}  // namespace jp2cuda
