#include "core/cli/decode_loop.h"

#include "core/cli/errors.h"
#include "core/cli/output_guard.h"
#include "core/cli/writers/writer.h"
#include "core/media/read_ahead.h"

namespace jp2cuda::cli {
namespace {

std::unique_ptr<Writer> make_writer(const Job& job, const WriterContext& context) {
  const FileFormat format = context.options.format;
  if (format == FileFormat::tiff || format == FileFormat::npy) return make_array_writer(job, context);
  return format == FileFormat::y4m ? make_y4m_writer(job, context) : make_picture_writer(job, context);
}

// One input on its way to its output.
struct Conversion {
  const Job& job;
  std::unique_ptr<Writer> writer;  // null if the input could not be opened
  std::vector<Path> files;
  u64 pieces = 1;
  u64 planned = 0;
  bool is_independent = true;  // of other outputs and pieces, so any thread may write it at any time
  bool has_failed = false;     // and that has been reported
};

// One of its pieces. A failure is one too, so that it keeps its place in the order.
struct Step {
  std::shared_ptr<Conversion> conversion;
  u64 number = 0;
  Piece piece;
  u64 max_in_memory = UINT64_MAX;  // steps, while this one is among them
  Frame outcome;
  std::string failure;

  template <class Function>
  void attempt(Function function) {
    try {
      if (failure.empty()) function();
    } catch (const std::exception& error) {
      failure = cause_of(error);
    }
  }

  void write() {
    attempt([&] { conversion->writer->write(number, std::exchange(piece, {}), outcome); });
  }
};

class DecodeLoop {
 public:
  DecodeLoop(const Options& options, Decoder& decoder, Reporter& reporter, OptionUse& use)
      : options_(options),
        decoder_(decoder),
        reporter_(reporter),
        context_{options, use, [&](std::size_t bytes) { return checked(decoder.allocate_host(bytes)); }},
        guard_(options),
        unopened_(options.jobs) {}
  DecodeLoop(const DecodeLoop&) = delete;
  DecodeLoop& operator=(const DecodeLoop&) = delete;

  // The decoder's work must end before the planes are freed.
  ~DecodeLoop() {
    decoder_.cancel();
    while (decoder_.receive()) {
    }
  }

  std::size_t run() {
    for (;;) {
      while (writing_.is_ready()) retire(writing_.take());
      open_ahead();
      const bool decoder_has_room = !decoder_.full();
      if (decoder_has_room && !next_) plan_next();
      if (decoder_has_room && next_ && fits_in_memory(*next_)) {
        submit(*std::exchange(next_, std::nullopt));
      } else if (!decoding_.empty() && writing_.size() < 2 * std::size_t(cores_)) {
        receive_oldest();
      } else if (!writing_.empty()) {
        retire(writing_.take());
      } else if (unopened_.empty()) {
        return failures_;
      }
    }
  }

 private:
  // The decoder knows nothing of the files that are read ahead, so they lie outside --max-memory. A pipe may
  // wait for what we write, so it is opened when all before it has been retired. A package or a film is
  // opened alone, since it keeps files open and reads ahead by itself.
  void open_ahead() {
    constexpr std::size_t kMaxFilesAhead = 256;
    const u64 max_bytes = max_bytes_ahead(options_);
    for (; !unopened_.empty() && opening_.size() < kMaxFilesAhead; unopened_ = unopened_.subspan(1)) {
      const Job& job = unopened_.front();
      if (!next_status_) next_status_ = input_status(job.input).value_or(FileStatus{.st_mode = S_IFREG});
      const bool is_plain = S_ISREG(next_status_->st_mode);
      const u64 bytes = is_plain && !options_.access().all_frames ? next_status_->st_size : max_bytes + 1;
      if (!opening_.empty() && bytes_ahead_ + bytes > max_bytes) return;
      if (!is_plain && !S_ISDIR(next_status_->st_mode) && (current_ || next_ || !in_memory_.empty())) return;
      next_status_.reset();
      bytes_ahead_ += bytes;
      opened_.emplace_back(&job, bytes);
      opening_.add([this, &job] { return make_writer(job, context_); });
    }
  }

  void begin_conversion(Step& step) {
    const auto [job, bytes] = opened_.front();
    opened_.pop_front();
    bytes_ahead_ -= bytes;
    current_ = std::make_shared<Conversion>(Conversion{*job});
    step.attempt([&] {
      std::unique_ptr<Writer> writer = opening_.take();
      current_->files = writer->files();
      guard_.check(current_->files);
      const bool all_plain = guard_.reserve(current_->files);
      current_->pieces = writer->piece_count();
      current_->is_independent = all_plain && current_->pieces == 1;
      current_->writer = std::move(writer);
    });
  }

  void plan_next() {
    if (current_ && current_->has_failed) current_.reset();
    if (!current_ && opening_.empty()) return;
    Step& step = next_.emplace();
    if (!current_) begin_conversion(step);
    step.conversion = current_;
    step.number = current_->planned++;
    step.attempt([&] {
      step.piece = current_->writer->piece(step.number);
      if (step.piece.planes) step.max_in_memory = max_in_memory(*step.piece.planes, step.piece.input_bytes);
    });
    if (!step.failure.empty() || current_->planned == current_->pieces) current_.reset();
  }

  // The decoder stops counting a picture once it has been received, and never counts the rest of its file.
  // So under a limit, one that is being written keeps the place that it had in the decoder.
  u64 max_in_memory(const FramePlanes& planes, u64 input_bytes) const {
    const u64 count = memory_limit_ / (planes.size() + input_bytes + 1);
    return options_.config.max_memory > 0 ? std::min<u64>(count, planes.depth_limit(decoder_)) : count;
  }

  bool fits_in_memory(const Step& step) const {
    return in_memory_.empty() || in_memory_.size() < std::min(step.max_in_memory, *in_memory_.begin());
  }

  void submit(Step planned) {
    Step& step = decoding_.emplace_back(std::move(planned));
    in_memory_.insert(step.max_in_memory);
    const Memory memory = step.conversion->pieces > 1 ? Memory::pinned : Memory::host;
    if (step.piece.planes) step.attempt([&] { step.piece.planes->submit(decoder_, memory, options_.stats); });
  }

  void receive_oldest() {
    Step step = std::move(decoding_.front());
    decoding_.pop_front();
    if (step.piece.planes) step.outcome = step.piece.planes->receive(decoder_);
    const Conversion& conversion = *step.conversion;
    if (step.number == 0) {
      step.attempt([&] { guard_.check(conversion.files); });  // a long decode may lie between
    }
    if (conversion.is_independent) {
      return writing_.add([step = std::move(step)]() mutable {
        step.write();
        return std::move(step);
      });
    }
    while (!writing_.empty()) retire(writing_.take());
    if (step.number == 0) print_messages(conversion);  // a write to a pipe may wait for the user to heed them
    if (!conversion.has_failed) step.write();
    retire(std::move(step));
  }

  void print_messages(const Conversion& conversion) {
    if (!conversion.writer) return;
    for (const std::string& message : conversion.writer->take_messages()) {
      reporter_.say(conversion.job.input, message);
    }
  }

  void retire(Step step) {
    in_memory_.erase(in_memory_.find(step.max_in_memory));
    Conversion& conversion = *step.conversion;
    if (conversion.has_failed) return;
    print_messages(conversion);
    const bool is_last = step.number + 1 == conversion.pieces;
    if (is_last) step.attempt([&] { conversion.writer->publish(); });
    if (!step.failure.empty()) {
      reporter_.say(conversion.job.input, step.failure);
      conversion.has_failed = true;
      ++failures_;
    } else if (conversion.pieces > 1) {
      reporter_.show_progress(conversion.writer->progress(step.number + 1));
    }
    if (is_last || conversion.has_failed) reporter_.file_done();
  }

  const Options& options_;
  Decoder& decoder_;
  Reporter& reporter_;
  const WriterContext context_;
  OutputGuard guard_;
  const u32 cores_ = std::max(std::thread::hardware_concurrency(), 1U);
  const u64 memory_limit_ = memory_limit(options_);
  std::size_t failures_ = 0;

  // The stages, in order.
  std::span<const Job> unopened_;
  std::optional<FileStatus> next_status_;          // of the first of those
  std::deque<std::pair<const Job*, u64>> opened_;  // the jobs of `opening_`, with their bytes
  u64 bytes_ahead_ = 0;
  media::OrderedTasks<std::unique_ptr<Writer>> opening_{media::parallel_reads()};
  std::shared_ptr<Conversion> current_;  // it has pieces still to plan
  std::optional<Step> next_;
  std::deque<Step> decoding_;
  media::OrderedTasks<Step> writing_{cores_};

  std::multiset<u64> in_memory_;  // Step::max_in_memory, of those that are being decoded or written
};

}  // namespace

std::size_t decode_all(const Options& options, Decoder& decoder, Reporter& reporter, OptionUse& use) {
  return DecodeLoop(options, decoder, reporter, use).run();
}

}  // namespace jp2cuda::cli
