#pragma once

#include "base/trigger.h"
#include "pipeline/input.h"
#include "pipeline/pipeline.h"

namespace kvsync::pipeline {

// Runs a pipeline until it first has data, for the commands that do not keep it current.
class SingleRead final : private Output {
 public:
  // `existing` is the files that the data would replace. `on_end` is called once, within `timeout`.
  SingleRead(fetch::Cache& cache, Input input, api::NamedBytes existing, Duration timeout, Task on_end);

  const Input& input() const { return input_; }
  // Nothing until the read has ended. An error names the input.
  const Awaited<api::Bundle>& result() const { return result_; }
  const std::vector<gate::Notice>& notices() const { return notices_; }

 private:
  void Wake() override { turn_.Fire(); }
  void Take(gate::Passed passed) override { taken_ = std::move(passed.bundle); }
  void Forget() override { taken_ = {}; }
  void Advance();

  Loop& loop_;
  const Input input_;
  const TimePoint deadline_;
  const Task on_end_;
  Trigger turn_;
  Trigger retry_;
  Pipeline pipeline_;
  api::Bundle taken_;
  Awaited<api::Bundle> result_;
  std::vector<gate::Notice> notices_;
};

}  // namespace kvsync::pipeline
