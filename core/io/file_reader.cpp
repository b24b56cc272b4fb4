#include "core/io/file_reader.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace jp2cuda {
namespace {

Status shrinkage() { return {Code::truncated, "the file shrank while it was being read"}; }

class OpenFile {
 public:
  // It does not wait for a pipe's writer.
  explicit OpenFile(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw OpenError(path, errno);
  }
  ~OpenFile() { close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  struct stat facts() const {
    struct stat now {};
    if (fstat(descriptor_, &now) != 0) fail(Code::read_failed, std::generic_category().message(errno));
    return now;
  }

  // Descriptors are given out from 0 up.
  bool are_descriptors_scarce() const {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && rlim_t(descriptor_) > limit.rlim_cur / 2;
  }

  Result<std::size_t> read_at(u64 offset, std::span<u8> into) const {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, into.data(), into.size(), off_t(offset)));
    if (count < 0) return Status{Code::read_failed, std::generic_category().message(errno)};
    if (count == 0) return shrinkage();
    return std::size_t(count);
  }

  void advise(u64 offset, u64 length, int advice) const {
    posix_fadvise(descriptor_, off_t(offset), off_t(length), advice);
  }

 private:
  int descriptor_;
};

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool is_same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// It reads, where a mapping would raise SIGBUS if the file shrank. A batch may have more images than a
// process has descriptors, so once those are scarce the file is opened again for each read.
class FileReader final : public RangeReader {
 public:
  explicit FileReader(std::string path)
      : path_(std::move(path)), file_(std::in_place, path_), facts_(file_->facts()) {
    if (!S_ISREG(facts_.st_mode)) throw OpenError(path_, S_ISDIR(facts_.st_mode) ? EISDIR : ESPIPE);
    if (size() <= kMaxReadWhole) return;
    if (file_->are_descriptors_scarce()) {
      path_ = std::filesystem::absolute(path_);
      file_.reset();
    } else {
      file_->advise(0, 0, POSIX_FADV_RANDOM);  // the kernel's reading ahead would be wasted
    }
  }

  u64 size() const override { return u64(facts_.st_size); }
  Traits traits() const override { return {.is_local = true}; }

  void will_read(u64 offset, u64 length) const override {
    if (file_) file_->advise(offset, length, POSIX_FADV_WILLNEED);
  }

  Result<std::size_t> read_at(u64 offset, std::span<u8> into) const override {
    if (into.empty()) return std::size_t{0};
    if (file_) return read_unchanged(*file_, offset, into);
    const auto again = guarded([&] { return std::make_unique<OpenFile>(path_); });
    if (!again.ok()) return again.status();
    return read_unchanged(**again, offset, into);
  }

 private:
  // A write sets the file's times before its bytes, so looking afterwards misses none.
  Result<std::size_t> read_unchanged(const OpenFile& file, u64 offset, std::span<u8> into) const {
    Result<std::size_t> count = file.read_at(offset, into);
    const struct stat now = file.facts();
    if (!is_same_file(now, facts_)) {
      return Status{Code::read_failed, concat(path_, " has been replaced since it was opened")};
    }
    if (!count.ok()) return count;
    if (now.st_size < facts_.st_size) return shrinkage();
    if (has_been_written(now)) {
      return Status{Code::read_failed, concat(path_, " has been rewritten since it was opened")};
    }
    return count;
  }

  // A writer can set the time of modification back, but not that of the last change. That one also moves when
  // the file is renamed, linked or unlinked, or gets another mode or owner, and those do no harm.
  bool has_been_written(const struct stat& now) const {
    if (now.st_size != facts_.st_size || !is_same_time(now.st_mtim, facts_.st_mtim)) return true;
    if (is_same_time(now.st_ctim, facts_.st_ctim)) return false;
    struct stat named {};
    return now.st_nlink == facts_.st_nlink && now.st_mode == facts_.st_mode && now.st_uid == facts_.st_uid &&
           now.st_gid == facts_.st_gid && stat(path_.c_str(), &named) == 0 && is_same_file(named, now);
  }

  std::string path_;
  std::optional<OpenFile> file_;
  struct stat facts_;
};

class RangeOfFile final : public RangeReader {
 public:
  RangeOfFile(std::shared_ptr<const RangeReader> file, const ByteRange& range)
      : file_(std::move(file)), range_(range) {}

  u64 size() const override { return range_.length; }
  Traits traits() const override { return file_->traits(); }
  void will_read(u64 offset, u64 length) const override { file_->will_read(range_.offset + offset, length); }

  Result<std::size_t> read_at(u64 offset, std::span<u8> into) const override {
    return file_->read_at(range_.offset + offset, into);
  }

 private:
  std::shared_ptr<const RangeReader> file_;
  ByteRange range_;
};

}  // namespace

std::shared_ptr<const RangeReader> open_file_reader(const std::string& path) {
  return std::make_shared<FileReader>(path);
}

std::shared_ptr<const RangeReader> range_of(std::shared_ptr<const RangeReader> file, const ByteRange& range) {
  return std::make_shared<RangeOfFile>(std::move(file), range);
}

std::shared_ptr<const RangeReader> FileRanges::open(const std::string& path, ByteRange range) {
  if (range.offset == 0 && range.length == 0) return open_file_reader(path);
  if (!file_ || path != path_) std::tie(file_, path_) = std::pair(open_file_reader(path), path);
  const u64 size = file_->size();
  if (range.offset > size || range.length > size - range.offset) {
    fail(Code::truncated, "truncated: ", path, " has ", size, " bytes, and not ", range.length, " from byte ",
         range.offset, " on");
  }
  if (range.length == 0) range.length = size - range.offset;
  return range_of(file_, range);
}

Result<std::shared_ptr<const RangeReader>> RangeReader::open_file(const std::string& path) noexcept {
  return guarded([&] { return open_file_reader(path); });
}

}  // namespace jp2cuda
