// Files with several pictures: JPX, JPM, and files and codestreams joined end to end.
#include <ctime>

#include "tests/support/backends.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

using Warnings = std::vector<std::string>;

class Pictures : public ::testing::Test {
 protected:
  static Image picture(const Data& file, u32 index) { return value_of(Image::open_picture(file, index)); }

  // Whether the file has just these codestreams, in this order.
  static void expect_codestreams(const Data& file, const std::vector<Data>& streams) {
    for (u32 i = 0; i < streams.size(); ++i) {
      const Image image = picture(file, i);
      const ByteRange range = image.codestream_range();
      EXPECT_EQ(image.picture_count(), streams.size());
      EXPECT_EQ(value_of(image.picture(0)).codestream_range(), picture(file, 0).codestream_range());
      EXPECT_EQ(value_of(picture(file, 0).picture(i)).codestream_range(), range);
      EXPECT_EQ(value_of(image.picture(i)).warnings(), image.warnings());
      EXPECT_TRUE(slice(file, range.offset, range.offset + range.length) == streams[i]) << "picture " << i;
    }
    EXPECT_TRUE(is_refused(Image::open_picture(file, u32(streams.size())).status(), Code::bad_request,
                           "the file has " + std::to_string(streams.size())));
  }

  static Warnings warnings(const Data& file) { return value_of(Image::open(file)).warnings(); }

  const Data gray = encode({.channels = {{8}}});
  const Data color = encode({.size = {40, 30}, .tile = {16, 16}});
  const Data ht = encode({.seed = 2, .ht = true});
};

TEST_F(Pictures, AnOrdinaryFileIsOnePictureWithNoWarning) {
  Dissected quoting(gray);
  quoting.main_header = quoting.main_header + segment(0xFF64, color);
  const Data thumbnail = box("uuid", Data(16) + jp2_file(color));
  for (const Data& file :
       {gray, gray + Data(1), gray + noise(999, 1), quoting.join(), jp2_file(gray) + Data(99),
        jp2_file(gray, {}, thumbnail), jp2_file(gray) + thumbnail}) {
    EXPECT_EQ(value_of(Image::open(file)).picture_count(), 1U);
    EXPECT_EQ(warnings(file), Warnings());
    EXPECT_TRUE(
        is_refused(Image::open_picture(file, 1).status(), Code::bad_request, "there is no picture 1"));
  }
}

TEST_F(Pictures, JoinedFilesOfEveryKindAreCountedAndChosen) {
  const Data file = color + jp2_file(gray) + box("xml ", text("<a/>")) + box("jp2c", color) + ht +
                    box("jp2c", gray) + jp2_file(ht, colr(18), {}, "jph ");
  expect_codestreams(file, {color, gray, color, ht, gray, ht});
  EXPECT_EQ(warnings(file), Warnings{"the file holds 6 pictures, and this is the first"});
  EXPECT_EQ(value_of(Image::open(file)).picture_count(), 6U);
  EXPECT_EQ(picture(file, 0).warnings(), Warnings());
  EXPECT_EQ(picture(file, 1).header().xml.size(), 1U);
  EXPECT_EQ(picture(file, 5).header().color_space, ColorSpace::ycbcr);
}

TEST_F(Pictures, JunkBetweenThemIsPassedOverAndReported) {
  for (const Data& junk : {text("\nframe done\n"), Data(12), noise(12, 1)}) {
    const Data file = jp2_file(gray) + junk + jp2_file(color) + junk + ht + junk + gray;
    expect_codestreams(file, {gray, color, ht, gray});
    EXPECT_EQ(warnings(file).at(1), "36 bytes between the file's pictures are not JPEG 2000");
  }
}

TEST_F(Pictures, OneThatIsCutKeepsItsNumber) {
  for (const Data& whole : {color, jp2_file(color)}) {
    for (std::size_t size = 60; size < whole.size(); size += 37) {
      const Data file = ht + first_bytes(whole, size) + jp2_file(gray, colr(17));
      EXPECT_EQ(value_of(Image::open(file)).picture_count(), 3U) << size;
      EXPECT_EQ(picture(file, 2).header().color_space, ColorSpace::gray) << size;
    }
    EXPECT_EQ(value_of(Image::open(first_bytes(whole, 900) + jp2_file(gray))).picture_count(), 2U);
  }
}

// Each false start quotes the next in a comment, so its header seems to run to the end of the file.
TEST_F(Pictures, FalseStartsThatOverlapAreRefusedQuickly) {
  const Data start = first_bytes(gray, kSsiz + 3);
  Data file = gray + start;
  for (int i = 0; i < 40000; ++i) file = std::move(file) + segment(0xFF64, start);
  for (const Data& whole : {file, file + gray}) {
    const std::clock_t before = std::clock();
    EXPECT_TRUE(is_refused(Image::open(whole).status(), Code::limit, "to find the file's pictures"));
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC);
  }
}

TEST_F(Pictures, AJpxCodestreamTakesItsOwnHeadersBeforeTheFilesOwn) {
  const Data palette = box("pclr", Data{0, 2, 3, 7, 7, 7} + noise(6, 1));
  const Data headers = box("jpch", {}) + box("jpch", palette) + box("jpch", {}) + box("jplh", {}) +
                       box("jplh", box("cgrp", colr(18))) + box("jplh", {});
  const Data file = jp2_file(gray, colr(17), headers, "jpx ") + box("jp2c", gray) + box("jp2c", gray);
  expect_codestreams(file, {gray, gray, gray});
  EXPECT_EQ(warnings(file), Warnings{"the file holds 3 pictures, and this is the first"});
  for (const u32 index : {0, 1, 2}) {
    const Header header = picture(file, index).header();
    EXPECT_EQ(header.channels.size(), index == 1 ? 3U : 1U);
    EXPECT_EQ(header.color_space, index == 1 ? ColorSpace::ycbcr : ColorSpace::gray);
  }
}

TEST_F(Pictures, AJpxLayerMayNameItsCodestream) {
  const auto layer = [](u8 codestream, u32 space) {
    return box("jplh", box("creg", {0, 1, 0, 1, 0, codestream, 1, 1, 0, 0}) + box("cgrp", colr(space)));
  };
  const Data file = jp2_file(color, {}, layer(1, 18) + layer(0, 16), "jpx ") + box("jp2c", color);
  EXPECT_EQ(picture(file, 0).header().color_space, ColorSpace::rgb);
  EXPECT_EQ(picture(file, 1).header().color_space, ColorSpace::ycbcr);
}

TEST_F(Pictures, TheFilesHeaderIsNotAppliedToACodestreamThatItDoesNotDescribe) {
  const Data file = jp2_file(gray, colr(17), {}, "jpx ") + box("jp2c", color);
  EXPECT_EQ(value_of(picture(file, 1).appearance()).space, ColorSpace::rgb);
}

TEST_F(Pictures, JpxFragmentsAreReadIfTheyFollowEachOther) {
  const Data head = jp2_file(gray, {}, {}, "jpx ") + box("mdat", color);
  const auto with_gap = [&](u64 gap) {
    const u64 start = head.size() - color.size();
    return head + box("ftbl", box("flst", number(2, 2) + number(start, 8) + number(100, 4) + number(0, 2) +
                                              number(start + 100 + gap, 8) + number(color.size() - 100, 4) +
                                              number(0, 2)));
  };
  expect_codestreams(with_gap(0), {gray, color});
  EXPECT_TRUE(is_refused(Image::open_picture(with_gap(1), 1).status(), Code::unsupported, "fragments"));
}

TEST_F(Pictures, AJpmPageIsNotPassedOffAsOneOfItsObjects) {
  const Data jbig2 = noise(200, 1);
  const Size page{64, 48};
  for (const bool boxed : {false, true}) {
    const Data file = jpm_file({{{gray, colr(17)}, {jbig2}, {color, colr(18)}}, {{ht}}}, page, boxed);
    EXPECT_TRUE(is_refused(Image::open(file).status(), Code::unsupported, "JPM page"));
    EXPECT_TRUE(is_refused(Image::open(file).status(), Code::unsupported, "pictures (3) can be decoded"));
    expect_codestreams(file, {gray, color, ht});
    EXPECT_EQ(picture(file, 1).header().color_space, ColorSpace::ycbcr);
    EXPECT_EQ(picture(file, 0).warnings(),
              Warnings{"the picture is one object of a JPM file, not a composed page"});
  }
  Data mask = jpm_file({{{gray}}}, page);
  const Data ohdr = text("ohdr");
  std::search(mask.begin(), mask.end(), ohdr.begin(), ohdr.end())[4] = 0;
  for (const Data& file : {mask, jpm_file({{{gray}, {jbig2}}}, page), jpm_file({{{color}}}, page),
                           jpm_file({{{jbig2}}, {{gray}}}, page)}) {
    EXPECT_TRUE(is_refused(Image::open(file).status(), Code::unsupported, "JPM page"));
  }
  EXPECT_TRUE(
      is_refused(Image::open(jpm_file({{{jbig2}}}, page)).status(), Code::unsupported, "no JPEG 2000"));
}

TEST_F(Pictures, AJpmPageThatIsJustOneImageIsThatImage) {
  EXPECT_EQ(warnings(jpm_file({{{gray}}}, {64, 48})), Warnings());
  EXPECT_EQ(warnings(jpm_file({{{gray}}, {{ht}}}, {64, 48})),
            Warnings{"the file holds 2 pictures, and this is the first"});
}

TEST_F(Pictures, MotionJpeg2000IsNamedAsAVideo) {
  const Data file = first_bytes(jp2_file(gray, {}, {}, "mjp2"), 32) + box("mdat", box("jp2c", gray));
  EXPECT_TRUE(is_refused(Image::open(file).status(), Code::unsupported, "Motion JPEG 2000"));
}

}  // namespace
}  // namespace jp2cuda::testing
