#include "plot/value_range.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace miniapp::plot {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

template <class Use>
void for_each_value(const std::vector<Layer>& layers, const Use& use) {
  for (const Layer& layer : layers) {
    for (Index i = 0, size = layer.array.size(); i < size; ++i) use(layer.value_at(i));
  }
}

// These convert between a number and a key of the same order.
std::uint64_t key_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return (bits & sign_bit) != 0 ? sign_bit - (bits ^ sign_bit) : bits | sign_bit;
}
double value_of(std::uint64_t key) {
  const std::uint64_t bits = (key & sign_bit) != 0 ? key ^ sign_bit : (sign_bit - key) | sign_bit;
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// Returns the shown values that have these places in sorted order. This is a radix selection, which stores no values:
// each pass finds 16 more bits of their keys, until no key has further bits.
std::array<double, 4> order_statistics(const std::vector<Layer>& layers, const Scale& shown,
                                       std::array<Index, 4> places) {
  constexpr std::uint64_t digits = 1U << 16U;
  std::array<std::uint64_t, 4> keys{};
  std::uint64_t known = 0;
  std::uint64_t used = ~known;
  for (unsigned shift = 48; (used & ~known) != 0; known |= (digits - 1) << shift, shift -= 16) {
    std::vector<Shape> counts(keys.size(), Shape(digits));
    used = 0;
    for_each_value(layers, [&](double value) {
      if (!shown.shows(value)) return;
      const std::uint64_t key = key_of(value);
      used |= key;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if ((key & known) == keys[i]) ++counts[i][(key >> shift) % digits];
      }
    });
    for (std::size_t i = 0; i < keys.size(); ++i) {
      std::uint64_t digit = 0;
      while (places[i] >= counts[i][digit]) places[i] -= counts[i][digit++];
      keys[i] |= digit << shift;
    }
  }
  return {value_of(keys[0]), value_of(keys[1]), value_of(keys[2]), value_of(keys[3])};
}

std::array<double, 2> ends_of(const std::array<RangeEnd, 2>& range, const std::vector<Layer>& layers,
                              const Scale& shown, Index count) {
  std::array<double, 2> ends{range[0].number, range[1].number};
  if (!range[0].is_percentile && !range[1].is_percentile) return ends;
  std::array<double, 2> fractions{};
  std::array<Index, 4> places{};
  for (std::size_t e = 0; e < 2; ++e) {
    const double place = range[e].is_percentile ? range[e].number / 100 * static_cast<double>(count - 1) : 0;
    places[2 * e] = static_cast<Index>(place);
    places[2 * e + 1] = std::min(places[2 * e] + 1, count - 1);
    fractions[e] = place - std::floor(place);
  }
  const std::array<double, 4> values = order_statistics(layers, shown, places);
  for (std::size_t e = 0; e < 2; ++e) {
    if (range[e].is_percentile) ends[e] = values[2 * e] * (1 - fractions[e]) + values[2 * e + 1] * fractions[e];
  }
  if (ends[0] > ends[1] && range[0].is_percentile != range[1].is_percentile)
    throw data_error("the range runs from {} down to {}; choose other ends", ends[0], ends[1]);
  return ends;
}

}  // namespace

Scale scale_of_values(const Plot& plot, const std::vector<Layer>& layers) {
  const Scale any(1, 10, plot.is_log);
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  Index size = 0;
  Index shown = 0;
  Index hidden = 0;
  for_each_value(layers, [&](double x) {
    ++size;
    if (any.shows(x)) {
      ++shown;
      low = std::min(low, x);
      high = std::max(high, x);
    } else if (!std::isnan(x)) {
      ++hidden;
    }
  });
  if (hidden > 0)
    plot.warn(fmt::format("{} of {} values are infinite{}, and left blank", hidden, size,
                          plot.is_log ? " or not positive" : ""));
  if (shown == 0) plot.warn("there is no value to show, so the picture is blank");
  if (plot.range && (shown > 0 || !((*plot.range)[0].is_percentile || (*plot.range)[1].is_percentile))) {
    const std::array<double, 2> ends = ends_of(*plot.range, layers, any, shown);
    return {ends[0], ends[1], plot.is_log};
  }
  if (shown == 0) return any;
  const bool is_centred = plot.colormap == "coolwarm" && !plot.is_log && layers[0].array.rank() == 2;
  return is_centred ? Scale(-std::max(-low, high), std::max(-low, high)) : Scale(low, high, plot.is_log);
}

}  // namespace miniapp::plot
