apiVersion: apps/v1
kind: Deployment
metadata:
  name: meshdex-beat
spec:
  replicas: 1
  # A new release may migrate the catalog, which older processes must not write to.
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: meshdex, app.kubernetes.io/component: beat}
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
        - name: beat
          image: meshdex:0.3.0.dev0
          args: [beat]
          envFrom:
            - configMapRef: {name: meshdex}
            - secretRef: {name: meshdex}
          readinessProbe:
            exec: {command: [meshdex, jobs]}
            periodSeconds: 60
            timeoutSeconds: 20
          resources:
            requests: {cpu: 50m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /cache, subPath: cache}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
