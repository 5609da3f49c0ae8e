#include "io/formats/hdf5/library.hpp"

#include <algorithm>

#include "core/text.hpp"

#include "io/read/coordinates.hpp"

namespace miniapp::io::hdf5 {
namespace {

Id file_access(bool lock) {
  initialize_thread();
  Id list(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(list, lock, true));  // Many cluster file systems have no locks.
  return list;
}

std::optional<Id> open_attribute(hid_t object, const char* name) {
  if (check(H5Aexists(object, name)) == 0) return std::nullopt;
  return Id(H5Aopen(object, name, H5P_DEFAULT));
}

Index size_of(const Id& attribute) { return check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute)))); }

}  // namespace

void initialize_thread() {
  H5dont_atexit();  // HDF5 1.10's exit handler crashes if a file could not be closed.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Error last_error() {
  std::vector<std::string> causes;  // The innermost cause comes first.
  const auto collect = [](unsigned /*depth*/, const H5E_error2_t* entry, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(entry->desc == nullptr ? "" : entry->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, collect, &causes);
  for (const std::string& cause : causes) {
    const std::string system = "error message = '";
    if (const std::size_t at = cause.find(system); at != std::string::npos) {
      const std::size_t begin = at + system.size();
      return data_error("{}", cause.substr(begin, cause.find('\'', begin) - begin));
    }
    if (cause.find("truncated file") == 0) return data_error("the file is truncated; copy or write it again");
    if (cause.find("required filter") == 0) return data_error("{}; {}", cause, plugin_advice);
  }
  return data_error("HDF5 reports {}", quote(causes.empty() ? "a failure" : causes.front()));
}

bool is_hdf5(const std::string& path) {
  initialize_thread();
  return H5Fis_hdf5(path.c_str()) > 0;
}

Id open_file(const std::string& path) {
  const Id access = file_access(true);
  return Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Id create_file(const std::string& path, hsize_t user_block_bytes) {
  const Id access = file_access(false);
  const Id creation(H5Pcreate(H5P_FILE_CREATE));
  check(H5Pset_userblock(creation, user_block_bytes));
  // netCDF appends only to a file that tracks the order of creation.
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  return Id(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access));
}

Id memory_type(DType dtype, const std::string& real, const std::string& imaginary) {
  if (dtype == DType::boolean) {
    Id type(H5Tenum_create(H5T_NATIVE_INT8));
    const std::int8_t no = 0;
    const std::int8_t yes = 1;
    check(H5Tenum_insert(type, "FALSE", &no));
    check(H5Tenum_insert(type, "TRUE", &yes));
    return type;
  }
  if (is_integer(dtype)) return Id(H5Tcopy(dtype == DType::int32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64));
  Id part(H5Tcopy(is_single(dtype) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE));
  if (!is_complex(dtype)) return part;
  Id type(H5Tcreate(H5T_COMPOUND, to_size(size_bytes(dtype))));
  check(H5Tinsert(type, real.c_str(), 0, part));
  check(H5Tinsert(type, imaginary.c_str(), H5Tget_size(part), part));
  return type;
}

std::vector<std::string> member_names(hid_t type) {
  std::vector<std::string> names;
  for (int i = 0; i < check(H5Tget_nmembers(type)); ++i) {
    char* name = H5Tget_member_name(type, static_cast<unsigned>(i));
    names.emplace_back(name == nullptr ? "" : name);
    H5free_memory(name);
  }
  return names;
}

// HDF5 matches members by name, and leaves a member that it does not find unwritten. So the names must be exact.
std::optional<std::pair<std::string, std::string>> complex_parts(hid_t compound) {
  std::vector<std::string> names = member_names(compound);
  std::sort(names.rbegin(), names.rend());
  if (names != std::vector<std::string>{"r", "i"} && names != std::vector<std::string>{"real", "imag"}) return {};
  return std::pair{names[0], names[1]};
}

Id make_space(const Shape& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Id(shape.empty() ? H5Screate(H5S_SCALAR)
                          : H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Id make_space(const Shape& shape, const Patch& patch) {
  Id space = make_space(shape);
  const std::vector<hsize_t> first(patch.first.begin(), patch.first.end());
  const std::vector<hsize_t> count(patch.shape.begin(), patch.shape.end());
  if (!shape.empty()) check(H5Sselect_hyperslab(space, H5S_SELECT_SET, first.data(), nullptr, count.data(), nullptr));
  return space;
}

Id early_allocation_properties() {
  Id creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  return creation;
}

Shape shape_of(hid_t space) {
  std::vector<hsize_t> extents(to_size(check(H5Sget_simple_extent_ndims(space))));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  Shape shape;
  for (const hsize_t extent : extents) shape.push_back(static_cast<Index>(std::min<hsize_t>(extent, INT64_MAX)));
  return shape;
}

std::vector<std::string> text_attributes(hid_t object, const char* name) {
  const std::optional<Id> attribute = open_attribute(object, name);
  if (!attribute) return {};
  const Id type(H5Aget_type(*attribute));
  if (H5Tget_class(type) != H5T_STRING || size_of(*attribute) == 0) return {};
  std::vector<std::string> texts(to_size(size_of(*attribute)));
  if (check(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> starts(texts.size());
    check(H5Aread(*attribute, type, static_cast<void*>(starts.data())));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (starts[i] != nullptr) texts[i] = starts[i];
      H5free_memory(starts[i]);
    }
    return texts;
  }
  const std::size_t width = H5Tget_size(type);
  std::string all(texts.size() * width, '\0');
  check(H5Aread(*attribute, type, all.data()));
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = trim(all.substr(i * width, width).c_str());
  return texts;
}

std::string text_attribute(hid_t object, const char* name) {
  const std::vector<std::string> texts = text_attributes(object, name);
  return texts.size() == 1 ? texts[0] : "";
}

// The string has variable length, because an attribute of fixed length cannot exceed 64 kB.
void write_attribute(hid_t object, const char* name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  const Id attribute(H5Acreate2(object, name, type, make_space({}), H5P_DEFAULT, H5P_DEFAULT));
  const char* start = text.c_str();
  check(H5Awrite(attribute, type, static_cast<const void*>(&start)));
}

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  const auto collect = [](hid_t /*owner*/, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names);
  return names;
}

Attributes attributes_of(hid_t object) {
  Attributes attributes{[=](const char* name) { return text_attribute(object, name); },
                        [=](const char* name) { return number_attribute(object, name); },
                        {}};
  attributes.of_sibling = [=](const std::string& name) {
    const std::string own = queried_text([&](char* text, std::size_t size) { return H5Iget_name(object, text, size); });
    const hid_t opened = H5Oopen(object, sibling_path(own, name).c_str(), H5P_DEFAULT);
    if (opened < 0) return AttributeMap();
    const Id sibling(opened);
    return attributes_named(attribute_names(sibling), attributes_of(sibling));
  };
  return attributes;
}

NumberAttribute number_attribute(hid_t object, const char* name) {
  NumberAttribute result;
  const std::optional<Id> attribute = open_attribute(object, name);
  if (!attribute) return result;
  const Id type(H5Aget_type(*attribute));
  const H5T_class_t kind = H5Tget_class(type);
  if (const auto parts = kind == H5T_COMPOUND ? complex_parts(type) : std::nullopt) {
    std::vector<std::complex<double>> values(to_size(size_of(*attribute)));
    if (!values.empty())
      check(H5Aread(*attribute, memory_type(DType::complex128, parts->first, parts->second), values.data()));
    for (const std::complex<double> value : values) {
      result.numbers.push_back(value.real());
      result.imaginary_parts.push_back(value.imag());
    }
  }
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || size_of(*attribute) == 0) return result;
  result.numbers.resize(to_size(size_of(*attribute)));
  check(H5Aread(*attribute, H5T_NATIVE_DOUBLE, result.numbers.data()));
  result.is_single = kind == H5T_FLOAT && H5Tget_size(type) <= sizeof(float);
  if (kind == H5T_INTEGER) {
    result.integers.resize(result.numbers.size());
    check(H5Aread(*attribute, H5Tget_sign(type) == H5T_SGN_NONE ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64,
                  result.integers.data()));
  }
  return result;
}

}  // namespace miniapp::io::hdf5
