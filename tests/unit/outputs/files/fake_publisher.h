#pragma once

#include <gtest/gtest.h>

#include <future>
#include <optional>
#include <vector>

#include "base/loop.h"
#include "outputs/publisher.h"

namespace kvsync::outputs {

// Records what a server asks for.
struct FakePublisher final : Publisher {
  Handle Publish(const MountBackend&, VolumeRequest request, Callback<> done) override {
    published.push_back(std::move(request));
    return Answer(done);
  }

  Handle Unpublish(const MountBackend&, const std::string& path, Callback<> done) override {
    unpublished.push_back(path);
    return Answer(done);
  }

  Handle Answer(const Callback<>& done) {
    if (answer) return engine->Finish(done, *answer);
    return Handle([this] { ++withdrawn; });
  }

  // Runs the engine until the condition holds.
  bool RunUntil(const std::function<bool()>& condition) const {
    const TimePoint limit = engine->Now() + std::chrono::seconds(60);
    while (!condition() && engine->Now() < limit) {
      const Handle pause = engine->After(std::chrono::milliseconds(2), [this] { engine->Stop(); });
      engine->Run();
    }
    return condition();
  }

  // Runs the engine until a client on another thread has finished.
  template <typename T>
  T Await(std::future<T> client) const {
    EXPECT_TRUE(RunUntil([&] { return client.wait_for(Duration()) == std::future_status::ready; }));
    return client.get();
  }

  const std::unique_ptr<Engine> engine = Engine::Create();
  std::optional<Result<>> answer = Result<>();  // none leaves requests waiting
  std::vector<VolumeRequest> published;
  std::vector<std::string> unpublished;
  int withdrawn = 0;  // waiting requests whose Handle was dropped
};

}  // namespace kvsync::outputs
