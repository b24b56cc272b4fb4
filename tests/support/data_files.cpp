#include "tests/support/data_files.h"

#include <lzma.h>
#include <png.h>

#include <fstream>
#include <sstream>

namespace jp2cuda::testing {
namespace {

Data decompress_xz(const Data& packed) {
  for (Data out(16 * packed.size());; out.resize(4 * out.size())) {
    u64 memory_limit = ~u64(0);
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data(), &read,
                                                      packed.size(), out.data(), &written, out.size());
    if (result == LZMA_OK) return {out.begin(), out.begin() + i64(written)};
    if (result != LZMA_BUF_ERROR) throw std::runtime_error("bad xz data");
  }
}

}  // namespace

std::filesystem::path data_path(const std::string& relative) {
  const char* root = std::getenv("JP2CUDA_DATA");
  return std::filesystem::path(root ? root : "/nonexistent") / relative;
}

void require_data() {
  if (std::filesystem::exists(data_path("conformance/manifest.tsv"))) return;
  if (std::getenv("JP2CUDA_REQUIRE_DATA")) FAIL() << "JP2CUDA_DATA does not name the test files";
  GTEST_SKIP() << "JP2CUDA_DATA does not name the test files";
}

std::map<std::string, std::string> reported_warnings() {
  return {{"palette_cmap_junk.jp2", "cmap"},
          {"palette_depth_understated.jp2", "stated depth"},
          {"three_codestreams.jpx", "holds 3 pictures"}};
}

Data read_file(const std::filesystem::path& path) {
  Data bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), i64(bytes.size()));
  return bytes;
}

void write_file(const std::filesystem::path& path, Bytes bytes) {
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes.data()), i64(bytes.size()));
}

Samples read_pgx(const std::filesystem::path& path) {
  const Data bytes = path.extension() == ".xz" ? decompress_xz(read_file(path)) : read_file(path);
  const auto newline = std::find(bytes.begin(), bytes.end(), '\n');
  const std::string header(bytes.begin(), newline);
  const bool little_endian = header.find("LM") != std::string::npos;
  const bool is_signed = header.find('-') != std::string::npos;
  Samples samples;
  u32 depth = 0;
  std::istringstream(header.substr(header.find_first_of("0123456789"))) >> depth >> samples.size.width >>
      samples.size.height;
  const u32 size = std::bit_ceil(ceil_div(depth, 8));
  const u32 spare = 32 - 8 * size;
  samples.values.resize(std::size_t(samples.size.width) * samples.size.height);
  std::size_t at = newline + 1 - bytes.begin();
  for (i32& value : samples.values) {
    u32 word = 0;
    for (u32 i = 0; i < size; ++i) word |= u32(bytes.at(at++)) << (8 * (little_endian ? i : size - 1 - i));
    value = is_signed ? i32(word << spare) >> spare : i32(word);
  }
  return samples;
}

Planes read_png(const std::filesystem::path& path, bool with_alpha) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  if (!png_image_begin_read_from_file(&image, path.c_str())) throw std::runtime_error(image.message);
  image.format = with_alpha ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB;
  const std::size_t channels = with_alpha ? 4 : 3;
  Data pixels(channels * image.width * image.height);
  if (!png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr)) {
    throw std::runtime_error(image.message);
  }
  Planes planes(channels, {{image.width, image.height}, {}});
  for (std::size_t i = 0; i < pixels.size(); ++i) planes[i % channels].values.push_back(pixels[i]);
  return planes;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream in(text);
  for (std::string field; std::getline(in, field, separator);) fields.push_back(field);
  return fields;
}

std::vector<Row> read_table(const std::filesystem::path& path) {
  std::ifstream in(path);
  std::string line;
  std::getline(in, line);
  const std::vector<std::string> names = split(line, '\t');
  std::vector<Row> rows;
  while (std::getline(in, line)) {
    Row& row = rows.emplace_back();
    for (const std::string& field : split(line, '\t')) row.emplace(names.at(row.size()), field);
  }
  return rows;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "jp2cuda-XXXXXX";
  if (!mkdtemp(name.data())) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace jp2cuda::testing
