// A package's folder: its asset map, which gives each asset's file, and its playlists.
#pragma once

#include <filesystem>
#include <map>

#include "core/media/playlists/playlist.h"

namespace jp2cuda::media {

enum class FileRole { other, track_file, playlist, asset_map };

// Enough of a file's start to tell its role.
constexpr std::size_t kRoleBytes = 4096;

// Any MXF file is taken for a track file here.
FileRole role_of(Bytes head);
FileRole role_of(const std::filesystem::path& file);

// For each asset, the path of each of its chunks, as it is written.
using AssetMap = std::map<Uuid, std::vector<std::string>>;
AssetMap parse_asset_map(Bytes xml);

std::optional<std::filesystem::path> asset_map_in(const std::filesystem::path& folder);

class Folder {
 public:
  // Throws if it has no asset map.
  explicit Folder(const std::filesystem::path& path);

  // The folder that a playlist belongs to: its own, or the one above if only that has an asset map.
  static Folder around(const std::filesystem::path& playlist);

  // Throws, naming the id, unless it is a file within the folder, even once links are followed.
  std::filesystem::path file_of(const Uuid& asset) const;

  // Its asset map, its volume index and the assets that are there. Empty if the folder is no package's.
  static std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

  // By id or file name; or the only one, if `choice` is empty. The error lists those that there are.
  std::filesystem::path choose_playlist(const std::string& choice) const;

 private:
  std::filesystem::path path_;
  AssetMap assets_;
};

Playlist read_playlist(const std::filesystem::path& file);

}  // namespace jp2cuda::media
