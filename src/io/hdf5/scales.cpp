#include "io/hdf5/scales.hpp"

#include <hdf5_hl.h>

#include <filesystem>
#include <sstream>

#include "io/hdf5/dataset.hpp"
#include "io/hdf5/objects.hpp"

namespace miniapp::io::hdf5 {
namespace {

Axis axis_from_scale(hid_t scale, Index extent) {
  const std::filesystem::path path = path_of(scale);
  Axis axis{{}, coordinates_in(opener_of(file_name(scale)), path, extent)};
  if (path.filename().string().rfind(unnamed_axis, 0) != 0) axis.name = path.filename();
  return axis;
}

Axis axis_of(hid_t dataset, unsigned position, Index extent) {
  if (position == 0 && H5DSis_scale(dataset) > 0) return axis_from_scale(dataset, extent);
  hid_t scale = H5I_INVALID_HID;
  const auto keep_first = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t found, void* kept) -> herr_t {
    H5Iinc_ref(found);
    *static_cast<hid_t*>(kept) = found;
    return 1;
  };
  if (H5DSget_num_scales(dataset, position) > 0) H5DSiterate_scales(dataset, position, nullptr, keep_first, &scale);
  if (scale >= 0) return axis_from_scale(Id(scale), extent);
  std::array<char, 256> label{};
  Axis axis;
  if (H5DSget_label(dataset, position, label.data(), label.size()) > 0) axis.name = label.data();
  return axis;
}

}  // namespace

std::vector<Axis> scale_axes(const Id& dataset) {
  const Shape shape = shape_of(Id(H5Dget_space(dataset)));
  std::istringstream kinds(text_attribute(dataset, axis_kinds));
  std::vector<Axis> axes;
  for (unsigned a = 0; a < shape.size(); ++a) {
    Axis& axis = axes.emplace_back(axis_of(dataset, a, shape[a]));
    std::string kind;
    kinds >> kind;
    axis.periodic = kind.find("periodic") != std::string::npos;
    axis.component = kind.find("component") != std::string::npos;
  }
  return axes;
}

}  // namespace miniapp::io::hdf5
