// Who decides a picture's colour: video against stills, and opacity.
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

const std::vector<Channel> k422{{8}, {8, false, 2, 1}, {8, false, 2, 1}};

Interpretation interpret(const Data& file, const ColorContext& context = {}) {
  return value_of(value_of(Image::open(file)).interpret(context));
}

TEST(Colour, VideoIsOfLimitedRangeAndAStillIsFullRangeBt601) {
  using Matrix = YcbcrCoding::Matrix;
  constexpr YcbcrCoding kStill{Matrix::bt601, true}, kSd{Matrix::bt601, false}, kHd{Matrix::bt709, false};
  const auto coding = [](const Data& file, const StreamColor& stream) {
    return value_of(ColorManager().plan(value_of(Image::open(file)), {.stream = stream})).ycbcr;
  };
  const Data stream = encode({.channels = k422});
  const Data sycc = jp2_file(stream, colr(18));
  EXPECT_EQ(coding(stream, {}), kStill);
  EXPECT_EQ(coding(encode({}), {}), kSd) << "RGB gets the coding that encoders expect";
  EXPECT_EQ(coding(stream, {.has_frame_rate = true}), kSd);
  EXPECT_EQ(coding(sycc, {.has_frame_rate = true}), kStill);
  EXPECT_EQ(coding(sycc, {.in_container = true, .frame_height = 576}), kSd);
  EXPECT_EQ(coding(sycc, {.in_container = true, .frame_height = 577}), kHd);
  EXPECT_EQ(coding(jp2_file(stream, colr(1)), {.in_container = true}), kHd);
  for (const auto& [profile, expected] : {std::pair(0x0002, kStill), {0x0102, kSd}, {0x0925, kSd}}) {
    Data profiled = stream;
    overwrite(profiled, kRsiz, number(profile, 2));
    EXPECT_EQ(coding(profiled, {}), expected) << profile;
  }
}

TEST(Colour, ASpareChannelOfAJp2StillIsOpacityOnlyIfFfmpegWroteIt) {
  for (const u32 colors : {1, 3}) {
    Dissected stream(encode({.channels = std::vector<Channel>(colors + 1, {8})}));
    const Data color = colr(colors == 1 ? 17 : 16);
    const Interpretation opaque = interpret(jp2_file(stream.join(), color));
    EXPECT_FALSE(opaque.appearance.alpha);
    EXPECT_EQ(opaque.warnings.size(), 1U);

    stream.main_header = stream.main_header + segment(0xFF64, number(1, 2) + text("Lavc59.37.100"));
    const Interpretation by_ffmpeg = interpret(jp2_file(stream.join(), color));
    EXPECT_EQ(by_ffmpeg.appearance.alpha, colors);
    EXPECT_EQ(by_ffmpeg.warnings.size(), 0U);
  }
}

TEST(Colour, OnlyTheBoxThatCountsIsConvertedOrWarnedOf) {
  const auto transform = [](const Data& boxes) {
    const Data file = jp2_file(encode({}), boxes);
    const Image image = value_of(Image::open(file));
    return value_of(ColorManager().transform(image, value_of(image.appearance())));
  };
  EXPECT_NE(transform(colr(19)).warning(), "");
  EXPECT_EQ(transform(colr(19) + colr(16)).warning(), "");
  EXPECT_TRUE(transform(colr(16) + colr(21)).is_identity());
  EXPECT_FALSE(transform(colr(21) + colr(16)).is_identity());
}

}  // namespace
}  // namespace jp2cuda::testing
