#pragma once

#include <map>
#include <string>

#include "api/recipe.h"
#include "fetch/record.h"
#include "plan/make_plan.h"

namespace kvsync::pipeline {

// A recipe together with all that its plan needs, for those who gather that beforehand.
struct Input {
  // The result borrows this input.
  plan::FindVault find_vault() const {
    return [this](const api::VaultRef& ref) {
      const auto found = vaults.find(ref);
      return found == vaults.end() ? nullptr : &found->second;
    };
  }

  std::string title;  // such as "KeyVaultSecret shop/env", for messages
  std::string ns;
  api::Recipe recipe;
  std::map<api::VaultRef, plan::Vault> vaults;  // those that the recipe refers to, and that exist
  StringMap labels;                             // of the namespace, if an allow rule asks for them
  std::string refresh;                          // the manifest's annotation kvsync.io/refresh
  fetch::Record record;
};

}  // namespace kvsync::pipeline
