#include "io/formats/raster/gdal.hpp"

#include <cpl_conv.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "io/formats/raster/gdal_library.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io {
namespace raster {
namespace {

// These are in the order of Driver.
constexpr std::array driver_names{"GTiff", "ENVI", "GRIB", "PNG", "JPEG", "JP2OpenJPEG"};

constexpr std::array<std::pair<const char*, const char*>, 7> gdal_settings{{
    {"GRIB_NORMALIZE_UNITS", "NO"},
    {"GRIB_ADJUST_LONGITUDE_RANGE", "NO"},
    {"GRIB_CACHEMAX", "1"},
    {"GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE"},
    {"GDAL_PNG_WHOLE_IMAGE_OPTIM", "NO"},  // That path accepts a truncated file.
    {"GDAL_DISABLE_READDIR_ON_OPEN",
     "TRUE"},                   // Listing the folder for each file of a series would take quadratic time.
    {"GDAL_NUM_THREADS", "1"},  // Each of miniapp's threads has its own dataset.
}};

// The loader looks in the folder where the build found the library only if its own search fails.
void* load_gdal() {
  void* library = dlopen(gdal_soname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr)
    library = dlopen(fmt::format("{}/{}", gdal_folder, gdal_soname).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr)
    throw data_error("it needs GDAL {}, which cannot be loaded: {}; install it", GDAL_RELEASE_NAME, dlerror());
  for (const char* name : driver_names) {
    if (void* function = dlsym(library, fmt::format("GDALRegister_{}", name).c_str()))
      reinterpret_cast<void (*)()>(function)();
  }
  return library;
}

}  // namespace

void* symbol(const char* name) {
  static void* const library = load_gdal();
  void* function = dlsym(library, name);
  if (function == nullptr) throw data_error("GDAL lacks the function {}; install GDAL {}", name, GDAL_RELEASE_NAME);
  return function;
}

// A result must be one file, so GDAL may not write a sidecar beside it.
GdalScope::GdalScope(bool is_writing) {
  GDAL_FUNCTION(CPLPushErrorHandlerEx)(note, this);
  for (const auto& [key, value] : gdal_settings) GDAL_FUNCTION(CPLSetThreadLocalConfigOption)(key, value);
  if (is_writing) GDAL_FUNCTION(CPLSetThreadLocalConfigOption)("GDAL_PAM_ENABLED", "NO");
}

GdalScope::~GdalScope() {
  for (const auto& setting : gdal_settings) GDAL_FUNCTION(CPLSetThreadLocalConfigOption)(setting.first, nullptr);
  GDAL_FUNCTION(CPLSetThreadLocalConfigOption)("GDAL_PAM_ENABLED", nullptr);
  GDAL_FUNCTION(CPLPopErrorHandler)();
}

void GdalScope::note(CPLErr level, CPLErrorNum /*number*/, const char* message) {
  constexpr std::array signs_of_damage{"Premature end", "Corrupt JPEG", "of GRIB dataset is", "Premature EOF"};
  const std::string text = message;
  const bool is_damaged = std::any_of(signs_of_damage.begin(), signs_of_damage.end(),
                                      [&](const char* sign) { return text.find(sign) != std::string::npos; });
  std::string& failure = static_cast<GdalScope*>(GDAL_FUNCTION(CPLGetErrorHandlerUserData)())->failure_;
  if (failure.empty() && (level >= CE_Failure || is_damaged)) failure = text.substr(0, text.find('\n'));
}

void GdalScope::check(bool succeeded) const {
  if (!failure_.empty()) throw data_error("GDAL reports: {}", failure_);
  if (!succeeded) throw data_error("GDAL failed, and gives no reason; the file may be truncated or damaged");
}

void CloseDataset::operator()(void* dataset) const { GDAL_FUNCTION(GDALClose)(dataset); }

Dataset open_dataset(const GdalScope& scope, const std::string& name, Driver driver) {
  const std::array<const char*, 2> allowed{driver_names[static_cast<std::size_t>(driver)], nullptr};
  if (GDAL_FUNCTION(GDALGetDriverByName)(allowed[0]) == nullptr)
    throw data_error("this GDAL was built without its {} driver; install one that has it built in", allowed[0]);
  Dataset dataset(
      GDAL_FUNCTION(GDALOpenEx)(name.c_str(), GDAL_OF_RASTER | GDAL_OF_READONLY, allowed.data(), nullptr, nullptr));
  scope.check(dataset != nullptr);
  return dataset;
}

}  // namespace raster

std::string gdal_version() { return GDAL_RELEASE_NAME; }

}  // namespace miniapp::io
