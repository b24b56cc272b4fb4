// A job of the C API's, with the structs that describe its items.
#pragma once

#include "bindings/python/native/decoder.h"

namespace jp2cuda::python {

// The memory that the items of a job are written to.
struct Destination {
  jp2cuda_destination at(const Place& place) const {
    return {.struct_size = sizeof(jp2cuda_destination),
            .data = pointer(address),
            .size = size,
            .offset = size_t(place[0]),
            .memory = memory,
            .type = type,
            .row_stride = place[1],
            .column_stride = place[2],
            .channel_stride = place[3]};
  }

  nb::object owner;
  uintptr_t address = 0;
  size_t size = 0;
  jp2cuda_memory memory = JP2CUDA_MEMORY_HOST;
  jp2cuda_type type = JP2CUDA_UINT8;
  std::optional<uintptr_t> after_stream;
};

// Only its destruction needs the GIL. Its steps are repeated while they say to try later.
class Submission {
 public:
  // With `skipped`, an item that fails by its own fault is noted there, and is no failure of the job.
  Submission(Decoder& decoder, std::optional<uintptr_t> after_stream, Skipped* skipped = nullptr)
      : decoder_(decoder),
        skipped_(skipped),
        options_{sizeof(options_), after_stream.has_value(), pointer(after_stream.value_or(0))} {}

  // Notes and errors have its `index`.
  void add(size_t index, const Image& image, const jp2cuda_selection& selection,
           const jp2cuda_destination& destination) {
    has_readers_ |= image.has_reader();
    described_.push_back({index, image.handle(), selection, destination});
  }

  jp2cuda_status submit(int32_t timeout_ms, jp2cuda_error& error) {
    while (!job_) {
      std::vector<jp2cuda_item> items;
      items.reserve(described_.size());
      for (const Described& each : described_) {
        items.push_back({sizeof(jp2cuda_item), each.image, &each.selection, &each.destination});
      }
      jp2cuda_job* made = nullptr;
      const jp2cuda_status status =
          jp2cuda_submit(decoder_.handle(), items.data(), items.size(), &options_, timeout_ms, &made, &error);
      job_.reset(made);
      if (status == JP2CUDA_OK) break;
      if (!skipped_ || !is_items_own(status) || error.index == JP2CUDA_NO_INDEX) return blame(error);
      skipped_->emplace(described_[error.index].index, error.message);
      described_.erase(described_.begin() + std::ptrdiff_t(error.index));
    }
    return JP2CUDA_OK;
  }

  size_t depth_limit() const { return jp2cuda_job_depth_limit(job_.get()); }
  bool has_finished() const { return jp2cuda_job_poll(job_.get()) == described_.size(); }

  // Submits it if need be, waits, and releases it.
  jp2cuda_status finish(bool salvage, int32_t timeout_ms, Notes& notes, jp2cuda_error& error) {
    if (const jp2cuda_status status = submit(timeout_ms, error); status != JP2CUDA_OK) return status;
    const jp2cuda_status status = jp2cuda_job_wait(job_.get(), timeout_ms, &error);
    const auto has_pixels = [&](jp2cuda_status own) {
      return own == JP2CUDA_OK || (own == JP2CUDA_DAMAGED && salvage);
    };
    if (!has_pixels(status) && !(skipped_ && is_items_own(status))) return blame(error);
    for (size_t i = 0; i < described_.size(); ++i) {
      jp2cuda_outcome outcome{sizeof(outcome)};
      if (jp2cuda_job_outcome(job_.get(), i, &outcome, &error) != JP2CUDA_OK) return error.status;
      const size_t index = described_[i].index;
      if (!has_pixels(outcome.status)) {
        skipped_->emplace(index, outcome.message);
        continue;
      }
      if (*outcome.damage != '\0') notes.emplace_back(index, outcome.damage, true);
      if (*outcome.warning != '\0') notes.emplace_back(index, outcome.warning, false);
    }
    // Freeing a long job's items and images takes longer than all else that the caller does for them, so an
    // I/O thread does that, unless it might outlive a reader.
    constexpr size_t kMinLongJob = 32;
    described_.size() >= kMinLongJob && !has_readers_ ? decoder_.release_on_io_thread(job_.release())
                                                      : close();
    described_.clear();
    return JP2CUDA_OK;
  }

  void cancel() { jp2cuda_job_cancel(job_.get()); }

  // Without the GIL. Cancels what is left, and waits until nothing more can be written.
  void close() { jp2cuda_job_release(job_.release()); }

 private:
  jp2cuda_status blame(jp2cuda_error& error) const {
    if (error.index != JP2CUDA_NO_INDEX) error.index = described_[error.index].index;
    return error.status;
  }

  struct Described {
    size_t index;
    const jp2cuda_image* image;
    jp2cuda_selection selection;
    jp2cuda_destination destination;
  };

  Decoder& decoder_;
  Skipped* skipped_;
  jp2cuda_job_options options_;
  std::vector<Described> described_;
  bool has_readers_ = false;
  Owned<jp2cuda_job, jp2cuda_job_release> job_;
};

}  // namespace jp2cuda::python
