# shellcheck shell=bash
# Ties a shell to the running demo, for good: to reach a real cluster or Azure again, open another terminal.
# `make demo KEEP=1` fills in the exports, and writes the result to build/demo.env.

# Whatever could lead to a real cluster or cloud.
for _demo_name in $(env | command grep -oE '^((AZURE_|KUBE|HELM_KUBE|KVSYNC_|IDENTITY_|MSI_)\w*|\w*_(proxy|PROXY))='); do
  unset "${_demo_name%=}"
done
unalias kubectl kvsync az 2>/dev/null || true

# EXPORTS

# These are functions, not programs on PATH, so that nothing else takes their place when the demo's files go.
_demo_run() {
  if [ ! -e "$DEMO_KUBECONFIG" ]; then
    echo "The demo has stopped. Close this terminal, or start the demo and source its file again." >&2
    return 1
  fi
  # Set for each command, since a tool such as direnv may have changed them.
  KUBECONFIG=$DEMO_KUBECONFIG HTTPS_PROXY=$DEMO_PROXY NO_PROXY=127.0.0.1,localhost "$@"
}

kubectl() { _demo_run "$DEMO_KUBECTL" "$@"; }

kvsync() { _demo_run "$DEMO_KVSYNC" "$@"; }

demo-vault() {
  local reply
  if reply=$(printf '%s\0' "$@" | _demo_run curl --disable --silent --fail-with-body --header Expect: \
    --cacert "$SSL_CERT_FILE" --data-binary @- "$DEMO_VAULT_URL"); then
    printf '%s\n' "$reply"
  else
    printf '%s\n' "${reply:-demo-vault: the vault did not answer}" >&2
    return 1
  fi
}

az() {
  echo "az is turned off in the demo's terminal. Use demo-vault in place of \`az keyvault secret\`." >&2
  return 1
}

PS1="(demo) ${PS1#"(demo) "}"
echo "This terminal is tied to the demo: kubectl, kvsync and demo-vault reach nothing else."
