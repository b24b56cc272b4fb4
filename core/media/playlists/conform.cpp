#include "core/media/playlists/conform.h"

#include <algorithm>

#include "core/media/bounds.h"

namespace jp2cuda::media {
namespace {

class Conformer {
 public:
  Conformer(const Folder& folder, const Keys& keys, Composition& out)
      : folder_(folder), keys_(keys), out_(out) {}

  void add_reel(const Reel& reel);
  void pad_sound();

 private:
  std::shared_ptr<const TrackFile> open(const Uuid& asset, bool sound);
  void add_picture(const Resource& resource, bool ends_reel);
  void add_sound(const Resource& resource, u64 reel_start, bool has_picture);
  u64 available(const Clip::Source& source, u64 wanted);
  void add_silence(u64 end, const Clip::Source& like);
  void warn(const std::string& text);

  u64 sample_at(u64 frame) const { return rescale(frame, out_.picture.rate, out_.sound.rate); }

  const Folder& folder_;
  const Keys& keys_;
  Composition& out_;
  std::map<Uuid, std::shared_ptr<const TrackFile>> files_;
  u64 reel_number_ = 0;
};

std::string name_of(const Clip::Source& source) { return source.file->path().filename().string(); }

void append(Timeline& timeline, Clip clip, u64 repeats) {
  if (clip.period == 0 || repeats == 0) return;
  clip.start = timeline.length();
  if ((double(clip.start) + double(clip.period) * double(repeats)) / timeline.rate.value() > kMaxSeconds) {
    fail(Code::limit, "the playlist lasts more than ", kMaxSeconds / 3600, " hours");
  }
  clip.end = clip.start + clip.period * repeats;
  timeline.clips.push_back(std::move(clip));
}

void Conformer::warn(const std::string& text) {
  constexpr std::size_t kMaxWarnings = 100;
  if (out_.warnings.size() < kMaxWarnings) out_.warnings.push_back(text);
}

std::shared_ptr<const TrackFile> Conformer::open(const Uuid& asset, bool sound) {
  std::shared_ptr<const TrackFile>& file = files_[asset];
  if (!file) {
    if (files_.size() > kMaxTrackFiles) {
      fail(Code::limit, "the playlist uses more than ", kMaxTrackFiles, " track files");
    }
    file = std::make_shared<const TrackFile>(folder_.file_of(asset), keys_);
    if (!file->warning().empty()) warn(name_of({file}) + ": " + file->warning());
  }
  if (file->descriptor().sound.has_value() != sound) {
    fail(Code::invalid, "reel ", reel_number_, " takes its ", sound ? "sound" : "picture", " from ",
         name_of({file}), ", which has none");
  }
  return file;
}

u64 Conformer::available(const Clip::Source& source, u64 wanted) {
  const u64 length = source.file->length();
  const u64 there = length - std::min(source.entry_point, length);
  if (there < wanted) {
    const bool picture = source.file->descriptor().picture.has_value();
    const std::string text = concat("reel ", reel_number_, " has a duration past the end of ",
                                    name_of(source), ": of its ", wanted, picture ? " frames" : " samples",
                                    " from ", source.entry_point, " on, ", there, " are there");
    warn(text);
    if (picture && out_.lost_frames.empty()) out_.lost_frames = text;
  }
  return std::min(wanted, there);
}

// A picture that falls short shortens its reel. In the middle of one, that would put the sound out of step.
void Conformer::add_picture(const Resource& resource, bool ends_reel) {
  const Ratio rate = resource.edit_rate;
  if (rate.value() < 1 || rate.value() > kMaxFrameRate) {
    fail(Code::limit, "reel ", reel_number_, " has a frame rate that is not from 1 to ", kMaxFrameRate);
  }
  if (!out_.picture.clips.empty() && rate != out_.picture.rate) {
    fail(Code::unsupported, "reel ", reel_number_, " changes the frame rate from ", out_.picture.rate, " to ",
         rate);
  }
  out_.picture.rate = rate;
  Clip clip{.source = {open(resource.start.asset, false), resource.start.entry_point}};
  clip.period = available(clip.source, resource.duration);
  if (const auto& right = resource.right_eye) {
    clip.right_eye = {open(right->asset, false), right->entry_point};
    clip.period = available(clip.right_eye, clip.period);
  }
  if (clip.period < resource.duration && (!ends_reel || resource.repeats > 1)) {
    fail(Code::invalid, "reel ", reel_number_, " has a duration past the end of ", name_of(clip.source),
         ", and more follows it");
  }
  append(out_.picture, std::move(clip), resource.repeats);
}

void Conformer::add_silence(u64 end, const Clip::Source& like) {
  const u64 length = out_.sound.length();
  if (end > length) append(out_.sound, {.source = like, .period = end - length, .silent = true}, 1);
}

void Conformer::add_sound(const Resource& resource, u64 reel_start, bool has_picture) {
  Timeline& sound = out_.sound;
  Clip clip{.source = {open(resource.start.asset, true)}};
  const Ratio rate = clip.descriptor().rate;
  if (!sound.clips.empty() && rate != sound.rate) {
    fail(Code::unsupported, "reel ", reel_number_, " changes the sound's rate from ", sound.rate.numerator,
         " to ", rate.numerator);
  }
  sound.rate = rate;
  add_silence(sample_at(reel_start), clip.source);

  clip.source.entry_point = rescale(resource.start.entry_point, resource.edit_rate, rate);
  const u64 wanted = rescale(resource.duration, resource.edit_rate, rate);
  const u64 room = has_picture ? sample_at(out_.picture.length()) - sound.length() : ~u64(0);
  clip.period = available(clip.source, wanted);
  if (clip.period < wanted && resource.repeats > 1) {
    fail(Code::invalid, "reel ", reel_number_, " repeats a duration past the end of ", name_of(clip.source));
  }
  const u64 start = sound.length();
  if (clip.period > 0) {
    const u64 whole_repeats = std::min(resource.repeats, room / clip.period);
    append(sound, clip, whole_repeats);
    clip.period = room % clip.period;
    append(sound, clip, whole_repeats < resource.repeats ? 1 : 0);
  }
  if (has_picture) add_silence(start + std::min(wanted, room), clip.source);
}

void Conformer::add_reel(const Reel& reel) {
  ++reel_number_;
  const u64 start = out_.picture.length();
  for (const Resource& resource : reel.picture) add_picture(resource, &resource == &reel.picture.back());
  for (const Resource& resource : reel.sound) add_sound(resource, start, !reel.picture.empty());
}

void Conformer::pad_sound() {
  if (out_.sound.clips.empty()) return;
  add_silence(sample_at(out_.picture.length()), Clip::Source(out_.sound.clips.back().source));
}

}  // namespace

Composition conform(Playlist playlist, const Folder& folder, const Keys& keys) {
  const auto lacks_picture = [](const Reel& reel) { return reel.picture.empty(); };
  const auto first_without = std::ranges::find_if(playlist.reels, lacks_picture);
  if (first_without != playlist.reels.end() && !std::ranges::all_of(playlist.reels, lacks_picture)) {
    fail(Code::unsupported, "reel ", first_without - playlist.reels.begin() + 1, " has no picture");
  }
  Composition composition;
  Conformer conformer(folder, keys, composition);
  for (const Reel& reel : playlist.reels) conformer.add_reel(reel);
  conformer.pad_sound();
  if (composition.picture.clips.empty() && composition.sound.clips.empty()) {
    fail(Code::invalid, "the playlist has nothing to play",
         composition.warnings.empty() ? "" : ": " + composition.warnings.back());
  }
  for (const std::string& kind : playlist.skipped) composition.warnings.push_back("skipped: " + kind);
  composition.playlist = std::move(playlist);
  return composition;
}

}  // namespace jp2cuda::media
