// Between times and positions on a timeline.
#pragma once

#include "core/media/playlists/composition.h"
#include "gst/common/handles.h"

namespace jp2cuda::gst {

inline GstClockTime time_of(u64 position, media::Ratio rate) {
  return gst_util_uint64_scale(position, GST_SECOND * rate.denominator, rate.numerator);
}

// How many frames or samples start before that time. It is exact for the rounded times of time_of().
inline u64 count_before(GstClockTime time, const media::Timeline& timeline) {
  const media::Ratio rate = timeline.rate;
  return std::min<u64>(gst_util_uint64_scale_ceil(time, rate.numerator, GST_SECOND * rate.denominator),
                       timeline.length());
}

inline GstClockTime duration_of(const media::Timeline& timeline) {
  return time_of(timeline.length(), timeline.rate);
}

// Where playing it ends.
inline GstClockTime end_of(const GstSegment& segment) {
  return segment.rate < 0 ? segment.start : std::min(segment.stop, segment.duration);
}

// The positions from `first` up to `end`.
struct Stretch {
  u64 first = 0;
  u64 end = 0;
  bool reverse = false;

  // All that a segment shows any part of.
  static Stretch of(const GstSegment& segment, const media::Timeline& timeline) {
    const GstClockTime stop = std::min<GstClockTime>(segment.stop, duration_of(timeline));
    if (segment.start > stop || segment.start == duration_of(timeline)) return {};
    const u64 first = count_before(segment.start + 1, timeline) - 1;
    return {first, std::max(first, count_before(stop, timeline)), segment.rate < 0};
  }
};

inline void set_times(GstBuffer* buffer, u64 first, u64 end, media::Ratio rate) {
  GST_BUFFER_PTS(buffer) = GST_BUFFER_DTS(buffer) = time_of(first, rate);
  GST_BUFFER_DURATION(buffer) = time_of(end, rate) - GST_BUFFER_PTS(buffer);
  GST_BUFFER_OFFSET(buffer) = first;
  GST_BUFFER_OFFSET_END(buffer) = end;
}

}  // namespace jp2cuda::gst
