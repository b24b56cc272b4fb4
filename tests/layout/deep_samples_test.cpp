// Declared depths of 29 to 32 bits. No encoder here writes them, so shallower streams are declared deeper.
#include "core/fallback/shallow_tile.h"
#include "core/image/source.h"
#include "tests/support/c_api.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

Data declared(Data stream, u32 depth, bool is_signed) {
  for (u32 c = 0; c < stream[kSsiz - 1]; ++c) stream[kSsiz + 3 * c] = u8((depth - 1) | is_signed << 7);
  return stream;
}

// Signed samples, as such a stream gives them: the level shift is that of the new depth (T.800 G.1.2).
Planes shifted(Planes planes, u32 depth, bool is_signed) {
  for (Samples& plane : planes) {
    for (i32& value : plane.values) value = i32(u32(value) + (is_signed ? 0 : 1U << (depth - 1)));
  }
  return planes;
}

// Each subband gets the greatest exponent, and each block as many more zero bit-planes, as an encoder of deep
// samples has it.
Data with_zero_planes(const Data& codestream) {
  const Image image = value_of(Image::open(codestream));
  const Codestream& source = image.source().codestream;
  Dissected stream(codestream);
  for (Dissected::Part& part : stream.parts) {
    TileIndex index;
    WorkAllowance allowance(0, 0);
    index.read(source, part.tile, source.read_tile(part.tile, source.source()), {}, nullptr, allowance);
    const TilePart deep = shallow_tile(index, [&](const Resolution& resolution, const Subband& subband) {
      return source.parameters().quantization->step(resolution.index, subband.orientation).exponent - 31;
    });
    part.header.assign(deep.header.begin(), deep.header.end());
    part.body.assign(deep.body.begin(), deep.body.end());
  }
  return stream.join();
}

// Without more zero bit-planes, the blocks' magnitudes grow by as many bits.
Data with_more_guard_bits(const Data& codestream, u32 more) {
  Dissected stream(codestream);
  stream.main_header.at(stream.find(0xFF5C)) += more << 5;
  return stream.join();
}

using DeepSamples = BackendTest;

TEST_P(DeepSamples, AreExactIfTheirBitPlanesFit) {
  for (u32 variant = 0; variant < 8; ++variant) {
    const Recipe recipe{.size = {45, 37},
                        .channels = std::vector(3, Channel{18, true}),
                        .ht = variant % 2 == 1,
                        .color_transform = variant / 2 % 2 == 1,
                        .levels = variant / 4 * 3,
                        .block = {8, 8},
                        .tile = {32, 32},
                        .precincts = {{4, 4}}};
    const Data stream = encode(recipe);
    for (u32 depth = 29; depth <= 32; ++depth) {
      for (const bool is_signed : {false, true}) {
        EXPECT_TRUE(is_exactly(decode(declared(stream, depth, is_signed)),
                               shifted(picture_of(recipe), depth, is_signed)))
            << recipe << ", " << depth << " bits";
      }
    }
  }
}

TEST_P(DeepSamples, SubbandsMayHaveOverThirtyBitPlanesIfTheUpperOnesAreZero) {
  for (const bool ht : {false, true}) {
    const Recipe recipe{.size = {90, 70},
                        .channels = std::vector(3, Channel{16, true}),
                        .ht = ht,
                        .color_transform = true,
                        .block = {8, 8},
                        .tile = {64, 64},
                        .precincts = {{5, 5}, {5, 5}, {5, 5}},
                        .order = 3};
    const Data stream = encode(recipe);
    const Data deep = declared(with_zero_planes(stream), 32, false);
    EXPECT_TRUE(is_exactly(decode(deep), shifted(picture_of(recipe), 32, false))) << recipe;
    const Selection half{.reduce = 1};
    EXPECT_TRUE(
        is_exactly(decode(deep, half),
                   shifted(decode_with_reference(declared(stream, 24, true), half).value(), 32, false)));
  }
}

// The quantiser's steps follow the depth (T.800 E.1.1.1), so the samples grow with it.
TEST_P(DeepSamples, IrreversibleOnesFillTheirRange) {
  for (const bool ht : {false, true}) {
    const Data stream = encode({.channels = std::vector(3, Channel{12, true}),
                                .ht = ht,
                                .reversible = false,
                                .color_transform = true});
    for (const u32 depth : {31, 32}) {
      Planes expected = decode_with_reference(stream).value();
      for (Samples& plane : expected) {
        for (i32& value : plane.values) value <<= depth - 12;
      }
      EXPECT_TRUE(is_exactly(decode(declared(stream, depth, true)), expected, i64(1) << (depth - 12)))
          << depth;
    }
  }
}

TEST_P(DeepSamples, CoefficientsThatCouldOverflowTheWaveletAreRefusedByName) {
  for (const bool ht : {false, true}) {
    const Data stream = with_more_guard_bits(encode({.channels = {{22, true}}, .ht = ht}), 5);
    EXPECT_TRUE(
        is_refused(decode(declared(stream, 32, true)).status, Code::unsupported, "32-bit coefficients hold"));
  }
}

ON_ALL_BACKENDS(DeepSamples);

class DeepArrays : public CApiTest {
 protected:
  template <class T>
  std::vector<T> decode_as(jp2cuda_type type, const Data& file, jp2cuda_color color = JP2CUDA_COLOR_DEFAULT) {
    const CImage image = open(file);
    std::vector<T> values(picture[0].values.size());
    check(run(
        image,
        sized<jp2cuda_destination>({.data = values.data(), .size = sizeof(T) * values.size(), .type = type}),
        sized<jp2cuda_selection>({.color = color})));
    return values;
  }

  const Recipe recipe{.size = {9, 7}, .channels = {{20, true}}};
  const Planes picture = picture_of(recipe);
  const Data stream = encode(recipe);
};

TEST_P(DeepArrays, UnsignedSamplesOfThirtyTwoBitsKeepTheirTopBit) {
  const Data file = declared(stream, 32, false);
  EXPECT_EQ(shape_of(open(file)).type, JP2CUDA_UINT32);
  const auto integers = decode_as<u32>(JP2CUDA_UINT32, file);
  const auto floats = decode_as<float>(JP2CUDA_FLOAT32, file);
  const auto shown = decode_as<u32>(JP2CUDA_UINT32, file, JP2CUDA_COLOR_SRGB);
  for (std::size_t i = 0; i < integers.size(); ++i) {
    const i64 expected = picture[0].values[i] + (i64(1) << 31);
    ASSERT_EQ(integers[i], expected);
    ASSERT_EQ(floats[i], float(expected));
    ASSERT_NEAR(shown[i], double(expected), 256);
  }
  EXPECT_THROW(decode_as<i32>(JP2CUDA_INT32, file), std::runtime_error);
  EXPECT_EQ(decode_as<i32>(JP2CUDA_INT32, declared(stream, 32, true)), picture[0].values);
}

ON_ALL_BACKENDS(DeepArrays);

using DeepPictures = BackendTest;

TEST_P(DeepPictures, FormatsOfEightBitsShowWhatTheyShowOfShallowerSamples) {
  const Data stream = encode({.size = {12, 8}, .channels = std::vector(3, Channel{12}), .reversible = false});
  const auto bytes_of = [&](const Data& file, PixelFormat format) {
    const Image image = value_of(Image::open(file));
    const HostPlanes out(value_of(image.extent()), PictureLayout{format, value_of(image.appearance()), {}});
    EXPECT_EQ(decoder().submit({image, {}, out.destination}).message, "");
    EXPECT_EQ(decoder().receive().value().status.message, "");
    return out.channels(1);
  };
  u32 compared = 0;
  for (const FormatInfo& info : pixel_formats()) {
    if (info.depth != 8) continue;
    EXPECT_TRUE(matches(bytes_of(declared(stream, 32, false), info.format),
                        bytes_of(declared(stream, 24, false), info.format), 1))
        << info.name;
    ++compared;
  }
  EXPECT_GT(compared, 9U);
}

ON_ALL_BACKENDS(DeepPictures);

}  // namespace
}  // namespace jp2cuda::testing
