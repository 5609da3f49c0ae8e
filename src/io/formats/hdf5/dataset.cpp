#include "io/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "core/text.hpp"
#include "io/formats/binary/array.hpp"
#include "io/formats/hdf5/chunks.hpp"
#include "io/formats/hdf5/elements.hpp"
#include "io/formats/hdf5/objects.hpp"
#include "io/formats/hdf5/openpmd.hpp"
#include "io/formats/hdf5/scales.hpp"
#include "io/formats/hdf5/sources.hpp"
#include "io/read/derived.hpp"

namespace miniapp::io::hdf5 {
namespace {

bool is_in_pytables_file(const Id& item) {
  return file_has_attribute(Id(H5Iget_file_id(item)), "PYTABLES_FORMAT_VERSION");
}

// Returns whether H5Dread may leave its buffer untouched where the dataset was never written. It does so if the fill
// time is "never" or there is no fill value. The same may hold for any source of a virtual dataset.
bool may_skip_unwritten_cells(const Id& creation) {
  H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
  H5D_fill_value_t value = H5D_FILL_VALUE_UNDEFINED;
  if (H5Pget_fill_time(creation, &time) < 0 || H5Pfill_value_defined(creation, &value) < 0) return true;
  return time == H5D_FILL_TIME_NEVER || value == H5D_FILL_VALUE_UNDEFINED || H5Pget_layout(creation) == H5D_VIRTUAL;
}

// An attribute as a Variable. The constructor reads all of its values.
class AttributeVariable : public Variable {
 public:
  AttributeVariable(const Id& attribute, const std::string& field) {
    const ElementType elements(Id(H5Aget_type(attribute)), field, is_in_pytables_file(attribute));
    is_attribute = true;
    dtype = elements.dtype;
    is_uint64 = elements.is_uint64;
    shape = shape_of(Id(H5Aget_space(attribute)));
    shape.insert(shape.end(), elements.shape.begin(), elements.shape.end());
    values_.resize(to_size(element_count(shape) * size_bytes(dtype)));
    if (!values_.empty()) check(H5Aread(attribute, elements.memory, values_.data()));
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override {
    copy_hyperslab(values_.data(), shape, slab, size_bytes(dtype), to);
  }

 protected:
  std::vector<std::byte> values_;
};

// An openPMD constant record, which is a group with the attributes `value` and `shape`.
class ConstantVariable : public AttributeVariable {
 public:
  ConstantVariable(const Id& group, bool decode) : AttributeVariable(Id(H5Aopen(group, "value", H5P_DEFAULT)), {}) {
    if (element_count(shape) != 1) throw data_error("its attribute \"value\" is not one number");
    is_attribute = false;
    shape = openpmd::constant_shape(group);
    axes_ = openpmd::mesh_axes(group, shape.size());
    if (decode) openpmd::apply_units(group, *this);
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override {
    const Shape counts = io::shape_of(slab);
    copy_strided(values_.data(), Shape(slab.size()), to, c_strides(counts), counts, size_bytes(dtype));
  }

  std::vector<Axis> axes() const override { return axes_; }

 private:
  std::vector<Axis> axes_;
};

class DatasetVariable : public Variable {
 public:
  DatasetVariable(Id dataset, const Source& source, std::shared_ptr<RecordCounts> counts)
      : dataset_(std::move(dataset)),
        space_(H5Dget_space(dataset_)),
        space_rank_(shape_of(space_).size()),
        elements_(Id(H5Dget_type(dataset_)), source.field, is_in_pytables_file(dataset_)),
        counts_(std::move(counts)),
        decodes_(source.decode) {
    dtype = elements_.dtype;
    is_uint64 = elements_.is_uint64;
    shape = shape_of(space_);
    shape.insert(shape.end(), elements_.shape.begin(), elements_.shape.end());
    element_count(shape);
    inspect_storage();
    if (const std::string kind = text_attribute(dataset_, "MATLAB_class"); !kind.empty())
      apply_matlab_conventions(kind);
    const bool follows_netcdf = is_netcdf(dataset_);
    netcdf_shape_ = follows_netcdf ? netcdf_shape(dataset_, *counts_) : shape_of(space_);
    Attributes attributes = attributes_of(dataset_);
    attributes.stored = elements_.stored_type();
    attributes.has_default_fill = follows_netcdf && (elements_.stored_bytes > 1 || is_prefilled());
    attributes.lacks_records = netcdf_shape_ != shape_of(space_);
    apply_conventions(*this, attributes, source);
    if (source.decode) openpmd::apply_units(dataset_, *this);
  }

  // Returns the dataset as netCDF shows it: padded with missing values after its last record, up to the length of its
  // unlimited dimension.
  static std::unique_ptr<Variable> with_all_records(std::unique_ptr<DatasetVariable> dataset) {
    if (dataset->netcdf_shape_ == shape_of(dataset->space_)) return dataset;
    Shape whole = dataset->shape;
    std::copy(dataset->netcdf_shape_.begin(), dataset->netcdf_shape_.end(), whole.begin());
    const std::vector<Index> fills = dataset->decoding ? dataset->decoding->integers.missing_values
                                                       : number_attribute(dataset->dataset_, "_FillValue").integers;
    const Index fill = fills.empty() ? default_integer_fill(dataset->elements_.stored_type()) : fills[0];
    return padded(std::move(dataset), whole, fill);
  }

  std::vector<Axis> axes() const override {
    if (!order.empty()) return {};
    const std::vector<Axis> mesh = openpmd::mesh_axes(dataset_, space_rank_);
    return mesh.empty() ? scale_axes(dataset_, netcdf_shape_, counts_, decodes_) : mesh;
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override {
    if (contiguous_) return contiguous_->read_hyperslab(slab, to);
    if (compressed_ && read_from_chunk(slab, to)) return;
    // HDF5 cannot read part of an element of array type, so whole elements are read and the selection is copied from
    // them.
    Shape whole = io::shape_of(slab);
    std::copy_backward(elements_.shape.begin(), elements_.shape.end(), whole.end());
    if (whole == io::shape_of(slab)) return read_elements(slab, to);
    std::vector<std::byte> elements(to_size(element_count(whole) * size_bytes(dtype)));
    read_elements(slab, elements.data());
    Hyperslab within = slab;
    for (std::size_t a = 0; a < space_rank_; ++a) within[a] = {0, 1, slab[a].count};
    copy_hyperslab(elements.data(), whole, within, size_bytes(dtype), to);
  }

 private:
  // Returns whether the library fills unwritten cells. If not, netCDF treats every value of a byte variable as data.
  bool is_prefilled() const {
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    check(H5Pget_fill_time(Id(H5Dget_create_plist(dataset_)), &time));
    return time != H5D_FILL_TIME_NEVER;
  }

  // Returns whether the dataset is a large contiguous array of native numbers. It is then read directly from the file
  // on all threads, whereas the library would use one.
  bool is_directly_readable(const Id& creation) const {
    return H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 && elements_.plain &&
           elements_.plain->is_native() && elements_.shape.empty() && element_count(shape) >= 1 << 16 &&
           H5Dget_storage_size(dataset_) == to_size(element_count(shape) * elements_.stored_bytes);
  }

  // Chooses how to read the dataset, and the size of its tiles, from its layout and filters.
  void inspect_storage() {
    const Id creation(H5Dget_create_plist(dataset_));
    require_filters(creation);
    needs_zeroing_ = may_skip_unwritten_cells(creation);
    // The chunks of a virtual dataset's sources are unknown, and small tiles would decompress each of them many times.
    if (H5Pget_layout(creation) == H5D_VIRTUAL) tile_bytes = 32 << 20;
    if (const haddr_t offset = H5Dget_offset(dataset_); offset != HADDR_UNDEF && is_directly_readable(creation)) {
      const binary::Span span{static_cast<Index>(offset), element_count(shape) * elements_.stored_bytes};
      contiguous_ =
          binary::variable_in(file_name(dataset_), {{span}, 0, *elements_.plain, shape, false, elements_.stored_bytes});
      scratch_bytes = contiguous_->scratch_bytes;
    }
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_nfilters(creation) == 0) return;
    std::vector<hsize_t> extents(space_rank_);
    check(H5Pget_chunk(creation, static_cast<int>(space_rank_), extents.data()));
    chunk.assign(extents.begin(), extents.end());
    chunk.insert(chunk.end(), elements_.shape.begin(), elements_.shape.end());
    scratch_bytes = 2 * element_count(chunk) * elements_.stored_bytes;
    if (elements_.plain) compressed_ = CompressedChunks::of(creation, chunk, elements_.stored_bytes);
    // Each tile is then exactly one chunk.
    if (compressed_) tile_bytes = 0;
  }

  // MATLAB stores the axes in reverse order. For an empty array, it stores the shape in place of the values.
  void apply_matlab_conventions(const std::string& kind) {
    if (kind == "char" || kind == "string") throw NotNumericError(data_error("it holds text, not numbers"));
    const std::optional<StoredType> type = StoredType::named(kind == "double"    ? "float64"
                                                             : kind == "single"  ? "float32"
                                                             : kind == "logical" ? "bool"
                                                                                 : kind);
    if (!type) throw data_error("it is a MATLAB {}, not an array of numbers", quote(kind));
    if (H5Aexists(dataset_, "MATLAB_empty") > 0 && element_count(shape) <= max_rank) {
      shape.resize(to_size(element_count(shape)));
      check(H5Dread(dataset_, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape.data()));
      if (shape.empty() || *std::min_element(shape.begin(), shape.end()) != 0)
        throw data_error("it is marked empty, but is not");
      std::reverse(shape.begin(), shape.end());
      dtype = type->dtype();
    } else if (kind == "logical" && elements_.stored_bytes == 1 && elements_.shape.empty()) {
      dtype = DType::boolean;
      elements_.memory = Id(H5Tcopy(H5T_NATIVE_UINT8));
      elements_.plain = type;
    }
    order.resize(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
  }

  // Reads a hyperslab that lies within one compressed chunk. Returns false if the library must read it instead.
  bool read_from_chunk(Hyperslab slab, std::byte* to) const {
    std::vector<hsize_t> corner;
    for (std::size_t a = 0; a < slab.size(); ++a) {
      corner.push_back(to_size(slab[a].first / chunk[a] * chunk[a]));
      slab[a].first %= chunk[a];
    }
    const std::byte* first = compressed_->read(dataset_, corner, mutex_);
    if (first == nullptr) return false;
    widen_hyperslab(first, *elements_.plain, c_strides(chunk), slab, to);
    return true;
  }

  void read_elements(const Hyperslab& slab, std::byte* to) const {
    std::vector<hsize_t> starts;
    std::vector<hsize_t> steps;
    std::vector<hsize_t> counts;
    for (std::size_t a = 0; a < space_rank_; ++a) {
      starts.push_back(to_size(slab[a].first));
      steps.push_back(to_size(slab[a].step));
      counts.push_back(to_size(slab[a].count));
    }
    const Index count = element_count({counts.begin(), counts.end()}) * element_count(elements_.shape);
    if (needs_zeroing_) std::fill_n(to, count * size_bytes(dtype), std::byte{0});
    const std::lock_guard lock(mutex_);
    initialize_thread();
    if (space_rank_ > 0)
      check(H5Sselect_hyperslab(space_, H5S_SELECT_SET, starts.data(), steps.data(), counts.data(), nullptr));
    const Id memory = make_space({counts.begin(), counts.end()});
    check(H5Dread(dataset_, elements_.memory, memory, space_, H5P_DEFAULT, to));
    if (dtype == DType::boolean) StoredType{'b', 1}.widen(to, 1, count, to);  // Any byte other than 0 is true.
  }

  Id dataset_;
  Id space_;
  std::size_t space_rank_;  // The rank of the dataspace. Further axes belong to an element of array type.
  ElementType elements_;
  std::shared_ptr<RecordCounts> counts_;
  bool decodes_;
  bool needs_zeroing_ = true;  // Whether a buffer must be zeroed before H5Dread.
  Shape netcdf_shape_;         // The shape of the dataspace, with netCDF's unlimited dimensions at full length.
  std::unique_ptr<CompressedChunks> compressed_;
  std::unique_ptr<Variable> contiguous_;
  // The mutex is shared by all datasets, because the library may not be thread-safe and a sum reads two datasets at
  // once.
  static inline std::mutex mutex_;
};

std::unique_ptr<Variable> variable_of(Id item, const std::string& path, const Source& source,
                                      const std::shared_ptr<RecordCounts>& counts) {
  const H5I_type_t kind = H5Iget_type(item);
  if (kind == H5I_GROUP) {
    if (openpmd::is_constant(item)) return std::make_unique<ConstantVariable>(item, source.decode);
    if (H5Aexists(item, "MATLAB_sparse") > 0) throw data_error("it is a sparse matrix; in MATLAB, save full() of it");
    throw NotNumericError(data_error("it is a group, not a dataset; in it, {}", suggest({}, link_names(item))));
  }
  if (kind == H5I_DATATYPE) throw NotNumericError(data_error("it is a type, not a dataset"));
  if (H5Sget_simple_extent_type(Id(kind == H5I_ATTR ? H5Aget_space(item) : H5Dget_space(item))) == H5S_NULL) {
    throw NotNumericError(data_error("it is empty, and has no shape at all"));
  }
  if (kind == H5I_ATTR) return std::make_unique<AttributeVariable>(item, source.field);
  std::vector<std::string> files = source_files(path, source.from, item);
  auto dataset = std::make_unique<DatasetVariable>(std::move(item), source, counts);
  dataset->other_files = std::move(files);
  return DatasetVariable::with_all_records(std::move(dataset));
}

// Adds its offset to an openPMD position or momentum, and records the use of the offset. If the variable is the offset
// itself, only the use is recorded.
std::unique_ptr<Variable> with_offset(std::unique_ptr<Variable> variable, const std::string& file,
                                      const openpmd::Offset& offset) {
  const auto open = [=] { return opener_of(file)({offset.path}); };
  if (!offset.is_itself && !offset.is_constant_zero) {
    std::unique_ptr<Variable> addend = in_context({}, quote(offset.path), open);
    if (addend->shape != variable->shape || is_complex(addend->dtype) || is_complex(variable->dtype)) {
      throw data_error("its offset {} is not real numbers of its own shape; read both with decode: false",
                       quote(offset.path));
    }
    variable = sum_of(std::move(variable), std::move(addend));
  }
  variable->offset = {fmt::format("{} in {}", quote(offset.path), std::filesystem::canonical(file).string()),
                      !offset.is_itself, [=] { return offset.is_constant_zero || is_all_zero(*open()); }};
  return variable;
}

}  // namespace

VariableOpener opener_of(const std::string& path, const std::shared_ptr<RecordCounts>& counts) {
  return [=](const Source& source) {
    Id item = open_item(open_file(path), source.from);
    const std::string file = file_name(item);
    const std::optional<openpmd::Offset> offset =
        source.decode && H5Iget_type(item) != H5I_ATTR ? openpmd::offset_of(item) : std::nullopt;
    std::unique_ptr<Variable> variable = variable_of(std::move(item), path, source, counts);
    return offset ? with_offset(std::move(variable), file, *offset) : std::move(variable);
  };
}

}  // namespace miniapp::io::hdf5
