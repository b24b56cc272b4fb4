#include "core/media/mxf/partitions.h"

#include <algorithm>

#include "core/media/bounds.h"

namespace jp2cuda::media {
namespace {

constexpr Label kPartitionKey("060e2b34.02050101.0d010201.01");
constexpr Label kRandomIndexKey("060e2b34.02050101.0d010201.0111");

// The pack ends the file, and ends in its own length.
std::vector<Partition> by_random_index(const File& file) {
  constexpr u64 kEntryBytes = 12;  // a stream's id, and an offset
  const u64 length = big_endian(file.read_up_to(file.size() - 4, 4), 0, 4);
  const std::optional<Klv> pack = length <= file.size() ? klv_at(file, file.size() - length) : std::nullopt;
  if (!pack || !kRandomIndexKey.matches(pack->key) || pack->end() != file.size()) return {};
  if (pack->length / kEntryBytes > kMaxPartitions) {
    fail(Code::limit, "there are more than ", kMaxPartitions, " partitions");
  }
  const std::vector<u8> entries = file.read_up_to(pack->value, pack->length);
  std::vector<Partition> partitions;
  for (u64 at = 0; at + kEntryBytes <= entries.size(); at += kEntryBytes) {
    const std::optional<Partition> next = partition_at(file, big_endian(entries, at + 4, 8));
    if (!next || (!partitions.empty() && next->offset < partitions.back().essence)) return {};
    partitions.push_back(*next);
  }
  return partitions;
}

std::vector<Partition> from_footer(const File& file, u64 offset) {
  std::vector<Partition> partitions;
  while (partitions.size() < kMaxPartitions) {
    const std::optional<Partition> next = partition_at(file, offset);
    if (!next || (!partitions.empty() && next->essence > partitions.back().offset)) break;
    partitions.push_back(*next);
    if (offset == 0) return {partitions.rbegin(), partitions.rend()};
    offset = next->previous;
  }
  return {};
}

bool is_whole(const std::vector<Partition>& partitions) {
  return !partitions.empty() && partitions.front().offset == 0 && partitions.back().is_footer;
}

}  // namespace

std::optional<Partition> partition_at(const File& file, u64 offset) {
  constexpr u64 kFieldBytes = 64;
  constexpr u8 kHeader = 2, kFooter = 4, kGenericStream = 0x11;
  const std::optional<Klv> pack = klv_at(file, offset);
  if (!pack || !kPartitionKey.matches(pack->key) || pack->key[13] < kHeader || pack->key[13] > kFooter ||
      pack->length < kFieldBytes || pack->end() > file.size()) {
    return std::nullopt;
  }
  const std::vector<u8> fields = file.read_up_to(pack->value, kFieldBytes);
  ByteReader reader(fields, "a partition pack");
  reader.take(16);  // the version, the alignment grid and its own offset
  Partition partition{.offset = offset, .is_footer = pack->key[13] == kFooter, .end = file.size()};
  partition.previous = reader.number(8);
  partition.footer = reader.number(8);
  const u64 metadata_bytes = std::min(reader.number(8), file.size());
  const u64 index_bytes = std::min(reader.number(8), file.size());
  reader.take(4);  // the index's stream id
  partition.stream_offset = reader.number(8);
  partition.has_essence = reader.word32() != 0 && pack->key[14] != kGenericStream;

  // Fill right after the pack is counted in no part.
  const std::optional<Klv> fill = klv_at(file, pack->end());
  partition.metadata = fill && kFillKey.matches(fill->key) ? fill->end() : pack->end();
  partition.index = partition.metadata + metadata_bytes;
  partition.essence = partition.index + index_bytes;
  return partition;
}

std::vector<Partition> list_partitions(const File& file, const Partition& header) {
  std::vector<Partition> partitions = by_random_index(file);
  if (!is_whole(partitions)) partitions = from_footer(file, header.footer);
  if (!is_whole(partitions)) return {};
  for (std::size_t i = 1; i < partitions.size(); ++i) partitions[i - 1].end = partitions[i].offset;
  return partitions;
}

}  // namespace jp2cuda::media
