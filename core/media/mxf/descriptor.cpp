#include "core/media/mxf/descriptor.h"

#include <cmath>

#include "core/media/bounds.h"
#include "core/media/mxf/picture_color.h"

namespace jp2cuda::media {
namespace {

constexpr Label kCdciSet("060e2b34.02530101.0d010101.01012800");
constexpr Label kRgbaSet("060e2b34.02530101.0d010101.01012900");
constexpr Label kTimelineTrackSet("060e2b34.02530101.0d010101.01013b00");
constexpr Label kMultipleDescriptorSet("060e2b34.02530101.0d010101.01014400");
constexpr Label kWaveSet("060e2b34.02530101.0d010101.01014800");
constexpr Label kJpeg2000Set("060e2b34.02530101.0d010101.01015a00");
constexpr Label kStereoSet("060e2b34.02530101.0d010101.01016300");
constexpr Label kChannelLabelSet("060e2b34.02530101.0d010101.01016b00");
constexpr Label kCryptographicContextSet("060e2b34.02530101.0d010401.0202");

constexpr Label kJpeg2000Container("060e2b34.04010101.0d010301.020c");

enum Tag : u16 {
  kSampleRate = 0x3001,
  kEssenceContainer = 0x3004,
  kStoredHeight = 0x3202,
  kStoredWidth = 0x3203,
  kDisplayHeight = 0x3208,
  kDisplayWidth = 0x3209,
  kDisplayX = 0x320A,
  kDisplayY = 0x320B,
  kFrameLayout = 0x320C,
  kVideoLineMap = 0x320D,
  kAspectRatio = 0x320E,
  kFieldDominance = 0x3212,
  kHorizontalSubsampling = 0x3302,
  kVerticalSubsampling = 0x3308,
  kQuantizationBits = 0x3D01,
  kAudioSamplingRate = 0x3D03,
  kChannelCount = 0x3D07,
  kTrackNumber = 0x4804,
  kEditRate = 0x4B01,
};

// How SMPTE ST 422 wraps interlaced pictures.
enum Wrapping : u8 { kClipWrapped = 2, kKlvPerField = 3, kFieldsInOneKlv = 4, kEditUnitPerField = 5 };

bool has_klv_per_field(u8 wrapping) { return wrapping == kKlvPerField || wrapping == kEditUnitPerField; }

// In the rows of a field, if the fields are stored apart. It is kept within the stored picture.
Rect display_of(const LocalSet& set, Size stored) {
  const auto length = [&](Tag tag, u32 whole) {
    const u64 stated = set.number(tag).value_or(0);
    return stated > 0 && stated < whole ? u32(stated) : whole;
  };
  const auto start = [&](Tag tag, u32 room) { return u32(std::min<u64>(set.number(tag).value_or(0), room)); };
  const Size size{length(kDisplayWidth, stored.width), length(kDisplayHeight, stored.height)};
  return {start(kDisplayX, stored.width - size.width), start(kDisplayY, stored.height - size.height),
          size.width, size.height};
}

// An aspect such as 2.39 for 2048x858 is only rounded, and means square pixels.
Ratio pixel_aspect_of(const LocalSet& set, u64 width, u64 height) {
  const std::optional<Ratio> picture = ratio_of(set[kAspectRatio]);
  const auto pixel = picture ? Ratio::of(picture->numerator * height, picture->denominator * width) : picture;
  return pixel && std::abs(pixel->value() - 1) > 0.01 ? *pixel : Ratio{};
}

// The first field is the upper one if the two fields' first lines differ in parity.
bool is_bottom_field_first(const LocalSet& set) {
  const Bytes lines = set[kVideoLineMap];
  const u64 first = lines.size() == 16 ? big_endian(lines, 8, 4) : 0;
  const u64 second = lines.size() == 16 ? big_endian(lines, 12, 4) : 0;
  const bool first_is_lower = first > 0 && second > 0 && (first + second) % 2 == 0;
  return first_is_lower != (set.number(kFieldDominance) == 2U);
}

// The JPEG 2000 descriptor has a copy of SIZ, which is right more often than the picture descriptor is.
Size chroma_step_of(const HeaderMetadata& metadata, const LocalSet& set) {
  constexpr std::size_t kSecondComponent = 11;  // after the array's header, and Ssiz, XRsiz and YRsiz
  for (const LocalSet* coding : metadata.sets(kJpeg2000Set)) {
    const Bytes sizing = (*coding)[metadata.tag_of(Label("060e2b34.0101010a.04010603.0b"))];
    if (sizing.size() >= kSecondComponent + 3) {
      return {sizing[kSecondComponent + 1], sizing[kSecondComponent + 2]};
    }
  }
  return {u32(set.number(kHorizontalSubsampling).value_or(1)),
          u32(set.number(kVerticalSubsampling).value_or(1))};
}

StreamInfo read_picture(const HeaderMetadata& metadata, const LocalSet& set, bool ycbcr, u8 wrapping) {
  constexpr u64 kSeparateFields = 1, kMixedFields = 3, kSegmentedFrame = 4;
  constexpr u64 kMaxSide = 1 << 29;
  const u64 layout = set.number(kFrameLayout).value_or(0);
  const u32 fields = layout == kSeparateFields || layout == kSegmentedFrame ? 2 : 1;
  const auto side = [&](Tag tag) { return u32(std::min(set.number(tag).value_or(0), kMaxSide)); };
  const Size stored{side(kStoredWidth), side(kStoredHeight)};

  StreamInfo format{.size = {stored.width, stored.height * fields}};
  Rect display = display_of(set, stored);
  display.y *= fields;
  display.height *= fields;
  if (Size{display.width, display.height} != format.size) format.display = display;
  format.pixel_aspect = pixel_aspect_of(set, display.width, display.height);
  format.two_fields = has_klv_per_field(wrapping) || wrapping == kFieldsInOneKlv;
  format.interlaced = format.two_fields || fields == 2 || layout == kMixedFields;
  format.bottom_field_first = format.interlaced && is_bottom_field_first(set);
  format.chroma_step = chroma_step_of(metadata, set);
  read_color(metadata, set, ycbcr, format);
  return format;
}

// Timecode tracks have no number.
std::optional<Ratio> essence_edit_rate(const HeaderMetadata& metadata) {
  for (const LocalSet* track : metadata.sets(kTimelineTrackSet)) {
    if (track->number(kTrackNumber).value_or(0) != 0) return ratio_of((*track)[kEditRate]);
  }
  return std::nullopt;
}

// Interop has no stereo descriptor. There only a sample rate of twice the edit rate tells of two eyes.
void describe_picture(const HeaderMetadata& metadata, const LocalSet& set, bool ycbcr, Descriptor& out) {
  if (!kJpeg2000Container.matches(set[kEssenceContainer]) && metadata.sets(kJpeg2000Set).empty()) {
    fail(Code::unsupported, "the picture is not JPEG 2000");
  }
  if (out.wrapping == kClipWrapped) {
    fail(Code::unsupported, "the picture is clip-wrapped, as no track file's is");
  }
  StreamInfo& format = out.picture.emplace(read_picture(metadata, set, ycbcr, out.wrapping));
  const std::optional<Ratio> samples = ratio_of(set[kSampleRate]);
  const auto half = samples ? Ratio::of(samples->numerator, u64(2) * samples->denominator) : samples;
  const std::optional<Ratio> edit_rate = essence_edit_rate(metadata);
  format.stereo = !metadata.sets(kStereoSet).empty() || (!format.interlaced && half && edit_rate == half);
  const auto rate = out.wrapping == kEditUnitPerField ? half
                    : edit_rate                       ? edit_rate
                    : format.stereo                   ? half
                                                      : samples;
  if (!rate || rate->value() < 1 || rate->value() > kMaxFrameRate) {
    fail(Code::limit, "the frame rate is not from 1 to ", kMaxFrameRate);
  }
  out.rate = *rate;
  out.klv_per_field = has_klv_per_field(out.wrapping);
}

// By their labels (ST 377-4), or else in the order that every cinema uses.
std::vector<Speaker> read_speakers(const HeaderMetadata& metadata, u64 count) {
  constexpr Label kCinemaChannel("060e2b34.0401010d.030201");  // ST 428-12, in the order of Speaker
  constexpr u8 kImfChannel = 0x20;                             // ST 2067-8
  constexpr Speaker kImfSpeakers[] = {Speaker::none, Speaker::left, Speaker::right,  // mono one and two
                                      Speaker::left, Speaker::right};                // left and right total
  const u16 dictionary_id = metadata.tag_of(Label("060e2b34.0101010e.01030701.01"));
  const u16 channel_id = metadata.tag_of(Label("060e2b34.0101010e.0103040a"));
  std::vector<Speaker> speakers(count, Speaker::none);
  for (const LocalSet* set : metadata.sets(kChannelLabelSet)) {
    const Bytes label = (*set)[dictionary_id];
    const u64 channel = set->number(channel_id).value_or(1) - 1;
    if (channel >= count || !kCinemaChannel.matches(label)) continue;
    if (label[11] <= u8(Speaker::center_surround)) speakers[channel] = Speaker(label[11]);
    if (label[11] == kImfChannel && label[12] < std::size(kImfSpeakers)) {
      speakers[channel] = kImfSpeakers[label[12]];
    }
  }
  if (u64(std::ranges::count(speakers, Speaker::none)) < count) return speakers;
  for (u64 i = 0; i < std::min(count, u64(Speaker::right_surround)); ++i) speakers[i] = Speaker(i + 1);
  return speakers;
}

SoundFormat read_sound(const HeaderMetadata& metadata, const LocalSet& set) {
  const std::optional<Ratio> rate = ratio_of(set[kAudioSamplingRate]);
  const u64 channels = set.number(kChannelCount).value_or(0);
  const u64 bits = set.number(kQuantizationBits).value_or(0);
  if (!rate || rate->denominator != 1 || rate->numerator > kMaxSampleRate) {
    fail(Code::limit, "the sound's rate is not a whole number up to ", kMaxSampleRate);
  }
  if (channels == 0 || channels > kMaxSoundChannels || bits <= 8 || bits > 32) {
    fail(Code::limit, "the sound has ", channels, " channels of ", bits, " bits; up to ", kMaxSoundChannels,
         " of 9 to 32 bits are read");
  }
  return {rate->numerator, u32(bits + 7) / 8, read_speakers(metadata, channels)};
}

std::optional<Uuid> read_key_id(const HeaderMetadata& metadata) {
  const auto contexts = metadata.sets(kCryptographicContextSet);
  if (contexts.empty()) return std::nullopt;
  const Bytes item = (*contexts[0])[metadata.tag_of(Label("060e2b34.01010109.02090301.02"))];
  Uuid id{};
  if (item.size() != id.size()) fail(Code::invalid, "the essence is encrypted, but no key is named");
  std::ranges::copy(item, id.begin());
  return id;
}

}  // namespace

Descriptor read_descriptor(Bytes head) {
  const HeaderMetadata metadata(head);
  const auto cdci = metadata.sets(kCdciSet);
  const auto rgba = metadata.sets(kRgbaSet);
  const auto wave = metadata.sets(kWaveSet);
  const std::size_t essences = cdci.size() + rgba.size() + wave.size();
  if (essences > 1 || !metadata.sets(kMultipleDescriptorSet).empty()) {
    fail(Code::unsupported,
         "this MXF file has several essences, and so is no track file; mxfdemux reads those");
  }
  if (essences == 0) fail(Code::unsupported, "the header describes neither a picture nor PCM sound");

  const LocalSet& set = *(!cdci.empty() ? cdci : !rgba.empty() ? rgba : wave).front();
  Descriptor descriptor{.has_channel_labels = !metadata.sets(kChannelLabelSet).empty(),
                        .key_id = read_key_id(metadata)};
  if (const Bytes container = set[kEssenceContainer]; container.size() == 16) {
    descriptor.wrapping = container[14];
  }
  if (wave.empty()) {
    describe_picture(metadata, set, !cdci.empty(), descriptor);
  } else {
    descriptor.sound = read_sound(metadata, set);
    descriptor.rate = {descriptor.sound->rate, 1};
  }
  return descriptor;
}

}  // namespace jp2cuda::media
