// NumPy's format, version 1.0: a magic string, a Python dictionary padded to 64 bytes, and the samples.
#include "core/cli/errors.h"
#include "core/cli/writers/array_file.h"

namespace jp2cuda::cli {

StripWriter begin_npy(const ArrayHeader& header, OutputFile& file) {
  constexpr const char* kTypes[] = {"|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<f2", "<f4"};
  constexpr std::size_t kPreambleBytes = 10;
  std::string text = concat(
      "{'descr': '", kTypes[int(header.type())], "', 'fortran_order': False, 'shape': (", header.size.height,
      ", ", header.size.width, header.bands.size() > 1 ? concat(", ", header.bands.size()) : "", "), }");
  text.append(63 - (kPreambleBytes + text.size()) % 64, ' ').push_back('\n');
  const std::uint8_t preamble[kPreambleBytes] = {
      0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, std::uint8_t(text.size()), 0};
  file.write(preamble);
  file.write(text);
  return [&file](Bytes strip) { file.write(strip); };
}

}  // namespace jp2cuda::cli
