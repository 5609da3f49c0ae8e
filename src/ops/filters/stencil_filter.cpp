#include "ops/filters/stencil_filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/filters/spacing.hpp"
#include "ops/filters/stencil_weights.hpp"

namespace miniapp::ops {
namespace {

constexpr const char* uneven_remedy = "use accuracy: 2, which takes uneven steps";

void set_taps(kernels::Stencil& stencil, const std::vector<std::size_t>& axes, const std::vector<double>& weights) {
  if (stencil.skip_nan && std::any_of(weights.begin(), weights.end(), [](double w) { return w < 0; }))
    throw OptionError("weights", "must not be negative with skip_nan");
  TapCollector collector(stencil.window);
  collector.add(axes, weights);
  stencil.taps = collector.taps();
}

class FilterBuilder {
 public:
  FilterBuilder(const Array& in, const StencilOptions& options, DeferredActions& deferred)
      : in_(in), options_(options), deferred_(deferred), neighbourhood_(in, options.axes) {}

  std::shared_ptr<const StencilFilter> build() {
    filter_->stencil.skip_nan = options_.skip_nan;
    if (options_.weights) {
      given_weights(*options_.weights);
    } else if (options_.kernel) {
      named_kernel(*options_.kernel);
    } else {
      throw deck_error("give \"weights\", or \"kernel\": box, gaussian, laplacian or derivative");
    }
    filter_->stencil.fill = neighbourhood_.check_boundaries(options_, filter_->stencil.window, deferred_);
    return filter_;
  }

 private:
  // Refuses the options of the named kernels, except for those that `kernel` takes.
  void refuse_unused(std::optional<StencilKernel> kernel, const std::string& when) const {
    if (kernel != StencilKernel::box) refuse_given("size", options_.size.is_given(), when);
    if (kernel != StencilKernel::gaussian) refuse_given("sigma", options_.sigma.is_given(), when);
    if (kernel == StencilKernel::laplacian || kernel == StencilKernel::derivative) return;
    refuse_given("accuracy", options_.accuracy.has_value(), when);
    refuse_given("spacing", options_.spacing.is_given(), when);
  }

  void given_weights(const NumericOption& weights) {
    const std::string when = "beside \"weights\"";
    refuse_given("kernel", options_.kernel.has_value(), when);
    refuse_unused(std::nullopt, when);
    if (weights.shape().size() != neighbourhood_.axes().size() || element_count(weights.shape()) == 0) {
      throw option_error("weights", "have shape {}, but must have {} axes, none empty: one for each of \"axes\"",
                         describe(weights.shape()), neighbourhood_.axes().size());
    }
    filter_->stencil.window = neighbourhood_.window(options_, weights.shape(), "weights");
    filter_->weight_count = element_count(weights.shape());
    if (!weights.is_known()) {
      return deferred_.before_run([filter = filter_, weights, axes = neighbourhood_.axes()](const Executor& exec) {
        set_taps(filter->stencil, axes, weights.values(exec));
      });
    }
    const std::vector<double>& values = weights.known_values();
    set_taps(filter_->stencil, neighbourhood_.axes(), values);
    filter_->keeps_units = std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 1e-6;
  }

  void named_kernel(StencilKernel kernel) {
    const std::string name = stencil_kernel_choices().name_of(kernel);
    refuse_unused(kernel, "with kernel: " + name);
    if (kernel == StencilKernel::box || kernel == StencilKernel::gaussian)
      return separable(kernel == StencilKernel::box);
    if (options_.skip_nan) throw option_error("skip_nan", "needs weights that are not negative, unlike a {}'s", name);
    differences(kernel == StencilKernel::laplacian ? 2 : 1);
  }

  // Builds a box or a Gaussian, whose weights are the outer product of one factor for each axis.
  void separable(bool is_box) {
    Shape sizes;
    std::vector<double> sigmas;
    if (is_box) {
      sizes = neighbourhood_.positive_integers("size", options_.size);
    } else {
      sigmas = neighbourhood_.per_axis("sigma", options_.sigma);
      for (std::size_t i = 0; i < sigmas.size(); ++i) {
        const std::string path = item_path("sigma", i);
        if (require_finite(path, sigmas[i]) < 0) throw OptionError(path, "must be at least 0");
        sizes.push_back(gaussian_size(sigmas[i]));
      }
    }
    filter_->stencil.window = neighbourhood_.window(options_, sizes, is_box ? "size" : "sigma");
    filter_->stencil.is_box = is_box;
    filter_->stencil.factors.resize(in_.rank());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      filter_->stencil.factors[neighbourhood_.axes()[i]] =
          is_box ? std::vector<double>(to_size(sizes[i]), 1 / static_cast<double>(sizes[i]))
                 : gaussian_weights(sigmas[i]);
    }
    filter_->weight_count = std::accumulate(sizes.begin(), sizes.end(), Index{0});
    filter_->keeps_units = true;
  }

  // Builds a Laplacian (`order` 2) or a first derivative (`order` 1) from finite differences.
  void differences(std::size_t order) {
    const Index accuracy = options_.accuracy.value_or(default_accuracy);
    if (accuracy < 2 || accuracy > 8 || accuracy % 2 != 0) throw OptionError("accuracy", "must be 2, 4, 6 or 8");
    const std::vector<std::size_t> axes = neighbourhood_.axes();
    if (order == 1 && axes.size() != 1) {
      throw option_error("kernel", "is along one axis, not {}; choose it with \"axes\"", axes.size());
    }
    const std::vector<Spacing> spacings = spacings_of(neighbourhood_, options_.spacing);
    if (order == 1 &&
        (options_.boundary.is_given() ? neighbourhood_.per_axis("boundary", options_.boundary)[0] == Boundary::one_sided
                                      : !in_.axes[axes[0]].periodic)) {
      return one_sided(accuracy, spacings[0]);
    }
    filter_->stencil.window = neighbourhood_.window(options_, Shape(axes.size(), accuracy + 1), "accuracy");
    filter_->weight_count = length(axes) * (accuracy + 1);
    // Until the coordinates are known to be even, the plan allows for weights that change from cell to cell.
    for (std::size_t i = 0; accuracy == 2 && i < axes.size(); ++i) {
      const AxisWindow& axis = filter_->stencil.window[axes[i]];
      filter_->differences.push_back({axes[i]});
      filter_->differences.back().boundary = axis.boundary == Boundary::valid ? Boundary::nearest : axis.boundary;
      filter_->weight_count += axis.extent;
    }
    deferred_.when_known(coordinates_of(spacings), [=, filter = filter_] {
      const auto is_even = [](const Spacing& spacing) { return spacing.if_even().has_value(); };
      if (accuracy == 2 && !std::all_of(spacings.begin(), spacings.end(), is_even)) {
        for (std::size_t i = 0; i < axes.size(); ++i) {
          kernels::FiniteDifference& difference = filter->differences[i];
          *difference.weights = spacings[i].centred_weights(order, difference.boundary == Boundary::periodic);
        }
        return;
      }
      filter->differences.clear();
      filter->weight_count = length(axes) * (accuracy + 1);
      TapCollector collector(filter->stencil.window);
      for (std::size_t i = 0; i < axes.size(); ++i)
        collector.add({axes[i]}, central_weights(accuracy, order, spacings[i].even(uneven_remedy)));
      filter->stencil.taps = collector.taps();
    });
  }

  // Builds a first derivative whose nodes shift inwards near the ends of the axis, as in numpy.gradient.
  void one_sided(Index accuracy, const Spacing& spacing) {
    const std::size_t axis = neighbourhood_.axes()[0];
    const Index points = accuracy + 1;
    if (in_.shape[axis] < points) {
      throw option_error("accuracy", "with boundary: one_sided needs {} cells on axis {}, which has {}", points,
                         describe(in_.axes[axis], axis), in_.shape[axis]);
    }
    for (const Index extent : in_.shape) filter_->stencil.window.push_back(AxisWindow::identity(extent));
    filter_->differences = {{axis, points}};
    filter_->weight_count = points * points + (spacing.coordinates() ? in_.shape[axis] : 0);
    deferred_.when_known({spacing.coordinates()}, [=, filter = filter_] {
      std::vector<double>& table = *filter->differences[0].weights;
      if (accuracy == 2 && !spacing.if_even()) {
        table = spacing.gradient_weights();
        return;
      }
      table.clear();
      const double step = spacing.even(uneven_remedy);
      const std::vector<double> nodes = Coordinates::uniform(0, 1).values(points);
      for (const double node : nodes) {
        for (const double weight : difference_weights(nodes, node, 1)) table.push_back(weight / step);
      }
    });
  }

  const Array& in_;
  const StencilOptions& options_;
  DeferredActions& deferred_;
  Neighbourhood neighbourhood_;
  std::shared_ptr<StencilFilter> filter_ = std::make_shared<StencilFilter>();
};

}  // namespace

Choices<StencilKernel> stencil_kernel_choices() {
  return {{"box", StencilKernel::box},
          {"gaussian", StencilKernel::gaussian},
          {"laplacian", StencilKernel::laplacian},
          {"derivative", StencilKernel::derivative}};
}

std::shared_ptr<const StencilFilter> make_filter(const Array& in, const StencilOptions& options,
                                                 DeferredActions& deferred) {
  return FilterBuilder(in, options, deferred).build();
}

}  // namespace miniapp::ops
