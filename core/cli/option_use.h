// Finds the options that apply to no input, which the user may believe to have had an effect.
#pragma once

#include <map>

#include "core/cli/input.h"

namespace jp2cuda::cli {

class OptionUse {
 public:
  explicit OptionUse(const Options& options);

  void see(const Input& input);
  void see(const ColorPlan& picture);
  void see(const ArrayPlan& array);

  // Once every input has been seen.
  std::vector<std::string> warnings() const;

 private:
  void applies(const char* option, bool condition);

  std::map<std::string, std::string> unused_;  // with what each is for
};

}  // namespace jp2cuda::cli
