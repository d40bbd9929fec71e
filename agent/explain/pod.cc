#include "explain/explain.h"

#include <re2/re2.h>

#include <map>

#include "base/text.h"
#include "explain/commands.h"
#include "explain/report.h"
#include "inputs/kvsync/decode.h"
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

// An object that a volume names, or that writes a Secret.
struct Source {
  kube::Type type;
  kube::Name name;
  Value object;  // null if it is missing
};

class PodInquiry {
 public:
  PodInquiry(Cluster& cluster, const Value& pod, std::vector<Value> events)
      : cluster_(cluster),
        pod_(pod),
        name_(kube::Name::Of(pod)),
        node_(pod["spec"]["nodeName"].text()),
        events_(std::move(events)) {}

  Result<std::vector<Diagnosis>> Run() {
    for (const Value& volume : pod_["spec"]["volumes"].children()) KVSYNC_TRY(AddVolume(volume));

    std::map<std::string, bool> required;
    for (const restart::Use& use : restart::ReadPodUses(pod_["spec"]))
      required[use.secret] |= use.need == restart::Need::kRequired;
    for (const Value& secret : pod_["spec"]["imagePullSecrets"].children())
      required.emplace(secret["name"].text(), false);
    required.erase("");
    if (!required.empty()) FindWriters();
    for (const auto& [secret, is_required] : required) KVSYNC_TRY(AddSecret(secret, is_required));

    if (found_.empty())
      found_.push_back({"Pod " + name_.ToString(), "NoReport",
                        "it uses no volume or Secret that is known to be kvsync's"});
    return std::move(found_);
  }

 private:
  void Add(std::string_view part, const std::string& name, Diagnosis diagnosis) {
    diagnosis.subject = fmt::format("Pod {}, {} {}", name_.ToString(), part, name);
    found_.push_back(std::move(diagnosis));
  }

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
    const std::string& driver = volume["csi"]["driver"].text();
    if (driver != inputs::kOwnDriver && driver != inputs::kSecretsStoreDriver &&
        volume["flexVolume"]["driver"].text() != kFlexDriver) {
      return {};
    }
    const Source source = KVSYNC_UNWRAP(SourceOf(volume));
    const std::string& provider = source.object["spec"]["provider"].text();
    if (driver == inputs::kSecretsStoreDriver && !provider.empty() && provider != "azure") return {};
    if (source.type.kind == kube::kProviderClass.kind && !source.object.IsNull()) {
      for (const Value& item : source.object["spec"]["secretObjects"].children())
        writers_.emplace(Trim(item["secretName"].text()), source);
    }

    const std::string& name = volume["name"].text();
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

  // The mount failed before the agent took it up.
  Diagnosis DiagnoseKubelet(const Value& volume, const std::string& message) const {
    if (!volume["csi"].IsNull() && !volume["csi"]["readOnly"].IsTrue()) {
      return {.reason = "InvalidSpec",
              .message = "the volume must be read-only; add readOnly: true beside its driver",
              .broken = Link::kResource,
              .fixes = {{"Give the volume readOnly: true, in the pod's template",
                         Shell("kubectl edit WORKLOAD -n {}", name_.ns)}}};
    }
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

  // Whoever may not list a kind learns nothing of the Secrets that it writes.
  void FindWriters() {
    const StringMap labels =
        cluster_.Get(kube::kNamespace, {.name = name_.ns}).value_or(Value())["metadata"]["labels"].AsMap();
    for (const kube::Type& type :
         {kube::kKeyVaultSecret, kube::kClusterKeyVaultSecret, kube::kExternalSecret}) {
      const std::string ns = kube::IsClusterScoped(type) ? "" : name_.ns;
      for (const Value& resource : cluster_.List(type, ns).value_or(std::vector<Value>())) {
        const auto decoded = inputs::DecodeSecret(api::Field(resource));
        if (!decoded || decoded->spec->target.policy == api::Policy::kNone) continue;
        if (decoded->namespaces && !decoded->namespaces->Matches(labels)) continue;
        writers_.emplace(decoded->spec->target.Id(), Source{type, kube::Name::Of(resource), resource});
      }
    }
  }

  Result<> AddSecret(const std::string& secret, bool required) {
    const kube::DataObject object({name_.ns, secret});
    const auto [first, end] = writers_.equal_range(secret);
    for (auto writer = first; writer != end; ++writer) {
      Diagnosis diagnosis =
          KVSYNC_UNWRAP(ExplainResource(cluster_, writer->second.type, writer->second.object));
      if (const std::string complaint = MissingKeyOf(object); !diagnosis.broken && !complaint.empty()) {
        std::erase_if(diagnosis.passed, [](const Step& step) { return step.link == Link::kSecret; });
        diagnosis.reason = "KeyNotFound";
        diagnosis.message = complaint;
        diagnosis.broken = Link::kSecret;
        diagnosis.fixes = {
            {"See which keys there are", Kubectl("describe", object.type, object.name)},
            {"Add the key, or correct the pod", Kubectl("edit", writer->second.type, writer->second.name)}};
      }
      diagnosis.needs_controller = true;
      Add(object.type.kind, object.name.name, std::move(diagnosis));
    }
    if (first != end || !required || object.is_config_map()) return {};
    if (const Result<Value> found = cluster_.Get(kube::kSecret, {name_.ns, secret});
        !found || !found->IsNull())
      return {};

    std::vector<std::string> written;
    for (const auto& [name, writer] : writers_) written.push_back(name);

    Add("Secret", secret,
        {.reason = "SecretNotFound",
         .message = fmt::format("it does not exist in namespace {}, and no resource writes it{}", name_.ns,
                                DidYouMean(secret, written)),
         .broken = Link::kResource,
         .fixes = {{"Create a KeyVaultSecret for it", Shell("kubectl apply -n {} -f FILE", name_.ns)},
                   {"Or correct the name, in the pod's template",
                    Shell("kubectl edit WORKLOAD -n {}", name_.ns)}}});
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
  std::multimap<std::string, Source> writers_;  // by Secret
  std::vector<Diagnosis> found_;
};

}  // namespace

Result<std::vector<Diagnosis>> ExplainPod(Cluster& cluster, const Value& pod) {
  return PodInquiry(cluster, pod, KVSYNC_UNWRAP(cluster.EventsOf(pod))).Run();
}

}  // namespace kvsync::explain
