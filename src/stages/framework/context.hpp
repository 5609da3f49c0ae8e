// What one stage takes from the deck's arrays and files, and what it adds to them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "core/broadcast.hpp"
#include "deck/options.hpp"
#include "ops/support/deferred.hpp"
#include "ops/support/inputs.hpp"
#include "parallel/decomposition/import.hpp"
#include "stages/framework/scope.hpp"

namespace miniapp::stages {

using ops::NamedArray;

// The numbers behind coordinates that a stage computes as it runs. They are in no array, but a checkpoint needs them.
struct RuntimeCoordinates {
  std::variant<std::shared_ptr<std::vector<double>>, std::shared_ptr<std::vector<Index>>> values;
  std::shared_ptr<bool> known;
};

// A context lives as long as the tasks of its stage, so they may refer to it.
class Context {
 public:
  Context(Scope& scope, WarningHandler warn, bool is_helper = false)
      : scope_(scope), warn_(std::move(warn)), is_helper_(is_helper) {}

  const expression::Arrays& arrays() const { return scope_.arrays(); }
  void look_up(const std::string& name) { scope_.look_up(name); }
  void print(const std::string& text) const { scope_.print(text); }
  std::string deck_record() const { return scope_.deck_record(); }

  const Budget& budget() const { return scope_.budget; }
  io::Cache& open_files() { return scope_.open_files; }

  // The host memory that the threads of a reader or a writer may take together.
  Index max_scratch_bytes() const;

  // Returns the second argument if the budget is tight, and otherwise the first.
  template <class T>
  T if_tight(T usual, T tight) {
    scope_.can_be_tighter = scope_.can_be_tighter || usual != tight;
    return budget().is_tight ? tight : usual;
  }

  // Chooses between the two sets of tasks that a stage can have, in the same way. A restart repeats the choice that its
  // checkpoint was made with. A stage chooses at most once, and after it has planned all its helpers.
  bool choose(bool usual, bool tight);

  // Plans a helper: a stage of its own that comes before this one, and is reported as a part of it. A helper computes
  // an expression that stands for an array, or one step of a longer method. Its results get no names.
  void plan_helper(const Scope::HelperPlan& plan) { scope_.plan_helper(plan); }

  // These two give a stage numbers that its shapes depend on, and that a checkpoint keeps. They run the earlier stages
  // first: the first always, so that the `whole` results of helpers exist, and the second unless the coordinates are
  // known. They return nothing while the deck is only checked, and the stage then plans with estimate() of the
  // greatest length that it could find. A stage makes one such call, after it has passed all its arrays to use().
  std::optional<Shape> measure(const std::vector<Array>& whole, const std::function<Shape(const Executor&)>& read);
  std::optional<Shape> measure_coordinates(const std::vector<std::optional<Coordinates>>& coordinates,
                                           const std::function<Shape()>& read);
  Index estimate(Index upper_bound) const { return scope_.estimate(upper_bound); }

  std::map<std::string, bool>& decoded_offsets() { return scope_.decoded_offsets; }

  // Returns the array of a reference or an expression, and records it as an input so that it outlives this stage.
  Array input(const deck::Node& reference);
  Array real_input(const deck::Node& reference);

  // Records an input that the stage has found in another way.
  void use(const Array& array);

  // Returns a contiguous array of `dtype` in which every rank has all the elements when the stage's tasks start. It is
  // a copy, unless `array` already is one such.
  Array replicated(const Array& array, DType dtype);

  // These two are for a whole task. The first does the same as replicated(), but distributes the copy. The second
  // returns this rank's patch of an array as a local view.
  Array contiguous(const Array& array, DType dtype);
  Array import_part(const Array& array, const parallel::Decomposition& decomposition);

  // Gives `array` memory while the stage's tasks run.
  Array scratch(const Array& array);

  // Distributes `array` over the ranks, and gives it a name by which later stages find it.
  Array result(const deck::Node& name, const Array& array, const parallel::Decomposition& decomposition);
  Array result(const deck::Node& name, const Array& array) {
    return result(name, array, parallel::Decomposition(array.shape));
  }

  // Makes a view of what helpers compute a result of this stage.
  void helper_result(const deck::Node& name, const Array& array);

  // Gives a name to an array that has its memory from an earlier stage.
  void alias(const deck::Node& name, const Array& array);

  // The checks and set-up that run just before the stage's tasks, when its inputs have their values.
  ops::DeferredActions& deferred() { return deferred_; }
  void check_coordinates(const BroadcastFrame& frame) { deferred_.check_coordinates(frame); }

  // Remembers the stage's options, so that locate_errors() gives an OptionError its position in the deck.
  void set_options(const deck::Options& options) { options_ = options; }
  void locate_errors(const std::function<void()>& action) const;

  // Gives each distinct warning once, however often the stage is repeated.
  void warn(const std::string& message);

  // What the pipeline needs to know about the stage, to plan memory and to report.
  struct Record {
    std::vector<Array> inputs;
    std::vector<Array> replicated_inputs;
    std::vector<Array> scratch;
    Index import_workspace_bytes = 0;  // The workspace for filling the scratch arrays.
    Index coordinate_bytes = 0;        // The stage's tables of coordinates, which last until the run ends.
    std::vector<NamedArray> results;
    std::vector<NamedArray> aliases;
    std::vector<RuntimeCoordinates> runtime_coordinates;
    std::vector<std::string> files_read;
    std::vector<deck::Node> files_written;
    Index min_file_bytes = 0;  // The first of those files takes at least this much of its disk.
    std::optional<bool> choice;
    Index steps = 1;     // The number of times that the stage applies its operation.
    std::string remark;  // This goes on the stage's line on screen.
    std::map<std::string, std::variant<Index, double>> metrics;  // These go in the stage's entry in the report.
  };
  Record record;

  // Fills the copies and imports, and then runs the deferred actions. This precedes the stage's tasks in a pass.
  void prepare(const Executor& exec, kernels::Variant variant) const;

  // Makes the stage's coordinates known without running it, once a checkpoint has restored its runtime coordinates.
  void restore_coordinates() const;

 private:
  Array copied(const Array& array, const Array& copy);
  NamedArray bind(const deck::Node& name, const Array& array);

  Scope& scope_;
  WarningHandler warn_;
  bool is_helper_;
  // This holds the buffer, offset, shape and strides of each input.
  std::set<std::tuple<const Buffer*, Index, Shape, Shape>> used_;
  std::set<std::string> result_names_;
  std::set<std::string> warnings_;
  std::vector<std::function<void(const Executor&, kernels::Variant)>> imports_;
  ops::DeferredActions deferred_;
  std::optional<deck::Options> options_;
};

// What a helper passes for the name of a result.
const deck::Node& no_name();

}  // namespace miniapp::stages
