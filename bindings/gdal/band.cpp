#include "bindings/gdal/band.h"

namespace jp2cuda::gdal {

Band::Band(Dataset& dataset, int number) : dataset_(dataset) {
  eDataType = dataset.raster().type();
  nBlockXSize = dataset.block().width;
  nBlockYSize = dataset.block().height;
  // These belong to the file, and must not be saved in an .aux.xml.
  oMDMD.SetMetadataItem("COMPRESSION", "JPEG2000", "IMAGE_STRUCTURE");
  const int depth = int(dataset.raster().bands()[number - 1].depth);
  if (eDataType != GDT_Float32 && depth != GDALGetDataTypeSizeBits(eDataType)) {
    oMDMD.SetMetadataItem("NBITS", std::to_string(depth).c_str(), "IMAGE_STRUCTURE");
  }
}

CPLErr Band::IReadBlock(int column, int row, void* data) {
  return dataset_.read_block(column, row, nBand, data);
}

CPLErr Band::IRasterIO(GDALRWFlag flag, int x, int y, int width, int height, void* data, int buffer_width,
                       int buffer_height, GDALDataType type, GSpacing pixel_space, GSpacing line_space,
                       GDALRasterIOExtraArg* extra) {
  int tried = FALSE;
  if (flag == GF_Read && (buffer_width < width || buffer_height < height)) {
    const CPLErr result = TryOverviewRasterIO(flag, x, y, width, height, data, buffer_width, buffer_height,
                                              type, pixel_space, line_space, extra, &tried);
    if (tried) return result;
  }
  const RasterRequest request{{{x, y, width, height}, data, pixel_space, line_space, 0},
                              buffer_width,
                              buffer_height,
                              type,
                              {&nBand, 1},
                              extra};
  if (const auto result = flag == GF_Read ? dataset_.read(request) : std::nullopt) return *result;
  return GDALPamRasterBand::IRasterIO(flag, x, y, width, height, data, buffer_width, buffer_height, type,
                                      pixel_space, line_space, extra);
}

CPLErr Band::AdviseRead(int x, int y, int width, int height, int buffer_width, int buffer_height,
                        GDALDataType type, Options options) {
  return dataset_.AdviseRead(x, y, width, height, buffer_width, buffer_height, type, 1, &nBand, options);
}

GDALColorInterp Band::GetColorInterpretation() {
  const GDALColorInterp saved = GDALPamRasterBand::GetColorInterpretation();
  return saved != GCI_Undefined ? saved : dataset_.raster().bands()[nBand - 1].interpretation;
}

GDALColorTable* Band::GetColorTable() {
  GDALColorTable* own = nBand == 1 ? dataset_.raster().color_table() : nullptr;
  return own ? own : GDALPamRasterBand::GetColorTable();
}

int Band::GetOverviewCount() {
  const int external = GDALPamRasterBand::GetOverviewCount();
  return external > 0 ? external : int(dataset_.levels().size());
}

GDALRasterBand* Band::GetOverview(int index) {
  if (GDALPamRasterBand::GetOverviewCount() > 0) return GDALPamRasterBand::GetOverview(index);
  return index >= 0 && index < GetOverviewCount() ? dataset_.levels()[index]->GetRasterBand(nBand) : nullptr;
}

}  // namespace jp2cuda::gdal
