#include "core/media/playlists/composition.h"

#include <algorithm>

#include "core/media/playlists/conform.h"

namespace jp2cuda::media {
namespace {

Composition of_track_file(const std::filesystem::path& path, const Keys& keys) {
  const auto file = std::make_shared<const TrackFile>(path, keys);
  const Descriptor& descriptor = file->descriptor();
  Composition composition;
  if (file->length() == 0) fail(Code::invalid, path.filename().string(), ": it has no samples");
  Timeline& timeline = descriptor.sound ? composition.sound : composition.picture;
  timeline.rate = descriptor.rate;
  timeline.clips.push_back({.source = {file}, .end = file->length(), .period = file->length()});
  if (!file->warning().empty()) {
    composition.warnings.push_back(path.filename().string() + ": " + file->warning());
    if (descriptor.picture && file->is_cut()) composition.lost_frames = composition.warnings.back();
  }
  return composition;
}

Composition of_folder(const std::filesystem::path& path, const std::string& choice, const Keys& keys) {
  const Folder folder(path);
  Composition composition = conform(read_playlist(folder.choose_playlist(choice)), folder, keys);
  composition.from_folder = true;
  return composition;
}

}  // namespace

const Clip& Timeline::clip_at(u64 position) const {
  return *std::ranges::upper_bound(clips, position, {}, &Clip::end);
}

void Timeline::check_keys() const {
  std::set<const TrackFile*> checked{nullptr};
  for (const Clip& clip : clips) {
    for (const TrackFile* file : {clip.source.file.get(), clip.right_eye.file.get()}) {
      if (checked.insert(file).second) file->check_key();
    }
  }
}

Composition Composition::open(const Location& location) {
  const Keys keys = location.keys.empty() ? Keys() : read_keys(location.keys);
  const std::filesystem::path& path = location.path;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return of_folder(path, location.playlist, keys);
  switch (role_of(path)) {
    case FileRole::track_file: return of_track_file(path, keys);
    case FileRole::playlist: return conform(read_playlist(path), Folder::around(path), keys);
    case FileRole::asset_map: return of_folder(("." / path).parent_path(), location.playlist, keys);
    case FileRole::other: break;
  }
  fail(Code::invalid, path.filename().string(), ": not an MXF track file, a playlist or a package's folder");
}

std::span<u8> Composition::read_frame(u64 frame, Eye eye, const Allocate& allocate) const {
  const Clip& clip = picture.clip_at(frame);
  const Clip::Source& source = eye == Eye::right && clip.right_eye.file ? clip.right_eye : clip.source;
  return source.file->read_frame(source.entry_point + (frame - clip.start) % clip.period, eye, allocate);
}

void Composition::read_samples(u64 first, std::span<u8> out) const {
  const Clip& clip = sound.clip_at(first);
  if (clip.silent) return std::fill(out.begin(), out.end(), 0);
  const u64 block = clip.descriptor().sound->block_bytes();
  for (u64 within = (first - clip.start) % clip.period; !out.empty(); within = 0) {
    const u64 bytes = std::min<u64>(out.size(), (clip.period - within) * block);
    clip.source.file->read_samples(clip.source.entry_point + within, out.first(bytes));
    out = out.subspan(bytes);
  }
}

}  // namespace jp2cuda::media
