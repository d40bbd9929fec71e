#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/cluster_session.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "explain/explain.h"
#include "inputs/formats.h"
#include "inputs/kvsync/decode.h"
#include "kube/kinds.h"
#include "usage/survey.h"

namespace kvsync::cli {
namespace {

using usage::Verdict;

struct Usage {
  // Whether no pod can have an older version, or be given one.
  bool IsClear() const {
    const auto is_current = [](const auto& pod) { return pod.second == Verdict::kCurrent; };
    return !rows.empty() && doubts.empty() && std::ranges::all_of(rows, [&](const usage::Row& row) {
      return !row.may_need_older && std::ranges::all_of(row.pods, is_current);
    });
  }

  // Two vaults may each have an object of one name.
  bool IsOfOneVault() const {
    return std::ranges::count(rows, rows[0].vault, &usage::Row::vault) == std::ssize(rows);
  }

  std::vector<usage::Row> rows;
  std::vector<std::string> doubts;  // why pods that have no row may be older
};

void AddClass(const Value& provider_class, const plan::Policy& policy, std::vector<usage::Source>& sources) {
  const std::string_view kind = kube::kProviderClass.kind;
  const auto recipe = inputs::FormatOf(kind)->files(api::Field(provider_class), {}, policy);
  usage::Source& source =
      sources.emplace_back(recipe ? usage::Source::OfRecipe(kind, kube::Name::Of(provider_class), *recipe)
                                  : usage::Source{std::string(kind), kube::Name::Of(provider_class)});
  for (const Value& item : provider_class["spec"]["secretObjects"].children())
    source.secrets.emplace(Trim(item["secretName"].text()));
}

// Those that kvsync cannot decode are another provider's, or deliver nothing.
Result<> AddExternalSecrets(explain::Cluster& cluster, const std::string& ns,
                            std::vector<usage::Source>& sources) {
  const std::vector<Value> resources = KVSYNC_UNWRAP(cluster.List(kube::kExternalSecret, ns));
  if (resources.empty()) return {};
  std::map<kube::Name, Value> secrets;
  std::ignore = cluster.ForEach(kube::kSecret, ns, "", [&secrets](const Value& secret) {
    if (!secret["metadata"]["labels"][api::kManagedLabel].IsNull()) secrets[kube::Name::Of(secret)] = secret;
  });
  for (const Value& resource : resources) {
    if (const auto decoded = inputs::DecodeSecret(api::Field(resource)))
      sources.push_back(usage::Source::OfExternalSecret(
          resource, *decoded->spec, secrets[{kube::Name::Of(resource).ns, decoded->spec->target.name}]));
  }
  return {};
}

// `ns` is empty for all namespaces.
Result<Usage> TakeSurvey(explain::Cluster& cluster, const std::string& ns, const UsageFlags& flags) {
  std::map<std::string, StringMap> labels;
  usage::Query query{Lower(flags.object), Lower(flags.version),
                     [&labels](const std::string& name) {
                       const auto found = labels.find(name);
                       return found == labels.end() ? nullptr : &found->second;
                     },
                     Lower(flags.vault)};

  // A namespace's users may not list all kinds. That matters only if a pod takes something that no known
  // source gives.
  std::vector<usage::Source> sources;
  const auto add = [&sources](const Value& resource) {
    sources.push_back(usage::Source::OfResource(resource));
  };
  KVSYNC_TRY(cluster.ForEach(kube::kKeyVaultSecret, ns, "", add));
  const size_t namespaced = sources.size();
  const Result<> shared = cluster.ForEach(kube::kClusterKeyVaultSecret, "", "", add);
  if (sources.size() > namespaced) {
    for (const Value& each : cluster.List(kube::kNamespace, "", ns.empty() ? "" : "metadata.name=" + ns)
                                 .value_or(std::vector<Value>()))
      labels[kube::Name::Of(each).name] = each["metadata"]["labels"].AsMap();
  }
  const Result<> classes = cluster.ForEach(kube::kProviderClass, ns, "",
                                           [&](const Value& each) { AddClass(each, query.policy, sources); });

  const Result<> external = AddExternalSecrets(cluster, ns, sources);
  Usage found;
  if (const explain::Leadership lease = explain::FindLeadership(cluster);
      lease.state == explain::Leadership::State::kVacant)
    found.doubts.push_back(lease.message);
  usage::Survey survey(std::move(sources), std::move(query));
  KVSYNC_TRY(cluster.ForEach(kube::kPod, ns, "status.phase!=Succeeded,status.phase!=Failed",
                             [&survey](const Value& pod) { survey.AddPod(pod); }));
  found.rows = survey.Rows();
  if (!shared && survey.unexplained().contains("Secret")) found.doubts.push_back(shared.error().message());
  if (shared && !external && survey.unexplained().contains("Secret"))
    found.doubts.push_back(external.error().message());
  if (!classes && survey.unexplained().contains(std::string(kube::kProviderClass.kind)))
    found.doubts.push_back(classes.error().message());
  return found;
}

std::vector<std::string> PodsThatAre(const usage::Row& row, Verdict verdict) {
  std::vector<std::string> names;
  for (const auto& [name, its] : row.pods) {
    if (its == verdict) names.push_back(name);
  }
  return names;
}

std::string StateOf(const usage::Row& row) {
  constexpr size_t kMaxNamed = 3;
  std::vector<std::string> parts;
  for (const auto& [verdict, words] :
       {std::pair{Verdict::kOlder, "older"}, {Verdict::kMayBeOlder, "may be older"}}) {
    std::vector<std::string> names = PodsThatAre(row, verdict);
    if (names.empty()) continue;
    const std::string more =
        names.size() > kMaxNamed ? fmt::format(" and {} more", names.size() - kMaxNamed) : "";
    names.resize(std::min(names.size(), kMaxNamed));
    parts.push_back(fmt::format("{}: {}{}", words, Join(names, ", "), more));
  }
  const std::string state = !parts.empty() ? Join(parts, "; ") : row.pods.empty() ? "no pods" : "current";
  return row.note.empty() ? state : fmt::format("{} ({})", state, row.note);
}

std::string UsageTable(const Usage& found) {
  const bool one_vault = found.IsOfOneVault();
  std::vector<std::vector<std::string>> table{
      {"OBJECT", "VERSION", "NAMESPACE", "RESOURCE", "VIA", "WORKLOAD", "PODS", "STATE"}};
  for (const usage::Row& row : found.rows) {
    table.push_back({one_vault ? row.object : fmt::format("{}/{}", Split(row.vault, '.')[0], row.object),
                     row.version, row.ns, row.resource, row.via, row.workload,
                     std::to_string(row.pods.size()), StateOf(row)});
  }
  return AsTable(table);
}

Value UsageJson(const Usage& found) {
  const auto list = Value::FromList;
  Value rows = Value::Array();
  for (const usage::Row& row : found.rows) {
    rows.Push(Value::Object({{"vault", row.vault},
                             {"object", row.object},
                             {"version", row.version},
                             {"namespace", row.ns},
                             {"resource", row.resource},
                             {"via", row.via},
                             {"workload", row.workload},
                             {"current", list(PodsThatAre(row, Verdict::kCurrent))},
                             {"older", list(PodsThatAre(row, Verdict::kOlder))},
                             {"mayBeOlder", list(PodsThatAre(row, Verdict::kMayBeOlder))},
                             {"mayNeedOlder", row.may_need_older},
                             {"note", row.note}}));
  }
  return Value::Object({{"allCurrent", found.IsClear()}, {"usage", rows}, {"doubts", list(found.doubts)}});
}

// Surveys again while --wait asks for it. A later survey that fails leaves the last one standing.
Result<Usage> AwaitUsage(const ClusterSession& session, const UsageFlags& flags) {
  explain::Cluster cluster = session.cluster();
  const std::string ns = flags.cluster.all_namespaces ? "" : session.ns;
  const TimePoint began = session.engine->Now();
  Usage found = KVSYNC_UNWRAP(TakeSurvey(cluster, ns, flags));
  // A survey of a large cluster must not keep its API server busy.
  const Duration pause = std::max<Duration>(std::chrono::seconds(1), (session.engine->Now() - began) * 2);
  if (flags.wait && !found.rows.empty() && !found.IsClear())
    Remark(fmt::format("Waiting up to {:g}s for pods that have or may have an older version of {}",
                       Seconds(flags.timeout), flags.object));
  while (flags.wait && !found.rows.empty() && !found.IsClear() &&
         session.engine->Now() < began + flags.timeout) {
    cluster.Wait(std::min(pause, began + flags.timeout - session.engine->Now()));
    found = TakeSurvey(cluster, ns, flags).value_or(found);
  }
  return found;
}

}  // namespace

int RunUsage(const UsageFlags& flags) {
  const Result<ClusterSession> session = ClusterSession::Open(flags.cluster);
  const Result<Usage> found = session ? AwaitUsage(*session, flags) : Failure(session.error());
  if (!found) {
    Remark("kvsync: " + found.error().message());
    return kFailure;
  }
  const bool printed = Print(flags.output == "json" ? ToJson(UsageJson(*found)) + "\n"
                             : found->rows.empty()  ? ""
                                                    : UsageTable(*found));
  const std::string scope = flags.cluster.all_namespaces ? "any namespace" : "namespace " + session->ns;
  for (const std::string& doubt : found->doubts) Remark("Some pods may be older: " + doubt);
  if (found->rows.empty()) {
    Remark(fmt::format("Nothing in {} delivers {}.", scope,
                       flags.object.empty() ? "a vault object" : flags.object));
    return printed && !flags.wait ? kSuccess : kFailure;
  }
  if (!flags.version.empty() && !found->IsOfOneVault())
    Remark("Several vaults have an object of this name; choose one with --vault.");
  if (flags.wait) {
    Remark(found->IsClear()
               ? fmt::format("No running pod in {} has an older version of {}.{}", scope, flags.object,
                             flags.cluster.all_namespaces ? "" : " Add -A to check the others.")
               : fmt::format("Do not revoke the old version of {} yet.", flags.object));
  }
  return printed && (!flags.wait || found->IsClear()) ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
