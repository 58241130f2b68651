# Four shards of one run. docs/many-machines.md has the commands that go with it.
apiVersion: batch/v1
kind: Job
metadata:
  name: zerobus-feeder
spec:
  completionMode: Indexed
  # These two and the 4 in --shard change together.
  completions: 4
  parallelism: 4
  # A shard that ran again would send its rows again. One that fails leaves the others running.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Longer than the drain, so that a stopped shard still prints its report.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { batch.kubernetes.io/job-name: zerobus-feeder }
      containers:
        - name: feeder
          image: zerobus-feeder:0.1.0
          # One pipe for both outputs, or the pod's log could put a message in the middle of the report.
          command: [sh, -c, 'exec zerobus-feeder "$@" 2>&1', sh]
          args:
            - --config=/etc/zerobus-feeder/feeder.yaml
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --start-at=$(START_AT)
            - --report=-
            - --log-file=/dev/null
            - --non-interactive
          env:
            - name: START_AT
              valueFrom:
                configMapKeyRef: { name: zerobus-feeder, key: start-at }
            - name: DATABRICKS_CLIENT_ID
              valueFrom:
                secretKeyRef: { name: zerobus-feeder, key: client-id }
            - name: DATABRICKS_CLIENT_SECRET
              valueFrom:
                secretKeyRef: { name: zerobus-feeder, key: client-secret }
          volumeMounts:
            - { name: settings, mountPath: /etc/zerobus-feeder, readOnly: true }
          # No CPU limit: throttling would show up as the service's latency.
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        - name: settings
          configMap: { name: zerobus-feeder }
