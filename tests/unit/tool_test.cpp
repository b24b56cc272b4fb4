// jp2cuda-decode, as a user runs it.
#include <set>

#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

class Tool : public BackendTest {
 protected:
  // Returns the exit status. Paths are relative to the test's folder.
  int run(const std::string& arguments, const std::string& before = "") {
    const std::string command = "cd " + folder / "" + " && " + before + "jp2cuda-decode --backend " +
                                name(GetParam()) + " " + arguments;
    const int status = std::system(("(" + command + ") >" + logs / "out" + " 2>" + logs / "err").c_str());
    const auto read = [&](const char* log) {
      const Data bytes = read_file(logs / log);
      return std::string(bytes.begin(), bytes.end());
    };
    out = read("out");
    err = read("err");
    return WEXITSTATUS(status);
  }

  std::set<std::string> files(const std::string& subfolder = "") const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  static bool has(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  }

  TemporaryFolder folder;
  TemporaryFolder logs;
  std::string out;
  std::string err;
};

TEST_P(Tool, WritesEachChannelAsItIs) {
  const Recipe recipe{.channels = {{8}, {20, true, 2, 1}, {3, true}, {12}}};
  write_file(folder / "in.j2k", encode(recipe));
  ASSERT_EQ(run("in.j2k out.pgx"), 0) << err;
  Planes written;
  for (int i = 0; i < 4; ++i) written.push_back(read_pgx(folder / ("out_" + std::to_string(i) + ".pgx")));
  EXPECT_TRUE(matches(written, picture_of(recipe)));
  EXPECT_EQ(out + err, "");
}

TEST_P(Tool, WritesPicturesToLookAt) {
  write_file(folder / "in.jp2", jp2_file(encode({})));
  ASSERT_EQ(run("/dev/stdin out.png", "cat in.jp2 | "), 0) << err;
  EXPECT_TRUE(matches(read_png(folder / "out.png"), picture_of({})));

  const Recipe deep{.size = {5, 4}, .channels = {{12}, {12}, {12}}};
  write_file(folder / "deep.j2k", encode(deep));
  ASSERT_EQ(run("deep.j2k out.pnm"), 0) << err;
  Data expected = text("P6\n5 4\n4095\n");
  for (int i = 0; i < 60; ++i) expected = expected + number(picture_of(deep)[i % 3].values[i / 3], 2);
  EXPECT_EQ(read_file(folder / "out.pnm"), expected);
}

TEST_P(Tool, DecodesPartsAndPrintsStats) {
  const Data stream = encode({.channels = {{8}}, .ratios = {10, 0}});
  write_file(folder / "in.j2k", stream);
  ASSERT_EQ(run("--reduce 1 --layers 1 --region 10,6,30,20 --stats in.j2k out.pgx"), 0) << err;
  const Selection selection{1, 1, Rect{10, 6, 30, 20}};
  EXPECT_TRUE(
      matches({read_pgx(folder / "out_0.pgx")}, crop(decode_with_reference(stream, selection).value(),
                                                     value_of(Image::open(stream)).header(), selection)));
  EXPECT_TRUE(has(out, std::string("backend: ") + name(GetParam()) + "\n") &&
              has(out, "frames-decoded: 1\n") && has(out, "launches: "))
      << out;
}

TEST_P(Tool, WarnsOfDamageUnlessStrict) {
  write_file(folder / "cut.j2k", first_bytes(encode({}), 2000));
  EXPECT_EQ(run("--strict cut.j2k out.png"), 1);
  EXPECT_EQ(files(), std::set<std::string>{"cut.j2k"});
  EXPECT_EQ(run("cut.j2k out.png"), 0);
  EXPECT_TRUE(has(err, "warning: damaged: tile 0")) << err;
}

TEST_P(Tool, GoesOnPastBadFilesAndKeepsTheirNamesHarmless) {
  for (u32 i = 0; i < 6; ++i) write_file(folder / (std::to_string(i) + ".j2k"), encode({.seed = i}));
  write_file(folder / "2\033[2J.j2k", text("not a picture"));
  write_file(folder / "5.jp2", encode({}));
  EXPECT_EQ(run("*.j2k missing.j2k 5.jp2 new/"), 1);
  EXPECT_TRUE(has(err, "2?[2J.j2k: not JPEG 2000") && has(err, "missing.j2k: No such file") &&
              has(err, "already goes to") && has(err, "3 of 9 files"))
      << err;
  EXPECT_EQ(files("new").size(), 6U);
  for (u32 i = 0; i < 6; ++i) {
    EXPECT_TRUE(matches(read_png(folder / ("new/" + std::to_string(i) + ".png")), picture_of({.seed = i})));
  }
}

ON_ALL_BACKENDS(Tool);

using ToolUsage = Tool;

TEST_P(ToolUsage, AWriteThatFailsLeavesTheOldFileAndNothingElse) {
  write_file(folder / "in.j2k", encode({}));
  write_file(folder / "out.pnm", text("old"));
  EXPECT_EQ(run("in.j2k out.pnm", "trap '' XFSZ; ulimit -f 2; "), 1);
  EXPECT_TRUE(has(err, "cannot write out.pnm")) << err;
  EXPECT_EQ(files(), (std::set<std::string>{"in.j2k", "out.pnm"}));
  EXPECT_EQ(read_file(folder / "out.pnm"), text("old"));
}

TEST_P(ToolUsage, InfoDescribesAFile) {
  write_file(folder / "in.jph", jp2_file(encode({.channels = {{12, true}}, .ht = true, .tile = {32, 32}}),
                                         colr(17), {}, "jph "));
  ASSERT_EQ(run("--info in.jph"), 0);
  for (const char* line :
       {"size: 64x48\n", "tiles: 2x2 of 32x32\n", "coder: ht\n", "color-space: gray\n", "12-bit signed"}) {
    EXPECT_TRUE(has(out, line)) << out;
  }
}

TEST_P(ToolUsage, BadUsageExitsWithTwo) {
  for (const char* arguments : {"", "a.j2k", "a b.tiff", "a b c.png", "--reduce -1 a b.png",
                                "--region 1,2,3 a b.png", "--nonsense a b.png", "a b.png --layers"}) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_TRUE(has(err, "--help")) << err;
  }
}

TEST_P(ToolUsage, SaysSoWhenThereIsNoGpu) {
  write_file(folder / "in.j2k", encode({}));
  EXPECT_EQ(run("--backend auto in.j2k out.png", "CUDA_VISIBLE_DEVICES= "), 0);
  EXPECT_TRUE(has(err, "on the CPU with OpenJPEG") && has(err, "no GPU")) << err;
  EXPECT_EQ(run("--backend cuda in.j2k out.png", "CUDA_VISIBLE_DEVICES= "), 1);
}

ON_BACKENDS(ToolUsage, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
