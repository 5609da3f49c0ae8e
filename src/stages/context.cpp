#include "stages/context.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace miniapp::stages {

Array Context::input(const deck::Node& reference) {
  const std::string& text = reference.text();
  Array array = reference.blame([&] { return expression::resolve_reference(text, arrays()); });
  use(array);
  return array;
}

Array Context::real_input(const deck::Node& reference) {
  Array array = input(reference);
  if (is_complex(array.dtype)) throw reference.error("is {}; it must be real", name_of(array.dtype));
  return array;
}

void Context::use(const Array& array) {
  const auto same = [&](const Array& a) {
    return a.buffer == array.buffer && a.offset == array.offset && a.shape == array.shape && a.strides == array.strides;
  };
  if (std::none_of(record.inputs.begin(), record.inputs.end(), same)) record.inputs.push_back(array);
}

Array Context::copied(const Array& array, const Array& copy) {
  const parallel::Transfer transfer(array, scratch(copy));
  record.preparing_bytes = std::max(record.preparing_bytes, transfer.workspace_bytes(kernels::tuned));
  preparations_.emplace_back([=](kernels::Variant variant) { transfer.run(variant); });
  return copy;
}

Array Context::contiguous(const Array& array, DType dtype) {
  return array.is_contiguous() && array.dtype == dtype ? array : copied(array, parallel::spread(array.like(dtype)));
}

Array Context::whole(const Array& array, DType dtype) {
  return array.is_contiguous() && array.dtype == dtype && !array.cuts ? array : copied(array, array.like(dtype));
}

std::vector<Array> Context::fetch(const parallel::Fetch& wanted) {
  scratch(wanted.room());
  record.preparing_bytes = std::max(record.preparing_bytes, wanted.passing_bytes());
  preparations_.emplace_back([=](kernels::Variant variant) { wanted.run(variant); });
  return wanted.arrays();
}

Array Context::scratch(const Array& array) { return record.scratch.emplace_back(array); }

NamedArray Context::bind(const deck::Node& name, const Array& array) {
  if (trim(name.text()).empty()) throw name.error("cannot be the name of an array");
  const auto same = [&](const NamedArray& earlier) { return earlier.name == name.text(); };
  if (std::any_of(record.results.begin(), record.results.end(), same))
    throw name.error("names two results of one stage");
  scope_.arrays.insert_or_assign(name.text(), array);
  return {name.text(), array};
}

Array Context::result(const deck::Node& name, const Array& array, const parallel::Split& split) {
  return record.results.emplace_back(bind(name, split.spread(array))).array;
}

void Context::alias(const deck::Node& name, const Array& array) { record.aliases.push_back(bind(name, array)); }

void Context::before_run(const std::function<void()>& action) {
  preparations_.emplace_back([=](kernels::Variant /*variant*/) { action(); });
}

void Context::when_known(const std::vector<std::optional<Coordinates>>& coordinates,
                         const std::function<void()>& action) {
  if (std::all_of(coordinates.begin(), coordinates.end(), [](const auto& c) { return !c || *c->known; }))
    return action();
  before_run(action);
  waiting_for_coordinates_.push_back(action);
}

void Context::check_coordinates(const Frame& frame) {
  for (const Frame::Rivals& rivals : frame.rivals) {
    before_run([this, rivals] {
      if (rivals.agree()) return;
      warn(fmt::format(
          "arrays meet on axis {} with different coordinates; they are matched by position, and the first's are kept",
          quote(rivals.name)));
    });
  }
}

void Context::warn(const std::string& message) {
  if (warnings_.insert(message).second) warn_(message);
}

void Context::prepare(kernels::Variant variant) const {
  for (const auto& preparation : preparations_) preparation(variant);
}

void Context::pass_over() const {
  for (const auto& action : waiting_for_coordinates_) action();
  for (const Finding& finding : record.findings) *finding.known = true;
}

}  // namespace miniapp::stages
