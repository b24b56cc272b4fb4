// Numbered files, folders and joined pictures, through jp2cudasrc.
#include <filesystem>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

class SourceOfFiles : public ElementTest {
 protected:
  // The pictures lie in f10.j2c and on, and in `joined`.
  SourceOfFiles() {
    Data joined;
    for (u32 i = 0; i < 8; ++i) {
      save(encode(numbered(i)), "f" + std::to_string(10 + i) + ".j2c");
      joined = std::move(joined) + encode(numbered(i));
      pictures.push_back(picture_of(numbered(i)));
    }
    save(joined, "joined");
  }

  std::string line(const std::string& location, const std::string& rest = "framerate=25/1") const {
    return "jp2cudasrc location=" + folder / location + " " + rest + " ! jp2cudadec name=dec" + kSink;
  }

  std::vector<Planes> pictures;
};

TEST_P(SourceOfFiles, EachKindPlaysWithItsTimesAndSeeksExactlyInBothDirections) {
  for (const char* location : {"f%d.j2c", "", "joined"}) {
    SCOPED_TRACE(location);
    const auto pipeline = make(line(location));
    const Played whole = finish(*pipeline);
    ASSERT_TRUE(shows(whole, pictures));
    EXPECT_EQ(whole.frames[7].pts, 7 * kFrameTime);
    gint64 duration = 0;
    EXPECT_TRUE(gst_element_query_duration(pipeline->get(), GST_FORMAT_TIME, &duration));
    EXPECT_EQ(GstClockTime(duration), 8 * kFrameTime);

    ASSERT_TRUE(pipeline->seek(3 * kFrameTime + 1, 1, 5 * kFrameTime));
    EXPECT_TRUE(shows(finish(*pipeline), {pictures[3], pictures[4]}));
    ASSERT_TRUE(pipeline->seek(6 * kFrameTime, 1, 99 * kFrameTime));
    EXPECT_TRUE(shows(finish(*pipeline), {pictures[6], pictures[7]}));
    ASSERT_TRUE(pipeline->seek(5 * kFrameTime, -1, 99 * kFrameTime));
    EXPECT_TRUE(shows(finish(*pipeline), {pictures[7], pictures[6], pictures[5]}));
  }
}

TEST_P(SourceOfFiles, ABadFileCostsItsOwnFrameAndIsNamed) {
  save({}, "f10.j2c");
  save(first_bytes(encode(numbered(2)), 50), "f12.j2c");
  save(noise(500, 1), "f13.j2c");
  std::filesystem::remove(folder / "f15.j2c");
  std::filesystem::create_symlink("nowhere", folder / "f15.j2c");
  for (const char* rest : {"framerate=25/1", "framerate=25/1 ! queue"}) {
    const Played played = play(line("f%d.j2c", rest));
    ASSERT_TRUE(shows(played, {pictures[1], pictures[4], pictures[6], pictures[7]}));
    EXPECT_EQ(played.frames[2].pts, 6 * kFrameTime);
    for (const char* cause :
         {"f10.j2c: the file is empty", "f12.j2c: ", "f13.j2c: ", "f15.j2c: No such file"}) {
      EXPECT_EQ(played.warnings_with(cause), 1U) << cause;
    }
  }
  EXPECT_EQ(play(line("f%d.j2c", "! jp2cudaparse")).warnings_with("f10.j2c: the file is empty"), 1U);
}

TEST_P(SourceOfFiles, AFileKeepsItsBoxesAndOnlyASetRateMakesACodestreamVideo) {
  const Data stream = encode({.size = {48, 32}, .channels = {{8}, {8, false, 2}, {8, false, 2}}});
  save(jp2_file(encode(numbered(0)), colr(18)), "sycc.jp2");
  save(stream, "bare.j2c");
  const auto caps_by = [&](const std::string& description) {
    const Played played = play(description);
    return played.frames.empty() ? played.error : played.frames[0].format() + " " + colorimetry_of(played);
  };
  const auto by_filesrc = [&](const std::string& name, const std::string& caps) {
    return caps_by("filesrc location=" + folder / name + caps + " ! jp2cudadec" + kSink);
  };
  const std::string video = by_filesrc("bare.j2c", " ! image/x-jpc,framerate=24/1");
  ASSERT_NE(video, by_filesrc("bare.j2c", ""));
  for (const std::string parser : {"", " ! jp2cudaparse"}) {
    EXPECT_EQ(caps_by(line("bare.j2c", parser)), by_filesrc("bare.j2c", ""));
    EXPECT_EQ(caps_by(line("bare.j2c", "framerate=24/1" + parser)), video);
    EXPECT_TRUE(caps_by(line("sycc.jp2", parser)).starts_with("Y444 "));
  }
  EXPECT_EQ(play(line("bare.j2c", "")).frames.at(0).duration, GST_SECOND / 24);
}

ON_ALL_BACKENDS(SourceOfFiles);

}  // namespace
}  // namespace jp2cuda::testing
