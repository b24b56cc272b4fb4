// How much of a scene is read for a window or an overview, and that no fault of TLM or PLT changes a sample.
#include <deque>
#include <future>
#include <numeric>
#include <thread>

#include "tests/io/reading_test.h"

namespace jp2cuda::testing {
namespace {

constexpr u32 kSceneTileSide = 1024;
constexpr u32 kScenePrecinctSide = 128;
constexpr u32 kSceneLevels = 4;
constexpr u32 kRpcl = 2;

Recipe scene_tile(bool plt, char tile_parts_by = 0) {
  return {.size = {kSceneTileSide, kSceneTileSide},
          .channels = {{15}},
          .levels = kSceneLevels,
          .precincts = std::vector<Size>(kSceneLevels + 1, {7, 7}),
          .order = kRpcl,
          .plt = plt,
          .tile_parts_by = tile_parts_by};
}

// The bytes of a tile's packets that a square window depends on, by PLT. They are in the order of resolution,
// row and column, and the 5/3 filter reaches two samples (T.800 B.12.1.3, F.3.8.1).
u64 bytes_behind(const Dissected& tile, i32 begin, i32 end, u32 reduce = 0) {
  std::vector<u64> lengths;
  for (const Dissected::Part& part : tile.parts) {
    std::ranges::copy(packet_lengths(part), std::back_inserter(lengths));
  }
  u64 bytes = 0;
  std::size_t first = lengths.size();
  for (u32 level = 0; level <= kSceneLevels; ++level, begin = (begin - 1) / 2, end = (end + 2) / 2) {
    const auto across = i32(ceil_div(kSceneTileSide >> level, kScenePrecinctSide));
    const i32 low = std::max(begin - 1, 0) / i32(kScenePrecinctSide);
    const i32 high = std::min(end / i32(kScenePrecinctSide), across - 1);
    first -= std::size_t(across) * across;
    for (i32 y = low; y <= high && level >= reduce; ++y) {
      for (i32 x = low; x <= high; ++x) bytes += lengths.at(first + std::size_t(y) * across + x);
    }
  }
  return bytes;
}

Recipe random_scene(std::mt19937& random, bool ht) {
  Recipe recipe{.size = {64 * pick(random, 1, 2) + pick(random, 16, 40), 64 * pick(random, 1, 2) + 19},
                .channels = std::vector(pick(random, 0, 1) ? 3 : 1, Channel{8}),
                .ht = ht,
                .reversible = pick(random, 0, 1) == 1,
                .levels = pick(random, 0, 3),
                .block = {16, 8},
                .origin = {pick(random, 0, 9), pick(random, 0, 9)},
                .tile = pick(random, 0, 2) ? Size{64, 64} : Size{},
                .order = pick(random, 0, 4)};
  recipe.precincts.assign(recipe.levels + 1, {pick(random, 4, 6), pick(random, 4, 6)});
  recipe.color_transform = recipe.channels.size() == 3 && pick(random, 0, 1);
  if (ht) return recipe;
  recipe.ratios = {12, 5, 0};
  recipe.sop = pick(random, 0, 2) == 0;
  recipe.eph = pick(random, 0, 2) == 0;
  recipe.plt = pick(random, 0, 2) > 0;
  recipe.tile_parts_by = recipe.order < 3 && pick(random, 0, 1) ? 'R' : 0;
  return recipe;
}

class Scenes : public ReadingTest {
 protected:
  struct Traffic {
    u64 bytes = 0;
    std::size_t reads = 0;
  };

  // Of opening and decoding, whose samples must be those that memory gives.
  Traffic traffic(const Data& file, const Selection& selection, u64 request_cost = 0) {
    const auto reader = std::make_shared<LoggingReader>(file, RangeReader::Traits{request_cost});
    EXPECT_TRUE(is_exactly(decode_from(reader, selection), decode(file, selection).planes));
    Traffic sum{0, reader->log.size()};
    for (const ByteRange& range : reader->log) sum.bytes += range.length;
    return sum;
  }

  static Data scene(const Data& tile, Size tiles, bool tlm = true) {
    const Data stream = mosaic(tile, tiles);
    return jp2_file(tlm ? with_tlm(Dissected(stream)).join() : stream);
  }

  static constexpr u64 kSlack = 256 << 10;
  const Selection window{.region = Rect{kSceneTileSide + 300, 300, 256, 256}};
};

TEST_P(Scenes, AWindowTakesAtMostTwiceItsPacketsInSixteenReads) {
  for (const char tile_parts_by : {'\0', 'R'}) {
    const Data tile = encode(scene_tile(true, tile_parts_by));
    const Traffic small = traffic(scene(tile, {2, 1}), window);
    const u64 bound = 2 * bytes_behind(Dissected(tile), 300, 556) + kSlack;
    ASSERT_LT(bound, tile.size());
    EXPECT_LE(small.bytes, bound);
    EXPECT_LE(small.reads, 16U);

    const Data large = scene(tile, {5, 4});
    EXPECT_LE(traffic(large, window).bytes, small.bytes + 18 * 6 * Dissected(tile).parts.size());
    EXPECT_LE(traffic(large, window, 4 << 20).reads, 5U);
  }
}

TEST_P(Scenes, WithoutPltAWindowTakesItsTileAndWithoutTlmAHopForEachBefore) {
  const Data tile = encode(scene_tile(false));
  EXPECT_LE(traffic(scene(tile, {5, 4}), window).bytes, tile.size() + (64 << 10));
  const Traffic hopping = traffic(scene(tile, {5, 4}, false), window);
  EXPECT_LE(hopping.bytes, tile.size() + (64 << 10));
  EXPECT_LE(hopping.reads, 8U);
}

TEST_P(Scenes, AnOverviewTakesOnlyItsShare) {
  const u64 share = 6 * bytes_behind(Dissected(encode(scene_tile(true))), 0, kSceneTileSide, 2);
  for (const Recipe& tile : {scene_tile(true), scene_tile(false), scene_tile(false, 'R')}) {
    EXPECT_LE(traffic(scene(encode(tile), {3, 2}), {.reduce = 2}).bytes, share * 3 / 2 + (64 << 10)) << tile;
  }
}

TEST_P(Scenes, RandomSelectionsGiveWhatMemoryGives) {
  u32 encoded = 0;
  for (u32 seed = 0; seed < 60 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const Recipe recipe = random_scene(random, seed % 6 == 5);
    const Data stream = encode(recipe);
    if (stream.empty()) continue;
    ++encoded;
    const Data file =
        seed % 2 ? jp2_file(stream) : with_tlm(Dissected(stream), seed % 4 ? 0x50 : 0x60).join();
    for (u32 reduce = 0; reduce <= recipe.levels; ++reduce) {
      SCOPED_TRACE(::testing::Message() << recipe << ", reduce " << reduce);
      const Rect region{pick(random, 0, recipe.size.width - 1), pick(random, 0, recipe.size.height - 1),
                        pick(random, 1, 30) << reduce, pick(random, 1, 30) << reduce};
      expect_same_samples(file, file, {reduce, pick(random, 0, 2), region});
    }
  }
  EXPECT_GE(encoded, 40U);
}

TEST_P(Scenes, RandomWindowsOfOneImageShareTheirBytesAndGiveWhatMemoryGives) {
  u32 encoded = 0;
  for (u32 seed = 100; seed < 112 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const Recipe recipe = random_scene(random, false);
    const Data stream = encode(recipe);
    if (stream.empty()) continue;
    ++encoded;
    const Data file = jp2_file(stream);
    const auto reader = std::make_shared<LoggingReader>(file, RangeReader::Traits{.is_local = seed % 2 == 0});
    const Image image = value_of(open_source(ByteSource(reader)));
    SCOPED_TRACE(recipe);
    std::vector<Selection> selections;
    std::vector<Planes> expected;
    while (selections.size() < 8) {
      const u32 reduce = pick(random, 0, std::min(recipe.levels, 1U));
      selections.push_back(
          {reduce, pick(random, 0, 1), Rect{pick(random, 0, 70), pick(random, 0, 70), 8U << reduce, 8}});
      expected.push_back(decode(file, selections.back()).planes);
    }
    for (u32 round = 0; round < 2; ++round) {
      reader->log.clear();
      std::deque<HostPlanes> outs;
      for (const Selection& selection : selections) {
        outs.emplace_back(value_of(image.extent(selection)), ChannelLayout{});
        ASSERT_EQ(decoder().submit({image, selection, outs.back().destination}).message, "");
      }
      for (std::size_t i = 0; i < outs.size(); ++i) {
        const Frame frame = decoder().receive().value();
        EXPECT_TRUE(is_exactly({frame.status, frame.damage, outs[i].channels()}, expected[i]));
      }
    }
    for (const ByteRange& range : reader->log) EXPECT_EQ(range.length, 1U);  // looks for a change of the file
  }
  EXPECT_GE(encoded, 6U);
}

TEST_P(Scenes, NoFaultOfTheIndexesChangesASample) {
  const Dissected sound(encode({.size = {192, 128},
                                .channels = {{12}},
                                .block = {16, 16},
                                .tile = {96, 64},
                                .precincts = {{5, 5}, {5, 5}, {5, 5}},
                                .order = kRpcl,
                                .ratios = {6, 0},
                                .plt = true,
                                .tile_parts_by = 'R'}));
  std::vector<Data> files;
  const auto add = [&](const auto& change) {
    for (const bool before_tlm : {true, false}) {
      Dissected stream = before_tlm ? sound : with_tlm(sound);
      change(stream);
      files.push_back(jp2_file((before_tlm ? with_tlm(stream) : stream).join()));
      if (before_tlm) files.push_back(jp2_file(stream.join()));
    }
  };
  add([](Dissected& stream) { stream.parts[10].header.clear(); });
  add([](Dissected& stream) { std::swap(stream.parts[2].header, stream.parts[11].header); });
  add([](Dissected& stream) { std::rotate(&stream.parts[0], &stream.parts[3], &stream.parts[6]); });
  add([](Dissected& stream) { std::swap(stream.parts[9], stream.parts[11]); });
  add([](Dissected& stream) { stream.parts[4].false_length = 77; });
  add([](Dissected& stream) { stream.parts[11].false_length = 0; });
  for (const u32 count : {0, 2}) {
    add([&](Dissected& stream) {
      for (Dissected::Part& part : stream.parts) part.count = count;
      std::ranges::stable_sort(stream.parts, {}, &Dissected::Part::index);
    });
  }
  // These keep the sums right.
  std::mt19937 random(1);
  for (u32 i = 0; i < 40; ++i) {
    Dissected stream = with_tlm(sound);
    Data& plt = stream.parts[11 - i % 2].header;
    const std::size_t tlm = stream.find(0xFF55) + 2;
    const auto entry = [&] { return &stream.main_header[tlm + 6 * pick(random, 6, 11)]; };
    if (i % 4 == 0) entry()[1] = u8(pick(random, 0, 4));
    if (i % 4 == 1) std::swap(entry()[5], entry()[5]);
    if (i % 4 >= 2) {
      std::vector<u8*> last_bytes;
      for (u8& byte : std::span(plt).subspan(5)) {
        if (byte < 0x80) last_bytes.push_back(&byte);
      }
      std::swap(*last_bytes[random() % last_bytes.size()], *last_bytes[random() % last_bytes.size()]);
    }
    files.push_back(jp2_file(stream.join()));
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    SCOPED_TRACE(i);
    expect_same_samples(files[i], sound.join(), {.region = Rect{150, 100, 20, 20}});
    expect_same_samples(files[i], sound.join(), {.reduce = 1});
  }
}

// PLT joins a wanted packet to the next, and so gives the place of a later one's neighbour. They would
// all parse, as the precincts are alike.
TEST_P(Scenes, APacketThatIsShorterThanPltSaysIsNoticed) {
  const Dissected sound(encode({.size = {256, 64},
                                .channels = {{8}},
                                .levels = 0,
                                .block = {32, 32},
                                .precincts = {{5, 5}},
                                .plt = true}));
  std::vector<u64> lengths = packet_lengths(sound.parts[0]);
  ASSERT_EQ(lengths.size(), 16U);
  lengths[0] += lengths[1];
  lengths.erase(lengths.begin() + 1);
  lengths.back() -= 1;
  lengths.push_back(1);
  Dissected stream = sound;
  stream.parts[0].header = plt_of(lengths);
  for (const u32 height : {8, 64}) {
    expect_same_samples(jp2_file(stream.join()), sound.join(), {.region = Rect{0, 0, 8, height}});
  }
}

TEST_P(Scenes, ATilesOwnHeaderMayMakeItCostlierThanTheMainOneSays) {
  const Recipe recipe{.size = {1024, 1536}, .channels = {{8}}, .block = {4, 4}};
  Dissected stream(encode(recipe));
  const std::size_t cod = stream.find(0xFF52);
  stream.parts[0].header = slice(stream.main_header, cod - 4, cod + 10);
  overwrite(stream.main_header, cod + 6, {4, 4});
  const Data file = stream.join();
  expect_same_samples(file, file, {.reduce = 2, .region = Rect{0, 0, 8, 8}});
}

TEST_P(Scenes, SlowReadsRunTogetherAndAHungOneCanBeCancelled) {
  const Data file = scene(encode({.size = {128, 128}, .order = kRpcl}), {16, 4});
  const auto reader = std::make_shared<LoggingReader>(file);
  const Image image = value_of(open_source(ByteSource(reader)));
  std::promise<void> release;
  std::atomic<u32> waiting = 0;
  reader->before_reading = [&, released = release.get_future().share()] {
    ++waiting;
    released.wait();
  };
  const Selection column{.region = Rect{512, 0, 128, 512}};
  const HostPlanes out(value_of(image.extent(column)), ChannelLayout{});
  ASSERT_EQ(decoder().submit({image, column, out.destination}).message, "");
  for (u32 tries = 0; waiting < 4 && tries < 20000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(waiting, 4U);
  decoder().cancel();
  EXPECT_EQ(decoder().receive().value().status.code, Code::cancelled);
  release.set_value();
  EXPECT_TRUE(is_exactly(decode_image(image, column), decode(file, column).planes));
}

// It is read again only if the first slice proves too large.
TEST_P(Scenes, SlicesOfOneTileDoNotEachReadIt) {
  const Recipe recipe{.size = {512, 1024}, .channels = {{12}}, .order = kRpcl};
  const Data file = jp2_file(encode(recipe));
  config.max_memory = 2 << 20;
  EXPECT_LE(traffic(file, {.region = Rect{1, 1, 510, 1020}}).bytes, 2 * file.size() + (64 << 10));
}

ON_ALL_BACKENDS(Scenes);

TEST(JoiningRanges, TakesTheSmallestGapsThatItCanAfford) {
  const std::vector<ByteRange> ranges{{100, 10}, {0, 10}, {15, 10}, {20, 2}, {45, 5}};
  using Ranges = std::vector<ByteRange>;
  EXPECT_EQ(join_ranges(ranges, 0, 0), (Ranges{{0, 10}, {15, 10}, {45, 5}, {100, 10}}));
  EXPECT_EQ(join_ranges(ranges, 0, 24), (Ranges{{0, 25}, {45, 5}, {100, 10}}));
  EXPECT_EQ(join_ranges(ranges, 20, 0), (Ranges{{0, 50}, {100, 10}}));
  EXPECT_EQ(join_ranges(ranges, 0, 75), (Ranges{{0, 110}}));
}

}  // namespace
}  // namespace jp2cuda::testing
