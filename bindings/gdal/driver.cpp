// The GDAL driver JP2CUDA, which reads JPEG 2000 and HTJ2K on an NVIDIA GPU:
//
//     gdal_translate -if JP2CUDA scene.jp2 scene.tif
//
// GDAL tries plugins before its own drivers, so unless it is named it takes only what it does better.
#include <cstring>

#include "bindings/gdal/dataset.h"

namespace jp2cuda::gdal {
namespace {

constexpr const char* kDriverName = "JP2CUDA";
constexpr const char* kWriterName = "JP2OpenJPEG";

constexpr const char* kOpenOptions =
    "<OpenOptionList>"
    "<Option name='STRICT' type='boolean' default='YES'"
    " description='Fail on damage. NO gives what can be decoded, with a warning'/>"
    "<Option name='1BIT_ALPHA_PROMOTION' type='boolean' default='YES'"
    " description='Give opacity of one bit as 0 and 255'/>"
    "<Option name='GEOREF_SOURCES' type='string' default='PAM,INTERNAL,WORLDFILE'"
    " description='Where georeferencing is taken from, in order of trust'/>"
    "<Option name='OPEN_REMOTE_GML' type='boolean' default='NO'"
    " description='Load the remote vector layers that a GMLJP2 box links to'/>"
    "<Option name='USE_TILE_AS_BLOCK' type='boolean' default='NO'"
    " description='Give blocks the size of the tiles, however small or large'/>"
    "</OpenOptionList>";

bool is_jpeg2000(const GDALOpenInfo& info) {
  constexpr GByte kSignature[] = {0, 0, 0, 12, 'j', 'P', ' ', ' ', 0x0D, 0x0A, 0x87, 0x0A};
  constexpr GByte kSocAndSiz[] = {0xFF, 0x4F, 0xFF, 0x51};
  return info.nHeaderBytes >= int(sizeof kSignature) &&
         (std::memcmp(info.pabyHeader, kSignature, sizeof kSignature) == 0 ||
          std::memcmp(info.pabyHeader, kSocAndSiz, sizeof kSocAndSiz) == 0);
}

bool is_named(const GDALOpenInfo& info) { return CSLFindString(info.papszAllowedDrivers, kDriverName) >= 0; }

// Whether it is ours to open, or to say why not.
int identify(GDALOpenInfo* info) {
  if (!is_jpeg2000(*info)) return FALSE;
  if (is_named(*info)) return TRUE;
  if (info->eAccess == GA_Update) return FALSE;
  try {
    const jp2cuda_backend backend = chosen_backend();
    return backend == JP2CUDA_BACKEND_AUTO ? jp2cuda_probe(JP2CUDA_BACKEND_CUDA, nullptr) == JP2CUDA_OK
                                           : backend != JP2CUDA_BACKEND_CPU;
  } catch (const Failure&) {
    return TRUE;
  }
}

// Null if it has too many bands.
std::unique_ptr<Dataset> open_dataset(GDALOpenInfo& info) {
  const jp2cuda_backend backend = chosen_backend();
  if (info.eAccess == GA_Update) throw Failure(JP2CUDA_UNSUPPORTED, "it cannot be opened for update");
  if (backend != JP2CUDA_BACKEND_AUTO) call(jp2cuda_probe, backend);
  const auto raster = std::make_shared<const Raster>(info, backend);
  if (!GDALCheckBandCount(int(raster->bands().size()), FALSE)) return nullptr;
  auto dataset =
      std::make_unique<Dataset>(raster, 0, CPLFetchBool(info.papszOpenOptions, "USE_TILE_AS_BLOCK", false));
  dataset->complete(info);
  return dataset;
}

// Another driver may read a file that this one refuses, but only if no error has been raised.
GDALDataset* open(GDALOpenInfo* info) {
  if (!identify(info)) return nullptr;
  try {
    return open_dataset(*info).release();
  } catch (const Failure& failure) {
    const bool of_settings = failure.status == JP2CUDA_BAD_REQUEST || failure.status == JP2CUDA_NO_DEVICE;
    if (of_settings || (is_named(*info) && CSLCount(info->papszAllowedDrivers) == 1)) {
      CPLError(CE_Failure, CPLE_OpenFailed, "%s: %s", info->pszFilename, failure.what());
    } else {
      CPLDebug(kDriverName, "%s is left to other drivers: %s", info->pszFilename, failure.what());
    }
  } catch (const std::bad_alloc&) {
    CPLError(CE_Failure, CPLE_OutOfMemory, "%s: out of host memory", info->pszFilename);
  }
  return nullptr;
}

// Programs often write their output with the driver that read their input.
GDALDataset* create_copy(const char* name, GDALDataset* source, int strict, Options options,
                         GDALProgressFunc progress, void* progress_data) {
  if (GDALDriver* writer = GetGDALDriverManager()->GetDriverByName(kWriterName)) {
    return writer->CreateCopy(name, source, strict, options, progress, progress_data);
  }
  CPLError(CE_Failure, CPLE_NotSupported, "%s leaves writing to %s, which this GDAL lacks", kDriverName,
           kWriterName);
  return nullptr;
}

}  // namespace
}  // namespace jp2cuda::gdal

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void GDALRegister_JP2CUDA() {
  using namespace jp2cuda::gdal;
  if (!GDAL_CHECK_VERSION(kDriverName) || GDALGetDriverByName(kDriverName)) return;
  auto* driver = new GDALDriver;
  driver->SetDescription(kDriverName);
  driver->SetMetadataItem(GDAL_DCAP_RASTER, "YES");
  driver->SetMetadataItem(GDAL_DCAP_VIRTUALIO, "YES");
  driver->SetMetadataItem(GDAL_DMD_LONGNAME, "JPEG 2000 and HTJ2K on NVIDIA GPUs");
  driver->SetMetadataItem(GDAL_DMD_MIMETYPE, "image/jp2");
  // It claims no extension, since GDAL would then choose it to write such files.
  driver->SetMetadataItem(GDAL_DMD_OPENOPTIONLIST, kOpenOptions);
  driver->pfnIdentify = identify;
  driver->pfnOpen = jp2cuda::gdal::open;
  driver->pfnCreateCopy = create_copy;
  driver->pfnUnloadDriver = [](GDALDriver* /*driver*/) { release_decoders(); };
  GetGDALDriverManager()->RegisterDriver(driver);
}
