// What --info says of an input: lines of `name: value`, or with --json one line that is an object.
#pragma once

#include "core/cli/options/option_use.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

std::string describe_input(const Path& path, const Options& options, Reporter& reporter, OptionUse& use);

}  // namespace jp2cuda::cli
