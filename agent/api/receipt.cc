#include "api/receipt.h"

#include <algorithm>

#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"

namespace kvsync::api {
namespace {

// A vault's times are whole seconds, so a list cannot tell two writes within one apart. A read that came this
// soon may have been between them.
constexpr UnixSeconds kSameSecond = 2;
// A read within this time of a change may have met a replica that lags. Whichever controller runs then reads
// again, so its receipt is not used until that is well past.
constexpr UnixSeconds kUnsettled = 60;
constexpr UnixSeconds kProbation = 600;

std::string ReadersOf(const Plan& plan) {
  Digest digest;
  for (const Plan::Access& access : plan.access)
    digest.Add(access.source->origin)
        .Add(access.source->identity.description)
        .Add(access.source->identity.public_client_id);
  return digest.Sha256().substr(0, 12);
}

}  // namespace

bool Receipt::Suits(const SecretSpec& spec) {
  const auto is_plain = [&spec](const Entry& entry) {
    return !entry.selector && entry.history == 0 && entry.object_version.empty() && !spec.Selects(entry);
  };
  const auto is_inline = [](const Template::Part& part) { return part.object.empty(); };
  const Target& target = spec.target;
  return spec.refresh_interval > Duration::zero() && !spec.suspend && spec.generated.empty() &&
         target.policy == Policy::kOwn && std::ranges::all_of(spec.entries, is_plain) &&
         (!target.templated || std::ranges::all_of(target.templated->parts, is_inline));
}

std::optional<Receipt> Receipt::For(const Plan& plan, const Fetched& objects, const Versions& versions,
                                    const Bundle& bundle) {
  const bool marks = bundle.extras && !(bundle.extras->labels.empty() && bundle.extras->annotations.empty());
  if (!Suits(*plan.spec) || objects.empty() || marks) return std::nullopt;
  Receipt receipt{ReadersOf(plan), bundle.data.size(), 0, std::vector<Dates>(versions.size())};
  std::vector<Dates*> by_entry;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (objects[i].empty()) return std::nullopt;
    const VaultObject& object = *objects[i].front();
    const UnixSeconds age = object.read_at - object.updated;
    const ObjectVersion* version =
        FindDelivered(versions, plan.access[i].source->host, object.type, Lower(object.name));
    if (version == nullptr || object.updated == 0 || age < kSameSecond) return std::nullopt;
    if (age < kUnsettled) receipt.holds_from = std::max(receipt.holds_from, object.updated + kProbation);
    by_entry.emplace_back(&receipt.objects[version - versions.data()])->updated = object.updated;
  }
  for (const Bundle::Expiry& expiry : bundle.expiries) {
    UnixSeconds& earliest = by_entry[expiry.entry]->expires;
    earliest = earliest == 0 ? expiry.time : std::min(earliest, expiry.time);
  }
  return receipt;
}

std::optional<Receipt> Receipt::Parse(const std::string& text) {
  const Value json = ParseJson(text).value_or(Value());
  const std::optional<int64_t> keys = json["keys"].AsInt();
  if (!keys || *keys < 0) return std::nullopt;
  const auto time = [](const Value& value) { return ClampTime(value.AsInt().value_or(0)); };
  Receipt receipt{json["readers"].text(), static_cast<size_t>(*keys), time(json["from"])};
  receipt.spec = json["spec"].text();
  for (const Value& dates : json["dates"].children()) {
    if (dates.children().empty()) return std::nullopt;
    receipt.objects.push_back(
        {time(dates.children()[0]), dates.children().size() > 1 ? time(dates.children()[1]) : 0});
  }
  return receipt;
}

std::string Receipt::ToText() const {
  Value dates = Value::Array();
  for (const auto& [updated, expires] : objects)
    dates.Push(expires == 0 ? Value::Array({updated}) : Value::Array({updated, expires}));
  Value json = Value::Object({{"spec", spec}, {"readers", readers}, {"keys", keys}, {"dates", dates}});
  if (holds_from != 0) json.Add("from", holds_from);
  return ToJson(json);
}

std::string Receipt::SpecId(const std::string& uid, int64_t generation) {
  return fmt::format("{:.8}/{}", uid, generation);
}

bool Receipt::HoldsFor(const Plan& plan, UnixSeconds now) const {
  return now >= holds_from && readers == ReadersOf(plan);
}

}  // namespace kvsync::api
