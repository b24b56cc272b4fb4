// Readers that stall hold up nobody else, and windows of one image share what they read.
#include <future>

#include "core/packets/picture_tiles.h"
#include "tests/io/reading_test.h"
#include "tests/support/c_api.h"
#include "tests/support/data_files.h"
#include "tests/support/threads.h"

namespace jp2cuda::testing {
namespace {

// A file behind the C API's read_at, which can be made to give nothing.
struct Tap {
  explicit Tap(const Data& bytes) : file(bytes) {}

  jp2cuda_source source(u32 max_parallel_reads = 0) {
    return {.read_at = read_at, .size = file.size(), .user = this, .max_parallel_reads = max_parallel_reads};
  }

  static i64 read_at(void* user, u64 offset, void* into, std::size_t length, jp2cuda_error* /*error*/) {
    Tap& tap = *static_cast<Tap*>(user);
    ++tap.calls;
    eventually([&] { return tap.bytes_read < tap.stalls_after; });
    std::memcpy(into, &tap.file[offset], length);
    tap.bytes_read += length;
    --tap.calls;
    return i64(length);
  }

  void stall() { stalls_after = 0; }
  void flow() { stalls_after = ~u64(0); }

  const Data& file;
  std::atomic<u64> bytes_read = 0;
  std::atomic<u64> stalls_after = ~u64(0);
  std::atomic<u32> calls = 0;
};

// Windows of 16 by 16 samples, as the items of a job.
class Windows {
 public:
  void add(const CImage& image, u32 x, u32 y) {
    Window& own = windows_.emplace_back();
    own.selection =
        sized<jp2cuda_selection>({.has_region = 1, .x = x, .y = y, .width = kSide, .height = kSide});
    own.destination = sized<jp2cuda_destination>(
        {.data = own.values.data(), .size = sizeof(own.values), .type = JP2CUDA_INT32});
    items.push_back({sizeof(jp2cuda_item), image.get(), &own.selection, &own.destination});
  }

  bool show(const Samples& picture) const {
    return std::ranges::all_of(windows_, [&](const Window& window) {
      for (u32 i = 0; i < window.values.size(); ++i) {
        const u32 at = (window.selection.y + i / kSide) * picture.size.width + window.selection.x + i % kSide;
        if (window.values[i] != picture.values[at]) return false;
      }
      return true;
    });
  }

  std::vector<jp2cuda_item> items;

 private:
  static constexpr u32 kSide = 16;

  struct Window {
    jp2cuda_selection selection;
    jp2cuda_destination destination;
    std::array<i32, std::size_t{kSide} * kSide> values;
  };

  std::deque<Window> windows_;
};

// Too long to be read whole when it is opened.
struct UntiledScene {
  Recipe recipe{.size = {512, 512}, .channels = {{12}}, .block = {32, 32}};
  Data file = jp2_file(encode(recipe));
  Samples picture = picture_of(recipe).front();
};

const UntiledScene& untiled() {
  static const UntiledScene scene;
  return scene;
}

// Its PLT joins the first packet to the next, which only reading that packet can tell.
Data with_joined_packets(const Recipe& recipe) {
  Dissected stream(encode(recipe));
  Data& plt = stream.parts[0].header;
  std::vector<u64> lengths = packet_lengths(stream.parts[0]);
  lengths[0] += lengths[1];
  lengths.erase(lengths.begin() + 1);
  lengths.back() -= 1;
  lengths.push_back(1);
  plt = plt_of(lengths);
  return jp2_file(stream.join());
}

const Recipe kPrecinctGrid{.size = {512, 512},
                           .channels = {{12}},
                           .levels = 0,
                           .block = {32, 32},
                           .precincts = {{5, 5}},
                           .plt = true};

class Fetching : public CApiTest {
 protected:
  Windows scattered(const CImage& image, u32 count) {
    Windows windows;
    for (u32 i = 0; i < count; ++i) windows.add(image, i * 97 % 496, 496 - i * 53 % 496);
    return windows;
  }

  bool ends_soon(const CJob& job) { return jp2cuda_job_wait(job.get(), 20000, &error) != JP2CUDA_TRY_LATER; }

  const UntiledScene& scene = untiled();
};

TEST_P(Fetching, StalledReadersHoldNoWorkerAndTakeTwoThreadsForEachRead) {
  constexpr int kReaders = 3;
  options.max_threads = 1;
  ASSERT_TRUE(eventually([] { return threads_named("jp2cuda-io") == 0; }));
  const int workers_before = threads_named("jp2cuda-worker");
  std::deque<Tap> taps;
  std::deque<Windows> windows;
  std::vector<CImage> images;
  std::vector<CJob> jobs;
  for (int i = 0; i < kReaders; ++i) {
    Tap& tap = taps.emplace_back(scene.file);
    images.push_back(open(tap.source(1)));
    tap.stall();
    jobs.push_back(submit(windows.emplace_back(scattered(images.back(), 20)).items));
    ASSERT_TRUE(eventually([&] { return tap.calls == 1; }));
  }

  const TemporaryFolder folder;
  const std::string path = folder / "scene.jp2";
  write_file(path, scene.file);
  Tap flowing(scene.file);
  EXPECT_EQ(threads_named("jp2cuda-io"), 2 * kReaders);
  for (const CImage& image : {open(scene.file), open({.path = path.c_str()}), open(flowing.source())}) {
    const Windows own = scattered(image, 2);
    EXPECT_TRUE(ends_soon(submit(own.items)));
    EXPECT_TRUE(own.show(scene.picture));
  }
  EXPECT_EQ(threads_named("jp2cuda-worker") - workers_before, 1);

  for (const CJob& job : {jobs[0], submit(windows[0].items)}) {
    jp2cuda_job_cancel(job.get());
    EXPECT_TRUE(ends_soon(job));
    EXPECT_EQ(error.status, JP2CUDA_CANCELLED);
  }
  for (Tap& tap : taps) {
    EXPECT_EQ(tap.calls, 1U);
    tap.flow();
  }
  EXPECT_EQ(wait(jobs[1]), JP2CUDA_OK);
  EXPECT_TRUE(windows[1].show(scene.picture));
}

TEST_P(Fetching, AStalledSecondReadAfterAFalsePltHoldsUpNothingElse) {
  options.max_threads = 1;
  const Data file = with_joined_packets(kPrecinctGrid);
  Tap tap(file);
  const CImage image = open(tap.source());
  const CImage in_memory = open(file);
  tap.stalls_after = tap.bytes_read + (64 << 10);  // the header, and the first packets with it
  Windows windows;
  windows.add(image, 0, 0);
  const CJob job = submit(windows.items);
  ASSERT_TRUE(eventually([&] { return tap.calls > 0 && tap.bytes_read >= tap.stalls_after; }));
  const Windows others = scattered(in_memory, 2);
  EXPECT_TRUE(ends_soon(submit(others.items)));
  EXPECT_EQ(jp2cuda_job_poll(job.get()), 0U);
  tap.flow();
  EXPECT_EQ(wait(job), JP2CUDA_OK);
  EXPECT_GE(tap.bytes_read, file.size());
  EXPECT_TRUE(windows.show(picture_of(kPrecinctGrid).front()));
}

TEST_P(Fetching, AnUntiledFileIsReadOnceForAJobAndOnceForWindowsInTurn) {
  for (const bool together : {true, false}) {
    Tap tap(scene.file);
    const CImage image = open(tap.source());
    tap.bytes_read = 0;
    const Windows windows = scattered(image, 20);
    if (together) check(wait(submit(windows.items)));
    for (std::size_t i = 0; !together && i < windows.items.size(); ++i) {
      check(wait(submit({windows.items[i]})));
    }
    EXPECT_TRUE(windows.show(scene.picture));
    EXPECT_LE(tap.bytes_read, scene.file.size());
    EXPECT_GT(tap.bytes_read, scene.file.size() / 2);
  }
}

TEST_P(Fetching, OpenImagesTogetherKeepAQuarterOfMaxMemoryUntilTheyAreClosed) {
  options.max_memory = 8 << 20;
  const u64 before = SourceCache::total_bytes();
  std::deque<Tap> taps;
  std::vector<CImage> images;
  for (int i = 0; i < 12; ++i) {
    images.push_back(open(taps.emplace_back(scene.file).source()));
    const Windows windows = scattered(images.back(), 1);
    check(wait(submit(windows.items)));
    EXPECT_GE(SourceCache::total_bytes(), scene.file.size() / 2);
    EXPECT_LE(SourceCache::total_bytes(), options.max_memory / 4);
  }
  images.clear();
  EXPECT_LE(SourceCache::total_bytes(), before);
}

ON_ALL_BACKENDS(Fetching);

class FetchedFrames : public ReadingTest {};

// The later frames would fill max_frames_in_flight while the first is fetched again.
TEST_P(FetchedFrames, KeepTheirOrderAroundFailuresAndSecondReads) {
  const Data sound = encode(kPrecinctGrid);
  const Data misleading = with_joined_packets(kPrecinctGrid);
  const Selection corner{.region = Rect{0, 0, 8, 8}};
  config.max_frames_in_flight = 2;
  const Planes expected = decode(sound, corner).planes;
  std::deque<HostPlanes> outs;
  for (u32 i = 0; i < 24; ++i) {
    const auto reader = std::make_shared<LoggingReader>(i % 3 ? sound : misleading);
    const Image image = value_of(i % 4 == 1 ? Image::open(sound) : Image::open_ranges(reader));
    if (i % 8 == 2) reader->answer = [](const ByteRange&) { return Status{Code::read_failed, "link down"}; };
    outs.emplace_back(value_of(image.extent(corner)), ChannelLayout{});
    ASSERT_EQ(decoder().submit({image, corner, outs.back().destination, i}).message, "");
  }
  for (u32 i = 0; i < outs.size(); ++i) {
    const Frame frame = decoder().receive().value();
    EXPECT_EQ(frame.tag, i);
    EXPECT_TRUE(i % 8 == 2 ? is_refused(frame.status, Code::read_failed, "link down")
                           : is_exactly({frame.status, frame.damage, outs[i].channels()}, expected))
        << i;
  }
}

TEST_P(FetchedFrames, APictureTooLargeToFetchAheadSurvivesAFalsePlt) {
  config.max_memory = 1 << 20;
  const Data file = with_joined_packets(kPrecinctGrid);
  expect_same_samples(file, file, {.region = Rect{0, 0, 200, 500}});
}

TEST_P(FetchedFrames, AFileThatIsRewrittenIsNoticedThoughItsBytesAreKept) {
  const TemporaryFolder folder;
  const std::string path = folder / "scene.jp2";
  write_file(path, untiled().file);
  std::filesystem::last_write_time(path,
                                   std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  const Image image = value_of(Image::open_file(path));
  const Selection window{.region = Rect{400, 400, 8, 8}};
  ASSERT_EQ(decode_image(image, window).status.message, "");
  write_file(path, untiled().file);
  EXPECT_TRUE(is_refused(decode_image(image, window).status, Code::read_failed, "has been rewritten"));
}

ON_ALL_BACKENDS(FetchedFrames);

TEST(SharedTiles, BetweenJobsAnImageKeepsWhatWasUsedLast) {
  const SourceCache cache;
  const std::atomic<bool> cancelled = false;
  const Data bytes(400);
  const auto has_to_read = [&](const ByteRange& range) {
    HeldBytes held;
    bool has_read = false;
    const auto read = [&](std::span<const ByteRange>) {
      has_read = true;
      return std::vector{SharedBytes{Bytes(bytes).first(range.length), nullptr}};
    };
    SourceCache::User(cache, {.of_process = 1 << 30, .idle = 250}, false)
        .fill(
            held, {&range, 1}, [&] { return held.gaps(range); }, read, cancelled);
    return has_read;
  };
  EXPECT_TRUE(has_to_read({0, 100}));
  EXPECT_TRUE(has_to_read({100, 100}));
  EXPECT_FALSE(has_to_read({0, 100}));
  EXPECT_TRUE(has_to_read({200, 100}));
  EXPECT_FALSE(has_to_read({0, 100}));
  EXPECT_TRUE(has_to_read({100, 100}));
  EXPECT_TRUE(has_to_read({1000, 400}));
  EXPECT_FALSE(has_to_read({1000, 400}));
  EXPECT_TRUE(has_to_read({100, 100}));
}

TEST(SharedTiles, TheItemsOfAJobGetOneIndexButALoneWindowInMemoryKeepsNone) {
  const Area window{0, 0, 16, 16};
  const Selection selection;
  const std::atomic<bool> cancelled = false;
  WorkAllowance allowance(1 << 20, 0);
  TileIndex scratch;
  const auto index_of = [&](const Image& image, bool shares_job) {
    PictureTiles tiles(image.source().codestream);
    tiles.share(64 << 20, shares_job);
    return tiles.index(0, {{&window, 1}, selection, cancelled}, {scratch, nullptr, allowance, {}});
  };
  const Image for_job = value_of(Image::open(untiled().file));
  const auto first = index_of(for_job, true);
  EXPECT_NE(first.get(), &scratch);
  EXPECT_EQ(index_of(for_job, true), first);

  const Image in_turn = value_of(Image::open(untiled().file));
  EXPECT_EQ(index_of(in_turn, false).get(), &scratch);
  const auto second = index_of(in_turn, false);
  EXPECT_NE(second.get(), &scratch);
  EXPECT_EQ(index_of(in_turn, false), second);
}

}  // namespace
}  // namespace jp2cuda::testing
