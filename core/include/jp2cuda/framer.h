// Finds the pictures in a run of bytes that arrives in pieces of any size.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "jp2cuda/image.h"

namespace jp2cuda {

enum class FileKind { unknown, codestream, codestream_box, jp2 };

// What these bytes begin with. 64 of them are always enough to tell.
JP2CUDA_API FileKind sniff(Bytes bytes) noexcept;

// Whether they begin a NITF or NSIF file. Image opens its pictures, and a Framer does not know it.
JP2CUDA_API bool is_nitf(Bytes bytes) noexcept;

// What a codestream's SIZ segment says (T.800 A.5.1).
struct CodestreamSize {
  Size size;
  std::uint32_t profile = 0;  // Rsiz
  std::vector<Channel> components;
};

// It reads no further, and applies none of the decoder's limits. So a parser or a muxer can describe a bare
// codestream that Image::open refuses.
JP2CUDA_API Result<CodestreamSize> read_size(Bytes codestream) noexcept;

// It follows box and marker lengths, and looks at each byte a bounded number of times. A picture that is cut
// short ends where the next one begins. A JP2 file's picture ends with its codestream. That of a JPX or JPM
// file takes in the boxes after it, so that Image can tell of the other pictures there.
class JP2CUDA_API Framer {
 public:
  // The first `skipped` bytes belong to no picture; the `length` after them, if any, are one.
  struct Cut {
    std::size_t skipped = 0;
    std::size_t length = 0;
    bool junk = false;  // the skipped bytes are not just the last boxes of a file
  };

  // Less junk than this between pictures is no lost frame.
  static constexpr std::size_t kMinFrameBytes = 64;

  Framer();
  ~Framer();
  Framer(const Framer&) = delete;
  Framer& operator=(const Framer&) = delete;

  // `pending` is all that has arrived since the last cut; the caller removes a cut's bytes from its front.
  // With `at_end`, nothing more will come. Empty if no cut can be made yet.
  std::optional<Cut> next(Bytes pending, bool at_end) noexcept;

  // Forgets the picture in progress.
  void reset() noexcept;

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

}  // namespace jp2cuda
