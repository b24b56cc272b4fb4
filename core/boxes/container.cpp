#include "core/boxes/container.h"

#include <cmath>

#include "core/base/limits.h"

namespace jp2cuda {
namespace {

// Empty if it makes no sense (I.5.3.7).
std::optional<Header::Resolution> parse_resolution(ByteReader in) {
  if (in.left() < 10) return std::nullopt;
  const auto fraction = [&in] {
    const double numerator = in.word16();
    const double denominator = in.word16();
    return denominator > 0 ? numerator / denominator : 0;
  };
  const auto power_of_ten = [&in] { return std::pow(10.0, (in.byte() ^ 0x80) - 0x80); };
  double down = fraction();
  double across = fraction();
  down *= power_of_ten();
  across *= power_of_ten();
  if (down <= 1e-3 * across || down >= 1e3 * across) return std::nullopt;
  return Header::Resolution{across, down};
}

// Reads the boxes that describe one picture. Where two say the same kind of thing, the first counts.
class BoxReader {
 public:
  BoxReader(const ByteSource& source, const FileLayout& layout, Container& container, Header& header,
            std::vector<std::string>& warnings)
      : source_(source),
        bytes_(source, {0, end_of(layout.file)}),
        layout_(layout),
        container_(container),
        header_(header),
        warnings_(warnings) {}

  // A JPX picture's own headers go before the file's (T.801 Annex M). Some writers leave a header box outside
  // jp2h, and those come last.
  void read_headers(std::size_t components) {
    read_header(layout_.codestream_header);
    read_header(layout_.layer_header);
    if (layout_.index == 0 || describes(layout_.default_header(), components)) {
      read_header(layout_.default_header());
    }
  }

  void read_top_level(bool takes_header_boxes) {
    takes_color_ = header_.color_space == ColorSpace::unknown;
    for_each_box(bytes_, layout_.boxes, [&](const Box& box) {
      if (box.fits) read_box(box, 0, takes_header_boxes);
    });
  }

 private:
  // Whether a header's Image Header box has this number of components (I.5.3.1).
  bool describes(const ByteRange& header, std::size_t components) {
    const auto ihdr = find_box(bytes_, header, box_type("ihdr"));
    return ihdr && ihdr->body.length >= 10 && big_endian(ihdr->head(bytes_, 10), 8, 2) == components;
  }

  void read_header(const ByteRange& body) {
    takes_color_ = header_.color_space == ColorSpace::unknown;
    read_superbox(body, 1, true);
  }

  // After the codestream, a box that makes no sense is padding, or metadata that the picture can do without.
  void read_superbox(const ByteRange& body, u32 nesting, bool in_header) {
    check_limit(nesting, limits::kBoxNesting, "boxes inside each other");
    for_each_box(bytes_, body, [&](const Box& box) {
      if (box.fits) return read_box(box, nesting, in_header);
      if (!box.valid() && box.offset < layout_.codestream->offset) {
        fail(Code::invalid, "the box at byte ", box.offset, " is shorter than its header");
      }
      if (in_header && warnings_.empty()) {
        warnings_.push_back(
            concat("the header box at byte ", box.offset, " has a false length, and is ignored"));
      }
    });
  }

  void read_box(const Box& box, u32 nesting, bool in_header) {
    switch (box.type) {
      case box_type("asoc"): return read_superbox(box.body, nesting + 1, false);
      case box_type("xml "): return header_.xml.push_back(fetch(box));
      case box_type("uuid"): return read_uuid(fetch(box));
      default:
        if (in_header) read_header_box(box, nesting);
    }
  }

  void read_header_box(const Box& box, u32 nesting) {
    ChannelBoxes& channels = container_;
    switch (box.type) {
      case box_type("cgrp"): return read_superbox(box.body, nesting + 1, true);
      case box_type("colr"):
        if (takes_color_) container_.color.read(fetch(box), header_);
        return;
      case box_type("pclr"):
        if (channels.palette.empty()) channels.read_palette(fetch(box), warnings_);
        return;
      case box_type("cmap"):
        if (channels.mapping.empty()) channels.read_mapping(fetch(box));
        return;
      case box_type("cdef"):
        if (channels.definitions.empty()) channels.read_definitions(fetch(box));
        return;
      case box_type("res "):
        if (!header_.resolution) read_resolution(box);
        return;
      default: return;
    }
  }

  // The display resolution goes before the capture resolution.
  void read_resolution(const Box& superbox) {
    auto box = find_box(bytes_, superbox.body, box_type("resd"));
    if (!box) box = find_box(bytes_, superbox.body, box_type("resc"));
    if (box) header_.resolution = parse_resolution({box->head(bytes_, 10), "the resolution box"});
    if (const auto& resolution = header_.resolution) {
      header_.pixel_aspect = resolution->down / resolution->across;
    }
  }

  // I.7.2
  void read_uuid(Bytes body) {
    UuidBox box{};
    if (body.size() < box.id.size()) return;
    std::copy_n(body.begin(), box.id.size(), box.id.begin());
    box.data = body.subspan(box.id.size());
    header_.uuids.push_back(box);
  }

  // A box's body, which lasts as long as the container.
  Bytes fetch(const Box& box) {
    SharedBytes body = source_.read(box.body);
    if (body.owner) container_.fetched.push_back(std::move(body.owner));
    return body.bytes;
  }

  const ByteSource& source_;
  ByteWindow bytes_;
  const FileLayout& layout_;
  Container& container_;
  Header& header_;
  std::vector<std::string>& warnings_;
  bool takes_color_ = true;  // no earlier superbox has given the colour space
};

}  // namespace

Container Container::read(const ByteSource& source, const FileLayout& layout, std::size_t components,
                          Header& header, std::vector<std::string>& warnings, const FileMetadata* metadata) {
  Container container;
  container.is_file = layout.brand != 0;
  if (layout.boxes.length == 0) return container;
  BoxReader reader(source, layout, container, header, warnings);
  reader.read_headers(components);
  if (metadata) {
    header.xml.insert(header.xml.end(), metadata->xml.begin(), metadata->xml.end());
    header.uuids.insert(header.uuids.end(), metadata->uuids.begin(), metadata->uuids.end());
  } else {
    reader.read_top_level(layout.index == 0);
  }
  return container;
}

FileMetadata FileMetadata::read(const ByteSource& source, FileLayout layout) {
  layout.codestream = ByteRange{};  // so that a faulty box fails no picture
  Container container;
  Header header;
  std::vector<std::string> warnings;
  BoxReader(source, layout, container, header, warnings).read_top_level(false);
  header.xml.resize(std::min(header.xml.size(), kMaxBoxes));
  header.uuids.resize(std::min(header.uuids.size(), kMaxBoxes));
  return {std::move(header.xml), std::move(header.uuids), std::move(container.fetched)};
}

}  // namespace jp2cuda
