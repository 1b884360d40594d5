apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftless-web
spec:
  selector:
    matchLabels: { app: driftless-web }
  replicas: 2
  template:
    metadata:
      labels: { app: driftless-web }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: driftless:0.1.0
          args: [serve, --workers, "0"]
          env:
            - name: DRIFTLESS_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: driftless, key: database-url }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          # Not /healthz: a restart does not bring the database back.
          livenessProbe:
            tcpSocket: { port: http }
            initialDelaySeconds: 60
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: driftless
spec:
  selector: { app: driftless-web }
  ports:
    - { name: http, port: 80, targetPort: http }
