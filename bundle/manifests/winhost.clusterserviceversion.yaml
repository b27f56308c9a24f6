# Generated from config/ by `make generate`. DO NOT EDIT.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: '[{"apiVersion":"winhost.dev/v1","kind":"WindowsHost","metadata":{"name":"win-2"},"spec":{"address":"win-2.example.com","pool":"default"}},{"apiVersion":"winhost.dev/v1","kind":"WindowsRelease","metadata":{"name":"1.34.3"},"spec":{"containerdVersion":"2.2.0","kubernetesVersion":"v1.34.3"}},{"apiVersion":"winhost.dev/v1","kind":"WindowsPatchSet","metadata":{"name":"2024-10"},"spec":{"builds":[{"build":20348,"packages":[{"sha256":"0000000000000000000000000000000000000000000000000000000000000000","url":"https://mirror.example.com/updates/windows10.0-kb5044281-x64.msu"}],"revision":2762}]}},{"apiVersion":"winhost.dev/v1","kind":"WindowsHostPool","metadata":{"name":"staging"},"spec":{"defaults":{"credentialsRef":{"name":"windows-ssh"}},"rollout":{"canary":{"approval":"Manual","hosts":1,"soak":"1h"}},"version":"1.34.3"}}]'
    capabilities: Seamless Upgrades
    categories: OpenShift Optional
    containerImage: registry.invalid/winhost:dev
    description: Joins Windows Server machines to a cluster over SSH, and keeps them
      at the version that Git says
    olm.skipRange: '>=0.0.0-0 <0.0.0-dev'
    operatorframework.io/suggested-namespace: winhost-system
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: winhost.v0.0.0-dev
spec:
  apiservicedefinitions: {}
  cleanup:
    enabled: false
  customresourcedefinitions:
    owned:
    - description: WindowsHostPool gives a version and defaults to the WindowsHosts
        that name it in spec.pool, and sets the rules by which a change rolls out
        to them.
      displayName: WindowsHostPool
      kind: WindowsHostPool
      name: windowshostpools.winhost.dev
      version: v1
    - description: WindowsHost is a Windows Server machine that should be a node of
        this cluster. winhost joins it over SSH, upgrades it in place when spec.version
        changes, and takes it out of the cluster when the object is deleted.
      displayName: WindowsHost
      kind: WindowsHost
      name: windowshosts.winhost.dev
      version: v1
    - description: WindowsPatchSet is a month's Windows updates. A pool or a host
        names it in spec.patchSet, and it then rolls out under the pool's rules.
      displayName: WindowsPatchSet
      kind: WindowsPatchSet
      name: windowspatchsets.winhost.dev
      version: v1
    - description: 'WindowsRelease is the software of a Windows node. Its name is
        the version that a WindowsHost asks for, such as 1.34.3. Two version numbers
        are enough: winhost then uses the official downloads and their published checksums.
        What a release installs cannot change; make a new release instead. Where it
        is downloaded from can.'
      displayName: WindowsRelease
      kind: WindowsRelease
      name: windowsreleases.winhost.dev
      version: v1
  description: winhost makes Kubernetes nodes of Windows Server machines that answer
    on SSH, and upgrades them in place, within a disruption budget and with a rollback.
    It manages the WindowsHosts in the namespace that it is installed in.
  displayName: winhost
  install:
    spec:
      clusterPermissions:
      - rules:
        - apiGroups:
          - machine.openshift.io
          resources:
          - machines
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - winhost.dev
          resources:
          - windowshosts
          verbs:
          - create
          - delete
        - apiGroups:
          - ""
          resourceNames:
          - windows-user-data
          resources:
          - secrets
          verbs:
          - list
          - watch
          - create
          - patch
        - apiGroups:
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - ""
          resourceNames:
          - trusted-ca
          resources:
          - configmaps
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resourceNames:
          - pull-secret
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - config.openshift.io
          resources:
          - imagedigestmirrorsets
          - imagetagmirrorsets
          verbs:
          - list
          - watch
        - apiGroups:
          - config.openshift.io
          resourceNames:
          - cluster
          resources:
          - infrastructures
          verbs:
          - get
        - apiGroups:
          - config.openshift.io
          resourceNames:
          - cluster
          resources:
          - proxies
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - machineconfiguration.openshift.io
          resourceNames:
          - machine-config-controller
          resources:
          - controllerconfigs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - machineconfiguration.openshift.io
          resources:
          - machineconfigs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resourceNames:
          - cluster-info
          - extension-apiserver-authentication
          - kube-apiserver-server-ca
          - kube-root-ca.crt
          resources:
          - configmaps
          verbs:
          - get
        - apiGroups:
          - ""
          resourceNames:
          - windows-instances
          resources:
          - configmaps
          verbs:
          - list
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - nodes
          verbs:
          - delete
          - get
          - list
          - patch
          - watch
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - delete
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - pods/eviction
          verbs:
          - create
        - apiGroups:
          - ""
          resources:
          - services
          verbs:
          - list
          - watch
        - apiGroups:
          - apiextensions.k8s.io
          resourceNames:
          - windowshosts.winhost.dev
          resources:
          - customresourcedefinitions
          verbs:
          - get
        - apiGroups:
          - apps
          resources:
          - daemonsets
          verbs:
          - list
        - apiGroups:
          - apps
          resourceNames:
          - windows-machine-config-operator
          resources:
          - deployments
          verbs:
          - list
        - apiGroups:
          - authentication.k8s.io
          resources:
          - tokenreviews
          verbs:
          - create
        - apiGroups:
          - authorization.k8s.io
          resources:
          - subjectaccessreviews
          verbs:
          - create
        - apiGroups:
          - certificates.k8s.io
          resources:
          - certificatesigningrequests
          verbs:
          - create
          - get
          - list
          - watch
        - apiGroups:
          - certificates.k8s.io
          resources:
          - certificatesigningrequests/approval
          verbs:
          - update
        - apiGroups:
          - certificates.k8s.io
          resourceNames:
          - kubernetes.io/kube-apiserver-client-kubelet
          - kubernetes.io/kubelet-serving
          resources:
          - signers
          verbs:
          - approve
        - apiGroups:
          - config.openshift.io
          resourceNames:
          - cluster
          resources:
          - infrastructures
          verbs:
          - get
        - apiGroups:
          - config.openshift.io
          - operator.openshift.io
          resourceNames:
          - cluster
          resources:
          - networks
          verbs:
          - get
        - apiGroups:
          - discovery.k8s.io
          resourceNames:
          - kubernetes
          resources:
          - endpointslices
          verbs:
          - get
        - apiGroups:
          - kustomize.toolkit.fluxcd.io
          resources:
          - kustomizations
          verbs:
          - get
        - apiGroups:
          - networking.k8s.io
          resourceNames:
          - kubernetes
          resources:
          - servicecidrs
          verbs:
          - get
        - apiGroups:
          - operators.coreos.com
          resources:
          - clusterserviceversions
          - subscriptions
          verbs:
          - list
        - apiGroups:
          - storage.k8s.io
          resources:
          - volumeattachments
          verbs:
          - list
        - apiGroups:
          - winhost.dev
          resources:
          - windowshosts
          verbs:
          - get
          - list
          - patch
        serviceAccountName: winhost-operator
      deployments:
      - label:
          app.kubernetes.io/name: winhost
        name: winhost-operator
        spec:
          minReadySeconds: 5
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/component: operator
              app.kubernetes.io/name: winhost
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
            type: RollingUpdate
          template:
            metadata:
              labels:
                app.kubernetes.io/component: operator
                app.kubernetes.io/name: winhost
            spec:
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms:
                    - matchExpressions:
                      - key: kubernetes.io/arch
                        operator: In
                        values:
                        - amd64
                        - arm64
              containers:
              - args:
                - --cache-dir=/var/cache/winhost
                - --cache-size=12Gi
                - --metrics-bind-address=:8443
                - --webhook-cert-dir=/tmp/k8s-webhook-server/serving-certs
                env:
                - name: GOMEMLIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                image: registry.invalid/winhost:dev
                lifecycle:
                  preStop:
                    sleep:
                      seconds: 5
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: probes
                  periodSeconds: 20
                  timeoutSeconds: 5
                name: operator
                ports:
                - containerPort: 9443
                  name: webhook
                  protocol: TCP
                - containerPort: 8443
                  name: metrics
                  protocol: TCP
                - containerPort: 8081
                  name: probes
                  protocol: TCP
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: probes
                  periodSeconds: 5
                  timeoutSeconds: 5
                resources:
                  limits:
                    memory: 1Gi
                  requests:
                    cpu: 100m
                    memory: 256Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                startupProbe:
                  failureThreshold: 60
                  httpGet:
                    path: /healthz
                    port: probes
                  periodSeconds: 2
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /var/cache/winhost
                  name: cache
              enableServiceLinks: false
              nodeSelector:
                kubernetes.io/os: linux
              os:
                name: linux
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: winhost-operator
              terminationGracePeriodSeconds: 65
              topologySpreadConstraints:
              - labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: operator
                    app.kubernetes.io/name: winhost
                matchLabelKeys:
                - pod-template-hash
                maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
              volumes:
              - emptyDir:
                  sizeLimit: 13Gi
                name: cache
      permissions:
      - rules:
        - apiGroups:
          - ""
          resources:
          - configmaps
          verbs:
          - create
          - delete
          - get
          - list
          - update
          - watch
        - apiGroups:
          - ""
          resources:
          - endpoints
          verbs:
          - create
          - get
          - update
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - create
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - services
          verbs:
          - create
          - delete
          - get
          - update
        - apiGroups:
          - ""
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - batch
          resources:
          - cronjobs
          verbs:
          - get
        - apiGroups:
          - batch
          resources:
          - jobs
          verbs:
          - create
          - delete
          - get
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - create
        - apiGroups:
          - coordination.k8s.io
          resourceNames:
          - winhost-operator
          resources:
          - leases
          verbs:
          - get
          - update
        - apiGroups:
          - monitoring.coreos.com
          resources:
          - servicemonitors
          verbs:
          - create
          - get
          - update
        - apiGroups:
          - winhost.dev
          resources:
          - windowshostpools
          - windowshosts
          - windowspatchsets
          - windowsreleases
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - winhost.dev
          resources:
          - windowshostpools/status
          - windowshosts/status
          - windowspatchsets/status
          - windowsreleases/status
          verbs:
          - update
        serviceAccountName: winhost-operator
    strategy: deployment
  installModes:
  - supported: false
    type: OwnNamespace
  - supported: false
    type: SingleNamespace
  - supported: false
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - windows
  - nodes
  minKubeVersion: 1.31.0
  provider:
    name: winhost
  relatedImages:
  - image: registry.invalid/winhost:dev
    name: operator
  version: 0.0.0-dev
  webhookdefinitions:
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: winhost-operator
    failurePolicy: Fail
    generateName: create.objects.winhost.dev
    rules:
    - apiGroups:
      - winhost.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - windowshosts
      - windowshostpools
      - windowsreleases
      - windowspatchsets
      scope: Namespaced
    sideEffects: None
    targetPort: webhook
    timeoutSeconds: 10
    type: ValidatingAdmissionWebhook
    webhookPath: /validate-objects
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: winhost-operator
    failurePolicy: Ignore
    generateName: update.objects.winhost.dev
    rules:
    - apiGroups:
      - winhost.dev
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - windowshosts
      - windowshostpools
      - windowsreleases
      - windowspatchsets
      scope: Namespaced
    sideEffects: None
    targetPort: webhook
    timeoutSeconds: 10
    type: ValidatingAdmissionWebhook
    webhookPath: /validate-objects
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: winhost-operator
    failurePolicy: Ignore
    generateName: delete.deletions.winhost.dev
    rules:
    - apiGroups:
      - winhost.dev
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - windowsreleases
      - windowspatchsets
      - windowshostpools
      scope: Namespaced
    sideEffects: None
    targetPort: webhook
    timeoutSeconds: 2
    type: ValidatingAdmissionWebhook
    webhookPath: /warn-of-deletions
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: winhost-operator
    failurePolicy: Ignore
    generateName: update.nodes.winhost.dev
    objectSelector:
      matchExpressions:
      - key: node-restriction.kubernetes.io/winhost-namespace
        operator: Exists
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - nodes
      scope: Cluster
    sideEffects: None
    targetPort: webhook
    timeoutSeconds: 2
    type: ValidatingAdmissionWebhook
    webhookPath: /validate-nodes
status:
  cleanup: {}
