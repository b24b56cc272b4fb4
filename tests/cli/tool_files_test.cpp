// What jp2cuda-decode does to files, links, pipes and standard streams.
#include <csignal>

#include "tests/cli/tool_fixture.h"
#include "tests/support/peak_memory.h"

namespace jp2cuda::testing {
namespace {

class ToolFiles : public ToolTest {
 protected:
  ToolFiles() { write_file(folder / "in.jp2", file); }

  bool holds_picture(const std::string& name) const {
    return matches(read_png(folder / name), picture_of({}));
  }

  // The tool stops at a FIFO, with the first channel finished under a hidden name, and gets the signal there.
  int interrupt(int signal, const std::string& how = "--default-signal") {
    return run_script("ulimit -c 0; rm -f out_1.pgx; mkfifo out_1.pgx; env " + how + " " + tool() +
                      "in.jp2 out.pgx &\n"
                      "until compgen -G '.jp2cuda*'; do kill -0 $! || exit 99; sleep 0.01; done\n"
                      "kill -" +
                      std::to_string(signal) + " $!\n" +
                      (has(how, "ignore") ? "sleep 0.2; timeout 60 cat out_1.pgx\n" : "") + "wait $!");
  }

  const Data file = jp2_file(encode({}));
};

TEST_P(ToolFiles, NeverWritesOverAJpeg2000File) {
  for (const Data& kept : {file, encode({}), box("jp2c", encode({}))}) {
    write_file(folder / "kept", kept);
    for (const std::string script :
         {"@--format png in.jp2 kept", "ln -sf kept link.png; @in.jp2 link.png", "@in.jp2 - 1<>kept",
          "@in.jp2 /dev/fd/3 3>>kept", "ln -f kept in.png; @in.jp2 .",
          "ln -f kept out_2.pgx; @in.jp2 out.pgx"}) {
      EXPECT_EQ(run_script(std::string(script).replace(script.find('@'), 1, tool())), 1) << script;
      EXPECT_TRUE(has(err, "will not write over") && has(err, "it is a JPEG 2000 file")) << err;
      EXPECT_EQ(read_file(folder / "kept"), kept) << script;
    }
  }
  EXPECT_EQ(files(), (Names{"in.jp2", "kept", "link.png", "in.png", "out_2.pgx"}));

  write_file(folder / "damaged.JP2", Data(64) + file);
  EXPECT_EQ(run("--format png in.jp2 damaged.JP2"), 1);
  EXPECT_TRUE(has(err, "named as a JPEG 2000 file")) << err;
  EXPECT_EQ(read_file(folder / "damaged.JP2"), Data(64) + file);
}

TEST_P(ToolFiles, NeverWritesOverAnInputOfAnyKind) {
  write_file(folder / "in.png", text("a picture of the user's"));
  for (const char* arguments :
       {"in.jp2 in.png .", "in.png in.jp2 ./", "in.jp2 - . <in.png", "in.jp2 link ."}) {
    EXPECT_EQ(run(arguments, "ln -sf in.png link; "), 1);
    EXPECT_TRUE(has(err, "will not write over ./in.png: it is an input")) << err;
    EXPECT_EQ(read_text(folder / "in.png"), "a picture of the user's");
  }
}

TEST_P(ToolFiles, TwoInputsDoNotGoToOneFileThroughALink) {
  write_file(folder / "other.j2k", encode({.seed = 2}));
  EXPECT_EQ(run("in.jp2 other.j2k out", "mkdir out; ln -s ../out/in.png out/other.png; "), 1);
  EXPECT_TRUE(has(err, "already goes to out/other.png")) << err;
  EXPECT_TRUE(holds_picture("out/in.png"));
}

TEST_P(ToolFiles, WritesThroughSymbolicLinksAndKeepsPermissions) {
  ASSERT_EQ(run("in.jp2 out.png", "mkdir far; ln -s far/next out.png; ln -s real far/next; "), 0) << err;
  EXPECT_TRUE(holds_picture("far/real"));
  ASSERT_EQ(run("in.jp2 out.png", "echo old >far/real; chmod 660 far/real; umask 022; "), 0) << err;
  EXPECT_TRUE(holds_picture("far/real"));
  EXPECT_EQ(std::filesystem::status(folder / "far/real").permissions(), std::filesystem::perms(0660));
  EXPECT_TRUE(std::filesystem::is_symlink(folder / "out.png") &&
              std::filesystem::is_symlink(folder / "far/next"));

  EXPECT_EQ(run("in.jp2 loop.png", "ln -s loop.png loop.png; "), 1);
  EXPECT_TRUE(has(err, "cannot write loop.png: Too many levels of symbolic links")) << err;
}

TEST_P(ToolFiles, WritesThroughAFifo) {
  ASSERT_EQ(run("in.jp2 out.png && wait", "mkfifo out.png; timeout 60 cat out.png >got & "), 0) << err;
  EXPECT_TRUE(std::filesystem::is_fifo(folder / "out.png"));
  EXPECT_TRUE(holds_picture("got"));
}

// The devices are the test's own, so that a fault cannot replace the host's.
TEST_P(ToolFiles, WritesThroughADevice) {
  if (run_script("mknod null c 1 3 && mknod full.png c 1 7 && : >null") != 0) GTEST_SKIP() << err;
  EXPECT_EQ(run("in.jp2 null"), 0) << err;
  EXPECT_EQ(run("--format pgx in.jp2 null"), 0) << err;
  EXPECT_EQ(run("in.jp2 full.png"), 1);
  EXPECT_TRUE(has(err, "cannot write full.png: No space left")) << err;
  EXPECT_EQ(files(), (Names{"in.jp2", "null", "full.png"}));
  EXPECT_TRUE(std::filesystem::is_character_file(folder / "null"));
}

TEST_P(ToolFiles, ADashIsStandardInputOrOutput) {
  ASSERT_EQ(run("- - | cat >piped", "cat in.jp2 | "), 0);
  EXPECT_TRUE(holds_picture("piped"));
  ASSERT_EQ(run("- new/ <in.jp2"), 0) << err;
  EXPECT_TRUE(holds_picture("new/stdin.png"));
  ASSERT_EQ(run("--info - <in.jp2"), 0) << err;
  EXPECT_TRUE(has(out, "file: standard input\n") && has(out, "size: 64x48\n")) << out;
  EXPECT_EQ(run("- out.png </dev/zero"), 1);
  EXPECT_TRUE(has(err, "standard input: not JPEG 2000")) << err;
  EXPECT_EQ(files(), (Names{"in.jp2", "piped", "new"}));
}

TEST_P(ToolFiles, ReadsALargeStandardInputFromWhereItStands) {
  write_file(folder / "large", text("line\n") + jp2_file(encode({}), {}, box("free", Data(5 << 20))));
  for (const char* before : {"exec <large; read -r; ", "tail -n +2 large | "}) {
    ASSERT_EQ(run("- out.png", before), 0) << err;
    EXPECT_TRUE(holds_picture("out.png"));
  }
}

TEST_P(ToolFiles, StandardOutputGetsEveryChannelAndNothingElse) {
  ASSERT_EQ(run("in.jp2 out.pgx && cat out_[012].pgx"), 0) << err;
  const std::string channels = out;
  for (const std::string output : {"-", "/dev/fd/1"}) {
    ASSERT_EQ(run("--stats --format pgx in.jp2 " + output, "echo first; "), 0) << err;
    EXPECT_TRUE(out == "first\n" + channels) << output;
    EXPECT_TRUE(has(err, "frames-decoded: 1\n")) << err;
  }
}

TEST_P(ToolFiles, AFailedWriteToStandardOutputIsAFailure) {
  // Descriptor 4 is a pipe that has lost its reader.
  const std::string before = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; ";
  for (const std::string arguments :
       {"in.jp2 -", "--info in.jp2", "--stats in.jp2 out.png", "--help", "--version"}) {
    for (const auto& [redirection, cause] : {std::pair(" >/dev/full", "No space left"),
                                             {" >&-", "Bad file descriptor"},
                                             {" >&4", "Broken pipe"}}) {
      EXPECT_EQ(run(arguments + redirection, before), 1) << arguments << redirection;
      EXPECT_TRUE(has(err, std::string("cannot write standard output: ") + cause)) << err;
    }
  }
}

TEST_P(ToolFiles, AWriteThatFailsLeavesTheOldFileAndNothingElse) {
  write_file(folder / "out.pnm", text("old"));
  EXPECT_EQ(run("in.jp2 out.pnm", "ulimit -f 2; "), 1);
  EXPECT_TRUE(has(err, "cannot write out.pnm: File too large")) << err;
  EXPECT_EQ(run("in.jp2 out.pgx", "mkdir out_2.pgx; "), 1);
  EXPECT_TRUE(has(err, "cannot write out_2.pgx: Is a directory")) << err;
  EXPECT_EQ(run("in.jp2 out.pnm/new/"), 1);
  EXPECT_TRUE(has(err, "cannot make the folder out.pnm/new/: Not a directory")) << err;
  EXPECT_EQ(files(), (Names{"in.jp2", "out.pnm", "out_2.pgx"}));
  EXPECT_EQ(read_text(folder / "out.pnm"), "old");
}

TEST_P(ToolFiles, ASignalLeavesNoLitter) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    EXPECT_EQ(interrupt(signal), 128 + signal) << err;
    ASSERT_EQ(files(), (Names{"in.jp2", "out_1.pgx"}));
  }
}

TEST_P(ToolFiles, AnIgnoredSignalStaysIgnored) {
  EXPECT_EQ(interrupt(SIGHUP, "--ignore-signal=HUP"), 0) << err;
  EXPECT_EQ(files(), (Names{"in.jp2", "out_0.pgx", "out_1.pgx", "out_2.pgx"}));
}

TEST_P(ToolFiles, TakesTheLongestNames) {
  const std::string stem(251, 'n');
  write_file(folder / (stem + ".jp2"), file);
  ASSERT_EQ(run(stem + ".jp2 new/"), 0) << err;
  EXPECT_TRUE(holds_picture("new/" + stem + ".png"));
  EXPECT_EQ(run("--format pgx " + stem + ".jp2 new/"), 1);
  EXPECT_TRUE(has(err, "_0.pgx: File name too long")) << err;
  EXPECT_EQ(files("new").size(), 1U);
}

TEST_P(ToolFiles, DescribesAHugeFileAndDecodesItsPictureWithoutReadingItAll) {
  constexpr u64 kPadding = 1 << 30;
  write_file(folder / "in.jp2", file + number(kPadding + 8, 4) + text("free"));
  std::filesystem::resize_file(folder / "in.jp2", file.size() + 8 + kPadding);
  for (const std::string& arguments :
       {"--info " + folder / "in.jp2", folder / "in.jp2 " + folder / "out.png"}) {
    const MeasuredRun measured = measure_peak_memory(tool() + arguments + " >/dev/null");
    EXPECT_EQ(measured.status, 0);
    EXPECT_LT(measured.peak_megabytes, 64);
  }
}

ON_BACKENDS(ToolFiles, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
