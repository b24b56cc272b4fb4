#include "core/api/c/sources.h"

#include "core/api/c/handles.h"
#include "core/base/io_threads.h"
#include "core/base/tuning.h"
#include "core/image/source.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

namespace {

class CallersReader final : public RangeReader {
 public:
  explicit CallersReader(const jp2cuda_source& source) : source_(source) {}

  u64 size() const override { return source_.size; }
  Traits traits() const override { return {source_.request_cost, source_.max_parallel_reads}; }

  Result<std::size_t> read_at(u64 offset, std::span<u8> into) const override {
    jp2cuda_error error{};
    const i64 count =
        source_.read_at(source_.user, source_.offset + offset, into.data(), into.size(), &error);
    if (count >= 0) return std::size_t(count);
    const std::string cause(error.message, strnlen(error.message, sizeof(error.message)));
    return Status{Code::read_failed, cause.empty() ? "the reader failed" : cause};
  }

 private:
  const jp2cuda_source source_;
};

// The source's `release` is called once the image is gone, or before this throws.
Image open_source(const jp2cuda_source& source, FileRanges& files) {
  std::shared_ptr<const void> owner = owner_of(source);
  check_source(source);
  const auto choice = source.has_picture ? std::optional(source.picture) : std::nullopt;
  if (source.data) return Image::Source::open(ByteSource(bytes_of(source)), choice, std::move(owner));
  return Image::Source::open_ranges(reader_of(source, files), choice, std::move(owner));
}

// Starting a thread takes as long as opening several files, or hundreds of images in memory, unless a
// decoder's steady work keeps the threads alive. A reader may be slow without being busy.
u32 threads_to_open(const jp2cuda_decoder* decoder, const jp2cuda_source& first, std::size_t count) {
  if (first.read_at) return u32(std::min<u64>(count, tuning::kMaxHostThreads));
  const u64 for_each_thread = first.path ? 16 : decoder ? tuning::kItemsPerThread : 1024;
  if (count < 2 * for_each_thread) return 1;
  const u32 useful = decoder ? decoder->shared->queue->workers().max_threads()
                             : std::min(available_cores(), tuning::kMaxHostThreads);
  return u32(std::min<u64>(count / for_each_thread, useful));
}

// Each thread has consecutive sources, so the lowest thread's failure is the first.
void open_all(u32 threads, const jp2cuda_source* sources, std::size_t count, jp2cuda_image** images) {
  io_parallel_for(threads, threads, [&](u32 thread) {
    std::exception_ptr failure;
    std::size_t failed = 0;
    FileRanges files;
    for (std::size_t i = count * thread / threads; i < count * (thread + 1) / threads; ++i) {
      try {
        images[i] = new jp2cuda_image{open_source(given_at(sources, i, "the source"), files)};
      } catch (const std::exception&) {
        if (!failure) std::tie(failure, failed) = std::pair(std::current_exception(), i);
      }
    }
    if (failure) with_index(failed, [&] { std::rethrow_exception(failure); });
  });
}

}  // namespace

namespace jp2cuda::c_api {

std::shared_ptr<const void> owner_of(const jp2cuda_source& source) {
  return source.release ? std::shared_ptr<void>(source.user, source.release) : nullptr;
}

void check_source(const jp2cuda_source& source) {
  const int kinds = (source.data != nullptr) + (source.path != nullptr) + (source.read_at != nullptr);
  if (kinds != 1) fail(Code::bad_request, "a source needs one of data, path and read_at, and has ", kinds);
  if (source.offset >> 62 != 0 || source.size >> 62 != 0) {
    fail(Code::bad_request, "a source cannot have ", source.size, " bytes from byte ", source.offset, " on");
  }
}

Bytes bytes_of(const jp2cuda_source& source) {
  return {static_cast<const u8*>(source.data) + source.offset, source.size};
}

std::shared_ptr<const RangeReader> reader_of(const jp2cuda_source& source, FileRanges& files) {
  if (!source.path) return std::make_shared<CallersReader>(source);
  try {
    return files.open(source.path, {source.offset, source.size});
  } catch (const OpenError& error) {
    throw DetailedError({error.code(), error.what()}, JP2CUDA_NO_INDEX, error.cause);
  }
}

}  // namespace jp2cuda::c_api

jp2cuda_status jp2cuda_image_open(const jp2cuda_source* source, jp2cuda_image** image, jp2cuda_error* error) {
  return call(error, [&] {
    if (image) *image = nullptr;
    FileRanges files;
    std::unique_ptr<jp2cuda_image> opened(new jp2cuda_image{open_source(given(source, "the source"), files)});
    required(image, "the place for the image");
    *image = opened.release();
  });
}

jp2cuda_status jp2cuda_image_open_many(const jp2cuda_source* sources, size_t count, jp2cuda_image** images,
                                       jp2cuda_error* error) {
  return jp2cuda_decoder_open_many(nullptr, sources, count, images, error);
}

// On I/O threads, since the workers are busy with the images that were opened before.
jp2cuda_status jp2cuda_decoder_open_many(jp2cuda_decoder* decoder, const jp2cuda_source* sources,
                                         size_t count, jp2cuda_image** images, jp2cuda_error* error) {
  return call(error, [&] {
    if (count == 0) return;
    std::fill_n(&required(images, "the place for the images"), count, nullptr);
    open_all(threads_to_open(decoder, given(sources, "the source"), count), sources, count, images);
  });
}

void jp2cuda_image_close(jp2cuda_image* image) { delete image; }
