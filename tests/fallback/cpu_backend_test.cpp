// What is particular to the cpu backend: OpenJPEG's faults, its memory, and stopping it.
#include <chrono>
#include <thread>

#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/edit.h"
#include "tests/support/peak_memory.h"

namespace jp2cuda::testing {
namespace {

// One tile of `side << levels` pixels a side in a few kilobytes: only its lowest resolution has data.
Data enlarged(Recipe recipe, u32 side, u32 levels) {
  recipe.size = {side, side};
  recipe.levels = 0;
  Planes picture = picture_of(recipe);
  picture[0].values[0] = 99;  // so that even one pixel has data
  Dissected stream(encode(recipe, picture));
  const Data size = number(side << levels, 4) + number(side << levels, 4);
  overwrite(stream.main_header, kXsiz, size);
  overwrite(stream.main_header, kXtsiz, size);
  stream.main_header[stream.find(0xFF52) + 5] = u8(levels);
  const std::size_t qcd = stream.find(0xFF5C);
  const std::size_t end = qcd + (recipe.reversible ? 2 : 3);
  Data steps = slice(stream.main_header, qcd, end);
  for (u32 band = 0; band < 3 * levels; ++band) steps = steps + slice(stream.main_header, qcd + 1, end);
  stream.main_header = first_bytes(stream.main_header, qcd - 4) + segment(0xFF5C, steps);
  return stream.join();
}

// One pixel, with data in the lowest of many resolutions.
Data many_levels(u32 levels, u32 order, u32 step) {
  Dissected stream(enlarged({.channels = {{8}}, .order = order}, 1, levels));
  overwrite(stream.main_header, kXsiz, number(1, 4) + number(1, 4));
  overwrite(stream.main_header, kSsiz + 1, {u8(step), u8(step)});
  return stream.join();
}

class CpuBackend : public BackendTest {
 protected:
  ::testing::AssertionResult agrees_with_the_kernels(const Data& file, const Selection& selection = {}) {
    const Decoded expected = testing::decode(kernels_, file, selection);
    if (!expected.status.ok()) return ::testing::AssertionFailure() << "kernels: " << expected.status.message;
    return is_exactly(decode(file, selection), expected.planes,
                      rounding_tolerance(value_of(Image::open(file)).header()));
  }

 private:
  Decoder kernels_ = value_of(Decoder::create({Backend::emulated}));
};

TEST_P(CpuBackend, PrecinctsTooWideForOpenJpegAreRefusedAndNoOthers) {
  for (u32 order = 0; order < 5; ++order) {
    for (const auto& [step, max_levels] : {std::pair(1U, 15U), {3, 15}, {4, 14}, {255, 9}}) {
      SCOPED_TRACE(::testing::Message() << "order " << order << ", step " << step);
      EXPECT_TRUE(agrees_with_the_kernels(many_levels(max_levels, order, step)));
      const Data beyond = many_levels(max_levels + 1, order, step);
      EXPECT_TRUE(order < 2 ? agrees_with_the_kernels(beyond)
                            : is_refused(decode(beyond).status, Code::unsupported, "decomposition levels"));
    }
  }
}

TEST_P(CpuBackend, AProgressionThatLeavesOutTheHighestResolutionIsRefused) {
  Dissected stream(encode({.channels = {{8}}}));
  stream.main_header = stream.main_header + segment(0xFF5F, {0, 0, 0, 1, 2, 1, 0});
  EXPECT_TRUE(is_refused(decode(stream.join()).status, Code::unsupported, "highest resolution"));
  EXPECT_TRUE(agrees_with_the_kernels(stream.join(), {.reduce = 1}));
}

TEST_P(CpuBackend, ACodSegmentThatMisstatesTheStreamIsCorrectedOrRefused) {
  const auto with_cod_byte = [&](const Recipe& recipe, std::size_t at, u8 value) {
    Dissected stream(encode(recipe));
    stream.main_header[stream.find(0xFF52) + at] = value;
    return decode(stream.join());
  };
  EXPECT_TRUE(is_exactly(with_cod_byte({.sop = true}, 0, 0), picture_of({})));
  EXPECT_TRUE(is_exactly(with_cod_byte({.channels = {{8}}}, 4, 1), picture_of({.channels = {{8}}})));
  EXPECT_TRUE(is_refused(with_cod_byte({.eph = true}, 0, 0).status, Code::unsupported, "EPH"));
  EXPECT_TRUE(is_refused(with_cod_byte({.ht = true}, 8, 0).status, Code::unsupported, "CAP"));
}

TEST_P(CpuBackend, ATileInWhichAComponentHasNoSamplesIsDecoded) {
  for (const Channel luma : {Channel{8}, Channel{7, true}, Channel{12, true}, Channel{20}}) {
    const Recipe recipe{
        .size = {100, 40}, .channels = {luma, {10, false, 2, 1}}, .levels = 0, .tile = {33, 33}};
    const Data stream = encode(recipe);
    EXPECT_TRUE(is_exactly(decode(stream), picture_of(recipe)));
    EXPECT_TRUE(agrees_with_the_kernels(stream, {.region = Rect{99, 5, 1, 30}}));
  }
}

TEST_P(CpuBackend, ALargeTileIsDecodedByAreas) {
  config.max_memory = 1 << 20;
  const Recipe recipe{.size = {2101, 1803},
                      .channels = {{4}, {4, false, 2, 2}, {4, true, 3, 1}},
                      .levels = 4,
                      .block = {32, 32},
                      .origin = {37, 5}};
  const Data stream = encode(recipe);
  const Planes picture = picture_of(recipe);
  EXPECT_TRUE(is_exactly(decode(stream), picture));
  const Selection region{.region = Rect{301, 7, 1777, 1500}};
  const Image image = value_of(Image::open(stream));
  EXPECT_TRUE(is_exactly(decode(stream, region), crop(picture, image.header(), region)));

  const PictureLayout layout{PixelFormat::bgrx, value_of(image.appearance()), {}};
  const HostPlanes cut(value_of(image.extent()), layout);
  const HostPlanes whole(value_of(image.extent()), layout);
  Decoder unbounded = value_of(Decoder::create({Backend::cpu}));
  ASSERT_TRUE(decoder().submit({image, {}, cut.destination}).ok() &&
              unbounded.submit({image, {}, whole.destination}).ok());
  ASSERT_TRUE(decoder().receive().value().status.ok() && unbounded.receive().value().status.ok());
  EXPECT_TRUE(cut.memory == whole.memory);
}

TEST_P(CpuBackend, ATileWithSmallerBlocksThanTheMainHeaderSaysIsGrantedItsMemory) {
  const Recipe recipe{.size = {1024, 1024}, .channels = {{1}}, .block = {4, 4}};
  Dissected stream(encode(recipe));
  const std::size_t cod = stream.find(0xFF52);
  stream.parts[0].header = slice(stream.main_header, cod - 4, cod + 10);
  overwrite(stream.main_header, cod + 6, {4, 4});
  EXPECT_TRUE(agrees_with_the_kernels(stream.join(), {.region = Rect{0, 0, 8, 8}}));
}

TEST_P(CpuBackend, AFrameThatHasStartedStopsSoon) {
  using namespace std::chrono_literals;
  config.max_threads = 1;
  const Data small = encode({});
  for (Data file : {mosaic(encode({.size = {256, 256}, .channels = {{8}}}), {40, 40}),
                    enlarged({.channels = {{8}}, .reversible = false}, 56, 8),
                    enlarged({.channels = {{8}}, .ht = true}, 56, 8)}) {
    const Image image = value_of(Image::open(file));
    const HostPlanes planes(value_of(image.extent()), ChannelLayout{1});
    const auto start_and_stop = [&](Decoder& decoder, const std::function<void()>& stop) {
      ASSERT_TRUE(decoder.submit({image, {}, planes.destination}).ok());
      std::this_thread::sleep_for(100ms);
      const auto start = std::chrono::steady_clock::now();
      stop();
      EXPECT_LT((std::chrono::steady_clock::now() - start) / 1ms, 400);
    };
    start_and_stop(decoder(), [&] {
      decoder().cancel();
      EXPECT_EQ(decoder().receive().value().status.code, Code::cancelled);
    });
    EXPECT_TRUE(is_exactly(decode(small), picture_of({})));
    std::optional<Decoder> doomed = value_of(Decoder::create(config));
    start_and_stop(*doomed, [&] { doomed.reset(); });
  }
}

ON_BACKENDS(CpuBackend, Backend::cpu);

// Through the tool, with a limit of 20 MB.
class CpuMemory : public ::testing::Test {
 protected:
  // Returns the tool's messages. `megabytes` is the size of the output picture.
  std::string decode_within_limit(const Data& file, long megabytes, const std::string& options = "") {
    write_file(folder / "in.j2k", file);
    const MeasuredRun run =
        measure_peak_memory("jp2cuda-decode --backend cpu --max-memory 20M " + options + " " +
                            folder / "in.j2k" + " " + folder / "out.pnm" + " >" + folder / "log" + " 2>&1");
    EXPECT_GT(run.peak_megabytes, 0);
    EXPECT_LT(run.peak_megabytes, 20 + 48 + megabytes + long(file.size() >> 20));
    const Data log = read_file(folder / "log");
    EXPECT_EQ(run.status, log.empty() ? 0 : 1);
    return {log.begin(), log.end()};
  }

  void expect_refusal(const Data& file, const std::string& options = "") {
    const std::string message = decode_within_limit(file, 0, options);
    EXPECT_NE(message.find("max-memory is 20971520"), std::string::npos) << message;
  }

  TemporaryFolder folder;
};

TEST_F(CpuMemory, ManyTilesStayWithinTheLimit) {
  EXPECT_EQ(decode_within_limit(mosaic(encode({.size = {8, 8}}), {128, 128}), 3), "");
}

TEST_F(CpuMemory, OneLargeTileStaysWithinTheLimit) {
  EXPECT_EQ(decode_within_limit(enlarged({.color_transform = true}, 48, 6), 27), "");
}

TEST_F(CpuMemory, ScratchPlanesStayWithinTheLimit) {
  const Recipe tile{
      .size = {256, 256}, .channels = {{12}, {12, false, 2, 2}, {12, false, 2, 2}}, .ratios = {50}};
  EXPECT_EQ(decode_within_limit(mosaic(encode(tile), {20, 20}), 150), "");
}

TEST_F(CpuMemory, WhatCannotBeCutIsRefused) {
  expect_refusal(enlarged({.ht = true}, 64, 6));
  expect_refusal(enlarged({.channels = {{8}}, .block = {4, 4}}, 64, 6), "--region 0,0,8,8");
}

// Each is decoded in a corner, so that the picture itself is small.
TEST_F(CpuMemory, TheStressFilesAgreeWithTheKernelsOrAreRefused) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  Decoder cpu = value_of(Decoder::create({Backend::cpu}));
  const auto stress = [](const std::string& name) { return read_file(data_path("stress/" + name + ".j2c")); };
  const Selection corner{.region = Rect{48, 26, 65, 26}};
  for (const char* name : {"422-odd-tiles", "blocks-83B", "g20k", "g100k", "no-tiles-40000"}) {
    const Decoded decoded = decode(cpu, stress(name), corner);
    Decoder kernels = value_of(Decoder::create({Backend::emulated}));
    const Decoded expected = decode(kernels, stress(name), corner);
    ASSERT_TRUE(decoded.has_pixels() && expected.has_pixels()) << name;
    EXPECT_EQ(decoded.damage, expected.damage) << name;
    EXPECT_TRUE(matches(decoded.planes, expected.planes)) << name;
  }
  EXPECT_TRUE(
      is_refused(decode(cpu, stress("ht-16-levels")).status, Code::unsupported, "decomposition levels"));
  expect_refusal(stress("blocks-83B"));
  EXPECT_EQ(decode_within_limit(stress("g20k"), 0, "--region 0,0,1000,1000"), "");
}

}  // namespace
}  // namespace jp2cuda::testing
