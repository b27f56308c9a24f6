# Generated from config/ by `make generate`. DO NOT EDIT.

image:
  # A placeholder. Give the name that you pushed with `make image`.
  repository: registry.invalid/winhost
  # The default is the chart's appVersion.
  tag: ""
  # sha256:..., as `make image` prints it. It overrides the tag.
  digest: ""
  # The default is Kubernetes' own.
  pullPolicy: ""
# Such as [{name: registry-login}].
imagePullSecrets: []

# One works on hosts. The others serve the webhooks and stand by. They are spread
# over nodes, and a disruption budget lets only one be evicted at a time.
replicas: 1

resources:
  limits:
    memory: 1Gi
  requests:
    cpu: 100m
    memory: 256Mi

# Namespaces to manage instead of the release's own; list that too to keep it.
# They must exist. Whoever can create a WindowsHost in one can obtain node
# credentials.
watchNamespaces: []

# The most that downloads may take up, in Mi or Gi. The volume gets 1Gi more.
cacheSize: 12Gi

certManager:
  # Has cert-manager issue the webhooks' certificate, in place of the operator.
  enabled: false

machineAPI:
  # Gives each of OpenShift's Windows Machines a WindowsHost. Stop WMCO first.
  enabled: false

# For the Prometheus Operator, whose CRDs must be there.
monitoring:
  # Also makes the account that Prometheus scrapes as.
  serviceMonitor: false
  prometheusRule: false
  # For both objects, such as {release: prometheus}.
  labels: {}

# More flags, such as --allowed-networks=10.20.0.0/16.
extraArgs: []
# More variables, such as HTTPS_PROXY, in a container's form.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
podLabels: {}
priorityClassName: ""
# Added to kubernetes.io/os: linux.
nodeSelector: {}
# Merged with the default, which asks for an amd64 or arm64 node.
affinity: {}
tolerations: []
# These replace the default, which spreads the replicas over nodes.
topologySpreadConstraints: []
