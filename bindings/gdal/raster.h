// An open file, which a dataset shares with its overviews, and the decoding of its windows.
#pragma once

#include <gdal_priv.h>
#include <jp2cuda/jp2cuda_c.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "bindings/gdal/virtual_file.h"

namespace jp2cuda::gdal {

// The driver's functions turn it into a CPLError.
struct Failure : std::runtime_error {
  explicit Failure(const jp2cuda_error& error) : std::runtime_error(error.message), status(error.status) {}
  Failure(jp2cuda_status code, const std::string& message) : std::runtime_error(message), status(code) {}

  jp2cuda_status status;
};

// Makes a call of the C API, whose last argument is the place for its error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  jp2cuda_error error;
  if (function(arguments..., &error) != JP2CUDA_OK) throw Failure(error);
}

// By the configuration option JP2CUDA_BACKEND, or else what the library makes of auto.
jp2cuda_backend chosen_backend();

// The process has one decoder for each backend, from its first use until this.
void release_decoders();

// In the pixels of one resolution level.
struct Window {
  int x, y, width, height;
};

// Where the samples of a window go. They are of the picture's type.
struct Target {
  Window window;
  void* data;
  GSpacing pixel_space, line_space, band_space;
};

class Raster {
 public:
  struct Band {
    uint32_t depth;
    GDALColorInterp interpretation;
    bool promoted;  // opacity of one bit, which is given as 0 and 255
  };

  Raster(const GDALOpenInfo& info, jp2cuda_backend backend);

  const std::string& name() const { return name_; }
  const jp2cuda_header& header() const { return header_; }
  VSILFILE* inflated_copy() const { return file_.copy(); }
  GDALDataType type() const { return type_; }
  const std::vector<Band>& bands() const { return bands_; }
  GDALColorTable* color_table() const { return color_table_.get(); }
  Window whole(uint32_t reduce) const;

  // The resolution levels that can serve as overviews. A palette's would hold filtered indices.
  uint32_t levels() const { return has_palette_ ? 0 : header_.levels; }

  // Whether damage is a failure.
  bool is_strict() const { return is_strict_; }

  // One job. It gives each target's damage, which is empty for one that is whole. `bands` count from 0.
  // `progress` may be null.
  std::vector<std::string> decode(uint32_t reduce, std::span<const Target> targets,
                                  std::span<const uint32_t> bands,
                                  const GDALRasterIOExtraArg* progress) const;

  // Throws, or warns if it is not strict, unless the damage is empty.
  void report(const std::string& damage) const;

 private:
  void open(jp2cuda_source source);
  std::vector<jp2cuda_channel> describe_bands(bool promotes_alpha);
  void open_indices(std::span<const jp2cuda_channel> colors);
  jp2cuda_selection select(uint32_t reduce, const Window& window, std::span<const uint32_t> bands) const;
  void promote_alpha(const Target& target, std::span<const uint32_t> bands) const;

  std::string name_;
  jp2cuda_backend backend_;
  bool is_strict_;
  VirtualFile file_;  // before the image, which reads it
  std::shared_ptr<jp2cuda_image> image_;
  jp2cuda_header header_{};
  jp2cuda_type sample_type_ = JP2CUDA_UINT8;
  GDALDataType type_ = GDT_Byte;
  std::vector<Band> bands_;
  bool has_palette_ = false;
  std::unique_ptr<GDALColorTable> color_table_;
};

}  // namespace jp2cuda::gdal
