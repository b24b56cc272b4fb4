// Managed colour: a picture in the colours that a display asks for, whatever its file's are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jp2cuda/image.h"

namespace jp2cuda {

struct ColorRequest {
  // In place of the appearance's. A profile, or a colour space that H.273 cannot name, still goes first.
  std::optional<Colorimetry> source;
  Colorimetry target;

  bool convert = true;  // false leaves colours as a PictureLayout does, and only divides out opacity

  float mastering_peak = 0;         // of a PQ source, in cd/m2; 0 if it is not known
  bool adapt_cinema_white = false;  // XYZ: show the DCI projector's white as the target's white

  bool operator==(const ColorRequest&) const = default;
};

// What a picture's colours are to become. Only the first and the last convert those that have a name that
// displays know.
enum class ColorGoal {
  srgb,
  display,    // others become sRGB
  encoder,    // cinema's become BT.709, and others sRGB
  sdr_video,  // BT.709, with its matrix and limited range
};

// What is made of a picture's colours. The frames of a video usually share one.
struct ColorPlan {
  Appearance appearance;  // for the PictureLayout
  YcbcrCoding ycbcr;      // likewise, if its format is YCbCr or gray and nothing asks for another
  ColorRequest request;   // for ColorManager::transform

  // The label of the result. If it is unspecified, the file's profile may be the label.
  Colorimetry colorimetry;
  bool keeps_profile = false;

  bool has_own_colors = false;  // as in ColorTransform
  std::vector<std::string> warnings;
  std::string guess;  // as in Interpretation

  // For the same picture in other colours than the goal's.
  ColorRequest request_for(const Colorimetry& target) const {
    ColorRequest other = request;
    other.target = target;
    return other;
  }

  bool operator==(const ColorPlan&) const = default;
};

// Immutable, and cheap to copy. It serves any image with the same colour boxes and appearance.
class JP2CUDA_API ColorTransform {
 public:
  ColorTransform() = default;  // does nothing

  // If true, a frame is the same with it as without it.
  bool is_identity() const noexcept { return !stage_; }

  // True if the source's colours are those of a profile or of a colour space that H.273 cannot name, or are
  // half floats, which are linear light.
  bool has_own_colors() const noexcept { return has_own_colors_; }

  // Why a profile or a colour space is ignored. Empty if none is.
  const std::string& warning() const noexcept { return warning_; }

  struct Stage;
  const std::shared_ptr<const Stage>& stage() const noexcept { return stage_; }

 private:
  friend class ColorManager;
  std::shared_ptr<const Stage> stage_;
  bool has_own_colors_ = false;
  std::string warning_;
};

// Makes transforms, and keeps the last few, so it can be asked for every frame. Any threads may use it at
// once.
class JP2CUDA_API ColorManager {
 public:
  ColorManager() noexcept;
  ColorManager(ColorManager&&) noexcept;
  ColorManager& operator=(ColorManager&&) noexcept;
  ~ColorManager();

  // The whole decision: Image::interpret, and what is then converted.
  Result<ColorPlan> plan(const Image& image, const ColorContext& context = {},
                         ColorGoal goal = ColorGoal::srgb) const noexcept;

  // For Decoder::submit, with a layout of this appearance. Code::unsupported names primaries or a
  // transfer that are not listed in Colorimetry, unless source and target agree in them. A `profile`, such as
  // a slide's, takes the place of all that the file says of its colours.
  Result<ColorTransform> transform(const Image& image, const Appearance& appearance,
                                   const ColorRequest& request = {}, Bytes profile = {}) const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace jp2cuda
