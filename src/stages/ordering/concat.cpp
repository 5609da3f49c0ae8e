#include "stages/ordering/concat.hpp"

#include <algorithm>

#include "core/slice.hpp"
#include "core/text.hpp"
#include "io/read/joining.hpp"
#include "kernels/rearrange/rearrange.hpp"
#include "stages/elementwise/elementwise.hpp"
#include "stages/framework/helpers.hpp"
#include "stages/framework/operation_stage.hpp"

namespace miniapp::stages {
namespace {

// The rules are those for a series of files, but the remedies are not.
template <class Join>
auto as_for_files(const Join& join) try {
  return join();
} catch (const Error& error) {
  const std::string message = error.what();
  if (error.code() == ExitCode::bad_deck) throw;
  throw Error(error.code(),
              message.substr(0, message.rfind("; ")) + "; make the arrays agree with select, compute or label");
}

// Returns the labels of the result. An axis whose coordinates are not known yet gets ones that are not known either.
Array joined_labels(std::vector<io::FileArray> pieces, std::size_t axis, Context& context) {
  std::vector<std::optional<Coordinates>> all;
  for (const io::FileArray& piece : pieces) {
    for (const Axis& labels : piece.array.axes) all.push_back(labels.coordinates);
  }
  context.measure_coordinates(all, [] { return Shape(); });
  std::map<std::size_t, Coordinates> unknown;
  for (const io::FileArray& piece : pieces) {
    for (std::size_t a = 0; a < piece.array.rank(); ++a) {
      if (!are_known({piece.array.axes[a].coordinates})) unknown.emplace(a, piece.array.axes[a].coordinates.value());
    }
  }
  for (io::FileArray& piece : pieces) {
    for (std::size_t a = 0; a < piece.array.rank(); ++a) {
      if (unknown.count(a) > 0) piece.array.axes[a].coordinates.reset();
    }
  }
  Array whole = as_for_files(
      [&] { return io::joined(pieces, axis, false, [&](const std::string& text) { context.warn(text); }); });
  for (std::size_t a = 0; a < whole.rank(); ++a) {
    if (unknown.count(a) > 0) whole.axes[a].coordinates = unknown.at(a);
    for (const io::FileArray& piece : pieces) {
      if (whole.axes[a].name.empty()) whole.axes[a].name = piece.array.axes[a].name;
    }
  }
  return whole;
}

Tasks plan_concat(const Options& options, Context& context) {
  std::vector<io::FileArray> pieces;
  for (const Node& item : options["in"].one_or_more()) pieces.push_back({quote(item.text()), context.input(item)});
  if (pieces.empty()) throw options["in"].error("must list at least one array");
  const std::size_t axis = axis_of(options["axis"], pieces[0].array);
  Array like = joined_labels(pieces, axis, context);

  std::vector<Conversion> conversions;
  for (const io::FileArray& piece : pieces) {
    conversions.push_back(
        as_for_files([&] { return io::conversion_to_first(piece, piece.array.units, pieces[0], like.units); }));
    if (!conversions.back().is_identity()) like = like.like(promote(like.dtype, DType::float64));
  }
  std::vector<Array> parts;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Conversion& to_first = conversions[i];
    std::string formula = pieces[i].array.dtype == like.dtype ? "x" : name_of(like.dtype) + "(x)";
    if (!to_first.is_identity())
      formula = fmt::format("({} * {:.17e} + {:.17e}) / {:.17e}", formula, to_first.factor, to_first.offset,
                            to_first.divisor);
    parts.push_back(evaluate(context, formula, {{"x", unlabelled(pieces[i].array)}}));
  }
  context.helper_result(options["out"], concatenated(context, parts, axis, like));
  return {};
}

}  // namespace

Array concatenated(Context& context, const std::vector<Array>& parts, std::size_t axis, const Array& like) {
  Shape starts{0};
  for (const Array& part : parts) starts.push_back(starts.back() + part.shape[axis]);
  return helper_array(context, like, [&](Context& /*helper*/, const Array& out) {
    Task task{out.shape, {out}};
    task.needs = [=](const Patch& patch) {
      std::vector<Array> views;
      for (std::size_t p = 0; p < parts.size(); ++p) {
        Patch cells = patch;
        cells.first[axis] = std::max<Index>(patch.first[axis] - starts[p], 0);
        cells.shape[axis] =
            std::min(patch.first[axis] + patch.shape[axis], starts[p + 1]) - starts[p] - cells.first[axis];
        if (cells.shape[axis] > 0) views.push_back(patch_view(parts[p], cells));
      }
      return views;
    };
    task.map = [axis](const Executor& exec, Variant variant, const Chunk& chunk) {
      Index done = 0;
      for (const Array& part : chunk.inputs) {
        kernels::copy_to_view(exec, part, slice_axis(chunk.outputs[0], axis, done, done + part.shape[axis]), variant);
        done += part.shape[axis];
      }
      return Index{0};
    };
    task.workspace_bytes = [](Variant variant, const Chunk& chunk) {
      Index bytes = 0;
      for (const Array& part : chunk.inputs) bytes = std::max(bytes, kernels::rearrange_workspace_bytes(part, variant));
      return bytes;
    };
    task.is_irregular = true;
    task.tolerance = exactly;
    return task;
  });
}

Stage concat_stage() {
  return {"concat",
          "Arrays end to end along an axis that they have, as numpy.concatenate",
          {Option("in", "array list", "the arrays", Option::required),
           Option("axis", "axis", "to join along").with_default("0"), out_option()},
          with_options<plan_concat>};
}

}  // namespace miniapp::stages
