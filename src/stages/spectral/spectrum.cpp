// The field is transformed along all its axes but the first, a few planes at a time, and then along the first, a few
// lines at a time. The power of those lines is binned into the shells while they are still in the cache.
#include "ops/spectral/spectrum.hpp"

#include <algorithm>
#include <numeric>

#include "core/slice.hpp"
#include "ops/spectral/fft.hpp"
#include "stages/elementwise/elementwise.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/particles/bin.hpp"
#include "stages/spectral/fft.hpp"

namespace miniapp::stages {
namespace {

const Choices<ShapeFunction> window_choices{
    {"ngp", ShapeFunction::ngp}, {"cic", ShapeFunction::cic}, {"tsc", ShapeFunction::tsc}};
const Choices<bool> is_power_choices{{"power", true}, {"modes", false}};

const char* spectrum_result_help(bool is_power) {
  return is_power ? "the mean of V |F|^2 in each shell, where F = fftn(in) / N and V is the volume"
                  : "the number of modes in each shell";
}

// Transforms all axes from `first` on. A real transform halves the last of them.
Array transformed_from(Context& context, const Array& in, std::size_t first, DType dtype, bool is_real) {
  kernels::FftJob job{in, {}, std::vector<std::size_t>(in.rank() - first), false, is_real};
  std::iota(job.axes.begin(), job.axes.end(), first);
  Shape shape = in.shape;
  if (is_real) shape.back() = shape.back() / 2 + 1;
  const Shape leading(shape.begin(), shape.begin() + static_cast<Index>(first));
  context.plan_helper([&](Context& helper) {
    job.out = helper.result(no_name(), Array::make(dtype, shape), Decomposition(leading));
    Task task = streamed_fft_task(job, leading);
    if (!is_real) task.whole_inputs = {in};
    task.tolerance = [job](const ops::LargestFinite& largest, std::size_t /*result*/, const Array& plain) {
      return ops::fft_tolerance(job, largest, plain);
    };
    return Tasks{task};
  });
  return job.out;
}

// The modes have the kept axes first, then the transformed ones but the first, and last that first one.
class Shells {
 public:
  Shells(const ops::SpectrumOp& op, Index count, Context& context)
      : op_(std::make_shared<const ops::SpectrumOp>(op)), count_(count), context_(context) {
    const Array& field = op.field();
    for (std::size_t a = 0; a < field.rank(); ++a) {
      if (std::count(op.axes().begin(), op.axes().end(), a) == 0) order_.push_back(a);
    }
    kept_ = order_.size();
    std::vector<std::size_t> sorted = op.axes();
    std::sort(sorted.begin(), sorted.end());
    order_.insert(order_.end(), sorted.begin(), sorted.end());

    std::string radius;
    for (std::size_t s = 0; s < sorted.size(); ++s) {
      const auto i = to_size(std::find(op.axes().begin(), op.axes().end(), sorted[s]) - op.axes().begin());
      const Index extent = field.shape[sorted[s]];
      Shape shape(sorted.size(), 1);
      const Index cells = shape[(s + sorted.size() - 1) % sorted.size()] =
          s + 1 == sorted.size() ? extent / 2 + 1 : extent;
      const auto add = [&](const std::string& name, const std::function<double(Index)>& value) {
        tables_[name] = {shape, cells, value};
      };
      add(fmt::format("r{}", s), [op = op_, i](Index cell) { return op->squared_radius(i, cell); });
      add(fmt::format("c{}", s), [op = op_, i](Index cell) { return op->window_correction(i, cell); });
      radius += fmt::format("{}r{}", s == 0 ? "" : " + ", s);
      // Each mode of the halved axis stands for its mirror image too, unless it is its own.
      if (s + 1 == sorted.size())
        add("twice", [extent](Index cell) { return cell == 0 || 2 * cell == extent ? 1 : 2; });
    }
    named_["r"] = compute(fmt::format("sqrt({})", radius));
    named_["inside"] = compute(fmt::format("(r >= 0.5) & (r < {} + 0.5)", count));
  }

  Array power(const std::vector<Array>& in, bool deconvolves) {
    const DType dtype = promote(op_->field().dtype, DType::complex64);
    named_["a"] = modes_of(in[0], dtype);
    named_["b"] = in.size() > 1 ? modes_of(in[1], dtype) : named_.at("a");
    std::string formula =
        fmt::format("(float64(real(a)) * real(b) + float64(imag(a)) * imag(b)) * {:.17e}", op_->normalisation());
    for (std::size_t s = 0; deconvolves && s < op_->axes().size(); ++s) formula += fmt::format(" * c{}", s);

    const Array arranged = permuted(op_->field(), order_);
    Shape shape(arranged.shape.begin(), arranged.shape.begin() + static_cast<Index>(kept_));
    std::vector<Axis> axes(arranged.axes.begin(), arranged.axes.begin() + static_cast<Index>(kept_));
    ops::BinOptions settings = shell_options(kernels::BinStatistic::mean);
    settings.value = {compute(formula)};
    if (const Index spectra = element_count(shape); spectra > 1) {
      Shape broadcast = shape;
      broadcast.resize(arranged.rank(), 1);
      const Array numbers = real_table(context_, spectra, [](Index i) { return static_cast<double>(i) + 0.5; });
      settings.axes.insert(settings.axes.begin(), even_axis(numbers.prefix_view(broadcast), 0, spectra));
    }
    shape.push_back(count_);
    axes.push_back(op_->shell_axis());
    ops::make_names_distinct(axes);
    named_["p"] = unlabelled(binned(context_, settings)[0]).prefix_view(shape);
    const auto place = std::count_if(order_.begin(), order_.begin() + static_cast<Index>(kept_),
                                     [&](std::size_t a) { return a < op_->axes()[0]; });
    const Array means = compute(name_of(op_->field().dtype) + "(p)");
    return moved_axis(labelled_like(means, Array::make(means.dtype, shape, axes)), kept_, to_size(place));
  }

  Array mode_counts() {
    named_["n"] = unlabelled(binned(context_, shell_options(kernels::BinStatistic::weight))[0]);
    return labelled_like(compute("int64(n)"), Array::make(DType::int64, {count_}, {op_->shell_axis()}));
  }

 private:
  struct Table {
    Shape shape;
    Index size;
    std::function<double(Index)> value;
  };

  Array compute(const std::string& formula) {
    for (const std::string_view word : expression::words_in(formula)) {
      const auto table = tables_.find(word);
      if (table != tables_.end() && named_.count(word) == 0)
        named_[table->first] =
            real_table(context_, table->second.size, table->second.value).prefix_view(table->second.shape);
    }
    return evaluate(context_, formula, named_);
  }

  Array modes_of(const Array& in, DType dtype) {
    const Array arranged = permuted(unlabelled(in), order_);
    if (op_->axes().size() == 1) return transformed_from(context_, arranged, kept_, dtype, true);
    const Array planes = transformed_from(context_, arranged, kept_ + 1, dtype, true);
    return transformed_from(context_, moved_axis(planes, kept_, in.rank() - 1), in.rank() - 1, dtype, false);
  }

  static ops::BinAxisOptions even_axis(const Array& of, double low, Index bins) {
    ops::BinAxisOptions axis;
    axis.of.array = of;
    axis.bins = bins;
    axis.range = {{ops::NumericOption(low), ops::NumericOption(low + static_cast<double>(bins))}};
    return axis;
  }

  ops::BinOptions shell_options(kernels::BinStatistic statistic) {
    ops::BinOptions settings;
    settings.axes = {even_axis(named_.at("r"), 0.5, count_)};
    settings.weight = compute("twice");
    settings.where = named_.at("inside");
    settings.out = {statistic};
    return settings;
  }

  std::shared_ptr<const ops::SpectrumOp> op_;
  Index count_;
  Context& context_;
  std::vector<std::size_t> order_;  // The kept axes of the field, and then the transformed ones.
  std::size_t kept_ = 0;
  std::map<std::string, Table, std::less<>> tables_;  // Each is planned when a formula first names it.
  expression::Arrays named_;
};

Tasks plan_spectrum(const Options& options, Context& context) {
  const std::vector<Array> in = read_inputs(options["in"], context);
  ops::SpectrumOptions settings;
  read_option(options, "axes", settings.axes);
  read_option(options, "deconvolve", settings.deconvolve, window_choices);
  const std::vector<bool> kinds = read_result_kinds(options, is_power_choices);
  ops::SpectrumOp op(in, settings, context.deferred());

  const std::optional<Shape> found = context.measure_coordinates(op.coordinates(), [&] {
    Shape bits;
    for (const double step : op.find_steps()) bits.push_back(bits_of(step));
    return bits;
  });
  std::vector<double> steps(op.axes().size(), 1);
  if (found) std::transform(found->begin(), found->end(), steps.begin(), number_of_bits);
  op.set_steps(steps, found.has_value());
  Shells shells(op, found ? op.shells() : std::max<Index>(context.estimate(op.shells()), 1), context);
  std::vector<Array> results;
  results.reserve(kinds.size());
  for (const bool is_power : kinds)
    results.push_back(is_power ? shells.power(in, settings.deconvolve.has_value()) : shells.mode_counts());
  for (std::size_t i = 0; i < results.size(); ++i) context.helper_result(result_name(options, i), results[i]);
  return {};
}

}  // namespace

Stage spectrum_stage() {
  return {
      "spectrum",
      "The power of a real field, averaged over shells of the wavenumber k",
      {Option("in", "arrays", "the field, or a list of two for the real part of their cross power", Option::required),
       Option("axes", "list", "to transform, by name or position; all but component axes"),
       Option("deconvolve", "name", "divide by the window of the method with which bin made the field")
           .one_of(window_choices),
       out_option(is_power_choices, spectrum_result_help)},
      with_options<plan_spectrum>};
}

}  // namespace miniapp::stages
