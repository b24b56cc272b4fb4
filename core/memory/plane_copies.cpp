#include "core/memory/plane_copies.h"

#include "core/base/limits.h"
#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

u64 rows_in_job(const PlaneSize& size) { return std::max<u64>(tuning::kCopyJobBytes / size.row_bytes, 1); }

}  // namespace

u64 count_copy_jobs(const PlaneSize& size) {
  return ceil_div<u64>(size.rows, rows_in_job(size)) * ceil_div<u64>(size.row_bytes, tuning::kCopyJobBytes);
}

kernels::CopyJob* write_copy_jobs(const PlaneCopy& copy, kernels::CopyJob* jobs) {
  const auto& [to, from, size] = copy;
  const u64 rows = rows_in_job(size);
  for (u64 y = 0; y < size.rows; y += rows) {
    for (u64 x = 0; x < size.row_bytes; x += tuning::kCopyJobBytes) {
      *jobs++ = {static_cast<u8*>(to.data) + y * to.pitch + x,
                 static_cast<const u8*>(from.data) + y * from.pitch + x,
                 to.pitch,
                 from.pitch,
                 u32(std::min<u64>(size.row_bytes - x, tuning::kCopyJobBytes)),
                 u32(std::min<u64>(size.rows - y, rows))};
    }
  }
  return jobs;
}

// The kernel reads its table from pinned memory.
void copy_planes(std::span<const PlaneCopy> copies, Device& device, Ledger& ledger) {
  u64 count = 0;
  for (const PlaneCopy& copy : copies) count += count_copy_jobs(copy.size);
  if (count == 0) return;
  check_limit(count, u64(1) << 30, "rectangles in one copy");
  const std::shared_ptr<u8> table = ledger.lend(MemoryKind::pinned, count * sizeof(kernels::CopyJob));
  auto* const jobs = reinterpret_cast<kernels::CopyJob*>(table.get());
  kernels::CopyJob* end = jobs;
  for (const PlaneCopy& copy : copies) end = write_copy_jobs(copy, end);
  device.run(kernels::CopyLaunch{jobs, u32(count), u32(count)});
}

}  // namespace jp2cuda
