#include "core/io/held_bytes.h"

#include <algorithm>

namespace jp2cuda {

void HeldBytes::add(u64 offset, SharedBytes run, u64 user) {
  const ByteRange range{offset, run.bytes.size()};
  if (range.length == 0 || find(range)) return;
  for (auto next = runs_.upper_bound(offset); next != runs_.end() && next->first <= end_of(range);) {
    const u64 length = next->second.bytes.size();
    const bool is_within = next->first - length >= offset;
    bytes_ -= is_within ? length : 0;
    next = is_within ? runs_.erase(next) : std::next(next);
  }
  runs_.emplace(end_of(range), Run{std::move(run), user});
  bytes_ += range.length;
}

void HeldBytes::share(const ByteRange& range, HeldBytes& to, u64 user) {
  for (auto next = runs_.upper_bound(range.offset); next != runs_.end(); ++next) {
    auto& [end, run] = *next;
    if (end - run.bytes.size() >= end_of(range)) break;
    run.last_user = std::max(run.last_user, user);
    to.add(end - run.bytes.size(), {run.bytes, run.owner});
  }
}

std::map<u64, u64> HeldBytes::bytes_by_last_user() const {
  std::map<u64, u64> sums;
  for (const auto& [end, run] : runs_) sums[run.last_user] += run.bytes.size();
  return sums;
}

void HeldBytes::drop_up_to(u64 user) {
  std::erase_if(runs_, [&](const auto& entry) {
    if (entry.second.last_user > user) return false;
    bytes_ -= entry.second.bytes.size();
    return true;
  });
}

std::optional<SharedBytes> HeldBytes::find(const ByteRange& range) const {
  const auto found = runs_.lower_bound(end_of(range));
  if (found == runs_.end()) return std::nullopt;
  const auto& [end, run] = *found;
  if (end - range.offset > run.bytes.size()) return std::nullopt;
  return SharedBytes{run.bytes.last(end - range.offset).first(range.length), run.owner};
}

std::vector<ByteRange> HeldBytes::gaps(const ByteRange& range, u8* into) const {
  std::vector<ByteRange> gaps;
  u64 at = range.offset;
  for (auto next = runs_.upper_bound(at); next != runs_.end(); ++next) {
    const auto& [end, run] = *next;
    const u64 from = std::max(at, end - run.bytes.size());
    if (from >= end_of(range)) break;
    if (from > at) gaps.push_back({at, from - at});
    at = std::min(end, end_of(range));
    if (into) std::copy_n(run.bytes.last(end - from).data(), at - from, into + (from - range.offset));
  }
  if (at < end_of(range)) gaps.push_back({at, end_of(range) - at});
  return gaps;
}

std::vector<ByteRange> join_ranges(std::vector<ByteRange> ranges, u64 request_cost, u64 spare_bytes) {
  constexpr u64 kMaxGap = 1 << 20;  // what a request costs on an object store
  if (ranges.empty()) return {};
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<std::pair<u64, std::size_t>> gaps;  // the length, and the range that follows
  for (u64 i = 1, end = end_of(ranges[0]); i < ranges.size(); end = std::max(end, end_of(ranges[i++]))) {
    gaps.emplace_back(std::max(ranges[i].offset, end) - end, i);
  }
  std::sort(gaps.begin(), gaps.end());
  std::vector<bool> joins_previous(ranges.size());
  for (const auto& [length, next] : gaps) {
    if (length > std::max(request_cost, std::min(spare_bytes, kMaxGap))) break;
    spare_bytes -= std::min(length, spare_bytes);
    joins_previous[next] = true;
  }

  std::vector<ByteRange> joined;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    ByteRange& last = joins_previous[i] ? joined.back() : joined.emplace_back(ranges[i]);
    last.length = std::max(last.length, end_of(ranges[i]) - last.offset);
  }
  return joined;
}

}  // namespace jp2cuda
