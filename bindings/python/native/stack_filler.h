// Pictures of one shape, from their sources into one array: opening, checking, taking memory and decoding.
// It is made and destroyed with the GIL, and does all its work without. Among many threads, or with many
// batches under way, getting the GIL back would be most of the cost.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "bindings/python/native/host_buffer.h"
#include "bindings/python/native/image_list.h"
#include "bindings/python/native/submission.h"

namespace jp2cuda::python {

// What the caller asks of the array.
struct ArrayForm {
  bool on_device = false;
  bool planar = false;
  std::optional<jp2cuda_type> type;  // by default the smallest that holds every picture
  std::vector<double> mean;          // none, one, or one for each channel
  std::vector<double> deviation;     // likewise
  bool by_depth = false;             // the deviation is each item's largest code
  bool skips_bad = false;
};

// What only some items have. Each list is empty, or has something for every item.
struct ItemForms {
  std::vector<bool> flips;
  std::vector<std::array<double, 2>> rescales;  // a slope and an intercept
};

// An array, and where in it the items lie.
struct Target {
  Destination memory;
  Place first{};
  int64_t step = 0;  // from an item to the next
};

// There is none wider than 32 bits. The library refuses a picture that the type does not hold.
jp2cuda_type common_type(jp2cuda_type a, jp2cuda_type b);

class StackFiller {
 public:
  // Without a target it takes new memory.
  StackFiller(nb::object decoder, const nb::list& sources, Selection selection, Regions regions,
              const jp2cuda_limits& limits, ArrayForm form, ItemForms items, std::optional<Target> target);

  // For one thread at a time, in this order. Each is repeated while it says to try later.
  jp2cuda_status submit(int32_t timeout_ms) noexcept;
  jp2cuda_status finish(int32_t timeout_ms);

  // For any thread. Nothing is written once it has returned. It does not wait for a source to open.
  void close();

  // Once all is submitted.
  bool has_finished() const;
  size_t depth_limit() const;

  // With the GIL, once it has finished or failed.
  const Notes& notes() const { return notes_; }
  const Skipped& skipped() const { return skipped_; }
  const std::set<uint32_t>& depths() const { return depths_; }
  [[noreturn]] void raise_failure() const { raise_for_images(error_, images_.objects()); }
  nb::object take_memory();  // a Buffer, a HostBuffer, or None if there was a target or all were skipped
  nb::tuple shape() const;   // height, width, channels and type

 private:
  jp2cuda_status submit_chunks(int32_t timeout_ms);
  bool prepare(ImageList::Run run);
  bool check_shapes(ImageList::Run run);
  bool check_channels();
  bool allocate();
  void describe(ImageList::Run run);
  const std::vector<float>& scales_of(size_t index);
  jp2cuda_status finish_oldest(int32_t timeout_ms);
  void close_chunks();
  bool fail(const std::string& message, size_t index = JP2CUDA_NO_INDEX);

  const nb::object decoder_object_;
  Decoder& decoder_;
  const Selection selection_;
  const Regions regions_;
  const jp2cuda_limits limits_;
  const ArrayForm form_;
  const ItemForms items_;
  ImageList images_;
  std::optional<ImageList::Shape> shape_;  // of the first that is not skipped

  std::optional<Target> target_;
  std::optional<Buffer> on_device_;
  std::optional<HostBuffer> on_host_;
  jp2cuda_type type_ = JP2CUDA_UINT8;
  std::map<std::array<double, 3>, std::vector<float>>
      scales_;  // and then the biases, by an item's slope, intercept and unit

  size_t submitted_ = 0;  // of the images
  size_t described_ = 0;  // those, and the ones in a chunk that waits for room
  size_t opened_ = 0;     // and told of, though they may be decoded again
  size_t depth_limit_ = 0;
  Notes notes_;
  Skipped skipped_;
  std::set<uint32_t> depths_;
  jp2cuda_error error_{};

  std::mutex mutex_;  // against close()
  bool is_closed_ = false;
  std::deque<Submission> chunks_;  // last, so that they go first
};

}  // namespace jp2cuda::python
