// Arrays, half floats, and the formats that pack luma with chroma.
#include <bit>
#include <cmath>
#include <cstring>

#include "core/image/source.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

double value_of_half(u32 bits) {
  const int exponent = int(bits >> 10) % 32;
  const double magnitude =
      exponent == 0 ? std::ldexp(bits % 1024, -24) : std::ldexp(1024 + bits % 1024, exponent - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

Data with_point_transform(const Data& codestream, const Data& body) {
  Dissected parts(codestream);
  parts.main_header = parts.main_header + segment(0xFF76, body);
  return parts.join();
}

class OutputFormats : public BackendTest {
 protected:
  // For each of the array's channels, its values row by row.
  std::vector<std::vector<double>> array_of(const Data& file, const ArrayLayout& array,
                                            const Selection& selection = {}) {
    const Image image = value_of(Image::open(file));
    const u64 pixels = image.source().selected_area(selection).count();
    const u32 bytes = bytes_of(array.type);
    const u32 channels = u32(array.bands.size());
    Data memory(pixels * channels * bytes);
    Destination destination{array};
    for (u32 plane = 0; plane < (array.interleaved ? 1 : channels); ++plane) {
      destination.planes.push_back({&memory[plane * pixels * bytes],
                                    value_of(image.extent(selection)).picture.width * array.pixel_bytes()});
    }
    EXPECT_EQ(decoder().submit({image, selection, destination}).message, "");
    EXPECT_EQ(decoder().receive().value().status.message, "");

    std::vector<std::vector<double>> values(channels);
    for (u64 i = 0; i < pixels * channels; ++i) {
      u32 bits = 0;
      std::memcpy(&bits, &memory[i * bytes], bytes);
      values[array.interleaved ? i % channels : i / pixels].push_back(
          array.type == SampleType::float32   ? std::bit_cast<float>(bits)
          : array.type == SampleType::float16 ? value_of_half(bits)
          : array.type == SampleType::int16   ? double(std::int16_t(bits))
                                              : double(i32(bits)));
    }
    return values;
  }

  static std::vector<double> upsampled(const Samples& plane, Size size, const Channel& channel) {
    std::vector<double> values;
    for (u32 i = 0; i < size.width * size.height; ++i) {
      values.push_back(plane.at(i % size.width / channel.step_x, i / size.width / channel.step_y));
    }
    return values;
  }

  HostPlanes picture(const Data& file, PixelFormat format) {
    const Image image = value_of(Image::open(file));
    const Appearance appearance = value_of(image.appearance());
    HostPlanes out(value_of(image.extent()),
                   PictureLayout{format, appearance, value_of(ColorManager().plan(image)).ycbcr});
    EXPECT_EQ(decoder().submit({image, {}, out.destination}).message, "");
    EXPECT_EQ(decoder().receive().value().status.message, "");
    EXPECT_TRUE(out.padding_untouched());
    return out;
  }
};

TEST_P(OutputFormats, BandsKeepTheirValuesAtThePicturesSize) {
  const Recipe recipe{.size = {21, 13},
                      .channels = {{12}, {10, true}, {7, false, 2, 2}, {15, true, 3, 1}, {8}}};
  const Planes planes = picture_of(recipe);
  const std::vector<ArrayLayout::Band> bands = {{4}, {0}, {3}, {1}, {2}, {0}};
  for (const SampleType type : {SampleType::int16, SampleType::int32, SampleType::float32}) {
    for (const bool interleaved : {true, false}) {
      const auto array = array_of(encode(recipe), {.type = type, .bands = bands, .interleaved = interleaved});
      for (std::size_t i = 0; i < bands.size(); ++i) {
        EXPECT_EQ(array[i], upsampled(planes[bands[i].index], recipe.size, recipe.channels[bands[i].index]))
            << i;
      }
    }
  }
}

TEST_P(OutputFormats, AnArraysPictureIsRgbAndItsFloatsAreScaled) {
  const Recipe recipe{.size = {23, 9}, .channels = {{8}, {8, false, 2}, {8, false, 2}, {8, true}}};
  const Data file = encode(recipe);
  const Planes rgb = picture(file, PixelFormat::rgbp).channels(1);
  const ArrayLayout all = value_of(plan_array(value_of(Image::open(file)))).layout;
  const std::vector colors(all.bands.begin(), all.bands.begin() + 3);
  const std::vector<float> scale = {1 / 58.0F, 2, -0.5F, 1e-6F};
  const std::vector<float> offset = {-2.1F, 0, 7, 0};
  for (const bool interleaved : {true, false}) {
    const auto integers = array_of(file, {SampleType::uint8, all.picture, colors, interleaved});
    const auto halves =
        array_of(file, {SampleType::float16, all.picture, all.bands, interleaved, 0, scale, offset});
    for (u32 c = 0; c < 4; ++c) {
      const std::vector<double> expected = upsampled(c < 3 ? rgb[c] : picture_of(recipe)[3], recipe.size, {});
      EXPECT_TRUE(c == 3 || integers[c] == expected);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        const double value = expected[i] * scale[c] + offset[c];
        ASSERT_NEAR(halves[c][i], value, std::max(std::abs(value) / 2040, 0x1p-22)) << c << " " << i;
      }
    }
  }
}

TEST_P(OutputFormats, AnArrayThatCannotHoldThePictureIsRefused) {
  const Data file = encode({.size = {8, 8}, .channels = {{8}, {8, true}, {9}}});
  const auto refusal = [&](const ArrayLayout& array) {
    Data memory(8 * 8 * 4);
    return decoder().submit({value_of(Image::open(file)), {}, {array, Memory::host, {{memory.data(), 32}}}});
  };
  EXPECT_TRUE(is_refused(refusal({.bands = {{1}}}), Code::bad_request,
                         "signed samples of 8 bits do not fit in uint8"));
  EXPECT_TRUE(
      is_refused(refusal({.type = SampleType::int8, .bands = {{0}}}), Code::bad_request, "do not fit"));
  EXPECT_TRUE(is_refused(refusal({.bands = {{2}}}), Code::bad_request, "9 bits"));
  EXPECT_TRUE(is_refused(refusal({.bands = {{3}}}), Code::bad_request, "no component 3"));
  EXPECT_TRUE(
      is_refused(refusal({.bands = {{0, ArrayLayout::Band::Of::color}}}), Code::bad_request, "plan_array"));
  EXPECT_TRUE(is_refused(refusal({.bands = {{0}}, .column_stride = 2}), Code::bad_request, "2 bytes apart"));
  EXPECT_TRUE(is_refused(refusal({.bands = {{0}}, .scale = {2}}), Code::bad_request, "needs floats"));
}

// The transform stores a negative float's magnitude m as -1 - m.
TEST_P(OutputFormats, EveryFiniteHalfFloatSurvivesThePointTransform) {
  Planes stored{{{248, 256}}};
  std::vector<double> expected;
  for (i32 value = -0x7C00; value < 0x7C00; ++value) {
    stored[0].values.push_back(value);
    expected.push_back(value < 0 ? -value_of_half(-1 - value) : value_of_half(value));
  }
  const Data plain = encode({.size = stored[0].size, .channels = {{16, true}}}, stored);
  const Data file = with_point_transform(plain, {0xFF, 0xFF, 0x8F, 3});
  EXPECT_TRUE(value_of(Image::open(file)).is_half_float(0));
  EXPECT_EQ(array_of(file, {.type = SampleType::float32, .bands = {{0}}})[0], expected);
  EXPECT_EQ(array_of(file, {.type = SampleType::float16, .bands = {{0}}})[0], expected);
  const Samples shown = picture(file, PixelFormat::gray16_le).channels(2)[0];
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(shown.values[i], 65535 * std::clamp(expected[i], 0.0, 1.0), 0.51);
  }

  EXPECT_TRUE(is_exactly(decode(with_point_transform(plain, {0, 0, 0x8F, 0})), stored));
  EXPECT_FALSE(is_exactly(decode(file), stored)) << "the layout of the last picture was used";
  EXPECT_TRUE(
      is_refused(decode(with_point_transform(plain, {0, 0, 0x8E, 3})).status, Code::unsupported, "depth"));
  Dissected in_tile(plain);
  in_tile.parts[0].header = segment(0xFF76, {0, 0, 0x8F, 3});
  EXPECT_TRUE(is_refused(decode(in_tile.join()).status, Code::unsupported, "from tile to tile"));
}

TEST_P(OutputFormats, SdiFormatsHaveTheSamplesInOrderAndRepeatTheLastPixel) {
  for (const u32 width : {1U, 6U, 13U, 22U, 48U}) {
    for (const PixelFormat format : {PixelFormat::uyvy, PixelFormat::y210, PixelFormat::v210}) {
      const u32 depth = format_info(format).depth;
      const Recipe recipe{
          .size = {width, 3}, .channels = {{depth}, {depth, false, 2}, {depth, false, 2}}, .levels = 0};
      const Planes planes = picture_of(recipe);
      const HostPlanes out = picture(encode(recipe), format);
      const Samples words = out.channels(format_info(format).sample_bytes)[0];
      const u32 values = 2 * round_up(width, format == PixelFormat::v210 ? 6 : 2);
      ASSERT_EQ(words.size.width, format == PixelFormat::v210 ? values / 3 : values);
      for (u32 i = 0; i < values * recipe.size.height; ++i) {
        const u32 n = i % values;  // in the order Cb, Y, Cr, Y
        const Samples& plane = planes[n % 2 ? 0 : 1 + n / 2 % 2];
        const i32 expected = plane.at(std::min(n / (n % 2 ? 2 : 4), plane.size.width - 1), i / values);
        const i32 found = format == PixelFormat::uyvy   ? words.values[i]
                          : format == PixelFormat::y210 ? words.values[i ^ 1] >> 6
                          : i % 3 == 2                  ? words.values[i / 3] >> 20
                                                        : (words.values[i / 3] >> (i % 3 * 10)) % 1024;
        ASSERT_EQ(found, expected) << format_info(format).name << ", " << width << " wide, value " << i;
      }
    }
  }
}

ON_ALL_BACKENDS(OutputFormats);

}  // namespace
}  // namespace jp2cuda::testing
