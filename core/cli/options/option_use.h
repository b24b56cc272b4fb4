// Finds the options that apply to no input, which the user may believe to have had an effect.
#pragma once

#include <map>
#include <mutex>

#include "core/cli/options/options.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {

class OptionUse {
 public:
  explicit OptionUse(const Options& options);

  // Any threads may call these.
  void see(const media::Reader& input);
  void see(const ColorPlan& picture);
  void see(const ArrayPlan& array);

  // For a run in which no input has failed, since that may be the one that an option was meant for.
  void warn_of_unused(Reporter& reporter) const;

 private:
  void applies(const char* option, bool condition);

  std::mutex mutex_;
  std::map<std::string, std::string> unused_;  // with what each is for
};

}  // namespace jp2cuda::cli
