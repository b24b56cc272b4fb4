// Copies decoded samples into blocks. Most of the cost is touching new memory, so threads share that.
#pragma once

#include <memory>
#include <vector>

#include "bindings/gdal/raster.h"

namespace jp2cuda::gdal {

class BlockWriter {
 public:
  // It makes room for `count` blocks first, so that no failure leaves one in the cache unwritten.
  BlockWriter(GDALDataType type, const Window& block, std::size_t count) : type_(type), block_(block) {
    copies_.reserve(count);
    locked_.reserve(count);
  }

  // Each takes the first band of `samples`, whose window is what the block has of the picture.
  void add(const Target& samples, void* block);
  void add_to_cache(const Target& samples, GDALRasterBand& band);

  // It must be called once anything has been added, since the cache's new blocks hold nothing until then.
  void write() const;

 private:
  struct Copy {
    Target from;
    GByte* to;
  };

  struct Unlock {
    void operator()(GDALRasterBlock* block) const { block->DropLock(); }
  };

  void copy(const Copy& one) const;

  GDALDataType type_;
  Window block_;
  std::vector<Copy> copies_;
  std::vector<std::unique_ptr<GDALRasterBlock, Unlock>> locked_;
};

}  // namespace jp2cuda::gdal
