// Files whose ihdr box and SIZ segment disagree.
#include "tests/support/backends.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

Data ihdr(Size size, u8 depth_code = 7) {
  return box("ihdr", number(size.height, 4) + number(size.width, 4) + Data{0, 3, depth_code, 7, 0, 0});
}

Data file_of(const Data& header_boxes, const Data& other_boxes, const std::string& brand = "jp2 ") {
  return box("jP  ", number(0x0D0A870A, 4)) + box("ftyp", text(brand) + number(0, 4) + text(brand)) +
         box("jp2h", header_boxes) + other_boxes;
}

class ImageHeader : public BackendTest {
 protected:
  Status decode_picture(const Data& file, u32 index, bool is_field = false) {
    const Image image = value_of(Image::open_picture(file, index));
    const HostPlanes out(value_of(image.extent()), ChannelLayout{});
    EXPECT_EQ(
        decoder().submit({.image = image, .destination = out.destination, .is_field = is_field}).message, "");
    return decoder().receive().value().status;
  }

  const Recipe recipe{};
  const Data stream = encode(recipe);
  const Data boxed = box("jp2c", stream);
};

TEST_P(ImageHeader, ASizeThatContradictsSizIsDamage) {
  for (const Size size : {Size{64, 56}, Size{64, 47}, Size{65, 48}, Size{48, 64}, Size{64, 96}}) {
    const Data file = file_of(ihdr(size), boxed);
    const std::string cause = "the codestream has 64x48 pixels, but the ihdr box says " +
                              std::to_string(size.width) + "x" + std::to_string(size.height);
    EXPECT_TRUE(is_refused(value_of(Image::open(file)).check_tiles(), Code::damaged, cause));
    const Decoded decoded = decode(file);
    EXPECT_TRUE(is_refused(decoded.status, Code::damaged, cause));
    EXPECT_TRUE(matches(decoded.planes, picture_of(recipe)));
  }
}

TEST_P(ImageHeader, ItMayGiveTheHeightOfAFrameOfTwoFields) {
  for (const u32 height : {95, 96, 97}) {
    EXPECT_EQ(decode_picture(file_of(ihdr({64, height}), boxed + boxed), 0).message, "");
    EXPECT_EQ(decode_picture(file_of(ihdr({64, height}), boxed), 0, true).message, "");
  }
  EXPECT_EQ(decode_picture(file_of(ihdr({64, 98}), boxed), 0, true).code, Code::damaged);
}

TEST_P(ImageHeader, EachPictureOfJpxAndJpmIsHeldToItsOwn) {
  const Data small = box("jp2c", encode({.size = {9, 7}}));
  EXPECT_EQ(decode_picture(file_of(ihdr({64, 48}), boxed + small, "jpx "), 1).message, "");
  const Data with_own = file_of(
      ihdr({500, 500}), box("jpch", ihdr({64, 48})) + box("jpch", ihdr({9, 8})) + boxed + small, "jpx ");
  EXPECT_EQ(decode_picture(with_own, 0).message, "");
  EXPECT_EQ(decode_picture(with_own, 1).code, Code::damaged);

  EXPECT_EQ(decode_picture(jpm_file({{{stream, ihdr({64, 48})}}}, {500, 500}), 0).message, "");
  EXPECT_EQ(decode_picture(jpm_file({{{stream, ihdr({64, 40})}}}, {64, 48}), 0).code, Code::damaged);
}

TEST_P(ImageHeader, IfOnlyTheDepthsDisagreeSizWinsWithAWarning) {
  const std::pair<Data, std::string> cases[] = {
      {ihdr({64, 48}, 8), "component 0 9 unsigned bits"},
      {ihdr({64, 48}, 0x87), "component 0 8 signed bits"},
      {ihdr({64, 48}, 255) + box("bpcc", {7, 7, 3}), "component 2 4 unsigned bits"}};
  for (const auto& [boxes, stated] : cases) {
    const Data file = file_of(boxes, boxed);
    EXPECT_TRUE(is_exactly(decode(file), picture_of(recipe)));
    EXPECT_EQ(value_of(Image::open(file)).warnings(),
              std::vector{"the file's header gives " + stated +
                          ", but it is decoded with the codestream's 8 unsigned bits"});
  }
  const Data agreeing = file_of(ihdr({64, 48}, 255) + box("bpcc", {7, 7, 7}), boxed);
  EXPECT_TRUE(value_of(Image::open(agreeing)).warnings().empty());
}

ON_ALL_BACKENDS(ImageHeader);

}  // namespace
}  // namespace jp2cuda::testing
