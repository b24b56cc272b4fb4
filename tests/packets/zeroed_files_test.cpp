// Files in which zeros have taken the place of data, and whole ones that merely have zeros.
#include "tests/io/reading_test.h"

namespace jp2cuda::testing {
namespace {

Data zeroed(Data file, std::size_t begin, std::size_t end) {
  std::fill(file.begin() + i64(begin), file.begin() + i64(std::min(end, file.size())), 0);
  return file;
}

Data with_zero_tail(const Data& file, std::size_t count) {
  return zeroed(file, file.size() - count, file.size());
}

Data with_open_end(const Data& codestream) {
  Dissected stream(codestream);
  stream.parts.back().false_length = 0;
  return stream.join();
}

std::vector<Recipe> small_recipes() {
  const Recipe gray{.size = {48, 40}, .channels = {{8}}, .block = {16, 16}};
  std::vector<Recipe> recipes(7, gray);
  recipes[1].tile = {32, 32};
  recipes[2].ht = true;
  recipes[3].ht = true;
  recipes[3].tile = {32, 32};
  recipes[4].tile_parts_by = 'R';
  recipes[4].plt = true;
  recipes[5].ratios = {8, 3, 0};
  recipes[5].sop = recipes[5].eph = true;
  recipes[6].style = 1;  // bypass
  return recipes;
}

class ZeroedFiles : public ReadingTest {
 protected:
  // From memory and by ranges, it is either damaged or as the whole file.
  ::testing::AssertionResult is_never_silently_wrong(const Data& file, const Planes& whole,
                                                     const Selection& selection = {}) {
    const Result<Image> by_ranges = open_source(ByteSource(std::make_shared<LoggingReader>(file)));
    if (!by_ranges.ok()) return ::testing::AssertionFailure() << by_ranges.status().message;
    for (const Decoded& decoded : {decode(file, selection), decode_image(*by_ranges, selection)}) {
      if (decoded.status.code == Code::damaged) continue;
      if (auto exact = is_exactly(decoded, whole); !exact) return exact;
    }
    return ::testing::AssertionSuccess();
  }
};

// Two bytes are only EOC, and one more may have been zero anyway.
TEST_P(ZeroedFiles, ATailOfFourZerosOrMoreIsDamage) {
  for (const Recipe& recipe : small_recipes()) {
    const Data stream = encode(recipe);
    const std::size_t most = stream.size() - Dissected(stream).main_header.size() - 2;
    const Data files[] = {stream, jp2_file(stream), with_open_end(stream)};
    for (std::size_t count = 4; count <= most; count += 1 + count / 6) {
      const Data file = with_zero_tail(files[count % 3], count);
      EXPECT_EQ(decode(file).status.code, Code::damaged) << recipe << ", " << count << " zeros";
      EXPECT_TRUE(is_never_silently_wrong(file, {})) << recipe << ", " << count << " zeros";
    }
  }
}

TEST_P(ZeroedFiles, ATailMayBeginAtAnyByteOfATilePartsHeaderOrItsFirstPacket) {
  Dissected stream(encode(small_recipes()[4]));
  for (Dissected::Part& part : stream.parts) part.count = 0;
  const Data file = stream.join();
  const std::size_t last_part = 14 + stream.parts.back().header.size() + stream.parts.back().body.size() + 2;
  for (std::size_t kept = 0; kept < 40; ++kept) {
    EXPECT_EQ(decode(with_zero_tail(file, last_part - kept)).status.code, Code::damaged) << kept;
  }
}

TEST_P(ZeroedFiles, WhatLiesBeforeTheZerosIsDecodedAsIfTheFileWereCutThere) {
  for (const Recipe& recipe : small_recipes()) {
    const Data stream = encode(recipe);
    const std::size_t kept = stream.size() - 60;
    ASSERT_NE(stream[kept - 1], 0);
    const Decoded decoded = decode(with_zero_tail(stream, 60));
    EXPECT_TRUE(decoded.damage.ends_with(concat("its data is lost in zeros, from byte ", kept, " on")))
        << recipe << ": " << decoded.damage;
    EXPECT_TRUE(matches(decoded.planes, decode(first_bytes(stream, kept)).planes)) << recipe;
    if (recipe.tile.width == 0) continue;
    const Selection top{.region = Rect{0, 0, 48, 32}};
    const Planes expected = crop(picture_of(recipe), value_of(Image::open(stream)).header(), top);
    EXPECT_TRUE(is_exactly(decode(with_zero_tail(stream, 60), top), expected)) << recipe;
  }
}

TEST_P(ZeroedFiles, AReducedPictureIsDamagedOnlyIfItsOwnPacketsAre) {
  const Selection half{.reduce = 1};
  for (const bool ht : {false, true}) {
    const Data stream = encode({.size = {48, 40}, .channels = {{8}}, .ht = ht, .order = 1});
    const Planes whole = decode_with_reference(stream, half).value();
    for (const Data& file : {jp2_file(stream), jp2_file(with_open_end(stream))}) {
      EXPECT_TRUE(is_exactly(decode(with_zero_tail(file, 300), half), whole));
      for (std::size_t count = 300; count + 150 < stream.size(); count += 53) {
        EXPECT_TRUE(is_never_silently_wrong(with_zero_tail(file, count), whole, half)) << count;
      }
    }
  }
}

// A flat picture's last packets are empty, and may be zeros themselves.
TEST_P(ZeroedFiles, WholeFilesMayLackEocOrHaveZerosAfterItOrInItsPlace) {
  for (const Recipe& recipe : small_recipes()) {
    for (const Planes& picture : {picture_of(recipe), Planes{{{48, 40}, std::vector(48 * 40, 77)}}}) {
      Dissected stream(encode(recipe, picture));
      Data& body = stream.parts.back().body;
      const bool is_flat = picture[0].values == std::vector(48 * 40, 77);
      const auto last_two = body.rbegin() + std::min<ptrdiff_t>(2, std::ssize(body));
      for (auto at = body.rbegin(); is_flat && at < last_two && *at == 0x80; ++at) *at = 0;
      for (const Data& end : {Data{}, Data(1), Data(2), Data(3), Data(999), Data{0xFF, 0xD9} + Data(999)}) {
        stream.end = end;
        EXPECT_TRUE(is_exactly(decode(stream.join()), picture)) << recipe << ", " << end.size() << " bytes";
        const auto reader_file = jp2_file(stream.join());
        EXPECT_TRUE(is_exactly(decode_from(std::make_shared<LoggingReader>(reader_file)), picture));
      }
    }
  }
}

TEST_P(ZeroedFiles, AFileThatNeverHadEocMayBeZeroedToo) {
  Dissected stream(encode({}));
  stream.end = {};
  EXPECT_EQ(decode(with_zero_tail(stream.join(), 100)).status.code, Code::damaged);
}

// The tile-parts are interleaved and uncounted, so a tile does not show by itself that its last is lost.
TEST_P(ZeroedFiles, ZerosOverAnyLaterSotAreNoticedInEachTileThatTheyHurt) {
  const Recipe recipe{
      .size = {64, 32}, .channels = {{8}}, .tile = {32, 32}, .plt = true, .tile_parts_by = 'R'};
  Dissected interleaved(encode(recipe));
  for (Dissected::Part& part : interleaved.parts) part.count = 0;
  std::ranges::stable_sort(interleaved.parts, {}, &Dissected::Part::index);
  const Data sot{0xFF, 0x90, 0, 10};
  for (const Dissected& stream : {Dissected(encode(recipe)), interleaved}) {
    for (const Data& file : {jp2_file(stream.join()), jp2_file(with_tlm(stream).join())}) {
      const Header header = value_of(Image::open(file)).header();
      const auto next_sot = [&](auto from) {
        return std::search(from + 1, file.end(), sot.begin(), sot.end());
      };
      for (auto at = next_sot(next_sot(file.begin())); at != file.end(); at = next_sot(at)) {
        const std::size_t offset = at - file.begin();
        for (const auto& [before, after] : {std::pair(0, 2), {0, 12}, {20, 30}}) {
          for (const u32 x : {0, 32}) {
            const Selection tile{.region = Rect{x, 0, 32, 32}};
            EXPECT_TRUE(is_never_silently_wrong(zeroed(file, offset - before, offset + after),
                                                crop(picture_of(recipe), header, tile), tile))
                << "SOT at " << offset << ", -" << before << ", +" << after << ", x " << x;
          }
        }
      }
    }
  }
}

// The later ones' packets would parse as those of the lower resolutions.
TEST_P(ZeroedFiles, TilePartsThatFollowALostOneAreNotTakenForIt) {
  const Recipe recipe{
      .size = {64, 64}, .channels = {{8}}, .tile = {32, 32}, .order = 2, .tile_parts_by = 'R'};
  const Selection half{.reduce = 1};
  for (const u32 count : {0, 3}) {
    Dissected stream(encode(recipe));
    for (Dissected::Part& part : stream.parts) part.count = count;
    const Data file = jp2_file(with_tlm(stream).join());
    const Planes whole = decode_with_reference(stream.join(), half).value();
    std::size_t sot = file.size() - 2;
    for (std::size_t i = stream.parts.size() - 1; i > 0; --i) {
      sot -= 14 + stream.parts[i].body.size();
      EXPECT_TRUE(is_never_silently_wrong(zeroed(file, sot, sot + 12), whole, half)) << i;
      EXPECT_TRUE(is_never_silently_wrong(zeroed(file, sot + 4, sot + 12), whole, half)) << i;
    }
    stream.parts.erase(stream.parts.begin() + 4);
    EXPECT_EQ(decode(stream.join(), half).damage, "tile 1: tile-part 1 is missing");
  }
}

TEST_P(ZeroedFiles, ZerosOverAPacketHeaderLeaveDataThatNoPacketHas) {
  Dissected stream(encode({}));
  overwrite(stream.parts[0].body, 0, Data(40));
  EXPECT_TRUE(decode(stream.join()).damage.starts_with("tile 0: its packets end before its data does"));
}

ON_ALL_BACKENDS(ZeroedFiles);

}  // namespace
}  // namespace jp2cuda::testing
