// Takes the files for PNG, PNM or PGX through the decoder, several at a time and in order. One that fails is
// reported, and the others go on.
//
//     read ahead -> submit, in a burst -> receive and save
//
// The decoder makes one batch of the small pictures that are waiting in it, so they are submitted in bursts,
// with no reading or writing in between.
#pragma once

#include <deque>

#include "core/cli/input.h"
#include "core/cli/output_guard.h"
#include "core/cli/report.h"
#include "core/cli/writers/canvas.h"

namespace jp2cuda::cli {

class Conveyor {
 public:
  Conveyor(const Options& options, Reporter& reporter, OptionUse& use);

  // Returns how many files were not decoded.
  std::size_t run();

  DecoderState state() const { return DecoderState::of(decoder_); }

 private:
  struct Picture {
    Picture(const Input& input, const Path& output, const Options& options, const ColorManager& colors,
            OptionUse& use);

    std::uint64_t input_bytes() const { return frame.bytes.size(); }
    std::uint64_t bytes() const { return input_bytes() + canvas.planes().bytes(); }

    CodedFrame frame;
    std::uint64_t count;  // of the input's pictures
    std::vector<std::string> warnings;
    Canvas canvas;
    std::vector<Path> outputs;
    double share = 0;  // of what may be in flight
  };

  // A file that has failed keeps its place in the line, so that messages come in order.
  struct Item {
    const Job& job;
    std::unique_ptr<Picture> picture;  // null if it has failed
    std::string failure;
  };

  void read_ahead();
  bool may_read(const Job& job, std::uint64_t bytes_ahead) const;
  std::unique_ptr<Picture> read(const Job& job);
  double share_of(const Picture& picture) const;
  void submit_burst();
  void save_oldest();
  void save(const Job& job, const Picture& picture, const Frame& frame);

  const Options& options_;
  Reporter& reporter_;
  OptionUse& use_;
  OutputGuard guard_;
  ColorManager colors_;
  std::span<const Job> unread_;
  std::deque<Item> read_;
  std::deque<Item> submitted_;
  std::size_t failures_ = 0;
  Decoder decoder_;  // the last, so that its work ends before the pictures are freed
};

}  // namespace jp2cuda::cli
