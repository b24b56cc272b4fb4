#include "core/cli/report.h"

#include <iostream>
#include <sstream>
#include <utility>

#include "core/cli/errors.h"

namespace jp2cuda::cli {

std::string statistics(const Decoder& decoder, bool is_small_job) {
  std::ostringstream out;
  out << "backend: " << name(decoder.backend()) << "\ndevice: " << decoder.description()
      << (is_small_job ? " (a small job, done sooner than a GPU can start)\n" : "\n");
  for (const auto& [key, value] : named_values(decoder.stats())) out << key << ": " << value << '\n';
  return out.str();
}

void print(const std::string& text, std::FILE* stream) {
  if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
    fail_to_write(stream == stdout ? "standard output" : "standard error");
  }
}

void Reporter::say(const std::string& message) {
  erase_progress();
  std::cerr << "jp2cuda-decode: " + printable(message) + "\n";
}

void Reporter::show_progress(const Progress& progress) {
  const auto [done, total, unit] = progress;
  constexpr std::size_t kWidth = 30;
  if (!on_terminal_ || total <= 1) return;
  const std::size_t filled = kWidth * done / total;
  const auto now = std::chrono::steady_clock::now();
  if (shows_progress_ && filled == last_filled_ && now - last_shown_ < std::chrono::milliseconds(100)) return;
  last_filled_ = filled;
  last_shown_ = now;
  std::cerr << "\r[" + std::string(filled, '#') + std::string(kWidth - filled, ' ') + "] " +
                   std::to_string(done) + " of " + std::to_string(total) + " " + unit + "\033[K";
  shows_progress_ = true;
}

void Reporter::erase_progress() {
  if (std::exchange(shows_progress_, false)) std::cerr << "\r\033[K";
}

}  // namespace jp2cuda::cli
