// Small pictures that wait together travel together, and the ways that input takes to the device.
#include <cstring>
#include <thread>

#include "core/base/tuning.h"
#include "tests/api/jobs.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

class Batches : public BackendTest {
 protected:
  Batches() { config.max_threads = 1; }

  // Makes them all wait together, and returns their outcomes.
  std::vector<Frame> decode_together(const std::vector<Request>& requests) {
    Gate gate(decoder());
    for (const Request& request : requests) EXPECT_EQ(decoder().submit(request).message, "");
    EXPECT_EQ(gate.open(decoder()).status.message, "");
    std::vector<Frame> frames;
    while (std::optional<Frame> frame = decoder().receive()) frames.push_back(*frame);
    EXPECT_EQ(frames.size(), requests.size());
    return frames;
  }

  std::vector<Frame> decode_together(const std::deque<Job>& jobs) {
    std::vector<Request> requests;
    requests.reserve(jobs.size());
    for (const Job& job : jobs) requests.push_back(job.request(requests.size()));
    return decode_together(requests);
  }
};

TEST_P(Batches, SmallPicturesOfMixedSizesAndCodersShareTheirLaunches) {
  const std::deque<Job> jobs = varied_jobs(256);
  const std::vector<Frame> frames = decode_together(jobs);
  for (u32 i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(frames.at(i).tag, i);
    EXPECT_TRUE(jobs[i].is_exact(frames[i])) << i;
  }
  EXPECT_LT(decoder().stats().launches, 32U);
}

// Each could be decoded before the next comes. The batches have at least 1, 1, 2, 4, 8, 16 and 32 pictures.
TEST_P(Batches, PicturesThatComeSlowlyGatherWhileTheReceiverIsBehind) {
  std::deque<Job> jobs;
  for (u32 i = 0; i <= 64; ++i) jobs.emplace_back(Recipe{.size = {16, 16}});
  ASSERT_EQ(decoder().submit(jobs.back().request(64)).message, "");
  ASSERT_TRUE(jobs.back().is_exact(decoder().receive().value()));
  const u64 of_one = decoder().stats().launches;
  for (u32 i = 0; i < 64; ++i) {
    ASSERT_EQ(decoder().submit(jobs[i].request(i)).message, "");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  for (u32 i = 0; i < 64; ++i) EXPECT_TRUE(jobs[i].is_exact(decoder().receive().value())) << i;
  EXPECT_LE(decoder().stats().launches - of_one, 7 * of_one);
}

// A chequerboard of the extremes gives the largest coefficients that a depth can.
TEST_P(Batches, CoefficientsOnEitherSideOfSixteenBitsAreExact) {
  for (u32 i = 0; i < 16; ++i) {
    const Recipe recipe{.size = {37, 21}, .channels = {{10 + i / 2}}, .ht = i % 2 == 1};
    Planes picture = picture_of(recipe);
    for (u32 k = 0; k < picture[0].values.size(); ++k) {
      picture[0].values[k] = k % 2 ? (1 << (10 + i / 2)) - 1 : 0;
    }
    EXPECT_TRUE(is_exactly(decode(encode(recipe, picture)), picture)) << recipe;
  }
}

// The deep picture makes the whole batch's coefficients wide.
TEST_P(Batches, ALossyPictureIsTheSameAloneAndBesideADeepOne) {
  for (const bool ht : {false, true}) {
    const Data stream = encode({.size = {90, 70}, .ht = ht, .reversible = false, .color_transform = true});
    std::deque<Job> jobs;
    jobs.emplace_back(stream, decode(stream).planes);
    jobs.emplace_back(Recipe{.channels = {{20}}});
    const std::vector<Frame> frames = decode_together(jobs);
    EXPECT_TRUE(jobs[0].is_exact(frames.at(0))) << ht;
    EXPECT_TRUE(jobs[1].is_exact(frames.at(1))) << ht;
  }
}

TEST_P(Batches, ThreadsShareTheSortingAndTheTablesOfALonePictureOfManyBlocks) {
  config.max_threads = 3;
  for (const Size tile : {Size{}, Size{48, 48}}) {
    const Recipe recipe{.size = {400, 360}, .block = {4, 4}, .tile = tile};
    EXPECT_TRUE(is_exactly(decode(encode(recipe)), picture_of(recipe))) << recipe;
  }
}

TEST_P(Batches, AnyKindsOfStreamCanShareOne) {
  std::deque<Job> jobs;
  for (const Data& stream : varied_streams()) jobs.emplace_back(stream, decode(stream).planes);
  const u64 launches_alone = decoder().stats().launches;
  const std::vector<Frame> frames = decode_together(jobs);
  for (u32 i = 0; i < jobs.size(); ++i) EXPECT_TRUE(jobs[i].is_exact(frames.at(i))) << i;
  EXPECT_LT(decoder().stats().launches - launches_alone, launches_alone / 2);
}

TEST_P(Batches, ABadPictureHarmsNoneOfItsNeighbours) {
  std::deque<Job> jobs = varied_jobs(6);
  const auto add = [&](const Data& stream) { jobs.emplace_back(stream, Planes()); };
  Dissected too_deep(encode({.levels = 0}));
  overwrite(too_deep.main_header, too_deep.find(marker::kQcd), {0xE0, 0xF8});  // 37 bit-planes
  add(too_deep.join());
  const Data whole = encode({});
  add(first_bytes(whole, whole.size() / 2));
  Dissected corrupt(encode({.channels = {{8}}, .levels = 0, .tile = {32, 48}, .style = 0x20}));
  overwrite(corrupt.parts[1].body, 100, Data(50, 0x55));
  add(corrupt.join());
  for (const bool ht : {false, true}) jobs.emplace_back(Recipe{.ht = ht});

  const std::vector<Frame> frames = decode_together(jobs);
  for (const u32 i : {0, 1, 2, 3, 4, 5, 9, 10}) EXPECT_TRUE(jobs[i].is_exact(frames.at(i))) << i;
  EXPECT_TRUE(is_refused(frames[6].status, Code::unsupported, "bit-planes"));
  EXPECT_NE(frames[7].damage.find("runs past the end"), std::string::npos) << frames[7].damage;
  EXPECT_EQ(frames[8].damage, "tile 1: a code-block is corrupt");
  EXPECT_LT(decoder().stats().launches, 16U);
}

TEST_P(Batches, EachPictureHasItsOwnFormatPaletteAndSelection) {
  const auto with_palette = [](u32 seed) {
    return jp2_file(encode({.size = {30 + seed, 22}, .channels = {{2}}, .seed = seed}),
                    colr(16) + box("pclr", Data{0, 4, 3, 7, 7, 7} + noise(12, seed)));
  };
  std::deque<Data> files;
  std::deque<HostPlanes> together;
  std::deque<HostPlanes> alone;
  std::vector<Request> requests;
  for (const FormatInfo& format : pixel_formats()) {
    const auto i = u32(files.size());
    files.push_back(i % 3 == 0 ? with_palette(i)
                               : encode({.size = {40 + i, 30}, .seed = i, .ht = i % 3 == 1}));
    const Image image = value_of(Image::open(files.back()));
    const Selection selection{.reduce = i % 2, .region = Rect{i % 4, i % 5, 100, 100}};
    const Extent extent = value_of(image.extent(selection));
    const PictureLayout layout{format.format, value_of(image.appearance()), {}};
    ASSERT_EQ(decoder().submit({image, selection, alone.emplace_back(extent, layout).destination}).message,
              "");
    ASSERT_EQ(decoder().receive().value().status.message, "");
    requests.push_back({image, selection, together.emplace_back(extent, layout).destination});
  }
  const u64 launches_alone = decoder().stats().launches;
  for (const Frame& frame : decode_together(requests)) EXPECT_EQ(frame.status.message, "");
  for (u32 i = 0; i < files.size(); ++i) EXPECT_TRUE(together[i].memory == alone[i].memory) << i;
  EXPECT_LT(decoder().stats().launches - launches_alone, launches_alone / 5);
}

// Every third only claims to be pinned. Rows start at any address, and the last picture takes several jobs.
TEST_P(Batches, OneKernelFillsAllThePinnedDestinations) {
  std::deque<Job> jobs = varied_jobs(40);
  jobs.emplace_back(Recipe{.size = {20000, 3}, .channels = {{8}}, .levels = 1});
  decode_together(jobs);
  const u64 launches_if_staged = decoder().stats().launches;

  std::vector<Request> requests;
  std::vector<std::pair<Data*, std::shared_ptr<u8>>> pinned;
  for (Job& job : jobs) {
    const std::size_t number = requests.size();
    Destination& destination = requests.emplace_back(job.request()).destination;
    destination.memory = Memory::pinned;
    for (std::size_t p = 0; p < destination.planes.size(); ++p) {
      Data& plane = job.out.memory[p];
      std::ranges::fill(plane, HostPlanes::kJunk);
      if (number % 3 == 0) continue;
      const std::shared_ptr<u8> memory = value_of(decoder().allocate_host(plane.size() + 16));
      pinned.emplace_back(&plane, std::shared_ptr<u8>(memory, memory.get() + number % 4 * 4));
      destination.planes[p].data = std::memset(pinned.back().second.get(), HostPlanes::kJunk, plane.size());
    }
  }
  const std::vector<Frame> frames = decode_together(requests);
  for (const auto& [plane, memory] : pinned) std::copy_n(memory.get(), plane->size(), plane->data());
  for (u32 i = 0; i < jobs.size(); ++i) {
    EXPECT_TRUE(jobs[i].is_exact(frames.at(i))) << i;
    EXPECT_TRUE(jobs[i].out.padding_untouched()) << i;
  }
  EXPECT_EQ(decoder().stats().launches, 2 * launches_if_staged + 1);
}

TEST_P(Batches, ThoseThatHaveFinishedAreReceivedInOneRun) {
  const std::deque<Job> jobs = varied_jobs(20);
  const auto owner = std::make_shared<int>();
  Gate gate(decoder());
  for (u32 i = 0; i < jobs.size(); ++i) {
    Request request = jobs[i].request(i);
    request.image = value_of(Image::open(jobs[i].stream, owner));
    ASSERT_EQ(decoder().submit(std::move(request)).message, "");
  }
  gate.open(decoder());
  std::array<Frame, 16> frames;
  ASSERT_EQ(decoder().receive(frames), 16U);
  for (u32 i = 0; i < 16; ++i) EXPECT_TRUE(frames[i].tag == i && jobs[i].is_exact(frames[i])) << i;
  ASSERT_EQ(decoder().receive(frames), 4U);
  EXPECT_EQ(frames[3].tag, 19U);
  EXPECT_EQ(decoder().receive(frames), 0U);
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_P(Batches, ABatchTooLargeForItsMemoryIsCutUp) {
  config.max_memory = 400000;
  const std::deque<Job> jobs = varied_jobs(40);
  const std::vector<Frame> frames = decode_together(jobs);
  for (u32 i = 0; i < jobs.size(); ++i) EXPECT_TRUE(jobs[i].is_exact(frames.at(i))) << i;
  EXPECT_LE(decoder().stats().device.peak_bytes, config.max_memory);
}

TEST_P(Batches, PicturesOfMixedSizesAllocateNothingOnceWarm) {
  const std::deque<Job> jobs = varied_jobs(50);
  std::mt19937 random(1);
  const auto allocations = [&] {
    return decoder().stats().device.allocated + decoder().stats().pinned.allocated;
  };
  decode_together(jobs);
  decode_together(jobs);
  const u64 warm = allocations();
  for (int round = 0; round < 12; ++round) {
    std::vector<Request> requests;
    const u32 odds = pick(random, 1, 30);
    for (const Job& job : jobs) {
      if (random() % odds == 0) requests.push_back(job.request());
    }
    decode_together(requests);
  }
  EXPECT_EQ(allocations(), warm);
}

ON_KERNEL_BACKENDS(Batches);

class Input : public BackendTest {
 protected:
  // Over 128 KB, so that it is worth a transfer of its own.
  Recipe recipe{.size = {420, 400}, .channels = {{16}}, .block = {32, 32}};

  // Decodes from pinned memory, this far past the start of an allocation.
  Decoded decode_pinned(const Data& stream, std::size_t offset, const Selection& selection = {}) {
    const std::shared_ptr<u8> memory = value_of(decoder().allocate_host(offset + stream.size()));
    std::copy(stream.begin(), stream.end(), memory.get() + offset);
    return decode({memory.get() + offset, stream.size()}, selection);
  }
};

TEST_P(Input, PinnedBytesAreNotStagedWhereverTheyStart) {
  for (const bool ht : {false, true}) {
    recipe.ht = ht;
    const Data stream = encode(recipe);
    ASSERT_GT(stream.size(), 128U << 10);
    for (const std::size_t offset : {0, 1, 2, 3}) {
      EXPECT_TRUE(is_exactly(decode_pinned(stream, offset), picture_of(recipe))) << offset;
    }
  }
  // A host destination is staged too, so the difference is what the input took.
  const u64 direct = decoder().stats().pinned.peak_bytes;
  Decoder other = value_of(Decoder::create(config));
  EXPECT_TRUE(is_exactly(testing::decode(other, encode(recipe)), picture_of(recipe)));
  EXPECT_GT(other.stats().pinned.peak_bytes, direct + (64 << 10));
}

TEST_P(Input, TheDeviceJoinsLayersAndTheHostGathersThoseOfASelection) {
  recipe.ratios = {40, 12, 4, 0};
  for (const u32 style : {0, 1, 4}) {
    recipe.style = style;
    const Data stream = encode(recipe);
    EXPECT_TRUE(is_exactly(decode_pinned(stream, 1), picture_of(recipe))) << style;
    const Selection some{.layers = 3};
    EXPECT_TRUE(is_exactly(decode_pinned(stream, 1, some), decode_with_reference(stream, some).value()));
  }
}

// Each lone frame starts in the memory that those before it needed, which may prove too little.
TEST_P(Input, PinnedFramesOfOneSizeMayDifferInAllElse) {
  std::vector<Recipe> recipes(5, recipe);
  recipes[1].ht = true;
  recipes[2].block = {8, 8};
  recipes[3].ratios = {40, 12, 4, 0};
  recipes[4].tile = {64, 64};
  u64 warm = 0;
  for (int round = 0; round < 3; ++round) {
    warm = decoder().stats().device.allocated;
    for (const Recipe& one : recipes) {
      EXPECT_TRUE(is_exactly(decode_pinned(encode(one), round), picture_of(one))) << round;
    }
  }
  EXPECT_EQ(decoder().stats().device.allocated, warm);
}

TEST_P(Input, ThreadsShareTheTablesOfAPictureWithManyBlocks) {
  config.max_threads = 4;
  recipe = {.size = {768, 768}, .block = {8, 8}, .tile = {128, 128}, .style = 1, .ratios = {6, 0}};
  for (const bool ht : {false, true}) {
    recipe.ht = ht;
    const u64 before = decoder().stats().blocks_decoded;
    EXPECT_TRUE(is_exactly(decode_pinned(encode(recipe), 0), picture_of(recipe))) << ht;
    EXPECT_GT(decoder().stats().blocks_decoded - before, 2 * tuning::kJobsPerTableThread);
  }
}

// With layers the blocks' bytes are joined, and for a region they are gathered.
TEST_P(Input, ThreadsShareThePlanningOfOneTile) {
  config.max_threads = 4;
  recipe = {.size = {400, 400}, .block = {4, 8}, .style = 1, .ratios = {6, 0}};
  const Selection region{.region = Rect{9, 5, 380, 390}};
  for (const bool ht : {false, true}) {
    recipe.ht = ht;
    const Data stream = encode(recipe);
    const u64 before = decoder().stats().blocks_decoded;
    EXPECT_TRUE(is_exactly(decode_pinned(stream, 0), picture_of(recipe))) << ht;
    EXPECT_GT(decoder().stats().blocks_decoded - before, 4 * tuning::kBlocksPerPlanThread);
    const Header header = value_of(Image::open(stream)).header();
    EXPECT_TRUE(is_exactly(decode(stream, region), crop(picture_of(recipe), header, region))) << ht;
  }
}

TEST_P(Input, ARegionBetweenTheSamplesTouchesNoTile) {
  recipe = {.channels = {{8, false, 4, 4}}};
  const Selection between{.region = Rect{1, 1, 2, 2}};
  const Decoded decoded = decode(encode(recipe), between);
  EXPECT_EQ(decoded.status.message, "");
  EXPECT_EQ(decoded.planes.at(0).values.size(), 0U);
}

ON_KERNEL_BACKENDS(Input);

}  // namespace
}  // namespace jp2cuda::testing
