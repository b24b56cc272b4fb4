// Finds the frames in DICOM's encapsulated Pixel Data (PS3.5, A.4).
//
// Writers get the count of frames and the offset tables wrong, so a frame is found by its codestream's first
// bytes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {
namespace {

using namespace std::string_view_literals;

constexpr auto kItemTag = "\xfe\xff\x00\xe0"sv;
constexpr uint64_t kItemHeaderBytes = 8;  // its tag and its length
constexpr auto kFileStart = "\0\0\0\x0cjP  \r\n\x87\n"sv;
constexpr auto kCodestreamStart = "\xff\x4f\xff\x51"sv;
constexpr auto kCodestreamBox = "jp2c"sv;

bool starts_picture(std::string_view bytes) {
  return bytes.starts_with(kCodestreamStart) || bytes.starts_with(kFileStart);
}

uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t(uint8_t(bytes[i])) << 8 * i;
  return value;
}

struct Fragment {
  uint64_t start;  // of its bytes, in the file
  uint64_t end;    // as its item says, which may be past the file's
  bool begins_picture;
};

using Fragments = std::vector<Fragment>;

class PixelData {
 public:
  // `file` is a memoryview of the element's value, or a file object that is at the start of it.
  PixelData(nb::object file, uint64_t stated_count, const nb::bytes& extended_table)
      : file_(std::move(file)), stated_count_(stated_count) {
    if (PyMemoryView_Check(file_.ptr())) {
      const Py_buffer& view = *PyMemoryView_GET_BUFFER(file_.ptr());
      if (PyBuffer_IsContiguous(&view, 'C') == 0) throw nb::value_error("the Pixel Data is not contiguous");
      memory_.emplace(static_cast<const char*>(view.buf), view.len);
      end_ = memory_->size();
    } else {
      origin_ = nb::cast<uint64_t>(file_.attr("tell")());
      file_.attr("seek")(0, SEEK_END);
      end_ = nb::cast<uint64_t>(file_.attr("tell")());
    }
    const Fragments first = fragments(origin_, origin_ + 1);
    if (first.empty()) {
      if (!starts_picture(read(origin_, origin_ + kFileStart.size()))) {
        raise({JP2CUDA_INVALID, 0, JP2CUDA_NO_INDEX,
               "the Pixel Data cannot be read: it begins with neither an item nor a codestream"});
      }
      faults_.emplace_back("the Pixel Data is not encapsulated, and is taken for one frame");
      frames_.emplace(1, Fragments{{origin_, end_, true}});
    } else if (!first.front().begins_picture) {
      if (extended_table.size() > 0) {
        read_table({extended_table.c_str(), extended_table.size()}, sizeof(uint64_t));
      } else {
        read_table(bytes_of(first.front()), sizeof(uint32_t));
      }
      origin_ = first.front().end;
    }
  }

  // What was worked around.
  const std::vector<std::string>& faults() const { return faults_; }

  // A table that agrees with the dataset and the last frame saves a pass over the others.
  uint64_t count(bool use_table) {
    if (!frames_ && !(use_table && table_is_plausible())) frames_ = scan();
    return frames_ ? frames_->size() : stated_count_;
  }

  // A source and a range of it for each frame. One that lies in one piece is not copied, but is a range of
  // `whole`, unless that is None. Empty if the table proves wrong; the frames must then be counted without
  // it.
  std::optional<std::pair<nb::list, ByteRanges>> codestreams(const std::vector<size_t>& numbers,
                                                             nb::handle whole) const {
    std::vector<Fragments> frames;
    for (const size_t number : numbers) {
      if (frames.emplace_back(frames_ ? frames_->at(number) : listed(number)).empty()) return std::nullopt;
    }
    nb::list sources;
    ByteRanges ranges;
    for (const Fragments& frame : frames) {
      if (!whole.is_none() && frame.size() == 1 && frame.front().end <= end_) {
        sources.append(whole);
        ranges.emplace_back(frame.front().start, frame.front().end - frame.front().start);
        continue;
      }
      std::string joined = bytes_of(frame.front());
      for (size_t i = 1; i < frame.size(); ++i) joined += bytes_of(frame[i]);
      sources.append(nb::bytes(joined.data(), joined.size()));
      ranges.emplace_back(0, joined.size());
    }
    return std::pair(sources, ranges);
  }

  // After count(). The items of each frame, as an array of jp2cuda_tile.
  nb::bytes tiles(uint64_t source) const {
    std::vector<jp2cuda_tile> all(frames_ ? frames_->size() : table_.size());
    for (size_t i = 0; i < all.size(); ++i) {
      const uint64_t start = origin_ + (frames_ ? offset_of((*frames_)[i].front()) : table_[i]);
      const uint64_t end = frames_              ? (*frames_)[i].back().end
                           : i + 1 < all.size() ? origin_ + table_[i + 1]
                                                : std::max(end_, start + 1);
      all[i] = {start, end - start, source};
    }
    return nb::bytes(all.data(), all.size() * sizeof(jp2cuda_tile));
  }

 private:
  std::string read(uint64_t start, uint64_t end) const {
    if (start >= end_) return {};
    if (memory_) return std::string(memory_->substr(start, end - start));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    file_.attr("seek")(start);
    const nb::bytes bytes(file_.attr("read")(end - start));
    return {bytes.c_str(), bytes.size()};
  }

  // A wrong length must not take in other items.
  std::string bytes_of(const Fragment& fragment) const {
    std::string bytes = read(fragment.start, std::min(fragment.end, end_));
    if (fragment.end > end_) bytes.resize(std::min(bytes.find(kItemTag), bytes.size()));
    return bytes;
  }

  // An offset is capped, so that sums cannot overflow.
  void read_table(std::string_view bytes, size_t width) {
    for (; bytes.size() >= width; bytes.remove_prefix(width)) {
      table_.push_back(std::min(little_endian(bytes.substr(0, width)), uint64_t(1) << 62));
    }
  }

  // The items that start before `end`, until something that is none.
  Fragments fragments(uint64_t at, uint64_t end) const {
    Fragments found;
    for (bool in_boxes = false; at < end; at = found.back().end) {
      const std::string item = read(at, at + kItemHeaderBytes + kFileStart.size());
      if (item.size() < kItemHeaderBytes || !item.starts_with(kItemTag)) break;
      const uint64_t length = little_endian(std::string_view(item).substr(kItemTag.size(), sizeof(uint32_t)));
      const std::string_view head = std::string_view(item).substr(kItemHeaderBytes);
      bool begins = length > 0 && starts_picture(head);
      if (begins && in_boxes && read(at - kCodestreamBox.size(), at) == kCodestreamBox) {
        begins = in_boxes = false;
      } else if (begins) {
        in_boxes = head == kFileStart;
      }
      found.push_back({at + kItemHeaderBytes, at + kItemHeaderBytes + length, begins});
    }
    return found;
  }

  bool table_is_plausible() const {
    if (table_.empty() || table_.size() != stated_count_ || table_.front() != 0) return false;
    if (std::ranges::adjacent_find(table_, std::greater_equal()) != table_.end()) return false;
    const bool is_cut = origin_ + table_.back() >= end_;
    return is_cut || !listed(table_.size() - 1).empty();
  }

  // What the table gives for a frame, if that is one picture. Otherwise nothing.
  Fragments listed(size_t number) const {
    const bool is_last = number + 1 == table_.size();
    const uint64_t end = is_last ? end_ : origin_ + table_.at(number + 1);
    Fragments frame = fragments(origin_ + table_.at(number), std::min(end, end_));
    const bool is_one =
        std::ranges::count_if(frame, &Fragment::begins_picture) == 1 && frame.front().begins_picture;
    if (!is_one || (!is_last && frame.back().end != end)) frame.clear();
    return frame;
  }

  uint64_t offset_of(const Fragment& fragment) const { return fragment.start - kItemHeaderBytes - origin_; }

  // Fragments are padded to an even length.
  bool ends_picture(const Fragment& fragment) const {
    const std::string tail = read(std::max(fragment.end - 3, fragment.start), fragment.end);
    return tail.ends_with("\xff\xd9"sv) || tail.ends_with("\xff\xd9\0"sv);
  }

  std::vector<Fragments> scan() {
    Fragments all = fragments(origin_, end_);
    std::erase_if(all, [](const Fragment& fragment) { return fragment.end == fragment.start; });
    if (!all.empty()) all.front().begins_picture = true;

    // A frame whose start is damaged must keep its place, or those after it would have the wrong numbers.
    if (uint64_t(std::ranges::count_if(all, &Fragment::begins_picture)) <
        std::max<uint64_t>(stated_count_, table_.size())) {
      const std::set starts(table_.begin(), table_.size() == stated_count_ ? table_.end() : table_.begin());
      for (size_t i = 1; i < all.size(); ++i) {
        all[i].begins_picture =
            all[i].begins_picture || starts.contains(offset_of(all[i])) || ends_picture(all[i - 1]);
      }
    }
    std::vector<Fragments> frames;
    for (const Fragment& fragment : all) {
      (fragment.begins_picture ? frames.emplace_back() : frames.back()).push_back(fragment);
    }
    const auto start_of = [&](const Fragments& frame) { return offset_of(frame.front()); };
    if (frames.size() > stated_count_) {
      faults_.push_back("the Pixel Data has " + std::to_string(frames.size()) +
                        " frames, and the dataset says " + std::to_string(stated_count_));
    } else if (frames.size() == stated_count_ && !table_.empty() &&
               !std::ranges::equal(table_, frames, {}, {}, start_of)) {
      faults_.emplace_back("the offset table is wrong, so the frames were found by their codestreams");
    }
    return frames;
  }

  nb::object file_;
  std::optional<std::string_view> memory_;  // if it is a memoryview
  uint64_t stated_count_;
  uint64_t origin_ = 0;  // of the table's offsets
  uint64_t end_ = 0;
  std::vector<uint64_t> table_;
  std::optional<std::vector<Fragments>> frames_;  // once they have been found without the table
  std::vector<std::string> faults_;
};

}  // namespace

void bind_pixel_data(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PixelData>(module, "PixelData")
      .def(nb::init<nb::object, uint64_t, const nb::bytes&>())
      .def_prop_ro("faults", &PixelData::faults)
      .def("tiles", &PixelData::tiles)
      .def("count", &PixelData::count)
      .def("codestreams", &PixelData::codestreams, "numbers"_a, "whole"_a.none());
}

}  // namespace jp2cuda::python
