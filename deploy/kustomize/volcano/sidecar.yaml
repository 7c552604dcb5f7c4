apiVersion: apps/v1
kind: Deployment
metadata:
  name: volcano-scheduler
spec:
  template:
    metadata:
      labels:
        schedlog: sidecar
    spec:
      initContainers:
        # No probes: the scheduler would wait for them.
        - name: schedlog
          image: registry.invalid/schedlog
          restartPolicy: Always
          args:
            - run
            - --scheduler=volcano
            - --pod=$(POD_NAMESPACE)/$(POD_NAME)/volcano-scheduler
            - --state-dir=/var/lib/schedlog
            - --metrics-listen=:9877
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: schedlog, containerPort: 9877}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: schedlog-state, mountPath: /var/lib/schedlog}
      volumes:
        # It lasts as long as the log that it has a position in.
        - {name: schedlog-state, emptyDir: {}}
