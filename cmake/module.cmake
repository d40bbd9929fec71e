# kvsync_module(FOLDER LINK_ARGS...) makes the library kvsync_<last part of FOLDER> from its sources.
# A program's main file is left out, and so is csi/ unless it is the folder named, as it alone needs protobuf.
function(kvsync_module folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.cc$")
  list(FILTER sources EXCLUDE REGEX "/${folder}/csi/")
  add_library(kvsync_${name} STATIC ${sources})
  set_target_properties(kvsync_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(kvsync_${name} PUBLIC ${PROJECT_SOURCE_DIR}/agent ${PROJECT_SOURCE_DIR})
  target_link_libraries(kvsync_${name} ${ARGN})
endfunction()

# kvsync_embed(TARGET SYMBOL FILE) compiles a text file in, as `const std::string_view kvsync::SYMBOL`.
function(kvsync_embed target symbol file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${symbol}.cc @ONLY CONTENT [[
#include <string_view>
namespace kvsync {
extern const std::string_view @symbol@ = R"embedded(@text@)embedded";
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded/${symbol}.cc)
endfunction()

# kvsync_proto(TARGET FILE) compiles protobuf messages in, as <STEM.pb.h>. They are generated when configuring,
# so that clang-tidy finds the header before anything is built.
function(kvsync_proto target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  cmake_path(GET file STEM stem)
  cmake_path(GET file PARENT_PATH folder)
  set(out ${PROJECT_BINARY_DIR}/proto)
  file(MAKE_DIRECTORY ${out}/draft)
  find_program(PROTOC protoc REQUIRED)
  execute_process(COMMAND ${PROTOC} --cpp_out=${out}/draft ${stem}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} COMMAND_ERROR_IS_FATAL ANY)
  foreach(name ${stem}.pb.h ${stem}.pb.cc)
    file(COPY_FILE ${out}/draft/${name} ${out}/${name} ONLY_IF_DIFFERENT)
  endforeach()
  target_sources(${target} PRIVATE ${out}/${stem}.pb.cc)
  set_source_files_properties(${out}/${stem}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
endfunction()
