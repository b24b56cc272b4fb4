// The C API's jobs: turning items into the engine's tasks, and telling how they ended.
#include "core/api/c/array_choice.h"
#include "core/api/c/handles.h"
#include "core/api/c/strided_array.h"
#include "core/base/tuning.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

// NOLINTNEXTLINE(readability-identifier-naming)
struct jp2cuda_job {
  std::shared_ptr<SharedDecoder> decoder;
  Job work{Job::Kind::batch, decoder->account};
};

namespace {

JobQueue::Timeout timeout_of(i32 milliseconds) {
  return milliseconds < 0 ? std::nullopt : JobQueue::Timeout(milliseconds);
}

std::vector<float> for_each_channel(const float* numbers, u32 count, u32 channels) {
  if (!numbers) return {};
  if (count == 1) return std::vector<float>(channels, *numbers);
  if (count != channels) {
    fail(Code::bad_request, "scale_count is ", count, ", and the array has ", channels, " channels");
  }
  return {numbers, numbers + count};
}

// One thread's. It checks items, and makes their tasks.
class ItemMaker {
 public:
  explicit ItemMaker(SharedDecoder& decoder) : decoder_(decoder) {}

  std::unique_ptr<Item> make(const jp2cuda_item& asked) {
    const Image& image = required(asked.image, "the item's image").image;
    const jp2cuda_destination destination = given(asked.destination, "the destination");
    ArrayChoice choice(image, asked.selection);
    const StridedArray array(destination, choice.shape);
    if (destination.memory == JP2CUDA_MEMORY_DEVICE && decoder_.choice.device) {
      require_on_device(array.extent());
    }

    auto item = std::make_unique<Item>(Request{image, choice.selection}, OutputFormat());
    ArrayLayout& layout = choice.plan.layout;
    item->epilogue = array.arrange(layout, item->request.destination);
    layout.scale = for_each_channel(destination.scale, destination.scale_count, choice.shape.channels);
    layout.offset = for_each_channel(destination.bias, destination.scale_count, choice.shape.channels);
    const ColorTransform transform =
        choice.plan.request ? checked(decoder_.colors.transform(image, *layout.picture, *choice.plan.request))
                            : ColorTransform();
    item->warning = transform.warning();
    item->format = OutputFormat(std::move(layout), transform);
    decoder_.queue->prepare(*item);
    return item;
  }

 private:
  // A kernel that wrote anywhere else would kill the context. One array may span several allocations, as
  // PyTorch's expandable segments do, and most often it lies in the same one as the last.
  void require_on_device(Bytes bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
    if (begin < known_begin_ || begin > known_end_) known_begin_ = known_end_ = begin;
    while (known_end_ - begin < bytes.size()) {
      const Device& device = *decoder_.choice.device;
      const u64 more = device.device_bytes_from(reinterpret_cast<const u8*>(known_end_));
      if (more == 0) {
        fail(Code::bad_request, "the destination is not all in the memory of GPU ",
             device.properties().index);
      }
      known_end_ += more;
    }
  }

  SharedDecoder& decoder_;
  std::uintptr_t known_begin_ = 0;
  std::uintptr_t known_end_ = 0;
};

// Nothing starts until all are made, so the workers help with a long job.
void make_items(jp2cuda_job& job, const jp2cuda_item* items, std::size_t count) {
  const Team team(job.decoder->queue->workers(), count / tuning::kItemsPerThread);
  job.work.items.resize(count);
  team.for_each(team.size(), [&](u32 share) {
    ItemMaker maker(*job.decoder);
    for (std::size_t i = count * share / team.size(); i < count * (share + 1) / team.size(); ++i) {
      with_index(i, [&] { job.work.items[i] = maker.make(given_at(items, i, "the item")); });
    }
  });
}

void order_after(jp2cuda_job& job, Device& device, void* stream) {
  static constexpr char kDefaultStream = 0;
  const std::shared_ptr<const Event> event = device.record(stream);
  for (const auto& item : job.work.items) {
    item->destination_free = event;
    item->batch_key = stream ? stream : &kDefaultStream;
  }
}

JobQueue& queue_of(const jp2cuda_job* job) {
  required(job, "the job").decoder->require_own_process();
  return *job->decoder->queue;
}

}  // namespace

jp2cuda_status jp2cuda_submit(jp2cuda_decoder* decoder, const jp2cuda_item* items, size_t count,
                              const jp2cuda_job_options* options, int32_t timeout_ms, jp2cuda_job** job,
                              jp2cuda_error* error) {
  return call(error, [&] {
    required(job, "the place for the job") = nullptr;
    std::unique_ptr<jp2cuda_job> made(new jp2cuda_job{required(decoder, "the decoder").shared});
    JobQueue& queue = queue_of(made.get());
    const jp2cuda_job_options asked = given_or_default(options, "the job's options");
    if (!queue.wait_for_room(made->work.account, timeout_of(timeout_ms))) {
      fail(code_of(JP2CUDA_TRY_LATER), "earlier jobs fill the decoder's limits");
    }
    make_items(*made, items, count);
    const auto& device = made->decoder->choice.device;
    if (asked.has_after_stream && device) order_after(*made, *device, asked.after_stream);
    queue.submit(made->work);
    *job = made.release();
  });
}

jp2cuda_status jp2cuda_job_wait(jp2cuda_job* job, int32_t timeout_ms, jp2cuda_error* error) {
  return call(error, [&] {
    if (!queue_of(job).wait(job->work, timeout_of(timeout_ms))) {
      fail(code_of(JP2CUDA_TRY_LATER), "the job has not finished");
    }
    const auto& items = job->work.items;
    const auto damaged =
        std::ranges::find_if(items, [](const auto& item) { return !item->frame.status.ok(); });
    const auto lost =
        std::find_if(damaged, items.end(), [](const auto& item) { return !item->frame.has_pixels(); });
    const auto told = lost != items.end() ? lost : damaged;
    if (told != items.end()) throw DetailedError((*told)->frame.status, told - items.begin());
  });
}

size_t jp2cuda_job_poll(const jp2cuda_job* job) { return job ? job->work.finished.load() : 0; }

size_t jp2cuda_job_depth_limit(const jp2cuda_job* job) {
  if (!job || job->work.items.empty()) return 0;
  u64 shares = 0;
  for (const auto& item : job->work.items) shares += item->cost.share() / job->work.items.size();
  return Cost::kWhole / std::max<u64>(shares, 1);
}

// The host waits. A stream that waited on the GPU for work that we have yet to queue would hold up its
// hardware queue, which that work may need, and any cudaFree in the meantime would never return.
jp2cuda_status jp2cuda_job_order_stream(jp2cuda_job* job, void* /*stream*/, int32_t timeout_ms,
                                        jp2cuda_error* error) {
  return jp2cuda_job_wait(job, timeout_ms, error);
}

void jp2cuda_job_cancel(jp2cuda_job* job) {
  call(nullptr, [&] { queue_of(job).cancel(job->work); });
}

jp2cuda_status jp2cuda_job_outcome(const jp2cuda_job* job, size_t index, jp2cuda_outcome* outcome,
                                   jp2cuda_error* error) {
  return call(error, [&] {
    required(job, "the job").decoder->require_own_process();
    if (index >= job->work.items.size()) {
      fail(Code::bad_request, "there is no item ", index, ": the job has ", job->work.items.size());
    }
    const Item& item = *job->work.items[index];
    if (!item.finished) return give(outcome, "the outcome", {0, JP2CUDA_TRY_LATER, "", "", ""});
    give(outcome, "the outcome",
         {.status = jp2cuda_status(item.frame.status.code),
          .message = item.frame.status.message.c_str(),
          .damage = item.frame.damage.c_str(),
          .warning = item.warning.c_str()});
  });
}

void jp2cuda_job_release(jp2cuda_job* job) {
  if (!job || job->decoder->process.is_inherited()) return;
  jp2cuda_job_cancel(job);
  job->decoder->queue->wait(job->work, std::nullopt);
  delete job;
}
