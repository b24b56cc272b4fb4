// HT code-blocks with layers and sets that no encoder here writes. The values follow from T.814.
#include "tests/support/backends.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

using HtBlocks = BackendTest;

const Planes kExample = {{{4, 4}, {9, -3, 0, 20, 0, 5, -1, -7, 2, 0, 0, 0, -12, 1, 0, 0}}};

// The example's magnitudes as 2 * m + low_bit, with zeros kept.
Planes doubled(i32 low_bit) {
  Planes planes = kExample;
  for (i32& value : planes[0].values) value = 2 * value + (value > 0 ? low_bit : value < 0 ? -low_bit : 0);
  return planes;
}

TEST_P(HtBlocks, ACleanupInTheLastPlaneGivesItsMagnitudes) {
  EXPECT_TRUE(is_exactly(decode(ht_block_stream(0, {{{1, kExampleCleanup}}})), kExample));
}

TEST_P(HtBlocks, ACleanupInAHigherPlaneGivesMidPoints) {
  EXPECT_TRUE(is_exactly(decode(ht_block_stream(1, {{{1, kExampleCleanup}}})), doubled(1)));
}

TEST_P(HtBlocks, PlaceholderPassesSkipPlanes) {
  EXPECT_TRUE(is_exactly(decode(ht_block_stream(1, {{{4, kExampleCleanup}}})), kExample));
  EXPECT_TRUE(is_exactly(decode(ht_block_stream(1, {{{2, {}}}, {{2, kExampleCleanup}}})), kExample));
}

TEST_P(HtBlocks, RefinementInLaterLayersIsJoined) {
  const Data stream = ht_block_stream(1, {{{1, kExampleCleanup}}, {{1, {0, 0}}}, {{1, {0, 0}}}});
  EXPECT_TRUE(is_exactly(decode(stream), doubled(0)));
  EXPECT_TRUE(is_exactly(decode(stream, {.layers = 1}), doubled(1)));
}

TEST_P(HtBlocks, AnEmptyRefinementSegmentRefinesNothing) {
  EXPECT_TRUE(is_exactly(decode(ht_block_stream(1, {{{1, kExampleCleanup}, {2, {}}}})), doubled(1)));
}

TEST_P(HtBlocks, OnlyTheLastSetWithACleanupCounts) {
  const Data earlier = {0x00, 0x00, 0x03, 0x00};
  EXPECT_TRUE(
      is_exactly(decode(ht_block_stream(1, {{{1, earlier}, {2, {7}}}, {{1, kExampleCleanup}}})), kExample));
  EXPECT_TRUE(
      is_exactly(decode(ht_block_stream(1, {{{1, kExampleCleanup}, {2, {}}}, {{1, {}}}})), doubled(1)));
}

TEST_P(HtBlocks, AnImpossibleSuffixLengthIsDamageAndGivesZeros) {
  const Decoded decoded = decode(ht_block_stream(0, {{{1, first_bytes(kExampleCleanup, 11) + Data{0x40}}}}));
  EXPECT_EQ(decoded.damage, "tile 0: a code-block is corrupt");
  EXPECT_TRUE(matches(decoded.planes, {{{4, 4}, std::vector<i32>(16)}}));
}

TEST_P(HtBlocks, EveryBlockShapeGivesThePictureBack) {
  for (u32 width = 4; width <= 1024; width *= 2) {
    for (const u32 depth : {8, 20}) {
      const Recipe recipe{.size = {width + 5, 4096 / width + 3},
                          .channels = {{depth}},
                          .ht = true,
                          .levels = 0,
                          .block = {width, 4096 / width}};
      EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe))) << recipe;
    }
  }
}

ON_KERNEL_BACKENDS(HtBlocks);

using HtOnTheCpu = BackendTest;

TEST_P(HtOnTheCpu, AMarkerAmongTheMelBytesIsDamage) {
  for (std::size_t lead = 0; lead < 4; ++lead) {
    const Data cleanup = Data(lead, 0x50) + Data{0xFF, 0xA0, 0x24, 0xD6, 0x97, 0x54, 0x78, 0x00};
    EXPECT_TRUE(is_refused(decode(ht_block_stream(0, {{{1, cleanup}}})).status, Code::damaged,
                           "tile 0: a code-block is corrupt"));
  }
}

ON_BACKENDS(HtOnTheCpu, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
