# A short-lived pod through which a version is copied into the store. See docs/deployment.md.
apiVersion: v1
kind: Pod
metadata: { name: churn-store-writer }
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext: { runAsNonRoot: true, fsGroup: 10001 }
  # By default Kubernetes applies fsGroup only to ReadWriteOnce volumes, and the store is not one.
  initContainers:
    - name: own-the-store
      image: churn:0.6.0
      command: [sh, -c, "chown 10001:10001 /srv/models || echo The storage must let user 10001 write"]
      securityContext:
        runAsNonRoot: false
        runAsUser: 0
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL], add: [CHOWN] }
      volumeMounts: [{ name: models, mountPath: /srv/models }]
  containers:
    - name: writer
      image: churn:0.6.0 # Your registry's name for the image.
      command: [sleep, "3600"]
      envFrom: [{ secretRef: { name: churn-journal, optional: true } }]
      volumeMounts: [{ name: models, mountPath: /srv/models }]
  volumes: [{ name: models, persistentVolumeClaim: { claimName: churn-models } }]
