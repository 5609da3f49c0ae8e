// The shells of a power spectrum, and what each Fourier mode adds to them.
#pragma once

#include <optional>
#include <vector>

#include "ops/filters/spacing.hpp"

namespace miniapp::ops {

struct SpectrumOptions {
  std::optional<AxisList> axes;  // By default, all but the component axes are transformed.
  std::optional<ShapeFunction> deconvolve;
};

class SpectrumOp {
 public:
  // `in` has one field, or two for a cross spectrum.
  SpectrumOp(const std::vector<Array>& in, const SpectrumOptions& options, DeferredActions& deferred);

  // The field's shape and axes, and the positions of the transformed axes as they are listed.
  const Array& field() const { return field_; }
  const std::vector<std::size_t>& axes() const { return axes_; }

  // The steps along those axes, which can be found once their coordinates are known.
  std::vector<std::optional<Coordinates>> coordinates() const { return coordinates_of(spacings_); }
  std::vector<double> find_steps() const;
  void set_steps(std::vector<double> steps, bool are_known);

  // These need the steps. `i` counts among axes(), and `cell` in the order of numpy.fft.fftfreq.
  Index shells() const;
  Axis shell_axis() const;
  double squared_radius(std::size_t i, Index cell) const;  // This is in units of the shells' width.
  double window_correction(std::size_t i, Index cell) const;
  double normalisation() const;  // It turns |fftn(in)|^2 into the power.

 private:
  double cycles(std::size_t i, Index cell) const;
  double side(std::size_t i) const { return static_cast<double>(field_.shape[axes_[i]]) * steps_[i]; }

  Array field_;
  std::vector<std::size_t> axes_;
  std::vector<Spacing> spacings_;
  int window_power_ = 0;
  std::vector<double> steps_;
  bool are_steps_known_ = false;
  double longest_side_ = 0;
};

}  // namespace miniapp::ops
