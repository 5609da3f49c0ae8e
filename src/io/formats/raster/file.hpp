// The pages and the bands of a raster file. Only a TIFF stack has more than one page.
#pragma once

#include "io/formats/raster/gdal.hpp"
#include "io/read/conventions.hpp"

namespace miniapp::io::raster {

struct Page {
  std::string name;  // The name by which GDAL opens it.
  Shape shape;       // The rows and the columns.
  Shape block;       // The rows and the columns of the parts that GDAL decodes whole.
  int bands;
  bool is_interleaved;  // Whether decoding a block of one band decodes that of all.
  GDALDataType read_as;
  StoredType type;  // This is the type that `read_as` gives.
  std::vector<Axis> axes;
};

struct Band {
  std::size_t page;
  int number;  // Its number within the page, from 1.
  std::string description;
  std::optional<AttributeMap> attributes = {};  // These have the names that CF gives them.
};

class RasterFile {
 public:
  // Throws if the file is truncated. No dataset stays open, so a series may have any number of files.
  RasterFile(const std::string& path, const WarningHandler& warn);

  Dataset open(const GdalScope& scope, std::size_t page) const { return open_dataset(scope, pages[page].name, driver); }

  // Sets the attributes of the bands [first, end). For GRIB that decodes them, so it is done only when they are needed.
  void load_attributes(std::size_t first, std::size_t end);

  // PNG and JPEG are decoded from their start, and GDAL's decoder of GRIB keeps its state in static variables.
  bool is_sequential() const { return driver == Driver::png || driver == Driver::jpeg || driver == Driver::grib; }

  Driver driver;
  std::vector<Page> pages;
  std::vector<Band> bands;
  std::vector<std::string> files;  // The data, and its header and sidecars.

 private:
  void add_page(const std::string& name, const WarningHandler& warn);
};

}  // namespace miniapp::io::raster
