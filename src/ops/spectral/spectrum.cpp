#include "ops/spectral/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/spectral/fft.hpp"
#include "ops/support/inputs.hpp"

namespace miniapp::ops {

SpectrumOp::SpectrumOp(const std::vector<Array>& in, const SpectrumOptions& options, DeferredActions& deferred) {
  if (kernels::describe_fft_library().empty())
    throw deck_error("this build has no FFT library; build with -DMINIAPP_FFT=ON");
  if (in.empty() || in.size() > 2)
    throw option_error("in", "lists {} arrays; give one, or two for their cross spectrum", in.size());
  for (std::size_t i = 0; i < in.size(); ++i) require_real(item_path("in", i), in[i]);
  const BroadcastFrame frame = frame_of_one_shape("in", in, deferred);
  field_ = Array::make(inexact(promote(in[0].dtype, in.back().dtype)), frame.shape, frame.axes);
  const Neighbourhood transformed(field_, options.axes);
  axes_ = transformed.axes();
  spacings_ = spacings_of(transformed, {});
  const auto is_short = [&](std::size_t a) { return field_.shape[a] < 2; };
  if (axes_.empty() || field_.size() == 0 || std::any_of(axes_.begin(), axes_.end(), is_short))
    throw option_error("in", "has shape {}; a spectrum needs at least two cells on each of its axes",
                       describe(field_.shape));
  for (const std::optional<Coordinates>& other : coordinates()) {
    if (other && coordinates()[0])
      blame("in", [&] { require_same_units(coordinates()[0]->units.of_difference(), other->units.of_difference()); });
  }
  if (options.deconvolve)
    window_power_ = options.deconvolve == ShapeFunction::ngp ? 1 : options.deconvolve == ShapeFunction::cic ? 2 : 3;
}

std::vector<double> SpectrumOp::find_steps() const {
  std::vector<double> steps;
  for (const Spacing& spacing : spacings_) steps.push_back(std::abs(spacing.even()));
  return steps;
}

void SpectrumOp::set_steps(std::vector<double> steps, bool are_known) {
  steps_ = std::move(steps);
  are_steps_known_ = are_known;
  for (std::size_t i = 0; i < axes_.size(); ++i) longest_side_ = std::max(longest_side_, side(i));
}

// The slack allows for steps that come from coordinates in single precision.
Index SpectrumOp::shells() const {
  return static_cast<Index>(longest_side_ / *std::max_element(steps_.begin(), steps_.end()) / 2 * (1 + 1e-6));
}

Axis SpectrumOp::shell_axis() const {
  Coordinates wavenumbers;
  const double width = 2 * M_PI / longest_side_;
  wavenumbers.at = [width](Index j) { return static_cast<double>(j + 1) * width; };
  wavenumbers.bounds = [width](Index j) {
    return std::array{(static_cast<double>(j) + 0.5) * width, (static_cast<double>(j) + 1.5) * width};
  };
  wavenumbers.known = std::make_shared<const bool>(are_steps_known_);
  if (const std::optional<Coordinates> first = coordinates()[0]) wavenumbers.units = reciprocal_units(first->units);
  return {"k", wavenumbers};
}

double SpectrumOp::cycles(std::size_t i, Index cell) const {
  return static_cast<double>(std::min(cell, field_.shape[axes_[i]] - cell));
}

double SpectrumOp::squared_radius(std::size_t i, Index cell) const {
  return std::pow(cycles(i, cell) * (longest_side_ / side(i)), 2);
}

double SpectrumOp::window_correction(std::size_t i, Index cell) const {
  const double angle = M_PI * cycles(i, cell) / static_cast<double>(field_.shape[axes_[i]]);
  return angle == 0 ? 1 : std::pow(angle / std::sin(angle), 2 * window_power_);
}

double SpectrumOp::normalisation() const {
  double factor = 1;
  for (std::size_t i = 0; i < axes_.size(); ++i) factor *= steps_[i] / static_cast<double>(field_.shape[axes_[i]]);
  return factor;
}

}  // namespace miniapp::ops
