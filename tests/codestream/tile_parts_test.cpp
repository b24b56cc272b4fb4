// Codestreams as real encoders leave them: with wrong counts and lengths, strange markers and no end.
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

class TileParts : public BackendTest {
 protected:
  ::testing::AssertionResult decodes(const Dissected& edited) {
    return is_exactly(decode(edited.join()), picture_of(recipe));
  }

  const Recipe recipe{.tile = {32, 32}, .tile_parts_by = 'R'};
  Dissected stream{encode(recipe)};
};

TEST_P(TileParts, MayComeInAnyOrder) {
  ASSERT_EQ(stream.parts.size(), 12U);
  std::shuffle(stream.parts.begin(), stream.parts.end(), std::mt19937(1));
  EXPECT_TRUE(decodes(stream));
}

TEST_P(TileParts, CountsMayBeWrongOrMissing) {
  for (const u32 count : {0, 1, 2, 200}) {
    for (auto& part : stream.parts) part.count = count;
    EXPECT_TRUE(decodes(stream)) << count;
  }
}

TEST_P(TileParts, IndicesMayAllBeZero) {
  for (auto& part : stream.parts) part.index = 0;
  EXPECT_TRUE(decodes(stream));
}

TEST_P(TileParts, AnyOneIndexMayBeWrong) {
  for (std::size_t i = 0; i < stream.parts.size(); ++i) {
    for (const u32 index : {0, 1, 2, 3, 160}) {
      Dissected edited = stream;
      edited.parts[i].index = index;
      EXPECT_TRUE(decodes(edited)) << "part " << i << ", index " << index;
    }
  }
}

TEST_P(TileParts, PaddingMayFollowAnyTile) {
  for (std::size_t last = 2; last < stream.parts.size(); last += 3) {
    for (const Data& padding : {Data{0x80, 0x80}, Data{0xFF}, Data(300), text("end of tile\n")}) {
      Dissected edited = stream;
      edited.parts[last].false_length = 14 + stream.parts[last].body.size();
      edited.parts[last].body = stream.parts[last].body + padding;
      EXPECT_TRUE(decodes(edited)) << "part " << last << ", " << padding.size() << " bytes";
    }
  }
}

TEST_P(TileParts, ManyBytesPastTheStatedLengthAreDamage) {
  stream.parts[2].false_length = 14 + stream.parts[2].body.size();
  stream.parts[2].body = stream.parts[2].body + Data(200, 0x55);
  EXPECT_TRUE(decode(stream.join()).damage.starts_with("tile 0: neither its packets"));
}

// As Grok 2.3 and OpenJPEG write them. Here one guard bit less takes a bit-plane from every code-block.
TEST_P(TileParts, SurplusPassesAreDamageOnlyIfDataIsLeftOverToo) {
  stream.main_header.at(stream.find(0xFF5C)) -= 1 << 5;
  const Data file = stream.join();
  EXPECT_TRUE(is_exactly(decode(file), decode_with_reference(file).value()));

  stream.parts[2].body = stream.parts[2].body + Data(99, 0x55);
  EXPECT_EQ(decode(stream.join()).damage, "tile 0: a code-block has more passes than its bit-planes allow");
}

TEST_P(TileParts, AnyLengthMayBeWrongOrZero) {
  for (std::size_t i = 0; i < stream.parts.size(); ++i) {
    const auto right = u32(14 + stream.parts[i].body.size());
    for (const u32 length : {0U, 5U, 12U, right - 2, right + 1, right + 14, 0xFFFFFFFFU}) {
      Dissected edited = stream;
      edited.parts[i].false_length = length;
      EXPECT_TRUE(decodes(edited)) << "part " << i << ", length " << length;
    }
  }
}

TEST_P(TileParts, ALengthMayLeadToALaterTilePart) {
  stream.parts[1].false_length = 28 + stream.parts[1].body.size() + stream.parts[2].body.size();
  EXPECT_TRUE(decodes(stream));
}

TEST_P(TileParts, MayBeEmpty) {
  for (auto& part : stream.parts) part.index *= 2;
  stream.parts.insert(stream.parts.begin() + 1, {0, 1, 0, {}, {}});
  EXPECT_TRUE(decodes(stream));
}

TEST_P(TileParts, TheEndMarkerMayBeMissingOrPadded) {
  for (const std::optional<u32> length : {std::optional<u32>(), std::optional(0U)}) {
    stream.parts.back().false_length = length;
    for (const Data& end : {Data{}, Data{0xFF}, Data(7), Data{0xFF, 0xD9, 0}, Data{0xFF, 0xD9} + noise(99, 1),
                            Data{0, 0, 0xFF, 0xD9}}) {
      stream.end = end;
      EXPECT_TRUE(decodes(stream)) << end.size() << " bytes";
    }
  }
}

TEST_P(TileParts, LastPacketsMayBeLeftOutUnlessSomethingElseTellsOfALoss) {
  const auto without_counts = [](Dissected edited) {
    for (auto& part : edited.parts) part.count = 0;
    return edited;
  };
  const auto without_third_part = [](Dissected edited) {
    edited.parts.erase(edited.parts.begin() + 2);
    return edited.join();
  };
  const Data shortened = without_third_part(without_counts(stream));
  EXPECT_TRUE(is_exactly(decode(shortened), decode_with_reference(shortened).value()));

  Recipe with_sop = recipe;
  with_sop.sop = true;
  Dissected broken_header = without_counts(stream);
  broken_header.parts[2].header = {0x12, 0x34};
  for (const Data& file : {without_third_part(stream), broken_header.join(),
                           without_third_part(without_counts(Dissected(encode(with_sop))))}) {
    EXPECT_TRUE(decode(file).damage.starts_with("tile 0: the data ends before the last packet"));
  }
}

TEST_P(TileParts, AnSopCounterIsNotTakenForEoc) {
  Dissected edited(encode({.sop = true}));
  edited.parts[0].false_length = 0;
  overwrite(edited.parts[0].body, 4, {0xFF, 0xD9});
  EXPECT_TRUE(decodes(edited));
}

TEST_P(TileParts, PptSegmentsAreJoinedByTheirIndices) {
  Dissected edited(encode({.sop = true, .eph = true}));
  Data& body = edited.parts[0].body;
  const Data sop{0xFF, 0x91, 0, 4};
  const Data eph{0xFF, 0x92};
  u8 index = 0;
  for (auto at = body.begin(); (at = std::search(at, body.end(), sop.begin(), sop.end())) != body.end();) {
    const auto header_end = std::search(at + 6, body.end(), eph.begin(), eph.end()) + 2;
    edited.parts[0].header =
        segment(0xFF61, Data{index++} + Data(at + 6, header_end)) + edited.parts[0].header;
    at = body.erase(at + 6, header_end);
  }
  EXPECT_EQ(index, 9);
  EXPECT_TRUE(decodes(edited));
}

TEST_P(TileParts, UnknownAndMisleadingSegmentsArePassedOver) {
  const Data strange = segment(0xFF64, Data{0, 0, 0xFF, 0xD9, 0xFF, 0x90, 0, 10}) + Data{0xFF, 0x31} +
                       segment(0xFF6F, noise(30, 1));
  stream.main_header = stream.main_header + strange + segment(0xFF55, noise(8, 2));
  stream.parts[3].header = strange + segment(0xFF58, noise(5, 3));
  EXPECT_TRUE(decodes(stream));
}

TEST_P(TileParts, ATileMayOverrideTheMainHeader) {
  Recipe other = recipe;
  other.levels = 4;
  other.color_transform = true;
  other.style = 5;
  other.order = 3;
  other.tile_parts_by = 0;
  const Dissected donor(encode(other));
  std::erase_if(stream.parts, [](const auto& part) { return part.tile == 2; });
  stream.parts.push_back(donor.parts.at(2));
  stream.parts.back().header.assign(donor.main_header.begin() + i64(donor.find(0xFF52)) - 4,
                                    donor.main_header.end());
  EXPECT_TRUE(decodes(stream));
}

ON_ALL_BACKENDS(TileParts);

using Extremes = BackendTest;

TEST_P(Extremes, OneLongRowOfDeepSamples) {
  const Recipe recipe{.size = {750000, 1}, .channels = {{20}}, .levels = 5, .tile = {1 << 20, 1 << 20}};
  EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe)));
}

TEST_P(Extremes, HundredsOfComponents) {
  const Recipe recipe{
      .size = {9, 7}, .channels = std::vector<Channel>(257, {11, true}), .color_transform = true};
  EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe)));
}

TEST_P(Extremes, FarMoreLevelsThanThePictureNeeds) {
  const Recipe recipe{
      .size = {40, 30}, .channels = {{8}}, .levels = 20, .origin = {1, 1}, .tile = {1 << 20, 1 << 20}};
  EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe)));
}

ON_ALL_BACKENDS(Extremes);

}  // namespace
}  // namespace jp2cuda::testing
