# UNTESTED: this has not run on a Kubernetes cluster.
#
#   kubectl create secret generic gpurun-key --from-literal=key="$(openssl rand -hex 32)"
apiVersion: v1
kind: Service
metadata: {name: train}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {job-name: train}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  completions: 2
  parallelism: 2
  completionMode: Indexed
  backoffLimit: 0  # gpurun does the retries.
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      containers:
        - name: train
          image: your-image  # With PyTorch, gpurun and train.py.
          command: [gpurun, --key-file, /secrets/key, --policy, resilient, --,
                    torchrun, --nnodes=2, "--node-rank=$(INDEX)", --master-addr=train-0.train,
                    --nproc-per-node=8, train.py]
          env:
            - name: INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
          resources: {limits: {nvidia.com/gpu: 8}}
          volumeMounts: [{name: key, mountPath: /secrets, readOnly: true}]
      volumes:
        - name: key
          secret: {secretName: gpurun-key, defaultMode: 256}  # 0400, for a container that runs as root.
