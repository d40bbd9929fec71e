cmake_minimum_required(VERSION 3.25)
project(kvsync VERSION 0.2.0 LANGUAGES C CXX)

option(KVSYNC_TESTS "Build the unit tests" OFF)
option(KVSYNC_FUZZ "Build the fuzzer; scripts/fuzz sets the flags that it needs" OFF)
set(KVSYNC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/module.cmake)

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Boost REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(templates REQUIRED IMPORTED_TARGET libxcrypt yaml-0.1)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf-lite)
# The archives give only what is called. The shared libraries would add to the memory of every process.
pkg_check_modules(abseil REQUIRED absl_strings absl_time)
list(FILTER abseil_LIBRARIES INCLUDE REGEX "^absl_")
list(TRANSFORM abseil_LIBRARIES REPLACE ".+" "lib\\0.a")

kvsync_module(agent/base PUBLIC fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto spdlog::spdlog yaml-cpp
  "$<LINK_GROUP:RESCAN,${abseil_LIBRARIES}>")
kvsync_module(agent/api PUBLIC kvsync_base PRIVATE PkgConfig::re2)
include(cmake/http.cmake)
kvsync_module(metrics PUBLIC kvsync_base PRIVATE Boost::boost PkgConfig::prometheus)
kvsync_module(agent/pki PUBLIC kvsync_api OpenSSL::Crypto)
kvsync_module(agent/kube PUBLIC kvsync_api kvsync_http)
kvsync_module(agent/azure PUBLIC kvsync_api kvsync_http kvsync_metrics PRIVATE kvsync_pki pugixml::pugixml)
kvsync_module(agent/plan PUBLIC kvsync_api PRIVATE PkgConfig::re2)
kvsync_module(agent/identity PUBLIC kvsync_azure kvsync_plan)
kvsync_module(agent/fetch PUBLIC kvsync_identity PRIVATE PkgConfig::re2)
kvsync_module(agent/render PUBLIC kvsync_api PRIVATE kvsync_pki Boost::boost PkgConfig::re2 PkgConfig::templates ZLIB::ZLIB)
kvsync_module(agent/inputs PUBLIC kvsync_identity PRIVATE kvsync_pki kvsync_render PkgConfig::re2)
kvsync_module(agent/gate PUBLIC kvsync_fetch PRIVATE kvsync_pki PkgConfig::re2)
kvsync_module(agent/write PUBLIC kvsync_fetch PRIVATE kvsync_render)
kvsync_module(agent/pipeline PUBLIC kvsync_gate kvsync_render)
kvsync_module(agent/outputs PUBLIC kvsync_gate kvsync_inputs kvsync_kube kvsync_render PRIVATE PkgConfig::re2)
kvsync_module(agent/outputs/csi PUBLIC kvsync_outputs PRIVATE Boost::boost PkgConfig::nghttp2 PkgConfig::protobuf)
kvsync_module(agent/canary PUBLIC kvsync_kube)
kvsync_module(agent/sync PUBLIC kvsync_canary kvsync_outputs kvsync_pipeline kvsync_write PRIVATE ZLIB::ZLIB)
kvsync_module(agent/restart PUBLIC kvsync_canary kvsync_metrics PRIVATE PkgConfig::re2)
kvsync_module(agent/mount PUBLIC kvsync_outputs kvsync_pipeline)
kvsync_module(config PUBLIC kvsync_api kvsync_plan)
kvsync_module(agent/explain PUBLIC kvsync_inputs kvsync_kube PRIVATE kvsync_restart PkgConfig::re2)
kvsync_module(agent/usage PUBLIC kvsync_inputs kvsync_restart)
kvsync_module(agent/cli PUBLIC kvsync_config kvsync_explain kvsync_mount kvsync_sync kvsync_usage PRIVATE PkgConfig::re2)
target_compile_definitions(kvsync_cli PRIVATE KVSYNC_VERSION="${PROJECT_VERSION}")

# The JSON library works a character at a time, which takes twice as long unless it is inlined.
set_source_files_properties(agent/base/json.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>")

# Only kvsync-node links what node.cc calls.
set_source_files_properties(agent/cli/node.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

kvsync_embed(kvsync_api kVaultDefinitions helm/kvsync/definitions/vaults.yaml)
kvsync_embed(kvsync_api kSecretDefinitions helm/kvsync/definitions/secrets.yaml)
kvsync_embed(kvsync_api kPushDefinitions helm/kvsync/definitions/pushes.yaml)
kvsync_embed(kvsync_explain kAdviceTable agent/explain/advice.yaml)
kvsync_embed(kvsync_config kSettingsSchema config/settings.schema.yaml)
kvsync_embed(kvsync_cli kBashCompletion agent/cli/completion/kvsync.bash)
kvsync_embed(kvsync_cli kZshCompletion agent/cli/completion/_kvsync)
kvsync_embed(kvsync_cli kFishCompletion agent/cli/completion/kvsync.fish)
kvsync_proto(kvsync_csi agent/outputs/csi/csi.proto)
kvsync_proto(kvsync_csi agent/outputs/csi/registration.proto)

add_executable(kvsync agent/cli/main.cc)
target_link_libraries(kvsync PRIVATE kvsync_cli)

add_executable(kvsync-node agent/cli/node_main.cc)
target_link_libraries(kvsync-node PRIVATE kvsync_cli kvsync_csi)
add_dependencies(kvsync kvsync-node)

# Runs on the host, where none of our libraries are.
add_executable(kvsync-flex agent/outputs/flex/host/main.cc agent/outputs/flex/host/driver.cc agent/outputs/flex/wire.cc)
target_include_directories(kvsync-flex PRIVATE agent)
target_compile_options(kvsync-flex PRIVATE -fno-sanitize=all)
target_link_options(kvsync-flex PRIVATE -fno-sanitize=all -static -s -Wl,--gc-sections)
add_dependencies(kvsync kvsync-flex)

# The launcher, of which each volume that asks gets a copy. It runs in any image, so it links no library at all.
add_executable(kvsync-exec agent/outputs/csi/launcher/main.cc)
set_target_properties(kvsync-exec PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_include_directories(kvsync-exec PRIVATE agent)
target_compile_options(kvsync-exec PRIVATE -Os -fno-builtin -fno-exceptions -fno-asynchronous-unwind-tables -fno-pie
  -fno-sanitize=all -fno-stack-protector -U_GLIBCXX_ASSERTIONS)
target_link_options(kvsync-exec PRIVATE -fno-sanitize=all -nostdlib -static -no-pie -s)
add_dependencies(kvsync kvsync-exec)

# What the command-line archive has as bin/kvsync.
add_executable(kvsync-portable agent/cli/archive/main.cc)
target_compile_options(kvsync-portable PRIVATE -fno-sanitize=all)
target_link_options(kvsync-portable PRIVATE -fno-sanitize=all -static -s)
add_dependencies(kvsync kvsync-portable)

include(cmake/package.cmake)

if(KVSYNC_TESTS)
  enable_testing()
  kvsync_relink_on_curl(kvsync-curl kvsync)
  add_subdirectory(tests/unit)
endif()
if(KVSYNC_TESTS OR KVSYNC_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
