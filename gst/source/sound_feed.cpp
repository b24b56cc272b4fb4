#include <gst/audio/audio-channels.h>

#include <map>
#include <numeric>

#include "gst/common/mapped_buffer.h"
#include "gst/source/feed.h"

namespace jp2cuda::gst {
namespace {

using media::SoundFormat;
using media::Speaker;

constexpr u64 kBuffersPerSecond = 25;

GstAudioChannelPosition position_of(Speaker speaker) {
  switch (speaker) {
    case Speaker::left: return GST_AUDIO_CHANNEL_POSITION_FRONT_LEFT;
    case Speaker::right: return GST_AUDIO_CHANNEL_POSITION_FRONT_RIGHT;
    case Speaker::center: return GST_AUDIO_CHANNEL_POSITION_FRONT_CENTER;
    case Speaker::lfe: return GST_AUDIO_CHANNEL_POSITION_LFE1;
    case Speaker::left_surround:
    case Speaker::left_rear: return GST_AUDIO_CHANNEL_POSITION_REAR_LEFT;
    case Speaker::right_surround:
    case Speaker::right_rear: return GST_AUDIO_CHANNEL_POSITION_REAR_RIGHT;
    case Speaker::left_side: return GST_AUDIO_CHANNEL_POSITION_SIDE_LEFT;
    case Speaker::right_side: return GST_AUDIO_CHANNEL_POSITION_SIDE_RIGHT;
    case Speaker::left_center: return GST_AUDIO_CHANNEL_POSITION_FRONT_LEFT_OF_CENTER;
    case Speaker::right_center: return GST_AUDIO_CHANNEL_POSITION_FRONT_RIGHT_OF_CENTER;
    case Speaker::center_surround: return GST_AUDIO_CHANNEL_POSITION_REAR_CENTER;
    case Speaker::none: break;
  }
  return GST_AUDIO_CHANNEL_POSITION_NONE;
}

// Which of the file's channels go out. Those with positions must be in the order of their bits in the mask.
struct ChannelMap {
  ChannelMap(const SoundFormat& format, bool speakers_only) {
    const bool has_rear = std::ranges::count(format.channels, Speaker::left_rear) > 0;
    std::map<GstAudioChannelPosition, u32> placed;
    for (u32 i = 0; i < format.channels.size(); ++i) {
      Speaker speaker = format.channels[i];
      if (has_rear && speaker == Speaker::left_surround) speaker = Speaker::left_side;
      if (has_rear && speaker == Speaker::right_surround) speaker = Speaker::right_side;
      if (speaker != Speaker::none) placed.emplace(position_of(speaker), i);
    }
    if (placed.size() < format.channels.size() && !speakers_only) {
      sources.resize(format.channels.size());
      std::iota(sources.begin(), sources.end(), 0);
      return;
    }
    for (const auto& [position, source] : placed) {
      mask |= guint64(1) << position;
      sources.push_back(source);
    }
  }

  std::vector<u32> sources;
  guint64 mask = 0;
};

class SoundFeed final : public Feed {
 public:
  SoundFeed(const media::Composition& composition, bool speakers_only)
      : composition_(composition), speakers_only_(speakers_only) {}

  Owned<GstCaps> caps_at(u64 position) const override {
    constexpr const char* kFormats[] = {"S16LE", "S24LE", "S32LE"};
    const SoundFormat& format = *timeline().clip_at(position).descriptor().sound;
    const ChannelMap map(format, speakers_only_);
    Owned<GstCaps> caps(gst_caps_new_simple("audio/x-raw", "format", G_TYPE_STRING,
                                            kFormats[format.sample_bytes - 2], "layout", G_TYPE_STRING,
                                            "interleaved", "rate", G_TYPE_INT, int(format.rate), "channels",
                                            G_TYPE_INT, int(map.sources.size()), nullptr));
    if (map.sources.size() > 1) {
      gst_caps_set_simple(caps.get(), "channel-mask", GST_TYPE_BITMASK, map.mask, nullptr);
    }
    return caps;
  }

  void begin(const GstSegment& segment) override {
    left_ = Interval::of(segment, {timeline().rate, timeline().length()});
  }

  // In reverse the buffers come last first, but the samples within each do not.
  Item next() override {
    if (left_.first == left_.end) return {};
    const media::Clip& clip = timeline().clip_at(left_.reverse ? left_.end - 1 : left_.first);
    const u64 within_clip = std::min(left_.end, clip.end) - std::max(left_.first, clip.start);
    const u64 count = std::min(within_clip, timeline().rate.numerator / kBuffersPerSecond + 1);
    const u64 first = left_.reverse ? left_.end - count : left_.first;
    (left_.reverse ? left_.end : left_.first) = left_.reverse ? first : first + count;
    Owned<GstBuffer> buffer = read(*clip.descriptor().sound, first, count);
    set_times(buffer.get(), first, first + count, timeline().rate);
    return {std::move(buffer), &clip};
  }

 private:
  const media::Timeline& timeline() const { return composition_.sound; }

  Owned<GstBuffer> read(const SoundFormat& format, u64 first, u64 count) {
    const ChannelMap map(format, speakers_only_);
    samples_.resize(count * format.block_bytes());
    composition_.read_samples(first, samples_);
    MappedBuffer buffer(nullptr, count * map.sources.size() * format.sample_bytes);
    u8* out = buffer.bytes().data();
    for (std::size_t block = 0; block < samples_.size(); block += format.block_bytes()) {
      for (const u32 source : map.sources) {
        out = std::copy_n(&samples_[block + source * format.sample_bytes], format.sample_bytes, out);
      }
    }
    return buffer.release();
  }

  const media::Composition& composition_;
  const bool speakers_only_;
  Interval left_;
  std::vector<u8> samples_;
};

}  // namespace

std::unique_ptr<Feed> make_sound_feed(const media::Composition& composition, bool speakers_only) {
  return std::make_unique<SoundFeed>(composition, speakers_only);
}

}  // namespace jp2cuda::gst
