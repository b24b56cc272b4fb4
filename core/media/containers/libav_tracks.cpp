#include "core/media/containers/libav_tracks.h"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <cmath>
#include <cstring>

namespace jp2cuda::media {
namespace {

template <class T>
const T* side_data(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
  const AVPacketSideData* found =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, type);
  return found ? reinterpret_cast<const T*>(found->data) : nullptr;
#else
  return reinterpret_cast<const T*>(av_stream_get_side_data(&stream, type, nullptr));
#endif
}

template <class T>
T in_units(AVRational value, double units) {
  const double count = value.den > 0 ? std::round(av_q2d(value) * units) : 0;
  return T(std::clamp<double>(count, 0, std::numeric_limits<T>::max()));
}

// libavformat stores any number from the file in these enums, and C++ must not read such a one as the enum.
template <class Enum>
u32 code_in(const Enum& field) {
  static_assert(sizeof(Enum) == sizeof(u32));
  u32 code = 0;
  std::memcpy(&code, &field, sizeof(code));
  return code;
}

void describe_light(const AVStream& stream, StreamInfo& out) {
  const auto* display = side_data<AVMasteringDisplayMetadata>(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
  if (display && display->has_luminance) {
    const auto point = [](const AVRational(&xy)[2]) {
      return MasteringDisplay::Chromaticity{in_units<u16>(xy[0], 50000), in_units<u16>(xy[1], 50000)};
    };
    const auto& primaries = display->display_primaries;
    out.set_mastering_display({{point(primaries[0]), point(primaries[1]), point(primaries[2])},
                               point(display->white_point),
                               in_units<u32>(display->max_luminance, 10000),
                               in_units<u32>(display->min_luminance, 10000)});
  }
  if (const auto* light = side_data<AVContentLightMetadata>(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL)) {
    out.light_level = {u16(std::min(light->MaxCLL, 0xFFFFU)), u16(std::min(light->MaxFALL, 0xFFFFU))};
  }
}

Speaker speaker_of(AVChannel channel) {
  switch (channel) {
    case AV_CHAN_FRONT_LEFT:
    case AV_CHAN_STEREO_LEFT: return Speaker::left;
    case AV_CHAN_FRONT_RIGHT:
    case AV_CHAN_STEREO_RIGHT: return Speaker::right;
    case AV_CHAN_FRONT_CENTER: return Speaker::center;
    case AV_CHAN_LOW_FREQUENCY: return Speaker::lfe;
    case AV_CHAN_BACK_LEFT: return Speaker::left_rear;
    case AV_CHAN_BACK_RIGHT: return Speaker::right_rear;
    case AV_CHAN_SIDE_LEFT: return Speaker::left_side;
    case AV_CHAN_SIDE_RIGHT: return Speaker::right_side;
    case AV_CHAN_FRONT_LEFT_OF_CENTER: return Speaker::left_center;
    case AV_CHAN_FRONT_RIGHT_OF_CENTER: return Speaker::right_center;
    case AV_CHAN_BACK_CENTER: return Speaker::center_surround;
    default: return Speaker::none;
  }
}

}  // namespace

// libavutil numbers primaries, transfers and matrices as H.273 does. The flag of an MP4 file says limited
// range wherever its writer did not know, so of RGB that is not believed.
StreamInfo describe_picture_stream(const AVStream& stream, ContainerKind kind) {
  const AVCodecParameters& codec = *stream.codecpar;
  StreamInfo info{.size = {u32(std::max(codec.width, 0)), u32(std::max(codec.height, 0))}};
  if (const AVRational rate = stream.avg_frame_rate; rate.num > 0 && rate.den > 0) {
    info.rate = Ratio::of(rate.num, rate.den);
  }
  for (const AVRational aspect : {codec.sample_aspect_ratio, stream.sample_aspect_ratio}) {
    if (aspect.num > 0 && aspect.den > 0) info.set_pixel_aspect(aspect.num, aspect.den);
  }
  info.interlaced = codec.field_order > AV_FIELD_PROGRESSIVE;
  info.bottom_field_first = codec.field_order == AV_FIELD_BB || codec.field_order == AV_FIELD_BT;

  const auto stated = [](u32 code) { return code == 0 || code == 3 ? kUnspecifiedCode : code; };
  info.color.in_container = true;
  info.color.colorimetry = {Colorimetry::Primaries(stated(code_in(codec.color_primaries))),
                            Colorimetry::Transfer(stated(code_in(codec.color_trc)))};
  const u32 matrix = code_in(codec.color_space);
  info.set_matrix(matrix == AVCOL_SPC_RGB ? 0 : stated(matrix));
  const u32 range = code_in(codec.color_range);
  if (range == AVCOL_RANGE_JPEG ||
      (range == AVCOL_RANGE_MPEG && (info.matrix_code != 0 || kind != ContainerKind::quicktime))) {
    info.color.coding.full_range = range == AVCOL_RANGE_JPEG;
  }
  describe_light(stream, info);
  return info;
}

void describe_sound_stream(const AVStream& stream, Demuxer::Tracks& out) {
  const AVCodecParameters& codec = *stream.codecpar;
  const AVCodecID id = codec.codec_id;
  out.is_big_endian =
      id == AV_CODEC_ID_PCM_S16BE || id == AV_CODEC_ID_PCM_S24BE || id == AV_CODEC_ID_PCM_S32BE;
  if (!out.is_big_endian && id != AV_CODEC_ID_PCM_S16LE && id != AV_CODEC_ID_PCM_S24LE &&
      id != AV_CODEC_ID_PCM_S32LE) {
    fail(Code::unsupported, "it is ", avcodec_get_name(id), ", and only integer PCM is read");
  }
  SoundFormat format = SoundFormat::of(std::max(codec.sample_rate, 0), av_get_bits_per_sample(id),
                                       std::max(codec.ch_layout.nb_channels, 0));
  for (u32 i = 0; i < format.channels.size(); ++i) {
    format.channels[i] = speaker_of(av_channel_layout_channel_from_index(&codec.ch_layout, i));
  }
  if (std::ranges::count(format.channels, Speaker::none) == std::ssize(format.channels)) {
    format.assume_speakers();
  }
  out.sound = std::move(format);
}

}  // namespace jp2cuda::media
