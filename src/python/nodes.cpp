#include "python/nodes.hpp"

namespace miniapp::python {
namespace {

using deck::Node;
using deck::Position;

Position position_called(std::string origin) { return {std::make_shared<const std::string>(std::move(origin)), 0}; }

// Text is encoded as paths are, so that any file name survives.
std::string bytes_of(nb::handle text) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

struct NodeMaker {
  nb::handle simplify;

  Node operator()(nb::handle value, const Position& position, int depth, bool lists_stages = false) const {
    if (depth > deck::max_nesting) throw deck::too_deep(position);
    PyObject* const object = value.ptr();
    if (value.is_none()) return {Node::Kind::null, position};
    if (PyUnicode_Check(object)) return Node::scalar(position, bytes_of(value), true);
    if (PyBool_Check(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object))
      return Node::scalar(position, bytes_of(nb::repr(value)), false);

    std::vector<Node> children;
    if (PyDict_Check(object)) {
      for (const nb::handle item : nb::borrow<nb::dict>(value).items()) {
        children.push_back((*this)(item[0], position, depth + 1));
        const bool is_top = depth == 0 && !position.file->empty();
        children.push_back((*this)(item[1], position, depth + 1, is_top && children.back().text() == "stages"));
      }
      return {Node::Kind::map, position, {}, std::move(children)};
    }
    if (!PyList_Check(object) && !PyTuple_Check(object)) return (*this)(simplify(value), position, depth + 1);
    for (const nb::handle item : value) {
      children.push_back((*this)(
          item, lists_stages ? position_called(fmt::format("stages[{}]", children.size())) : position, depth + 1));
    }
    return {Node::Kind::list, position, {}, std::move(children)};
  }
};

}  // namespace

Node node_of(nb::handle value, const std::string& origin, nb::handle simplify) {
  return NodeMaker{simplify}(value, position_called(origin), 0);
}

}  // namespace miniapp::python
