#include "core/cli/input_queue.h"

namespace jp2cuda::cli {
namespace {

std::unique_ptr<Writer> make_writer(const Job& job, const WriterContext& context) {
  const FileFormat format = context.options.format;
  if (format == FileFormat::tiff || format == FileFormat::npy) return make_array_writer(job, context);
  return format == FileFormat::y4m ? make_y4m_writer(job, context) : make_picture_writer(job, context);
}

}  // namespace

// The decoder knows nothing of the files that are read ahead, so they lie outside --max-memory. A package or
// a film is opened alone, since it keeps files open and reads ahead by itself.
void InputQueue::open_ahead(bool caller_is_idle) {
  constexpr std::size_t kMaxFilesAhead = 256;
  const Options& options = context_.options;
  const u64 max_bytes = max_bytes_ahead(options);
  for (; !unopened_.empty() && opened_.size() < kMaxFilesAhead; unopened_ = unopened_.subspan(1)) {
    const Job& job = unopened_.front();
    if (!next_status_) next_status_ = input_status(job.input).value_or(FileStatus{.st_mode = S_IFREG});
    const bool is_plain = S_ISREG(next_status_->st_mode);
    const u64 bytes = is_plain && !options.access().all_frames ? next_status_->st_size : max_bytes + 1;
    if (!opened_.empty() && bytes_ahead_ + bytes > max_bytes) return;
    if (!is_plain && !S_ISDIR(next_status_->st_mode) && !caller_is_idle) return;
    next_status_.reset();
    bytes_ahead_ += bytes;
    opened_.push_back({&job, bytes});
    writers_.add([this, &job] { return make_writer(job, context_); });
  }
}

std::unique_ptr<Writer> InputQueue::take() {
  bytes_ahead_ -= opened_.front().bytes;
  opened_.pop_front();
  return writers_.take();
}

}  // namespace jp2cuda::cli
