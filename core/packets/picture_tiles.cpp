#include "core/packets/picture_tiles.h"

namespace jp2cuda {
namespace {

// A kept index may outlive the decoder that made it, so its tables cannot come from that one's ledger.
class BoundedMemory final : public TableMemory {
 public:
  explicit BoundedMemory(u64 max_bytes) : max_bytes_(max_bytes) {}

  u64 bytes() const { return bytes_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes_ + bytes > max_bytes_) throw std::bad_alloc();
    void* const memory = std::pmr::new_delete_resource()->allocate(bytes, alignment);
    bytes_ += bytes;
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    bytes_ -= bytes;
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const u64 max_bytes_;
  std::atomic<u64> bytes_ = 0;
};

// The first picture that wants it reads it, and the others wait for that.
struct SharedIndex {
  explicit SharedIndex(u64 max_bytes) : memory(max_bytes) {}

  u64 bytes() const {
    if (!index) return sizeof(*this);
    return sizeof(*this) + memory.bytes() + index->header().parts().size() * sizeof(TilePart) +
           (index->geometry() ? index->geometry()->bytes() : 0);
  }

  std::mutex mutex;
  BoundedMemory memory;
  std::unique_ptr<const TileIndex> index;
  bool is_too_large = false;
};

// An index holds only the packets that its selection needs, and the CPU backend needs one that was not split.
u64 index_key(u32 tile, const Selection& selection, bool may_split) {
  return u64(selection.layers) << 32 | tile << 16 | selection.reduce << 1 | u32(may_split);
}

}  // namespace

// Windows that go row by row come back to each of a row of tiles, whose bytes may be twice the average.
void PictureTiles::share(u64 max_bytes, bool shares_job) {
  constexpr u64 kMinIdleBytes = 64 << 20;
  const Size tiles = codestream_->size().tiles;
  const u64 two_rows = tiles.width > 1 ? 2 * codestream_->range().length / tiles.height : 0;
  cache_.emplace(codestream_->cache(), SourceCache::Bounds{max_bytes, std::max(kMinIdleBytes, two_rows)},
                 shares_job);
}

// Nothing is kept of a scene that is read a whole tile at a time.
const SourceCache::User* PictureTiles::cache_for(std::span<const u32> tiles,
                                                 const TileRequest& request) const {
  const auto is_cut = [&](u32 tile) {
    return cuts_tile(codestream_->size(), tile, request.windows, request.selection.reduce);
  };
  return cache_ && (cache_->shares_job() || std::ranges::any_of(tiles, is_cut)) ? &*cache_ : nullptr;
}

void PictureTiles::fetch(std::span<const u32> tiles, const TileRequest& request, const ForEach& for_each) {
  if (codestream_->in_memory()) return;
  std::erase_if(fetched_, [&](const auto& entry) { return !std::ranges::binary_search(tiles, entry.first); });
  for (auto& [tile, fetched] : fetched_) {
    if (fetched.is_wrong) fetched = {read_whole(tile, request)};
  }
  std::vector<u32> missing;
  std::ranges::copy_if(tiles, std::back_inserter(missing),
                       [&](u32 tile) { return !fetched_.contains(tile); });
  if (missing.empty()) return;

  // A file tells that it has been rewritten only when it is read.
  const ByteSource& source = codestream_->source();
  if (cache_ && !cache_->is_first() && !source.may_hang()) source.for_work().read({0, 1});
  std::vector<TileData> data =
      fetch_tiles(*codestream_, missing, request,
                  source.for_work(&request.cancelled, for_each, cache_for(missing, request)));
  for (std::size_t i = 0; i < missing.size(); ++i) fetched_[missing[i]] = {std::move(data[i])};
}

TileData PictureTiles::read_whole(u32 tile, const TileRequest& request) const {
  const SourceCache::User* cache = cache_for({&tile, 1}, request);
  return codestream_->read_tile(tile, codestream_->source().for_work(&request.cancelled, nullptr, cache));
}

TileData PictureTiles::data(u32 tile) const {
  return codestream_->in_memory() ? codestream_->read_tile(tile, codestream_->source())
                                  : fetched_.at(tile).data;
}

bool PictureTiles::read_index(u32 tile, const TileRequest& request, const Indexing& how) {
  const auto read = [&] {
    return how.scratch.read(*codestream_, tile, data(tile), request.selection, how.known, how.allowance,
                            how.team);
  };
  if (read()) return true;
  if (codestream_->source().may_hang()) {
    fetched_.at(tile).is_wrong = true;
    return false;
  }
  fetched_.at(tile) = {read_whole(tile, request)};
  return read();
}

// An image in memory may be a frame that is cropped once, and that is fastest in buffers that are reused.
bool PictureTiles::shares_index(u32 tile, const TileRequest& request) const {
  if (!cache_for({&tile, 1}, request)) return false;
  if (codestream_->in_memory()) return cache_->shares_job() || !cache_->is_first();
  return !fetched_.at(tile).data.is_excerpt;
}

std::shared_ptr<const TileIndex> PictureTiles::index(u32 tile, const TileRequest& request,
                                                     const Indexing& how) {
  if (shares_index(tile, request)) {
    const u64 key = index_key(tile, request.selection, how.may_split);
    const auto shared = std::static_pointer_cast<SharedIndex>(
        cache_->find_or_add(key, std::make_shared<SharedIndex>(cache_->max_bytes() / 2)));
    const std::lock_guard lock(shared->mutex);
    if (!shared->index && !shared->is_too_large) {
      // Its geometry lives on in layouts.
      auto index = std::make_unique<TileIndex>(&shared->memory, std::pmr::get_default_resource());
      try {
        if (!read_index(tile, request, {*index, nullptr, how.allowance, how.team})) return nullptr;
        shared->index = std::move(index);
      } catch (const std::bad_alloc&) {
        shared->is_too_large = true;
      }
      cache_->set_size(key, shared->bytes());
    }
    if (shared->index) return {shared, shared->index.get()};
  }
  if (!read_index(tile, request, how)) return nullptr;
  return {std::shared_ptr<void>(), &how.scratch};
}

bool PictureTiles::has_wrong_guess() const {
  return std::ranges::any_of(fetched_, [](const auto& entry) { return entry.second.is_wrong; });
}

void PictureTiles::fail_for_wrong_guess() { fail(Code::read_failed, "a tile has to be read again"); }

void PictureTiles::start_again(const Codestream& codestream) {
  release();
  codestream_ = &codestream;
}

// It writes nothing for a whole picture in memory, whose owner would have to fetch those cache lines back.
void PictureTiles::release() {
  if (!fetched_.empty()) fetched_.clear();
  if (cache_) cache_.reset();
}

}  // namespace jp2cuda
