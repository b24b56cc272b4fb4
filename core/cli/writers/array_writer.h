// Decodes inputs to TIFF or NumPy files, a strip at a time, so a scene may be larger than
// memory. One strip is decoded while the one before is written.
#pragma once

#include "core/cli/option_use.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

class ArrayWriter {
 public:
  ArrayWriter(const Options& options, Reporter& reporter, OptionUse& use);

  void write(const Job& job);

  DecoderState state() const { return DecoderState::of(decoder_); }

 private:
  const Options& options_;
  Reporter& reporter_;
  OptionUse& use_;
  ColorManager colors_;
  Decoder decoder_;
};

}  // namespace jp2cuda::cli
