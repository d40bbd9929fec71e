# The module agent/http, and the HTTP library beneath it. Files named after a library make a target of their
# own, so that no other file sees the library, and choosing one recompiles nothing else.
set(KVSYNC_HTTP cpprest CACHE STRING "The HTTP library: cpprest or curl")
set_property(CACHE KVSYNC_HTTP PROPERTY STRINGS cpprest curl)
if(NOT KVSYNC_HTTP MATCHES "^(cpprest|curl)$")
  message(FATAL_ERROR "KVSYNC_HTTP must be cpprest or curl, not \"${KVSYNC_HTTP}\"")
endif()

kvsync_module(agent/http PUBLIC kvsync_base PRIVATE Boost::boost OpenSSL::SSL PkgConfig::nghttp2)
get_target_property(http_sources kvsync_http SOURCES)
list(FILTER http_sources EXCLUDE REGEX "/(cpprest|curl)_[^/]*$")
set_target_properties(kvsync_http PROPERTIES SOURCES "${http_sources}")

function(kvsync_transport name library)
  file(GLOB sources CONFIGURE_DEPENDS agent/http/${name}_*.cc)
  add_library(kvsync_${name} STATIC ${sources})
  target_link_libraries(kvsync_${name} PRIVATE kvsync_http OpenSSL::SSL ${library})
endfunction()

if(KVSYNC_HTTP STREQUAL cpprest)
  find_package(cpprestsdk REQUIRED PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake)
  kvsync_transport(cpprest cpprestsdk::cpprest)
endif()
if(KVSYNC_HTTP STREQUAL curl OR KVSYNC_TESTS)
  find_package(CURL 7.87 REQUIRED)
  kvsync_transport(curl CURL::libcurl)
endif()

# The property is that of the program being linked.
target_link_libraries(kvsync_http INTERFACE
  $<LINK_ONLY:$<IF:$<BOOL:$<TARGET_PROPERTY:KVSYNC_ON_CURL>>,kvsync_curl,kvsync_${KVSYNC_HTTP}>>)

# kvsync_relink_on_curl(NAME PROGRAM) links PROGRAM's objects again as NAME, with libcurl as the transport.
function(kvsync_relink_on_curl name program)
  add_executable(${name} $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  target_link_libraries(${name} PRIVATE ${libraries})
  set_target_properties(${name} PROPERTIES KVSYNC_ON_CURL ON LINKER_LANGUAGE CXX)
  add_dependencies(${name} ${program})
endfunction()
