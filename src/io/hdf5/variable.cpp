#include "io/hdf5/variable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"

namespace miniapp::io::hdf5 {
namespace {

std::vector<std::string> link_names(const Id& file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* /*info*/, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    found.emplace_back(name);
    return found.size() < 10000 ? 0 : 1;
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &names);
  return names;
}

Id open_object(const Id& file, const std::string& path) {
  // netCDF renames a variable that shares its name with a dimension it is not the coordinates of.
  for (const std::string& candidate : {"_nc4_non_coord_" + path, path}) {
    if (H5Lexists(file, candidate.c_str(), H5P_DEFAULT) <= 0) continue;
    return in_context({}, "it, or what it links to, cannot be opened",
                      [&] { return Id(H5Oopen(file, candidate.c_str(), H5P_DEFAULT)); });
  }
  const std::vector<std::string> names = link_names(file);
  const auto elsewhere = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    return std::filesystem::path(name).filename() == path;
  });
  throw data_error("there is no such dataset; {}", suggest(elsewhere == names.end() ? path : *elsewhere, names));
}

Id open_item(const Id& file, const std::string& from) {
  const std::size_t at = from.rfind('@');
  if (at != std::string::npos && H5Lexists(file, from.c_str(), H5P_DEFAULT) <= 0) {
    const Id owner = open_object(file, at == 0 ? "/" : from.substr(0, at));
    const std::string name = from.substr(at + 1);
    if (H5Aexists(owner, name.c_str()) <= 0) throw data_error("there is no attribute {}", quote(name));
    return Id(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  }
  Id object = open_object(file, from);
  if (H5Iget_type(object) == H5I_GROUP) {
    throw data_error("it is a group, not a dataset; in it, {}", suggest({}, link_names(object)));
  }
  if (text_attribute(object, "NAME").rfind(bare_dimension, 0) == 0) {
    throw data_error("it is a dimension that has no values");
  }
  return object;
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

Id member_type(hid_t type, const std::string& name) {
  const std::vector<std::string> names =
      H5Tget_class(type) == H5T_COMPOUND ? member_names(type) : std::vector<std::string>{};
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw data_error("there is no field {}; {}", quote(name), suggest(name, names));
  return Id(H5Tget_member_type(type, static_cast<unsigned>(found - names.begin())));
}

// The library would give fill values for a source that it cannot open.
void check_virtual_sources(const Id& dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  std::size_t count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) check(H5Pget_virtual_count(creation, &count));
  const std::filesystem::path own = queried_text([&](char* to, std::size_t n) { return H5Fget_name(dataset, to, n); });
  for (std::size_t i = 0; i < count; ++i) {
    const std::string file =
        queried_text([&](char* to, std::size_t n) { return H5Pget_virtual_filename(creation, i, to, n); });
    const std::string name =
        queried_text([&](char* to, std::size_t n) { return H5Pget_virtual_dsetname(creation, i, to, n); });
    if ((file + name).find("%b") != std::string::npos) continue;  // A series, which ends where its files do.
    const std::filesystem::path given = file == "." ? own.filename() : std::filesystem::path(file);
    const auto holds_source = [&](const std::filesystem::path& path) {
      return is_hdf5(path) && H5Lexists(open_file(path), name.c_str(), H5P_DEFAULT) > 0;
    };
    if (!holds_source(own.parent_path() / given) && !holds_source(given) &&
        !holds_source(own.parent_path() / given.filename())) {
      throw data_error("it is a virtual dataset, and its source {} in {} is missing", quote(name), file);
    }
  }
}

}  // namespace

Variable::Variable(const Id& file, const Source& source)
    : source_(source),
      object_(open_item(file, source.from)),
      is_attribute_(H5Iget_type(object_) == H5I_ATTR),
      space_(is_attribute_ ? H5Aget_space(object_) : H5Dget_space(object_)),
      shape_(shape_of(space_)),
      space_rank_(shape_.size()),
      memory_type_(memory_type(DType::float64)) {
  if (H5Sget_simple_extent_type(space_) == H5S_NULL) throw data_error("it is empty, and has no shape at all");
  Id stored(is_attribute_ ? H5Aget_type(object_) : H5Dget_type(object_));
  if (!source.field.empty()) stored = member_type(stored, source.field);
  std::vector<hsize_t> extents;
  if (H5Tget_class(stored) == H5T_ARRAY) {
    extents.resize(to_size(check(H5Tget_array_ndims(stored))));
    check(H5Tget_array_dims2(stored, extents.data()));
    shape_.insert(shape_.end(), extents.begin(), extents.end());
    stored = Id(H5Tget_super(stored));
  }
  choose_type(stored);
  if (!extents.empty())
    memory_type_ = Id(H5Tarray_create2(memory_type_, static_cast<unsigned>(extents.size()), extents.data()));
  if (!source.field.empty()) {
    Id record(H5Tcreate(H5T_COMPOUND, H5Tget_size(memory_type_)));
    check(H5Tinsert(record, source.field.c_str(), 0, memory_type_));
    memory_type_ = std::move(record);
  }

  if (!is_attribute_) {
    check_virtual_sources(object_);
    if (source.decode) choose_decoding(file, stored);
    const bool left_packed =
        !source.decode && (H5Aexists(object_, "scale_factor") > 0 || H5Aexists(object_, "add_offset") > 0);
    if (!left_packed) units_ = text_attribute(object_, "units");
  }
  dtype_ = source.dtype.value_or(decoding_ ? decoding_->dtype : stored_dtype_);
  if (is_complex(stored_dtype_) && !is_complex(dtype_)) {
    throw deck_error("it is complex, and dtype {} would drop the imaginary part; use real() in compute",
                     name_of(dtype_));
  }
}

void Variable::choose_type(hid_t stored) {
  const std::size_t size = H5Tget_size(stored);
  const H5T_class_t kind = H5Tget_class(stored);
  if (kind == H5T_COMPOUND) {
    // Members are matched by name, and the library leaves one that it does not find unwritten.
    const std::vector<std::string> names = member_names(stored);
    for (const auto& [real, imaginary] : {std::pair{"r", "i"}, {"real", "imag"}}) {
      if (names.size() != 2 || !std::is_permutation(names.begin(), names.end(), std::array{real, imaginary}.begin()))
        continue;
      const Id part = member_type(stored, real);
      const bool single = H5Tget_size(part) <= (H5Tget_class(part) == H5T_FLOAT ? 4U : 2U);
      stored_dtype_ = single ? DType::complex64 : DType::complex128;
      memory_type_ = memory_type(stored_dtype_, real, imaginary);
      return;
    }
    throw data_error("it is a compound of {}; pick one with {{from: ..., field: NAME}}", fmt::join(names, ", "));
  }
  if (kind == H5T_FLOAT) {
    stored_dtype_ = size <= sizeof(float) ? DType::float32 : DType::float64;
  } else if (kind == H5T_ENUM && member_names(stored) == std::vector<std::string>{"FALSE", "TRUE"}) {
    stored_dtype_ = DType::boolean;
  } else if ((kind == H5T_INTEGER || kind == H5T_ENUM) && size <= sizeof(Index)) {
    const bool is_unsigned = H5Tget_sign(stored) == H5T_SGN_NONE;
    stored_dtype_ = size < 4 || (size == 4 && !is_unsigned) ? DType::int32 : DType::int64;
    is_uint64_ = is_unsigned && size == sizeof(Index);
  } else {
    throw data_error("it holds {}, not numbers", kind == H5T_STRING ? "text" : "references, sequences or opaque bytes");
  }
  // Read as int64, a uint64 that is too large would be clamped unseen.
  memory_type_ = is_uint64_ ? Id(H5Tcopy(H5T_NATIVE_UINT64)) : memory_type(stored_dtype_);
}

void Variable::choose_decoding(const Id& file, hid_t stored) {
  if (is_complex(stored_dtype_) || stored_dtype_ == DType::boolean) return;
  const std::size_t size = H5Tget_size(stored);
  Decoding decoding;
  decoding.dtype = stored_dtype_;
  if (is_integer(stored_dtype_) && size < sizeof(Index) && lower_case(text_attribute(object_, "_Unsigned")) == "true") {
    decoding.unsigned_period = Index{1} << (8 * size);
    if (size == 4) decoding.dtype = DType::int64;
  }
  for (const char* name : {"_FillValue", "missing_value"}) {
    const NumberAttribute marks = number_attribute(object_, name);
    for (const Index mark : marks.integers)
      decoding.missing_integers.push_back(mark + (mark < 0 ? decoding.unsigned_period : 0));
    for (const double mark : marks.numbers) {
      if (mark == mark) decoding.missing.push_back(stored_dtype_ == DType::float32 ? static_cast<float>(mark) : mark);
    }
  }
  if (is_integer(stored_dtype_) && !decoding.missing.empty())
    decoding.dtype = size <= 2 ? DType::float32 : DType::float64;
  for (const auto& [name, value] : {std::pair{"add_offset", &decoding.offset}, {"scale_factor", &decoding.scale}}) {
    const NumberAttribute packing = number_attribute(object_, name);
    if (packing.numbers.empty()) continue;
    *value = packing.numbers[0];
    decoding.dtype = packing.is_single ? DType::float32 : DType::float64;
  }
  const NumberAttribute unit = number_attribute(object_, "unitSI");
  if (H5Aexists(file, "openPMD") > 0 && !unit.numbers.empty() && unit.numbers[0] != 1) {
    decoding.scale *= unit.numbers[0];
    decoding.dtype = DType::float64;
  }
  if (decoding.dtype != stored_dtype_ || decoding.unsigned_period != 0 || !decoding.missing.empty() ||
      decoding.scale != 1 || decoding.offset != 0) {
    decoding_ = decoding;
  }
}

std::optional<hid_t> Variable::dataset() const { return is_attribute_ ? std::nullopt : std::optional<hid_t>(object_); }

Array Variable::result(const std::vector<Axis>& labels) const {
  std::vector<Selection> taken;
  const Array part = slice(Array::make(dtype_, shape_, labels, units_), source_.slice, &taken);
  for (std::size_t a = is_attribute_ ? 0 : space_rank_; a < shape_.size(); ++a) {
    if (taken[a].count != shape_[a]) {
      throw deck_error("slice cannot cut an attribute, or the axes of an array member; slice it where it is used");
    }
  }
  return part.like(dtype_);
}

Index Variable::workspace_bytes() const {
  return size_bytes(dtype_) < size_bytes(stored_dtype_) ? result().size() * size_bytes(stored_dtype_) : 0;
}

void Variable::read_stored(void* target, const std::vector<Selection>& taken, Index count) const {
  if (is_attribute_) {
    check(H5Aread(object_, memory_type_, target));
  } else {
    std::vector<hsize_t> start;
    std::vector<hsize_t> stride;
    Shape counts;
    for (std::size_t a = 0; a < space_rank_; ++a) {
      const Selection& s = taken[a];
      start.push_back(to_size(s.step > 0 ? s.first : s.first + (s.count - 1) * s.step));
      stride.push_back(to_size(std::abs(s.step)));
      counts.push_back(s.count);
    }
    const Id part(H5Scopy(space_));
    const std::vector<hsize_t> extents(counts.begin(), counts.end());
    if (space_rank_ > 0)
      check(H5Sselect_hyperslab(part, H5S_SELECT_SET, start.data(), stride.data(), extents.data(), nullptr));
    const Id memory = make_space(counts);
    check(H5Dread(object_, memory_type_, memory, part, H5P_DEFAULT, target));
  }
  for (Index i = 0; is_uint64_ && i < count; ++i) {
    const Index value = static_cast<const Index*>(target)[i];
    if (value >= 0) continue;
    if (decoding_ && std::count(decoding_->missing_integers.begin(), decoding_->missing_integers.end(), value) > 0)
      continue;
    throw data_error("it holds {}, and the largest integer is 2^63 - 1", static_cast<std::uint64_t>(value));
  }
}

void Variable::read(void* target) const {
  std::vector<Selection> taken;
  const Index count = slice(Array::make(dtype_, shape_), source_.slice, &taken).size();
  if (count == 0) return;
  std::vector<std::byte> wider(to_size(workspace_bytes()));
  void* stored = wider.empty() ? target : wider.data();
  read_stored(stored, taken, count);
  if (decoding_ || dtype_ != stored_dtype_) {
    convert(stored, stored_dtype_, decoding_ ? &*decoding_ : nullptr, target, dtype_, count);
  }
  Shape counts;
  for (const Selection& s : taken) counts.push_back(s.count);
  for (std::size_t a = 0; a < taken.size(); ++a) {
    if (taken[a].step < 0) reverse_axis(target, counts, a, size_bytes(dtype_));
  }
}

}  // namespace miniapp::io::hdf5
