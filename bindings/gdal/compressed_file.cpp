#include "bindings/gdal/compressed_file.h"

#include <cpl_conv.h>
#include <gdal_version.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace jp2cuda::gdal {
namespace {

#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 7, 0)

// A seek-optimised member has an index of its own.
bool is_deflated_member(const std::string& name) {
  const CPLStringList facts(VSIGetFileMetadata(name.c_str(), "ZIP", nullptr));
  return !STARTS_WITH(facts.FetchNameValueDef("COMPRESSION_METHOD", "0"), "0") &&
         !facts.FetchBool("SOZIP_VALID", false);
}

#else

// This GDAL does not tell, so the member's entry is looked for in the directory at the archive's end.
bool is_deflated_member(const std::string& name) {
  constexpr std::size_t kPrefix = std::string_view("/vsizip/").size();
  constexpr std::size_t kMethodAt = 10, kNameSizeAt = 28, kNameAt = 46;
  const bool braced = name[kPrefix] == '{';
  const std::size_t mark = braced ? name.rfind("}/") : CPLString(name).tolower().rfind(".zip");
  if (mark == std::string::npos) return false;
  const std::size_t start = kPrefix + braced, end = braced ? mark : mark + 4;
  const std::string member = name.substr(std::min(end + 1 + braced, name.size()));  // if empty, the only one
  const FileHandle archive(VSIFOpenL(name.substr(start, end - start).c_str(), "rb"));
  if (!archive || VSIFSeekL(archive.get(), 0, SEEK_END) != 0) return false;
  const vsi_l_offset size = VSIFTellL(archive.get());
  for (const vsi_l_offset most : {4 << 10, 256 << 10, 16 << 20}) {
    std::string tail(std::min(size, most), '\0');
    if (VSIFSeekL(archive.get(), size - tail.size(), SEEK_SET) != 0) break;
    tail.resize(VSIFReadL(tail.data(), 1, tail.size(), archive.get()));
    for (std::size_t at = tail.size(); at > 0 && (at = tail.rfind("PK\1\2", at - 1)) != std::string::npos;) {
      if (at + kNameAt > tail.size()) continue;
      const std::size_t name_size = CPL_LSBUINT16PTR(&tail[at + kNameSizeAt]);
      if (member.empty() || tail.compare(at + kNameAt, name_size, member) == 0) {
        return tail[at + kMethodAt] != 0;
      }
    }
  }
  return false;
}

#endif

FileHandle unnamed(const std::string& path) {
  FileHandle file(VSIFOpenL(path.c_str(), "w+b"));
  VSIUnlink(path.c_str());
  return file;
}

FileHandle temporary_file() {
  std::string path = CPLGetConfigOption("CPL_TMPDIR", CPLGetConfigOption("TMPDIR", "/tmp"));
  path += "/jp2cuda-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return nullptr;
  close(descriptor);
  return unnamed(path);
}

// Copies until the end, or until `most` bytes are passed.
bool append(VSILFILE* from, VSILFILE* to, vsi_l_offset most = VSI_L_OFFSET_MAX) {
  std::vector<GByte> piece(256 << 10);
  while (VSIFTellL(to) <= most) {
    const std::size_t count = VSIFReadL(piece.data(), 1, piece.size(), from);
    if (VSIFWriteL(piece.data(), 1, count, to) != count) return false;
    if (count < piece.size()) break;
  }
  return VSIFFlushL(to) == 0;
}

}  // namespace

bool is_compressed(const std::string& name) {
  const auto has = [lower = CPLString(name).tolower()](const char* part) {
    return lower.find(part) != std::string::npos;
  };
  if (!name.starts_with("/vsi")) return false;
  if (has("/vsigzip/") || has("/vsi7z/") || has("/vsirar/")) return true;
  if (has("/vsitar/") && (has(".tgz") || has(".tar.gz"))) return true;
  return name.starts_with("/vsizip/") && is_deflated_member(name);
}

// A failure is left for the reads of the file itself to report.
FileHandle inflated_copy(const std::string& name) {
  constexpr vsi_l_offset kMaxInMemory = 16 << 20;
  const CPLErrorStateBackuper earlier;
  const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
  CPLErrorReset();
  const FileHandle file(VSIFOpenL(name.c_str(), "rb"));
  FileHandle copy =
      file ? unnamed(CPLSPrintf("/vsimem/jp2cuda-%p", static_cast<void*>(file.get()))) : nullptr;
  if (!copy || !append(file.get(), copy.get(), kMaxInMemory)) return nullptr;
  if (VSIFTellL(copy.get()) > kMaxInMemory) {
    const FileHandle start = std::exchange(copy, temporary_file());
    VSIRewindL(start.get());
    if (!copy || !append(start.get(), copy.get()) || !append(file.get(), copy.get())) return nullptr;
  }
  return CPLGetLastErrorType() == CE_Failure ? nullptr : std::move(copy);
}

}  // namespace jp2cuda::gdal
