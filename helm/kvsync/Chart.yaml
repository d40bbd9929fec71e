apiVersion: v2
name: kvsync
description: Delivers Azure Key Vault secrets, certificates and keys to Kubernetes pods
type: application
version: 0.2.0
appVersion: "0.2.0"
# The admission policies need it. The suffix admits versions such as v1.30.4-gke.100.
kubeVersion: ">=1.30.0-0"
keywords: [azure, key-vault, secrets]
