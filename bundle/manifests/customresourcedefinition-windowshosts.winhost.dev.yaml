# Generated from config/ by `make generate`. DO NOT EDIT.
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
