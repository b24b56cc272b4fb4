// An input and its pictures: a JPEG 2000 file, or a package, playlist or track file.
#pragma once

#include "core/cli/frame.h"
#include "core/cli/options.h"
#include "core/media/playlists/composition.h"

namespace jp2cuda::cli {

// Whether it is a folder, or one of the files that a package is made of.
bool is_package(const Path& path);

class Input {
 public:
  // A large file is read by ranges, and so is any of which only a part is wanted.
  Input(const Path& path, const Options& options);

  const Path& path() const { return path_; }
  bool has_playlists() const { return has_playlists_; }                           // to choose from
  const media::Composition* composition() const { return composition_.get(); }  // null if it is no package

  // Without an index it is the first. Any threads may call it, and the frame may outlive the input.
  CodedFrame open(std::optional<std::uint64_t> index) const;

  std::uint64_t picture_count(const CodedFrame& any) const;

  // What a user should be told of the input, and of that frame's headers.
  std::vector<std::string> warnings(const CodedFrame& frame) const;

  // Finds the pictures of files that are joined end to end, so that each then opens at once. Junk between
  // them counts as a picture that cannot be opened.
  // Returns how many pictures there are.
  std::uint64_t cut_into_pictures();

 private:
  void read_all(std::FILE* file, std::size_t expected);
  CodedFrame open_frame(std::uint64_t index) const;

  Path path_;
  media::Eye eye_;
  std::shared_ptr<const media::Composition> composition_;
  bool has_playlists_ = false;
  bool by_ranges_ = false;
  std::shared_ptr<const void> buffer_;
  Bytes bytes_;
  std::vector<Bytes> pictures_;
};

}  // namespace jp2cuda::cli
