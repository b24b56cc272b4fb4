#include "core/cli/conveyor.h"

#include "core/cli/errors.h"

namespace jp2cuda::cli {
namespace {

// Of the files that have been read and not yet submitted. The decoder knows nothing of them, so these bytes
// lie outside --max-memory.
constexpr std::size_t kMaxFilesRead = 256;
constexpr std::uint64_t kMaxBytesRead = 4 << 20;

constexpr std::size_t kMaxFilesSubmitted = 256;

// Up to this, pictures are submitted even if Decoder::full(). That would keep few in flight, because writing
// them is slower than decoding them, and each would then be a batch of its own.
constexpr std::uint64_t kMaxBytesInBursts = 64 << 20;

}  // namespace

Conveyor::Picture::Picture(const Input& input, const Path& output, const Options& options,
                           const ColorManager& colors, OptionUse& use)
    : frame(input.open(options.index)),
      count(input.picture_count(frame)),
      warnings(input.warnings(frame)),
      canvas(frame, options, colors, use),
      outputs(canvas.files_for(output)) {
  use.see(input);
}

Conveyor::Conveyor(const Options& options, Reporter& reporter, OptionUse& use)
    : options_(options),
      reporter_(reporter),
      use_(use),
      guard_(options),
      unread_(options.jobs),
      decoder_(value_of(Decoder::create(options.config))) {}

// Half of the pictures in flight are saved at a time. That makes room for a burst, and leaves the decoder
// work.
std::size_t Conveyor::run() {
  while (!unread_.empty() || !read_.empty()) {
    read_ahead();
    submit_burst();
    if (read_.empty() && !unread_.empty() && may_read(unread_.front(), 0)) continue;
    for (std::size_t count = (submitted_.size() + 1) / 2; count > 0; --count) save_oldest();
  }
  while (!submitted_.empty()) save_oldest();
  return failures_;
}

void Conveyor::read_ahead() {
  std::uint64_t bytes = 0;
  for (const Item& item : read_) bytes += item.picture ? item.picture->input_bytes() : 0;
  for (; !unread_.empty() && may_read(unread_.front(), bytes); unread_ = unread_.subspan(1)) {
    Item& item = read_.emplace_back(Item{unread_.front(), nullptr, {}});
    try {
      item.picture = read(item.job);
      bytes += item.picture->input_bytes();
    } catch (const std::exception& error) {
      item.failure = cause_of(error);
    }
  }
}

// A large input is read only when the decoder has room for it. A pipe may be large, or may wait for what we
// write, so it is read when all before it has been saved.
bool Conveyor::may_read(const Job& job, std::uint64_t bytes_ahead) const {
  if (read_.empty() && submitted_.empty()) return true;
  const std::optional<FileStatus> status = input_status(job.input);
  if (status && !S_ISREG(status->st_mode)) return false;
  const std::uint64_t size = status ? status->st_size : 0;
  if (bytes_ahead + size <= kMaxBytesRead) return read_.size() < kMaxFilesRead;
  return read_.empty() && !decoder_.full();
}

std::unique_ptr<Conveyor::Picture> Conveyor::read(const Job& job) {
  auto picture = std::make_unique<Picture>(Input(job.input, options_), job.output, options_, colors_, use_);
  guard_.check(picture->outputs);
  guard_.claim(picture->outputs);
  picture->share = share_of(*picture);
  return picture;
}

// Decoder::depth_limit counts a picture's working memory, output and codestream against --max-memory. It
// knows nothing of the rest of the file.
double Conveyor::share_of(const Picture& picture) const {
  const std::uint64_t limit = options_.config.max_memory ? options_.config.max_memory : max_picture_bytes();
  const std::uint64_t rest = picture.input_bytes() -
                             std::min(picture.frame.image().codestream_range().length, picture.input_bytes());
  return double(picture.frame.field_count()) / decoder_.depth_limit(picture.canvas.planes().request(0)) +
         double(rest) / double(limit);
}

void Conveyor::submit_burst() {
  constexpr double kAllShares = 1 + 1e-9;  // with room for rounding
  double shares = 0;
  std::uint64_t bytes = 0;
  const auto count = [&](const Item& item) {
    shares += item.picture ? item.picture->share : 0;
    bytes += item.picture ? item.picture->bytes() : 0;
  };
  for (const Item& item : submitted_) count(item);
  while (!read_.empty() && submitted_.size() < kMaxFilesSubmitted) {
    count(read_.front());
    const bool fits = shares <= kAllShares && (bytes <= kMaxBytesInBursts || !decoder_.full());
    if (!fits && !submitted_.empty()) return;
    Item& item = submitted_.emplace_back(std::move(read_.front()));
    read_.pop_front();
    if (!item.picture) continue;
    try {
      Canvas& canvas = item.picture->canvas;
      canvas.planes().allocate();
      canvas.planes().submit(decoder_, canvas.transform());
    } catch (const std::exception& error) {
      item.picture.reset();
      item.failure = cause_of(error);
    }
  }
}

void Conveyor::save_oldest() {
  Item item = std::move(submitted_.front());
  submitted_.pop_front();
  try {
    if (item.picture) save(item.job, *item.picture, item.picture->canvas.planes().receive(decoder_));
  } catch (const std::exception& error) {
    item.failure = cause_of(error);
  }
  if (!item.failure.empty()) {
    reporter_.say(item.job.input, item.failure);
    ++failures_;
  }
  reporter_.file_done();
}

void Conveyor::save(const Job& job, const Picture& picture, const Frame& frame) {
  for (const std::string& warning : picture.warnings) reporter_.warn(job.input, warning);
  for (const std::string& warning : picture.canvas.warnings()) reporter_.warn(job.input, warning);
  if (!options_.index) reporter_.offer_index(job.input, picture.count);
  reporter_.check_frame(job.input, frame, options_.salvage);
  guard_.check(picture.outputs);  // again, as a long decode may lie between
  picture.canvas.save(picture.outputs);
}

}  // namespace jp2cuda::cli
