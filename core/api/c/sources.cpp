#include "core/api/c/sources.h"

#include "core/api/c/boundary.h"
#include "core/image/source.h"
#include "core/io/file_reader.h"

namespace jp2cuda::c_api {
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

std::shared_ptr<const RangeReader> reader_of(const jp2cuda_source& source) {
  if (!source.path) return std::make_shared<CallersReader>(source);
  try {
    return open_file_reader(source.path, {source.offset, source.size});
  } catch (const OpenError& error) {
    throw DetailedError({error.code(), error.what()}, JP2CUDA_NO_INDEX, error.cause);
  }
}

}  // namespace

Image open_source(const jp2cuda_source& source) {
  std::shared_ptr<const void> owner;
  if (source.release) owner = std::shared_ptr<void>(source.user, source.release);
  const int kinds = (source.data != nullptr) + (source.path != nullptr) + (source.read_at != nullptr);
  if (kinds != 1) fail(Code::bad_request, "a source needs one of data, path and read_at, and has ", kinds);
  if (source.offset >> 62 != 0 || source.size >> 62 != 0) {
    fail(Code::bad_request, "a source cannot have ", source.size, " bytes from byte ", source.offset, " on");
  }
  const auto choice = source.has_picture ? std::optional(source.picture) : std::nullopt;
  if (source.data) {
    const Bytes bytes(static_cast<const u8*>(source.data) + source.offset, source.size);
    return Image::Source::open(ByteSource(bytes), choice, std::move(owner));
  }
  return Image::Source::open_ranges(reader_of(source), choice, std::move(owner));
}

}  // namespace jp2cuda::c_api
