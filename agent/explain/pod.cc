#include "explain/pod.h"

#include <re2/re2.h>

#include <map>

#include "base/causes.h"
#include "base/text.h"
#include "explain/commands.h"
#include "explain/explain.h"
#include "explain/report.h"
#include "inputs/volume/volume.h"
#include "kube/kinds.h"
#include "restart/uses.h"

namespace kvsync::explain {
namespace {

constexpr std::string_view kFlexDriver = "azure/kv";

// The kubelet gives no codes for these, so its own words are matched.
namespace kubelet_words {
constexpr const char* kDriverFailed = "rpc error: code = |mount command failed";
constexpr const char* kNoAnswer =
    "desc = (connection error|context |error reading from server|grpc: |transport)";
constexpr const char* kBinarySecret = "error while marshaling: .*invalid UTF-8";
constexpr const char* kSecretMissing = R"re(secrets? "([-.a-z0-9]+)" not found)re";
}  // namespace kubelet_words

bool PassesOnTheAgentsAnswer(const std::string& message) {
  return RE2::PartialMatch(message, kubelet_words::kDriverFailed) &&
         !RE2::PartialMatch(message, kubelet_words::kNoAnswer);
}

bool IsWritable(const Value& volume) {
  return !volume["csi"].IsNull() && !volume["csi"]["readOnly"].IsTrue();
}

class PodInquiry {
 public:
  // `written` is null to leave the pod's Secrets out.
  PodInquiry(Cluster& cluster, const Value& pod, std::vector<Value> events, const Writers* written)
      : cluster_(cluster),
        pod_(pod),
        name_(kube::Name::Of(pod)),
        node_(pod["spec"]["nodeName"].text()),
        events_(std::move(events)),
        written_(written) {}

  Result<std::vector<Diagnosis>> Run() {
    for (const Value& volume : pod_["spec"]["volumes"].children()) KVSYNC_TRY(AddVolume(volume));
    if (written_ != nullptr) {
      for (const auto& [secret, required] : SecretsOf(pod_["spec"])) KVSYNC_TRY(AddSecret(secret, required));
    }
    return std::move(found_);
  }

 private:
  void Add(std::string_view kind, const std::string& name, Diagnosis diagnosis) {
    diagnosis.part = fmt::format("{} {}", kind, name);
    diagnosis.subject = fmt::format("Pod {}, {}", name_.ToString(), diagnosis.part);
    found_.push_back(std::move(diagnosis));
  }

  bool IsTemplate() const { return name_.name.empty(); }

  Result<Source> SourceOf(const Value& volume) {
    const Value& attributes = volume["csi"]["volumeAttributes"];
    const bool ours = !attributes["keyVaultSecret"].IsNull();
    const kube::Name name{
        name_.ns, std::string(Trim(attributes[ours ? "keyVaultSecret" : "secretProviderClass"].text()))};
    if (name.name.empty()) return Source{kube::kPod, name_};
    const kube::Type& type = ours ? kube::kKeyVaultSecret : kube::kProviderClass;
    Value object = KVSYNC_UNWRAP(cluster_.Get(type, name));
    return Source{type, name, std::move(object)};
  }

  Result<> AddVolume(const Value& volume) {
    if (!IsOurVolume(volume)) return {};
    const std::string& driver = volume["csi"]["driver"].text();
    const Source source = KVSYNC_UNWRAP(SourceOf(volume));
    const std::string& provider = source.object["spec"]["provider"].text();
    if (driver == inputs::kSecretsStoreDriver && !provider.empty() && provider != "azure") return {};
    if (source.type.kind == kube::kProviderClass.kind) AddClassWriter(source, classes_);

    const std::string& name = volume["name"].text();
    // Whatever the Events say, and also once they have expired.
    if (source.type.kind != kube::kPod.kind && source.object.IsNull() && !HasEnded(pod_)) {
      Add("volume", name, DiagnoseMissing(source));
      return {};
    }
    const Value& event = LastEventOn(name);
    const std::string& reason = event["reason"].text();
    const bool outdated = HasMounted() && (reason == "FailedMount" || reason == "NotMounted");
    if (event["type"].text() == "Warning" && !outdated) {
      Add("volume", name,
          IsVerdict(event) ? DiagnoseAgent(source, event) : DiagnoseKubelet(volume, event["message"].text()));
      return {};
    }
    // Events expire, but the resource's status stays.
    if (source.type.kind == kube::kKeyVaultSecret.kind && !source.object.IsNull()) {
      Diagnosis resource = KVSYNC_UNWRAP(ExplainResource(cluster_, source.type, source.object));
      if (resource.broken && resource.broken != Link::kSecret) {
        Add("volume", name, std::move(resource));
        return {};
      }
    }
    if (IsTemplate()) {
      Add("volume", name,
          IsWritable(volume)
              ? DiagnoseWritable()
              : Diagnosis{.reason = "NoReport", .message = "no fault is known, but no pod has mounted it"});
      return {};
    }
    const bool mounted = HasMounted() || !event.IsNull();
    Add("volume", name,
        mounted ? Diagnosis{.reason = "Mounted", .message = "no Event tells of a fault"} : NotYetMounted());
    return {};
  }

  // The node agent's latest word on the volume, or a later failure of the kubelet's own. Where the kubelet
  // only passes the agent's answer on, the agent's Event stands, since that has the cause and the facts.
  const Value& LastEventOn(const std::string& volume) const {
    static const Value kNone;
    const Value* last = &kNone;
    const Value* refusal = nullptr;
    for (const Value& event : events_) {
      const std::string& message = event["message"].text();
      if (IsVerdict(event) && event["metadata"]["annotations"][kube::kVolumeAnnotation].text() == volume) {
        last = &event;
        refusal = event["reason"].text() == "NotMounted" ? &event : nullptr;
      } else if (event["reason"].text() == "FailedMount" &&
                 message.find(fmt::format("volume \"{}\"", volume)) != std::string::npos) {
        last = PassesOnTheAgentsAnswer(message) && refusal != nullptr ? refusal : &event;
      }
    }
    return *last;
  }

  // The kubelet makes a pod's sandbox only once all its volumes are mounted.
  bool HasMounted() const {
    const std::string& phase = pod_["status"]["phase"].text();
    return phase == "Running" || phase == "Succeeded" ||
           api::ConditionOf(pod_["status"], "PodReadyToStartContainers")["status"].text() == "True";
  }

  Diagnosis NotYetMounted() const {
    const Fix describe{"See what the pod is waiting for", Kubectl("describe", kube::kPod, name_)};
    if (node_.empty())
      return {.reason = "Pending",
              .message = "the pod has no node yet",
              .broken = Link::kVolume,
              .fixes = {describe}};
    return {.reason = "Pending",
            .message =
                "the pod has not started, and no Event blames this volume; a mount may wait two minutes "
                "before it reports",
            .broken = Link::kVolume,
            .fixes = {describe, FindAgent(node_)}};
  }

  Diagnosis DiagnoseAgent(const Source& source, const Value& event) {
    Report report = Report::FromEvent(event).About(cluster_, source.type, source.name, source.object);
    report.node = node_.empty() ? "NODE" : node_;
    return Diagnose(cluster_, report);
  }

  Diagnosis DiagnoseMissing(const Source& source) {
    const Error error = ErrorOf<causes::kResourceMissing>(source.type.kind, source.name.name, name_.ns);
    Report report{std::string(ReasonName(error.reason)), error.message(), std::string(error.cause()),
                  Value::FromMap(error.facts())};
    if (HasMounted())
      report.message += ". The pod keeps its files, but they are not updated, and a new pod cannot start";
    return Diagnose(cluster_, std::move(report).About(cluster_, source.type, source.name, source.object));
  }

  Diagnosis DiagnoseWritable() const {
    return {.reason = "InvalidSpec",
            .message = "the volume must be read-only; add readOnly: true beside its driver",
            .broken = Link::kResource,
            .fixes = {{"Give the volume readOnly: true, in the pod's template",
                       Shell("kubectl edit WORKLOAD -n {}", name_.ns)}}};
  }

  // The mount failed before the agent took it up.
  Diagnosis DiagnoseKubelet(const Value& volume, const std::string& message) const {
    if (IsWritable(volume)) return DiagnoseWritable();
    // The CSI protocol carries a Secret's values as text, so the kubelet cannot even send the call.
    const std::string& credential = volume["csi"]["nodePublishSecretRef"]["name"].text();
    if (!credential.empty() && RE2::PartialMatch(message, kubelet_words::kBinarySecret)) {
      return {.reason = "CredentialNotFound",
              .message = fmt::format(
                  "Secret {}, the volume's nodePublishSecretRef, holds a binary value such as a "
                  "PFX, which the kubelet cannot pass on; store it as base64. The kubelet says: {}",
                  credential, message),
              .broken = Link::kIdentity,
              .fixes = {{"Encode the binary file", "base64 < PFX_FILE > FILE"},
                        {"Store that text under the same key", StoreKey({name_.ns, credential}, "KEY")}}};
    }
    if (std::string secret; RE2::PartialMatch(message, kubelet_words::kSecretMissing, &secret)) {
      return {.reason = "CredentialNotFound",
              .message = message,
              .broken = Link::kIdentity,
              .fixes = {
                  {"Create the volume's Secret in the pod's own namespace",
                   Shell("kubectl create secret generic {} -n {} --from-file=KEY=FILE", secret, name_.ns)}}};
    }
    std::vector<Fix> fixes{ReadLog(node_)};
    if (!PassesOnTheAgentsAnswer(message)) fixes.insert(fixes.begin(), FindAgent(node_));
    return {.reason = "FailedMount", .message = message, .broken = Link::kVolume, .fixes = fixes};
  }

  Result<> AddSecret(const std::string& secret, bool required) {
    const kube::DataObject object({name_.ns, secret});
    std::vector<const Source*> writers = WritersOf(secret, classes_);
    std::ranges::copy(WritersOf(secret, *written_), std::back_inserter(writers));
    for (const Source* writer : writers) {
      Diagnosis diagnosis = KVSYNC_UNWRAP(ExplainResource(cluster_, writer->type, writer->object));
      if (const std::string complaint = MissingKeyOf(object); !diagnosis.broken && !complaint.empty()) {
        std::erase_if(diagnosis.passed, [](const Step& step) { return step.link == Link::kSecret; });
        diagnosis.reason = "KeyNotFound";
        diagnosis.message = complaint;
        diagnosis.broken = Link::kSecret;
        diagnosis.fixes = {{"See which keys there are", Kubectl("describe", object.type, object.name)},
                           {"Add the key, or correct the pod", Kubectl("edit", writer->type, writer->name)}};
      }
      diagnosis.needs_controller = true;
      Add(object.type.kind, object.name.name, std::move(diagnosis));
    }
    if (!writers.empty() || !required || object.is_config_map()) return {};
    if (const Result<Value> found = cluster_.Get(kube::kSecret, {name_.ns, secret});
        !found || !found->IsNull())
      return {};

    Add("Secret", secret, DiagnoseUnwrittenUse(object.name, {&classes_, written_}));
    return {};
  }

  // The kubelet's words, if a container waits for a key of the Secret.
  std::string MissingKeyOf(const kube::DataObject& object) const {
    for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
      for (const Value& container : pod_["status"][list].children()) {
        const std::string& message = container["state"]["waiting"]["message"].text();
        if (message.ends_with(fmt::format(" in {} {}", object.type.kind, object.name.ToString())))
          return message;
      }
    }
    return "";
  }

  Cluster& cluster_;
  const Value& pod_;
  const kube::Name name_;
  const std::string node_;
  const std::vector<Value> events_;
  const Writers* written_;
  Writers classes_;  // those that the pod mounts
  std::vector<Diagnosis> found_;
};

}  // namespace

bool IsOurVolume(const Value& volume) {
  const std::string& driver = volume["csi"]["driver"].text();
  return driver == inputs::kOwnDriver || driver == inputs::kSecretsStoreDriver ||
         volume["flexVolume"]["driver"].text() == kFlexDriver;
}

bool HasEnded(const Value& pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

std::map<std::string, bool> SecretsOf(const Value& pod_spec) {
  std::map<std::string, bool> required;
  for (const restart::Use& use : restart::ReadPodUses(pod_spec))
    required[use.secret] |= use.need == restart::Need::kRequired;
  for (const Value& secret : pod_spec["imagePullSecrets"].children())
    required.emplace(secret["name"].text(), false);
  required.erase("");
  return required;
}

Diagnosis DiagnoseUnwrittenUse(const kube::Name& secret, std::initializer_list<const Writers*> known) {
  Diagnosis diagnosis = DiagnoseUnwritten(secret, known);
  diagnosis.fixes.push_back(
      {"Or correct the name, in the pod's template", Shell("kubectl edit WORKLOAD -n {}", secret.ns)});
  return diagnosis;
}

Diagnosis NothingOfOurs(std::string subject) {
  return {std::move(subject), "NoReport", "it uses no volume or Secret that is known to be kvsync's"};
}

Result<std::vector<Diagnosis>> DiagnosePod(Cluster& cluster, const Value& pod, std::vector<Value> events,
                                           const Writers* writers) {
  return PodInquiry(cluster, pod, std::move(events), writers).Run();
}

Result<std::vector<Diagnosis>> ExplainPod(Cluster& cluster, const Value& pod) {
  const kube::Name name = kube::Name::Of(pod);
  std::vector<Value> events = KVSYNC_UNWRAP(cluster.EventsOf(pod));
  // Whoever may not list a kind learns nothing of the Secrets that it writes.
  std::vector<Unchecked> ignored;
  Writers writers;
  if (!SecretsOf(pod["spec"]).empty()) writers = KVSYNC_UNWRAP(FindWriters(cluster, name.ns, ignored));
  std::vector<Diagnosis> found = KVSYNC_UNWRAP(DiagnosePod(cluster, pod, std::move(events), &writers));
  if (found.empty()) found.push_back(NothingOfOurs("Pod " + name.ToString()));
  return found;
}

}  // namespace kvsync::explain
