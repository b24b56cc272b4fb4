// Large pictures and long runs, which only a GPU gets through in good time.
#include <cuda_runtime_api.h>

#include <cstring>
#include <deque>

#include "tests/gpu/memory_use.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

Recipe tile_recipe(u32 side, bool ht = false) {
  return {.size = {side, side}, .ht = ht, .color_transform = true, .levels = 5};
}

class Scale : public BackendTest {
 protected:
  struct Cost {
    double seconds;
    double bytes;
  };

  // Of a frame alone, to device memory, in a decoder whose limit gives it pools of its own.
  static Cost cost_of(const Data& stream) {
    Decoder own = value_of(Decoder::create({.backend = Backend::cuda, .max_frames_in_flight = 1}));
    const Image image = value_of(Image::open(stream));
    const Size size = image.header().size;
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, u64(3) * size.width * size.height), cudaSuccess);
    const Destination destination{PictureLayout{PixelFormat::rgb, value_of(image.appearance()), {}},
                                  Memory::device,
                                  {{memory, u64(3) * size.width}}};
    std::vector<double> times;
    for (int i = 0; i < 9; ++i) {
      const auto start = std::chrono::steady_clock::now();
      EXPECT_TRUE(own.submit({value_of(Image::open(stream)), {}, destination}).ok() &&
                  own.receive().value().status.ok());
      times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    cudaFree(memory);
    std::sort(times.begin(), times.end());
    return {times[times.size() / 2], double(own.stats().device.peak_bytes + own.stats().pinned.peak_bytes)};
  }

  static void expect_at_most_twelve_times(const char* what, const Data& small, const Data& large) {
    const Cost one = cost_of(small);
    const Cost ten = cost_of(large);
    std::printf("%s: %.2f times the time, %.2f times the memory\n", what, ten.seconds / one.seconds,
                ten.bytes / one.bytes);
    EXPECT_LE(ten.seconds, 12 * one.seconds) << what;
    EXPECT_LE(ten.bytes, 12 * one.bytes) << what;
  }
};

TEST_P(Scale, TenTimesThePixelsOrTilesCostAtMostTwelveTimesAsMuch) {
  for (const bool ht : {false, true}) {
    const Data tile = encode(tile_recipe(256, ht));
    expect_at_most_twelve_times("ten times the pixels and tiles", mosaic(tile, {16, 10}),
                                mosaic(tile, {40, 40}));
    expect_at_most_twelve_times("sixteen times the tiles alone", mosaic(tile, {16, 16}),
                                mosaic(encode(tile_recipe(64, ht)), {64, 64}));
    Recipe untiled = tile_recipe(800, ht);
    const Data small = encode(untiled);
    untiled.size = {3200, 2000};
    expect_at_most_twelve_times("ten times the pixels in one tile", small, encode(untiled));
  }
}

TEST_P(Scale, ARegionOfATiledPictureUploadsUnderATenthOfIt) {
  const Data stream = mosaic(encode(tile_recipe(256)), {32, 32});
  const Decoded decoded = decode(stream, {.region = Rect{3000, 5000, 1024, 1024}});
  EXPECT_LT(decoder().stats().bytes_uploaded, stream.size() / 10);
  ASSERT_EQ(decoded.status.message, "");
  EXPECT_TRUE(matches(decoded.planes, mosaic_region(picture_of(tile_recipe(256)), {3000, 5000, 1024, 1024})));
}

TEST_P(Scale, ASceneOf40000SquareDecodesWholeInOneGigabyte) {
  config.max_memory = 1 << 30;
  Recipe recipe = tile_recipe(256);
  recipe.ratios = {30};
  const Data tile = encode(recipe);
  const Planes expected = decode_with_reference(tile).value();
  const Data stream = mosaic(tile, {157, 157});
  const Image image = value_of(Image::open(stream));
  const u64 side = image.header().size.width;
  const std::unique_ptr<u8[]> pixels(new u8[3 * side * side]);
  ASSERT_TRUE(decoder()
                  .submit({image,
                           {},
                           {PictureLayout{PixelFormat::rgb, value_of(image.appearance()), {}},
                            Memory::host,
                            {{pixels.get(), 3 * side}}}})
                  .ok());
  ASSERT_EQ(decoder().receive().value().status.message, "");

  Data rows;
  for (u32 i = 0; i < 3 * 256 * 256; ++i) rows.push_back(u8(expected[i % 3].values[i / 3]));
  for (u64 y = 0; y < side; ++y) {
    for (u64 x = 0; x < side; x += 256) {
      ASSERT_EQ(std::memcmp(&pixels[3 * (y * side + x)], &rows[y % 256 * 768], 768), 0) << x << ',' << y;
    }
  }
  EXPECT_LE(decoder().stats().device.peak_bytes, 2 * config.max_memory);  // in use, and kept for reuse
}

TEST_P(Scale, FiftyThousandFramesOfChangingSizesLeaveMemoryFlat) {
  std::mt19937 random(1);
  std::vector<Data> streams;
  for (u32 i = 0; i < 60; ++i) {
    streams.push_back(encode(
        {.size = {pick(random, 16, 400), pick(random, 16, 300)}, .ht = i % 2 == 1, .block = {32, 32}}));
  }
  config.max_frames_in_flight = 32;
  const HostPlanes blank({{}, std::vector<Size>(3, {400, 300})}, ChannelLayout{1});
  std::deque<HostPlanes> outputs(32, blank);
  for (HostPlanes& output : outputs) {
    for (int p = 0; p < 3; ++p) output.destination.planes[p].data = output.memory[p].data();
  }
  // The largest batches come first, or else chance would decide when the pools reach their peak.
  constexpr u32 kLargeFrames = 4000;
  const Data largest[] = {encode({.size = {400, 300}, .block = {32, 32}}),
                          encode({.size = {400, 300}, .ht = true, .block = {32, 32}})};
  MemoryUse warm;
  for (u32 i = 0; i < kLargeFrames + 50000; ++i) {
    if (i == kLargeFrames + 10000) warm = MemoryUse::now();
    if (i >= outputs.size()) {
      ASSERT_EQ(decoder().receive().value().status.message, "");
    }
    ASSERT_TRUE(decoder()
                    .submit({value_of(Image::open(i < kLargeFrames ? largest[i / 100 % 2]
                                                                   : streams[random() % streams.size()])),
                             {},
                             outputs[i % outputs.size()].destination})
                    .ok());
  }
  while (decoder().receive()) {
  }
  EXPECT_TRUE(MemoryUse::now().is_flat_since(warm));
}

ON_BACKENDS(Scale, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
