# numatop on every Linux node of a cluster, for Kubernetes 1.30 or later. docs/prometheus.md has
# the steps. Whoever can run a command in these pods is as good as root on their nodes.
apiVersion: v1
kind: Namespace
metadata:
  name: numatop
  labels:
    # The lower levels forbid hostPID, hostPath and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
    pod-security.kubernetes.io/audit: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: numatop
  namespace: numatop
  labels: { app.kubernetes.io/name: numatop }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: numatop }
  updateStrategy:
    rollingUpdate: { maxUnavailable: 10% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: numatop }
    spec:
      # To see the node's processes.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - operator: Exists
      containers:
        - name: numatop
          image: localhost/numatop:4.0.0
          args:
            - --listen=[$(POD_IP)]:9846
            - --history=/var/lib/numatop/history.db
            - --interval=15
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          ports:
            - { name: metrics, containerPort: 9846 }
          readinessProbe:
            httpGet: { path: /, port: metrics }
          livenessProbe:
            httpGet: { path: /, port: metrics }
            periodSeconds: 30
            timeoutSeconds: 10
          # A limit on CPU time would make it lose samples. The limit on memory leaves room for
          # a second numatop, which reads the history in the pod.
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                # To sample every CPU. Where kernel.perf_event_paranoid is above 2, as in
                # Debian's kernels, lower that to 2 or add SYS_ADMIN.
                - PERFMON
                # To read other processes' mappings and code, and to ask where their pages are.
                - SYS_PTRACE
                # To read other users' pagemap, which tells shared pages, and their programs' symbols.
                - DAC_READ_SEARCH
            # The runtimes' default filters refuse move_pages(), and some perf_event_open() too.
            seccompProfile: { type: Unconfined }
            # Their default policies keep a container from reading processes outside it.
            appArmorProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
          volumeMounts:
            - { name: history, mountPath: /var/lib/numatop }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
            - { name: pod-names, mountPath: /var/log/pods, readOnly: true }
            - { name: container-names, mountPath: /var/log/containers, readOnly: true }
      volumes:
        # The history outlives the pod.
        - name: history
          hostPath: { path: /var/lib/numatop, type: DirectoryOrCreate }
        # For the other pods' cpusets.
        - name: cgroups
          hostPath: { path: /sys/fs/cgroup, type: Directory }
        # The kubelet's names for its logs say which pod and container an id belongs to. numatop
        # opens none of the logs.
        - name: pod-names
          hostPath: { path: /var/log/pods, type: Directory }
        - name: container-names
          hostPath: { path: /var/log/containers, type: Directory }
---
# The metrics name every pod on a node, so only Prometheus's namespace may read them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: numatop
  namespace: numatop
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports:
        - port: metrics
