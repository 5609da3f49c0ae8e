#include "io/read/conventions.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/text.hpp"

namespace miniapp::io {
namespace {

constexpr double default_float_fill = 9.9692099683868690e+36;

Error bad_attribute(const char* name, const std::string& complaint) {
  return data_error("its attribute {} {}; mend the file, or read the stored numbers with decode: false", name,
                    complaint);
}

Index clamped(double integer) {
  if (std::abs(integer) < 0x1p63) return static_cast<Index>(integer);
  return integer < 0 ? Mask<Index>::lowest : Mask<Index>::highest;
}

// Derives the Decoding of one variable from its attributes.
class Decoder {
 public:
  Decoder(DType dtype, const Attributes& attributes, const Source& source)
      : dtype_(dtype), attributes_(attributes), source_(source) {
    decoding_.dtype = dtype;
    apply_signedness();
    apply_packing();
    // Masking would turn the int64 coordinates of an axis into floats, which may not hold them exactly.
    if (!source.is_coordinate || dtype != DType::int64 || is_packed_ || attributes.lacks_records)
      apply_missing_values();
    if (!source.is_coordinate && !is_complex(dtype)) apply_valid_range();
    if (!is_inexact(decoding_.dtype) && !decoding_.integers.empty())
      decoding_.dtype = attributes.stored.bytes <= 2 ? DType::float32 : DType::float64;
  }

  std::optional<Decoding> result() const {
    const bool changes = decoding_.dtype != dtype_ || decoding_.period != 0 || decoding_.is_scaled() ||
                         !decoding_.floats.empty() || !decoding_.complex_missing_values.empty();
    return changes ? std::optional(decoding_) : std::nullopt;
  }

  bool is_unsigned() const { return is_unsigned_; }

 private:
  // Returns the numbers in an attribute. Some programs store them as text, as in "-999" or "0.f, 100.f". `count` is the
  // required number of values, or 0 for any. With `may_be_words`, text that is not a number is ignored instead of
  // refused.
  NumberAttribute numbers(const char* name, std::size_t count, bool may_be_words = false) const {
    NumberAttribute found = attributes_.numbers(name);
    std::string text = attributes_.text(name);
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '[' || c == ']'; }, ' ');
    // A comma with a digit after it may be a decimal mark, unless two numbers are expected.
    for (std::size_t at = 0; (at = text.find(count == 2 ? "," : ", ", at)) != std::string::npos;) text[at] = ' ';
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      if (!parse_number(word) && word.back() == 'f') word.pop_back();
      const std::optional<double> number = parse_number(word);
      if (!number && may_be_words) return {};
      if (!number)
        throw bad_attribute(name, fmt::format("is {}, which is not a number", quote(attributes_.text(name))));
      found.numbers.push_back(*number);
      if (word.find_first_not_of("+-0123456789") == std::string::npos && parse_integer(word))
        found.integers.push_back(parse_integer(word).value_or(0));
    }
    if (found.integers.size() != found.numbers.size()) found.integers.clear();
    if (count != 0 && !found.numbers.empty() && found.numbers.size() != count)
      throw bad_attribute(name, fmt::format("has {} values, and must have {}", found.numbers.size(), count));
    return found;
  }

  double rounded(double value) const { return is_single(dtype_) ? static_cast<float>(value) : value; }

  // The attribute _Unsigned overrides the signedness of the stored type.
  void apply_signedness() {
    is_unsigned_ = attributes_.stored.kind == 'u';
    const std::string word = lower_case(attributes_.text("_Unsigned"));
    if (!is_integer(dtype_) || word != (is_unsigned_ ? "false" : "true")) return;
    is_unsigned_ = !is_unsigned_;
    if (attributes_.stored.bytes == 8) return;
    decoding_.period = Index{1} << (8 * attributes_.stored.bytes);
    decoding_.first = is_unsigned_ ? 0 : -decoding_.period / 2;
    if (attributes_.stored.bytes == 4) decoding_.dtype = DType::int64;
  }

  // Applies scale_factor and add_offset. Single precision is used only if it holds the stored numbers, the scale and
  // the offset exactly.
  void apply_packing() {
    bool single = is_integer(dtype_) ? attributes_.stored.bytes <= 2 : is_single(dtype_);
    for (const auto& [name, value] : {std::pair{"add_offset", &decoding_.offset}, {"scale_factor", &decoding_.scale}}) {
      const NumberAttribute packing = numbers(name, 1);
      if (packing.numbers.empty()) continue;
      if (!packing.imaginary_parts.empty()) throw bad_attribute(name, "is complex");
      *value = packing.numbers[0];
      single = single && packing.is_single;
      is_packed_ = true;
    }
    if (!is_packed_) return;
    single = single && (!source_.dtype || is_single(*source_.dtype));
    decoding_.dtype = promote(single ? DType::float32 : DType::float64, is_complex(dtype_) ? dtype_ : DType::float32);
  }

  void add_missing_values(const NumberAttribute& fills) {
    for (std::size_t i = 0; i < fills.numbers.size(); ++i) {
      const double fill = fills.numbers[i];
      if (std::isnan(fill)) continue;
      if (is_complex(dtype_)) {
        decoding_.complex_missing_values.emplace_back(
            rounded(fill), fills.imaginary_parts.empty() ? 0 : rounded(fills.imaginary_parts[i]));
      } else if (is_inexact(dtype_)) {
        decoding_.floats.missing_values.push_back(rounded(fill));
      } else if (!fills.integers.empty() || (fill == std::floor(fill) && std::abs(fill) < 0x1p63)) {
        decoding_.integers.missing_values.push_back(
            decoding_.with_signedness(fills.integers.empty() ? clamped(fill) : fills.integers[i]));
        // No integer equals this fill value, but any fill value makes the result floating-point.
      } else if (!is_inexact(decoding_.dtype)) {
        decoding_.dtype = attributes_.stored.bytes <= 2 ? DType::float32 : DType::float64;
      }
    }
  }

  // Applies _FillValue and missing_value, and netCDF's default fill value where that is in use.
  void apply_missing_values() {
    const NumberAttribute fill = numbers("_FillValue", 0, source_.is_coordinate);
    add_missing_values(fill);
    add_missing_values(numbers("missing_value", 0, source_.is_coordinate));
    const bool uses_default = attributes_.has_default_fill && fill.numbers.empty();
    if (is_integer(dtype_)) {
      const bool keeps_sign = is_unsigned_ == (attributes_.stored.kind == 'u');
      std::vector<Index>& fills = decoding_.integers.missing_values;
      if ((uses_default && is_packed_ && keeps_sign) || (attributes_.lacks_records && fills.empty()))
        fills.push_back(decoding_.with_signedness(default_integer_fill(attributes_.stored)));
    } else if (uses_default && !is_complex(dtype_)) {
      decoding_.floats.missing_values.push_back(rounded(default_float_fill));
    }
  }

  void apply_valid_range() {
    const NumberAttribute range = numbers("valid_range", 2);
    const bool has_range = !range.numbers.empty();
    set_limit(has_range ? range : numbers("valid_min", 1), 0, true);
    set_limit(has_range ? range : numbers("valid_max", 1), has_range ? 1 : 0, false);
    Mask<Index>& integers = decoding_.integers;
    if (integers.valid_min > integers.valid_max || decoding_.floats.valid_min > decoding_.floats.valid_max)
      throw bad_attribute(has_range ? "valid_range" : "valid_min", "leaves no value valid");
    if (!is_integer(dtype_) || attributes_.stored.bytes == 8) return;
    // A limit that no stored number can exceed is dropped, so that such integers stay integers.
    const Index period = Index{1} << (8 * attributes_.stored.bytes);
    const Index first = is_unsigned_ ? 0 : -period / 2;
    if (integers.valid_min <= first) integers.valid_min = Mask<Index>::lowest;
    if (integers.valid_max >= first + period - 1) integers.valid_max = Mask<Index>::highest;
  }

  // Sets the lower or the upper end of the valid range from the value at `position` in `limits`.
  void set_limit(const NumberAttribute& limits, std::size_t position, bool is_lower) {
    if (limits.numbers.empty() || std::isnan(limits.numbers[position])) return;
    double value = limits.numbers[position];
    if (is_inexact(dtype_)) {
      (is_lower ? decoding_.floats.valid_min : decoding_.floats.valid_max) = rounded(value);
      return;
    }
    Index integer = 0;
    if (limits.integers.empty()) {  // A floating-point limit on packed integers is in unpacked units.
      if (decoding_.scale == 0) return;
      const double rounding = 2 * epsilon(DType::float32) * (std::abs(value) + std::abs(decoding_.offset));
      const double slack = is_packed_ ? std::min(rounding / std::abs(decoding_.scale), 0.49) : 0;
      value = (value - decoding_.offset) / decoding_.scale;
      is_lower = is_lower == (decoding_.scale > 0);
      integer = clamped(is_lower ? std::ceil(value - slack) : std::floor(value + slack));
    } else {
      integer = decoding_.with_signedness(limits.integers[position]);
      // The limit is a uint64 of 2^63 or more.
      if (is_unsigned_ && integer < 0 && !is_lower) integer = Mask<Index>::highest;
    }
    (is_lower ? decoding_.integers.valid_min : decoding_.integers.valid_max) = integer;
  }

  DType dtype_;  // The dtype of the stored numbers after widening.
  const Attributes& attributes_;
  const Source& source_;
  Decoding decoding_;
  bool is_unsigned_ = false;
  bool is_packed_ = false;
};

// Restores what the HDF5 writer recorded about the axis that a frequency axis was transformed from.
std::shared_ptr<const DualAxis> dual_of(const Attributes& attributes) {
  const std::vector<double> grid = attributes.numbers("miniapp_dual_grid").numbers;
  if (grid.size() != 2) return nullptr;
  const auto is = [kind = attributes.text("miniapp_dual_kind")](const char* word) {
    return kind.find(word) != std::string::npos;
  };
  const Units units{attributes.text("miniapp_dual_units"), attributes.text("miniapp_dual_calendar")};
  return std::make_shared<DualAxis>(DualAxis{is("periodic"), !is("bare"), is("cells"), grid[0], grid[1], units});
}

// The attribute may also have the form "crs: x y". GDAL's GeoTransform would be wrong for a slice, and HDF5's links
// belong to their file.
SharedAttributes read_grid_mapping(const Attributes& attributes) {
  const std::string text = attributes.text("grid_mapping");
  AttributeMap all = text.empty() ? AttributeMap() : attributes.of_sibling(text.substr(0, text.find_first_of(": ")));
  for (auto entry = all.begin(); entry != all.end();) {
    const std::string& name = entry->first;
    const bool is_local =
        name[0] == '_' || name == "GeoTransform" || name == "coordinates" || name == "CLASS" || name == "NAME";
    entry = is_local ? all.erase(entry) : std::next(entry);
  }
  return all.empty() ? nullptr : std::make_shared<const AttributeMap>(std::move(all));
}

}  // namespace

AttributeMap attributes_named(const std::vector<std::string>& names, const Attributes& attributes) {
  AttributeMap found;
  for (const std::string& name : names) {
    if (std::string text = attributes.text(name.c_str()); !text.empty()) {
      found.emplace(name, std::move(text));
    } else if (NumberAttribute given = attributes.numbers(name.c_str()); !given.integers.empty()) {
      found.emplace(name, std::move(given.integers));
    } else if (!given.numbers.empty() && given.imaginary_parts.empty()) {
      found.emplace(name, std::move(given.numbers));
    }
  }
  return found;
}

Index default_integer_fill(const StoredType& type) {
  if (type.bytes >= 8) return type.kind == 'u' ? -2 : Mask<Index>::lowest + 2;  // As a uint64, -2 is 2^64 - 2.
  const Index period = Index{1} << (8 * type.bytes);
  return type.kind == 'u' ? period - 1 : 1 - period / 2;
}

void apply_conventions(Variable& variable, const Attributes& attributes, const Source& source) {
  if (source.decode && variable.dtype != DType::boolean) {
    const Decoder decoder(variable.dtype, attributes, source);
    variable.decoding = decoder.result();
    variable.is_uint64 = decoder.is_unsigned() && attributes.stored.bytes == 8;
  }
  const auto has = [&](const char* name) {
    return !attributes.numbers(name).numbers.empty() || !attributes.text(name).empty();
  };
  if (source.decode || !(has("scale_factor") || has("add_offset"))) variable.units.text = attributes.text("units");
  if (variable.units.is_time()) variable.units.calendar = attributes.text("calendar");
  variable.bounds = attributes.text("bounds");
  variable.coordinate_names = attributes.text("coordinates");
  AttributeMap names =
      source.is_coordinate
          ? attributes_named({"long_name", "standard_name", "axis", "positive"}, attributes)
          : attributes_named({"long_name", "standard_name", "flag_values", "flag_meanings"}, attributes);
  if (!names.empty()) variable.units.attributes = std::make_shared<const AttributeMap>(std::move(names));
  variable.grid_mapping = read_grid_mapping(attributes);
  variable.dual = dual_of(attributes);
}

}  // namespace miniapp::io
