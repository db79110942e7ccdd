apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [config.yaml, deployment.yaml, service.yaml]
images:
  - name: toolchat
    newName: registry.example.com/toolchat # Where you pushed the image.
    newTag: latest
