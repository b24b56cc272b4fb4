#include "core/image/nitf.h"

#include <charconv>

#include "core/base/error.h"
#include "core/io/byte_reader.h"
#include "jp2cuda/framer.h"

namespace jp2cuda {
namespace {

// A header is fields of text, each of a fixed width.
class Fields {
 public:
  Fields(ByteWindow& bytes, u64 at) : bytes_(bytes), at_(at) {}

  void skip(u64 width) { at_ += width; }

  std::string text(std::size_t width) {
    const Bytes field = bytes_.peek(at_, width, 1024);
    if (field.size() < width) {
      fail(Code::truncated, "truncated: the NITF file ends within a header, at byte ", bytes_.size());
    }
    at_ += width;
    return {field.begin(), field.begin() + std::ptrdiff_t(width)};
  }

  u64 number(std::size_t width, const char* name) {
    const std::string digits = text(width);
    const char* const first = digits.data() + std::min(digits.find_first_not_of(' '), width);
    u64 value = 0;
    const auto [end, error] = std::from_chars(first, digits.data() + width, value);
    if (error != std::errc() || digits.find_first_not_of(' ', end - digits.data()) != std::string::npos) {
      fail(Code::invalid, "the NITF field ", name, " at byte ", at_ - width, " is \"", printable(digits),
           "\", not a number");
    }
    return value;
  }

  // In version 2.0 one value of its last field brings another.
  void skip_security(bool is_old) {
    constexpr u64 kSecurityBytes = 167;
    skip(kSecurityBytes - 6);
    if (text(6) == "999998" && is_old) skip(40);
  }

 private:
  ByteWindow& bytes_;
  u64 at_;
};

struct Subheader {
  std::string representation;  // IREP
  std::string compression;     // IC
};

Subheader read_subheader(Fields fields, bool is_old) {
  if (fields.text(2) != "IM") fail(Code::invalid, "a NITF image segment is not where the file's header says");
  fields.skip(10 + 14 + 17 + 80);  // IID1, IDATIM, TGTID and IID2
  fields.skip_security(is_old);
  fields.skip(1 + 42 + 8 + 8 + 3);  // ENCRYP, ISORCE, NROWS, NCOLS and PVTYPE
  std::string representation = fields.text(8);
  fields.skip(8 + 2 + 1);                                       // ICAT, ABPP and PJUST
  if (fields.text(1) != (is_old ? "N" : " ")) fields.skip(60);  // ICORDS, and IGEOLO
  fields.skip(80 * fields.number(1, "NICOM"));
  return {std::move(representation), fields.text(2)};
}

}  // namespace

bool is_nitf(Bytes bytes) noexcept {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.starts_with("NITF02.") || text.starts_with("NSIF01.");
}

bool is_nitf(const ByteSource& source) {
  ByteWindow bytes(source, {0, source.size()});
  return is_nitf(bytes.peek(0, 8));
}

NitfImages NitfImages::read(const ByteSource& source) {
  ByteWindow bytes(source, {0, source.size()});
  Fields header(bytes, 4);
  const bool is_old = header.text(5) == "02.00";
  header.skip(2 + 4 + 10 + 14 + 80);  // CLEVEL, STYPE, OSTAID, FDT and FTITLE
  header.skip_security(is_old);
  header.skip(5 + 5 + 1 + 27 + 18 + 12);  // FSCOP, FSCPYS, ENCRYP, the originator and FL
  u64 at = header.number(6, "HL");

  NitfImages found;
  std::string other_compression;
  for (u64 left = header.number(3, "NUMI"); left > 0; --left) {
    const u64 subheader_bytes = header.number(6, "LISH");
    const u64 data_bytes = header.number(10, "LI");
    const auto [representation, compression] = read_subheader({bytes, at}, is_old);
    u64 start = std::min(at + subheader_bytes, source.size());
    at += subheader_bytes + data_bytes;
    const u64 end = std::min(at, source.size());
    if (compression != "C8" && compression != "M8") {
      ++found.others;
      other_compression = compression;
      continue;
    }
    // A mask table comes first, and starts with its own length, IMDATOFF.
    if (compression == "M8" && end - start >= 4) {
      start = std::min(start + big_endian(bytes.peek(start, 4), 0, 4), end);
    }
    found.segments.push_back(
        {{start, end - start}, representation == "YCbCr601", representation == "RGB/LUT "});
  }
  if (!found.segments.empty()) return found;
  if (found.others == 0) fail(Code::unsupported, "the NITF file has no image segment");
  fail(Code::unsupported, "the NITF file's pictures are not JPEG 2000: their compression is ",
       printable(other_compression));
}

void NitfImages::describe(u64 offset, Header& header, std::vector<std::string>& warnings) const {
  const auto after =
      std::ranges::upper_bound(segments, offset, {}, [](const Segment& each) { return each.data.offset; });
  const Segment& segment = after[-1];
  if (segment.is_ycbcr && header.color_space == ColorSpace::unknown && header.channels.size() >= 3) {
    header.color_space = ColorSpace::ycbcr;
  }
  if (segment.has_lookup_table) warnings.emplace_back("the NITF segment's lookup table is not applied");
  if (others > 0) {
    warnings.push_back(
        concat(others, " of the NITF file's image segments are not JPEG 2000, and are not counted"));
  }
}

}  // namespace jp2cuda
