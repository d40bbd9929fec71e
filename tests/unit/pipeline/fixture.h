#pragma once

#include "pipeline/input.h"
#include "pipeline/pipeline.h"
#include "tests/support/fake_azure.h"
#include "tests/support/results.h"

namespace kvsync::pipeline {

using namespace std::chrono_literals;
using test::FakeAzure;
using test::Has;
using test::Respond;
using test::Said;

// A vault that holds "db", and an input that reads it as the key DB each minute.
class PipelineFixture : public testing::Test {
 protected:
  PipelineFixture() { azure.secrets["db"] = {}; }

  static api::Recipe RecipeFor(const std::string& key = "DB", Duration interval = 1min) {
    return {
        std::make_shared<api::SecretSpec>(api::SecretSpec{.vault_ref = {.name = "vault"},
                                                          .refresh_interval = interval,
                                                          .entries = {{.key = key, .object_name = "db"}}})};
  }

  static std::string Spell(const api::NamedBytes& data) {
    std::string text;
    for (const auto& [key, value] : data) text += fmt::format("{}={}", key, value.Reveal());
    return text;
  }

  FakeAzure azure;
  test::ManualLoop& loop = azure.loop;
  fetch::Cache cache{loop, azure.sessions, azure.client, azure.metrics, {}};
  Input input{.title = "env",
              .ns = "shop",
              .recipe = RecipeFor(),
              .vaults = {{{.name = "vault"}, {FakeAzure::Source()}}}};
};

}  // namespace kvsync::pipeline
