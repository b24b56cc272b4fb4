// Takes every input through the decoder to its writer.
//
//     open, on I/O threads -> submit -> receive -> write, on all cores -> retire, in order
//
// To retire a piece is to print its messages and, after an output's last, to publish the files. An input that
// fails is reported in its turn, and the others go on.
#pragma once

#include "core/cli/option_use.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

// Returns how many inputs were not decoded.
std::size_t decode_all(const Options& options, Decoder& decoder, Reporter& reporter, OptionUse& use);

}  // namespace jp2cuda::cli
