// Cuts some pictures into batches that fit in memory. Nearly always they are one. Failing that it takes fewer
// pictures at a time, and then slices of rows, each decoded like a region.
#pragma once

#include "core/batch/batch_reader.h"

namespace jp2cuda {

class BatchCutter {
 public:
  // `memory` is the working memory that a picture may count on.
  BatchCutter(std::span<Task* const> tasks, u64 memory);

  // Empty after the last batch. Pictures that have failed are left out.
  std::span<const Slice> slices() const { return slices_; }

  void advance();

  // Makes this and later batches half as large. False if they cannot be.
  bool shrink();

  // Gives back the memory of the tiles that were kept from earlier slices.
  void forget_tiles() { kept_.clear(); }

 private:
  void cut();
  void choose_rows(const Task& task);

  std::span<Task* const> rest_;
  u64 memory_;
  std::size_t pictures_;  // in a batch
  u32 rows_ = 0;          // in a slice of the first of the rest; 0 if that has yet to be chosen
  u32 rows_done_ = 0;
  KeptTiles kept_;
  std::vector<Slice> slices_;
};

}  // namespace jp2cuda
