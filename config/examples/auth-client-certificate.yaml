# A service principal's certificate and RSA key, as one PEM file or a PFX (with passwordRef if it is protected):
#   kubectl create secret generic shop-azure --from-file=certificate=shop.pem
# For a volume, a PFX must be in base64: the kubelet passes on only text.
apiVersion: kvsync.io/v1
kind: KeyVault
metadata: {name: shop}
spec:
  url: https://shop-prod.vault.azure.net
  auth:
    clientCertificate:
      tenantId: 22222222-2222-2222-2222-222222222222
      clientId: 11111111-1111-1111-1111-111111111111
      secretRef: {name: shop-azure, key: certificate}
