#include "core/cli/writers/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "core/cli/errors.h"
#include "jp2cuda/io_threads.h"

namespace jp2cuda::cli {
namespace {

// The files that a fatal signal removes. It waits for the mutex.
struct HiddenNames {
  std::mutex mutex;
  std::set<Path> paths;
};

// Never destroyed, since a signal may come while the program exits.
HiddenNames& hidden_names() {
  static auto* const names = new HiddenNames;
  return *names;
}

// It dies of the signal, so that a shell's loop stops too.
[[noreturn]] void clean_up_after(sigset_t signals) {
  int signal = 0;
  while (sigwait(&signals, &signal) != 0) {
  }
  const std::lock_guard lock(hidden_names().mutex);
  for (const Path& path : hidden_names().paths) unlink(path.c_str());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // the first process of a container outlives its own signals
}

// A file behind /dev/fd was opened by the caller, who has truncated it if that was wanted.
int open_to_write_through(const Path& path) {
  return is_standard_stream(path) ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY);
}

}  // namespace

void handle_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // as under nohup
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(clean_up_after, signals).detach();
}

OutputFile::OutputFile(const Path& path) : name_(output_name(path)), plain_file_(plain_file_of(path)) {
  const int descriptor = plain_file_ ? create_plain_file() : open_to_write_through(path);
  if (descriptor < 0) fail_to_write(name_);
  file_.reset(fdopen(descriptor, "wb"));
  if (!file_) {
    const int error = errno == EINVAL ? EBADF : errno;  // EINVAL: it is open only for reading
    close(descriptor);
    remove_hidden_name();
    fail_to_write(name_, error);
  }
}

OutputFile::~OutputFile() { remove_hidden_name(); }

// Where the file system allows, it has no name at all while it is written, and so not even SIGKILL leaves it
// behind. It has the permissions of the file that it will replace.
int OutputFile::create_plain_file() {
  const Path folder = (Path(".") / *plain_file_).parent_path();
  const std::optional<FileStatus> old = output_status(folder / plain_file_->filename());
  const mode_t mode = old ? old->st_mode & ACCESSPERMS : DEFFILEMODE;
  int descriptor = access("/proc/self/fd", X_OK) == 0 ? open(folder.c_str(), O_TMPFILE | O_WRONLY, mode) : -1;
  if (descriptor < 0) {
    descriptor =
        make_hidden_name([&](const char* name) { return open(name, O_CREAT | O_EXCL | O_WRONLY, mode); });
  }
  if (descriptor >= 0 && old) fchmod(descriptor, mode);  // whatever the umask
  replaces_large_file_ = old && old->st_size >= 1 << 20;
  return descriptor;
}

// The name is short, since the output's own may be as long as a name can be.
int OutputFile::make_hidden_name(const std::function<int(const char*)>& make) {
  static std::uint64_t count = 0;
  const std::lock_guard lock(hidden_names().mutex);
  for (;;) {
    Path name =
        plain_file_->parent_path() / (".jp2cuda-" + std::to_string(getpid()) + "-" + std::to_string(count++));
    const int result = make(name.c_str());
    if (result < 0 && errno == EEXIST) continue;
    if (result < 0) fail_to_write(name_);
    hidden_ = std::move(name);
    hidden_names().paths.insert(hidden_);
    return result;
  }
}

void OutputFile::remove_hidden_name() {
  if (hidden_.empty()) return;
  const std::lock_guard lock(hidden_names().mutex);
  unlink(hidden_.c_str());
  hidden_names().paths.erase(hidden_);
}

void OutputFile::write(Bytes bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) fail_to_write(name_);
}

void OutputFile::finish() {
  if (std::fflush(file_.get()) != 0) fail_to_write(name_);
  if (plain_file_ && hidden_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(fileno(file_.get()));
    make_hidden_name(
        [&](const char* name) { return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
  }
  if (std::fclose(file_.release()) != 0) fail_to_write(name_);
}

// A file's pages are freed by whoever lets go of it last, which for a cinema frame takes a millisecond. So a
// large one is held while it is replaced, and closed on another thread.
void OutputFile::publish(std::list<OutputFile>& files) {
  const std::lock_guard lock(hidden_names().mutex);
  for (OutputFile& file : files) {
    if (!file.plain_file_) continue;
    const int old = file.replaces_large_file_ ? open(file.plain_file_->c_str(), O_PATH) : -1;
    const int error = std::rename(file.hidden_.c_str(), file.plain_file_->c_str()) == 0 ? 0 : errno;
    if (old >= 0) run_on_io_thread_or_here([old] { close(old); });
    if (error != 0) fail_to_write(file.name_, error);
    hidden_names().paths.erase(file.hidden_);
    file.hidden_.clear();
  }
}

}  // namespace jp2cuda::cli
