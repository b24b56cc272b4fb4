// Decodes files that come from a reader of ranges.
#pragma once

#include "tests/support/backends.h"
#include "tests/support/edit.h"
#include "tests/support/readers.h"

namespace jp2cuda::testing {

// Of a tile-part whose header is one PLT segment (T.800 A.7.3).
inline std::vector<u64> packet_lengths(const Dissected::Part& part) {
  std::vector<u64> lengths{0};
  for (const u8 byte : slice(part.header, 5, part.header.size())) {
    lengths.back() = lengths.back() << 7 | (byte & 0x7F);
    if (byte < 0x80) lengths.push_back(0);
  }
  lengths.pop_back();
  return lengths;
}

// Each length takes two bytes.
inline Data plt_of(const std::vector<u64>& lengths) {
  Data body{0};
  for (const u64 length : lengths) body.insert(body.end(), {u8(length >> 7 | 0x80), u8(length & 0x7F)});
  return segment(0xFF58, body);
}

class ReadingTest : public BackendTest {
 protected:
  Decoded decode_image(const Image& image, const Selection& selection = {}) {
    const Result<Extent> extent = image.extent(selection);
    if (!extent.ok()) return {extent.status()};
    const HostPlanes out(*extent, ChannelLayout{});
    EXPECT_EQ(decoder().submit({image, selection, out.destination}).message, "");
    const Frame frame = decoder().receive().value();
    return {frame.status, frame.damage, out.channels()};
  }

  Decoded decode_from(const std::shared_ptr<LoggingReader>& reader, const Selection& selection = {}) {
    return decode_image(value_of(open_source(ByteSource(reader))), selection);
  }

  // The first is read by ranges, and the second lies in memory.
  void expect_same_samples(const Data& file, const Data& in_memory, const Selection& selection = {}) {
    const Decoded expected = decode(in_memory, selection);
    const Decoded decoded = decode_from(std::make_shared<LoggingReader>(file), selection);
    EXPECT_EQ(decoded.status.message + decoded.damage, expected.status.message + expected.damage);
    if (expected.has_pixels()) {
      EXPECT_TRUE(matches(decoded.planes, expected.planes));
    }
  }
};

}  // namespace jp2cuda::testing
