// What a track file's header metadata says of its one essence.
#pragma once

#include <optional>
#include <vector>

#include "core/media/ratio.h"
#include "core/media/uuid.h"
#include "jp2cuda/image.h"

namespace jp2cuda::media {

// SMPTE ST 2086. Chromaticities are in units of 0.00002, and luminances of 0.0001 cd/m².
struct MasteringDisplay {
  struct Chromaticity {
    u16 x = 0;
    u16 y = 0;
  };
  std::array<Chromaticity, 3> primaries;  // red, green, blue
  Chromaticity white;
  u32 max_luminance = 0;
  u32 min_luminance = 0;
};

// Code points of ITU-T H.273.
struct Colorimetry {
  static constexpr u32 kUnstated = 2;
  static constexpr u32 kRgbMatrix = 0;
  u32 primaries = kUnstated;
  u32 transfer = kUnstated;
  u32 matrix = kUnstated;
  std::optional<bool> full_range;
};

struct PictureFormat {
  Size size;  // of a frame
  Ratio pixel_aspect;
  bool stereo = false;

  bool interlaced = false;
  bool bottom_field_first = false;
  bool two_fields = false;  // said to be a codestream each
  bool klv_per_field = false;

  bool ycbcr = false;
  Size chroma_step{1, 1};
  Colorimetry color;
  std::optional<MasteringDisplay> mastering_display;
};

enum class Speaker {
  none,  // narration, a synchronising signal, or unused
  left,
  right,
  center,
  lfe,
  left_surround,
  right_surround,
  left_side,
  right_side,
  left_rear,
  right_rear,
  left_center,
  right_center,
  center_surround,
};

// Interleaved little-endian PCM.
struct SoundFormat {
  u32 rate = 0;
  u32 sample_bytes = 0;
  std::vector<Speaker> channels;

  u32 block_bytes() const { return sample_bytes * u32(channels.size()); }
  bool operator==(const SoundFormat&) const = default;
};

struct Descriptor {
  std::optional<PictureFormat> picture;  // one or the other
  std::optional<SoundFormat> sound;
  Ratio rate;       // of frames, or of samples
  u8 wrapping = 0;  // the essence container label's last byte but one
  bool has_channel_labels = false;
  std::optional<Uuid> key_id;
};

// From the KLVs at the start of a file, as far as they are whole. Throws Code::unsupported for MXF that is
// not one track of JPEG 2000 or PCM.
Descriptor read_descriptor(Bytes head);

}  // namespace jp2cuda::media
