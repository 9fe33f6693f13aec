# kubectl apply -f kuberay.yaml, and then: kubectl port-forward svc/oncotune-head-svc 8265
# The image needs `pip install '.[cluster]'`, and the claim must be ReadWriteMany.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: oncotune}
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        volumes: &volumes [{name: studies, persistentVolumeClaim: {claimName: studies}}]
        containers:
          - name: head
            image: &image REPLACE_YOUR_IMAGE
            volumeMounts: &mounts [{name: studies, mountPath: /studies}]
            resources: {limits: {cpu: 8, memory: 32Gi}}
  workerGroupSpecs:
    - groupName: gpus
      minReplicas: 1
      maxReplicas: 4
      template:
        spec:
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              volumeMounts: *mounts
              resources: {limits: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 4}}
