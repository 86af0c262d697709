# docs/deployment.md says how to fill the secret and the store. Pods wait until both are there.
apiVersion: v1
kind: Secret
metadata: { name: churn-api-keys }
type: Opaque
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: churn-models }
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 1Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: churn }
spec:
  selector: { matchLabels: { app: churn } }
  template:
    metadata: { labels: { app: churn } }
    spec:
      automountServiceAccountToken: false
      # The service named churn would otherwise set CHURN_PORT to its own address.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: churn
          image: churn:0.6.0 # Your registry's name for the image.
          ports: [{ name: http, containerPort: 8000 }]
          env:
            - { name: CHURN_MODELS, value: /srv/models }
            - { name: CHURN_API_KEYS_FILE, value: /run/churn/keys }
            - { name: POLARS_MAX_THREADS, value: "1" }
            # With preStop's 5 seconds, this is inside the grace period.
            - { name: CHURN_SHUTDOWN_SECONDS, value: "50" }
          # With this secret, the replicas share a journal in PostgreSQL.
          envFrom: [{ secretRef: { name: churn-journal, optional: true } }]
          resources:
            # The limits cover one worker's worst case: see docs/operations.md. Without a request for
            # ephemeral storage, each pod would reserve the whole limit.
            requests: { cpu: 500m, memory: 512Mi, ephemeral-storage: 1Gi }
            limits: { cpu: "1", memory: 3Gi, ephemeral-storage: 11Gi }
          startupProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 1, failureThreshold: 60 }
          readinessProbe: { httpGet: { path: /ready, port: http }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /health, port: http }, timeoutSeconds: 10 }
          # Traffic keeps arriving for a moment after a pod is told to stop.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /srv/models, readOnly: true }
            - { name: keys, mountPath: /run/churn, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: models, persistentVolumeClaim: { claimName: churn-models, readOnly: true } }
        - { name: keys, secret: { secretName: churn-api-keys, items: [{ key: keys, path: keys }] } }
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: churn }
spec:
  selector: { app: churn }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: churn }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: churn }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } }
