// HDF5 and netCDF-4: variables, with names and coordinates from their dimension scales.
#include "io/reader.hpp"

#include <hdf5_hl.h>

#include <filesystem>
#include <sstream>

#include "core/text.hpp"
#include "io/hdf5/variable.hpp"

namespace miniapp::io {
namespace hdf5 {
namespace {

// Calls use(file, variable). The file is open only meanwhile, so a deck may read any number of them.
template <class Use>
auto with_variable(const std::string& path, const Source& source, const Use& use) {
  const Id file = in_context({}, "cannot read " + path, [&] { return open_file(path); });
  return in_context({}, fmt::format("{} in {}", quote(source.from), path),
                    [&] { return use(file, Variable(file, source)); });
}

// The elements of a variable, read when the first is asked for.
template <class T>
std::function<T(Index)> lazy_elements(const std::string& path, const std::string& name) {
  return [path, name, values = std::make_shared<std::vector<T>>()](Index i) {
    if (values->empty()) {
      const Source source{name, {}, {}, std::is_integral_v<T> ? std::optional(DType::int64) : std::nullopt};
      with_variable(path, source, [&](const Id& /*file*/, const Variable& variable) {
        const Array array = variable.result();
        std::vector<T> loaded(to_size(array.size()));
        variable.read(loaded.data());
        if (array.dtype == DType::float32) {
          convert(loaded.data(), array.dtype, nullptr, loaded.data(), DType::float64, array.size());
        }
        *values = std::move(loaded);
      });
    }
    return (*values)[to_size(i)];
  };
}

// A variable's dtype, if it holds real numbers in this shape.
std::optional<DType> real_dtype(const Id& file, const std::string& name, const Shape& shape) {
  try {
    const Array array = Variable(file, {name, {}, {}, {}}).result();
    if (array.shape == shape && array.dtype != DType::boolean && !is_complex(array.dtype)) return array.dtype;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): text, or a dimension with no values, labels no cells
  }
  return std::nullopt;
}

std::function<double(Index)> lazy_numbers(const std::string& path, const std::string& name, DType dtype) {
  if (!is_integer(dtype)) return lazy_elements<double>(path, name);
  return [exact = lazy_elements<Index>(path, name)](Index i) { return static_cast<double>(exact(i)); };
}

Axis axis_from_scale(hid_t scale, Index extent) {
  const std::string path = queried_text([&](char* to, std::size_t n) { return H5Fget_name(scale, to, n); });
  const std::filesystem::path name = queried_text([&](char* to, std::size_t n) { return H5Iget_name(scale, to, n); });
  const Id file(H5Iget_file_id(scale));  // Through an external link, not the file that the deck names.
  Axis axis;
  if (name.filename().string().rfind(unnamed_axis, 0) != 0) axis.name = name.filename();
  const std::optional<DType> dtype = real_dtype(file, name, {extent});
  if (!dtype) return axis;

  Coordinates coordinates;
  coordinates.dtype = *dtype;
  coordinates.at = lazy_numbers(path, name, *dtype);
  if (is_integer(*dtype)) coordinates.exact = lazy_elements<Index>(path, name);
  coordinates.units = text_attribute(scale, "units");
  coordinates.calendar = text_attribute(scale, "calendar");
  if (const std::string attribute = text_attribute(scale, "bounds"); !attribute.empty()) {
    const std::string bounds = name.parent_path() / attribute;
    if (const std::optional<DType> bounds_dtype = real_dtype(file, bounds, {extent, 2})) {
      coordinates.bounds = [edge = lazy_numbers(path, bounds, *bounds_dtype)](Index i) {
        return std::array{edge(2 * i), edge(2 * i + 1)};
      };
    }
  }
  axis.coordinates = coordinates;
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

std::vector<Axis> axes_of(const Variable& variable) {
  const std::optional<hid_t> dataset = variable.dataset();
  if (!dataset) return {};
  const Shape shape = shape_of(Id(H5Dget_space(*dataset)));
  std::istringstream kinds(text_attribute(*dataset, axis_kinds));
  std::vector<Axis> axes;
  for (unsigned a = 0; a < shape.size(); ++a) {
    Axis& axis = axes.emplace_back(axis_of(*dataset, a, shape[a]));
    std::string kind;
    kinds >> kind;
    axis.periodic = kind.find("periodic") != std::string::npos;
    axis.component = kind.find("component") != std::string::npos;
  }
  return axes;
}

class FileReader : public Reader {
 public:
  explicit FileReader(std::string path) : path_(std::move(path)) {}

  Array request(const Source& source) override {
    return with_variable(path_, source, [&](const Id& /*file*/, const Variable& variable) {
      Array array = variable.result(axes_of(variable));
      requests_.emplace_back(source, variable.result());
      workspace_bytes_ = std::max(workspace_bytes_, variable.workspace_bytes());
      return array;
    });
  }

  void read(const std::vector<void*>& targets) override {
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      with_variable(path_, requests_[i].first, [&](const Id& /*file*/, const Variable& variable) {
        if (describe(variable.result()) != describe(requests_[i].second)) {
          throw data_error("it has changed since the run began; run again");
        }
        variable.read(targets[i]);
      });
    }
  }

  Index workspace_bytes() const override { return workspace_bytes_; }

 private:
  std::string path_;
  std::vector<std::pair<Source, Array>> requests_;
  Index workspace_bytes_ = 0;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<Reader> open_hdf5(const std::string& path) { return std::make_unique<hdf5::FileReader>(path); }

}  // namespace miniapp::io
