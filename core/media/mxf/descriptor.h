// What a track file's header metadata says of its one essence.
#pragma once

#include <optional>
#include <vector>

#include "core/media/stream_info.h"
#include "core/media/uuid.h"
#include "jp2cuda/image.h"

namespace jp2cuda::media {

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
  std::optional<StreamInfo> picture;  // one or the other
  std::optional<SoundFormat> sound;
  Ratio rate;       // of frames, or of samples
  u8 wrapping = 0;  // the essence container label's last byte but one
  bool klv_per_field = false;
  bool has_channel_labels = false;
  std::optional<Uuid> key_id;
};

// From the KLVs at the start of a file, as far as they are whole. Throws Code::unsupported for MXF that is
// not one track of JPEG 2000 or PCM.
Descriptor read_descriptor(Bytes head);

}  // namespace jp2cuda::media
