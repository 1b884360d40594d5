apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftless-worker
spec:
  selector:
    matchLabels: { app: driftless-worker }
  template:
    metadata:
      labels: { app: driftless-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # bubblewrap needs user namespaces, mounts, and a /proc with nothing masked. It needs no capability.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: Unconfined }
        appArmorProfile: { type: Unconfined }
      containers:
        - name: worker
          image: driftless:0.1.0
          args: [worker, --workers, "4", --registry, official]
          env:
            - name: DRIFTLESS_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: driftless, key: database-url }
          resources:
            requests: { cpu: "2", memory: 3Gi }
            limits: { memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            procMount: Unmasked
          volumeMounts:
            - { name: cache, mountPath: /var/lib/driftless }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: cache, emptyDir: { sizeLimit: 40Gi } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: driftless-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: driftless-worker }
  minReplicas: 1
  # Each worker opens up to 12 connections, and Postgres allows 100 unless it is told otherwise.
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: driftless-worker-takes-no-connections
spec:
  podSelector:
    matchLabels: { app: driftless-worker }
  policyTypes: [Ingress]
