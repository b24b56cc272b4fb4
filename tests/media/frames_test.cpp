// The reader gives numbered frames, whatever holds them.
#include <latch>

#include "core/media/playlists/folder.h"
#include "core/media/read_ahead.h"
#include "tests/media/reader_test.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

using media::Reader;

TEST(Readers, AJpxFileJoinedCodestreamsAndATrackFileGiveTheSameFrames) {
  const TemporaryFolder folder;
  std::vector<Data> streams;
  for (u32 i = 0; i < 3; ++i) streams.push_back(encode({.size = {20 + i, 10}, .seed = i}));
  write_file(folder / "joined", streams[0] + streams[1] + streams[2]);
  write_file(folder / "jpx",
             jp2_file(streams[0], colr(16), {}, "jpx ") + box("jp2c", streams[1]) + box("jp2c", streams[2]));
  write_track(folder / "track", {.elements = streams});
  for (const std::string name : {"joined", "jpx", "track"}) {
    SCOPED_TRACE(name);
    const auto reader = Reader::open({folder / name}, {.all_frames = true});
    ASSERT_EQ(reader->frame_count(), 3U);
    for (const u32 i : {2, 0, 1}) {
      EXPECT_EQ(bytes_of_frame(*reader, i), streams[i]);
      EXPECT_EQ(reader->open_frame(i, Eye::left, media::allocate_pageable).image().header().size,
                (Size{20 + i, 10}));
    }
    EXPECT_EQ(reader->info(0).rate, name == "track" ? media::Ratio::of(24, 1) : std::nullopt);
    EXPECT_TRUE(fails_with("there is no frame 3", [&] { bytes_of_frame(*reader, 3); }));
  }
}

TEST(Readers, ALongRunOfJoinedCodestreamsIsCutWhereverItsReadsEnd) {
  const TemporaryFolder folder;
  const std::vector<Data> kinds = {encode({.size = {300, 200}}), encode({.size = {8, 8}}),
                                   encode({.size = {900, 700}}), Data(3 << 20, 'x')};
  const std::vector<u32> order = {0, 1, 2, 2, 1, 3, 0, 0, 0, 0, 0, 0, 1, 2};
  Data file;
  for (const u32 kind : order) file = std::move(file) + kinds[kind];
  write_file(folder / "joined", file + Data(2 << 20));
  const auto reader = Reader::open({folder / "joined"}, {.all_frames = true});
  ASSERT_EQ(reader->frame_count(), order.size());
  for (u64 i = 0; i < order.size(); ++i) EXPECT_TRUE(bytes_of_frame(*reader, i) == kinds[order[i]]) << i;
}

TEST(Readers, ADisplayRectangleIsInTheRowsOfTheFrame) {
  const TemporaryFolder folder;
  Track track = marked_picture(0, 1);
  track.items = {{0x320C, {1}}, {0x3203, number(720, 4)}, {0x3202, number(304, 4)}};
  write_track(folder / "whole", track);
  EXPECT_FALSE(Reader::open({folder / "whole"}, {})->info(0).display);
  track.items.insert(
      {{0x3208, number(288, 4)}, {0x3209, number(704, 4)}, {0x320A, number(8, 4)}, {0x320B, number(16, 4)}});
  write_track(folder / "part", track);
  EXPECT_EQ(Reader::open({folder / "part"}, {})->info(0).display, (Rect{8, 32, 704, 576}));
}

TEST(Readers, ATrackFileThatIsWrittenToWhileItIsOpenFails) {
  const TemporaryFolder folder;
  write_track(folder / "track", marked_picture(0, 3));
  const auto reader = Reader::open({folder / "track"}, {.all_frames = true});
  write_track(folder / "track", marked_picture(10, 4));
  EXPECT_TRUE(fails_with("rewritten", [&] { bytes_of_frame(*reader, 0); }));
}

TEST(Readers, AFrameOfATrackFileCostsOneRead) {
  if (!system_reads()) GTEST_SKIP() << "this kernel does not count a thread's reads";
  const TemporaryFolder folder;
  write_file(folder / "keys", text(concat(kKeyId, " ", kKey)));
  for (const bool encrypted : {false, true}) {
    Track track = marked_picture(0, 100);
    track.encrypted = encrypted;
    write_track(folder / "track", track);
    const auto reader = Reader::open({folder / "track", "", folder / "keys"}, {.all_frames = true});
    const u64 before = system_reads()->calls;
    for (u32 i = 0; i < 100; ++i) EXPECT_EQ(bytes_of_frame(*reader, i), marked_frame(i));
    EXPECT_LT(system_reads()->calls - before, 110U) << encrypted;
  }
}

// The first four reads end only if they all run at once.
TEST(ReadingAhead, RunsReadsAtOnceAndGivesResultsAndFailuresInOrder) {
  std::latch together(4);
  std::atomic<u64> begun = 0;
  media::ReadAhead<u64> frames(100, 4, [&](u64 n) {
    ++begun;
    if (n < 4) together.arrive_and_wait();
    if (n == 7) fail(Code::invalid, "frame seven");
    return n * n;
  });
  for (u64 n = 0; n < 100; ++n) {
    if (n == 7) {
      EXPECT_TRUE(fails_with("frame seven", [&] { frames.next(); }));
    } else {
      EXPECT_EQ(frames.next(), n * n);
    }
    EXPECT_LE(begun, n + 4);
  }
}

TEST(FileRoles, AreToldFromTheStartOfXmlInAnyEncoding) {
  const auto utf16 = [](const std::string& ascii, bool mark) {
    Data wide = mark ? Data{0xFF, 0xFE} : Data{};
    for (const char letter : ascii) wide.insert(wide.end(), {u8(letter), 0});
    return wide;
  };
  const std::string start =
      "<?xml version='1.0' encoding='UTF-16'?><!-- <AssetMap> --><c:CompositionPlaylist "
      "xmlns:c='urn:c'><Id>cut";
  EXPECT_EQ(media::role_of(utf16(start, true)), media::FileRole::playlist);
  EXPECT_EQ(media::role_of(utf16(start, false)), media::FileRole::playlist);
  EXPECT_EQ(media::role_of(text("\n\n<?xml version='1.0'?><AssetMap></wrong>")), media::FileRole::asset_map);
  EXPECT_EQ(media::role_of(Data{0xFF, 0xFE} + text("<AssetMap>")), media::FileRole::other);
}

}  // namespace
}  // namespace jp2cuda::testing
