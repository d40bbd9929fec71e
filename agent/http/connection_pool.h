#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "base/trigger.h"
#include "http/connection.h"
#include "http/resolver.h"

namespace kvsync::http {

// Gives each request an idle connection or leave to make one, within the limits. Origins with the fewest
// connections go first, and one that has no request and no connection leaves nothing behind.
//
// So that hung or slow servers hold up no others, a connection whose reply is late stops counting towards the
// limit. Such connections are rationed apart, with those that have yet to carry a reply: an origin may always
// have one, and more only while it has fewer than are left of a second allowance of the same size.
class ConnectionPool {
 public:
  class Reservation;

  // Calls back once the HTTP library's thread has done the work that it has now.
  using NetworkTurn = std::function<Handle(Task)>;

  ConnectionPool(Loop& loop, ConnectionLimits limits, NetworkTurn network_turn);

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    TimePoint since;
    TimePoint retires;
    Handle expiry;
  };

  struct Origin {
    size_t size() const { return busy.size() + idle.size(); }

    std::string key;
    std::list<Reservation*> waiting;
    std::list<Reservation*> busy;
    std::list<Idle> idle;  // oldest first
    Addresses addresses;
    TimePoint quiet_since;
    bool slow = false;    // its last reply was late
    size_t doubtful = 0;  // as last tallied
  };

  struct Tally {
    size_t counted = 0;     // idle, or not late
    size_t doubtful = 0;    // late, new, or a slow origin's
    size_t handshakes = 0;  // new and young
  };

  Tally Count();
  void Admit();
  bool Serve(Origin& origin, Tally& tally);
  bool CanReuse(const Origin& origin) const;
  void Grant(Origin& origin, bool reuse);
  // Closes the longest idle connection that `wanting` may take, or with null any. False if there is none.
  bool Evict(const Origin* wanting);
  void SetExpiry(Origin& origin, std::list<Idle>::iterator idle);
  void Close(Origin& origin, std::list<Idle>::iterator idle);
  void ForgetIfUnused(const Origin& origin);
  void AdvanceClock();

  Loop& loop_;
  const ConnectionLimits limits_;
  const NetworkTurn network_turn_;
  std::map<std::string, Origin> origins_;
  size_t open_ = 0;
  size_t waiting_ = 0;
  uint64_t last_ticket_ = 0;
  // Lateness is judged by this clock, which stands still while the library's thread is behind. Otherwise our
  // own backlog would pass for the servers' silence, and let still more connections in.
  TimePoint clock_;
  Handle tick_;
  Trigger admit_;
};

// One request's claim on a connection. Destroying it ends the wait, or says that the connection is closed.
class ConnectionPool::Reservation {
 public:
  // Gets an idle connection, or null as leave to dial. It may run in the constructor, and must not destroy
  // any Reservation.
  using OnTurn = std::function<void(Reservation&, std::unique_ptr<Connection>)>;

  Reservation(ConnectionPool& pool, const Route& route, Duration max_idle, OnTurn on_turn);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  bool waiting() const { return waiting_; }
  // Since when the origin has had requests and answered none.
  TimePoint quiet_since() const;
  // What the origin's last lookup found, so that messages do not depend on reuse or on waiting.
  Addresses& addresses() { return origin_.addresses; }

  // `reusable` is null if the connection cannot carry another request.
  void OnReply(std::unique_ptr<Connection> reusable);
  // Closes the origin's idle connections, which whatever silenced this one has probably cut too.
  void OnTimeout();
  // Has all of the origin's connections closed in a moment, however busy. Call it before OnReply.
  void OnMisdirected();

 private:
  friend class ConnectionPool;

  ConnectionPool& pool_;
  Origin& origin_;
  const Duration max_idle_;
  const uint64_t ticket_;
  const OnTurn on_turn_;
  std::list<Reservation*>::iterator position_;
  TimePoint since_;
  TimePoint retires_ = TimePoint::max();  // from when its connection takes no new request
  bool waiting_ = true;
  bool dialed_ = false;
};

}  // namespace kvsync::http
