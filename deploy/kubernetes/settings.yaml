# PostgreSQL, Redis and the bucket are your own. Their secrets and the API keys go in a Secret:
#   kubectl create secret generic meshdex --from-literal=PGPASSWORD=... \
#     --from-literal=MESHDEX_WRITE_KEYS=... --from-literal=MESHDEX_READ_KEYS=... \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: v1
kind: ConfigMap
metadata:
  name: meshdex
data:
  MESHDEX_DB: postgresql://meshdex@postgres:5432/meshdex
  MESHDEX_BROKER: redis://redis:6379/0
  MESHDEX_STORE: s3://meshdex/files
  # A pod sees all of its node's cores, so say how many it asks for.
  MESHDEX_WORKERS: "2"
  MESHDEX_HOST: 0.0.0.0
  MESHDEX_PORT: "50051"
  MESHDEX_WEB_PORT: "8050"
  MESHDEX_METRICS_PORT: "9090"
