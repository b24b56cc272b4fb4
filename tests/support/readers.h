// Opening bytes through a reader of ranges, and comparing the result with that from memory. For the tests and
// fuzzers that link the library's insides.
#pragma once

#include <functional>
#include <mutex>

#include "core/image/source.h"

namespace jp2cuda::testing {

// Reads from memory, and keeps a log.
class LoggingReader : public RangeReader {
 public:
  explicit LoggingReader(Bytes file, Traits traits = Traits()) : file_(file), traits_(traits) {}

  u64 size() const override { return file_.size(); }
  Traits traits() const override { return traits_; }

  Result<std::size_t> read_at(u64 offset, std::span<u8> into) const override {
    before_reading();
    const std::lock_guard lock(mutex_);
    log.push_back({offset, into.size()});
    if (offset + into.size() > file_.size()) std::abort();
    Result<std::size_t> count = answer(log.back());
    if (count.ok()) std::copy_n(&file_[offset], std::min(*count, into.size()), into.begin());
    return count;
  }

  // How many bytes of a request are given, or why none are.
  std::function<Result<std::size_t>(const ByteRange&)> answer = [](const ByteRange& range) {
    return std::size_t(range.length);
  };
  std::function<void()> before_reading = [] {};
  mutable std::vector<ByteRange> log;

 private:
  Bytes file_;
  Traits traits_;
  mutable std::mutex mutex_;
};

inline Result<Image> open_source(const ByteSource& source, std::optional<u32> choice = std::nullopt) {
  return guarded([&] { return Image::Source::open(source, choice); });
}

// All that decoding or a caller can learn of an opened file, as text. Runs of bytes are given by their
// hashes.
inline std::string describe(const Result<Image>& image) {
  if (!image.ok()) return concat("refused, ", int(image.status().code), ": ", image.status().message);
  std::ostringstream out;
  const auto line = [&](const auto&... values) { ((out << values << ' '), ...) << '\n'; };
  const auto hash = [](Bytes bytes) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  const Header& header = image->header();
  const Codestream& codestream = image->source().codestream;
  line(image->picture_count(), codestream.range().offset, codestream.range().length,
       hash(codestream.main_header()));
  line(int(header.color_space), header.pixel_aspect, hash(header.icc_profile));
  for (const std::string& warning : image->warnings()) line(warning);
  for (const Channel& channel : header.channels) line("channel", channel.depth, int(channel.role));
  for (const PaletteColumn& column : image->source().container.palette) line("column", column.entries.back());
  for (const Bytes xml : header.xml) line("xml", hash(xml));
  for (const UuidBox& uuid : header.uuids) line("uuid", hash(uuid.id), hash(uuid.data));
  for (u32 tile = 0; tile < codestream.size().tile_count(); ++tile) {
    const TileData data = codestream.read_tile(tile, codestream.source());
    line(data.lacks_parts, data.has_end_marker);
    for (const TilePart& part : data.parts) {
      line("tile", part.tile, +part.index, +part.count, part.length_wrong, part.padding, part.ends_in_zeros,
           part.body_offset, hash(part.header), hash(part.body), hash(part.ppm_share));
    }
  }
  return out.str();
}

}  // namespace jp2cuda::testing
