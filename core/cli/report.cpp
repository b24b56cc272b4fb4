#include "core/cli/report.h"

#include <unistd.h>

#include <iostream>

namespace jp2cuda::cli {
namespace {

// A file's name may hold control characters, which a terminal would obey.
std::string printable(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool c1_control = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (c1_control) text[i + 1] = '?';
    if (byte < ' ' || byte == 0x7F || c1_control) text[i] = '?';
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Size& size) {
  return out << size.width << 'x' << size.height;
}

}  // namespace

void print_info(const std::filesystem::path& path, const Image& image) {
  constexpr const char* kCoders[] = {"classic", "ht", "mixed"};
  constexpr const char* kSpaces[] = {"not stated", "gray", "rgb", "ycbcr", "xyz", "cmyk"};
  constexpr const char* kRoles[] = {"", ", colour", ", alpha", ", other"};
  const Header& header = image.header();
  std::cout << "file: " << printable(path.string()) << "\nsize: " << header.size
            << "\norigin: " << header.origin_x << ',' << header.origin_y << "\ntiles: " << header.tiles
            << " of " << header.tile_size << "\ncoder: " << kCoders[int(header.coder)]
            << "\nwavelet: " << (header.reversible ? "5/3" : "9/7") << "\nlevels: " << header.levels
            << "\nlayers: " << header.layers << "\nprofile: 0x" << std::hex << header.profile << std::dec
            << "\ncolor-space: " << kSpaces[int(header.color_space)]
            << "\nchannels: " << header.channels.size() << '\n';
  for (std::size_t i = 0; i < header.channels.size(); ++i) {
    const Channel& channel = header.channels[i];
    std::cout << "channel " << i << ": " << channel.depth << "-bit "
              << (channel.is_signed ? "signed" : "unsigned") << ", sampled "
              << Size{channel.step_x, channel.step_y} << kRoles[int(channel.role)] << '\n';
  }
  if (header.pixel_aspect != 0) std::cout << "pixel-aspect: " << header.pixel_aspect << '\n';
  std::cout << "icc-profile-bytes: " << header.icc_profile.size() << "\nxml-boxes: " << header.xml.size()
            << "\nuuid-boxes: " << header.uuids.size() << '\n';
}

void print_stats(const Decoder& decoder) {
  std::cout << "backend: " << name(decoder.backend()) << "\ndevice: " << decoder.description() << '\n';
  for (const auto& [key, value] : named_values(decoder.stats())) std::cout << key << ": " << value << '\n';
}

Reporter::Reporter(std::size_t files) : files_(files), shows_progress_(files > 1 && isatty(STDERR_FILENO)) {}

Reporter::~Reporter() { erase_progress(); }

void Reporter::say(const std::string& message) {
  erase_progress();
  std::cerr << "jp2cuda-decode: " << printable(message) << '\n';
}

void Reporter::file_done() {
  ++done_;
  if (shows_progress_) std::cerr << '\r' << done_ << " of " << files_ << " files" << std::flush;
}

void Reporter::erase_progress() const {
  if (shows_progress_) std::cerr << "\r\033[K";
}

}  // namespace jp2cuda::cli
