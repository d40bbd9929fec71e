# Compiler and linker settings for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# All of the code ends up resident, in every process, and most of the CPU time goes to libraries and the kernel.
set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG -D_FORTIFY_SOURCE=2")

# Options structs are filled by designated initialisers, which leave the other fields to their defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_options(-fstack-protector-strong -D_GLIBCXX_ASSERTIONS)
add_link_options(-Wl,-z,relro,-z,now,--as-needed,--gc-sections)
# OpenSSL's macros embed __FILE__, which would make a release depend on the checkout's folder.
add_compile_options($<$<CONFIG:Release>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>)

# Most of a build goes to reading the same headers, so each module is one translation unit. Its files' private
# names must therefore differ.
option(CMAKE_UNITY_BUILD "Compile each module as a whole: quicker from scratch, slower after one edit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_UNITY_BUILD)
  # With a section each, the functions that a program does not call are left out of it.
  add_compile_options(-Wno-subobject-linkage -ffunction-sections -fdata-sections)
endif()

if(KVSYNC_SANITIZE)
  add_compile_options(-fsanitize=${KVSYNC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${KVSYNC_SANITIZE})
endif()
# GCC warns that ThreadSanitizer does not model the fences in Asio's headers.
if(KVSYNC_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-tsan)
endif()

# With a base directory, checkouts in different folders share cache entries.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

# A cross compiler would not find it.
find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold -Wl,--icf=safe)
endif()
