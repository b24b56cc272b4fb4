// A picture for a PNG, PNM or PGX file: the layout that it is decoded in, and the writing.
#pragma once

#include "core/cli/frame_planes.h"
#include "core/cli/option_use.h"
#include "core/cli/writers/png_file.h"

namespace jp2cuda::cli {

class Canvas {
 public:
  Canvas(const CodedFrame& frame, const Options& options, const ColorManager& colors, OptionUse& use);

  // Of what the file will leave out, or show unconverted.
  const std::vector<std::string>& warnings() const { return warnings_; }

  FramePlanes& planes() { return planes_; }
  const FramePlanes& planes() const { return planes_; }
  const ColorTransform& transform() const { return transform_; }

  // The files that an output stands for: itself, or for PGX in plain files, one for each channel.
  std::vector<Path> files_for(const Path& output) const;
  void save(const std::vector<Path>& files) const;

 private:
  Layout choose_channels();
  Layout choose_picture(const CodedFrame& frame, const Options& options, const ColorManager& colors,
                        OptionUse& use);
  void describe_picture(const Header& header, const ColorPlan& color);

  // A picture's row as PNG and PNM want it: big-endian, alpha last or dropped, and moved right by `shift`.
  Bytes file_row(std::uint32_t y, std::uint32_t shift, std::vector<std::uint8_t>& scratch) const;

  void write_pgx(std::size_t channel, OutputFile& file) const;
  void write_pnm(OutputFile& file) const;

  FileFormat format_;
  std::vector<Channel> channels_;
  std::uint32_t depth_ = 8;  // of a picture's colours
  PngHeader picture_;        // of a PNM file too
  ColorTransform transform_;
  std::vector<std::string> warnings_;
  FramePlanes planes_;  // the last, since choosing its layout sets the others
};

}  // namespace jp2cuda::cli
