// Decoding on a host with no GPU. OpenJPEG makes the components, tile by tile; the checks before it and the
// colour and packing after it are the same code as on the GPU.
#pragma once

#include "core/fallback/abandoned_calls.h"
#include "core/image/source.h"
#include "core/layout/output_format.h"
#include "core/packets/picture_tiles.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda {

// The working memory to grant a picture, of at most `budget`. In memory it reads the headers of the tiles
// that are wanted, and leaves their faults for decode_on_cpu to report. It never calls a reader.
u64 cpu_working_bytes(const Image::Source& source, const Area& whole, const Selection& selection,
                      const OutputFormat& format, u32 max_threads, u64 budget);

struct CpuResources {
  u64 bytes;    // from cpu_working_bytes
  u64 budget;   // the decoder's, for all its pictures
  u32 threads;  // this picture's share

  ForEach parallel_for;  // a body may call it again
  const std::atomic<bool>& cancelled;
  const AbandonedCalls& abandoned;
  PictureTiles& tiles;  // fetched already, if the reader may hang
};

struct CpuResult {
  std::string damage;
  StageTimes times{};  // if the request asks for them
};

// `whole` is the selected pixels. Throws Error, within a fraction of a second if it is cancelled.
CpuResult decode_on_cpu(const Request& request, const OutputFormat& format, const Area& whole,
                        const CpuResources& resources);

}  // namespace jp2cuda
