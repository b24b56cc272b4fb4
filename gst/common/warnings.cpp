#include "gst/common/warnings.h"

namespace jp2cuda::gst {

void Warnings::post(std::string text) {
  constexpr guint64 kUnlimited = 10;
  latest_ = std::move(text);
  ++unposted_;
  if (posted_ < kUnlimited || std::chrono::steady_clock::now() - last_time_ >= std::chrono::seconds(1)) {
    finish();
  }
}

void Warnings::finish() {
  if (unposted_ == 0) return;
  if (unposted_ > 1) {
    latest_ += " (and " + std::to_string(unposted_ - 1) + " more such warnings were left out)";
  }
  gst_element_message_full(element_, GST_MESSAGE_WARNING, GST_STREAM_ERROR, code_, g_strdup(latest_.c_str()),
                           nullptr, __FILE__, GST_FUNCTION, __LINE__);
  ++posted_;
  unposted_ = 0;
  last_time_ = std::chrono::steady_clock::now();
}

}  // namespace jp2cuda::gst
