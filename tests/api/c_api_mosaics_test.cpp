// The C API: pictures that are joined from tiles, resized or flipped.
#include <random>

#include "tests/support/c_api.h"

namespace jp2cuda::testing {
namespace {

class CMosaics : public CApiTest {
 protected:
  static constexpr u32 kTile = 32, kAcross = 3, kWidth = 90, kHeight = 150, kBackground = 200;

  CMosaics() {
    for (u32 i = 0; i < kAcross * 5; ++i) {
      const Recipe recipe{.size = {kTile, kTile}, .seed = i, .ht = i % 2 == 1};
      const Data tile = i == 4 ? Data() : encode(recipe);
      pictures.push_back(picture_of(recipe));
      tiles.push_back({file.size(), tile.size()});
      file.insert(file.end(), tile.begin(), tile.end());
    }
  }

  jp2cuda_status try_to_open() {
    const auto source = sized<jp2cuda_source>({.data = file.data(), .size = file.size()});
    level.tiles = tiles.data();
    level.tile_count = tiles.size();
    const auto described = sized<jp2cuda_mosaic>({.sources = &source,
                                                  .source_count = 1,
                                                  .levels = &level,
                                                  .level_count = 1,
                                                  .planes = 1,
                                                  .tile_channels = 3,
                                                  .type = JP2CUDA_UINT8,
                                                  .depth = 8,
                                                  .background = kBackground});
    jp2cuda_image* opened = nullptr;
    const jp2cuda_status status = jp2cuda_mosaic_open(&described, &opened, &error);
    mosaic = {opened, jp2cuda_image_close};
    return status;
  }

  static jp2cuda_selection window(u32 x, u32 y, u32 width, u32 height) {
    return sized<jp2cuda_selection>({.has_region = 1, .x = x, .y = y, .width = width, .height = height});
  }

  Planes expected(const jp2cuda_selection& asked) const {
    Planes planes(3, {{asked.width, asked.height}, {}});
    for (u32 c = 0; c < 3; ++c) {
      for (u32 i = 0; i < asked.width * asked.height; ++i) {
        const u32 x = asked.x + (asked.flip ? asked.width - 1 - i % asked.width : i % asked.width);
        const u32 y = asked.y + i / asked.width;
        const u32 tile = y / kTile * kAcross + x / kTile;
        const bool is_there = x < kWidth && y < kHeight && tiles[tile].size > 0;
        planes[c].values.push_back(is_there ? pictures[tile][c].values[y % kTile * kTile + x % kTile]
                                            : i32(kBackground));
      }
    }
    return planes;
  }

  Data file;
  std::vector<Planes> pictures;
  std::vector<jp2cuda_tile> tiles;
  jp2cuda_mosaic_level level = sized<jp2cuda_mosaic_level>(
      {.width = kWidth, .height = kHeight, .tile_width = kTile, .tile_height = kTile, .downsample = 1});
  CImage mosaic;
};

TEST_P(CMosaics, WindowsAreJoinedFromTilesAndTheBackground) {
  check(try_to_open());
  auto header = sized<jp2cuda_header>();
  check(jp2cuda_image_header(mosaic.get(), &header, &error));
  EXPECT_EQ((std::vector{header.width, header.height, header.channels}), (std::vector{kWidth, kHeight, 3U}));
  std::mt19937 random(1);
  for (i32 i = 0; i < 12; ++i) {
    jp2cuda_selection asked = window(random() % 100, random() % 160, 1 + random() % 70, 1 + random() % 70);
    asked.flip = i % 2;
    EXPECT_TRUE(matches(decode(mosaic, asked), expected(asked))) << asked.x << "," << asked.y;
  }
}

TEST_P(CMosaics, AJobDecodesASharedTileOnce) {
  check(try_to_open());
  const std::array windows{window(10, 70, 40, 40), window(20, 80, 40, 40), window(5, 66, 40, 40)};
  std::array<std::array<u8, 40 * 40 * 3>, 3> arrays{};
  std::array<jp2cuda_destination, 3> destinations{};
  std::vector<jp2cuda_item> items;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    destinations[i] = sized<jp2cuda_destination>({.data = arrays[i].data(), .size = arrays[i].size()});
    items.push_back({sizeof(jp2cuda_item), mosaic.get(), &windows[i], &destinations[i]});
  }
  check(wait(submit(items)));
  EXPECT_EQ(counter("frames-decoded"), 4U);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    EXPECT_EQ(Data(arrays[i].begin(), arrays[i].end()), interleaved(expected(windows[i])));
  }
}

TEST_P(CMosaics, AResizedLevelIsTheSameInManyWaves) {
  level = sized<jp2cuda_mosaic_level>({.width = 30 * kTile,
                                       .height = 24 * kTile,
                                       .tile_width = kTile,
                                       .tile_height = kTile,
                                       .downsample = 1});
  for (u32 i = 0; tiles.size() < 30 * 24; ++i) tiles.push_back(tiles[1 + 2 * (i % 7)]);
  check(try_to_open());
  const auto smaller = sized<jp2cuda_selection>({.resize_width = 100, .resize_height = 77});
  const Planes at_once = decode(mosaic, smaller);
  own_decoder.reset();
  options.max_memory = 8 << 20;
  EXPECT_TRUE(matches(decode(mosaic, smaller), at_once));
}

TEST_P(CMosaics, ABoxMayBeginBetweenPixels) {
  check(try_to_open());
  const Planes wider = expected(window(20, 70, 31, 4));
  const Planes blended = decode(mosaic, sized<jp2cuda_selection>({.resize_width = 30,
                                                                  .resize_height = 4,
                                                                  .has_box = 1,
                                                                  .box_x = 20.25,
                                                                  .box_y = 70,
                                                                  .box_width = 30,
                                                                  .box_height = 4}));
  for (u32 i = 0; i < 30 * 4; ++i) {
    const i32* left = &wider[1].values[i / 30 * 31 + i % 30];
    ASSERT_NEAR(blended[1].values[i], 0.75 * left[0] + 0.25 * left[1], 0.51) << i;
  }
}

TEST_P(CMosaics, ABrokenTileIsDamageThatShowsTheBackground) {
  file[tiles[1].offset] = 0;
  tiles[2].offset = ~u64(0) - 5;
  check(try_to_open());
  for (const u32 tile : {1U, 2U}) {
    const jp2cuda_selection asked = window(kTile * tile, 0, 8, 8);
    Data array(8 * 8 * 3);
    EXPECT_TRUE(
        fails(run(mosaic, sized<jp2cuda_destination>({.data = array.data(), .size = array.size()}), asked),
              JP2CUDA_DAMAGED, "tile " + std::to_string(tile)));
    EXPECT_EQ(array, Data(array.size(), kBackground));
  }
}

TEST_P(CMosaics, AWrongDescriptionIsRefused) {
  tiles[3].source = 1;
  EXPECT_TRUE(fails(try_to_open(), JP2CUDA_BAD_REQUEST, "source"));
  tiles.resize(3);
  EXPECT_NE(try_to_open(), JP2CUDA_OK);
  EXPECT_EQ(mosaic, nullptr);
}

TEST_P(CMosaics, APictureIsHalvedByATriangleFilter) {
  const Recipe recipe{.size = {16, 1}, .channels = {{8}}, .levels = 0};
  const Data row = encode(recipe);
  const std::vector<i32> in = picture_of(recipe)[0].values;
  const Planes out = decode(open(row), sized<jp2cuda_selection>({.resize_width = 8, .resize_height = 1}));
  for (std::size_t x = 1; x < 7; ++x) {
    EXPECT_NEAR(out[0].values[x], (in[2 * x - 1] + 3 * in[2 * x] + 3 * in[2 * x + 1] + in[2 * x + 2]) / 8.0,
                0.51);
  }
}

ON_ALL_BACKENDS(CMosaics);

}  // namespace
}  // namespace jp2cuda::testing
