// The C API: opening images, choosing what to decode, and where the samples go.
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <set>
#include <thread>

#include "tests/support/c_api.h"
#include "tests/support/data_files.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

class CArrays : public CApiTest {
 protected:
  const Recipe recipe{.size = {21, 13}, .tile = {16, 8}};
  const Planes picture = picture_of(recipe);
  const Data file = encode(recipe);
};

class CImages : public CArrays {
 protected:
  jp2cuda_status try_to_open(jp2cuda_source source) {
    jp2cuda_image* image = nullptr;
    source.struct_size = sizeof(source);
    const jp2cuda_status status = jp2cuda_image_open(&source, &image, &error);
    EXPECT_EQ(image != nullptr, status == JP2CUDA_OK);
    jp2cuda_image_close(image);
    return status;
  }

  // It is too large to be read whole.
  const Data padded = jp2_file(file, {}, box("free", Data(1 << 18)));
  const TemporaryFolder folder;
};

TEST_P(CImages, TheHeaderTellsOfChannelsBoxesAndPictures) {
  const Data stream =
      encode({.size = {40, 30}, .channels = {{8}, {12, true, 2, 1}}, .levels = 3, .tile = {32, 16}});
  const Data two =
      jp2_file(stream, {}, box("xml ", text("<a/>")) + box("uuid", Data(16, 7) + text("geo"))) + file;
  const CImage image = open(two);
  auto header = sized<jp2cuda_header>();
  check(jp2cuda_image_header(image.get(), &header, &error));
  EXPECT_EQ(
      (std::vector{header.width, header.height, header.channels, header.tile_width, header.tile_height,
                   header.tiles_across, header.tiles_down, header.levels, header.pictures, header.boxes}),
      (std::vector<u32>{40, 30, 2, 32, 16, 2, 2, 3, 2, 2}));
  EXPECT_STREQ(jp2cuda_image_warning(image.get(), header.warnings - 1),
               "the file holds 2 pictures, and this is the first");
  EXPECT_EQ(jp2cuda_image_warning(image.get(), header.warnings), nullptr);

  auto channel = sized<jp2cuda_channel>();
  check(jp2cuda_image_channel(image.get(), 1, &channel, &error));
  EXPECT_EQ(std::tuple(channel.depth, channel.is_signed, channel.step_x, channel.step_y),
            std::tuple(12U, 1, 2U, 1U));
  EXPECT_TRUE(
      fails(jp2cuda_image_channel(image.get(), 2, &channel, &error), JP2CUDA_BAD_REQUEST, "no channel 2"));
  auto found = sized<jp2cuda_box>();
  for (const auto& [index, expected] : {std::pair(0, "xml <a/>"), {1, "uuidgeo"}}) {
    check(jp2cuda_image_box(image.get(), index, &found, &error));
    EXPECT_EQ(found.type + std::string(found.data, found.data + found.size), expected);
  }
  EXPECT_EQ(found.uuid[15], 7);
  EXPECT_TRUE(matches(decode(open({.data = two.data(), .size = two.size(), .has_picture = 1, .picture = 1})),
                      picture));
}

TEST_P(CImages, AChannelOfAPaletteHasItsComponentAndItsEntries) {
  const Data boxes =
      box("pclr", {0, 2, 2, 7, 0x87, 10, 0xFF, 20, 5}) + box("cmap", {0, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0});
  const Data indexed = jp2_file(encode({.channels = {{8}, {1}}}), boxes);
  const CImage image = open(indexed);
  const auto source_of = [&](u32 index) {
    auto own = sized<jp2cuda_channel>();
    check(jp2cuda_image_channel(image.get(), index, &own, &error));
    return std::tuple(own.component, own.palette_column,
                      std::vector(own.palette, own.palette + own.palette_entries));
  };
  EXPECT_EQ(source_of(0), std::tuple(1U, 1U, std::vector{-1, 5}));
  EXPECT_EQ(source_of(1), std::tuple(0U, 0U, std::vector<i32>()));
  EXPECT_EQ(source_of(2), std::tuple(1U, 0U, std::vector{10, 20}));
}

TEST_P(CImages, BandsHaveTheDepthsOfTheArrayAndNotOfTheFile) {
  const Data ycbcr = jp2_file(encode({.channels = {{10}, {8}, {8}, {3}}}), colr(18));
  const CImage image = open(ycbcr);
  std::vector bands(5, sized<jp2cuda_channel>());
  check(jp2cuda_image_bands(image.get(), nullptr, bands.data(), 4, &error));
  EXPECT_EQ((std::vector{bands[0].depth, bands[1].depth, bands[2].depth, bands[3].depth}),
            (std::vector<u32>{10, 10, 10, 3}));
  EXPECT_TRUE(fails(jp2cuda_image_bands(image.get(), nullptr, bands.data(), 5, &error), JP2CUDA_BAD_REQUEST,
                    "has 4 bands"));
}

TEST_P(CImages, AFileMayBePartOfMemoryAPathOrAReader) {
  const auto read_at = [](void* user, u64 offset, void* into, std::size_t length, jp2cuda_error*) {
    std::memcpy(into, static_cast<u8*>(user) + offset, length = std::min<std::size_t>(length, 5000));
    return i64(length);
  };
  for (const Data& own : {file, padded}) {
    Data all = noise(99, 1) + own + noise(99, 2);
    const std::string path = folder / "all";
    write_file(path, all);
    for (jp2cuda_source source : {jp2cuda_source{.data = all.data()},
                                  {.path = path.c_str()},
                                  {.read_at = read_at, .user = all.data()}}) {
      source.offset = 99;
      source.size = own.size();
      EXPECT_TRUE(matches(decode(open(source)), picture));
    }
  }
}

TEST_P(CImages, ASourceThatCannotBeReadSaysWhy) {
  EXPECT_TRUE(
      fails(try_to_open({.path = (folder / "a\x1B%s").c_str()}), JP2CUDA_READ_FAILED, "a?%s: No such file"));
  EXPECT_EQ(error.system_error, ENOENT);
  EXPECT_TRUE(fails(try_to_open({.path = (folder / "").c_str()}), JP2CUDA_READ_FAILED, "Is a directory"));
  const std::string path = folder / "file";
  ASSERT_EQ(mkfifo((path + "-pipe").c_str(), 0600), 0);
  EXPECT_TRUE(fails(try_to_open({.path = (path + "-pipe").c_str()}), JP2CUDA_READ_FAILED, "-pipe"));
  write_file(path, padded);
  EXPECT_TRUE(
      fails(try_to_open({.path = path.c_str(), .size = padded.size() + 1}), JP2CUDA_TRUNCATED, "bytes"));
  EXPECT_TRUE(fails(try_to_open({}), JP2CUDA_BAD_REQUEST, "one of data, path and read_at"));
  const auto broken = [](void*, u64, void*, std::size_t, jp2cuda_error* cause) {
    std::snprintf(cause->message, sizeof(cause->message), "link down");
    return i64(-1);
  };
  EXPECT_TRUE(fails(try_to_open({.read_at = broken, .size = 999}), JP2CUDA_READ_FAILED, "link down"));

  const CImage image = open({.path = path.c_str()});
  std::filesystem::resize_file(path, 100);
  Data out(999);
  EXPECT_TRUE(fails(run(image, sized<jp2cuda_destination>({.data = out.data(), .size = out.size()})),
                    JP2CUDA_TRUNCATED, "the file shrank"));
}

TEST_P(CImages, TheBytesAreReleasedOnceByWhoeverLetsGoLast) {
  int releases = 0;
  const auto release = [](void* user) { ++*static_cast<int*>(user); };
  EXPECT_EQ(try_to_open({.data = file.data(), .size = 9, .user = &releases, .release = release}),
            JP2CUDA_TRUNCATED);
  EXPECT_EQ(releases, 1);

  CImage image = open({.data = file.data(), .size = file.size(), .user = &releases, .release = release});
  Data out(21 * 13 * 3);
  const auto destination = sized<jp2cuda_destination>({.data = out.data(), .size = out.size()});
  CJob job = submit({{sizeof(jp2cuda_item), image.get(), nullptr, &destination}});
  image.reset();
  own_decoder.reset();
  check(wait(job));
  EXPECT_EQ(out, interleaved(picture));
  EXPECT_EQ(releases, 1);
  job.reset();
  EXPECT_EQ(releases, 2);
}

TEST_P(CImages, MorePathsThanDescriptorsCanBeOpenAndEachFailsAlone) {
  const std::string path = folder / "file";
  write_file(path, padded);
  std::vector sources(300, sized<jp2cuda_source>({.path = path.c_str()}));
  sources[200].path = sources[299].path = "";
  std::vector<jp2cuda_image*> images(sources.size());
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few{100, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  const jp2cuda_status status =
      jp2cuda_image_open_many(sources.data(), sources.size(), images.data(), &error);
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(fails(status, JP2CUDA_READ_FAILED, "No such file"));
  EXPECT_EQ(error.index, 200U);
  EXPECT_EQ(std::ranges::count(images, nullptr), 2);
  EXPECT_TRUE(matches(decode({std::exchange(images[298], nullptr), jp2cuda_image_close}), picture));
  std::ranges::for_each(images, jp2cuda_image_close);
}

TEST_P(CImages, ADecodersThreadsOpenManyInMemoryAndEachFailsAlone) {
  // A source that fails is released at once, by the thread that opened it.
  struct Failures {
    std::mutex mutex;
    std::condition_variable changed;
    std::set<std::thread::id> threads;
  } failures;
  const auto wait_for_another_thread = [](void* user) {
    auto& seen = *static_cast<Failures*>(user);
    std::unique_lock lock(seen.mutex);
    seen.threads.insert(std::this_thread::get_id());
    seen.changed.notify_all();
    seen.changed.wait_for(lock, std::chrono::seconds(10), [&] { return seen.threads.size() > 1; });
  };
  std::vector sources(300, sized<jp2cuda_source>({.data = file.data(), .size = file.size()}));
  for (const std::size_t cut : {100, 299}) {
    sources[cut].size = 20;
    sources[cut].user = &failures;
    sources[cut].release = wait_for_another_thread;
  }
  std::vector<jp2cuda_image*> images(sources.size());
  options.max_threads = 2;
  EXPECT_TRUE(
      fails(jp2cuda_decoder_open_many(decoder(), sources.data(), sources.size(), images.data(), &error),
            JP2CUDA_TRUNCATED, "truncated"));
  EXPECT_EQ(error.index, 100U);
  EXPECT_EQ(std::ranges::count(images, nullptr), 2);
  EXPECT_EQ(failures.threads.size(), 2U);
  own_decoder.reset();
  EXPECT_TRUE(matches(decode({std::exchange(images[298], nullptr), jp2cuda_image_close}), picture));
  std::ranges::for_each(images, jp2cuda_image_close);
}

TEST_P(CImages, AStructOfALaterVersionServesUnlessItUsesWhatIsNew) {
  struct {
    jp2cuda_selection known;
    u64 later;
  } selection{{sizeof(selection), 1}, 0};
  const CImage image = open(file);
  EXPECT_EQ(shape_of(image, selection.known).width, 11U);
  selection.later = 1;
  auto shape = sized<jp2cuda_shape>();
  EXPECT_TRUE(fails(jp2cuda_image_shape(image.get(), &selection.known, &shape, &error), JP2CUDA_UNSUPPORTED,
                    "a member"));
  shape.struct_size = 0;
  EXPECT_TRUE(
      fails(jp2cuda_image_shape(image.get(), nullptr, &shape, &error), JP2CUDA_BAD_REQUEST, "struct_size"));
  EXPECT_EQ(jp2cuda_image_shape(nullptr, nullptr, &shape, nullptr), JP2CUDA_BAD_REQUEST);
}

ON_BACKENDS(CImages, Backend::emulated);

TEST_P(CArrays, TheTypeIsTheSmallestThatHoldsTheFilesValues) {
  const std::pair<std::vector<Channel>, jp2cuda_type> cases[] = {
      {{{1}}, JP2CUDA_UINT8},       {{{8, true}}, JP2CUDA_INT8},
      {{{8}, {9}}, JP2CUDA_UINT16}, {{{8}, {4, true}}, JP2CUDA_INT16},
      {{{17}}, JP2CUDA_UINT32},     {{{16}, {16, true}}, JP2CUDA_INT32}};
  for (const auto& [channels, type] : cases) {
    const Recipe own{.size = {9, 7}, .channels = channels};
    const Data stream = encode(own);
    EXPECT_EQ(shape_of(open(stream)).type, type) << own;
    EXPECT_TRUE(matches(decode(open(stream)), picture_of(own))) << own;
  }
}

TEST_P(CArrays, ASelectionHasARegionLevelsAndBands) {
  const u32 bands[] = {2, 0, 2};
  auto selection = sized<jp2cuda_selection>(
      {.has_region = 1, .x = 15, .y = 3, .width = 99, .height = 6, .band_count = 3, .bands = bands});
  const Planes region = mosaic_region(picture, {15, 3, 6, 6});
  const CImage image = open(file);
  EXPECT_TRUE(matches(decode(image, selection), {region[2], region[0], region[2]}));
  EXPECT_TRUE(
      matches(decode(image, sized<jp2cuda_selection>({.reduce = 2})), *decode_with_reference(file, {2})));
  auto shape = sized<jp2cuda_shape>();
  selection.width = 0;
  EXPECT_TRUE(
      fails(jp2cuda_image_shape(image.get(), &selection, &shape, &error), JP2CUDA_BAD_REQUEST, "region"));
}

TEST_P(CArrays, YcbcrBecomesRgbUnlessRawAndTheCallersWordGoesFirst) {
  const Recipe flat{.size = {4, 4}, .channels = std::vector(4, Channel{8}), .levels = 1};
  Planes planes;
  for (const i32 value : {100, 90, 200, 33}) planes.push_back({flat.size, std::vector(16, value)});
  const Data bare = encode(flat, planes);
  const Data labelled = jp2_file(bare, colr(18));
  const auto pixel = [&](const Data& stream, jp2cuda_selection selection) {
    return first_bytes(interleaved(decode(open(stream), sized(selection))), 4);
  };
  const Data raw{100, 90, 200, 33};
  const Data full_range_601{201, 62, 33, 33};
  EXPECT_EQ(pixel(labelled, {}), full_range_601);
  EXPECT_EQ(pixel(labelled, {.color = JP2CUDA_COLOR_RAW}), raw);
  EXPECT_EQ(pixel(labelled, {.color_space = JP2CUDA_SPACE_RGB}), raw);
  EXPECT_EQ(pixel(bare, {}), raw);
  EXPECT_EQ(pixel(bare, {.color_space = JP2CUDA_SPACE_YCBCR}), full_range_601);
  EXPECT_EQ(pixel(labelled, {.matrix = JP2CUDA_MATRIX_BT709, .range = JP2CUDA_RANGE_LIMITED}),
            (Data{227, 68, 18, 33}));
}

TEST_P(CArrays, SrgbIsThePictureAsItShouldLook) {
  const Recipe flat{.size = {4, 4}, .channels = std::vector(4, Channel{8}), .levels = 1};
  Planes magenta;
  for (const i32 ink : {0, 255, 0, 0}) magenta.push_back({flat.size, std::vector(16, ink)});
  const Data cmyk = jp2_file(encode(flat, magenta), colr(12));
  const auto selection = sized<jp2cuda_selection>({.color = JP2CUDA_COLOR_SRGB});
  EXPECT_EQ(shape_of(open(cmyk), selection).color_space, JP2CUDA_SPACE_RGB);
  EXPECT_EQ(first_bytes(interleaved(decode(open(cmyk), selection)), 4), (Data{255, 0, 255, 255}));
  EXPECT_TRUE(matches(decode(open(cmyk)), magenta));
}

TEST_P(CArrays, StridesPlaceEachScaledSampleAndNothingElse) {
  struct Strides {
    std::size_t offset;
    i64 row, column, channel;
    bool suits_device;
  };
  const Strides cases[] = {{0, 252, 12, 4, true},      {8, 100, 4, 1400, true},   {4, 400, 16, 4, true},
                           {8, 300, 12, -4, true},     {0, 300, 4, 100, true},    {0, 600, 24, 8, true},
                           {3100, -252, 12, 4, false}, {240, 252, -12, 4, false}, {0, 12, 160, 4, false},
                           {1, 255, 12, 4, false}};
  const float scale[] = {0.5, 2, -1};
  const float bias[] = {1, 0, 8};
  const CImage image = open(file);
  for (const jp2cuda_memory memory : {JP2CUDA_MEMORY_HOST, JP2CUDA_MEMORY_PINNED, JP2CUDA_MEMORY_DEVICE}) {
    if (memory == JP2CUDA_MEMORY_DEVICE && GetParam() == Backend::cpu) continue;
    for (const auto [offset, row, column, channel, suits_device] : cases) {
      SCOPED_TRACE(::testing::Message() << memory << ": " << row << " " << column << " " << channel);
      const CBuffer buffer = allocate(memory, 8000);
      Data expected = read(buffer, 8000);
      const jp2cuda_status status =
          run(image, {sizeof(jp2cuda_destination), jp2cuda_buffer_data(buffer.get()), 8000, offset, memory,
                      JP2CUDA_FLOAT32, row, column, channel, scale, bias, 3});
      if (memory == JP2CUDA_MEMORY_DEVICE && !suits_device) {
        EXPECT_TRUE(fails(status, JP2CUDA_BAD_REQUEST, "in device memory"));
        continue;
      }
      check(status);
      for (i64 i = 0; i < 21 * 13 * 3; ++i) {
        const float value = float(picture[i % 3].values[i / 3]) * scale[i % 3] + bias[i % 3];
        std::memcpy(&expected[offset + i / 63 * row + i / 3 % 21 * column + i % 3 * channel], &value, 4);
      }
      EXPECT_TRUE(read(buffer, 8000) == expected);
    }
  }
}

TEST_P(CArrays, AWrongDestinationIsRefusedWithItsCause) {
  Data out(21 * 13 * 3);
  const float two[] = {1, 2};
  const CImage image = open(file);
  const auto refused = [&](jp2cuda_destination destination, const char* naming) {
    destination.data = out.data();
    if (destination.size == 0) destination.size = out.size();
    return fails(run(image, sized(destination)), JP2CUDA_BAD_REQUEST, naming);
  };
  EXPECT_TRUE(refused({.size = 818}, "has 818 bytes, and 13 rows of 21 pixels of 3 samples need 819"));
  EXPECT_TRUE(refused({.offset = SIZE_MAX}, "need"));
  EXPECT_TRUE(refused({.row_stride = INT64_MAX, .column_stride = 3, .channel_stride = 1}, "need"));
  EXPECT_TRUE(refused({.row_stride = -63, .column_stride = 3, .channel_stride = 1}, "before its memory"));
  EXPECT_TRUE(refused({.row_stride = 62, .column_stride = 3, .channel_stride = 1}, "overlap"));
  EXPECT_TRUE(refused({.row_stride = 63, .column_stride = 3}, "overlap"));
  EXPECT_TRUE(refused({.type = JP2CUDA_INT8}, "do not fit in int8"));
  EXPECT_TRUE(refused({.type = 9}, "type is 9"));
  EXPECT_TRUE(refused({.scale = two, .scale_count = 2}, "scale_count is 2"));
  EXPECT_TRUE(refused({.scale = two, .scale_count = 1}, "needs floats"));
  EXPECT_TRUE(
      fails(run(image, sized<jp2cuda_destination>({.size = 999})), JP2CUDA_BAD_REQUEST, "data is NULL"));
  EXPECT_EQ(out, Data(out.size()));

  const CBuffer pinned = allocate(JP2CUDA_MEMORY_PINNED, 999);
  const auto not_device = sized<jp2cuda_destination>(
      {.data = jp2cuda_buffer_data(pinned.get()), .size = 999, .memory = JP2CUDA_MEMORY_DEVICE});
  EXPECT_TRUE(fails(run(image, not_device), JP2CUDA_BAD_REQUEST,
                    GetParam() == Backend::cpu ? "cpu backend" : "memory of GPU"));
}

ON_ALL_BACKENDS(CArrays);

}  // namespace
}  // namespace jp2cuda::testing
