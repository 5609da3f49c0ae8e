// Reads classic netCDF (CDF-1, CDF-2 and CDF-5) through the netCDF library.
#include "io/read/formats.hpp"

#ifdef MINIAPP_NETCDF

#include <netcdf.h>

#include <array>
#include <filesystem>
#include <mutex>

#include "core/text.hpp"
#include "io/formats/binary/array.hpp"
#include "io/read/conventions.hpp"
#include "io/read/coordinates.hpp"

namespace miniapp::io {
namespace netcdf {
namespace {

void check(int status) {
  if (status != NC_NOERR)
    throw data_error("netCDF reports {}; the file may be truncated or damaged", quote(nc_strerror(status)));
}

StoredType stored_type(nc_type type) {
  constexpr std::array<StoredType, 11> types{
      {{'i', 1}, {'S', 1}, {'i', 2}, {'i', 4}, {'f', 4}, {'f', 8}, {'u', 1}, {'u', 2}, {'u', 4}, {'i', 8}, {'u', 8}}};
  return types.at(to_size(type - NC_BYTE));
}

struct NetcdfObject {  // It is a dimension, an attribute or a variable.
  std::string name;
  Index size = 0;  // The number of elements. For a record variable, it counts one record.
  nc_type type = NC_CHAR;
  std::vector<int> dimensions = {};

  Index bytes() const { return size * stored_type(type).bytes; }
};

class NetcdfFile {
 public:
  // The path is made absolute, so that the library cannot mistake it for a URL.
  explicit NetcdfFile(const std::string& path) {
    check(nc_open(std::filesystem::canonical(path).c_str(), NC_NOWRITE, &id_));
  }
  ~NetcdfFile() { nc_close(id_); }
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;

  operator int() const { return id_; }  // NOLINT(google-explicit-constructor)

  int count(int (*query)(int, int*)) const {
    int n = 0;
    check(query(id_, &n));
    return n;
  }

  NetcdfObject dimension(int number) const {
    Name name{};
    std::size_t size = 0;
    check(nc_inq_dim(id_, number, name.data(), &size));
    return {name.data(), static_cast<Index>(size)};
  }

  NetcdfObject variable(int number) const {
    int rank = 0;
    check(nc_inq_varndims(id_, number, &rank));
    NetcdfObject item{{}, 1, NC_CHAR, std::vector<int>(to_size(rank))};
    Name name{};
    check(nc_inq_var(id_, number, name.data(), &item.type, nullptr, item.dimensions.data(), nullptr));
    item.name = name.data();
    for (const int d : item.dimensions) item.size *= d == count(nc_inq_unlimdim) ? 1 : dimension(d).size;
    return item;
  }

  std::optional<NetcdfObject> attribute(int owner, const std::string& name) const {
    NetcdfObject item{name};
    std::size_t size = 0;
    if (nc_inq_att(id_, owner, name.c_str(), &item.type, &size) != NC_NOERR) return {};
    item.size = static_cast<Index>(size);
    return item;
  }

  std::vector<NetcdfObject> attributes(int owner) const {
    int n = 0;
    check(nc_inq_varnatts(id_, owner, &n));
    std::vector<NetcdfObject> items;
    for (int i = 0; i < n; ++i) {
      Name name{};
      check(nc_inq_attname(id_, owner, i, name.data()));
      items.push_back(attribute(owner, name.data()).value());
    }
    return items;
  }

  int find(const std::string& name) const {
    int number = 0;
    if (nc_inq_varid(id_, name.c_str(), &number) == NC_NOERR) return number;
    std::vector<std::string> names(to_size(count(nc_inq_nvars)));
    for (std::size_t v = 0; v < names.size(); ++v) names[v] = variable(static_cast<int>(v)).name;
    throw NotFoundError(data_error("there is no such variable; {}", suggest(name, names)));
  }

 private:
  using Name = std::array<char, NC_MAX_NAME + 1>;
  int id_ = -1;
};

// Returns the size that the file has at least if it is complete. The library reads zeros past the end of a file, and
// does not tell where a variable begins. So this function walks through the header by the format's specification, to
// find the offset that is stored for each variable.
double min_file_bytes(const std::string& path) {
  const NetcdfFile file(path);
  const binary::File bytes(path);
  const int format = file.count(nc_inq_format);
  const Index word = format == NC_FORMAT_CDF5 ? 8 : 4;
  const auto padded = [](Index size) { return (size + 3) / 4 * 4; };
  const auto named = [&](const NetcdfObject& item) { return word + padded(length(item.name)); };
  const auto attributes = [&](int owner) {
    Index size = 4 + word;
    for (const NetcdfObject& item : file.attributes(owner)) size += named(item) + 4 + word + padded(item.bytes());
    return size;
  };
  Index header = 4 + word + 2 * (4 + word) + attributes(NC_GLOBAL);
  for (int d = 0; d < file.count(nc_inq_ndims); ++d) header += named(file.dimension(d)) + word;
  const int unlimited = file.count(nc_inq_unlimdim);
  const StoredType offset_type{'i', format == NC_FORMAT_CLASSIC ? 4 : 8, true};
  double fixed_end = 0;
  double first_record_end = 0;
  std::vector<Index> in_record;
  for (int v = 0; v < file.count(nc_inq_nvars); ++v) {
    const NetcdfObject item = file.variable(v);
    header += named(item) + word * (1 + length(item.dimensions)) + attributes(v) + 4 + word;
    const double end = static_cast<double>(bytes.read_integer(header, offset_type)) + static_cast<double>(item.bytes());
    header += offset_type.bytes;
    const bool has_records = !item.dimensions.empty() && item.dimensions[0] == unlimited;
    if (has_records) in_record.push_back(item.bytes());
    double& latest = has_records ? first_record_end : fixed_end;
    latest = std::max(latest, end);
  }
  double record = 0;
  for (const Index size : in_record) record += static_cast<double>(in_record.size() == 1 ? size : padded(size));
  const Index records = unlimited < 0 ? 0 : file.dimension(unlimited).size;
  const double records_end = records == 0 ? 0 : first_record_end + static_cast<double>(records - 1) * record;
  return std::max({static_cast<double>(header), fixed_end, records_end});
}

VariableOpener opener_of(const std::string& path);

class NetcdfVariable : public Variable {
 public:
  NetcdfVariable(const std::string& path, const Source& source) : path_(path), file_(path) {
    if (!source.field.empty()) throw deck_error("a classic netCDF variable has no fields");
    const std::size_t at = source.from.rfind('@');
    is_attribute = at != std::string::npos && nc_inq_varid(file_, source.from.c_str(), &number_) != NC_NOERR;
    number_ = !is_attribute ? file_.find(source.from) : at == 0 ? NC_GLOBAL : file_.find(source.from.substr(0, at));
    const std::optional<NetcdfObject> item =
        is_attribute ? file_.attribute(number_, source.from.substr(at + 1)) : file_.variable(number_);
    if (!item) throw NotFoundError(data_error("there is no such attribute"));
    item_ = *item;
    if (item_.type == NC_CHAR) throw NotNumericError(data_error("it holds text, not numbers"));
    type_ = stored_type(item_.type);
    dtype = type_.dtype();
    is_uint64 = type_.is_uint64();
    for (const int d : item_.dimensions) shape.push_back(file_.dimension(d).size);
    if (is_attribute && item_.size != 1) shape = {item_.size};
    if (is_attribute) return;
    Attributes attributes = attributes_of(number_);
    attributes.stored = type_;
    attributes.has_default_fill = true;
    apply_conventions(*this, attributes, source);
  }

  std::vector<Axis> axes() const override {
    std::vector<Axis> all;
    for (const int d : item_.dimensions) {
      const NetcdfObject dimension = file_.dimension(d);
      Axis& axis = all.emplace_back(Axis{dimension.name, {}});
      int number = 0;
      if (nc_inq_varid(file_, axis.name.c_str(), &number) == NC_NOERR &&
          file_.variable(number).dimensions == std::vector{d})
        axis.coordinates = coordinates_in(opener_of(path_), axis.name, dimension.size, true);
    }
    return all;
  }

  void read_hyperslab(const Hyperslab& slab, std::byte* to) const override {
    if (is_attribute) return copy_hyperslab(values_of(number_, item_).data(), shape, slab, size_bytes(dtype), to);
    std::vector<std::size_t> starts;
    std::vector<std::size_t> counts;
    std::vector<std::ptrdiff_t> steps;
    for (const AxisSelection& s : slab) {
      starts.push_back(to_size(s.first));
      counts.push_back(to_size(s.count));
      steps.push_back(s.step);
    }
    const Index size = element_count(shape_of(slab));
    std::vector<std::byte> stored(to_size(size * type_.bytes));
    {
      const std::lock_guard lock(mutex_);  // The library is not thread-safe.
      check(nc_get_vars(file_, number_, starts.data(), counts.data(), steps.data(), stored.data()));
    }
    type_.widen(stored.data(), type_.bytes, size, to);
  }

 private:
  Attributes attributes_of(int owner) const {
    Attributes attributes{[this, owner](const char* name) { return text(owner, name); },
                          [this, owner](const char* name) { return numbers(owner, name); },
                          {}};
    attributes.of_sibling = [this](const std::string& name) {
      int sibling = 0;
      if (nc_inq_varid(file_, name.c_str(), &sibling) != NC_NOERR) return AttributeMap();
      std::vector<std::string> names;
      for (const NetcdfObject& attribute : file_.attributes(sibling)) names.push_back(attribute.name);
      return attributes_named(names, attributes_of(sibling));
    };
    return attributes;
  }

  std::vector<std::byte> values_of(int owner, const NetcdfObject& attribute) const {
    const StoredType type = stored_type(attribute.type);
    std::vector<std::byte> stored(to_size(attribute.bytes()) + 1);
    check(nc_get_att(file_, owner, attribute.name.c_str(), stored.data()));
    if (attribute.type == NC_CHAR) return stored;
    std::vector<std::byte> wide(to_size(attribute.size * size_bytes(type.dtype())) + 1);
    type.widen(stored.data(), type.bytes, attribute.size, wide.data());
    return wide;
  }

  std::string text(int owner, const char* name) const {
    const std::optional<NetcdfObject> attribute = file_.attribute(owner, name);
    if (!attribute || attribute->type != NC_CHAR) return {};
    return std::string(trim(reinterpret_cast<const char*>(values_of(owner, *attribute).data())));
  }

  NumberAttribute numbers(int owner, const char* name) const {
    const std::optional<NetcdfObject> attribute = file_.attribute(owner, name);
    if (!attribute || attribute->type == NC_CHAR) return {};
    const DType wide = stored_type(attribute->type).dtype();
    NumberAttribute result{std::vector<double>(to_size(attribute->size)),
                           Shape(is_integer(wide) ? to_size(attribute->size) : 0), wide == DType::float32};
    check(nc_get_att_double(file_, owner, name, result.numbers.data()));
    convert(values_of(owner, *attribute).data(), wide, nullptr, result.integers.data(), DType::int64,
            length(result.integers));
    return result;
  }

  std::string path_;
  NetcdfFile file_;
  int number_ = 0;
  NetcdfObject item_;
  StoredType type_;
  mutable std::mutex mutex_;
};

VariableOpener opener_of(const std::string& path) {
  return [path](const Source& source) { return std::make_unique<NetcdfVariable>(path, source); };
}

}  // namespace
}  // namespace netcdf

std::unique_ptr<Reader> open_classic_netcdf(const std::string& path) {
  const double required_bytes = in_context({}, "cannot read " + path, [&] { return netcdf::min_file_bytes(path); });
  if (const std::uintmax_t size = std::filesystem::file_size(path); static_cast<double>(size) < required_bytes) {
    throw data_error("cannot read {}: it is truncated, with {} of {:.0f} bytes; copy or write it again", path, size,
                     required_bytes);
  }
  return variable_reader(path, netcdf::opener_of(path), [path] {
    const netcdf::NetcdfFile file(path);
    std::vector<Entry> entries(to_size(file.count(nc_inq_nvars)));
    for (std::size_t v = 0; v < entries.size(); ++v) entries[v].source.from = file.variable(static_cast<int>(v)).name;
    return entries;
  });
}

std::string netcdf_version() {
  const std::string words = nc_inq_libvers();
  return words.substr(0, words.find(' '));
}

}  // namespace miniapp::io

#else

namespace miniapp::io {

std::unique_ptr<Reader> open_classic_netcdf(const std::string& path) {
  throw data_error(
      "cannot read {}: it is classic netCDF, and this miniapp was built without that; build with "
      "-DMINIAPP_NETCDF=ON, or convert the file with nccopy -k nc4",
      path);
}

std::string netcdf_version() { return "is not built in (MINIAPP_NETCDF)"; }

}  // namespace miniapp::io

#endif
