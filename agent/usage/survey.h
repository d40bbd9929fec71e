#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <array>
#include "plan/policy.h"
#include "usage/pod_version.h"

namespace kvsync::usage {

// One object, on its way through one resource to one workload.
struct Row {
  std::string vault;
  std::string object;
  std::string version;   // as delivered; empty if none is recorded, or the object is delivered no more
  std::string ns;        // of the pods, or else of the resource
  std::string resource;  // such as "KeyVaultSecret/env"
  std::string via;  // "Secret/NAME" or "volume/NAME"; empty for a resource with no Secret that no pod mounts
  std::string workload;  // empty if no pod uses it
  std::map<std::string, Verdict> pods;
  std::string note;             // why the resource itself may be behind
  bool may_need_older = false;  // whatever its pods have: the next one would get it, or a rollback restore it
};

struct Query {
  std::string object;   // in lower case; empty for all
  std::string version;  // the one that pods should have; empty for the newest that a resource has
  // Gives a namespace's labels, or null if they are not known. May be unset.
  std::function<const StringMap*(const std::string& ns)> labels_of;
  std::string vault;  // its name or its host, in lower case; empty for all
  plan::Policy policy{.clouds = plan::Share(plan::BuiltInClouds())};  // for the vaults that volumes name
};

// Joins sources to pods, of which it keeps none.
class Survey {
 public:
  Survey(std::vector<Source> sources, Query query);

  void AddPod(const Value& pod);
  // In order of object, namespace and resource.
  std::vector<Row> Rows() const;
  // The kinds of what pods take and no source gives: "Secret" or "SecretProviderClass", say.
  const std::set<std::string>& unexplained() const { return unexplained_; }

 private:
  using ObjectKey = std::pair<std::string, std::string>;  // vault and name

  // One version of each object that the query asks for, be it delivered or only in the history.
  std::vector<api::ObjectVersion> ObjectsOf(const Source& source) const;
  void NoteVersions(const Source& source);
  // How the delivered version stands to the one that pods should have, and why.
  std::pair<Verdict, std::string> Standing(const Source& source, const api::ObjectVersion& object) const;
  std::vector<size_t> SourcesOf(const std::string& ns, const Intake& intake) const;
  void Add(const Value& pod, const Intake& intake, const Source& source);

  const std::vector<Source> sources_;
  const Query query_;
  std::multimap<std::tuple<std::string, std::string, std::string>, size_t>
      index_;  // by namespace, kind and name
  std::map<ObjectKey, UnixSeconds> newest_;
  std::set<std::string> superseded_;  // versions that a delivered one has replaced
  std::set<std::string> confirmed_;   // versions that a resource has which follows the vault
  std::map<std::array<std::string, 6>, Row> rows_;
  std::set<std::tuple<kube::Name, std::string, ObjectKey>>
      used_;  // by some pod; the text is the source's kind
  std::set<std::string> unexplained_;
};

}  // namespace kvsync::usage
