#include "outputs/secret/judge.h"

#include <algorithm>
#include <set>

#include "api/decode.h"
#include "api/external_marks.h"
#include "api/key_changes.h"
#include "api/receipt.h"
#include "base/causes.h"
#include "base/encoding.h"
#include "base/text.h"
#include "inputs/provider_class/provider_class.h"
#include "kube/kinds.h"
#include "outputs/secret/external.h"
#include "outputs/secret/managed_fields.h"
#include "outputs/secret/marks.h"
#include "outputs/secret/replacement.h"
#include "render/render.h"

namespace kvsync::outputs {
namespace {

using Action = Verdict::Action;

// No Secret has this resourceVersion, and creation ignores it, so an apply with it can only create.
constexpr const char* kCreateOnly = "1";

class Judgement {
 public:
  explicit Judgement(const Case& given) : case_(given) {}

  Result<Verdict> Create() const {
    // Deleting a contested Secret must not decide the contest: whoever had it makes it again.
    for (const Peer& peer : case_.peers) {
      if (peer.held && !case_.held && Overlaps(peer)) return WrittenBy(peer);
    }
    if (!desired_.owns()) KVSYNC_TRY(render::CheckSecret(target_.type, desired_.data));
    return Verdict{Action::kApply, desired_.ToApply(owner_, case_.holders, kCreateOnly, target_.immutable)};
  }

  Result<Verdict> Update() const {
    if (api::GrantsClusterAccess(live_["type"].text())) {
      return Fail<causes::kSecretGrantsAccess>(target_.name, live_["type"].text(), NameField());
    }
    KVSYNC_TRY(CheckPeers());
    KVSYNC_TRY(CheckRecordedOwner());
    KVSYNC_TRY(CheckOthersKeys());
    if (desired_.owns() && !IsOurs() && !MayAdopt() && !WasLetGo()) {
      const std::string holder =
          recorded_owner_.empty() ? "something else" : Abbreviate(recorded_owner_, 300);
      if (!kube::IsClass(owner_)) return Fail<causes::kSecretNotAdopted>(KindName(), target_.name, holder);
      return Conflict(
          "exists and belongs to {}, so it is left alone. Delete it, or choose another secretName", holder);
    }
    const Keys surplus = SurplusKeys();
    const bool data_differs = !surplus.empty() || !Holds(Section::kData);
    KVSYNC_TRY(CheckChangeable(data_differs));
    if (!desired_.owns() && data_differs) KVSYNC_TRY(CheckMerged(surplus));
    if (data_differs) KVSYNC_TRY(CheckReplacement(case_, surplus));

    const std::string& version = metadata_["resourceVersion"].text();
    const Keys shared =
        ManagedKeys(live_, Section::kData, [this](const std::string& name, const std::string& how) {
          return name != manager_ || how != "Apply";
        });
    const Keys ours = KeysOf(live_, Section::kData, manager_);
    const bool apply_removes = std::ranges::all_of(
        surplus, [&](const std::string& key) { return ours.contains(key) && !shared.contains(key); });
    const bool evicts_owners =
        desired_.owns() && !target_.external && !IsOurs() && !metadata_["ownerReferences"].children().empty();
    if (!apply_removes || evicts_owners || !Leftovers().children().empty())
      return Verdict{Action::kMergePatch, Patch(version, surplus, evicts_owners)};

    const bool immutable = live_["immutable"].IsTrue();
    if (!data_differs && Matches(Section::kLabels) && Matches(Section::kAnnotations) && HasRightOwners() &&
        HasHolders() && KeysAreOnRecord() && (immutable || !target_.immutable)) {
      return Verdict{};
    }
    return Verdict{Action::kApply, desired_.ToApply(owner_, case_.holders, version, target_.immutable,
                                                    metadata_, Changes(surplus))};
  }

 private:
  template <typename... Args>
  Failure Conflict(fmt::format_string<Args...> problem, Args&&... args) const {
    return Fail(Reason::kTargetConflict, Next::kWait, "{} {} {}", KindName(), target_.name,
                fmt::format(problem, std::forward<Args>(args)...));
  }

  std::string_view KindName() const { return target_.config_map ? "ConfigMap" : "Secret"; }
  std::string_view NameField() const { return kube::IsClass(owner_) ? "secretName" : "target.name"; }

  // A class succeeds the Secrets Store CSI Driver. Other classes' Secrets have that driver's label too.
  bool MayAdopt() const {
    if (!kube::IsClass(owner_)) return target_.adopt;
    return metadata_["labels"][inputs::kDriverLabel].text() == "true" &&
           (recorded_owner_.empty() || !HasOtherController(metadata_, owner_));
  }

  Failure WrittenBy(const Peer& peer) const {
    const bool can_merge = !target_.external && !kube::IsClass(owner_) && !kube::IsClass(*peer.owner);
    return Conflict("is written by {}. Choose another {}{}", OwnerName(*peer.owner), NameField(),
                    can_merge ? ", or give both policy Merge and separate keys" : "");
  }

  bool Overlaps(const Peer& peer) const {
    if (desired_.owns() || peer.policy == api::Policy::kOwn) return true;
    return peer.desired != nullptr && std::ranges::any_of(desired_.data, [&](const auto& item) {
             return peer.desired->data.contains(item.first);
           });
  }

  const Value& Wanted(Section section) const { return wanted_[static_cast<size_t>(section)]; }

  bool RefersToOwner() const { return IsOwnedBy(metadata_, owner_); }

  bool IsOurs() const {
    return recorded_owner_ == owner_name_ || RefersToOwner() || metadata_["uid"].text() == case_.owned_uid;
  }

  // Whoever wrote first keeps the Secret, or the key, for as long as they target it.
  Result<> CheckPeers() const {
    if (desired_.owns() && recorded_owner_ == owner_name_) return {};
    for (const Peer& peer : case_.peers) {
      const std::string name = OwnerName(*peer.owner);
      const std::string manager = FieldManager(*peer.owner);
      const bool holds = peer.policy == api::Policy::kOwn
                             ? recorded_owner_ == name
                             : desired_.owns() && !KeysOf(live_, Section::kLabels, manager).empty();
      if (holds) return WrittenBy(peer);
      if (desired_.owns() || peer.policy == api::Policy::kOwn) continue;
      for (const Section section : {Section::kData, Section::kLabels, Section::kAnnotations}) {
        for (const std::string& key : PeersKeys(peer, section)) {
          const Value* wanted = Wanted(section).Find(key);
          if (wanted != nullptr &&
              (section == Section::kData || wanted->text() != Members(live_, section)[key].text())) {
            return Conflict("gets its {} {} from {}; remove it from one of the two",
                            section == Section::kData ? "key" : "label or annotation", key, name);
          }
        }
      }
    }
    return {};
  }

  Result<> CheckChangeable(bool data_differs) const {
    const std::string& type = live_["type"].text();
    const std::string wanted_type = !target_.type.empty()                  ? target_.type
                                    : desired_.owns() && !target_.external ? "Opaque"
                                                                           : type;
    const auto fail = [&](const std::string& problem) {
      return Fail<causes::kSecretUnchangeable>(KindName(), target_.name, problem, Lower(KindName()),
                                               target_.name, metadata_["namespace"].text());
    };
    if (type != wanted_type)
      return fail(fmt::format("has type {}, and a type cannot change to {}", type, wanted_type));
    if (live_["immutable"].IsTrue() && (data_differs || (desired_.owns() && !target_.immutable)))
      return fail("is immutable, and no longer matches the vault or the spec");
    return {};
  }

  // The keys that must go: with Own all but the desired ones, with Merge only those that were ours alone.
  Keys SurplusKeys() const {
    const Keys ours = OurKeys();
    const Keys theirs = KeptByOthers(Section::kData);
    Keys surplus;
    for (const Value& member : live_["data"].children()) {
      const std::string& key = member.name();
      if (!desired_.data.contains(key) &&
          (desired_.owns() || (ours.contains(key) && !theirs.contains(key)))) {
        surplus.insert(key);
      }
    }
    return surplus;
  }

  Result<> CheckMerged(const Keys& surplus) const {
    api::NamedBytes merged = desired_.data;
    for (const Value& member : live_["data"].children()) {
      if (!surplus.contains(member.name()))
        merged.emplace(member.name(), Base64Decode(member.text()).value_or(""));
    }
    return render::CheckSecret(live_["type"].text(), merged);
  }

  bool Holds(Section section) const {
    return std::ranges::all_of(Wanted(section).children(), [&](const Value& member) {
      const Value* live = Members(live_, section).Find(member.name());
      return live != nullptr && live->text() == member.text();
    });
  }

  // Holds what we want, and nothing of ours that we no longer want.
  bool Matches(Section section) const {
    const Keys ours = KeysOf(live_, section, manager_);
    return Holds(section) && std::ranges::all_of(ours, [&](const std::string& key) {
             return Wanted(section).Find(key) != nullptr || IsRecord(key);
           });
  }

  Value Patch(const std::string& version, const Keys& surplus, bool evicts_owners) const {
    Value data = Wanted(Section::kData);
    for (const std::string& key : surplus) data.Add(key, Value());
    Value metadata = Value::Object({{"resourceVersion", version}});
    const Value leftovers = Leftovers();
    if (!leftovers["labels"].IsNull()) metadata.Add("labels", leftovers["labels"]);
    Value annotations = leftovers["annotations"].IsNull() ? Value::Object() : leftovers["annotations"];
    if (case_.changed_at != 0) annotations.Add(api::kChangesAnnotation, Changes(surplus));
    // Once it has our data, nothing else would show that the Secret had been let go.
    if (desired_.owns() && !IsOurs() && !MayAdopt()) annotations.Add(kOwnerAnnotation, owner_name_);
    if (!annotations.children().empty()) metadata.Add("annotations", std::move(annotations));
    if (const Value* kept = leftovers.Find("ownerReferences"); kept != nullptr && !evicts_owners)
      metadata.Add("ownerReferences", *kept);
    // Their deletion must not take the adopted Secret along.
    if (evicts_owners) metadata.Add("ownerReferences", Value());
    Value patch = Value::Object({{"metadata", metadata}});
    patch.Add("data", std::move(data));
    return patch;
  }

  bool OwnerLetGo() const {
    return !recorded_owner_.empty() && case_.interest(recorded_owner_) == Interest::kLetGo;
  }

  // Whether the Secret is the work of resources that all target something else by now.
  bool WasLetGo() const {
    // A person may have taken it in hand since.
    const Keys superseded = SupersededManagers(live_);
    const auto is_foreign = [&](const std::string& name, const std::string&) {
      return OwnerOfManager(name).empty() && !superseded.contains(name);
    };
    if (!recorded_owner_.empty())
      return OwnerLetGo() && ManagedKeys(live_, Section::kData, is_foreign).empty();
    const auto& entries = metadata_["managedFields"].children();
    return !entries.empty() && std::ranges::all_of(entries, [this](const Value& entry) {
      const std::string owner = OwnerOfManager(entry["manager"].text());
      return !owner.empty() && case_.interest(owner) == Interest::kLetGo;
    });
  }

  bool IsPeer(const std::string& owner) const {
    return std::ranges::any_of(case_.peers,
                               [&owner](const Peer& peer) { return OwnerName(*peer.owner) == owner; });
  }

  // What the resource behind a field manager says of this Secret; nothing if the manager is not another
  // resource.
  std::optional<Interest> InterestOfManager(const std::string& manager) const {
    const std::string owner = OwnerOfManager(manager);
    if (owner.empty() || manager == manager_) return std::nullopt;
    // The name of a manager may have been cut short.
    const auto is_it = [&manager](const Peer& peer) { return FieldManager(*peer.owner) == manager; };
    return std::ranges::any_of(case_.peers, is_it) ? Interest::kWants : case_.interest(owner);
  }

  // A resource whose spec is invalid is no peer, but it has not let go of what it owns or has merged.
  Result<> CheckRecordedOwner() const {
    std::vector<std::string> holders{recorded_owner_};
    if (desired_.owns() && !IsOurs()) {
      for (const Value& entry : metadata_["managedFields"].children())
        holders.push_back(OwnerOfManager(entry["manager"].text()));
    }
    for (const std::string& holder : holders) {
      if (!holder.empty() && holder != owner_name_ && !IsPeer(holder) &&
          case_.interest(holder) == Interest::kWants)
        return Conflict("is written by {}. Choose another {}", holder, NameField());
    }
    return {};
  }

  // What the operator has set for this ExternalSecret counts as its own.
  Keys ManagedByUs(Section section) const {
    Keys ours = KeysOf(live_, section, manager_);
    if (target_.external) ours.merge(KeysOf(live_, section, api::ExternalManager(owner_.name.name)));
    return ours;
  }

  // The keys that this resource has set.
  Keys OurKeys() const {
    Keys ours = ManagedByUs(Section::kData);
    if (std::optional<Keys> recorded = RecordedKeys(live_, owner_)) {
      ours.merge(*recorded);
    } else if (recorded_owner_ == owner_name_ ||
               (case_.spec_delivered &&
                (case_.held || annotations_.Find(VersionsAnnotation(owner_)) != nullptr))) {
      // Whoever edits a key becomes its manager, but with no record an earlier delivery shows it to be ours.
      for (const auto& [key, bytes] : desired_.data) ours.insert(key);
    }
    return ours;
  }

  Keys PeersKeys(const Peer& peer, Section section) const {
    Keys keys = KeysOf(live_, section, FieldManager(*peer.owner));
    if (section != Section::kData || !keys.empty()) return keys;
    // A restore from a backup leaves only the peer's record, which may also name keys that we have taken
    // since.
    keys = RecordedKeys(live_, *peer.owner).value_or(Keys());
    for (const std::string& key : KeysOf(live_, section, manager_)) keys.erase(key);
    return keys;
  }

  // Merge replaces another writer's value only when told to adopt it. CheckPeers deals with our own
  // resources.
  Result<> CheckOthersKeys() const {
    if (desired_.owns() || target_.adopt) return {};
    Keys available = OurKeys();
    available.merge(ManagedKeys(live_, Section::kData, [this](const std::string& name, const std::string&) {
      // A deleted resource leaves its merged keys free, but a Secret that it retained is to be kept.
      const std::optional<Interest> interest = InterestOfManager(name);
      return interest == Interest::kLetGo ||
             (interest == Interest::kUnknown && OwnerOfManager(name) != recorded_owner_);
    }));
    for (const Value& wanted : Wanted(Section::kData).children()) {
      const Value* live = live_["data"].Find(wanted.name());
      if (live == nullptr || live->text() == wanted.text() || available.contains(wanted.name())) continue;
      return Conflict(
          "has another writer's value for the key {}, so it is left alone; set target.adopt to take the key "
          "over, or choose another key",
          wanted.name());
    }
    return {};
  }

  // The keys of a section that stay for another manager's sake when we drop them.
  Keys KeptByOthers(Section section) const {
    const Keys superseded = SupersededManagers(live_);
    const bool adopted = section == Section::kData && target_.adopt;
    return ManagedKeys(live_, section, [&](const std::string& name, const std::string&) {
      if (const std::optional<Interest> interest = InterestOfManager(name))
        return interest == Interest::kWants;
      return name != manager_ && !adopted && !superseded.contains(name);
    });
  }

  // The record of keys is brought up to date with any write. It causes one only if managedFields cannot stand
  // in for it.
  bool KeysAreOnRecord() const {
    const std::optional<std::string> list = desired_.KeyList();
    if (const Value* record = annotations_.Find(KeysAnnotation(owner_))) return record->text() == list;
    const Keys managed = KeysOf(live_, Section::kData, manager_);
    return !list ||
           std::ranges::all_of(desired_.data, [&](const auto& item) { return managed.contains(item.first); });
  }

  // These annotations go along with a write, and are no part of what is wanted.
  bool IsRecord(const std::string& name) const {
    return name == api::kChangesAnnotation || name == api::kReceiptAnnotation ||
           (name == KeysAnnotation(owner_) && desired_.KeyList());
  }

  std::string Changes(const Keys& surplus) const {
    return case_.changed_at == 0
               ? annotations_[api::kChangesAnnotation].text()
               : ChangesAfterWrite(live_, Wanted(Section::kData), surplus, case_.changed_at);
  }

  // Another controller may remove our reference whenever it sees it, so that alone is not written back.
  bool HasRightOwners() const {
    return RefersToOwner() == desired_.dependent() ||
           (desired_.dependent() && HasOtherController(metadata_, owner_));
  }

  // Whether all are there, and none that we added before.
  bool HasHolders() const {
    if (!kube::IsClass(owner_)) return true;
    const auto is_there = [this](const Value& holder) {
      return IsOwnedBy(metadata_, {.uid = holder["uid"].text()});
    };
    const auto is_ours = [this](const Value& entry) {
      return entry["manager"].text() == manager_ && entry["operation"].text() == "Apply";
    };
    const auto& entries = metadata_["managedFields"].children();
    const auto ours = std::ranges::find_if(entries, is_ours);
    const size_t added =
        ours == entries.end() ? 0 : (*ours)["fieldsV1"]["f:metadata"]["f:ownerReferences"].children().size();
    return std::ranges::all_of(case_.holders, is_there) && added <= case_.holders.size() + 1;
  }

  // A merge patch for the metadata that must go and that an apply would leave. Empty if there is none.
  Value Leftovers() const {
    // An owner that has let go must not take merged keys along when it is deleted.
    const bool disowns = !desired_.owns() && OwnerLetGo();
    const Keys superseded = SupersededManagers(live_);
    Value patch = Value::Object();
    for (const Section section : {Section::kLabels, Section::kAnnotations}) {
      const Keys ours = ManagedByUs(section);
      const Keys kept = KeptByOthers(section);
      Keys names = ManagedKeys(live_, section, [&](const std::string& name, const std::string& how) {
        return superseded.contains(name) || (name == manager_ && how != "Apply");
      });
      std::erase_if(names, [&](const std::string& name) {
        return !ours.contains(name) || kept.contains(name) || Wanted(section).Find(name) != nullptr ||
               IsRecord(name);
      });
      // An earlier owner's labels and annotations may have other tools copy or use the new owner's values.
      const auto has_left = [this](const std::string& name, const std::string&) {
        return desired_.owns() && InterestOfManager(name) == Interest::kLetGo;
      };
      for (const std::string& name : ManagedKeys(live_, section, has_left)) {
        if (Wanted(section).Find(name) == nullptr && !kept.contains(name) && !IsRecord(name))
          names.insert(name);
      }
      if (section == Section::kAnnotations) {
        for (std::string& name : AnnotationsWithValues(live_, desired_)) names.insert(std::move(name));
        if (disowns) names.emplace(kOwnerAnnotation);
        // While the data stays, its hash spares the operator a refresh if it returns.
        names.erase(api::kDataHashAnnotation);
        if (target_.external && Wanted(section).Find(api::kDataHashAnnotation) == nullptr &&
            (!Holds(Section::kData) || !SurplusKeys().empty()))
          names.emplace(api::kDataHashAnnotation);
        if (!desired_.KeyList() && !ours.contains(KeysAnnotation(owner_)))
          names.insert(KeysAnnotation(owner_));
      }
      Value removals = Value::Object();
      for (const std::string& name : names) {
        if (Members(live_, section).Find(name) != nullptr) removals.Add(name, Value());
      }
      if (!removals.children().empty())
        patch.Add(section == Section::kLabels ? "labels" : "annotations", std::move(removals));
    }

    Value references = Value::Array();
    for (const Value& reference : metadata_["ownerReferences"].children()) {
      const bool predecessor =
          ReferenceNames(reference, owner_name_) &&
          (reference["uid"].text() != owner_.uid || (target_.external && !desired_.dependent()));
      if (!predecessor && !(disowns && ReferenceNames(reference, recorded_owner_)))
        references.Push(reference);
    }
    if (references.children().size() != metadata_["ownerReferences"].children().size())
      patch.Add("ownerReferences", std::move(references));
    return patch;
  }

  const Case& case_;
  const kube::Subject& owner_ = case_.owner;
  const Desired& desired_ = case_.desired;
  const api::Target& target_ = desired_.target();
  const Value& live_ = case_.live;
  const Value& metadata_ = live_["metadata"];
  const Value& annotations_ = metadata_["annotations"];
  const std::string owner_name_ = OwnerName(owner_);
  const std::string manager_ = FieldManager(owner_);
  const std::string& recorded_owner_ = annotations_[kOwnerAnnotation].text();
  const std::array<Value, 3> wanted_{desired_.EncodedData(), Value::FromMap(desired_.Labels(owner_)),
                                     Value::FromMap(desired_.Annotations(owner_))};
};

}  // namespace

Result<Verdict> Judge(const Case& given) {
  const auto judge = [](const Case& facts) {
    const Judgement judgement(facts);
    return facts.live.IsNull() ? judgement.Create() : judgement.Update();
  };
  if (!given.desired.target().external) return judge(given);
  if (Awaited<Verdict> verdict = JudgeByPolicies(given)) return std::move(*verdict);
  const Desired desired = WithoutNeedlessChanges(given);
  return judge({given.owner, desired, given.live, given.peers, given.owned_uid, given.held, given.interest,
                given.spec_delivered, given.changed_at, given.now});
}

}  // namespace kvsync::outputs
