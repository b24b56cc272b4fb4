// The C API's jobs: turning items into the engine's tasks, and telling how they ended.
#include "core/api/c/item_maker.h"
#include "core/base/tuning.h"
#include "core/compose/composer.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

// NOLINTNEXTLINE(readability-identifier-naming)
struct jp2cuda_job {
  struct Outcome {
    const Frame& frame;
    const std::string& warning;
    const std::atomic<bool>& finished;
  };

  std::shared_ptr<SharedDecoder> decoder;
  Job work{Job::Kind::batch, decoder->account};
  std::optional<Composer> composer;  // of the other items, if there are any
  std::vector<Outcome> outcomes;     // of them all, in their order
};

namespace {

JobQueue::Timeout timeout_of(i32 milliseconds) {
  return milliseconds < 0 ? std::nullopt : JobQueue::Timeout(milliseconds);
}

// Nothing starts until all are made, so the workers help with a long job.
void make_items(jp2cuda_job& job, const jp2cuda_item* items, std::size_t count) {
  SharedDecoder& decoder = *job.decoder;
  const Team team(decoder.queue->workers(), count / tuning::kItemsPerThread);
  std::vector<ItemMaker::Made> made(count);
  team.for_each(team.size(), [&](u32 share) {
    ItemMaker maker(decoder);
    for (std::size_t i = count * share / team.size(); i < count * (share + 1) / team.size(); ++i) {
      with_index(i, [&] { made[i] = maker.make(given_at(items, i, "the item")); });
    }
  });
  std::vector<std::unique_ptr<ComposedItem>> composed;
  job.outcomes.reserve(count);
  const auto add = [&](auto& item, auto& list) {
    job.outcomes.push_back({item->frame, item->warning, item->finished});
    list.push_back(std::move(item));
  };
  for (ItemMaker::Made& each : made) {
    each.task ? add(each.task, job.work.items) : add(each.composed, composed);
  }
  if (!composed.empty()) {
    job.composer.emplace(*decoder.queue, decoder.account, decoder.colors, std::move(composed));
  }
}

void start(jp2cuda_job& job, const jp2cuda_job_options& options) {
  static constexpr char kDefaultStream = 0;
  const auto& device = job.decoder->choice.device;
  std::shared_ptr<const Event> event;
  if (options.has_after_stream && device) {
    event = device->record(options.after_stream);
    for (const auto& item : job.work.items) {
      item->destination_free = event;
      item->batch_key = options.after_stream ? options.after_stream : &kDefaultStream;
    }
  }
  job.decoder->queue->submit(job.work);
  if (job.composer) job.composer->start(std::move(event));
}

JobQueue& queue_of(const jp2cuda_job* job) {
  required(job, "the job").decoder->require_own_process();
  return *job->decoder->queue;
}

bool wait_for(jp2cuda_job& job, JobQueue::Timeout timeout) {
  const auto begun = std::chrono::steady_clock::now();
  if (!queue_of(&job).wait(job.work, timeout)) return false;
  if (timeout) {
    *timeout -=
        std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - begun);
  }
  return !job.composer || job.composer->wait(timeout);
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
    start(*made, asked);
    *job = made.release();
  });
}

jp2cuda_status jp2cuda_job_wait(jp2cuda_job* job, int32_t timeout_ms, jp2cuda_error* error) {
  return call(error, [&] {
    if (!wait_for(required(job, "the job"), timeout_of(timeout_ms))) {
      fail(code_of(JP2CUDA_TRY_LATER), "the job has not finished");
    }
    const auto& items = job->outcomes;
    const auto damaged =
        std::ranges::find_if(items, [](const auto& item) { return !item.frame.status.ok(); });
    const auto lost =
        std::find_if(damaged, items.end(), [](const auto& item) { return !item.frame.has_pixels(); });
    const auto told = lost != items.end() ? lost : damaged;
    if (told != items.end()) throw DetailedError(told->frame.status, told - items.begin());
  });
}

size_t jp2cuda_job_poll(const jp2cuda_job* job) {
  return job ? job->work.finished + (job->composer ? job->composer->finished() : 0) : 0;
}

size_t jp2cuda_job_depth_limit(const jp2cuda_job* job) {
  if (!job) return 0;
  const std::size_t count = job->outcomes.size();
  u64 shares = 0;
  for (const auto& item : job->work.items) shares += item->cost.share() / count;
  if (job->composer) shares += job->composer->share_of_item() / count * (count - job->work.items.size());
  return shares == 0 ? 0 : std::max<u64>(Cost::kWhole / shares, 1);
}

// The host waits. A stream that waited on the GPU for work that we have yet to queue would hold up its
// hardware queue, which that work may need, and any cudaFree in the meantime would never return.
jp2cuda_status jp2cuda_job_order_stream(jp2cuda_job* job, void* /*stream*/, int32_t timeout_ms,
                                        jp2cuda_error* error) {
  return jp2cuda_job_wait(job, timeout_ms, error);
}

void jp2cuda_job_cancel(jp2cuda_job* job) {
  call(nullptr, [&] {
    queue_of(job).cancel(job->work);
    if (job->composer) job->composer->cancel();
  });
}

jp2cuda_status jp2cuda_job_outcome(const jp2cuda_job* job, size_t index, jp2cuda_outcome* outcome,
                                   jp2cuda_error* error) {
  return call(error, [&] {
    required(job, "the job").decoder->require_own_process();
    if (index >= job->outcomes.size()) {
      fail(Code::bad_request, "there is no item ", index, ": the job has ", job->outcomes.size());
    }
    const jp2cuda_job::Outcome& item = job->outcomes[index];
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
  wait_for(*job, std::nullopt);
  delete job;
}
