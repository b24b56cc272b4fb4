// The manual's commands, as they are written there, and its example programs. tests/release/check runs these
// on an earlier manual, by JP2CUDA_SOURCE and PATH.
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <numeric>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

std::string source_path(const std::string& relative) {
  const char* root = std::getenv("JP2CUDA_SOURCE");
  return std::string(root ? root : ".") + "/" + relative;
}

// The lines of a page's `sh` blocks that run this project's element or tool, with continued lines joined.
std::vector<std::string> commands_of(const std::string& page) {
  std::ifstream in(source_path(page));
  std::vector<std::string> commands;
  bool in_block = false;
  std::string command;
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("```")) in_block = line == "```sh";
    if (!in_block || line.starts_with("```")) continue;
    command += line + "\n";
    if (line.ends_with('\\')) continue;
    if (command.find("gst-") != std::string::npos || command.find("jp2cuda-decode") != std::string::npos) {
      commands.push_back(command);
    }
    command.clear();
  }
  return commands;
}

// The backend here only says whether there must be a GPU: the commands choose their own.
class Manual : public ElementTest {
 protected:
  // Returns its output, and fails the test unless it succeeds.
  std::string run(const std::string& command) {
    save(text("set -eo pipefail\ncd " + folder / "" + "\n" + command), "command");
    const int status = std::system(
        ("bash " + folder / "command" + " >" + folder / "output" + " 2>" + folder / "errors").c_str());
    const Data output = read_file(folder / "output");
    const Data errors = read_file(folder / "errors");
    EXPECT_EQ(status, 0) << command << std::string(errors.begin(), errors.end());
    return {output.begin(), output.end()};
  }

  // Not every GStreamer has it.
  static std::string optional_element() {
    return GetParam() == Backend::cuda ? "cudaconvertscale" : "openh264enc";
  }

  // Those that need the optional element, or those that do not.
  void run_commands(bool optional, std::size_t at_least) {
    save(jp2_file(mosaic(encode({.size = {256, 256},
                                 .channels = std::vector<Channel>(4, {8}),
                                 .levels = 4,
                                 .ratios = {80, 20}}),
                         {5, 4})),
         "scene.jp2");
    run("cp " + media("{frame*.j2c,gst.*,ffmpeg.mov,joined.j2c}") + " . && cp " + media("frame0.jp2") +
        " in.jp2 && mv gst.mxf movie.mxf && mv gst.ts feed.ts && mv ffmpeg.mov movie.mov && mv joined.j2c "
        "stream.j2c");
    require_data();
    if (IsSkipped() || HasFatalFailure()) return;
    run("cp -r --no-preserve=mode " + data_path("packages/dcp-stereo").string() +
        " film && mv film/cpl_*.xml film/cpl.xml && " +
        "sed -i 's/cpl_[^<]*xml/cpl.xml/' film/ASSETMAP.xml && ln -s " +
        data_path("packages/imf-ht").string() + " master");
    std::size_t count = 0;
    for (const char* page :
         {"README.md", "docs/colour.md", "docs/pipelines.md", "docs/tool.md", "docs/troubleshooting.md"}) {
      for (const std::string& command : commands_of(page)) {
        const bool needs_gpu = command.find("CUDAMemory") != std::string::npos ||
                               command.find("backend=cuda") != std::string::npos;
        if (optional != (command.find(optional_element()) != std::string::npos)) continue;
        if (needs_gpu != (GetParam() == Backend::cuda)) continue;
        run(command);
        ++count;
      }
    }
    EXPECT_GE(count, at_least);
  }
};

TEST_P(Manual, EveryCommandRuns) { run_commands(false, GetParam() == Backend::cuda ? 4 : 15); }

TEST_P(Manual, EveryCommandForAnOptionalElementRuns) {
  if (!has_element(optional_element().c_str())) {
    GTEST_SKIP() << "this GStreamer has no " << optional_element();
  }
  run_commands(true, 1);
}

// Each run is a process of its own, so its peak is its own too.
TEST_P(Manual, TheSettingsForServicesKeepCostlyFilesCheap) {
  require_data();
  if (IsSkipped()) return;
  const std::vector<std::string> commands = commands_of("docs/pipelines.md");
  const auto service = std::find_if(commands.begin(), commands.end(), [](const std::string& command) {
    return command.find("max-errors=0") != std::string::npos;
  });
  ASSERT_NE(service, commands.end());
  // gst-launch-1.0 1.22 never ends if an error, from any element, comes before its main loop has started.
  const std::string command = "cd " + folder / "" + " && exec >output 2>&1 && timeout 20 " + *service;
  const auto cost_of = [&](const Data& file) {
    save(file, "scene.jp2");
    const pid_t child = fork();
    if (child == 0) _exit(execlp("bash", "bash", "-c", command.c_str(), nullptr));
    int status = 0;
    rusage usage{};
    EXPECT_EQ(wait4(child, &status, 0, &usage), child);
    const Data output = read_file(folder / "output");
    const std::string said(output.begin(), output.end());
    EXPECT_TRUE(status == 0 || said.find("cannot be decoded: ") != std::string::npos) << said;
    return usage;
  };
  const rusage least = cost_of(encode({}));
  std::size_t files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(data_path("stress"))) {
    SCOPED_TRACE(entry.path());
    const rusage usage = cost_of(read_file(entry.path()));
    EXPECT_LT(usage.ru_maxrss - least.ru_maxrss, 500000);  // the manual's max-memory, in kilobytes
    EXPECT_LT(usage.ru_utime.tv_sec - least.ru_utime.tv_sec, 3);
    ++files;
  }
  EXPECT_GE(files, 7U);
}

ON_BACKENDS(Manual, Backend::cpu, Backend::cuda);

class Examples : public Manual {
 protected:
  static u64 sum_of(const Planes& planes) {
    u64 sum = 0;
    for (const Samples& plane : planes) sum = std::accumulate(plane.values.begin(), plane.values.end(), sum);
    return sum;
  }

  static std::string line(u32 frame, const Planes& planes) {
    return "frame " + std::to_string(frame) + ": sum " + std::to_string(sum_of(planes)) + "\n";
  }

  // Saves 0.j2c to 4.j2c and all.j2c, and returns what the examples print for them.
  std::string save_frames() {
    Data all;
    std::string lines;
    for (u32 i = 0; i < 5; ++i) {
      const Recipe recipe{.size = {45, 30}, .seed = i};
      save(encode(recipe), std::to_string(i) + ".j2c");
      all = all + encode(recipe);
      lines += line(i, picture_of(recipe));
    }
    save(all, "all.j2c");
    return lines;
  }
};

TEST_P(Examples, DecodeAFile) {
  EXPECT_EQ(run("decode_file " + save(encode({}))),
            "64x48: sum " + std::to_string(sum_of(picture_of({}))) + "\n");
}

TEST_P(Examples, Pan) {
  const Recipe recipe{.size = {300, 200}, .tile = {64, 64}};
  std::string lines;
  for (u32 i = 0; i < 6; ++i) lines += line(i, mosaic_region(picture_of(recipe), {16 * i, 8 * i, 101, 50}));
  EXPECT_EQ(run("pan " + save(encode(recipe)) + " 101 50 6"), lines);
}

ON_BACKENDS(Examples, Backend::automatic);

using CudaExamples = Examples;

TEST_P(CudaExamples, RunAKernelOnAppsinkBuffersInThePrimaryContext) {
  const std::string lines = save_frames();
  EXPECT_EQ(run("appsink_kernel all.j2c"), lines);
}

TEST_P(CudaExamples, DecodeABatchIntoATensor) {
  const std::string lines = save_frames();
  EXPECT_EQ(run("batch_of_tiles 0 [0-4].j2c"), lines);
}

ON_BACKENDS(CudaExamples, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
