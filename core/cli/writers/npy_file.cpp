// NumPy's format, version 1.0: a magic string, a Python dictionary padded to 64 bytes, and the samples.
#include "core/cli/errors.h"
#include "core/cli/writers/array_file.h"

namespace jp2cuda::cli {
namespace {

class NpyFile final : public ArrayFile {
 public:
  NpyFile(const ArrayHeader& header, OutputFile& file) : file_(file) {
    constexpr const char* kTypes[] = {"|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<f2", "<f4"};
    constexpr std::size_t kPreambleBytes = 10;
    std::string text =
        concat("{'descr': '", kTypes[int(header.type())], "', 'fortran_order': False, 'shape': (",
               header.size.height, ", ", header.size.width,
               header.bands.size() > 1 ? concat(", ", header.bands.size()) : "", "), }");
    text.append(63 - (kPreambleBytes + text.size()) % 64, ' ').push_back('\n');
    const std::uint8_t preamble[kPreambleBytes] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, std::uint8_t(text.size()), 0};
    file.write(preamble, sizeof preamble);
    file.write(text);
  }

  void write(Bytes strip) override { file_.write(strip.data(), strip.size()); }

 private:
  OutputFile& file_;
};

}  // namespace

std::unique_ptr<ArrayFile> begin_npy(const ArrayHeader& header, OutputFile& file) {
  return std::make_unique<NpyFile>(header, file);
}

}  // namespace jp2cuda::cli
