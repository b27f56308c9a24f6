# Generated from config/ by `make generate`. DO NOT EDIT.
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: winhost
  name: windowshostpools.winhost.dev
spec:
  group: winhost.dev
  names:
    categories:
    - winhost
    kind: WindowsHostPool
    listKind: WindowsHostPoolList
    plural: windowshostpools
    shortNames:
    - whp
    singular: windowshostpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.total
      name: Hosts
      type: integer
    - jsonPath: .status.ready
      name: Ready
      type: integer
    - jsonPath: .status.staged
      name: Staged
      type: integer
    - jsonPath: .status.updated
      name: Updated
      type: integer
    - jsonPath: .status.disrupted
      name: Disrupted
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsHostPool gives a version and defaults to the WindowsHosts that name it
          in spec.pool, and sets the rules by which a change rolls out to them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what the pool's hosts run, and how they get there.
            properties:
              defaults:
                description: |-
                  Defaults fill in what a host leaves out. Each field means what it does in
                  a WindowsHost.
                properties:
                  bastion:
                    description: Bastion is the jump host.
                    properties:
                      address:
                        description: |-
                          Address is an IPv4 address, IPv6 address or DNS name, with no port or user.
                          It may change: the host key proves that it is still the same machine.
                        maxLength: 255
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must not include a user; put that in username
                          rule: '!self.contains(''@'')'
                        - message: must not include a port; put that in port
                          rule: '!self.trim().matches(''^([^:]*|[[].*[]]):[0-9]+$'')'
                      credentialsRef:
                        description: |-
                          CredentialsRef names a Secret in this namespace. It holds a private key
                          under "ssh-privatekey" or "private-key.pem", with an optional "passphrase"
                          and "ssh-certificate"; or it holds a "password".
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                      hostKeys:
                        description: |-
                          HostKeys are the public keys that the machine may present, one an item, as
                          in an authorized_keys file: "ssh-ed25519 AAAA...". If the list is empty,
                          winhost pins the key that it sees at its first login. To accept a changed
                          key, list it here. "@cert-authority ssh-ed25519 AAAA..." accepts any key that
                          this authority has certified for the address.
                        items:
                          maxLength: 4096
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      port:
                        description: Port is the SSH port. The default is 22.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      previousCredentialsRef:
                        description: |-
                          PreviousCredentialsRef names a Secret that is tried second, while a key
                          or password is being rotated.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                      username:
                        description: |-
                          Username is a local or domain account, written as user, DOMAIN\user or
                          user@domain. On the Windows machine it must be an administrator. The
                          default is Administrator.
                        maxLength: 256
                        type: string
                    required:
                    - address
                    type: object
                  credentialsRef:
                    description: CredentialsRef names the Secret with the key or password.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  hostKeys:
                    description: HostKeys are the keys that a host with no list of
                      its own may present.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  ignorePreflightChecks:
                    description: IgnorePreflightChecks add to those of each host.
                    items:
                      description: PreflightCheck is a check that a host can be excused
                        from.
                      enum:
                      - Build
                      - Disk
                      - Clock
                      - APIServer
                      - Firewall
                      - Permissions
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  machine:
                    description: Machine is merged with a host's, entry by entry.
                    properties:
                      disableAutomaticUpdates:
                        description: |-
                          DisableAutomaticUpdates sets the policy NoAutoUpdate, so that Windows
                          neither installs updates nor reboots for them by itself.
                        type: boolean
                      imagePullSecretRef:
                        description: |-
                          ImagePullSecretRef names a Secret for those images, where the kubelet's
                          own credentials are not enough.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                      imageTimeout:
                        description: |-
                          ImageTimeout is how long they may take. The node then goes on without
                          those that it lacks. The default is 1h.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time above zero, such as 90s,
                            10m or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                            && self.matches('[1-9]')
                      images:
                        description: |-
                          Images are pulled before a new node takes pods, and ahead of any drain
                          when this list changes. A host's add to its pool's.
                        items:
                          maxLength: 512
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      registry:
                        description: |-
                          Registry are values under HKEY_LOCAL_MACHINE. One that leaves this list,
                          or is rolled back, gets its old content again. A host's replace its pool's
                          of the same key and name.
                        items:
                          description: RegistryValue is one value in the registry.
                          properties:
                            builds:
                              description: Builds limit it to those versions of Windows,
                                such as 17763.
                              items:
                                format: int32
                                maximum: 99999
                                minimum: 10000
                                type: integer
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            key:
                              description: Key starts with HKLM\. In YAML, write it
                                with single quotes or none.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            name:
                              description: Name is the value's name. Without one it
                                is the key's default value.
                              maxLength: 256
                              type: string
                            needs:
                              description: |-
                                Needs is what changing it takes: None, which is the default, a Drain, or
                                a drain and a Reboot.
                              enum:
                              - None
                              - Drain
                              - Reboot
                              type: string
                            type:
                              description: |-
                                Type is DWORD, QWORD, String, ExpandString, MultiString or Binary, or
                                reg.exe's name for one of those, such as REG_SZ.
                              maxLength: 32
                              type: string
                            value:
                              description: |-
                                Value is in quotes: a number, in decimal or with 0x; text; a line for each
                                item of a MultiString; or bytes in hex.
                              maxLength: 4096
                              type: string
                          required:
                          - key
                          - type
                          - value
                          type: object
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: atomic
                      scripts:
                        description: |-
                          Scripts run as SYSTEM, in this order, after the registry values are set.
                          A host's replace its pool's of the same name.
                        items:
                          description: |-
                            MachineScript is Windows PowerShell that keeps something as it should be.
                            winhost runs Check, and if that fails, Apply and then Check again.
                          properties:
                            apply:
                              description: Apply makes Check pass. It must be safe
                                to repeat, and must not reboot.
                              maxLength: 32768
                              minLength: 1
                              type: string
                            check:
                              description: |-
                                Check must change nothing. It fails if it throws, returns $false, or ends
                                with an exit code other than 0.
                              maxLength: 32768
                              minLength: 1
                              type: string
                            env:
                              description: Env are variables for both, to read as
                                $env:NAME.
                              items:
                                description: ScriptVariable is an environment variable,
                                  as a container has them.
                                properties:
                                  name:
                                    description: Name is the variable's name.
                                    maxLength: 128
                                    pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                    type: string
                                  value:
                                    description: Value is its text.
                                    maxLength: 4096
                                    type: string
                                  valueFrom:
                                    description: ValueFrom takes the text from a Secret.
                                      A new value there rolls out as a new script
                                      does.
                                    properties:
                                      secretKeyRef:
                                        description: SecretKeyRef is one key of a
                                          Secret in this namespace.
                                        properties:
                                          key:
                                            description: Key is the key in the Secret's
                                              data.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: Name is the name of the Secret.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                            x-kubernetes-validations:
                                            - message: the Secret must be in the same
                                                namespace; give its name alone
                                              rule: '!self.contains(''/'')'
                                          namespace:
                                            description: |-
                                              Namespace cannot be set. It is in the schema so that it is refused, where
                                              an unknown field would be dropped and another Secret used.
                                            maxLength: 253
                                            type: string
                                            x-kubernetes-validations:
                                            - message: the Secret must be in the same
                                                namespace; remove this field
                                              rule: self.size() == 0
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: set either value or valueFrom
                                  rule: '!has(self.value) || !has(self.valueFrom)'
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              description: Name is for messages, and for a host to
                                replace its pool's script.
                              maxLength: 63
                              minLength: 1
                              type: string
                            needs:
                              description: |-
                                Needs is what running Apply takes: None, which is the default, a Drain,
                                or a drain and a Reboot.
                              enum:
                              - None
                              - Drain
                              - Reboot
                              type: string
                            timeout:
                              description: Timeout is for each run of Check or Apply.
                                The default is 10m.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, such
                                  as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                                  && self.matches('[1-9]')
                          required:
                          - apply
                          - check
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  node:
                    description: Node shapes the hosts' Nodes and kubelets.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are merged with a host's, whose values
                          win.
                        maxProperties: 64
                        type: object
                      features:
                        description: Features add to those of each host.
                        items:
                          maxLength: 128
                          pattern: ^ *[A-Za-z0-9][A-Za-z0-9._-]* *$
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      kubeletConfig:
                        description: |-
                          KubeletConfig is merged with a host's, whose values win. A change to it
                          rolls out as a new version does. The fields listed here cannot be set.
                        properties:
                          allowedUnsafeSysctls:
                            description: This setting works only on Linux.
                            items:
                              type: string
                            type: array
                            x-kubernetes-validations:
                            - message: allowedUnsafeSysctls works only on Linux; remove
                                it
                              rule: "false"
                          apiVersion:
                            description: This setting is set by winhost.
                            type: string
                            x-kubernetes-validations:
                            - message: apiVersion is set by winhost; remove it, or
                                set it to "kubelet.config.k8s.io/v1beta1"
                              rule: self == "kubelet.config.k8s.io/v1beta1"
                          cgroupDriver:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: cgroupDriver works only on Linux; remove it
                              rule: "false"
                          cgroupRoot:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: cgroupRoot works only on Linux; remove it
                              rule: "false"
                          cgroupsPerQOS:
                            description: This setting works only on Linux.
                            type: boolean
                            x-kubernetes-validations:
                            - message: cgroupsPerQOS works only on Linux; remove it,
                                or set it to false
                              rule: self == false
                          containerRuntimeEndpoint:
                            description: This setting is set by winhost.
                            type: string
                            x-kubernetes-validations:
                            - message: containerRuntimeEndpoint is set by winhost;
                                remove it, or set it to "npipe:////./pipe/containerd-containerd"
                              rule: self == "npipe:////./pipe/containerd-containerd"
                          enforceNodeAllocatable:
                            description: This setting works only on Linux.
                            items:
                              type: string
                            type: array
                            x-kubernetes-validations:
                            - message: enforceNodeAllocatable works only on Linux;
                                remove it, or set it to []
                              rule: self == []
                          kind:
                            description: This setting is set by winhost.
                            type: string
                            x-kubernetes-validations:
                            - message: kind is set by winhost; remove it, or set it
                                to "KubeletConfiguration"
                              rule: self == "KubeletConfiguration"
                          kubeReservedCgroup:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: kubeReservedCgroup works only on Linux; remove
                                it
                              rule: "false"
                          kubeletCgroups:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: kubeletCgroups works only on Linux; remove
                                it
                              rule: "false"
                          memorySwap:
                            description: This setting works only on Linux.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                            - message: memorySwap works only on Linux; remove it
                              rule: "false"
                          port:
                            description: This setting is set by winhost.
                            type: integer
                            x-kubernetes-validations:
                            - message: port is set by winhost; remove it, or set it
                                to 10250
                              rule: self == 10250
                          protectKernelDefaults:
                            description: This setting works only on Linux.
                            type: boolean
                            x-kubernetes-validations:
                            - message: protectKernelDefaults works only on Linux;
                                remove it
                              rule: "false"
                          providerID:
                            description: This setting comes from spec.node.providerID.
                            type: string
                            x-kubernetes-validations:
                            - message: providerID comes from spec.node.providerID;
                                remove it
                              rule: "false"
                          registerNode:
                            description: This setting is set by winhost.
                            type: boolean
                            x-kubernetes-validations:
                            - message: registerNode is set by winhost; remove it,
                                or set it to true
                              rule: self == true
                          registerWithTaints:
                            description: This setting comes from spec.node.taints.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                            x-kubernetes-validations:
                            - message: registerWithTaints comes from spec.node.taints;
                                remove it
                              rule: "false"
                          resolvConf:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: resolvConf works only on Linux; remove it,
                                or set it to ""
                              rule: self == ""
                          seccompDefault:
                            description: This setting works only on Linux.
                            type: boolean
                            x-kubernetes-validations:
                            - message: seccompDefault works only on Linux; remove
                                it
                              rule: "false"
                          singleProcessOOMKill:
                            description: This setting works only on Linux.
                            type: boolean
                            x-kubernetes-validations:
                            - message: singleProcessOOMKill works only on Linux; remove
                                it
                              rule: "false"
                          systemCgroups:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: systemCgroups works only on Linux; remove it
                              rule: "false"
                          systemReservedCgroup:
                            description: This setting works only on Linux.
                            type: string
                            x-kubernetes-validations:
                            - message: systemReservedCgroup works only on Linux; remove
                                it
                              rule: "false"
                          userNamespaces:
                            description: This setting works only on Linux.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                            - message: userNamespaces works only on Linux; remove
                                it
                              rule: "false"
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are merged with a host's, whose values
                          win.
                        maxProperties: 64
                        type: object
                      sandboxImage:
                        description: SandboxImage is the pause image.
                        maxLength: 512
                        type: string
                      startupTaints:
                        description: StartupTaints add to those of each host.
                        items:
                          description: Taint repels pods that do not tolerate it.
                          properties:
                            effect:
                              description: Effect is NoSchedule, PreferNoSchedule
                                or NoExecute.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Key is the taint's key.
                              maxLength: 317
                              minLength: 1
                              type: string
                            value:
                              description: Value is the taint's value.
                              maxLength: 63
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      taints:
                        description: Taints are for hosts that have no list of their
                          own. [] means none.
                        items:
                          description: Taint repels pods that do not tolerate it.
                          properties:
                            effect:
                              description: Effect is NoSchedule, PreferNoSchedule
                                or NoExecute.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Key is the taint's key.
                              maxLength: 317
                              minLength: 1
                              type: string
                            value:
                              description: Value is the taint's value.
                              maxLength: 63
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  port:
                    description: Port is the SSH port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  previousCredentialsRef:
                    description: |-
                      PreviousCredentialsRef names a Secret that is tried second. It does not
                      apply to a host with a credentialsRef of its own.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  rotateKey:
                    description: |-
                      RotateKey replaces the previous key on the machines. It does not apply to
                      a host with a credentialsRef of its own.
                    type: boolean
                  username:
                    description: Username is the account to log in as.
                    maxLength: 256
                    type: string
                type: object
              patchSet:
                description: |-
                  PatchSet is the name of a WindowsPatchSet in this namespace, for the hosts
                  that have none of their own.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: the WindowsPatchSet must be in the same namespace; give
                    its name alone
                  rule: '!self.contains(''/'')'
              rollout:
                description: Rollout governs upgrades, reboots and every other disruption
                  of these hosts.
                properties:
                  after:
                    description: |-
                      After names pools in this namespace that must be healthy on a release or a
                      patch set before this pool starts it.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  applyPendingReboots:
                    description: |-
                      ApplyPendingReboots has winhost carry out, under these rules, a reboot that
                      Windows Update is waiting for. Otherwise it is only reported.
                    type: boolean
                  approved:
                    description: |-
                      Approved is the status.revision that may go past the canaries, in a pool
                      with canary.approval Manual.
                    maxLength: 64
                    type: string
                  canary:
                    description: Canary hosts take each new revision, patch set and
                      reboot before the others.
                    properties:
                      approval:
                        description: |-
                          Approval is Automatic, the default, or Manual. With Manual, the other hosts
                          also wait until the pool's status.revision is approved.
                        enum:
                        - Automatic
                        - Manual
                        type: string
                      hosts:
                        description: |-
                          Hosts is a list of WindowsHost names, or how many hosts go first,
                          whichever they are. The default is 1.
                        x-kubernetes-preserve-unknown-fields: true
                      soak:
                        description: Soak is how long their Nodes must stay Ready
                          before another host follows.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time, such as 0s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                    type: object
                  drain:
                    description: Drain is how pods are moved off a node.
                    properties:
                      force:
                        description: |-
                          Force deletes the pods that are left at the timeout, whatever their
                          disruption budgets say. Each has its own grace period.
                        type: boolean
                      timeout:
                        description: |-
                          Timeout is how long evictions may take. The node is then uncordoned, its
                          slot is freed, and it is tried again after as long. The default is the
                          operator's --drain-timeout, 15m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time above zero, such as 90s,
                            10m or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                            && self.matches('[1-9]')
                    type: object
                  freezes:
                    description: |-
                      Freezes are times in which no disruption starts, whatever the windows say.
                      They do not hold a removal.
                    items:
                      description: Freeze is one stretch of time.
                      properties:
                        from:
                          description: From is a time with its zone, such as 2030-12-20T00:00:00Z.
                          maxLength: 64
                          minLength: 1
                          type: string
                        until:
                          description: Until is the time at which the freeze ends.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - from
                      - until
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  hooks:
                    description: Hooks run before each drain, and after each node
                      is Ready again.
                    properties:
                      postReady:
                        description: |-
                          PostReady hooks run once the node has passed its checks, before it is
                          uncordoned. If one fails, so has the change. They also run after a rollback,
                          and after a disruption that was called off once its preDrain had begun.
                        items:
                          description: Hook is a gate or a Job.
                          properties:
                            cronJobRef:
                              description: |-
                                CronJobRef names a suspended CronJob in this namespace. A Job is made from
                                its template, and must succeed.
                              properties:
                                name:
                                  description: Name is the CronJob's.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            gate:
                              description: |-
                                Gate waits for "kubectl winhost approve HOST", or for a controller to copy
                                the host's status.hook.gate to its annotation winhost.dev/approved.
                              type: object
                            name:
                              description: Name is shown in status, and is part of
                                the Job's name.
                              maxLength: 32
                              pattern: ^ *[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])? *$
                              type: string
                            onTimeout:
                              description: |-
                                OnTimeout is Abort, the default, which fails the hook, or Continue. A Job
                                that fails is a failure with either.
                              enum:
                              - Abort
                              - Continue
                              type: string
                            timeout:
                              description: Timeout is how long the hook may take.
                                The default is 30m.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, such
                                  as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                                  && self.matches('[1-9]')
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: 'set either gate: {} or cronJobRef'
                            rule: has(self.gate) != has(self.cronJobRef)
                        maxItems: 8
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      preDrain:
                        description: |-
                          PreDrain hooks run once a host has its slot, before its node is cordoned.
                          If one fails, nothing is changed, and the host tries again later.
                        items:
                          description: Hook is a gate or a Job.
                          properties:
                            cronJobRef:
                              description: |-
                                CronJobRef names a suspended CronJob in this namespace. A Job is made from
                                its template, and must succeed.
                              properties:
                                name:
                                  description: Name is the CronJob's.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            gate:
                              description: |-
                                Gate waits for "kubectl winhost approve HOST", or for a controller to copy
                                the host's status.hook.gate to its annotation winhost.dev/approved.
                              type: object
                            name:
                              description: Name is shown in status, and is part of
                                the Job's name.
                              maxLength: 32
                              pattern: ^ *[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])? *$
                              type: string
                            onTimeout:
                              description: |-
                                OnTimeout is Abort, the default, which fails the hook, or Continue. A Job
                                that fails is a failure with either.
                              enum:
                              - Abort
                              - Continue
                              type: string
                            timeout:
                              description: Timeout is how long the hook may take.
                                The default is 30m.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, such
                                  as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                                  && self.matches('[1-9]')
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: 'set either gate: {} or cronJobRef'
                            rule: has(self.gate) != has(self.cronJobRef)
                        maxItems: 8
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                  maxFailures:
                    description: |-
                      MaxFailures is how many nodes may fail with one change. With more,
                      no further host starts it. The default is 0.
                    format: int32
                    minimum: 0
                    type: integer
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnavailable is how many hosts may be out of service at once: a number,
                      or a percentage of the nodes that have joined, which is rounded down but
                      never to 0. A host whose Node is NotReady or cordoned counts, until it is
                      suspended or deleted. The default is 1.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1, without quotes, or a percentage
                        from 1% to 100%; to stop a rollout, set paused
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^(100|[1-9][0-9]?)%$'')'
                  paused:
                    description: |-
                      Paused starts no disruption but a removal, or the repair of a node that
                      is down. Staging and joins go on.
                    type: boolean
                  probe:
                    description: |-
                      Probe is a pod that must run on a node after a disruption, before the node is
                      uncordoned. A Ready Node may still be unable to run pods. Without one, a
                      node that was patched must start a pod of its sandbox image.
                    properties:
                      command:
                        description: Command replaces the image's entrypoint.
                        items:
                          maxLength: 4096
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      image:
                        description: Image must suit the hosts' version of Windows.
                        maxLength: 512
                        minLength: 1
                        type: string
                      imagePullSecretRef:
                        description: ImagePullSecretRef names the Secret for the image's
                          registry.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                      readinessCommand:
                        description: |-
                          ReadinessCommand must succeed in the container for the pod to be Ready.
                          Without it, the pod is Ready once it runs.
                        items:
                          maxLength: 4096
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - image
                    type: object
                  readyTimeout:
                    description: |-
                      ReadyTimeout is how long a Node, its DaemonSet pods and the probe have to
                      become Ready after a disruption, before that has failed. The default is the operator's
                      --ready-timeout, 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, such as 90s, 10m
                        or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                        && self.matches('[1-9]')
                  spread:
                    description: Spread is a second budget, for each value of a Node
                      label.
                    properties:
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: MaxUnavailable is a number, or a percentage of
                          the nodes with that value. The default is 1.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 1, without quotes, or a percentage
                            from 1% to 100%
                          rule: 'type(self) == int ? self >= 1 : self.matches(''^(100|[1-9][0-9]?)%$'')'
                      topologyKey:
                        description: |-
                          TopologyKey is a Node label. All hosts of the namespace count, whichever
                          their pool. Nodes that lack the label share one budget.
                        maxLength: 320
                        minLength: 1
                        type: string
                    required:
                    - topologyKey
                    type: object
                  windows:
                    description: |-
                      Windows are the times in which a disruption may start. One that has
                      started is finished. With none, any time will do. They do not hold a
                      removal.
                    items:
                      description: Window is a time that recurs.
                      properties:
                        duration:
                          description: Duration is how long the window stays open,
                            such as 4h.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time above zero, such as
                              90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                              && self.matches('[1-9]')
                        offset:
                          description: |-
                            Offset moves each start later by the wall clock. With 4d, TUE#2 becomes the
                            Saturday after Patch Tuesday.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time, such as 0s, 10m or
                              1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                        start:
                          description: |-
                            Start is a cron schedule with five fields, such as "0 22 * * SAT".
                            TUE#2 is the second Tuesday of the month, and FRI#L the last Friday. A start
                            that daylight saving skips comes that much later; one that it repeats
                            counts once.
                          maxLength: 128
                          minLength: 1
                          type: string
                        timeZone:
                          description: TimeZone is an IANA name, such as Europe/Berlin.
                            The default is UTC.
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - start
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              settings:
                description: Settings are the hosts' proxy, CAs, registry mirrors
                  and cloud provider.
                properties:
                  cloudProvider:
                    description: |-
                      CloudProvider gives the kubelet its cloud flags. {} means none. A change
                      restarts the kubelet, under the rollout's rules.
                    properties:
                      credentialProvider:
                        description: CredentialProvider gets the kubelet its logins
                          for the cloud's registry.
                        properties:
                          args:
                            description: Args are its arguments.
                            items:
                              maxLength: 1024
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          matchImages:
                            description: |-
                              MatchImages are the registries that it is asked about, such as
                              *.dkr.ecr.*.amazonaws.com.
                            items:
                              maxLength: 256
                              type: string
                            maxItems: 32
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: |-
                              Name is that of the release's artifact that holds NAME.exe, such as
                              ecr-credential-provider.
                            maxLength: 40
                            pattern: ^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$
                            type: string
                        required:
                        - matchImages
                        - name
                        type: object
                      external:
                        description: |-
                          External runs the kubelet with --cloud-provider=external. A new Node is
                          then tainted until a cloud controller has recognised it.
                        type: boolean
                    type: object
                  defenderExclusions:
                    description: |-
                      DefenderExclusions stops Microsoft Defender from scanning the files that
                      containerd opens, which speeds up image pulls.
                    type: boolean
                  exporterCertificateRef:
                    description: |-
                      ExporterCertificateRef names a Secret with the tls.crt and tls.key that
                      windows_exporter serves, and optionally the ca.crt that verifies them. The
                      default is winhost-windows-exporter-tls, which OpenShift's service CA makes.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  kubeletClientCA:
                    description: |-
                      KubeletClientCA verifies the kubelet's clients, the API server among
                      them, in place of the cluster's client CA. A change restarts nothing.
                    properties:
                      pem:
                        description: PEM holds the certificates.
                        maxLength: 262144
                        type: string
                      secretRef:
                        description: SecretRef names a Secret that holds them under
                          ca.crt or ca-bundle.crt.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                    type: object
                  proxy:
                    description: |-
                      Proxy is given to each service as HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
                      {} means none. A change restarts the services, under the rollout's rules.
                    properties:
                      credentialsRef:
                        description: CredentialsRef names a Secret with the proxy's
                          username and password.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                      httpProxy:
                        description: HTTPProxy is the URL of the proxy for http requests.
                        maxLength: 1024
                        type: string
                      httpsProxy:
                        description: HTTPSProxy is the URL of the proxy for https
                          requests.
                        maxLength: 1024
                        type: string
                      noProxy:
                        description: |-
                          NoProxy are names, domains, addresses and ranges that are reached
                          directly. winhost adds the API server and the cluster's own.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  registryCredentialsRef:
                    description: |-
                      RegistryCredentialsRef names an image pull Secret. Hosts get those of its
                      logins that are for a mirror.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  registryMirrors:
                    description: RegistryMirrors are where containerd pulls images.
                      A change restarts nothing.
                    items:
                      description: RegistryMirror names the mirrors of a registry.
                      properties:
                        digestOnly:
                          description: DigestOnly does not trust the mirrors to say
                            which image a tag means.
                          type: boolean
                        mirrors:
                          description: |-
                            Mirrors are tried in order, before the source. Each is host[:port][/path],
                            with http:// in front if it has no TLS.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        neverContactSource:
                          description: NeverContactSource fails a pull that no mirror
                            can serve.
                          type: boolean
                        source:
                          description: |-
                            Source is a registry, such as docker.io or reg.example:5000, or * for each
                            one that has no entry. It may have a path, with which each mirror must then
                            end. containerd uses a mirror for the whole registry all the same.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - mirrors
                      - source
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  trustedCA:
                    description: TrustedCA goes into each machine's root store. A
                      change restarts nothing.
                    properties:
                      pem:
                        description: PEM holds the certificates.
                        maxLength: 262144
                        type: string
                      secretRef:
                        description: SecretRef names a Secret that holds them under
                          ca.crt or ca-bundle.crt.
                        properties:
                          name:
                            description: Name is the name of the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; give
                                its name alone
                              rule: '!self.contains(''/'')'
                          namespace:
                            description: |-
                              Namespace cannot be set. It is in the schema so that it is refused, where
                              an unknown field would be dropped and another Secret used.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: the Secret must be in the same namespace; remove
                                this field
                              rule: self.size() == 0
                        required:
                        - name
                        type: object
                    type: object
                type: object
              version:
                description: |-
                  Version is the name of a WindowsRelease in this namespace, for the hosts
                  that have no version of their own. A leading "v" is ignored.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: the WindowsRelease must be in the same namespace; give
                    its name alone
                  rule: '!self.contains(''/'')'
                - message: 'must be the name of a WindowsRelease: a version with three
                    numbers, such as 1.34.3 or 1.34.3-rc.1'
                  rule: self.contains('/') || self.trim().matches('^[vV]?[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z]([0-9A-Za-z.-]*[0-9A-Za-z])?)?$')
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status counts the pool's hosts, and says what the rollout
              waits for.
            properties:
              conditions:
                description: |-
                  Conditions are Ready, Reconciling, Stalled and UpToDate, as for a host.
                  Their message says what the rollout is waiting for.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              disrupted:
                description: Disrupted hosts hold a slot of the budget.
                format: int32
                type: integer
              failed:
                description: Failed hosts need a person.
                format: int32
                type: integer
              observedGeneration:
                description: |-
                  ObservedGeneration is the metadata.generation that this status is about.
                  It is -1 until the operator has seen the object.
                format: int64
                type: integer
              ready:
                description: Ready hosts have a Node that is Ready.
                format: int32
                type: integer
              revision:
                description: |-
                  Revision is what is rolling out: a digest of the release, the settings and
                  the patch set. It is the value for spec.rollout.approved.
                type: string
              staged:
                description: Staged hosts have all the files of what they should run.
                format: int32
                type: integer
              total:
                description: Total is the number of hosts in the pool.
                format: int32
                type: integer
              updated:
                description: Updated hosts run what they should.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: winhost
  name: windowshosts.winhost.dev
spec:
  group: winhost.dev
  names:
    categories:
    - winhost
    kind: WindowsHost
    listKind: WindowsHostList
    plural: windowshosts
    shortNames:
    - wh
    singular: windowshost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.desiredVersion
      name: Desired
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="NodeReady")].status
      name: Node-Ready
      type: string
    - jsonPath: .status.os.build
      name: Build
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.pool
      name: Pool
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsHost is a Windows Server machine that should be a node of this cluster.
          winhost joins it over SSH, upgrades it in place when spec.version changes, and
          takes it out of the cluster when the object is deleted.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says how to reach the machine and what it should run.
            properties:
              address:
                description: |-
                  Address is an IPv4 address, IPv6 address or DNS name, with no port or user.
                  It may change: the host key proves that it is still the same machine.
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must not include a user; put that in username
                  rule: '!self.contains(''@'')'
                - message: must not include a port; put that in port
                  rule: '!self.trim().matches(''^([^:]*|[[].*[]]):[0-9]+$'')'
              adopt:
                description: |-
                  Adopt takes over a node that WMCO or kubeadm has set up on this machine.
                  The Node stays, and is drained once. If the release does not serve, the
                  old services are put back. It has no effect on a machine that is no node,
                  or after the adoption.
                type: boolean
              bastion:
                description: |-
                  Bastion is a jump host through which the machine is reached. Without a
                  username or credentialsRef of its own it uses the machine's.
                properties:
                  address:
                    description: |-
                      Address is an IPv4 address, IPv6 address or DNS name, with no port or user.
                      It may change: the host key proves that it is still the same machine.
                    maxLength: 255
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must not include a user; put that in username
                      rule: '!self.contains(''@'')'
                    - message: must not include a port; put that in port
                      rule: '!self.trim().matches(''^([^:]*|[[].*[]]):[0-9]+$'')'
                  credentialsRef:
                    description: |-
                      CredentialsRef names a Secret in this namespace. It holds a private key
                      under "ssh-privatekey" or "private-key.pem", with an optional "passphrase"
                      and "ssh-certificate"; or it holds a "password".
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  hostKeys:
                    description: |-
                      HostKeys are the public keys that the machine may present, one an item, as
                      in an authorized_keys file: "ssh-ed25519 AAAA...". If the list is empty,
                      winhost pins the key that it sees at its first login. To accept a changed
                      key, list it here. "@cert-authority ssh-ed25519 AAAA..." accepts any key that
                      this authority has certified for the address.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  port:
                    description: Port is the SSH port. The default is 22.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  previousCredentialsRef:
                    description: |-
                      PreviousCredentialsRef names a Secret that is tried second, while a key
                      or password is being rotated.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  username:
                    description: |-
                      Username is a local or domain account, written as user, DOMAIN\user or
                      user@domain. On the Windows machine it must be an administrator. The
                      default is Administrator.
                    maxLength: 256
                    type: string
                required:
                - address
                type: object
              credentialsRef:
                description: |-
                  CredentialsRef names a Secret in this namespace. It holds a private key
                  under "ssh-privatekey" or "private-key.pem", with an optional "passphrase"
                  and "ssh-certificate"; or it holds a "password".
                properties:
                  name:
                    description: Name is the name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; give its
                        name alone
                      rule: '!self.contains(''/'')'
                  namespace:
                    description: |-
                      Namespace cannot be set. It is in the schema so that it is refused, where
                      an unknown field would be dropped and another Secret used.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; remove this
                        field
                      rule: self.size() == 0
                required:
                - name
                type: object
              deletionPolicy:
                description: |-
                  DeletionPolicy is what deleting this object does.

                  Deconfigure, the default, drains the node, removes winhost's services,
                  files and keys from the machine, and deletes the Node. Orphan leaves the
                  node serving; a WindowsHost made later for the same machine adopts it.
                  Forget only deletes the Node, for a machine that is gone; if its kubelet
                  still reports, the node is drained first. The last two
                  need neither SSH nor the Secret, and can be set during a deletion.
                enum:
                - Deconfigure
                - Orphan
                - Forget
                type: string
              hostKeys:
                description: |-
                  HostKeys are the public keys that the machine may present, one an item, as
                  in an authorized_keys file: "ssh-ed25519 AAAA...". If the list is empty,
                  winhost pins the key that it sees at its first login. To accept a changed
                  key, list it here. "@cert-authority ssh-ed25519 AAAA..." accepts any key that
                  this authority has certified for the address.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              ignorePreflightChecks:
                description: |-
                  IgnorePreflightChecks lets a host through although these checks fail.

                  Build: the Windows version is not one that winhost supports. Disk: there
                  seems to be too little free space, for a release or for a patch set. Clock: the host's clock is off.
                  APIServer: the host cannot reach the API server directly. Firewall: winhost
                  leaves the Windows firewall alone, and you open TCP port 10250.
                  Permissions: winhost trusts existing folders whatever their ACLs say,
                  which is safe only on a machine with no ordinary users.
                items:
                  description: PreflightCheck is a check that a host can be excused
                    from.
                  enum:
                  - Build
                  - Disk
                  - Clock
                  - APIServer
                  - Firewall
                  - Permissions
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              machine:
                description: Machine has registry values, scripts and images for Windows
                  itself.
                properties:
                  disableAutomaticUpdates:
                    description: |-
                      DisableAutomaticUpdates sets the policy NoAutoUpdate, so that Windows
                      neither installs updates nor reboots for them by itself.
                    type: boolean
                  imagePullSecretRef:
                    description: |-
                      ImagePullSecretRef names a Secret for those images, where the kubelet's
                      own credentials are not enough.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                  imageTimeout:
                    description: |-
                      ImageTimeout is how long they may take. The node then goes on without
                      those that it lacks. The default is 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, such as 90s, 10m
                        or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                        && self.matches('[1-9]')
                  images:
                    description: |-
                      Images are pulled before a new node takes pods, and ahead of any drain
                      when this list changes. A host's add to its pool's.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  registry:
                    description: |-
                      Registry are values under HKEY_LOCAL_MACHINE. One that leaves this list,
                      or is rolled back, gets its old content again. A host's replace its pool's
                      of the same key and name.
                    items:
                      description: RegistryValue is one value in the registry.
                      properties:
                        builds:
                          description: Builds limit it to those versions of Windows,
                            such as 17763.
                          items:
                            format: int32
                            maximum: 99999
                            minimum: 10000
                            type: integer
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        key:
                          description: Key starts with HKLM\. In YAML, write it with
                            single quotes or none.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        name:
                          description: Name is the value's name. Without one it is
                            the key's default value.
                          maxLength: 256
                          type: string
                        needs:
                          description: |-
                            Needs is what changing it takes: None, which is the default, a Drain, or
                            a drain and a Reboot.
                          enum:
                          - None
                          - Drain
                          - Reboot
                          type: string
                        type:
                          description: |-
                            Type is DWORD, QWORD, String, ExpandString, MultiString or Binary, or
                            reg.exe's name for one of those, such as REG_SZ.
                          maxLength: 32
                          type: string
                        value:
                          description: |-
                            Value is in quotes: a number, in decimal or with 0x; text; a line for each
                            item of a MultiString; or bytes in hex.
                          maxLength: 4096
                          type: string
                      required:
                      - key
                      - type
                      - value
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  scripts:
                    description: |-
                      Scripts run as SYSTEM, in this order, after the registry values are set.
                      A host's replace its pool's of the same name.
                    items:
                      description: |-
                        MachineScript is Windows PowerShell that keeps something as it should be.
                        winhost runs Check, and if that fails, Apply and then Check again.
                      properties:
                        apply:
                          description: Apply makes Check pass. It must be safe to
                            repeat, and must not reboot.
                          maxLength: 32768
                          minLength: 1
                          type: string
                        check:
                          description: |-
                            Check must change nothing. It fails if it throws, returns $false, or ends
                            with an exit code other than 0.
                          maxLength: 32768
                          minLength: 1
                          type: string
                        env:
                          description: Env are variables for both, to read as $env:NAME.
                          items:
                            description: ScriptVariable is an environment variable,
                              as a container has them.
                            properties:
                              name:
                                description: Name is the variable's name.
                                maxLength: 128
                                pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                                type: string
                              value:
                                description: Value is its text.
                                maxLength: 4096
                                type: string
                              valueFrom:
                                description: ValueFrom takes the text from a Secret.
                                  A new value there rolls out as a new script does.
                                properties:
                                  secretKeyRef:
                                    description: SecretKeyRef is one key of a Secret
                                      in this namespace.
                                    properties:
                                      key:
                                        description: Key is the key in the Secret's
                                          data.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      name:
                                        description: Name is the name of the Secret.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                        x-kubernetes-validations:
                                        - message: the Secret must be in the same
                                            namespace; give its name alone
                                          rule: '!self.contains(''/'')'
                                      namespace:
                                        description: |-
                                          Namespace cannot be set. It is in the schema so that it is refused, where
                                          an unknown field would be dropped and another Secret used.
                                        maxLength: 253
                                        type: string
                                        x-kubernetes-validations:
                                        - message: the Secret must be in the same
                                            namespace; remove this field
                                          rule: self.size() == 0
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - secretKeyRef
                                type: object
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set either value or valueFrom
                              rule: '!has(self.value) || !has(self.valueFrom)'
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name is for messages, and for a host to replace
                            its pool's script.
                          maxLength: 63
                          minLength: 1
                          type: string
                        needs:
                          description: |-
                            Needs is what running Apply takes: None, which is the default, a Drain,
                            or a drain and a Reboot.
                          enum:
                          - None
                          - Drain
                          - Reboot
                          type: string
                        timeout:
                          description: Timeout is for each run of Check or Apply.
                            The default is 10m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time above zero, such as
                              90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$')
                              && self.matches('[1-9]')
                      required:
                      - apply
                      - check
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              node:
                description: Node shapes the Kubernetes Node and its kubelet.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are kept on the Node, as labels are.
                      They may take up 64 KiB.
                    maxProperties: 64
                    type: object
                  certificateNames:
                    description: |-
                      CertificateNames are further DNS names and IP addresses that the kubelet may
                      have in its serving certificate, such as those that a cloud's controller puts
                      on the Node. A request for a name of another Node, a Service or the API server
                      is refused even if it is listed here.
                    items:
                      maxLength: 254
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  features:
                    description: |-
                      Features are Windows optional features to enable besides Containers, by
                      the names that "dism /online /get-features" shows, such as
                      Microsoft-Hyper-V. winhost reboots the machine if one needs it, after a
                      drain. It never disables a feature.
                    items:
                      maxLength: 128
                      pattern: ^ *[A-Za-z0-9][A-Za-z0-9._-]* *$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  ip:
                    description: |-
                      IP is the Node's InternalIP. The default is the address of the machine's
                      default route when it joins. Changing it drains the node.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 or IPv6 address
                      rule: isIP(self.trim())
                  kubeletConfig:
                    description: |-
                      KubeletConfig holds KubeletConfiguration fields, such as maxPods, that
                      are merged over winhost's Windows defaults. Changing it drains the node and
                      restarts the kubelet. Any field may be set except those listed here, which
                      work only on Linux or which winhost sets itself.
                    properties:
                      allowedUnsafeSysctls:
                        description: This setting works only on Linux.
                        items:
                          type: string
                        type: array
                        x-kubernetes-validations:
                        - message: allowedUnsafeSysctls works only on Linux; remove
                            it
                          rule: "false"
                      apiVersion:
                        description: This setting is set by winhost.
                        type: string
                        x-kubernetes-validations:
                        - message: apiVersion is set by winhost; remove it, or set
                            it to "kubelet.config.k8s.io/v1beta1"
                          rule: self == "kubelet.config.k8s.io/v1beta1"
                      cgroupDriver:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: cgroupDriver works only on Linux; remove it
                          rule: "false"
                      cgroupRoot:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: cgroupRoot works only on Linux; remove it
                          rule: "false"
                      cgroupsPerQOS:
                        description: This setting works only on Linux.
                        type: boolean
                        x-kubernetes-validations:
                        - message: cgroupsPerQOS works only on Linux; remove it, or
                            set it to false
                          rule: self == false
                      containerRuntimeEndpoint:
                        description: This setting is set by winhost.
                        type: string
                        x-kubernetes-validations:
                        - message: containerRuntimeEndpoint is set by winhost; remove
                            it, or set it to "npipe:////./pipe/containerd-containerd"
                          rule: self == "npipe:////./pipe/containerd-containerd"
                      enforceNodeAllocatable:
                        description: This setting works only on Linux.
                        items:
                          type: string
                        type: array
                        x-kubernetes-validations:
                        - message: enforceNodeAllocatable works only on Linux; remove
                            it, or set it to []
                          rule: self == []
                      kind:
                        description: This setting is set by winhost.
                        type: string
                        x-kubernetes-validations:
                        - message: kind is set by winhost; remove it, or set it to
                            "KubeletConfiguration"
                          rule: self == "KubeletConfiguration"
                      kubeReservedCgroup:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: kubeReservedCgroup works only on Linux; remove
                            it
                          rule: "false"
                      kubeletCgroups:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: kubeletCgroups works only on Linux; remove it
                          rule: "false"
                      memorySwap:
                        description: This setting works only on Linux.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                        - message: memorySwap works only on Linux; remove it
                          rule: "false"
                      port:
                        description: This setting is set by winhost.
                        type: integer
                        x-kubernetes-validations:
                        - message: port is set by winhost; remove it, or set it to
                            10250
                          rule: self == 10250
                      protectKernelDefaults:
                        description: This setting works only on Linux.
                        type: boolean
                        x-kubernetes-validations:
                        - message: protectKernelDefaults works only on Linux; remove
                            it
                          rule: "false"
                      providerID:
                        description: This setting comes from spec.node.providerID.
                        type: string
                        x-kubernetes-validations:
                        - message: providerID comes from spec.node.providerID; remove
                            it
                          rule: "false"
                      registerNode:
                        description: This setting is set by winhost.
                        type: boolean
                        x-kubernetes-validations:
                        - message: registerNode is set by winhost; remove it, or set
                            it to true
                          rule: self == true
                      registerWithTaints:
                        description: This setting comes from spec.node.taints.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-validations:
                        - message: registerWithTaints comes from spec.node.taints;
                            remove it
                          rule: "false"
                      resolvConf:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: resolvConf works only on Linux; remove it, or set
                            it to ""
                          rule: self == ""
                      seccompDefault:
                        description: This setting works only on Linux.
                        type: boolean
                        x-kubernetes-validations:
                        - message: seccompDefault works only on Linux; remove it
                          rule: "false"
                      singleProcessOOMKill:
                        description: This setting works only on Linux.
                        type: boolean
                        x-kubernetes-validations:
                        - message: singleProcessOOMKill works only on Linux; remove
                            it
                          rule: "false"
                      systemCgroups:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: systemCgroups works only on Linux; remove it
                          rule: "false"
                      systemReservedCgroup:
                        description: This setting works only on Linux.
                        type: string
                        x-kubernetes-validations:
                        - message: systemReservedCgroup works only on Linux; remove
                            it
                          rule: "false"
                      userNamespaces:
                        description: This setting works only on Linux.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                        - message: userNamespaces works only on Linux; remove it
                          rule: "false"
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    additionalProperties:
                      type: string
                    description: |-
                      Labels are kept on the Node, with no restart. One that is taken out of
                      this map is taken off the Node; other labels are left alone. Control-plane
                      roles and node-restriction.kubernetes.io labels are refused unless the
                      operator runs with --allow-privileged-labels.
                    maxProperties: 64
                    type: object
                  name:
                    description: |-
                      Name is the Node's name, of at most 63 characters. The default is the
                      machine's own host name. It is lower-cased, and cannot change once the
                      host has joined.
                    maxLength: 64
                    type: string
                  providerID:
                    description: |-
                      ProviderID is the Node's spec.providerID, by which a cloud provider knows
                      the machine. Kubernetes does not let it change once it is set.
                    maxLength: 512
                    type: string
                  renameMachine:
                    description: |-
                      RenameMachine gives Windows the node's name, up to its first dot, and
                      reboots it before it joins. It is for clones of one template, which OVN
                      cannot tell apart. A machine that is a node already keeps its name.
                    type: boolean
                  sandboxImage:
                    description: |-
                      SandboxImage is the pause image of every pod. Set it to use a mirror of
                      the default, registry.k8s.io/pause:3.10.2. Changing it drains the node.
                    maxLength: 512
                    type: string
                  startupTaints:
                    description: |-
                      StartupTaints are on the Node when it registers, for their owner to lift,
                      such as a storage driver once it runs. winhost never puts them back.
                    items:
                      description: Taint repels pods that do not tolerate it.
                      properties:
                        effect:
                          description: Effect is NoSchedule, PreferNoSchedule or NoExecute.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: Key is the taint's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        value:
                          description: Value is the taint's value.
                          maxLength: 63
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  taints:
                    description: |-
                      Taints are kept on the Node, with no restart. If this field is absent the
                      Node gets os=Windows:NoSchedule. A list replaces that default, so [] means
                      no taint. A new NoExecute taint waits for a drain, under the pool's rules.
                    items:
                      description: Taint repels pods that do not tolerate it.
                      properties:
                        effect:
                          description: Effect is NoSchedule, PreferNoSchedule or NoExecute.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                        key:
                          description: Key is the taint's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        value:
                          description: Value is the taint's value.
                          maxLength: 63
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              patchSet:
                description: |-
                  PatchSet is the name of a WindowsPatchSet in this namespace, whose updates
                  the machine should have. It overrides the pool's.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: the WindowsPatchSet must be in the same namespace; give
                    its name alone
                  rule: '!self.contains(''/'')'
              pool:
                description: |-
                  Pool is the name of a WindowsHostPool in this namespace, which supplies
                  the fields that are left out here, and the rules for disrupting the host.
                  The hosts of a namespace that have no pool are disrupted one at a time.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: the WindowsHostPool must be in the same namespace; give
                    its name alone
                  rule: '!self.contains(''/'')'
              port:
                description: Port is the SSH port. The default is 22.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              previousCredentialsRef:
                description: |-
                  PreviousCredentialsRef names a Secret that is tried second, while a key
                  or password is being rotated.
                properties:
                  name:
                    description: Name is the name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; give its
                        name alone
                      rule: '!self.contains(''/'')'
                  namespace:
                    description: |-
                      Namespace cannot be set. It is in the schema so that it is refused, where
                      an unknown field would be dropped and another Secret used.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; remove this
                        field
                      rule: self.size() == 0
                required:
                - name
                type: object
              rebootToken:
                description: |-
                  RebootToken asks for one drained reboot each time that it takes a value
                  which the machine has not seen, such as today's date. A value that it has
                  when the host joins asks for none.
                maxLength: 128
                type: string
              rotateKey:
                description: |-
                  RotateKey has winhost put the key in credentialsRef on the machine, log in
                  with it, and only then take off the key in previousCredentialsRef, which
                  locks out whoever else uses that key. The condition KeyRotated reports it.
                type: boolean
              suspend:
                description: |-
                  Suspend starts nothing new on this host, its deconfiguration included. A
                  switch that is under way is first finished or undone. A suspended host
                  whose Node is NotReady does not hold up the others.
                type: boolean
              username:
                description: |-
                  Username is a local or domain account, written as user, DOMAIN\user or
                  user@domain. On the Windows machine it must be an administrator. The
                  default is Administrator.
                maxLength: 256
                type: string
              version:
                description: |-
                  Version is the name of a WindowsRelease in this namespace, such as 1.34.3.
                  A leading "v" is ignored. Changing it upgrades or downgrades the node in
                  place: winhost stages the new files while the node serves, drains it,
                  switches, and uncordons it once the new kubelet is Ready. It overrides the
                  pool's version.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: the WindowsRelease must be in the same namespace; give
                    its name alone
                  rule: '!self.contains(''/'')'
                - message: 'must be the name of a WindowsRelease: a version with three
                    numbers, such as 1.34.3 or 1.34.3-rc.1'
                  rule: self.contains('/') || self.trim().matches('^[vV]?[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z]([0-9A-Za-z.-]*[0-9A-Za-z])?)?$')
            required:
            - address
            type: object
            x-kubernetes-validations:
            - message: set spec.version to a WindowsRelease, such as 1.34.3, or spec.pool
                to a WindowsHostPool
              rule: has(self.version) || has(self.pool)
            - message: spec.credentialsRef.name must name a Secret with the SSH key
                or password
              rule: has(self.credentialsRef) || has(self.pool)
          status:
            default:
              observedGeneration: -1
            description: |-
              Status says what winhost is doing with the machine, and what it waits for.
              It is only a report: editing or wiping it changes nothing.
            properties:
              conditions:
                description: |-
                  Conditions Ready, Reconciling and Stalled sum the host up, as Flux and
                  kubectl wait expect. Stalled means that it needs a person. Reachable,
                  PreflightPassed, Staged, Drained, Configured, NodeReady and UpToDate give
                  the state of each step. RebootPending is there while Windows Update waits
                  for a reboot. InMaintenance is true while a patching tool may have the machine.
                  ImagesPulled is there for a host that has machine.images.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredVersion:
                description: DesiredVersion is the release that the host should run.
                type: string
              details:
                description: Details go with the reason of the condition Ready, and
                  have what its message names.
                properties:
                  apiServer:
                    description: APIServer is the URL that the machine cannot reach.
                    maxLength: 1024
                    type: string
                  bastion:
                    description: Bastion is the address of the jump host that refused
                      a login.
                    maxLength: 253
                    type: string
                  cause:
                    description: Cause narrows the reason. docs/troubleshooting.md
                      has those of each reason.
                    maxLength: 253
                    type: string
                  certificateRequest:
                    description: CertificateRequest is the CertificateSigningRequest
                      that was not signed.
                    maxLength: 253
                    type: string
                  hostKey:
                    description: HostKey is the key that was presented in place of
                      the pinned one.
                    maxLength: 4096
                    type: string
                  hosts:
                    description: |-
                      Hosts are the others that this one waits for, at most three for each
                      cause. In a large pool, those that hold a slot are left out.
                    items:
                      description: OtherHost is a WindowsHost that another waits for.
                      properties:
                        cause:
                          description: |-
                            Cause is why it is in the way: HostChanging, HostNotReady, HostCordoned,
                            HostUnverified, HostTakenOut, HostRecordUnreadable, HostFailed or HostIsCanary.
                          maxLength: 253
                          type: string
                        name:
                          description: Name is in the same namespace. A host that
                            failed may have been deleted since.
                          maxLength: 253
                          type: string
                      required:
                      - cause
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  job:
                    description: Job is that of a hook.
                    maxLength: 253
                    type: string
                  nodeName:
                    description: NodeName is the node name that is taken, or the orphaned
                      Node that uses up the budget.
                    maxLength: 253
                    type: string
                  path:
                    description: Path is the file or folder on the machine whose permissions
                      are unsafe.
                    maxLength: 1024
                    type: string
                  place:
                    description: |-
                      Place is the host's in the queue for a transfer, where 1 is next. It is looked
                      up again after as many seconds as it says, and at least 3.
                    format: int32
                    type: integer
                  pool:
                    description: Pool is the one whose approval, or whose rollout,
                      the host waits for.
                    maxLength: 253
                    type: string
                  record:
                    description: Record is the ConfigMap that cannot be read.
                    maxLength: 253
                    type: string
                  revision:
                    description: Revision is the one that has yet to be approved.
                    maxLength: 253
                    type: string
                  secret:
                    description: Secret is the Secret that is missing or cannot be
                      used.
                    maxLength: 253
                    type: string
                  service:
                    description: Service is the first Windows service that failed,
                      waits or is in the way.
                    maxLength: 253
                    type: string
                  upload:
                    description: Upload is the progress of the files that are being
                      sent to the machine.
                    properties:
                      sentBytes:
                        description: SentBytes is how much has been sent.
                        format: int64
                        type: integer
                      totalBytes:
                        description: TotalBytes is how much there is to send in all.
                        format: int64
                        type: integer
                    required:
                    - sentBytes
                    - totalBytes
                    type: object
                type: object
              hook:
                description: Hook is the one that the host waits for.
                properties:
                  deadline:
                    description: Deadline is when the hook runs out of time.
                    format: date-time
                    type: string
                  gate:
                    description: |-
                      Gate is the value for the annotation winhost.dev/approved that passes this
                      gate, this once.
                    type: string
                  job:
                    description: Job is the name of the hook's Job.
                    type: string
                  name:
                    description: Name is the hook's.
                    type: string
                  point:
                    description: Point is preDrain or postReady.
                    type: string
                required:
                - deadline
                - name
                - point
                type: object
              hostKey:
                description: HostKey is the key that the machine presented, ready
                  for spec.hostKeys.
                type: string
              newerDefaults:
                description: |-
                  NewerDefaults is true if this winhost would generate other configuration
                  files than the host has. They come with its next revision, or with
                  "kubectl winhost refresh".
                type: boolean
              nodeName:
                description: NodeName is the name of the host's Node, once it has
                  joined.
                maxLength: 63
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the metadata.generation that this status is about.
                  It is -1 until the operator has seen the object.
                format: int64
                type: integer
              observedPoolGeneration:
                description: |-
                  ObservedPoolGeneration is the metadata.generation of the pool that this
                  status is about.
                format: int64
                type: integer
              os:
                description: OS is the machine's Windows, as of its last inspection.
                properties:
                  bootID:
                    description: BootID differs after every boot.
                    type: string
                  build:
                    description: Build is the version and its revision, such as 20348.4400.
                    type: string
                  edition:
                    description: Edition is such as Windows Server 2022 Datacenter
                      (Server Core).
                    type: string
                  lastBoot:
                    description: LastBoot is by the machine's clock.
                    format: date-time
                    type: string
                  updates:
                    description: Updates are the last few that Windows installed,
                      the newest first.
                    items:
                      description: InstalledUpdate is an entry of Windows' Setup log.
                      properties:
                        installedAt:
                          description: InstalledAt is by the machine's clock.
                          format: date-time
                          type: string
                        kb:
                          description: KB is such as KB5044281.
                          type: string
                      required:
                      - kb
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - build
                type: object
              outline:
                description: Outline is for kubectl winhost plan.
                properties:
                  desired:
                    description: Desired is what the spec comes to.
                    type: string
                  installed:
                    description: Installed is what the machine runs and holds, by
                      its last report.
                    type: string
                type: object
              patchSet:
                description: PatchSet is the last whose updates the machine was found
                  to have.
                type: string
              phase:
                description: |-
                  Phase is the step that the host is at: Pending, Preparing, Staging,
                  Waiting, Draining, Activating, Rebooting, Verifying, Ready, RollingBack,
                  Failed or Removing. A host that has joined, and that SSH cannot reach, is Unreachable.
                type: string
              phases:
                description: Phases are the last 16 phases, the oldest first and the
                  present one last.
                items:
                  description: |-
                    PhaseSpan is a stretch of time that a host spent in one phase. It lasts until
                    the next one starts.
                  properties:
                    phase:
                      description: Phase is the phase.
                      type: string
                    reason:
                      description: Reason is the last that the condition Ready gave
                        in that phase.
                      type: string
                    since:
                      description: Since is when the phase began.
                      format: date-time
                      type: string
                  required:
                  - phase
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              plan:
                description: Plan is what winhost has still to change on the machine.
                properties:
                  changes:
                    description: Changes are the steps, in words, such as "restart
                      kubelet".
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  needsDrain:
                    description: NeedsDrain is true if the node's pods must be evicted
                      first.
                    type: boolean
                required:
                - changes
                - needsDrain
                type: object
              revision:
                description: |-
                  Revision is a digest of what the host should have from its pool: the release,
                  the settings and the patch set.
                type: string
              rotatedKeys:
                description: RotatedKeys is a digest of the two SSH keys that KeyRotated
                  is true of.
                type: string
              version:
                description: Version is the release that is installed.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name of a WindowsHost has at most 63 characters, since it becomes
            a label of its Node
          rule: self.metadata.name.size() <= 63
        - message: spec.node.name cannot change once the host has joined; delete the
            WindowsHost and create it again
          rule: '!has(oldSelf.status) || !has(oldSelf.status.nodeName) || !has(self.spec.node)
            || !has(self.spec.node.name) || has(oldSelf.spec.node) && has(oldSelf.spec.node.name)
            && self.spec.node.name == oldSelf.spec.node.name || self.spec.node.name.trim().lowerAscii()
            in [oldSelf.status.nodeName, oldSelf.status.nodeName + ''.'']'
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: winhost
  name: windowspatchsets.winhost.dev
spec:
  group: winhost.dev
  names:
    categories:
    - winhost
    kind: WindowsPatchSet
    listKind: WindowsPatchSetList
    plural: windowspatchsets
    shortNames:
    - wps
    singular: windowspatchset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsPatchSet is a month's Windows updates. A pool or a host names it in
          spec.patchSet, and it then rolls out under the pool's rules.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which updates to install, and where they come from.
            properties:
              builds:
                description: Builds have the packages for each version of Windows.
                items:
                  description: PatchBuild is the packages for one version of Windows.
                  properties:
                    build:
                      description: Build is 17763 for Server 2019, 20348 for 2022,
                        or 26100 for 2025.
                      format: int32
                      maximum: 99999
                      minimum: 10000
                      type: integer
                    packages:
                      description: Packages are installed in this order.
                      items:
                        description: Package is an update as the Microsoft Update
                          Catalog has it, of up to 8 GiB.
                        properties:
                          sha256:
                            description: SHA256 is the checksum of the file, in hex.
                            maxLength: 80
                            pattern: ^\s*(sha256:)?[0-9a-fA-F]{64}\s*$
                            type: string
                          url:
                            description: URL is that of an .msu file, unless its path
                              ends in .cab.
                            maxLength: 2048
                            pattern: ^\s*[hH][tT][tT][pP][sS]?://[^/@\s]+(/.*)?\s*$
                            type: string
                        required:
                        - sha256
                        - url
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    revision:
                      description: |-
                        Revision is what the machine must report afterwards: 4400 for the build
                        20348.4400. A machine that is there or past it is left alone.
                      format: int32
                      maximum: 999999
                      minimum: 1
                      type: integer
                  required:
                  - build
                  - packages
                  - revision
                  type: object
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - build
                x-kubernetes-list-type: map
              delivery:
                description: |-
                  Delivery is who downloads the packages: the Operator, which is the
                  default and sends them over SSH, or each Host.
                enum:
                - Operator
                - Host
                type: string
              secretRef:
                description: |-
                  SecretRef names a Secret for the packages' URLs, with "username" and
                  "password", or "bearerToken", and with "ca.crt" for a private CA.
                properties:
                  name:
                    description: Name is the name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; give its
                        name alone
                      rule: '!self.contains(''/'')'
                  namespace:
                    description: |-
                      Namespace cannot be set. It is in the schema so that it is refused, where
                      an unknown field would be dropped and another Secret used.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; remove this
                        field
                      rule: self.size() == 0
                required:
                - name
                type: object
              timeout:
                description: Timeout is how long the installing may take between two
                  reboots. The default is 2h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a length of time above zero, such as 90s, 10m or
                    1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h|d))+$') &&
                    self.matches('[1-9]')
              uninstallOnFailure:
                description: |-
                  UninstallOnFailure removes the updates again from a node that fails its
                  checks with them. A servicing stack update stays.
                type: boolean
              windowsUpdate:
                description: |-
                  WindowsUpdate takes the updates from each machine's own source, Windows
                  Update or WSUS. The first canary of each build fixes the exact updates, and
                  every other host gets those or stalls.
                properties:
                  categories:
                    description: Categories are any of Security, Critical, Rollups
                      and Updates. The default is the first two.
                    items:
                      maxLength: 32
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  excludeKBs:
                    description: ExcludeKBs are updates to leave out, such as KB5044284.
                    items:
                      maxLength: 16
                      pattern: ^ *([kK][bB] ?)?[0-9]+ *$
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - message: set either builds, with packages, or windowsUpdate
              rule: has(self.builds) != has(self.windowsUpdate)
            - message: delivery and secretRef are for packages; with windowsUpdate,
                each machine downloads from its own source
              rule: has(self.builds) || !has(self.delivery) && !has(self.secretRef)
          status:
            default:
              observedGeneration: -1
            description: Status says whether the packages could be verified, or which
              updates were fixed.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as for
                  a release.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: |-
                  ObservedGeneration is the metadata.generation that this status is about.
                  It is -1 until the operator has seen the object.
                format: int64
                type: integer
              packages:
                description: Packages are those that the operator has downloaded and
                  verified.
                items:
                  description: PackageStatus is one package of a patch set.
                  properties:
                    bytes:
                      description: Bytes is its size.
                      format: int64
                      type: integer
                    sha256:
                      description: SHA256 is its checksum.
                      type: string
                  required:
                  - bytes
                  - sha256
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              updates:
                description: Updates are those that canaries have fixed, from Windows
                  Update or WSUS.
                items:
                  description: FixedUpdate is an update that every host of a build
                    gets.
                  properties:
                    build:
                      description: Build is the version of Windows.
                      format: int32
                      type: integer
                    id:
                      description: ID is the update's GUID.
                      type: string
                    revision:
                      description: Revision is that of the update's metadata.
                      format: int32
                      type: integer
                    title:
                      description: Title is Windows Update's, with the KB number.
                      type: string
                  required:
                  - build
                  - id
                  - revision
                  - title
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name of a WindowsPatchSet has at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: winhost
  name: windowsreleases.winhost.dev
spec:
  group: winhost.dev
  names:
    categories:
    - winhost
    kind: WindowsRelease
    listKind: WindowsReleaseList
    plural: windowsreleases
    shortNames:
    - wr
    singular: windowsrelease
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kubernetesVersion
      name: Kubernetes
      type: string
    - jsonPath: .spec.containerdVersion
      name: Containerd
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          WindowsRelease is the software of a Windows node. Its name is the version that
          a WindowsHost asks for, such as 1.34.3. Two version numbers are enough: winhost
          then uses the official downloads and their published checksums.

          What a release installs cannot change; make a new release instead. Where it
          is downloaded from can.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what the release installs, and where that comes
              from.
            properties:
              artifacts:
                description: |-
                  Artifacts are more downloads to unpack on each host. One named kubelet,
                  kube-log-runner or containerd replaces the official one, and must hold
                  kubelet.exe, kube-log-runner.exe or bin/containerd.exe and its shim.
                items:
                  description: 'Artifact is one download: a URL, or a path in an image.'
                  properties:
                    image:
                      description: Image holds the artifact, if that is not the release's
                        image.
                      maxLength: 512
                      minLength: 1
                      type: string
                    name:
                      description: |-
                        Name is how a service's command refers to the artifact's folder:
                        $(artifact:NAME). A download that is not an archive is stored there as
                        NAME.exe, or as NAME if that has a dot in it.
                      maxLength: 40
                      pattern: ^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$
                      type: string
                    path:
                      description: |-
                        Path is a file, an archive or a folder in the image. If it is not there,
                        the same path with .tar.gz added is taken, as WMCO packs its programs.
                        Each .tar.gz in a folder is unpacked where it is.
                      maxLength: 512
                      minLength: 1
                      type: string
                    secretRef:
                      description: |-
                        SecretRef names a Secret for this URL or image, with the same keys as a
                        mirror's. For an image it can be of type kubernetes.io/dockerconfigjson.
                      properties:
                        name:
                          description: Name is the name of the Secret.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: the Secret must be in the same namespace; give
                              its name alone
                            rule: '!self.contains(''/'')'
                        namespace:
                          description: |-
                            Namespace cannot be set. It is in the schema so that it is refused, where
                            an unknown field would be dropped and another Secret used.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: the Secret must be in the same namespace; remove
                              this field
                            rule: self.size() == 0
                      required:
                      - name
                      type: object
                    sha256:
                      description: |-
                        SHA256 is the checksum of the download, in hex. A path needs none: what
                        it holds is read once and then kept.
                      maxLength: 80
                      pattern: ^\s*(sha256:)?[0-9a-fA-F]{64}\s*$
                      type: string
                    url:
                      description: |-
                        URL is where it is downloaded from: a bare file, a .tar.gz or a .zip.
                        A login goes in secretRef, not in the URL.
                      maxLength: 2048
                      pattern: ^\s*[hH][tT][tT][pP][sS]?://[^/@\s]+(/.*)?\s*$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set either url, or the path in an image
                    rule: 'has(self.url) ? !has(self.image) && !has(self.path) : has(self.path)'
                  - message: an artifact with a url needs its sha256
                    rule: '!has(self.url) || has(self.sha256)'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              containerdVersion:
                description: |-
                  ContainerdVersion selects containerd, such as 2.2.0. It can be left out
                  if there is an artifact named containerd.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a full containerd version, such as 2.2.0
                  rule: self.trim().matches('^[vV]?[0-9]+[.][0-9]+[.][0-9]+([-+][0-9A-Za-z.+-]+)?$')
              delivery:
                description: |-
                  Delivery is who downloads the artifacts that have a URL: the Operator,
                  which is the default and sends them over SSH, or each Host. The operator
                  reads their checksums in either case.
                enum:
                - Operator
                - Host
                type: string
              files:
                description: |-
                  Files are more configuration files to write. Do not put secrets in them:
                  anyone who can read this object can read them.
                items:
                  description: File is a configuration file.
                  properties:
                    content:
                      description: Content is written as it is, in UTF-8.
                      maxLength: 65536
                      type: string
                    name:
                      description: |-
                        Name is how a service's command refers to the file: $(file:NAME). Unless
                        path is set, it is also the file's place in winhost's config folder, and
                        may then have slashes.
                      maxLength: 128
                      minLength: 1
                      type: string
                    path:
                      description: |-
                        Path puts the file elsewhere, such as C:\etc\cni\net.d\10-net.conf.
                        winhost refuses to replace a file that it did not write.
                      maxLength: 240
                      type: string
                  required:
                  - content
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              image:
                description: |-
                  Image is the OCI image of each artifact that has a path and no image of
                  its own, such as WMCO's.
                maxLength: 512
                minLength: 1
                type: string
              imageSecretRef:
                description: |-
                  ImageSecretRef names the pull secret for that image: a Secret of type
                  kubernetes.io/dockerconfigjson, or one with the keys of a mirror's.
                properties:
                  name:
                    description: Name is the name of the Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; give its
                        name alone
                      rule: '!self.contains(''/'')'
                  namespace:
                    description: |-
                      Namespace cannot be set. It is in the schema so that it is refused, where
                      an unknown field would be dropped and another Secret used.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the Secret must be in the same namespace; remove this
                        field
                      rule: self.size() == 0
                required:
                - name
                type: object
              kubernetesVersion:
                description: KubernetesVersion selects kubelet and kube-log-runner,
                  such as v1.34.3.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a full Kubernetes version, such as v1.34.3
                  rule: self.trim().matches('^[vV]?1[.][0-9]+[.][0-9]+([-+][0-9A-Za-z.+-]+)?$')
              mirror:
                description: Mirror is a copy of the official download sites.
                properties:
                  containerdURL:
                    description: ContainerdURL replaces https://github.com/containerd/containerd/releases/download.
                    maxLength: 2048
                    pattern: ^\s*[hH][tT][tT][pP][sS]?://[^/@\s]+(/.*)?\s*$
                    type: string
                  kubernetesURL:
                    description: KubernetesURL replaces https://dl.k8s.io/release.
                    maxLength: 2048
                    pattern: ^\s*[hH][tT][tT][pP][sS]?://[^/@\s]+(/.*)?\s*$
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret with "username" and "password", or
                      "bearerToken", and with "ca.crt" for a private CA. Each is optional. They
                      are used for these two URLs only.
                    properties:
                      name:
                        description: Name is the name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; give
                            its name alone
                          rule: '!self.contains(''/'')'
                      namespace:
                        description: |-
                          Namespace cannot be set. It is in the schema so that it is refused, where
                          an unknown field would be dropped and another Secret used.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: the Secret must be in the same namespace; remove
                            this field
                          rule: self.size() == 0
                    required:
                    - name
                    type: object
                type: object
              services:
                description: |-
                  Services are more Windows services to run. One named containerd or
                  kubelet replaces the default.
                items:
                  description: |-
                    Service is a Windows service that runs as LocalSystem, starts at boot, and is
                    restarted when it fails.
                  properties:
                    bootstrap:
                      description: |-
                        Bootstrap marks a service that starts before the Node exists. It can use
                        nothing of the Node, and depend only on other such services. containerd and
                        kubelet always are. In a release that has no bootstrap, nodeValues or
                        hybridOverlay, every service starts at once.
                      type: boolean
                    command:
                      description: |-
                        Command is the program and then its arguments, one an item, with no
                        quoting. The program must talk to the service manager. These are replaced:
                        $(artifact:NAME), the folder of an artifact; $(file:NAME), the path of a
                        file, whose change then restarts the service; $(logFile), a log that
                        winhost rotates and quotes in errors; $(root); $(nodeName); $(nodeIP);
                        and the values of nodeValues, preScripts and hybridOverlay.
                        Write $$( for a literal $(. Windows itself expands %VARIABLE%. The whole
                        line, with the dependencies, may have 3,800 characters.
                      items:
                        maxLength: 4096
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    dependencies:
                      description: |-
                        Dependencies are services that must run first: others in this release, or
                        ones that Windows has. Restarting one of the release's restarts this too.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    environment:
                      additionalProperties:
                        type: string
                      description: |-
                        Environment holds variables for this service alone. Users of the machine
                        may be able to read them.
                      maxProperties: 64
                      type: object
                    hybridOverlay:
                      description: |-
                        HybridOverlay has winhost prepare OVN's hybrid overlay network before it
                        starts this service, which is kube-proxy. The command can then use
                        $(overlay:kubeProxyConfig) and $(overlay:sourceVIP).
                      properties:
                        plugins:
                          description: Plugins name the artifacts that hold win-overlay.exe
                            and host-local.exe.
                          items:
                            maxLength: 40
                            type: string
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        serviceCIDRs:
                          description: |-
                            ServiceCIDRs are the ranges of the cluster's Services. The default is what
                            the cluster publishes.
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        verbosity:
                          description: Verbosity is the log level in kube-proxy's
                            configuration.
                          format: int32
                          maximum: 10
                          minimum: 0
                          type: integer
                      required:
                      - plugins
                      type: object
                    name:
                      description: Name is the service's name.
                      maxLength: 64
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    nodeValues:
                      description: |-
                        NodeValues are read from the Node, and stand for $(node:NAME) in the
                        command and in the arguments of a pre-script. The service waits until
                        each of them is there, and is restarted when one changes.
                      items:
                        description: NodeValue is a piece of text from the Node.
                        properties:
                          jsonPath:
                            description: JSONPath selects the value as kubectl does,
                              such as {.metadata.name}.
                            maxLength: 512
                            minLength: 1
                            type: string
                          name:
                            description: 'Name is how a command refers to the value:
                              $(node:NAME).'
                            maxLength: 64
                            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                            type: string
                        required:
                        - jsonPath
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    preScripts:
                      description: PreScripts run in order, in PowerShell, before
                        winhost starts the service.
                      items:
                        description: |-
                          PreScript is PowerShell that runs before a service starts. It fails at its
                          first error, or with an exit code other than 0.
                        properties:
                          arguments:
                            description: |-
                              Arguments are the script's, one an item, with no quoting and with the
                              placeholders of a command. An item that is written as -Name names a parameter.
                            items:
                              maxLength: 1024
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          output:
                            description: |-
                              Output names what the script prints, which stands for $(script:NAME) in
                              the service's command and in the arguments of later pre-scripts.
                            maxLength: 64
                            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                            type: string
                          path:
                            description: Path is a script on the machine, such as
                              $(artifact:NAME)\setup.ps1.
                            maxLength: 512
                            type: string
                          script:
                            description: |-
                              Script is the code itself. Nothing in it is replaced: it gets its values
                              as arguments. Set either this or path.
                            maxLength: 16384
                            type: string
                          timeoutSeconds:
                            description: TimeoutSeconds is how long the script may
                              run. The default is 60.
                            format: int32
                            maximum: 300
                            minimum: 1
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: set either script or path
                          rule: has(self.script) != has(self.path)
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    priority:
                      description: Priority orders services that do not depend on
                        each other. Lower starts first.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - command
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a bootstrap service starts before there is a Node, so
                      it cannot have nodeValues or hybridOverlay
                    rule: '!(has(self.bootstrap) && self.bootstrap) || !(has(self.nodeValues)
                      && self.nodeValues.size() > 0) && !has(self.hybridOverlay)'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - kubernetesVersion
            type: object
            x-kubernetes-validations:
            - message: set containerdVersion, or add an artifact named containerd
              rule: has(self.containerdVersion) || has(self.artifacts) && self.artifacts.exists(a,
                a.name == 'containerd')
            - message: the versions in a release cannot change; create a new WindowsRelease
              rule: self.kubernetesVersion == oldSelf.kubernetesVersion && has(self.containerdVersion)
                == has(oldSelf.containerdVersion) && (!has(self.containerdVersion)
                || self.containerdVersion == oldSelf.containerdVersion)
            - message: the services of a release cannot change; create a new WindowsRelease
              rule: 'has(self.services) && has(oldSelf.services) ? self.services ==
                oldSelf.services : self.?services.orValue([]).size() == oldSelf.?services.orValue([]).size()'
            - message: the files of a release cannot change; create a new WindowsRelease
              rule: 'has(self.files) && has(oldSelf.files) ? self.files == oldSelf.files
                : self.?files.orValue([]).size() == oldSelf.?files.orValue([]).size()'
            - message: only the url and secretRef of an artifact can change, and its
                image and path; create a new WindowsRelease, or delete this one and
                create it again
              rule: 'self.?artifacts.orValue([]).size() == oldSelf.?artifacts.orValue([]).size()
                && (!has(self.artifacts) || self.artifacts.all(a, oldSelf.artifacts.exists(b,
                a.name == b.name && (has(a.sha256) && has(b.sha256) ? a.sha256 ==
                b.sha256 : has(a.sha256) == has(b.sha256)))))'
            - message: an artifact with a path needs an image; set spec.image, or
                the artifact's own
              rule: has(self.image) || !has(self.artifacts) || self.artifacts.all(a,
                has(a.url) || has(a.image) || !has(a.path))
          status:
            default:
              observedGeneration: -1
            description: Status says whether the release could be downloaded and verified.
            properties:
              artifacts:
                description: |-
                  Artifacts are all that the release installs, the official ones included.
                  Their published checksums are read once and then kept.
                items:
                  description: ArtifactStatus is one artifact of a release.
                  properties:
                    bundleBytes:
                      description: BundleBytes is what a host that lacks the artifact
                        is sent, after compression.
                      format: int64
                      type: integer
                    name:
                      description: Name is the artifact's name.
                      type: string
                    sha256:
                      description: SHA256 is the checksum that its download must have.
                      type: string
                  required:
                  - name
                  - sha256
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: |-
                  Conditions are Ready, once every artifact has been downloaded and
                  verified; Reconciling, until then; and Stalled, if it needs a person.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: |-
                  ObservedGeneration is the metadata.generation that this status is about.
                  It is -1 until the operator has seen the object.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name of a WindowsRelease is a lower-case version with no leading
            v, such as 1.34.3 or 1.34.3-rc.1, of at most 63 characters
          rule: self.metadata.name.size() <= 63 && self.metadata.name.matches('^[0-9]+[.][0-9]+[.][0-9]+(-[0-9a-z.-]+)?$')
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
  namespace: winhost-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
  namespace: winhost-system
rules:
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
  resourceNames:
  - winhost-webhook-cert
  resources:
  - secrets
  verbs:
  - create
  - get
  - patch
  - update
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-binding-reader
rules:
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - winhost-operator
  resources:
  - clusterrolebindings
  - rolebindings
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-on-call
rules:
- apiGroups:
  - winhost.dev
  resources:
  - windowshosts
  - windowshostpools
  - windowsreleases
  - windowspatchsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - winhost.dev
  resources:
  - windowshosts
  - windowshostpools
  verbs:
  - patch
  - on-call
- apiGroups:
  - ""
  resources:
  - configmaps
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - winhost-operator
  resources:
  - leases
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-openshift
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
rules:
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
  - admissionregistration.k8s.io
  resourceNames:
  - winhost
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - list
  - patch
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: winhost-view
rules:
- apiGroups:
  - winhost.dev
  resources:
  - windowshosts
  - windowshostpools
  - windowsreleases
  - windowspatchsets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-wmco-migration
rules:
- apiGroups:
  - certificates.k8s.io
  resourceNames:
  - kubernetes.io/kube-apiserver-client
  resources:
  - signers
  verbs:
  - approve
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
  namespace: winhost-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: winhost-operator
subjects:
- kind: ServiceAccount
  name: winhost-operator
  namespace: winhost-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-binding-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winhost-binding-reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:serviceaccounts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-openshift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winhost-openshift
subjects:
- kind: ServiceAccount
  name: winhost-operator
  namespace: winhost-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: winhost-operator
subjects:
- kind: ServiceAccount
  name: winhost-operator
  namespace: winhost-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: winhost
  name: winhost-metrics
  namespace: winhost-system
spec:
  ports:
  - name: metrics
    port: 8443
    protocol: TCP
    targetPort: metrics
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: winhost
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-webhook
  namespace: winhost-system
spec:
  ports:
  - name: webhook
    port: 443
    protocol: TCP
    targetPort: webhook
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: winhost
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
  namespace: winhost-system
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-operator
  namespace: winhost-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: winhost
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-on-call
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: authorizer.requestResource.check('on-call').allowed() && !authorizer.requestResource.check('update').allowed()
    name: has-only-the-on-call-role
  matchConstraints:
    resourceRules:
    - apiGroups:
      - winhost.dev
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - windowshosts
      - windowshostpools
  validations:
  - expression: |-
      object.spec == oldObject.spec && ['labels', 'finalizers', 'ownerReferences'].all(key, variables.metadata.map(m, key in m ? [m[key]] : [])[0] == variables.metadata.map(m, key in m ? [m[key]] : [])[1]) && variables.annotations.all(some, some.all(key, key in ['winhost.dev/retry-at', 'winhost.dev/approved'] ||

        variables.annotations.all(other, key in other && other[key] == some[key]))) &&
      variables.specOwners.all(some, some.all(owner, variables.specOwners.all(other, owner in other)))
    message: the role winhost-on-call may set only the annotations winhost.dev/retry-at
      and winhost.dev/approved
    reason: Forbidden
  variables:
  - expression: '[dyn(object.metadata), dyn(oldObject.metadata)]'
    name: metadata
  - expression: 'variables.metadata.map(m, has(m.annotations) ? m.annotations : {})'
    name: annotations
  - expression: |-
      variables.metadata.map(m, (has(m.managedFields) ? m.managedFields : [])

        .filter(e, has(e.fieldsV1) && 'f:spec' in e.fieldsV1).map(e, [dyn(e.manager), dyn(e.operation), dyn(e.fieldsV1['f:spec'])]))
    name: specOwners
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost-on-call
spec:
  policyName: winhost-on-call
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: winhost
  name: winhost
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: winhost-webhook
      namespace: winhost-system
      path: /validate-objects
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: |-
      request.operation == 'CREATE' || object.spec != oldObject.spec || ['windowsmachineconfig.openshift.io/version', 'windowsmachineconfig.openshift.io/desired-version'].exists(key,

        has(object.metadata.annotations) && key in object.metadata.annotations &&
        !(has(oldObject.metadata.annotations) && key in oldObject.metadata.annotations &&
          oldObject.metadata.annotations[key] == object.metadata.annotations[key]))
    name: changes-spec-or-version-annotation
  name: objects.winhost.dev
  rules:
  - apiGroups:
    - winhost.dev
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - windowshosts
    - windowshostpools
    - windowsreleases
    - windowspatchsets
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: winhost-webhook
      namespace: winhost-system
      path: /warn-of-deletions
      port: 443
  failurePolicy: Ignore
  name: deletions.winhost.dev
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
  timeoutSeconds: 2
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: winhost-webhook
      namespace: winhost-system
      path: /hold-uninstall
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: oldObject.metadata.name in ['winhost-operator', 'winhost-webhook',
      'winhost-uninstall']
    name: is-winhosts-own
  name: uninstall.winhost.dev
  rules:
  - apiGroups:
    - ""
    - apps
    - rbac.authorization.k8s.io
    apiVersions:
    - v1
    operations:
    - DELETE
    resources:
    - serviceaccounts
    - services
    - deployments
    - roles
    - rolebindings
    - clusterroles
    - clusterrolebindings
    scope: '*'
  sideEffects: None
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: winhost-webhook
      namespace: winhost-system
      path: /validate-nodes
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:serviceaccount:[^:]+:winhost-operator$'')'
    name: not-the-operator
  - expression: '!has(oldObject.metadata.deletionTimestamp)'
    name: not-being-deleted
  - expression: |-
      ['windowsmachineconfig.openshift.io/version', 'windowsmachineconfig.openshift.io/desired-version'].exists(key,

        has(object.metadata.annotations) && key in object.metadata.annotations &&
        !(has(oldObject.metadata.annotations) && key in oldObject.metadata.annotations &&
          oldObject.metadata.annotations[key] == object.metadata.annotations[key]))
    name: changes-version-annotation
  name: nodes.winhost.dev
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
  timeoutSeconds: 2
