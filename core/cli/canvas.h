// The host memory that one file is decoded into, in the layout that its output format needs.
#pragma once

#include "core/cli/options.h"

namespace jp2cuda::cli {

class Canvas {
 public:
  Canvas(const Image& image, const Selection& selection, FileFormat format);

  const Destination& destination() const { return destination_; }
  void save(const std::filesystem::path& path) const;

 private:
  void choose_picture(const Image& image);
  void allocate();
  const std::uint8_t* row(std::size_t plane, std::size_t y) const;

  // A picture's row as PNG and PNM want it: big-endian, alpha last or dropped, and moved right by `shift`.
  void file_row(std::uint32_t y, std::uint32_t channels, std::uint32_t shift,
                std::vector<std::uint8_t>& out) const;

  void save_pgx(const std::filesystem::path& path) const;
  void save_pnm(const std::filesystem::path& path) const;
  void save_png(const std::filesystem::path& path) const;

  FileFormat format_;
  std::vector<Channel> channels_;
  Extent extent_;
  std::uint32_t depth_ = 8;  // of a picture's colours
  bool gray_ = false;
  bool alpha_ = false;
  Destination destination_;
  std::unique_ptr<std::uint8_t[]> memory_;
};

}  // namespace jp2cuda::cli
