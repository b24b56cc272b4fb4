#include "bindings/python/native/stack_filler.h"

#include <jp2cuda/decoder.h>

#include <algorithm>
#include <cmath>

namespace jp2cuda::python {
namespace {

// Items are opened and submitted this many at a time, so that the first are decoded while the rest are
// opened.
constexpr size_t kChunk = 512;

std::string text_of(const ImageList::Shape& shape) {
  return "(" + std::to_string(shape.height) + ", " + std::to_string(shape.width) + ", " +
         std::to_string(shape.channels) + ")";
}

double of_channel(const std::vector<double>& numbers, uint32_t channel, double otherwise) {
  return numbers.empty() ? otherwise : numbers[numbers.size() == 1 ? 0 : channel];
}

}  // namespace

// Each signed type follows the unsigned one of its size.
jp2cuda_type common_type(jp2cuda_type a, jp2cuda_type b) {
  const auto [lesser, greater] = std::minmax(a, b);
  if (lesser == greater) return a;
  if (greater >= JP2CUDA_FLOAT16) return lesser <= JP2CUDA_INT8 ? greater : JP2CUDA_FLOAT32;
  return lesser % 2 == 1 && greater % 2 == 0 ? std::min<jp2cuda_type>(greater + 3, JP2CUDA_INT32)
         : lesser + 1 == greater             ? std::min<jp2cuda_type>(greater + 2, JP2CUDA_INT32)
                                             : greater;
}

StackFiller::StackFiller(nb::object decoder, const nb::list& sources, Selection selection, Regions regions,
                         const jp2cuda_limits& limits, ArrayForm form, ItemForms items,
                         std::optional<Target> target)
    : decoder_object_(std::move(decoder)),
      decoder_(nb::cast<Decoder&>(decoder_object_)),
      selection_(std::move(selection)),
      regions_(std::move(regions)),
      limits_(limits),
      form_(std::move(form)),
      items_(std::move(items)),
      images_(sources, {}, std::nullopt, has_any(regions_)),
      target_(std::move(target)) {
  if (form_.skips_bad) images_.skip_into(skipped_);
  images_.make_temporary();
}

jp2cuda_status StackFiller::submit(int32_t timeout_ms) noexcept {
  return guarded(error_, [&] { return submit_chunks(timeout_ms); });
}

jp2cuda_status StackFiller::submit_chunks(int32_t timeout_ms) {
  while (submitted_ < images_.size()) {
    const ImageList::Run run{submitted_, std::min(submitted_ + kChunk, images_.size())};
    if (described_ == submitted_ && !prepare(run)) return error_.status;

    const std::lock_guard lock(mutex_);
    if (is_closed_) return JP2CUDA_CANCELLED;
    if (!shape_) {  // all so far are skipped
      submitted_ = described_ = run.end;
      continue;
    }
    if (target_ && !form_.type && target_->memory.type != type_) {  // a deeper picture: all starts again
      close_chunks();
      target_.reset();
      submitted_ = described_ = 0;
      continue;
    }
    if (!target_ && !allocate()) return error_.status;
    if (described_ == submitted_) describe(run);
    if (const jp2cuda_status status = chunks_.back().submit(timeout_ms, error_)) return status;
    images_.close_temporary(run);
    submitted_ = run.end;
    while (chunks_.size() > 1 && chunks_.front().has_finished()) {
      if (const jp2cuda_status status = finish_oldest(JP2CUDA_FOREVER)) return status;
    }
  }
  return JP2CUDA_OK;
}

bool StackFiller::prepare(ImageList::Run run) {
  if (!images_.prepare(run, decoder_.handle(), selection_, regions_, limits_)) {
    error_ = images_.error();
    return false;
  }
  if (run.first < opened_) return true;
  opened_ = run.end;
  images_.add_warnings(run, notes_);
  return check_shapes(run) && (!shape_ || check_channels());
}

bool StackFiller::check_shapes(ImageList::Run run) {
  for (size_t i = run.first; i < run.end; ++i) {
    if (images_.is_skipped(i)) continue;
    const ImageList::Shape& shape = images_.shape(i);
    if (!shape_) type_ = form_.type.value_or(shape.type);
    const ImageList::Shape& first = shape_ ? *shape_ : shape_.emplace(shape);
    depths_.insert(shape.depth);
    if (shape.height != first.height || shape.width != first.width || shape.channels != first.channels) {
      return fail("its shape is " + text_of(shape) + ", and the first picture's " + text_of(first), i);
    }
    if (!form_.type) type_ = common_type(type_, shape.type);
  }
  return true;
}

bool StackFiller::check_channels() {
  const uint32_t channels = shape_.value().channels;
  for (const auto& [name, count] : {std::pair("mean", form_.mean.size()), {"std", form_.deviation.size()}}) {
    if (count <= 1 || count == channels) continue;
    return fail(std::string(name) + " has " + std::to_string(count) + " numbers, and the pictures have " +
                std::to_string(channels) + " channels");
  }
  return true;
}

// (value * slope + intercept - mean) / std, as value * scale + bias.
const std::vector<float>& StackFiller::scales_of(size_t index) {
  const ImageList::Shape& shape = images_.shape(index);
  const auto [slope, intercept] =
      items_.rescales.empty() ? std::array<double, 2>{1, 0} : items_.rescales.at(index);
  const double unit =
      form_.by_depth && shape.type < JP2CUDA_FLOAT16 ? std::ldexp(1, int(shape.depth)) - 1 : 1;
  std::vector<float>& numbers = scales_[{slope, intercept, unit}];
  if (!numbers.empty()) return numbers;
  numbers.resize(2 * size_t(shape.channels));
  for (uint32_t c = 0; c < shape.channels; ++c) {
    const double deviation = of_channel(form_.deviation, c, unit);
    numbers[c] = float(slope / deviation);
    numbers[shape.channels + c] = float((intercept - of_channel(form_.mean, c, 0)) / deviation);
  }
  return numbers;
}

bool StackFiller::allocate() {
  const ImageList::Shape& shape = shape_.value();
  const auto sample = int64_t(jp2cuda_type_size(type_));
  const int64_t plane = sample * shape.height * shape.width;
  Target target{.first = form_.planar ? Place{0, sample * shape.width, sample, plane} : Place{},
                .step = plane * shape.channels};
  Destination& memory = target.memory;
  memory.type = type_;
  memory.size = size_t(target.step) * images_.size();
  if (form_.on_device) {
    if (on_device_) on_device_->release();
    jp2cuda_buffer* buffer = nullptr;
    memory.memory = JP2CUDA_MEMORY_DEVICE;
    if (jp2cuda_buffer_allocate(decoder_.handle(), memory.memory, memory.size, &buffer, &error_)) {
      return false;
    }
    memory.address = on_device_.emplace(buffer, memory.size).address();
  } else {
    if (const Status fits = check_output_size({}, memory.size, 0); !fits.ok()) {
      error_ = error_of(fits);
      return false;
    }
    memory.address = on_host_.emplace(memory.size).address();
  }
  target_ = std::move(target);
  return true;
}

void StackFiller::describe(ImageList::Run run) {
  const Target& target = target_.value();
  Submission& work =
      chunks_.emplace_back(decoder_, target.memory.after_stream, form_.skips_bad ? &skipped_ : nullptr);
  const bool is_scaled =
      !form_.mean.empty() || !form_.deviation.empty() || form_.by_depth || !items_.rescales.empty();
  for (size_t i = run.first; i < run.end; ++i) {
    if (images_.is_skipped(i)) continue;
    jp2cuda_destination destination = target.memory.at(target.first);
    destination.offset += i * size_t(target.step);
    if (is_scaled) {
      destination.scale_count = images_.shape(i).channels;
      destination.scale = scales_of(i).data();
      destination.bias = destination.scale + destination.scale_count;
    }
    jp2cuda_selection selection = selection_.of_item(images_[i], regions_, i);
    selection.flip = !items_.flips.empty() && items_.flips.at(i);
    work.add(i, images_[i], selection, destination);
  }
  described_ = run.end;
}

jp2cuda_status StackFiller::finish(int32_t timeout_ms) {
  while (!chunks_.empty()) {
    if (const jp2cuda_status status = finish_oldest(timeout_ms)) return status;
  }
  return JP2CUDA_OK;
}

jp2cuda_status StackFiller::finish_oldest(int32_t timeout_ms) {
  depth_limit_ = depth_limit();
  if (const jp2cuda_status status = chunks_.front().finish(limits_.salvage, timeout_ms, notes_, error_)) {
    return status;
  }
  chunks_.pop_front();
  return JP2CUDA_OK;
}

size_t StackFiller::depth_limit() const {
  return std::max(depth_limit_, chunks_.empty() ? 0 : chunks_.front().depth_limit());
}

bool StackFiller::has_finished() const { return std::ranges::all_of(chunks_, &Submission::has_finished); }

void StackFiller::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  close_chunks();
}

void StackFiller::close_chunks() {
  for (Submission& chunk : chunks_) chunk.cancel();
  for (Submission& chunk : chunks_) chunk.close();
  chunks_.clear();
}

bool StackFiller::fail(const std::string& message, size_t index) {
  error_ = error_of({Code::bad_request, message});
  error_.index = index;
  return false;
}

nb::object StackFiller::take_memory() {
  if (on_device_) return nb::cast(std::move(*on_device_));
  return on_host_ ? nb::cast(std::move(*on_host_)) : nb::none();
}

nb::tuple StackFiller::shape() const {
  const ImageList::Shape first = shape_.value_or(ImageList::Shape{});
  return nb::make_tuple(first.height, first.width, first.channels, type_);
}

}  // namespace jp2cuda::python
