# Replicas of an agent, on a PostgreSQL that you provide. Set the image and the public URL below, and then:
#
#   kubectl create secret generic agent --from-env-file=.env
#   kubectl apply -f deploy/kubernetes.yaml
#
# .env has TRIWIRE_STORE=postgres://…, and any other secret option, such as TRIWIRE_ACCEPT_API_KEY.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The drain delay, the shutdown grace, and 12 s for what follows them.
      terminationGracePeriodSeconds: 45
      # A Service called triwire would set TRIWIRE_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: agent
      containers:
        - name: agent
          image: my-agent:0.1.0
          envFrom:
            - secretRef:
                name: agent
          env:
            - { name: TRIWIRE_PUBLIC_URL, value: "https://agent.example.com" }
            - { name: TRIWIRE_METRICS_PORT, value: "9464" }
            # Calls still arrive until every proxy has heard that the pod is leaving.
            - { name: TRIWIRE_DRAIN_DELAY, value: 5s }
            - { name: TRIWIRE_SHUTDOWN_GRACE, value: 25s }
          ports:
            - { name: a2a, containerPort: 41241 }
            - { name: metrics, containerPort: 9464 }
          # The probes use the metrics port, which has no TLS and stays open through a shutdown.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            # The store has 2 s to answer.
            timeoutSeconds: 3
          # A place to start: your agent's own work decides. A CPU limit could stall the renewal of the lease.
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: agent
spec:
  selector:
    app.kubernetes.io/name: agent
  # One port of the pod under two names, so that a gateway knows to send gRPC over HTTP/2.
  ports:
    - { name: http, port: 80, targetPort: a2a, appProtocol: http }
    - { name: grpc, port: 81, targetPort: a2a, appProtocol: kubernetes.io/h2c }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agent
spec:
  maxUnavailable: 1
  # Without its database every pod is unready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: agent
