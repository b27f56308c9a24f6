apiVersion: apps/v1
kind: Deployment
metadata:
  name: winhost-operator
  namespace: winhost-system
spec:
  replicas: 1
  # The new pod serves the webhooks before the old one stops. The leader's Lease
  # keeps the two from working on hosts at once.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  # The Service reaches a pod a moment after it is Ready. Whatever waits for the
  # Deployment waits for that too.
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: winhost
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: winhost
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: winhost-operator
      enableServiceLinks: false
      # The preStop sleep, and a minute to release finalizers when the namespace
      # is being deleted.
      terminationGracePeriodSeconds: 65
      os:
        name: linux
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/arch
                    operator: In
                    values: [amd64, arm64]
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: winhost
              app.kubernetes.io/component: operator
          # Pods that an update is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
      # No user or group: OpenShift assigns them, and elsewhere the image's hold.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          # A placeholder that cannot resolve; `make image` builds the real one.
          image: registry.invalid/winhost:dev
          args:
            - --cache-dir=/var/cache/winhost
            - --cache-size=12Gi
            - --metrics-bind-address=:8443
          env:
            # Go collects garbage harder near the limit, in place of being killed.
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: webhook
              containerPort: 9443
              protocol: TCP
            - name: metrics
              containerPort: 8443
              protocol: TCP
            - name: probes
              containerPort: 8081
              protocol: TCP
          lifecycle:
            # The Service still sends requests for a moment after the pod is deleted.
            preStop:
              sleep:
                seconds: 5
          startupProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: cache
              mountPath: /var/cache/winhost
      volumes:
        # Above --cache-size, since the kubelet evicts a pod that passes the limit.
        - name: cache
          emptyDir:
            sizeLimit: 13Gi
