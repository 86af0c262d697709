# Each month: record who left, retrain, and prune. See docs/deployment.md.
apiVersion: batch/v1
kind: CronJob
metadata: { name: churn-retraining }
spec:
  schedule: "0 3 2 * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
          containers:
            - name: retraining
              image: churn-train:0.6.0 # Your registry's name for the training image.
              command: [sh, -ec]
              args:
                - |
                  churn journal outcomes /etc/churn/history.toml
                  churn retrain /etc/churn/history.toml --activate-if-better
                  churn journal prune --older-than "2 years"
              env:
                - { name: CHURN_MODELS, value: /srv/models }
                - { name: LOGNAME, value: churn-retraining } # The name that its changes are under.
              envFrom: [{ secretRef: { name: churn-journal } }]
              resources:
                requests: { cpu: "2", memory: 3Gi, ephemeral-storage: 2Gi }
                limits: { cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: models, mountPath: /srv/models }
                - { name: history, mountPath: /etc/churn, readOnly: true }
                - { name: scratch, mountPath: /tmp }
          volumes:
            - { name: models, persistentVolumeClaim: { claimName: churn-models } }
            - { name: history, configMap: { name: churn-history } }
            - { name: scratch, emptyDir: {} }
