// Writes all the frames of an input as YUV4MPEG2, which encoders read.
#pragma once

#include "core/cli/option_use.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

class VideoWriter {
 public:
  VideoWriter(const Options& options, Reporter& reporter, OptionUse& use);

  // With --index, only that frame.
  void write(const Job& job);

  DecoderState state() const { return DecoderState::of(decoder_); }

 private:
  const Options& options_;
  Reporter& reporter_;
  OptionUse& use_;
  Decoder decoder_;
};

}  // namespace jp2cuda::cli
