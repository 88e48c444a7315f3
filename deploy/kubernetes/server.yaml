apiVersion: apps/v1
kind: Deployment
metadata:
  name: meshdex-server
spec:
  replicas: 2
  # A new release may migrate the catalog, which older processes must not write to.
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: meshdex, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: *labels
    spec:
      # Or a service named meshdex would set MESHDEX_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: server
          image: meshdex:0.3.0.dev0
          args: [serve, --web]
          envFrom:
            - configMapRef: {name: meshdex}
            - secretRef: {name: meshdex}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: web, containerPort: 8050}
            - {name: metrics, containerPort: 9090}
          # A new pod builds its index before it is ready, and any kernels that the image lacks.
          startupProbe:
            grpc: {port: 50051, service: meshdex.v1.ShapeSearch}
            periodSeconds: 5
            failureThreshold: 240
          readinessProbe:
            grpc: {port: 50051, service: meshdex.v1.ShapeSearch}
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 50051}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /cache, subPath: cache}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: meshdex
spec:
  selector: {app.kubernetes.io/name: meshdex, app.kubernetes.io/component: server}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: web, port: 8050, targetPort: web}
