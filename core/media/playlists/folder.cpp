#include "core/media/playlists/folder.h"

#include <algorithm>
#include <utility>

#include "core/media/mxf/partitions.h"
#include "core/media/playlists/xml.h"
#include "jp2cuda/framer.h"

namespace jp2cuda::media {
namespace {

namespace fs = std::filesystem;

// Disks that have been through Windows or ISO 9660 may have it in either case. Interop's has no suffix.
std::optional<fs::path> fixed_name_in(const fs::path& folder, const std::string& stem) {
  std::error_code ignored;
  std::optional<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = lower_case(entry.path().filename().string());
    if (name == stem + ".xml" || (name == stem && !found)) found = entry.path();
  }
  return found;
}

// A path is a URI, whose root in Interop is the package's folder.
std::string without_scheme(const std::string& uri) {
  constexpr std::string_view kScheme = "file://";
  if (!lower_case(uri).starts_with(kScheme)) return uri;
  return uri.substr(std::min(uri.find_first_not_of('/', kScheme.size()), uri.size()));
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::string title_of(const fs::path& playlist) {
  const Result<std::string> title = guarded([&] { return read_playlist(playlist).title; });
  return title.ok() ? *title : "unreadable";
}

}  // namespace

std::optional<fs::path> asset_map_in(const fs::path& folder) { return fixed_name_in(folder, "assetmap"); }

FileRole role_of(Bytes head) {
  if (head.size() >= 16 && kHeaderPartitionKey.matches(head.first(16))) return FileRole::track_file;
  const std::string root = sniff(head) == FileKind::unknown ? root_name(head) : "";
  return root == "CompositionPlaylist" ? FileRole::playlist
         : root == "AssetMap"          ? FileRole::asset_map
                                       : FileRole::other;
}

FileRole role_of(const fs::path& file) {
  return naming(file, [&] { return role_of(File(file).read_up_to(0, kRoleBytes)); });
}

AssetMap parse_asset_map(Bytes xml) {
  const XmlElement root = parse_xml(xml);
  if (root.name() != "AssetMap") root.reject("is not an AssetMap");
  AssetMap assets;
  for (const XmlElement& asset : root["AssetList"].children("Asset")) {
    std::vector<std::string> paths;
    for (const XmlElement& chunk : asset["ChunkList"].children("Chunk")) {
      paths.push_back(chunk["Path"].text());
    }
    assets.emplace(asset.uuid("Id"), std::move(paths));
  }
  return assets;
}

Playlist read_playlist(const fs::path& file) {
  return naming(file, [&] { return parse_playlist(read_xml_file(file)); });
}

Folder::Folder(const fs::path& path) {
  std::error_code error;
  path_ = fs::canonical(path, error);
  const std::optional<fs::path> map = asset_map_in(path_);
  if (!map) fail(Code::bad_request, "the folder ", path.string(), " has no ASSETMAP.xml or ASSETMAP");
  assets_ = naming(*map, [&] { return parse_asset_map(read_xml_file(*map)); });
}

Folder Folder::around(const fs::path& playlist) {
  const fs::path own = playlist.has_parent_path() ? playlist.parent_path() : ".";
  return Folder(!asset_map_in(own) && asset_map_in(own / "..") ? own / ".." : own);
}

fs::path Folder::file_of(const Uuid& asset) const {
  const std::string name = "the asset " + to_string(asset);
  const auto listed = assets_.find(asset);
  if (listed == assets_.end()) {
    fail(Code::bad_request, name, " is not in this package, which may be a supplement to another");
  }
  if (listed->second.size() != 1) fail(Code::unsupported, name, " is not in one chunk");
  const std::string written = without_scheme(listed->second.front());
  // Not every writer escapes its paths.
  for (const std::string& relative : {written, unescape_uri(written)}) {
    std::error_code missing;
    fs::path real = fs::canonical(path_ / relative, missing);
    if (!is_within(missing ? (path_ / relative).lexically_normal() : real, path_)) {
      fail(Code::invalid, name, " has a path that leads outside the package's folder: ", written);
    }
    if (!missing) return real;
  }
  fail(Code::bad_request, name, " is missing: there is no file ", written);
}

std::vector<fs::path> Folder::files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  const std::optional<fs::path> map = asset_map_in(folder);
  if (!map) return files;
  files.push_back(*map);
  if (const std::optional<fs::path> index = fixed_name_in(folder, "volindex")) files.push_back(*index);
  const Result<Folder> package = guarded([&] { return Folder(folder); });
  if (!package.ok()) return files;
  for (const auto& asset : package->assets_) {
    if (const auto file = guarded([&] { return package->file_of(asset.first); }); file.ok()) {
      files.push_back(*file);
    }
  }
  return files;
}

fs::path Folder::choose_playlist(const std::string& choice) const {
  std::vector<std::pair<Uuid, fs::path>> playlists;
  std::string unreadable;
  for (const auto& asset : assets_) {
    try {
      const fs::path file = file_of(asset.first);
      if (role_of(file) == FileRole::playlist) playlists.emplace_back(asset.first, file);
    } catch (const Error& error) {
      unreadable = concat("; ", error.what());  // which matters only if it was the playlist
    }
  }
  if (playlists.empty()) fail(Code::bad_request, "the package has no playlist", unreadable);
  for (const auto& [id, file] : playlists) {
    if (choice.empty() ? playlists.size() == 1
                       : parse_uuid(choice) == id || fs::path(choice).filename() == file.filename()) {
      return file;
    }
  }
  constexpr std::size_t kMaxListed = 100;
  std::string list = playlists.size() > kMaxListed ? concat(" (of ", playlists.size(), ")") : "";
  playlists.resize(std::min(playlists.size(), kMaxListed));
  const char* separator = ": ";
  for (const auto& [id, file] : playlists) {
    list += concat(std::exchange(separator, "; "), to_string(id), " ", file.filename().string(), " \"",
                   title_of(file), "\"");
  }
  fail(Code::bad_request,
       choice.empty() ? "the package has several playlists" : "there is no playlist " + choice,
       "; choose one by id or file name", list);
}

}  // namespace jp2cuda::media
