// Reads HDF5 and the formats built on it: netCDF-4, MAT 7.3 and openPMD.
#include "io/formats/hdf5/dataset.hpp"
#include "io/formats/hdf5/elements.hpp"
#include "io/formats/hdf5/objects.hpp"
#include "io/formats/hdf5/openpmd.hpp"
#include "io/read/formats.hpp"

namespace miniapp::io {
namespace hdf5 {
namespace {

void add_numeric_attributes(const Id& group, const std::string& path, std::vector<Entry>& entries) {
  for (const std::string& name : attribute_names(group)) {
    if (!number_attribute(group, name.c_str()).numbers.empty())
      entries.push_back({Source{fmt::format("{}@{}", path, name)}, {}, true});
  }
}

std::vector<Entry> contents_of(const std::string& path) {
  const Id file = open_file(path);
  std::vector<Entry> entries;
  add_numeric_attributes(file, "", entries);
  for (const std::string& name : link_names(file, SIZE_MAX)) {
    // These two groups hold MATLAB's internal data.
    if (name.rfind("#refs#", 0) == 0 || name.rfind("#subsystem#", 0) == 0) continue;
    const hid_t opened = H5Oopen(file, name.c_str(), H5P_DEFAULT);
    if (opened < 0) {
      entries.push_back({Source{name}, "it is a link to something that is missing"});
      continue;
    }
    const Id object(opened);
    const std::optional<openpmd::Offset> offset = openpmd::offset_of(object);
    const bool is_offset = offset && offset->is_itself;
    if (H5Iget_type(object) == H5I_DATASET && text_attribute(object, "NAME").rfind(dimension_without_values, 0) != 0) {
      for (const std::string& field : fields_of(Id(H5Dget_type(object))))
        entries.push_back({Source{name, {}, field}, {}, is_offset});
    } else if (H5Iget_type(object) == H5I_GROUP && openpmd::is_constant(object)) {
      entries.push_back({Source{name}, {}, is_offset});
    } else if (H5Iget_type(object) == H5I_GROUP) {
      add_numeric_attributes(object, name, entries);
    }
  }
  return entries;
}

}  // namespace
}  // namespace hdf5

std::unique_ptr<Reader> open_hdf5(const std::string& path) {
  in_context({}, "cannot read " + path, [&] { hdf5::open_file(path); });
  return variable_reader(path, hdf5::opener_of(path), [path] { return hdf5::contents_of(path); });
}

}  // namespace miniapp::io
