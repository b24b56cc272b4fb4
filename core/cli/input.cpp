#include "core/cli/input.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/cli/errors.h"
#include "core/cli/frame_planes.h"
#include "core/media/playlists/folder.h"

namespace jp2cuda::cli {
namespace {

constexpr std::size_t kMaxBytesReadWhole = 4 << 20;
constexpr std::size_t kFirstReadBytes = 64 << 10;

[[noreturn]] void fail_to_read() { throw std::runtime_error(std::strerror(errno)); }

std::size_t size_if_regular(std::FILE* file) {
  FileStatus status{};
  if (fstat(fileno(file), &status) != 0) fail_to_read();
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool wants_part(const Options& options) {
  const Selection& selection = options.selection;
  return options.action == Options::Action::info || selection.region || selection.reduce || selection.layers;
}

}  // namespace

bool is_package([[maybe_unused]] const Path& path) {
#if JP2CUDA_PACKAGES
  const std::optional<FileStatus> status = is_standard_stream(path) ? std::nullopt : input_status(path);
  if (!status || !S_ISREG(status->st_mode)) return status && S_ISDIR(status->st_mode);
  const Result<media::FileRole> role = guarded([&] { return media::role_of(path); });
  return role.ok() && *role != media::FileRole::other;
#else
  return false;
#endif
}

Input::Input(const Path& path, const Options& options) : path_(path), eye_(options.eye) {
#if JP2CUDA_PACKAGES
  if (is_package(path)) {
    composition_ = std::make_shared<media::Composition>(
        media::Composition::open({path, options.playlist, options.keys}));
    has_playlists_ =
        std::filesystem::is_directory(path) || media::role_of(path) == media::FileRole::asset_map;
    if (options.format == FileFormat::y4m && !options.index) composition_->picture.check_keys();
    return;
  }
#endif
  const File file(is_standard_stream(path) ? fdopen(dup(STDIN_FILENO), "rb")
                                           : std::fopen(path.c_str(), "rb"));
  if (!file) fail_to_read();
  const std::size_t size = size_if_regular(file.get());
  const bool is_video = options.format == FileFormat::y4m && !options.index;
  by_ranges_ = size > 0 && !is_standard_stream(path) && !is_video &&
               (size >= kMaxBytesReadWhole || wants_part(options));
  if (by_ranges_) return;
  read_all(file.get(), size);
  if (size_if_regular(file.get()) < size) throw std::runtime_error("the file shrank while it was being read");
}

// A device may never end, so it stops as soon as it can tell that the bytes are not JPEG 2000. Unlike a
// vector, realloc grows a large buffer without holding two copies of it.
void Input::read_all(std::FILE* file, std::size_t expected) {
  const auto buffer = std::shared_ptr<std::uint8_t*>(new std::uint8_t*(), [](std::uint8_t** memory) {
    std::free(*memory);
    delete memory;
  });
  buffer_ = buffer;
  for (std::size_t capacity = expected > 0 ? std::min(expected + 1, kFirstReadBytes) : kFirstReadBytes;;
       capacity = capacity <= expected ? expected + 1 : 2 * capacity) {
    capacity = std::min<std::uint64_t>(capacity, max_picture_bytes());
    const std::size_t size = bytes_.size();
    if (capacity == size) {
      throw std::runtime_error("the input takes over half of this host's memory, " +
                               std::to_string(capacity >> 20) + " MB");
    }
    void* grown = std::realloc(*buffer, capacity);
    if (!grown) {
      throw std::runtime_error("out of host memory for " + std::to_string(capacity >> 20) + " MB of input");
    }
    *buffer = static_cast<std::uint8_t*>(grown);
    bytes_ = {*buffer, size + std::fread(*buffer + size, 1, capacity - size, file)};
    if (std::ferror(file)) fail_to_read();
    if (bytes_.size() < capacity || (capacity >= kFirstReadBytes && sniff(bytes_) == FileKind::unknown)) {
      return;
    }
  }
}

std::uint64_t Input::cut_into_pictures() {
  if (composition_) return composition_->picture.length();
  Framer framer;
  std::size_t junk = 0;
  const auto end_junk = [&](const std::uint8_t* end) {
    const Bytes bytes(end - junk, junk);
    // Zeros are padding, unless there is room in them for a frame and more frames follow.
    const bool may_pad =
        end == bytes_.data() + bytes_.size() || (!pictures_.empty() && junk < pictures_.back().size() / 2);
    const bool is_padding = may_pad && std::ranges::count(bytes, 0) == std::ssize(bytes);
    if (std::exchange(junk, 0) > Framer::kMinFrameBytes && !is_padding) pictures_.push_back(bytes);
  };
  Bytes rest = bytes_;
  while (const auto cut = framer.next(rest, true)) {
    if (cut->junk) junk += cut->skipped;
    if (cut->length > 0) {
      end_junk(rest.data() + cut->skipped);
      pictures_.push_back(rest.subspan(cut->skipped, cut->length));
    }
    rest = rest.subspan(cut->skipped + cut->length);
  }
  end_junk(rest.data());
  if (pictures_.size() > 1) return pictures_.size();
  pictures_.clear();  // it may be a JPX file, whose pictures are opened by index
  return open(0).image().picture_count();
}

CodedFrame Input::open(std::optional<std::uint64_t> index) const {
  if (composition_) return open_frame(index.value_or(0));
  const std::optional<std::uint32_t> choice = index;
  if (by_ranges_) return {{value_of(Image::open_file(path_, choice))}};
  if (!pictures_.empty()) {
    const Bytes picture = pictures_.at(index.value_or(0));
    return {{value_of(Image::open(picture, buffer_))}, {}, picture};
  }
  return {{value_of(choice ? Image::open_picture(bytes_, *choice, buffer_) : Image::open(bytes_, buffer_))},
          {},
          bytes_};
}

CodedFrame Input::open_frame([[maybe_unused]] std::uint64_t index) const {
  CodedFrame frame;
#if JP2CUDA_PACKAGES
  const std::uint64_t count = composition_->picture.length();
  if (count == 0) throw std::runtime_error("it has sound, and no picture");
  if (index >= count) {
    throw std::runtime_error(concat("there is no frame ", index, ": it has ", count, ", counted from 0"));
  }
  std::shared_ptr<std::uint8_t[]> memory;
  composition_->read_frame(index, eye_, [&](std::size_t size) {
    memory.reset(new std::uint8_t[size]);
    frame.bytes = {memory.get(), size};
    return std::span(memory.get(), size);
  });
  frame.format = composition_->picture.clip_at(index).descriptor().picture;
  frame.fields = {value_of(Image::open_picture(frame.bytes, 0, memory))};
  if (frame.format->interlaced && frame.image().picture_count() == 2) {
    const Image second = value_of(Image::open_picture(frame.bytes, 1, memory));
    if (second.header().size != frame.image().header().size ||
        second.header().channels != frame.image().header().channels) {
      throw std::runtime_error("the frame's two fields differ in size or in channels");
    }
    frame.fields.insert(frame.format->bottom_field_first ? frame.fields.begin() : frame.fields.end(), second);
  }
#endif
  return frame;
}

std::uint64_t Input::picture_count(const CodedFrame& any) const {
  if (composition_) return composition_->picture.length();
  return pictures_.empty() ? any.image().picture_count() : pictures_.size();
}

std::vector<std::string> Input::warnings(const CodedFrame& frame) const {
  std::vector<std::string> all = frame.image().warnings();
  if (composition_) all.insert(all.begin(), composition_->warnings.begin(), composition_->warnings.end());
  return all;
}

}  // namespace jp2cuda::cli
