#include "core/cli/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "jp2cuda/framer.h"

namespace jp2cuda::cli {

Image open_image(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat about {};
  if (!file || fstat(fileno(file.get()), &about) != 0) throw std::runtime_error(std::strerror(errno));
  const auto size = std::size_t(about.st_size);
  void* mapped = S_ISREG(about.st_mode) ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0)
                                        : MAP_FAILED;
  if (mapped != MAP_FAILED) {
    const std::shared_ptr<void> owner(mapped, [size](void* memory) { munmap(memory, size); });
    return value_of(Image::open({static_cast<const std::uint8_t*>(mapped), size}, owner));
  }
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  std::uint8_t chunk[1 << 16];
  while (const std::size_t count = std::fread(chunk, 1, sizeof(chunk), file.get())) {
    bytes->insert(bytes->end(), chunk, chunk + count);
    if (bytes->size() == sizeof(chunk) && sniff(*bytes) == FileKind::unknown) {
      break;  // a device may never end
    }
  }
  if (std::ferror(file.get())) throw std::runtime_error(std::strerror(errno));
  return value_of(Image::open(*bytes, bytes));
}

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)), hidden_(path_) {
  hidden_.replace_filename("." + path_.filename().string() + "." + std::to_string(getpid()));
  const bool can_link = access("/proc/self/fd", X_OK) == 0;
  int descriptor =
      can_link ? open(path_.has_parent_path() ? path_.parent_path().c_str() : ".", O_TMPFILE | O_WRONLY, 0666)
               : -1;
  if (descriptor < 0) {  // not every file system has nameless files
    descriptor = open(hidden_.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0666);
    named_ = descriptor >= 0;
  }
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "wb"));
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (named_) unlink(hidden_.c_str());
}

void OutputFile::write(const void* bytes, std::size_t count) {
  if (count > 0 && std::fwrite(bytes, 1, count, file_.get()) != count) fail();
}

void OutputFile::finish() {
  if (std::fflush(file_.get()) != 0) fail();
  const std::string self = "/proc/self/fd/" + std::to_string(fileno(file_.get()));
  if (!named_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
  named_ = true;
  if (std::fclose(file_.release()) != 0) fail();
}

void OutputFile::publish() {
  if (std::rename(hidden_.c_str(), path_.c_str()) != 0) fail();
  named_ = false;
}

void OutputFile::fail() const {
  throw std::runtime_error("cannot write " + path_.string() + ": " + std::strerror(errno));
}

}  // namespace jp2cuda::cli
