#include <algorithm>

#include "core/slice.hpp"
#include "ops/ordering/rows.hpp"
#include "ops/tensors/calendar_groups.hpp"
#include "stages/elementwise/elementwise.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"
#include "stages/ordering/take.hpp"
#include "stages/tensors/group_tasks.hpp"
#include "stages/tensors/statistics.hpp"
#include "stages/tensors/summaries.hpp"

namespace miniapp::stages {
namespace {

// Returns the groups, and the labels of their axis.
std::pair<Groups, Axis> find_groups(const Node& by, const Array& in, std::size_t axis, Context& context) {
  const Axis& grouped = in.axes[axis];
  const std::vector<std::string>& words = ops::calendar_key_choices().names();
  if (context.arrays().count(by.text()) > 0 || std::count(words.begin(), words.end(), by.text()) == 0) {
    const std::string name = expression::first_array_name(by.text(), context.arrays());
    const Array keys = ops::as_line("by", context.input(by));
    if (keys.dtype != DType::boolean) ops::require_integers("by", keys);
    ops::require_along("by", keys, in, axis, context.deferred());
    const Groups groups = groups_of_array(context, axis, keys);
    return {groups, ops::group_axis(name, groups.keys, grouped, std::nullopt)};
  }
  if (!grouped.coordinates || !grouped.coordinates->units.is_time())
    throw by.error("is no array, and axis {} has no times, whose units are such as \"days since 2000-01-01\"",
                   describe(grouped, axis));
  const ops::CalendarKey key = by.choice(ops::calendar_key_choices());
  const std::optional<Shape> keys = context.measure_coordinates({grouped.coordinates}, [&] {
    return by.blame([&] { return ops::calendar_keys(*grouped.coordinates, in.shape[axis], key); });
  });
  const Groups groups = groups_of_keys(context, axis, in.shape[axis], keys);
  return {groups, ops::group_axis(by.text(), groups.keys, grouped, key)};
}

Tasks plan_group(const Options& options, Context& context) {
  const Array in = context.input(options["in"]);
  const std::size_t axis = axis_of(options["axis"], in);
  const ops::SummaryOp op(in, {axis}, read_summary_options(options, true, context), context.deferred());
  const std::pair<Groups, Axis> found = find_groups(options["by"], in, axis, context);
  const Groups& groups = found.first;

  ops::Combiner combiner;
  combiner.fold = [&](const Array& values, const std::vector<kernels::Statistic>& statistics, bool skip_nan,
                      Index ddof) {
    std::vector<Array> results = fold_groups(context, groups, values, statistics, skip_nan, ddof);
    const auto sum = std::find(statistics.begin(), statistics.end(), kernels::Statistic::sum);
    if (sum == statistics.end() || values.dtype != DType::int64) return results;
    const Array estimate =
        fold_groups(context, groups, evaluate(context, "float64(x)", {{"x", values}}), {*sum}, false, 0)[0];
    refuse_any(context,
               evaluate(context, "abs(exact - estimate) > 2.0**62",
                        {{"exact", results[to_size(sum - statistics.begin())]}, {"estimate", estimate}}),
               "a sum overflows int64; cast the input first, as in float64(u)");
    return results;
  };
  combiner.spread = [&](const Array& results) { return taken(context, results, axis, groups.of_cells, false); };
  combiner.quantiles = [&](ops::QuantileRequest request) {
    request.groups = groups.of_cells;
    request.group_count = groups.count;
    return moved_axis(quantiles_of(context, {request, {axis}}), in.rank() - 1, axis);
  };
  combiner.shape = in.shape;
  combiner.shape[axis] = groups.count;
  combiner.axes = in.axes;
  combiner.axes[axis] = found.second;
  ops::make_names_distinct(combiner.axes);
  plan_summaries(options, op, combiner, context);
  return {};
}

}  // namespace

Stage group_stage() {
  const ops::SummaryOptions defaults;
  return {"group",
          "Statistics over the groups of one axis, such as the particles of each halo or the days of each month",
          {Option("in", "array", "the values", Option::required),
           Option("axis", "axis", "whose cells are grouped", Option::required),
           Option("by", "array",
                  "an integer key for each cell; or, for a time axis, year, month, dayofyear, hour, year_month or date",
                  Option::required),
           weight_option(), skip_nan_option(defaults.skip_nan), ddof_option(defaults.ddof), q_option(),
           out_option(ops::summary_choices(true), summary_help)},
          with_options<plan_group>};
}

}  // namespace miniapp::stages
