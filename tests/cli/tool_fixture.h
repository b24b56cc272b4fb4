// Runs jp2cuda-decode from a shell, in a folder of the test's own.
#pragma once

#include <set>

#include "tests/support/backends.h"
#include "tests/support/data_files.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {

class ToolTest : public BackendTest {
 protected:
  using Names = std::set<std::string>;

  static std::string tool() { return std::string("jp2cuda-decode --backend ") + name(GetParam()) + " "; }

  // Returns the exit status, and sets `out` and `err`.
  int run(const std::string& arguments, const std::string& before = "") {
    return run_script(before + tool() + arguments);
  }

  int run_script(const std::string& script) {
    write_file(logs / "script", text("cd " + folder / "" + "\n" + script));
    const int status = std::system(
        ("timeout 300 bash " + logs / "script" + " </dev/null >" + logs / "out" + " 2>" + logs / "err")
            .c_str());
    out = read_text(logs / "out");
    err = read_text(logs / "err");
    return WEXITSTATUS(status);
  }

  Names files(const std::string& subfolder = "") const {
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  static std::string read_text(const std::string& path) {
    const Data bytes = read_file(path);
    return {bytes.begin(), bytes.end()};
  }

  static bool has(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  }

  TemporaryFolder folder;
  TemporaryFolder logs;
  std::string out;
  std::string err;
};

}  // namespace jp2cuda::testing
