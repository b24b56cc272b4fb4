#include "jp2cuda/framer.h"

#include <gtest/gtest.h>

#include <ctime>

#include "tests/support/data_files.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

struct Framed {
  std::vector<Data> pictures;
  std::size_t before_end = 0;  // found without waiting for the end of the stream
  std::size_t junk = 0;
};

Framed frame(const Data& stream, std::size_t chunk) {
  Framer framer;
  Framed result;
  std::size_t begin = 0;
  for (std::size_t end = 0; end < stream.size() + chunk;) {
    end += chunk;
    const bool at_end = end >= stream.size() + chunk;
    while (const auto cut =
               framer.next(Bytes(stream).first(std::min(end, stream.size())).subspan(begin), at_end)) {
      begin += cut->skipped;
      result.junk += cut->junk ? cut->skipped : 0;
      if (cut->length > 0) result.pictures.emplace_back(&stream[begin], &stream[begin] + cut->length);
      begin += cut->length;
    }
    if (!at_end) result.before_end = result.pictures.size();
  }
  return result;
}

void expect_pictures(const Data& stream, const std::vector<Data>& pictures) {
  for (const std::size_t chunk : {1, 7, 100, 4096, 1 << 20}) {
    EXPECT_TRUE(frame(stream, chunk).pictures == pictures) << "chunks of " << chunk;
  }
}

class Framing : public ::testing::Test {
 protected:
  const Data first = encode({.tile = {32, 32}, .sop = true});
  const Data second = encode({.seed = 2, .ht = true});
};

TEST_F(Framing, FindsEveryKindOfPictureWithoutWaitingForTheNext) {
  const std::vector<Data> pictures = {first, box("jp2c", second), box("c2pj", first), jp2_file(second),
                                      second};
  Data stream;
  for (const Data& picture : pictures) stream = stream + picture;
  expect_pictures(stream, pictures);
  EXPECT_EQ(frame(stream, 33).before_end, pictures.size());
}

TEST_F(Framing, IsNotFooledByMarkersInHeadersOrBoxes) {
  Dissected tricky(first);
  tricky.main_header = tricky.main_header + segment(0xFF64, second);
  tricky.parts[1].header = segment(0xFF64, {0, 0, 0xFF, 0xD9});
  const Data file = jp2_file(tricky.join(), {}, box("uuid", jp2_file(second)));
  expect_pictures(file + second, {file, second});
}

TEST_F(Framing, IsNotFooledByAPictureQuotedInALastBox) {
  const Data file = jp2_file(first);
  expect_pictures(file + box("uuid", Data(16) + jp2_file(second)) + file, {file, file});
}

TEST_F(Framing, IsNotFooledByAMarkerThatDamageForged) {
  Dissected damaged(first);
  overwrite(damaged.parts[0].body, 100, {0xFF, 0xD9});
  for (const std::size_t chunk : {100, 4096}) {
    EXPECT_TRUE(frame(damaged.join() + second, chunk).pictures == (std::vector{damaged.join(), second}));
  }
}

TEST_F(Framing, SkipsTheRestOfAFileWithoutCallingItJunk) {
  const Data stream = jp2_file(first) + box("xml ", noise(300, 1)) + box("jp2c", second) + jp2_file(second);
  expect_pictures(stream, {jp2_file(first), jp2_file(second)});
  EXPECT_EQ(frame(stream, 50).junk, 0U);
}

TEST_F(Framing, FindsTheNextPictureAfterJunk) {
  const Data stream =
      noise(1000, 1) + first + Data{0xFF, 0x4F, 0xFF, 0x51} + noise(333, 2) + jp2_file(second) + Data(5);
  expect_pictures(stream, {first, jp2_file(second)});
  EXPECT_EQ(frame(stream, 64).junk, 1337U);
}

TEST_F(Framing, JunkThatLooksLikeABoxHidesNoPictureAndIsReported) {
  const Data file = jp2_file(second, colr(16));
  for (const Data& junk : {text("\nframe done\n"), text("--boundary\r\nContent-Type: image/jp2\r\n\r\n"),
                           text("\r\n<?xml version='1.0'?>"), text("12345678"),
                           number(5000, 4) + text("junk"), number(file.size() + 8, 4) + text("size")}) {
    const Data stream = file + junk + file + junk + first + junk + file;
    expect_pictures(stream, {file, file, first, file});
    for (const std::size_t chunk : {1, 100, 1 << 20}) {
      EXPECT_EQ(frame(stream, chunk).junk, 3 * junk.size());
      EXPECT_EQ(frame(stream, chunk).before_end, 4U);
    }
  }
}

TEST_F(Framing, FindsAllTenPicturesOfTheFileWithTextBetweenThem) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  const Data stream = read_file(data_path("stress/jp2-with-text-between.jp2s"));
  const Data signature = box("jP  ", {0x0D, 0x0A, 0x87, 0x0A});
  const Data end{0xFF, 0xD9};
  const auto find = [&](const Data& wanted, Data::const_iterator from) {
    return std::search(from, stream.end(), wanted.begin(), wanted.end());
  };
  std::vector<Data> pictures;
  for (auto at = stream.begin(); (at = find(signature, at)) != stream.end(); ++at) {
    pictures.emplace_back(at, find(end, at) + 2);
  }
  ASSERT_EQ(pictures.size(), 10U);
  expect_pictures(stream, pictures);
  EXPECT_GT(frame(stream, 4096).junk, 0U);
}

TEST_F(Framing, AFileCutInItsLastBoxesHidesNoPicture) {
  const Data file = jp2_file(second, colr(16));
  for (const Data& last : {box("xml ", Data(500, 'x')), box("uuid", Data(50000)), box("jp2c", first)}) {
    for (const std::size_t size : {8, 9, 200}) {
      expect_pictures(file + first_bytes(last, size) + file + file, {file, file, file});
    }
  }
}

TEST_F(Framing, ACodestreamBoxThatClaimsALittleTooMuchLeavesTheNextFileWhole) {
  const Data next = jp2_file(second, colr(16));
  for (u32 excess = 1; excess < 20; ++excess) {
    Data file = jp2_file(first);
    overwrite(file, file.size() - first.size() - 8, number(first.size() + 8 + excess, 4));
    expect_pictures(file + next, {file, next});
    expect_pictures(file + Data(excess) + next, {file, next});
  }
}

TEST_F(Framing, TheFileAfterACutPictureKeepsItsBoxes) {
  const Data cut = first_bytes(first, 2000);
  const Data with_thumbnail = jp2_file(second, {}, box("uuid", Data(16) + Data{0xFF, 0xD8, 0xFF, 0xD9}));
  const Data long_box = number(1, 4) + text("jp2c") + number(second.size() + 16, 8) + second;
  for (const Data& next : {with_thumbnail, long_box}) {
    EXPECT_TRUE(frame(cut + next + first, 1 << 20).pictures == (std::vector{cut, next, first}));
    EXPECT_TRUE(frame(cut + next + first, 100).pictures.at(1) == next);
  }
}

TEST_F(Framing, AJpxOrJpmFileStaysWholeSoThatItsOtherPicturesShow) {
  const Data jpx = jp2_file(first, {}, {}, "jpx ") + box("jp2c", second) + box("xml ", text("<a/>"));
  const Data jpm = jpm_file({{{first}, {second}}}, {64, 48}, false);
  expect_pictures(jpm + jpm + first, {jpm, jpm, first});
  EXPECT_TRUE(frame(jpx + jpx + first, 4096).pictures == (std::vector{jpx, jpx, first}));
  EXPECT_EQ(frame(jp2_file(first, {}, {}, "jpx "), 100).before_end, 1U);
}

TEST_F(Framing, CopesWithFalseLengths) {
  for (const u32 length : {0U, 20U, 5000U, 0xFFFFFFF0U}) {
    Dissected edited(first);
    for (auto& part : edited.parts) part.false_length = length;
    expect_pictures(edited.join() + second, {edited.join(), second});
  }
}

TEST_F(Framing, EndsACutPictureWhereTheNextBegins) {
  for (const Data& next : {second, jp2_file(second)}) {
    for (const Data& whole : {first, jp2_file(first)}) {
      for (std::size_t size = 60; size < whole.size(); size += size < 260 ? 1 : 397) {
        const std::vector<Data> pictures = frame(first_bytes(whole, size) + next + next, 100).pictures;
        ASSERT_GE(pictures.size(), 2U) << size;
        EXPECT_TRUE(pictures.back() == next) << size;
        const Data& before = pictures[pictures.size() - 2];
        EXPECT_TRUE(std::equal(second.rbegin(), second.rend(), before.rbegin())) << size;
        EXPECT_LE(before.size(), next.size() + 100) << size;
      }
    }
  }
}

TEST_F(Framing, TakesLinearTimeWhateverTheChunkSize) {
  const auto seconds = [&](std::size_t bytes) {
    Dissected large(second);
    large.parts[0].false_length = 0;
    large.parts[0].body = noise(bytes, 1);
    for (u8& byte : large.parts[0].body) byte &= 0x7F;
    const Data stream = large.join();
    const std::clock_t start = std::clock();
    EXPECT_EQ(frame(stream, 16).pictures.size(), 1U);
    return double(std::clock() - start) / CLOCKS_PER_SEC;
  };
  EXPECT_LT(seconds(20 << 20), 30 * seconds(2 << 20));
}

}  // namespace
}  // namespace jp2cuda::testing
