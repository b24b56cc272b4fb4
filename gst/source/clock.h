// Between times and positions in a track.
#pragma once

#include "core/media/ratio.h"
#include "gst/common/handles.h"

namespace jp2cuda::gst {

// So many frames or samples, from time 0.
struct Track {
  media::Ratio rate;
  u64 length = 0;
};

inline GstClockTime time_of(u64 position, media::Ratio rate) {
  return gst_util_uint64_scale(position, GST_SECOND * rate.denominator, rate.numerator);
}

// How many frames or samples start before that time. It is exact for the rounded times of time_of().
inline u64 count_before(GstClockTime time, const Track& track) {
  const media::Ratio rate = track.rate;
  return std::min<u64>(gst_util_uint64_scale_ceil(time, rate.numerator, GST_SECOND * rate.denominator),
                       track.length);
}

inline GstClockTime duration_of(const Track& track) { return time_of(track.length, track.rate); }

// Where playing it ends.
inline GstClockTime end_of(const GstSegment& segment) {
  return segment.rate < 0 ? segment.start : std::min(segment.stop, segment.duration);
}

// The positions from `first` up to `end`.
struct Interval {
  u64 first = 0;
  u64 end = 0;
  bool reverse = false;

  // All that a segment shows any part of.
  static Interval of(const GstSegment& segment, const Track& track) {
    const GstClockTime stop = std::min<GstClockTime>(segment.stop, duration_of(track));
    if (segment.start > stop || segment.start == duration_of(track)) return {};
    const u64 first = count_before(segment.start + 1, track) - 1;
    return {first, std::max(first, count_before(stop, track)), segment.rate < 0};
  }
};

inline void set_times(GstBuffer* buffer, u64 first, u64 end, media::Ratio rate) {
  GST_BUFFER_PTS(buffer) = GST_BUFFER_DTS(buffer) = time_of(first, rate);
  GST_BUFFER_DURATION(buffer) = time_of(end, rate) - GST_BUFFER_PTS(buffer);
  GST_BUFFER_OFFSET(buffer) = first;
  GST_BUFFER_OFFSET_END(buffer) = end;
}

}  // namespace jp2cuda::gst
