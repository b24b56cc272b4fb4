// Damage is a failure in both APIs, and the checks that come before memory is taken for an output.
#include "tests/io/reading_test.h"
#include "tests/support/c_api.h"

namespace jp2cuda::testing {
namespace {

Data without_tiles(const Data& codestream, u32 first, u32 last) {
  Dissected stream(codestream);
  std::erase_if(stream.parts, [&](const auto& part) { return part.tile >= first && part.tile <= last; });
  return stream.join();
}

class Damage : public ReadingTest {
 protected:
  const Recipe recipe{.tile = {32, 32}};
  const Data good = encode(recipe);
};

TEST_P(Damage, IsTheFramesStatusAndThePixelsAreWrittenAllTheSame) {
  const Decoded decoded = decode(without_tiles(good, 2, 3));
  EXPECT_EQ(decoded.status.code, Code::damaged);
  EXPECT_EQ(decoded.status.message, "damaged: tile 2 is missing; the pixels hold what could be decoded");
  EXPECT_EQ(decoded.damage, "tile 2 is missing");
  Planes expected = picture_of(recipe);
  for (Samples& plane : expected) std::fill(plane.values.begin() + 32 * 64L, plane.values.end(), 128);
  EXPECT_TRUE(matches(decoded.planes, expected));

  const Stats stats = decoder().stats();
  EXPECT_EQ(stats.frames_decoded, 1U);
  EXPECT_EQ(stats.frames_damaged, 1U);
  EXPECT_EQ(stats.frames_dropped, 0U);
}

ON_ALL_BACKENDS(Damage);

TEST(TileCheck, FailsOnlyIfTheSelectionTouchesAMissingTile) {
  const Data good = encode({.tile = {32, 32}});
  EXPECT_EQ(value_of(Image::open(good)).check_tiles().message, "");
  const Data holed = without_tiles(good, 2, 3);
  const Image image = value_of(Image::open(holed));
  EXPECT_TRUE(is_refused(image.check_tiles(), Code::damaged, "tile 2 is missing, and 1 more"));
  EXPECT_TRUE(is_refused(image.check_tiles({.reduce = 1, .region = Rect{40, 30, 4, 4}}), Code::damaged,
                         "tile 3 is missing"));
  EXPECT_EQ(image.check_tiles({.region = Rect{0, 0, 64, 32}}).message, "");
  EXPECT_TRUE(is_refused(image.check_tiles({.reduce = 9}), Code::bad_request, "cannot drop"));
}

TEST(TileCheck, ReadsNothingOfAGoodScene) {
  const Data stream = mosaic(encode({.size = {128, 128}}), {8, 4});
  for (const Data& file : {stream, jp2_file(stream), jp2_file(with_tlm(Dissected(stream)).join())}) {
    const auto reader = std::make_shared<LoggingReader>(file);
    const Image image = value_of(Image::open_ranges(reader));
    reader->log.clear();
    EXPECT_EQ(image.check_tiles().message, "");
    EXPECT_EQ(image.check_tiles({.region = Rect{900, 400, 9, 9}}).message, "");
    EXPECT_EQ(reader->log.size(), 0U);
  }
}

TEST(TileCheck, FindsByRangesThatASceneIsCutOrFarTooShort) {
  const Data stream = mosaic(encode({.size = {128, 128}}), {8, 4});
  Data huge = stream;
  overwrite(huge, kXsiz, number(30000, 4) + number(30000, 4));
  const Data listed = jp2_file(with_tlm(Dissected(stream)).join());
  for (const Data& file :
       {first_bytes(stream, stream.size() / 2), first_bytes(jp2_file(stream), stream.size() / 2),
        first_bytes(listed, stream.size() / 2), huge, jp2_file(huge),
        jp2_file(with_tlm(Dissected(huge)).join()),
        jp2_file(with_tlm(Dissected(without_tiles(stream, 9, 9))).join())}) {
    const Image image = value_of(Image::open_ranges(std::make_shared<LoggingReader>(file)));
    ASSERT_FALSE(image.source().codestream.in_memory());
    EXPECT_TRUE(is_refused(image.check_tiles(), Code::damaged, " is missing")) << file.size();
    EXPECT_EQ(image.check_tiles({.region = Rect{0, 0, 200, 100}}).message, "");
  }
}

TEST(TileCheck, FindsThatAHugeTileIsCutUnlessItsFirstPacketsMayDo) {
  Data cut = first_bytes(encode({}), 1000);
  EXPECT_EQ(value_of(Image::open(cut)).check_tiles().message, "");
  for (const std::size_t at : {kXsiz, kXtsiz}) overwrite(cut, at, number(40000, 4) + number(40000, 4));
  const Image image = value_of(Image::open(cut));
  EXPECT_TRUE(is_refused(image.check_tiles(), Code::damaged, "tile 0 is cut short, at byte 1000"));
  EXPECT_EQ(image.check_tiles({.reduce = 1}).message, "");
}

TEST(OutputSize, IsBoundedByThePixelsGivenAndByHalfOfTheHostsMemory) {
  EXPECT_EQ(check_output_size({1 << 30, 1 << 30}, host_memory() / 2, 0).message, "");
  EXPECT_EQ(check_output_size({64, 48}, 0, 3072).message, "");
  EXPECT_TRUE(is_refused(check_output_size({64, 48}, 0, 3071), Code::limit, "64x48 is over the limit"));
  EXPECT_TRUE(is_refused(check_output_size({1 << 16, 1 << 16}, 0, 1), Code::limit, "max-pixels is 1"));
  EXPECT_TRUE(is_refused(check_output_size({1, 1}, host_memory() / 2 + 1, 0), Code::limit, "half of"));
}

class CDamage : public CApiTest {
 protected:
  const Recipe recipe{.channels = {{8}}, .tile = {32, 32}};
  const Data holed = without_tiles(encode(recipe), 2, 3);
};

// Rows that run backwards are copied to their places after the decoding.
TEST_P(CDamage, AnItemThatIsDamagedFailsItsJobAndIsWrittenWhateverItsStrides) {
  Data pixels(64 * 48L);
  const auto upside_down = sized<jp2cuda_destination>({.data = pixels.data(),
                                                       .size = pixels.size(),
                                                       .offset = 64 * 47L,
                                                       .row_stride = -64,
                                                       .column_stride = 1});
  EXPECT_TRUE(fails(run(open(holed), upside_down), JP2CUDA_DAMAGED, "tile 2 is missing"));
  EXPECT_EQ(error.index, 0U);
  EXPECT_STREQ(jp2cuda_status_name(error.status), "damaged");
  EXPECT_EQ(first_bytes(pixels, 64), Data(64, 128));
  EXPECT_EQ(slice(pixels, 64 * 47L, 64 * 48L), first_bytes(interleaved(picture_of(recipe)), 64));
}

TEST_P(CDamage, TheCheckTellsOfTheLimitFirstAndSalvagingSkipsTheTiles) {
  const CImage image = open(holed);
  const auto check_with = [&](jp2cuda_limits limits, const jp2cuda_selection* selection = nullptr) {
    limits = sized(limits);
    return jp2cuda_image_check(image.get(), selection, &limits, &error);
  };
  EXPECT_TRUE(fails(jp2cuda_image_check(image.get(), nullptr, nullptr, &error), JP2CUDA_DAMAGED, "tile 2"));
  EXPECT_TRUE(fails(check_with({.max_pixels = 3071}), JP2CUDA_LIMIT, "64x48"));
  EXPECT_TRUE(fails(check_with({.host_bytes = host_memory(), .salvage = 1}), JP2CUDA_LIMIT, "half of"));
  EXPECT_EQ(check_with({.max_pixels = 3072, .salvage = 1}), JP2CUDA_OK);
  const auto top = sized<jp2cuda_selection>({.reduce = 1, .has_region = 1, .width = 64, .height = 32});
  EXPECT_EQ(check_with({.max_pixels = 512}, &top), JP2CUDA_OK);
}

ON_ALL_BACKENDS(CDamage);

}  // namespace
}  // namespace jp2cuda::testing
