#include "base/loop.h"

#include <atomic>
#include <csignal>
#include <ctime>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace kvsync {
namespace {

namespace asio = boost::asio;

constexpr size_t kWorkers = 2;

// A task that runs at most once, and releases what it captured when cancelled.
struct Pending {
  explicit Pending(Task its_task) : task(std::move(its_task)) {}

  void Run() {
    if (Task once = std::exchange(task, nullptr)) once();
  }
  void Cancel() {
    cancelled = true;
    std::exchange(task, nullptr);
  }
  Task task;
  std::atomic<bool> cancelled = false;  // read by workers
};

class AsioEngine final : public Engine {
 public:
  ~AsioEngine() override {
    workers_.stop();
    workers_.join();
  }

  TimePoint Now() const override { return std::chrono::steady_clock::now(); }
  UnixSeconds WallNow() const override { return std::time(nullptr); }

  void Post(Task task) override { asio::post(context_, std::move(task)); }

  Handle After(Duration delay, Task task) override {
    auto pending = std::make_shared<Pending>(std::move(task));
    if (delay <= Duration::zero()) {
      Post([pending] { pending->Run(); });
      return Handle([pending] { pending->Cancel(); });
    }
    auto timer = std::make_shared<asio::steady_timer>(context_, delay);
    timer->async_wait([pending](boost::system::error_code) { pending->Run(); });
    // Dropping the timer with the handle ends its wait.
    return Handle([pending, timer] { pending->Cancel(); });
  }

  Handle Offload(Task work, Task done) override {
    auto pending = std::make_shared<Pending>(std::move(done));
    asio::post(workers_, [this, pending, work = std::move(work)] {
      if (!pending->cancelled) work();
      Post([pending] { pending->Run(); });
    });
    return Handle([pending] { pending->Cancel(); });
  }

  void Run() override {
    context_.run();
    context_.restart();
  }

  void Stop() override { context_.stop(); }

  void StopOnTermination() override {
    signals_.add(SIGTERM);
    signals_.add(SIGINT);
    signals_.async_wait([this](boost::system::error_code error, int) {
      if (!error) Stop();
    });
  }

 private:
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context_.get_executor()};
  asio::signal_set signals_{context_};
  asio::thread_pool workers_{kWorkers};
};

}  // namespace

std::unique_ptr<Engine> Engine::Create() { return std::make_unique<AsioEngine>(); }

}  // namespace kvsync
