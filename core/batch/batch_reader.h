// Reads a batch's pictures: finds each one's layout, reads its packets, and lists its jobs.
#pragma once

#include <chrono>
#include <map>

#include "core/batch/task.h"
#include "core/jobs/job_lists.h"
#include "core/layout/layout_cache.h"
#include "core/packets/tile_index.h"

namespace jp2cuda {

// The tiles that a picture's next slice needs again, so that no packet is read twice.
struct KeptTile {
  TileIndex own;
  std::shared_ptr<const TileIndex> index{};  // once it has been read
};
using KeptTiles = std::map<u32, KeptTile>;

// Rows of a picture. A batch has several whole pictures, or one slice of one.
struct Slice {
  Task* task;
  Area area;
  KeptTiles* kept = nullptr;  // if the task has other slices
};

// Its buffers are kept from batch to batch.
class BatchReader {
 public:
  using Seconds = std::chrono::duration<double>;

  // A run of one picture's tiles, which one thread reads. Each has cache lines of its own.
  struct alignas(128) TileRun {
    explicit TileRun(TableMemory* memory) : index(memory), jobs(memory) {}

    u32 picture = 0;
    u32 first_tile = 0;  // among the layout's
    u32 tile_count = 0;
    TileIndex index;
    JobLists jobs;
    Status status;
    Seconds parse_time{};
    Seconds total_time{};
  };

  struct ParsedPicture {
    Slice slice;
    std::shared_ptr<const SliceLayout> layout;
    Bytes codestream;  // its tiles', if those go up as they are
    WorkAllowance allowance;
    u32 number;  // that its blocks report damage under
    std::span<const std::unique_ptr<TileRun>> runs;
    Status fetch_status{};
  };

  explicit BatchReader(TableMemory* memory) : memory_(memory) {}

  // In this order. A picture that cannot be decoded gets its status in one of them, and is left out. Only a
  // want of memory throws.
  void find_layouts(std::span<const Slice> slices, LayoutCache& layouts, const Team& team);
  void read_packets(LayoutCache& layouts, const Team& team);

  // Lets go of all that belongs to the pictures.
  void clear();

  std::span<const ParsedPicture> pictures() const { return pictures_; }

  // The part of the threads' time that went to reading packets, in the pictures that asked for timing.
  double parse_share() const;

 private:
  void add_picture(const Slice& slice, LayoutCache& layouts, u32 threads);
  void fetch_local_files(const Team& team);
  void read_run(TileRun& run, const Team& team) const;
  void keep_tiles(const ParsedPicture& picture) const;
  static bool settle(const ParsedPicture& picture, LayoutCache& layouts);

  TableMemory* memory_;
  std::vector<ParsedPicture> pictures_;
  std::vector<std::unique_ptr<TileRun>> runs_;
  u32 run_count_ = 0;
};

}  // namespace jp2cuda
