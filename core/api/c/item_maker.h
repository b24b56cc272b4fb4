// Checks a jp2cuda_item, and makes the engine's task for it, or what the composer needs.
#pragma once

#include "core/api/c/array_choice.h"
#include "core/api/c/handles.h"

namespace jp2cuda::c_api {

// One thread's.
class ItemMaker {
 public:
  // One or the other.
  struct Made {
    std::unique_ptr<Item> task;
    std::unique_ptr<ComposedItem> composed;
  };

  explicit ItemMaker(SharedDecoder& decoder) : decoder_(decoder) {}

  Made make(const jp2cuda_item& asked);

 private:
  std::unique_ptr<ComposedItem> compose(const jp2cuda_image& image, ArrayChoice& choice, ArrayLayout layout);
  OutputFormat format_of(const Image& image, ArrayPlan& plan, std::string& warning) const;
  void require_on_device(Bytes bytes);

  SharedDecoder& decoder_;
  std::uintptr_t known_begin_ = 0;
  std::uintptr_t known_end_ = 0;
};

}  // namespace jp2cuda::c_api
