# A short-lived pod through which a version is copied into the store. See docs/deployment.md.
apiVersion: v1
kind: Pod
metadata: { name: churn-store-writer }
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext: { runAsNonRoot: true, fsGroup: 10001 }
  containers:
    - name: writer
      image: churn:0.3.0 # Your registry's name for the image.
      command: [sleep, "3600"]
      volumeMounts: [{ name: models, mountPath: /srv/models }]
  volumes: [{ name: models, persistentVolumeClaim: { claimName: churn-models } }]
