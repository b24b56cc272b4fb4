// A file being written. A plain one appears only once it is whole; anything else is written through.
#pragma once

#include <functional>
#include <list>

#include "core/cli/path.h"
#include "jp2cuda/image.h"

namespace jp2cuda::cli {

// Makes a write fail in place of raising a signal, and Ctrl-C remove the files that are not whole. Call it
// before any other thread is started.
void handle_signals();

class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::string& name() const { return name_; }

  // A library may write a plain file through its descriptor, in any order.
  bool is_plain() const { return plain_file_.has_value(); }
  int descriptor() const { return fileno(file_.get()); }

  void write(Bytes bytes);
  void write(std::string_view text) {
    write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  }

  // Flushes and closes it. A plain file then has a hidden name, until publish() gives it its own.
  void finish();
  static void publish(std::list<OutputFile>& files);  // no signal comes between them

 private:
  int create_plain_file();
  void remove_hidden_name();

  // `make` is given a name, and fails with EEXIST if that is taken. Returns its result.
  int make_hidden_name(const std::function<int(const char*)>& make);

  const std::string name_;
  const std::optional<Path> plain_file_;
  Path hidden_;  // empty while it has no such name
  bool replaces_large_file_ = false;
  File file_;
};

}  // namespace jp2cuda::cli
