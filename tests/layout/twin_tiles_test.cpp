// Tiles that are cut into precincts and code-blocks alike share one layout.
#include <random>
#include <set>

#include "core/batch/batch_reader.h"
#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

std::size_t layouts_of(const Recipe& recipe, const Selection& selection = {}) {
  const Data stream = encode(recipe);
  Task task({value_of(Image::open(stream)), selection, {}}, {ChannelLayout{}});
  task.whole = task.source().selected_area(selection);
  LayoutCache cache(0);
  BatchReader reader(std::pmr::get_default_resource());
  const Slice slice{&task, task.whole};
  reader.find_layouts({&slice, 1}, cache, {});
  reader.read_packets(cache, {});
  std::set<const TileLayout*> layouts;
  for (const JobLists::Tile& tile : reader.pictures().front().runs.front()->jobs.tiles) {
    layouts.insert(tile.layout.get());
  }
  return layouts.size();
}

TEST(TwinTiles, LeaveOneLayoutForTheInsideOneForEachEdgeAndOneForTheCorner) {
  EXPECT_EQ(layouts_of({.size = {128, 96}, .tile = {32, 16}}), 1U);
  EXPECT_EQ(layouts_of({.size = {140, 100}, .tile = {32, 16}}, {.reduce = 1}), 4U);
  EXPECT_EQ(layouts_of({.size = {100, 96}, .tile = {100, 16}}), 1U);
}

TEST(TwinTiles, AreNotThoseThatARegionCutsOrThatLieOffTheGrid) {
  EXPECT_EQ(layouts_of({.size = {128, 128}, .tile = {32, 32}}, {.region = Rect{1, 1, 126, 126}}), 12U + 1);
  EXPECT_EQ(layouts_of({.size = {96, 96}, .tile = {24, 24}}), 16U);
  EXPECT_EQ(layouts_of({.size = {128, 64}, .channels = {{8, false, 3, 1}}, .tile = {32, 32}}), 4U);
  EXPECT_EQ(layouts_of({.size = {128, 128}, .origin = {8, 8}, .tile = {32, 32}, .tile_origin = {8, 8}}), 16U);
}

using TwinTilePixels = BackendTest;

// OpenJPEG's encoder fails on thinner tiles. The second decode finds the layouts in the cache.
TEST_P(TwinTilePixels, AreExactWhateverIsLargerThanTheTile) {
  for (u32 seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](u32 most) { return u32(random() % (most + 1)); };
    Recipe recipe{.size = {72 + 8 * up_to(4), 72 + 8 * up_to(4)},
                  .channels = {{8}, {8, false, 1 + up_to(1), 1 + up_to(1)}},
                  .levels = up_to(2),
                  .block = {4U << up_to(3), 4U << up_to(3)},
                  .origin = {8 * up_to(1), 8 * up_to(1)},
                  .tile = {16U << up_to(1), 16U << up_to(1)},
                  .order = up_to(4)};
    for (u32 level = 0; seed % 2 && level <= recipe.levels; ++level) {
      recipe.precincts.push_back({2 + up_to(4), 2 + up_to(4)});
    }
    const Data stream = encode(recipe);
    const Header header = value_of(Image::open(stream)).header();
    const Selection part{.reduce = std::min(recipe.levels, 1U), .region = Rect{up_to(9), up_to(9), 40, 40}};
    const Planes reduced = decode_with_reference(stream, part).value();
    for (int round = 0; round < 2; ++round) {
      EXPECT_TRUE(is_exactly(decode(stream), picture_of(recipe))) << recipe;
      EXPECT_TRUE(is_exactly(decode(stream, part), crop(reduced, header, part))) << recipe;
    }
  }
}

ON_KERNEL_BACKENDS(TwinTilePixels);

}  // namespace
}  // namespace jp2cuda::testing
