// A cached layout never gives a stale answer, and the cache is bounded.
#include "core/layout/layout_cache.h"
#include "tests/api/jobs.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

Data main_segment(const Dissected& stream, u16 code) {
  const std::size_t body = stream.find(code);
  return slice(stream.main_header, body - 4,
               body - 2 + 256 * stream.main_header[body - 2] + stream.main_header[body - 1]);
}

// The base, and for each thing that a layout might follow from, a recipe that differs in that alone.
std::vector<Recipe> near_twins(const Recipe& base) {
  std::vector<Recipe> recipes{base};
  const auto twin = [&]() -> Recipe& { return recipes.emplace_back(base); };
  twin().seed = 2;
  twin().size.width -= 1;
  twin().size.height -= 1;
  twin().origin = {1, 0};
  twin().channels[1].depth = 7;
  twin().channels[2].is_signed = true;
  twin().channels[2].step_y = 2;
  twin().channels.pop_back();
  twin().ht = true;
  twin().reversible = false;
  twin().color_transform = true;
  twin().levels = 1;
  twin().block = {8, 16};
  twin().tile = {32, 24};
  twin().precincts = {{4, 4}, {3, 3}, {3, 3}};
  twin().order = 4;
  twin().style = 1;
  twin().ratios = {6, 0};
  twin().eph = true;
  twin().progression_change = true;
  twin().roi_shift = 4;
  return recipes;
}

class CachedLayouts : public BackendTest {
 protected:
  // Each stream follows the first, and then the one before it.
  void expect_each_exact(const std::vector<Data>& streams) {
    const auto check = [&](std::size_t i) {
      const i64 tolerance = rounding_tolerance(value_of(Image::open(streams[i])).header());
      EXPECT_TRUE(is_exactly(decode(streams[i]), decode_with_reference(streams[i]).value(), tolerance)) << i;
    };
    for (std::size_t i = 0; i < streams.size(); ++i) {
      check(0);
      check(i);
    }
    for (std::size_t i = 0; i < streams.size(); ++i) check(i);
  }

  const Recipe base{.size = {50, 40}, .block = {16, 16}, .tile = {32, 32}};
};

TEST_P(CachedLayouts, AChangeInTheMainHeaderIsSeen) {
  std::vector<Data> streams;
  for (const Recipe& recipe : near_twins(base)) streams.push_back(encode(recipe));
  expect_each_exact(streams);
}

TEST_P(CachedLayouts, AChangeInATilesOwnHeaderIsSeen) {
  const Dissected first(encode(base));
  std::vector<Data> streams{first.join()};
  for (const Recipe& recipe : near_twins(base)) {
    const Dissected other(encode(recipe));
    if (recipe.ht || recipe.progression_change || recipe.roi_shift ||
        main_segment(other, marker::kSiz) != main_segment(first, marker::kSiz)) {
      continue;
    }
    Dissected mixed = first;
    mixed.parts[1].body = other.parts[1].body;
    mixed.parts[1].header = main_segment(other, marker::kCod) + main_segment(other, marker::kQcd);
    streams.push_back(mixed.join());
  }
  ASSERT_GT(streams.size(), 10U);
  expect_each_exact(streams);
}

TEST_P(CachedLayouts, StepsBelongToThePicture) {
  Recipe recipe = base;
  recipe.reversible = false;
  Dissected stream(encode(recipe));
  std::vector<Data> streams;
  for (u32 subband = 0; subband < 7; ++subband) {
    streams.push_back(stream.join());
    stream.main_header[stream.find(marker::kQcd) + 1 + 2 * subband] ^= 4;  // the mantissa's top bit
  }
  expect_each_exact(streams);
}

TEST_P(CachedLayouts, AMissingTileIsNotRemembered) {
  Dissected stream(encode(base));
  stream.parts.erase(stream.parts.begin() + 1);
  for (int round = 0; round < 2; ++round) {
    const Decoded holed = decode(stream.join());
    EXPECT_EQ(holed.damage, "tile 1 is missing");
    EXPECT_EQ(holed.planes.at(0).at(40, 10), 128);
    EXPECT_TRUE(is_exactly(decode(encode(base)), picture_of(base)));
  }
}

TEST_P(CachedLayouts, AChangeOfSelectionIsSeen) {
  Recipe recipe = base;
  recipe.ratios = {6, 0};
  const Data stream = encode(recipe);
  const Header header = value_of(Image::open(stream)).header();
  std::mt19937 random(1);
  for (int i = 0; i < 100; ++i) {
    const Selection selection{pick(random, 0, 1), pick(random, 0, 1),
                              Rect{pick(random, 0, 1), 3 * pick(random, 0, 1), pick(random, 35, 36), 34}};
    EXPECT_TRUE(is_exactly(decode(stream, selection),
                           crop(decode_with_reference(stream, selection).value(), header, selection)));
  }
}

// The right answer is that of a decoder that has seen nothing else.
TEST_P(CachedLayouts, AChangeOfFormatColourOrPaletteIsSeen) {
  const Data gray = encode({.size = {20, 12}, .channels = {{2}}});
  const Data colour = encode({.size = {20, 12}});
  const auto palette = [](u32 seed) {
    return colr(16) + box("pclr", Data{0, 4, 3, 7, 7, 7} + noise(12, seed));
  };
  const Data swapped = box("cdef", {0, 3, 0, 0, 0, 0, 0, 3, 0, 1, 0, 0, 0, 2, 0, 2, 0, 0, 0, 1});
  for (const Data& file : {jp2_file(gray, palette(1)), jp2_file(gray, palette(2)), gray, colour,
                           jp2_file(colour, colr(18)), jp2_file(colour, colr(16) + swapped)}) {
    const Image image = value_of(Image::open(file));
    const Appearance appearance = value_of(image.appearance());
    std::vector<Layout> layouts{ChannelLayout{1}, ChannelLayout{2}};
    for (const PixelFormat format : {PixelFormat::rgb, PixelFormat::bgr, PixelFormat::i420}) {
      for (const bool full_range : {false, true}) {
        layouts.emplace_back(PictureLayout{format, appearance, {.full_range = full_range}});
      }
    }
    layouts.emplace_back(PictureLayout{PixelFormat::i420, appearance, {}, true});
    for (const Layout& layout : layouts) {
      const auto pixels_from = [&](Decoder& used) {
        const HostPlanes out(value_of(image.extent()), layout);
        EXPECT_EQ(used.submit({image, {}, out.destination}).message, "");
        EXPECT_EQ(used.receive().value().status.message, "");
        return out.memory;
      };
      Decoder fresh = value_of(Decoder::create({GetParam()}));
      EXPECT_TRUE(pixels_from(decoder()) == pixels_from(fresh));
    }
  }
}

ON_KERNEL_BACKENDS(CachedLayouts);

TEST(LayoutCaches, KeepTheLatestUsedWithinTheirBound) {
  const Job job({.size = {400, 20}});
  const Layout channels = ChannelLayout{};
  LayoutCache cache(20000);
  const auto find = [&](u32 width) {
    const Area area{0, 0, width, 20};
    return cache.find({job.image.source(), channels, 0, area, area});
  };
  const auto first = find(1);
  const auto second = find(2);
  cache.keep(first);
  cache.keep(second);
  for (u32 width = 3; width < 400; ++width) {
    cache.keep(find(width));
    EXPECT_EQ(find(1), first);
    EXPECT_LE(cache.bytes(), 20000U);
  }
  EXPECT_NE(find(2), second);
}

TEST(LayoutCaches, CropsThatNeverComeAgainDoNotFillIt) {
  const Job job({.size = {400, 100}});
  const Layout channels = ChannelLayout{};
  LayoutCache cache(1 << 30);
  const auto find = [&](u32 number) {
    const Area area{0, 0, 1 + number % 400, 1 + number / 400};
    return cache.find({job.image.source(), channels, 0, area, area});
  };
  for (u32 number = 0; number < 30000; ++number) cache.keep(find(number));
  EXPECT_LT(cache.bytes(), 5U << 20);
  const auto again = find(29999);
  EXPECT_NE(find(29999), again);
  cache.keep(again);
  EXPECT_EQ(find(29999), again);
}

}  // namespace
}  // namespace jp2cuda::testing
