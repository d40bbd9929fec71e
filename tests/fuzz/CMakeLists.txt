# The same targets make libFuzzer's program in the tree of scripts/fuzz, and a test of the seeds in the others.
set(CMAKE_CXX_FLAGS_RELEASE "")

function(kvsync_fuzz_program name main)
  file(GLOB targets CONFIGURE_DEPENDS targets/*.cc)
  add_executable(${name} ${main} fuzz.cc ${targets})
  target_link_libraries(${name} PRIVATE kvsync_config kvsync_csi kvsync_mount kvsync_pki kvsync_restart kvsync_sync)
  # For that transport's reader of headers.
  set_target_properties(${name} PROPERTIES KVSYNC_ON_CURL ON)
endfunction()

if(KVSYNC_FUZZ)
  kvsync_fuzz_program(fuzzer fuzzer_main.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  kvsync_fuzz_program(fuzz_replay replay_main.cc)
  add_test(NAME Fuzz.GatherSeeds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gather-seeds ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME Fuzz.EverySeedIsTaken COMMAND fuzz_replay ${CMAKE_CURRENT_BINARY_DIR}/gathered)
  set_tests_properties(Fuzz.GatherSeeds PROPERTIES FIXTURES_SETUP seeds)
  set_tests_properties(Fuzz.EverySeedIsTaken PROPERTIES FIXTURES_REQUIRED seeds TIMEOUT 300)
endif()
