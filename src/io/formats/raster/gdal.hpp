// Calls GDAL's C interface. The library and the hundred others that it needs take longer to load than a small job takes
// to run, so it is loaded by the first call.
#pragma once

#include <gdal.h>
#include <ogr_srs_api.h>

#include <memory>
#include <string>

#include "io/formats/raster/headers.hpp"

// Stands for the GDAL function of this name, as in GDAL_FUNCTION(GDALGetRasterCount)(dataset).
#define GDAL_FUNCTION(name)                                                                                 \
  [] {                                                                                                      \
    static const auto function = reinterpret_cast<decltype(&::name)>(::miniapp::io::raster::symbol(#name)); \
    return function;                                                                                        \
  }()

namespace miniapp::io::raster {

void* symbol(const char* name);

// While this exists, GDAL has miniapp's settings on this thread and reports its errors here. The settings are not
// global, because a Python program may use the same library.
class GdalScope {
 public:
  explicit GdalScope(bool is_writing = false);
  ~GdalScope();
  GdalScope(const GdalScope&) = delete;
  GdalScope& operator=(const GdalScope&) = delete;

  // Throws if GDAL has reported an error, or a warning after which it makes up values, or if `succeeded` is false.
  void check(bool succeeded = true) const;

 private:
  static void note(CPLErr level, CPLErrorNum number, const char* message);

  std::string failure_;
};

struct CloseDataset {
  void operator()(void* dataset) const;
};
using Dataset = std::unique_ptr<void, CloseDataset>;

// Only the given driver may open the file, so it cannot lead to other files or to a network.
Dataset open_dataset(const GdalScope& scope, const std::string& name, Driver driver);

// GDAL returns null for a text that is absent.
inline std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

inline std::string metadata_item(void* object, const char* name, const char* domain = nullptr) {
  return text_or_empty(GDAL_FUNCTION(GDALGetMetadataItem)(object, name, domain));
}

}  // namespace miniapp::io::raster
