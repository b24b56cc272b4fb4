// jp2cuda-decode with many files at once.
#include "tests/cli/tool_fixture.h"
#include "tests/support/peak_memory.h"

namespace jp2cuda::testing {
namespace {

class ToolManyFiles : public ToolTest {
 protected:
  static Recipe recipe(u32 i) {
    return {.size = {16 + i % 7 * 8, 16 + i % 5 * 8}, .seed = i, .ht = i % 3 == 0, .levels = 1 + i % 2};
  }

  static std::string stem(u32 i) { return std::to_string(1000 + i); }

  u64 counter(const std::string& key) const {
    return std::stoull(out.substr(out.find(key + ": ") + key.size() + 2));
  }
};

TEST_P(ToolManyFiles, BadOnesFailAloneAndAreReportedInOrder) {
  constexpr u32 kFiles = 600;
  for (u32 i = 0; i < kFiles; ++i) write_file(folder / (stem(i) + ".j2k"), encode(recipe(i)));
  write_file(folder / "1100.j2k", first_bytes(encode({}), 2000));
  write_file(folder / "1101.j2k", text("junk"));
  write_file(folder / "1102.j2k", first_bytes(encode({}), 2000));
  EXPECT_EQ(run("--strict *.j2k out/", "ulimit -n 128; "), 1);
  const std::vector<std::string> lines = split(err, '\n');
  ASSERT_EQ(lines.size(), 4U) << err;
  EXPECT_TRUE(has(lines[0], "1100.j2k: damaged") && has(lines[1], "1101.j2k: not JPEG 2000") &&
              has(lines[2], "1102.j2k: damaged") && has(lines[3], "3 of 600 files"))
      << err;
  EXPECT_EQ(files("out").size(), kFiles - 3);
  for (u32 i = 0; i < kFiles; ++i) {
    if (i >= 100 && i <= 102) continue;
    EXPECT_TRUE(matches(read_png(folder / ("out/" + stem(i) + ".png")), picture_of(recipe(i)))) << i;
  }
}

TEST_P(ToolManyFiles, APipeHoldsUpNoFileBeforeIt) {
  write_file(folder / "first.j2k", encode({}));
  ASSERT_EQ(run("first.j2k pipe out/ &\n"
                "until [ -e out/first.png ]; do kill -0 $! || exit 99; sleep 0.01; done\n"
                "cat first.j2k >pipe; wait $!",
                "mkfifo pipe; "),
            0)
      << err;
  EXPECT_EQ(files("out"), (Names{"first.png", "pipe.png"}));
}

// Each set is far over the limit, in its outputs or in its inputs.
TEST_P(ToolManyFiles, MaxMemoryBoundsTheWholeProcess) {
  constexpr long kLimitMegabytes = 12;
  constexpr long kConstantMegabytes = 8;  // read ahead, and the allocator's slack
  const auto flat = [](u32 side) {
    return encode({.size = {side, side}, .channels = {{8}}}, {{{side, side}, std::vector(side * side, 128)}});
  };
  const auto peak_of = [&](const Data& file, u32 copies) {
    const TemporaryFolder set;
    write_file(set / "file", file);
    for (u32 i = 0; i < copies; ++i) {
      std::filesystem::create_hard_link(set / "file", set / (stem(i) + ".jp2"));
    }
    const MeasuredRun measured =
        measure_peak_memory(tool() + "--format pnm --max-memory " + std::to_string(kLimitMegabytes) + "M " +
                            set / "*.jp2 " + set / "out/ >" + logs / "out 2>&1");
    EXPECT_EQ(measured.status, 0) << read_text(logs / "out");
    return measured.peak_megabytes;
  };
  const long idle = peak_of(encode({}), 1);  // the program's code, and CUDA's own memory
  const auto expect_within_limit = [&](const Data& file, u32 side, u32 copies) {
    const long one_picture = long(file.size() + side * side) >> 20;
    EXPECT_LE(peak_of(file, copies) - idle, kLimitMegabytes + kConstantMegabytes + one_picture)
        << copies << " files of " << file.size() << " bytes and a side of " << side;
  };
  expect_within_limit(flat(400), 400, 300);
  expect_within_limit(mosaic(flat(256), {8, 8}), 2048, 12);
  expect_within_limit(jp2_file(flat(16), {}, box("free", Data(1 << 20))), 16, 100);
  expect_within_limit(flat(16) + Data(1 << 20), 16, 100);
}

ON_ALL_BACKENDS(ToolManyFiles);

using ToolBatches = ToolManyFiles;

TEST_P(ToolBatches, SmallFilesOfMixedSizesAndCodersTakeFarFewerLaunchesThanFiles) {
  constexpr u32 kFiles = 256;
  for (u32 i = 0; i < kFiles; ++i) write_file(folder / (stem(i) + ".j2k"), encode(recipe(i)));
  write_file(folder / "1100.j2k", first_bytes(encode({}), 2000));
  EXPECT_EQ(run("--strict --stats *.j2k out/"), 1);
  EXPECT_TRUE(has(err, "1100.j2k: damaged") && has(err, " 1 of 256 files")) << err;
  EXPECT_EQ(counter("frames-decoded"), kFiles);
  EXPECT_GT(counter("launches"), 0U);
  EXPECT_LT(counter("launches"), kFiles / 4);
  for (u32 i = 0; i < kFiles; ++i) {
    if (i == 100) continue;
    EXPECT_TRUE(matches(read_png(folder / ("out/" + stem(i) + ".png")), picture_of(recipe(i)))) << i;
  }
}

ON_KERNEL_BACKENDS(ToolBatches);

}  // namespace
}  // namespace jp2cuda::testing
