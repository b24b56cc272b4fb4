// Makes the transform that a plan asks for, and keeps it.
#include <list>
#include <mutex>

#include "core/base/limits.h"
#include "core/color/interpretation.h"
#include "core/color/source_colors.h"
#include "core/color/stage.h"
#include "core/image/source.h"

namespace jp2cuda {
namespace {

// All that a transform follows from, but for the profile.
struct Inputs {
  ColorSpace space;
  std::vector<Channel> channels;  // of the colours
  ColorBoxes boxes;
  bool premultiplied;
  bool half_floats;
  ColorRequest request;  // with its source filled in

  bool operator==(const Inputs&) const = default;
};

Inputs inputs_of(const Image& image, const Appearance& appearance, ColorRequest request) {
  const Image::Source& source = image.source();
  check_appearance(source.header, appearance);
  const bool half_floats = source.is_half_float(appearance.colors[0]);
  Colorimetry& named = request.source.emplace(request.source.value_or(appearance.colorimetry));
  if (half_floats) named.transfer = Transfer::linear;
  if (appearance.space == ColorSpace::gray) named.primaries = request.target.primaries;
  Inputs inputs{appearance.space,
                {},
                appearance.by_file ? source.container.color : ColorBoxes{},
                appearance.premultiplied_by.has_value(),
                half_floats,
                request};
  for (const u32 channel : appearance.colors) inputs.channels.push_back(source.header.channels[channel]);
  return inputs;
}

}  // namespace

class ColorManager::Impl {
 public:
  ColorTransform find(const Image& image, const Appearance& appearance, const ColorRequest& request,
                      Bytes profile) {
    Inputs inputs = inputs_of(image, appearance, request);
    if (!profile.empty()) {
      inputs.boxes = {.by_profile = true};
    } else if (inputs.boxes.by_profile) {
      profile = image.header().icc_profile;
    }
    if (profile.size() > limits::kProfileBytes) return make(inputs, profile);

    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.inputs == inputs && std::ranges::equal(entry.profile, profile);
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      ColorTransform made = make(inputs, profile);
      entries_.push_front({std::move(inputs), {profile.begin(), profile.end()}, std::move(made)});
      trim();
    }
    return entries_.front().transform;
  }

 private:
  struct Entry {
    Inputs inputs;
    std::vector<u8> profile;
    ColorTransform transform;
  };

  void trim() {
    constexpr std::size_t kMaxEntries = 8;
    std::size_t bytes = 0;
    for (const Entry& entry : entries_) bytes += entry.profile.size();
    for (; entries_.size() > kMaxEntries || bytes > 2 * limits::kProfileBytes; entries_.pop_back()) {
      bytes -= entries_.back().profile.size();
    }
  }

  // The profile, or failing that the enumerated space, or failing that the named one.
  static ColorTransform make(const Inputs& inputs, Bytes profile) {
    ColorTransform made;
    const auto attempt = [&](auto find_colors) {
      try {
        if (std::optional<SourceColors> colors = find_colors()) {
          made.stage_ = stage_for(inputs, std::move(*colors));
          made.has_own_colors_ = true;
        }
      } catch (const UnusableColors& unusable) {
        if (made.warning_.empty()) made.warning_ = unusable.what();
      }
      return made.has_own_colors_;
    };
    const bool named_srgb = inputs.boxes.space == ColorBoxes::Space::srgb;
    if (inputs.boxes.by_profile &&
        attempt([&] { return profile_colors(profile, inputs.space, named_srgb); })) {
      return made;
    }
    if (attempt([&] { return enumerated_colors(inputs.boxes, inputs.channels); })) return made;
    SourceColors colors = plain_colors(inputs.space);
    colors.named = inputs.request.source;
    made.stage_ = stage_for(inputs, std::move(colors));
    made.has_own_colors_ = inputs.half_floats;
    return made;
  }

  // Null if a PictureLayout does the same without it.
  static std::shared_ptr<const ColorStage> stage_for(const Inputs& inputs, SourceColors colors) {
    if (!inputs.request.convert) {
      if (!inputs.premultiplied) return nullptr;
      return std::make_shared<const ColorStage>(plain_colors(inputs.space), ColorRequest{}, true);
    }
    auto stage = std::make_shared<const ColorStage>(std::move(colors), inputs.request, inputs.premultiplied);
    return stage->is_affine() && stage->input == AffineMap{} && inputs.space != ColorSpace::xyz ? nullptr
                                                                                                : stage;
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  // the last used first
};

ColorManager::ColorManager() noexcept : impl_(new (std::nothrow) Impl) {}
ColorManager::ColorManager(ColorManager&&) noexcept = default;
ColorManager& ColorManager::operator=(ColorManager&&) noexcept = default;
ColorManager::~ColorManager() = default;

Result<ColorTransform> ColorManager::transform(const Image& image, const Appearance& appearance,
                                               const ColorRequest& request, Bytes profile) const noexcept {
  return guarded([&] {
    return impl_ ? impl_->find(image, appearance, request, profile)
                 : Impl().find(image, appearance, request, profile);
  });
}

}  // namespace jp2cuda
