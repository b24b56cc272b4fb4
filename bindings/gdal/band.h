// One band of a dataset, which does its reading.
#pragma once

#include "bindings/gdal/dataset.h"

namespace jp2cuda::gdal {

class Band final : public GDALPamRasterBand {
 public:
  Band(Dataset& dataset, int number);

  CPLErr IReadBlock(int column, int row, void* data) override;
  CPLErr IRasterIO(GDALRWFlag flag, int x, int y, int width, int height, void* data, int buffer_width,
                   int buffer_height, GDALDataType type, GSpacing pixel_space, GSpacing line_space,
                   GDALRasterIOExtraArg* extra) override;
  CPLErr AdviseRead(int x, int y, int width, int height, int buffer_width, int buffer_height,
                    GDALDataType type, Options options) override;

  GDALColorInterp GetColorInterpretation() override;
  GDALColorTable* GetColorTable() override;

  // Those of an .ovr file, or else the resolution levels.
  int GetOverviewCount() override;
  GDALRasterBand* GetOverview(int index) override;

 private:
  Dataset& dataset_;
};

}  // namespace jp2cuda::gdal
