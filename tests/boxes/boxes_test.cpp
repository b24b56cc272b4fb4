// JP2 boxes: palettes, channel order, colour and metadata.
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

const std::vector<Channel> kSubsampled{{8}, {8, false, 2, 1}, {8, false, 2, 1}};

Data definitions(const std::vector<std::array<u32, 3>>& rows) {
  Data body = number(rows.size(), 2);
  for (const auto& row : rows) body = body + number(row[0], 2) + number(row[1], 2) + number(row[2], 2);
  return box("cdef", body);
}

Appearance appearance_of(const Data& file, const ColorContext& context = {}) {
  return value_of(value_of(Image::open(file)).interpret(context)).appearance;
}

using Boxes = BackendTest;

TEST_P(Boxes, PaletteChannelOrderAndMixedDepthsCombine) {
  const Recipe recipe{.channels = {{5}, {2, false, 2, 1}}};
  const std::vector<std::vector<i32>> columns = {{0, 4095, 7, 300}, {-128, 127, 0, -1}, {1, 0, 1, 1}};
  Data palette{0, 4, 3, 11, 0x87, 0};
  for (int i = 0; i < 4; ++i) {
    palette = palette + number(columns[0][i], 2) + number(u8(columns[1][i]), 1) + number(columns[2][i], 1);
  }
  const Data mapping{0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 1, 1, 2, 0, 1, 0, 0};
  const Data file =
      jp2_file(encode(recipe), colr(16) + definitions({{0, 1, 0}, {1, 0, 3}, {2, 0, 1}, {3, 0, 2}}) +
                                   box("cmap", mapping) + box("pclr", palette));

  const Planes source = picture_of(recipe);
  const auto looked_up = [&](int column) {
    Samples plane = source[1];
    for (i32& value : plane.values) value = columns[column][value];
    return plane;
  };
  EXPECT_TRUE(is_exactly(decode(file), {looked_up(1), looked_up(2), looked_up(0), source[0], source[1]}));
  EXPECT_EQ(appearance_of(file).alpha, 3U);
}

TEST_P(Boxes, AnIndexPastThePaletteTakesItsLastEntry) {
  const Recipe recipe{.channels = {{8}}};
  Planes expected = picture_of(recipe);
  for (i32& value : expected[0].values) value = value == 0 ? 11 : 22;
  EXPECT_TRUE(is_exactly(decode(jp2_file(encode(recipe), box("pclr", {0, 2, 1, 7, 11, 22}))), expected));
}

class Palette : public BackendTest {
 protected:
  // Two entries: (1, 2, 3), and then (200, 100, 4).
  static Data pclr(u8 depth) {
    return box("pclr", Data{0, 2, 3} + Data(3, depth - 1) + Data{1, 2, 3, 200, 100, 4});
  }

  void expect_columns(const Data& file, const std::vector<int>& columns, const std::string& warning) {
    Planes expected;
    for (const int column : columns) {
      for (i32& value : expected.emplace_back(picture_of(recipe)[0]).values) {
        value = value == 0 ? column + 1 : std::array{200, 100, 4}.at(column);
      }
    }
    EXPECT_TRUE(is_exactly(decode(file), expected));
    const std::vector<std::string> warnings = value_of(Image::open(file)).warnings();
    ASSERT_EQ(warnings.size(), warning.empty() ? 0U : 1U);
    EXPECT_TRUE(warning.empty() || warnings[0].find(warning) != std::string::npos) << warnings[0];
  }

  const Recipe recipe{.channels = {{1}}};
  const Data stream = encode(recipe);
  const Data reversed = box("cmap", {0, 0, 1, 2, 0, 0, 1, 1, 0, 0, 1, 0});
};

TEST_P(Palette, AnUnfinishedMappingTakesTheColumnsInOrderWithAWarning) {
  const Data first{0, 0, 1, 0};
  for (const Data& rest : {noise(8, 1), Data(8), first + first, Data(), Data{0, 0, 1, 1, 0, 0, 1, 3}}) {
    expect_columns(jp2_file(stream, pclr(8) + box("cmap", first + rest)), {0, 1, 2}, "cmap");
  }
  expect_columns(jp2_file(stream, pclr(8) + reversed), {2, 1, 0}, "");
}

TEST_P(Palette, AMappingOfSeveralComponentsIsNotGuessed) {
  const Data file = jp2_file(encode({}), pclr(8) + box("cmap", {0, 0, 1, 0, 0, 9, 0, 0}));
  EXPECT_TRUE(is_refused(decode(file).status, Code::invalid, "there is no component 9"));
}

TEST_P(Palette, EntriesThatExceedTheirDepthFillTheirBytesInEveryColumn) {
  const Data file = jp2_file(stream, pclr(4));
  expect_columns(file, {0, 1, 2}, "stated depth");
  EXPECT_EQ(value_of(Image::open(file)).header().channels, std::vector(3, Channel{8}));
}

TEST_P(Palette, ASignThatFillsItsByteIsNoExcess) {
  const Data file = jp2_file(stream, box("pclr", {0, 2, 1, 0x83, 0xFE, 0x0D}));
  Planes expected = picture_of(recipe);
  for (i32& value : expected[0].values) value = value == 0 ? -2 : -3;
  EXPECT_TRUE(is_exactly(decode(file), expected));
}

TEST_P(Palette, ItsBoxesMayStandOutsideTheHeader) {
  expect_columns(jp2_file(stream, pclr(8), reversed), {2, 1, 0}, "");
  expect_columns(jp2_file(stream, {}, pclr(8)) + reversed, {2, 1, 0}, "");
}

TEST_P(Palette, AHeaderBoxWithAFalseLengthIsReported) {
  expect_columns(jp2_file(stream, pclr(8) + first_bytes(reversed, 16)), {0, 1, 2}, "false length");
}

ON_ALL_BACKENDS(Palette);

TEST_P(Boxes, UnknownBoxesAndEveryFormOfLengthAreTaken) {
  const Data stream = encode({});
  const Data head = first_bytes(jp2_file(stream, box("abcd", {1, 2, 3})),
                                jp2_file(stream, box("abcd", {1, 2, 3})).size() - stream.size() - 8);
  const Data long_box = number(1, 4) + text("free") + number(20, 8) + noise(4, 1);
  for (const Data& rest :
       {long_box + box("jp2c", stream) + box("xml ", text("<a/>")) + noise(11, 2),
        number(1, 4) + text("jp2c") + number(stream.size() + 16, 8) + stream,
        number(0, 4) + text("jp2c") + stream, number(stream.size() + 99, 4) + text("jp2c") + stream,
        number(200, 4) + text("jp2c") + stream, box("jp2c", stream) + box("jp2c", encode({.seed = 2}))}) {
    EXPECT_TRUE(is_exactly(decode(head + rest), picture_of({})));
  }
}

ON_ALL_BACKENDS(Boxes);

TEST(Header, GivesTheProfileAndTheMetadata) {
  const Data profile = Data(16) + text("GRAY") + noise(100, 1);
  const Data uuid = noise(16, 2);
  const Data resolution =
      box("res ", box("resc", {0, 1, 0, 1, 0, 1, 0, 1, 0, 0}) + box("resd", {0, 40, 0, 1, 0, 3, 0, 1, 0, 1}));
  const Data file =
      jp2_file(encode({.channels = {{8}}}), box("colr", Data{2, 0, 0} + profile) + resolution,
               box("uuid", uuid + text("geo")) + box("asoc", box("asoc", box("xml ", text("<gml/>"))))) +
      box("xml ", text("<after/>"));
  const Header header = value_of(Image::open(file)).header();
  const auto bytes = [](Bytes span) { return Data(span.begin(), span.end()); };
  EXPECT_EQ(bytes(header.icc_profile), profile);
  EXPECT_EQ(header.color_space, ColorSpace::gray);
  EXPECT_DOUBLE_EQ(header.pixel_aspect, 4.0 / 3);
  ASSERT_EQ(header.xml.size(), 2U);
  EXPECT_EQ(bytes(header.xml[0]), text("<gml/>"));
  EXPECT_EQ(bytes(header.xml[1]), text("<after/>"));
  ASSERT_EQ(header.uuids.size(), 1U);
  EXPECT_EQ(bytes(header.uuids[0].id), uuid);
  EXPECT_EQ(bytes(header.uuids[0].data), text("geo"));
}

TEST(Colour, IsReadInTheOrderOfTrust) {
  const Data plain = encode({});
  const Data cinema = encode({.color_transform = true, .profile = 3});
  const ColorContext caps{.stream = {ColorSpace::ycbcr}};
  EXPECT_EQ(appearance_of(plain).space, ColorSpace::rgb);
  EXPECT_EQ(appearance_of(plain, caps).space, ColorSpace::ycbcr);
  EXPECT_EQ(appearance_of(encode({.color_transform = true}), caps).space, ColorSpace::rgb);
  EXPECT_EQ(appearance_of(encode({.channels = kSubsampled}), {.stream = {ColorSpace::rgb}}).space,
            ColorSpace::ycbcr);
  EXPECT_EQ(appearance_of(cinema, caps).space, ColorSpace::xyz);
  EXPECT_EQ(appearance_of(jp2_file(cinema, colr(16)), caps).space, ColorSpace::rgb);
  EXPECT_EQ(appearance_of(jp2_file(plain, colr(18)), {.options = {.forced = ColorSpace::xyz}}).space,
            ColorSpace::xyz);
}

TEST(Colour, TheFirstBoxThatIsUnderstoodCounts) {
  EXPECT_EQ(appearance_of(jp2_file(encode({}), colr(999) + colr(18) + colr(16))).space, ColorSpace::ycbcr);
}

TEST(Colour, BoxesGiveTheMatrixAndTheRange) {
  using Matrix = YcbcrCoding::Matrix;
  const auto h273 = [](u8 matrix, u8 range) { return box("colr", {5, 0, 0, 0, 1, 0, 1, 0, matrix, range}); };
  for (const auto& [color, coding] : {std::pair(colr(1), YcbcrCoding{Matrix::bt709, false}),
                                      {colr(3), {Matrix::bt601, true}},
                                      {colr(4), {Matrix::bt601, false}},
                                      {h273(1, 0), {Matrix::bt709, false}},
                                      {h273(6, 0x80), {Matrix::bt601, true}},
                                      {h273(9, 0x80), {Matrix::bt2020, true}}}) {
    const Data file = jp2_file(encode({}), color);
    EXPECT_EQ(value_of(Image::open(file)).header().ycbcr, coding);
  }
}

TEST(Colour, SubsamplingOverrulesABoxThatSaysSrgb) {
  EXPECT_EQ(appearance_of(jp2_file(encode({.channels = kSubsampled}), colr(16))).space, ColorSpace::ycbcr);
}

TEST(Colour, ASpareChannelIsAlphaOnlyIfItIsTheOnlyOneAndNothingSaysOtherwise) {
  const auto stream = [](std::size_t channels) {
    return encode({.channels = std::vector<Channel>(channels, {8})});
  };
  EXPECT_EQ(appearance_of(stream(2)).alpha, 1U);
  EXPECT_EQ(appearance_of(stream(4)).alpha, 3U);
  EXPECT_FALSE(appearance_of(stream(5)).alpha);
  EXPECT_FALSE(appearance_of(jp2_file(stream(4), colr(12))).alpha);
  EXPECT_FALSE(appearance_of(jp2_file(stream(4), definitions({{3, 65535, 65535}}))).alpha);
}

}  // namespace
}  // namespace jp2cuda::testing
