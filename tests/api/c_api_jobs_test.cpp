// The C API: jobs beside each other, their ends, lent memory, and fork.
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <future>
#include <set>
#include <thread>

#include "tests/support/c_api.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

class CJobs : public CApiTest {
 protected:
  static constexpr std::size_t kBytes = 16 * 12 * 3;

  // A slot for each of some items.
  struct Slots {
    Slots(const CImage& image, std::size_t count) : memory(count * kBytes), destinations(count) {
      for (std::size_t i = 0; i < count; ++i) {
        destinations[i] = sized<jp2cuda_destination>({.data = &memory[i * kBytes], .size = kBytes});
        items.push_back({sizeof(jp2cuda_item), image.get(), nullptr, &destinations[i]});
      }
    }
    Data at(std::size_t index) const { return slice(memory, index * kBytes, (index + 1) * kBytes); }

    Data memory;
    std::vector<jp2cuda_destination> destinations;
    std::vector<jp2cuda_item> items;
  };

  // Once it is open, its reader answers only after `resume` is set.
  CImage open_stalled() {
    const auto read_at = [](void* user, u64 offset, void* into, std::size_t length, jp2cuda_error*) {
      auto& test = *static_cast<CJobs*>(user);
      if (test.is_open) test.resumed.wait();
      std::memcpy(into, &test.padded[offset], length);
      return i64(length);
    };
    CImage opened = open({.read_at = read_at, .size = padded.size(), .user = this});
    is_open = true;
    return opened;
  }

  const Recipe recipe{.size = {16, 12}, .ht = true};
  const Data pixels = interleaved(picture_of(recipe));
  const Data file = encode(recipe);
  const Data padded = jp2_file(file, {}, box("free", Data(1 << 18)));
  const CImage image = open(file);

  bool is_open = false;
  std::promise<void> resume;
  const std::shared_future<void> resumed = resume.get_future();
};

TEST_P(CJobs, ProbingAcceptsABackendThatWorksAndNamesOneThatIsUnknown) {
  EXPECT_EQ(jp2cuda_probe(jp2cuda_backend(GetParam()), &error), JP2CUDA_OK) << error.message;
  EXPECT_TRUE(fails(jp2cuda_probe(9, &error), JP2CUDA_BAD_REQUEST, "the backend is 9"));
}

TEST(CProbe, FailsForCudaExactlyIfNoDecoderCanBeMade) {
  const auto options = sized<jp2cuda_decoder_options>({.backend = JP2CUDA_BACKEND_CUDA});
  jp2cuda_decoder* decoder = nullptr;
  jp2cuda_error of_creating{};
  jp2cuda_error of_probing{};
  EXPECT_EQ(jp2cuda_probe(JP2CUDA_BACKEND_CUDA, &of_probing),
            jp2cuda_decoder_create(&options, &decoder, &of_creating));
  EXPECT_STREQ(of_probing.message, of_creating.message);
  jp2cuda_decoder_destroy(decoder);
}

TEST_P(CJobs, TheSmallItemsOfAJobShareTheirLaunches) {
  const Slots one(image, 1);
  check(wait(submit(one.items)));
  const u64 of_one = counter("launches");
  const Slots many(image, 300);
  const CJob job = submit(many.items);
  check(wait(job));
  for (std::size_t i = 0; i < 300; ++i) ASSERT_EQ(many.at(i), pixels) << i;
  EXPECT_EQ(jp2cuda_job_poll(job.get()), 300U);
  EXPECT_EQ(counter("frames-decoded"), 301U);
  EXPECT_LE(counter("launches"), 3 * of_one);
  check(wait(submit({})));
}

TEST_P(CJobs, TheDepthLimitIsTheDecodersWhateverTheSizeOfTheJob) {
  options.max_threads = 8;
  options.max_items_in_flight = 5;
  const Slots slots(image, 7);
  EXPECT_EQ(jp2cuda_job_depth_limit(submit({slots.items.front()}).get()), 5U);
  EXPECT_EQ(jp2cuda_job_depth_limit(submit(slots.items).get()), 5U);
  EXPECT_EQ(jp2cuda_job_depth_limit(submit({}).get()), 0U);
}

TEST_P(CJobs, EachItemHasItsOwnOutcome) {
  const Data cut = first_bytes(file, file.size() - 40);
  Dissected stream(file);
  stream.parts[0].header = segment(0xFF74, Data(8));  // MCT, of Part 2
  const Data unsupported = stream.join();
  const CImage others[] = {open(cut), open(unsupported)};
  Slots slots(image, 4);
  slots.items[1].image = others[0].get();
  slots.items[2].image = others[1].get();
  const CJob job = submit(slots.items);
  EXPECT_TRUE(fails(wait(job), JP2CUDA_UNSUPPORTED, "Part 2"));
  EXPECT_EQ(error.index, 2U);
  EXPECT_STREQ(outcome_of(job, 2).message, error.message);
  EXPECT_EQ(outcome_of(job, 1).status, JP2CUDA_DAMAGED);
  EXPECT_STRNE(outcome_of(job, 1).damage, "");
  EXPECT_STREQ(outcome_of(job, 3).damage, "");
  EXPECT_EQ(slots.at(3), pixels);
}

TEST_P(CJobs, AWrongItemStartsNone) {
  Slots slots(image, 200);
  slots.destinations[150].size = slots.destinations[199].size = 1;
  jp2cuda_job* job = nullptr;
  EXPECT_TRUE(fails(jp2cuda_submit(decoder(), slots.items.data(), 200, nullptr, 0, &job, &error),
                    JP2CUDA_BAD_REQUEST, "need"));
  EXPECT_EQ(error.index, 150U);
  EXPECT_EQ(job, nullptr);
  own_decoder.reset();
  EXPECT_EQ(slots.memory, Data(slots.memory.size()));
}

TEST_P(CJobs, AJobEndsWhileAnEarlierOneWaitsForItsReader) {
  options.max_threads = 2;
  const CImage stalled = open_stalled();
  const Slots first(stalled, 1);
  const Slots second(image, 3);
  const CJob slow = submit(first.items);
  const CJob quick = submit(second.items);
  EXPECT_EQ(jp2cuda_job_wait(quick.get(), 20000, &error), JP2CUDA_OK);
  EXPECT_TRUE(fails(jp2cuda_job_wait(slow.get(), 1, &error), JP2CUDA_TRY_LATER, "not finished"));
  EXPECT_EQ(outcome_of(slow, 0).status, JP2CUDA_TRY_LATER);
  resume.set_value();
  check(jp2cuda_job_order_stream(slow.get(), nullptr, JP2CUDA_FOREVER, &error));
  EXPECT_EQ(first.at(0), pixels);
}

TEST_P(CJobs, AFullDecoderSaysTryLaterAndCancellingMakesRoom) {
  options.max_items_in_flight = 2;
  const CImage stalled = open_stalled();
  const Slots first(stalled, 9);
  const Slots second(image, 1);
  const CJob job = submit(first.items);
  jp2cuda_job* refused = nullptr;
  EXPECT_TRUE(fails(jp2cuda_submit(decoder(), second.items.data(), 1, nullptr, 1, &refused, &error),
                    JP2CUDA_TRY_LATER, "limits"));
  jp2cuda_job_cancel(job.get());
  EXPECT_GE(jp2cuda_job_poll(job.get()), 7U);
  resume.set_value();
  check(wait(submit(second.items)));
  EXPECT_EQ(wait(job), JP2CUDA_CANCELLED);
  EXPECT_EQ(outcome_of(job, 8).status, JP2CUDA_CANCELLED);
  EXPECT_EQ(first.at(8), Data(kBytes));
  EXPECT_EQ(counter("peak-in-flight"), 2U);
}

TEST_P(CJobs, EightThreadsSubmitWaitAndGiveUpAtOnce) {
  options.max_items_in_flight = 12;
  jp2cuda_decoder* const shared = decoder();
  const auto work = [&](u32 thread) {
    for (u32 round = 0; round < 6; ++round) {
      const Slots slots(image, 1 + (thread + round) % 7);
      jp2cuda_job* job = nullptr;
      ASSERT_EQ(jp2cuda_submit(shared, slots.items.data(), slots.items.size(), nullptr, JP2CUDA_FOREVER, &job,
                               nullptr),
                JP2CUDA_OK);
      if ((thread + round) % 3 != 0) {
        EXPECT_EQ(jp2cuda_job_wait(job, JP2CUDA_FOREVER, nullptr), JP2CUDA_OK);
        EXPECT_EQ(slots.at(slots.items.size() - 1), pixels);
      }
      jp2cuda_job_release(job);
    }
  };
  std::vector<std::jthread> threads;
  for (u32 thread = 0; thread < 8; ++thread) threads.emplace_back(work, thread);
}

TEST_P(CJobs, AForkedChildIsRefusedAtOnceAndTheParentGoesOn) {
  const CImage stalled = open_stalled();
  const Slots slots(stalled, 1);
  CJob job = submit(slots.items);
  CBuffer buffer = allocate(GetParam() == Backend::cpu ? JP2CUDA_MEMORY_PINNED : JP2CUDA_MEMORY_DEVICE, 99);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    jp2cuda_job* none = nullptr;
    const bool refused =
        fails(wait(job), JP2CUDA_FORKED, "before a fork") &&
        jp2cuda_submit(decoder(), slots.items.data(), 1, nullptr, -1, &none, nullptr) == JP2CUDA_FORKED;
    job.reset();
    buffer.reset();
    own_decoder.reset();
    execlp(refused && shape_of(image).width == 16 ? "true" : "false", "", nullptr);
    _exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  resume.set_value();
  check(wait(job));
  EXPECT_EQ(slots.at(0), pixels);
}

ON_ALL_BACKENDS(CJobs);

using CBuffers = CJobs;

TEST_P(CBuffers, DeviceMemoryIsReusedButNotAtOnceAndOutlivesItsDecoder) {
  std::set<void*> addresses;
  for (int i = 0; i < 500; ++i) {
    const bool is_new =
        addresses.insert(jp2cuda_buffer_data(allocate(JP2CUDA_MEMORY_DEVICE, kBytes).get())).second;
    ASSERT_TRUE(is_new || i > 8);
  }
  EXPECT_LT(addresses.size(), 100U);

  const CBuffer buffer = allocate(JP2CUDA_MEMORY_DEVICE, kBytes);
  check(run(image, sized<jp2cuda_destination>({.data = jp2cuda_buffer_data(buffer.get()),
                                               .size = kBytes,
                                               .memory = JP2CUDA_MEMORY_DEVICE})));
  own_decoder.reset();
  EXPECT_EQ(read(buffer, kBytes), pixels);
  EXPECT_TRUE(fails(jp2cuda_buffer_read(buffer.get(), 1, &error, kBytes, &error), JP2CUDA_BAD_REQUEST,
                    "the buffer has"));

  Data changed = pixels;
  changed[5] ^= 0xff;
  check(jp2cuda_buffer_write(buffer.get(), 5, &changed[5], 1, &error));
  EXPECT_EQ(read(buffer, kBytes), changed);
  EXPECT_TRUE(fails(jp2cuda_buffer_write(buffer.get(), kBytes, changed.data(), 1, &error),
                    JP2CUDA_BAD_REQUEST, "the buffer has"));
}

TEST_P(CBuffers, RowsAreCopiedWithinDeviceMemoryOnlyIfAllFit) {
  const CBuffer from = allocate(JP2CUDA_MEMORY_DEVICE, 9);
  const CBuffer to = allocate(JP2CUDA_MEMORY_DEVICE, 8);
  check(jp2cuda_buffer_write(from.get(), 0, Data{1, 2, 3, 4, 5, 6, 7, 8, 9}.data(), 9, &error));
  check(jp2cuda_buffer_write(to.get(), 0, Data(8).data(), 8, &error));
  constexpr std::size_t kSize = sizeof(jp2cuda_row_copy);
  const jp2cuda_row_copy square{kSize, 2, 4, 4, 3, 2, 2};
  for (const jp2cuda_row_copy& wrong : {jp2cuda_row_copy{kSize, 3, 4, 0, 3, 2, 2},
                                        {kSize, 0, 4, 5, 3, 2, 2},
                                        {kSize, 0, 1, 0, 3, 2, 2},
                                        {kSize, 0, SIZE_MAX, 0, 3, 2, 2}}) {
    const jp2cuda_row_copy copies[] = {square, wrong};
    EXPECT_TRUE(fails(jp2cuda_buffer_copy_rows(to.get(), from.get(), copies, 2, &error), JP2CUDA_BAD_REQUEST,
                      "the buffer has"));
    EXPECT_EQ(error.index, 1U);
  }
  EXPECT_EQ(read(to, 8), Data(8));
  const jp2cuda_row_copy copies[] = {square, {kSize, 0, 4, 0, 3, 1, 2}};
  check(jp2cuda_buffer_copy_rows(to.get(), from.get(), copies, 2, &error));
  EXPECT_EQ(read(to, 8), (Data{1, 0, 5, 6, 4, 0, 8, 9}));
}

ON_KERNEL_BACKENDS(CBuffers);

}  // namespace
}  // namespace jp2cuda::testing
