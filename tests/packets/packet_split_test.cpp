// Threads share one tile's packets where PLT, SOP or tile-parts tell their places, and never trust those.
#include <random>

#include "core/base/tuning.h"
#include "core/image/source.h"
#include "core/packets/found_packets.h"
#include "core/packets/tile_index.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

constexpr u32 kShares = 3 * tuning::kPacketSharesPerThread;

// One tile of 6,912 code-blocks, which is enough for three threads.
Recipe many_blocks(u32 order) {
  return {.size = {192, 192},
          .block = {4, 4},
          .precincts = {{5, 5}, {4, 4}, {3, 3}},
          .order = order,
          .ratios = {9, 3, 0}};
}

Recipe with_plt(Recipe recipe) {
  recipe.plt = true;
  return recipe;
}

Recipe with_sop(Recipe recipe) {
  recipe.sop = recipe.eph = true;
  return recipe;
}

Recipe in_tile_parts(u32 order, char by) {
  Recipe recipe = many_blocks(order);
  recipe.tile_parts_by = by;
  return recipe;
}

// The lengths still add up, but an early packet and a late one have each other's.
Data with_false_plt(const Recipe& recipe) {
  Dissected stream(encode(recipe));
  Data& plt = stream.parts[0].header;
  const auto is_last_byte = [](u8 byte) { return byte < 0x80; };
  const auto first = std::find_if(plt.begin() + 5, plt.end(), is_last_byte);
  std::iter_swap(first, std::find_if(plt.rbegin(), plt.rend(),
                                     [&](u8 byte) { return is_last_byte(byte) && byte != *first; }));
  return stream.join();
}

std::size_t shares_of(const Data& stream, const std::string& damage = "") {
  const Image image = value_of(Image::open(stream));
  WorkerPool workers(3);
  WorkAllowance allowance(stream.size(), 0);
  TileIndex index;
  const Codestream& codestream = image.source().codestream;
  index.read(codestream, 0, codestream.read_tile(0, codestream.source()), {}, nullptr, allowance,
             Team(workers, 3));
  EXPECT_EQ(index.damage(), damage);
  return std::ranges::count_if(index.stores(),
                               [](const auto& store) { return !store.contributions().empty(); });
}

TEST(PacketSplits, FollowPltInEveryProgression) {
  for (u32 order = 0; order < 5; ++order) {
    EXPECT_EQ(shares_of(encode(with_plt(many_blocks(order)))), kShares) << order;
  }
}

TEST(PacketSplits, FollowSopMarkersThatCountOn) {
  for (u32 order = 0; order < 5; ++order) {
    EXPECT_EQ(shares_of(encode(with_sop(many_blocks(order)))), kShares) << order;
  }
  EXPECT_EQ(shares_of(encode(with_sop(in_tile_parts(0, 'L')))), kShares);
  Dissected misnumbered(encode(with_sop(many_blocks(0))));
  Data& body = misnumbered.parts[0].body;
  ++body[find_sop(body, body.size() / 2) + 4];
  EXPECT_EQ(shares_of(misnumbered.join()), 1U);
}

TEST(PacketSplits, FollowTilePartsOfOneComponentOrResolutionEach) {
  EXPECT_EQ(shares_of(encode(in_tile_parts(4, 'C'))), 3U);
  EXPECT_EQ(shares_of(encode(in_tile_parts(2, 'R'))), 3U);
}

// Its place and its length are right, but it stands for a packet that is lost.
TEST(PacketSplits, DoNotHideTheLossesOfAMendedStream) {
  Recipe recipe = in_tile_parts(4, 'C');
  Planes picture = picture_of(recipe);
  std::ranges::fill(picture[2].values, 128);
  Dissected stream(encode(recipe, picture));
  stream.parts[2].body.back() = kLostPacket;
  EXPECT_EQ(shares_of(stream.join(), "tile 0: some of its packets were lost"), 1U);
}

TEST(PacketSplits, AreGivenUpWithoutTrueLengths) {
  EXPECT_EQ(shares_of(encode(many_blocks(0))), 1U);
  EXPECT_EQ(shares_of(with_false_plt(with_plt(many_blocks(0)))), 1U);
  EXPECT_EQ(shares_of(encode(in_tile_parts(0, 'L'))), 1U);
}

// The damage, and the bytes that the blocks were given.
std::pair<std::string, u64> outcome_of(const Data& stream, const Team& team) {
  const Image image = value_of(Image::open(stream));
  WorkAllowance allowance(stream.size(), 0);
  TileIndex index;
  const Codestream& codestream = image.source().codestream;
  index.read(codestream, 0, codestream.read_tile(0, codestream.source()), {}, nullptr, allowance, team);
  u64 bytes = 0;
  for (const PrecinctStore& store : index.stores()) {
    for (const Contribution& contribution : store.contributions()) bytes += contribution.length;
  }
  return {index.damage(), bytes};
}

TEST(PacketSplits, EndAsOneThreadDoesWhereverMarkersAreHurtMovedOrAdded) {
  WorkerPool workers(3);
  std::mt19937 random(1);
  for (const Recipe& recipe : {with_sop(many_blocks(2)), with_sop(in_tile_parts(0, 'L'))}) {
    const Dissected sound(encode(recipe));
    for (u32 round = 0; round < 100; ++round) {
      Dissected stream = sound;
      Data& body = stream.parts[random() % stream.parts.size()].body;
      const std::size_t at = find_sop(body, round % 10 ? random() % (body.size() / 2) : 0);
      const Data sop = slice(body, at, at + marker::kSopBytes);
      if (round % 3 != 0) body[at + random() % (marker::kSopBytes + 2)] = u8(random());
      if (round % 3 != 1) overwrite(body, random() % (body.size() - sop.size()), sop);
      const Data bytes = stream.join();
      EXPECT_EQ(outcome_of(bytes, Team(workers, 3)), outcome_of(bytes, {})) << round;
    }
  }
}

using SplitPackets = BackendTest;

TEST_P(SplitPackets, GiveThePixelsThatOneThreadDoes) {
  config.max_threads = 3;
  for (const Data& stream : {encode(with_plt(many_blocks(0))), encode(with_plt(in_tile_parts(0, 'R'))),
                             encode(in_tile_parts(4, 'C')), encode(with_sop(many_blocks(2))),
                             with_false_plt(with_plt(many_blocks(2)))}) {
    EXPECT_TRUE(is_exactly(decode(stream), picture_of(many_blocks(0))));
    const Selection selection{.layers = 2};
    EXPECT_TRUE(is_exactly(decode(stream, selection), decode_with_reference(stream, selection).value()));
  }
}

TEST_P(SplitPackets, ReportTheDamageThatOneThreadDoes) {
  config.max_threads = 3;
  Decoder serial = value_of(Decoder::create({.backend = GetParam(), .max_threads = 1}));
  Dissected noisy(encode(with_plt(many_blocks(2))));
  overwrite(noisy.parts[0].body, noisy.parts[0].body.size() / 2, noise(4000, 1));
  Dissected lossy(encode(with_sop(many_blocks(2))));
  Data& body = lossy.parts[0].body;
  const auto lost = body.begin() + i64(find_sop(body, body.size() / 2));
  body.erase(lost, body.begin() + i64(find_sop(body, lost - body.begin() + 1)));
  for (const Data& stream : {noisy.join(), lossy.join()}) {
    const Decoded expected = testing::decode(serial, stream);
    const Decoded decoded = decode(stream);
    EXPECT_NE(expected.damage, "");
    EXPECT_EQ(decoded.damage, expected.damage);
    EXPECT_TRUE(matches(decoded.planes, expected.planes));
  }
}

ON_KERNEL_BACKENDS(SplitPackets);

}  // namespace
}  // namespace jp2cuda::testing
