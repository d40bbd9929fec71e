# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)

# Each looks for the next in its own folder.
install(TARGETS kvsync kvsync-node kvsync-flex kvsync-exec)

# kubectl finds a plugin, and its completion, by these names.
foreach(name kubectl-kvsync kubectl_complete-kvsync)
  file(CREATE_LINK kvsync ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
endforeach()
install(FILES agent/cli/completion/kvsync.bash RENAME kvsync
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES agent/cli/completion/_kvsync DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES agent/cli/completion/kvsync.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# Laid out as in the repository, so that the manual's links and commands work there too.
set(shared ${CMAKE_INSTALL_DATADIR}/kvsync)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md DESTINATION ${shared})
install(DIRECTORY docs helm DESTINATION ${shared})
install(FILES config/kvsync.yaml DESTINATION ${shared}/config)
install(DIRECTORY config/argocd config/examples DESTINATION ${shared}/config)
install(FILES metrics/alerts.yaml metrics/dashboard.json DESTINATION ${shared}/metrics)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "kvsync maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "delivers Azure Key Vault secrets to Kubernetes pods")
set(CPACK_PACKAGE_DESCRIPTION [[
Keeps Kubernetes Secrets, or files in a directory, in step with the secrets,
certificates and keys of a vault. The Helm chart and the manual are in
/usr/share/kvsync. No service is started.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The one dependency that no program links.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
if(CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${KVSYNC_ARCH})
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${KVSYNC_SYSROOT_LIBRARIES})
  # CPack runs this first, which points dpkg-shlibdeps at the sysroot's packages.
  set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/sysroot-packages.cmake)
  file(WRITE ${CPACK_PROJECT_CONFIG_FILE}
    "set(ENV{DEB_HOST_ARCH} ${KVSYNC_ARCH})\nset(ENV{DPKG_ADMINDIR} \"${CMAKE_SYSROOT}/var/lib/dpkg\")\n")
endif()
include(CPack)
