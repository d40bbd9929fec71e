#include "http/connection_pool.h"

#include <set>
#include <tuple>

namespace kvsync::http {
namespace {

// As many as vault.maxInFlight keeps busy by default.
constexpr size_t kMaxIdlePerOrigin = 20;
// Below the 30 seconds after which cpprestsdk may close a socket without saying so.
constexpr Duration kIdleTime = std::chrono::seconds(28);
// A reply that takes longer is late.
constexpr Duration kPromptReply = std::chrono::milliseconds(250);
// A handshake that takes longer is waiting for the network, and costs no CPU meanwhile.
constexpr Duration kPromptHandshake = std::chrono::milliseconds(50);

// A connection that leads to the wrong place serves this much longer, or each refusal would cost a handshake.
constexpr Duration kMisdirectedTime = std::chrono::seconds(2);

std::string KeyOf(const Route& route) {
  return fmt::format("{} {} {}", route.url.server.ToString(), route.url.tls, route.proxy.has_value());
}

}  // namespace

ConnectionPool::ConnectionPool(Loop& loop, ConnectionLimits limits, NetworkTurn network_turn)
    : loop_(loop),
      limits_(limits),
      network_turn_(std::move(network_turn)),
      clock_(loop.Now()),
      admit_(loop, [this] { Admit(); }) {}

ConnectionPool::Tally ConnectionPool::Count() {
  // If many servers that do answer are all late, the cause is something that they share, and more connections
  // would only add to it.
  const double excess = std::max(1.0, static_cast<double>(open_) / static_cast<double>(limits_.connections));
  const auto patience = std::chrono::duration_cast<Duration>(kPromptReply * excess * excess);
  Tally tally;
  for (auto& [key, origin] : origins_) {
    origin.doubtful = 0;
    tally.counted += origin.idle.size();
    for (const Reservation* reservation : origin.busy) {
      const bool late = reservation->since_ + (reservation->dialed_ ? kPromptReply : patience) <= clock_;
      if (!late) ++tally.counted;
      if (late || reservation->dialed_ || origin.slow) ++origin.doubtful;
      if (reservation->dialed_ && reservation->since_ + kPromptHandshake > clock_) ++tally.handshakes;
    }
    tally.doubtful += origin.doubtful;
  }
  return tally;
}

void ConnectionPool::Admit() {
  Tally tally = Count();
  std::set<std::tuple<size_t, uint64_t, Origin*>> line;
  const auto line_up = [&line](Origin& origin) {
    if (!origin.waiting.empty()) line.emplace(origin.busy.size(), origin.waiting.front()->ticket_, &origin);
  };
  for (auto& [key, origin] : origins_) line_up(origin);
  while (!line.empty()) {
    Origin& origin = *std::get<Origin*>(line.extract(line.begin()).value());
    if (Serve(origin, tally)) line_up(origin);
  }
  // A connection counts again once its late reply has come.
  while (tally.counted > limits_.connections && Evict(nullptr)) --tally.counted;
  if (waiting_ > 0 && !tick_) AdvanceClock();
}

bool ConnectionPool::Serve(Origin& origin, Tally& tally) {
  const bool reuse = CanReuse(origin);
  const bool doubtful = !reuse || origin.slow;
  if (doubtful && origin.doubtful > 0 && origin.doubtful + tally.doubtful >= limits_.connections)
    return false;
  if (!reuse) {
    if (tally.handshakes >= limits_.handshakes) return false;
    if (tally.counted < limits_.connections) {
      ++tally.counted;
    } else if (!Evict(&origin)) {
      return false;
    }
    ++tally.handshakes;
  }
  if (doubtful) {
    ++origin.doubtful;
    ++tally.doubtful;
  }
  Grant(origin, reuse);
  return true;
}

bool ConnectionPool::CanReuse(const Origin& origin) const {
  return !origin.idle.empty() && loop_.Now() - origin.idle.back().since <= origin.waiting.front()->max_idle_;
}

void ConnectionPool::Grant(Origin& origin, bool reuse) {
  Reservation& reservation = *origin.waiting.front();
  reservation.waiting_ = false;
  reservation.dialed_ = !reuse;
  reservation.since_ = loop_.Now();
  if (origin.busy.empty()) origin.quiet_since = reservation.since_;
  origin.busy.splice(origin.busy.end(), origin.waiting, reservation.position_);
  --waiting_;
  std::unique_ptr<Connection> connection;
  if (reuse) {
    // The most recently used, so that a surplus expires.
    connection = std::move(origin.idle.back().connection);
    reservation.retires_ = origin.idle.back().retires;
    origin.idle.pop_back();
  } else {
    ++open_;
  }
  reservation.on_turn_(reservation, std::move(connection));
}

bool ConnectionPool::Evict(const Origin* wanting) {
  Origin* victim = nullptr;
  for (auto& [key, origin] : origins_) {
    if (origin.idle.empty()) continue;
    const TimePoint since = origin.idle.front().since;
    // Origins with equal shares would take each other's connections between any two requests.
    const bool spare = wanting == nullptr || wanting->busy.empty() || origin.size() > wanting->size() + 1 ||
                       since + kPromptReply <= clock_;
    if (spare && (victim == nullptr || since < victim->idle.front().since)) victim = &origin;
  }
  if (victim == nullptr) return false;
  Close(*victim, victim->idle.begin());
  return true;
}

void ConnectionPool::SetExpiry(Origin& origin, std::list<Idle>::iterator idle) {
  idle->expiry = loop_.After(std::min(idle->since + kIdleTime, idle->retires) - loop_.Now(),
                             [this, &origin, idle] { Close(origin, idle); });
}

void ConnectionPool::Close(Origin& origin, std::list<Idle>::iterator idle) {
  origin.idle.erase(idle);
  --open_;
  ForgetIfUnused(origin);
}

void ConnectionPool::ForgetIfUnused(const Origin& origin) {
  if (origin.size() == 0 && origin.waiting.empty()) origins_.erase(origins_.find(origin.key));
}

void ConnectionPool::AdvanceClock() {
  tick_ = loop_.After(clock_ + kPromptHandshake / 2 - loop_.Now(), [this] {
    tick_ = network_turn_([this, asked = loop_.Now()] {
      clock_ = asked;
      tick_.Cancel();
      Admit();
    });
  });
}

ConnectionPool::Reservation::Reservation(ConnectionPool& pool, const Route& route, Duration max_idle,
                                         OnTurn on_turn)
    : pool_(pool),
      origin_(pool.origins_[KeyOf(route)]),
      max_idle_(max_idle),
      ticket_(++pool.last_ticket_),
      on_turn_(std::move(on_turn)),
      position_(origin_.waiting.insert(origin_.waiting.end(), this)) {
  if (origin_.key.empty()) origin_.key = KeyOf(route);
  ++pool_.waiting_;
  if (origin_.waiting.size() == 1 && !origin_.slow && pool_.CanReuse(origin_)) {
    pool_.Grant(origin_, true);
  } else {
    pool_.admit_.Fire();
  }
}

ConnectionPool::Reservation::~Reservation() {
  (waiting_ ? origin_.waiting : origin_.busy).erase(position_);
  --(waiting_ ? pool_.waiting_ : pool_.open_);
  pool_.ForgetIfUnused(origin_);
  if (pool_.waiting_ > 0 || pool_.open_ > pool_.limits_.connections) pool_.admit_.Fire();
}

TimePoint ConnectionPool::Reservation::quiet_since() const {
  return origin_.busy.empty() ? pool_.loop_.Now() : origin_.quiet_since;
}

void ConnectionPool::Reservation::OnReply(std::unique_ptr<Connection> reusable) {
  const TimePoint now = pool_.loop_.Now();
  origin_.quiet_since = now;
  origin_.slow = now - since_ >= kPromptReply;
  if (!reusable || now >= retires_ || origin_.idle.size() >= kMaxIdlePerOrigin + origin_.waiting.size())
    return;
  ++pool_.open_;
  pool_.SetExpiry(origin_, origin_.idle.insert(origin_.idle.end(), {std::move(reusable), now, retires_}));
}

void ConnectionPool::Reservation::OnMisdirected() {
  const TimePoint end = pool_.loop_.Now() + kMisdirectedTime;
  for (Reservation* busy : origin_.busy) busy->retires_ = std::min(busy->retires_, end);
  for (auto idle = origin_.idle.begin(); idle != origin_.idle.end(); ++idle) {
    idle->retires = std::min(idle->retires, end);
    pool_.SetExpiry(origin_, idle);
  }
}

void ConnectionPool::Reservation::OnTimeout() {
  pool_.open_ -= origin_.idle.size();
  origin_.idle.clear();
}

}  // namespace kvsync::http
