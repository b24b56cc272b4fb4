// Essence whose every frame and sample tells where it came from, and the outside packages.
#pragma once

#include <gtest/gtest.h>
#include <openssl/evp.h>

#include <algorithm>
#include <fstream>

#include "tests/media/writer.h"
#include "tests/support/data_files.h"

namespace jp2cuda::testing {

constexpr u32 kSamplesPerFrame = 2000;

inline bool has(const std::string& whole, const std::string& part) { return whole.find(part) != whole.npos; }

// Not JPEG 2000, which the reader does not care about. The lengths differ.
inline Data marked_frame(u32 mark) { return number(mark, 4) + noise(20 + mark % 23, mark); }

inline Track marked_picture(u32 first_mark, u32 count) {
  Track track;
  for (u32 i = 0; i < count; ++i) track.elements.push_back(marked_frame(first_mark + i));
  return track;
}

// Mono samples that count up, in 16 bits.
inline Data counted_samples(u64 first, u64 count) {
  Data bytes;
  for (u64 i = first; i < first + count; ++i) bytes.insert(bytes.end(), {u8(i), u8(i >> 8)});
  return bytes;
}

inline Track counted_sound(u32 frames) {
  Track track{.channels = 1};
  for (u32 i = 0; i < frames; ++i) {
    track.elements.push_back(counted_samples(i * kSamplesPerFrame, kSamplesPerFrame));
  }
  return track;
}

inline std::string outside_package(const std::string& name) { return data_path("packages/" + name); }

inline Data md5_of(Bytes bytes) {
  Data digest(16);
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  return digest;
}

inline std::vector<Data> listed_md5s(const std::string& name) {
  std::ifstream list(outside_package(name + ".md5"));
  std::vector<Data> digests;
  for (std::string line; list >> line;) digests.push_back(from_hex(line));
  return digests;
}

}  // namespace jp2cuda::testing
