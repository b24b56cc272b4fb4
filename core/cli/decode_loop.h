// Takes every input through the decoder to its writer.
//
//     open, on I/O threads -> submit -> receive -> write, on all cores -> retire, in order
//
// To retire a piece is to print its messages and, after an output's last, to publish the files. An input that
// fails is reported in its turn, and the others go on.
#pragma once

#include "core/cli/options/option_use.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

struct RunResult {
  std::size_t failures = 0;  // inputs that were not decoded
  std::string statistics;    // what --stats prints
};

RunResult decode_all(const Options& options, Reporter& reporter, OptionUse& use);

}  // namespace jp2cuda::cli
