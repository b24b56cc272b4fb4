// Owners of Little CMS's handles.
#pragma once

#include <lcms2.h>

#include <memory>

namespace jp2cuda::lcms {

template <auto kRelease>
struct Release {
  template <class T>
  void operator()(T* handle) const {
    kRelease(handle);
  }
};

using Context = std::unique_ptr<std::remove_pointer_t<cmsContext>, Release<cmsDeleteContext>>;
using Profile = std::unique_ptr<void, Release<cmsCloseProfile>>;
using Transform = std::unique_ptr<void, Release<cmsDeleteTransform>>;
using ToneCurve = std::unique_ptr<cmsToneCurve, Release<cmsFreeToneCurve>>;

}  // namespace jp2cuda::lcms
