// What the tool prints.
#pragma once

#include <string>

#include "core/cli/path.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

// A file's name or text may hold control characters, which a terminal would obey.
std::string without_controls(std::string text);

// Of a decoder of either API.
struct DecoderState {
  static DecoderState of(const Decoder& decoder) {
    return {decoder.backend(), decoder.description(), named_values(decoder.stats())};
  }

  std::string text() const;

  Backend backend;
  std::string description;
  std::vector<std::pair<std::string, std::uint64_t>> counters;
};

// Throws if the text does not get there.
void print(const std::string& text, std::FILE* stream = stdout);

// Messages and, on a terminal, a line of progress; all on standard error.
class Reporter {
 public:
  explicit Reporter(std::size_t files = 0);
  ~Reporter();

  void say(const std::string& message);
  void say(const Path& input, const std::string& message) { say(input_name(input) + ": " + message); }
  void warn(const Path& input, const std::string& message) { say(input, "warning: " + message); }

  // Throws if the frame has failed, or is damaged and not to be salvaged. Otherwise it warns of any damage.
  void check_frame(const Path& input, const Frame& frame, bool salvage, const std::string& where = "");

  // Of an input whose first picture was taken unasked.
  void offer_index(const Path& input, std::uint64_t pictures);

  void show_progress(std::uint64_t done, std::uint64_t total, const char* unit);
  void file_done() { show_progress(++done_, files_, "files"); }
  void erase_progress();

 private:
  std::size_t files_;
  std::size_t done_ = 0;
  bool on_terminal_;
  bool shows_progress_ = false;
};

}  // namespace jp2cuda::cli
