// Wraps HDF5's C interface: ids get owners, and the error stack becomes an Error.
#pragma once

#include <hdf5.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/dtype.hpp"
#include "core/error.hpp"
#include "core/patch.hpp"
#include "io/read/conventions.hpp"

namespace miniapp::io::hdf5 {

// The attribute NAME of a dimension scale without values starts with this text.
inline constexpr const char* dimension_without_values = "This is a netCDF dimension but not a netCDF variable.";
// An axis without a name is stored under this prefix followed by a number.
inline constexpr const char* unnamed_axis_prefix = "phony_dim_";
// The name of the dataset attribute that has a word for each axis: plain, periodic, component or periodic_component.
inline constexpr const char* axis_kinds_attribute = "miniapp_axes";

inline constexpr const char* plugin_advice = "install its plug-in, or name the plug-in's folder in HDF5_PLUGIN_PATH";

// Turns off HDF5's own error printing and exit handler. Each thread must call this before its first call into the
// library.
void initialize_thread();

// Returns the cause of the latest failure, from HDF5's error stack.
Error last_error();

template <class Status>
Status check(Status status) {
  if (status < 0) throw last_error();
  return status;
}

// Owns an HDF5 identifier of any kind. The constructor throws if the call that returned the id failed.
class Id {
 public:
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

  // Closing may flush data and so may fail. Unlike the destructor, this function reports the failure.
  void close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

 private:
  hid_t id_;
};

bool is_hdf5(const std::string& path);
Id open_file(const std::string& path);
Id create_file(const std::string& path, hsize_t user_block_bytes = 0);

// Returns the memory datatype for `dtype`. As in h5py, bool is an enum, and a complex number is a compound of two
// members.
Id memory_type(DType dtype, const std::string& real = "r", const std::string& imaginary = "i");

// Returns the member names of a compound or enum type.
std::vector<std::string> member_names(hid_t type);

// Returns the names of the real and the imaginary member, if the compound is a complex number.
std::optional<std::pair<std::string, std::string>> complex_parts(hid_t compound);

// Returns whether the root group of the object's file has this attribute.
inline bool file_has_attribute(hid_t object, const char* name) {
  return H5Aexists_by_name(object, "/", name, H5P_DEFAULT) > 0;
}

// Returns the creation properties of a contiguous dataset that is allocated early, so that its file offset is known at
// once.
Id early_allocation_properties();

// Returns a dataspace of `shape`, in which either a patch or everything is selected.
Id make_space(const Shape& shape, const Patch& patch);
Id make_space(const Shape& shape);
Shape shape_of(hid_t space);

// These return an empty result if the attribute is absent or is not text. text_attribute() also does so if there are
// several strings.
std::vector<std::string> text_attributes(hid_t object, const char* name);
std::string text_attribute(hid_t object, const char* name);
void write_attribute(hid_t object, const char* name, const std::string& text);

NumberAttribute number_attribute(hid_t object, const char* name);
std::vector<std::string> attribute_names(hid_t object);

// Returns the functions that read the attributes of an object, which must outlive them.
Attributes attributes_of(hid_t object);

// Calls get(buffer, size) twice, as HDF5's name queries require: once for the length, and once for the text.
template <class Get>
std::string queried_text(const Get& get) {
  std::string text(to_size(check(get(nullptr, std::size_t{0}))) + 1, '\0');
  check(get(text.data(), text.size()));
  text.pop_back();
  return text;
}

}  // namespace miniapp::io::hdf5
