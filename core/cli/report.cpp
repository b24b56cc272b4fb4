#include "core/cli/report.h"

#include <unistd.h>

#include <iostream>
#include <sstream>
#include <utility>

#include "core/cli/errors.h"

namespace jp2cuda::cli {

std::string without_controls(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool c1_control = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (c1_control) text[i + 1] = '?';
    if (byte < ' ' || byte == 0x7F || c1_control) text[i] = '?';
  }
  return text;
}

std::string DecoderState::text() const {
  std::ostringstream out;
  out << "backend: " << name(backend) << "\ndevice: " << description << '\n';
  for (const auto& [key, value] : counters) out << key << ": " << value << '\n';
  return out.str();
}

void print(const std::string& text, std::FILE* stream) {
  if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
    fail_to_write(stream == stdout ? "standard output" : "standard error");
  }
}

Reporter::Reporter(std::size_t files) : files_(files), on_terminal_(isatty(STDERR_FILENO)) {}

Reporter::~Reporter() { erase_progress(); }

void Reporter::say(const std::string& message) {
  erase_progress();
  std::cerr << "jp2cuda-decode: " + without_controls(message) + "\n";
}

void Reporter::check_frame(const Path& input, const Frame& frame, bool salvage, const std::string& where) {
  if (frame.status.ok()) return;
  if (!frame.has_pixels()) throw std::runtime_error(where + frame.status.message);
  const std::string cause = where + "damaged: " + frame.damage;
  if (!salvage) fail_on_damage(cause);
  warn(input, cause);
}

void Reporter::offer_index(const Path& input, std::uint64_t pictures) {
  if (pictures > 1) say(input, "--index chooses a picture, from 0 to " + std::to_string(pictures - 1));
}

void Reporter::show_progress(std::uint64_t done, std::uint64_t total, const char* unit) {
  constexpr std::size_t kWidth = 30;
  if (!on_terminal_ || total <= 1) return;
  const std::size_t filled = kWidth * done / total;
  std::cerr << "\r[" + std::string(filled, '#') + std::string(kWidth - filled, ' ') + "] " +
                   std::to_string(done) + " of " + std::to_string(total) + " " + unit + "\033[K";
  shows_progress_ = true;
}

void Reporter::erase_progress() {
  if (std::exchange(shows_progress_, false)) std::cerr << "\r\033[K";
}

}  // namespace jp2cuda::cli
