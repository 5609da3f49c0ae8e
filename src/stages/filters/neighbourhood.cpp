#include "stages/filters/neighbourhood.hpp"

#include "stages/framework/shared_options.hpp"

namespace miniapp::stages {

Option axes_option() { return {"axes", "list", "the axes to move along, by name or position; all but component axes"}; }

Option size_option() { return {"size", "per axis", "cells in the window", Option::required}; }

Option stride_option() {
  return Option("stride", "per axis", "compute only every so many results")
      .with_default(default_text(ops::StridedWindowOptions().stride[0]));
}

Option boundary_option() {
  return Option("boundary", "per axis", "what lies beyond the edge; periodic on periodic axes, else reflect")
      .one_of(ops::boundary_choices());
}

Option fill_option() {
  return Option("fill", "number", "the value beyond a constant boundary")
      .with_default(default_text(ops::default_boundary_fill));
}

Option spacing_option() {
  return {"spacing", "per axis", "between cells; the mean step of the coordinates by default, or else 1"};
}

void read_neighbourhood(const Options& options, ops::NeighbourhoodOptions& settings) {
  read_option(options, "axes", settings.axes);
  read_option(options, "fill", settings.fill);
  if (!options.has("boundary")) return;
  // The table leaves out one_sided, so that it is not suggested where it has no meaning.
  settings.boundary.is_list = options["boundary"].is_list();
  for (const Node& item : options["boundary"].one_or_more()) {
    settings.boundary.values.push_back(item.text() == "one_sided" ? Boundary::one_sided
                                                                  : item.choice(ops::boundary_choices()));
  }
}

void read_strided_window(const Options& options, ops::StridedWindowOptions& settings) {
  read_option(options, "size", settings.size);
  read_option(options, "stride", settings.stride);
  read_neighbourhood(options, settings);
}

}  // namespace miniapp::stages
